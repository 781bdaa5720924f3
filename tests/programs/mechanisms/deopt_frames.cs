// Frames of every shape are live when the first override arrives, and each must carry on with nothing lost.
// test run -X jit.background=false: deopt.entries_used >= 4, deopt.frames_own_stub >= 1, deopt.inlined_frames >= 2, deopt.osr_frames >= 1, jit.freed_bytes > 0
// test run -X jit.background=false -X gc.stress=true: deopt.frames_shared > 0, gc.collections > 0
// The blob ends just below, at and above the slots of the small frames.
// test run -X jit.background=false -X deopt.shared_entries=4: deopt.frames_shared > 0, deopt.frames_own_stub > 1
// test run -X jit.background=false -X deopt.shared_entries=5: deopt.frames_shared > 0, deopt.frames_own_stub > 1
// test run -X jit.background=false -X deopt.shared_entries=6: deopt.frames_shared > 0, deopt.frames_own_stub > 1
// A full code cache leaves the rest to the interpreter.
// test run --mode jit -X jit.code_cache=16k: jit.bailouts.code_cache > 0, jit.methods > 0, interp.methods > 0, jit.code_cache_bytes <= 16k
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

#nullable enable

Show("integer result", last => Cases.Integer<Tag<byte>>(last));
Show("float result", last => Cases.Float<Tag<sbyte>>(last));
Show("struct in registers", last => Cases.Small<Tag<short>>(last));
Show("struct of floats", last => Cases.Floats<Tag<ushort>>(last));
Show("struct in a buffer", last => Cases.Large<Tag<int>>(last));
Show("inlined callees", last => Cases.Outer<Tag<uint>>(last));
Show("adjacent frames", last => Cases.Adjacent<Tag<long>>(last, 4));
Show("patched twice", last => Cases.Twice<Tag<ulong>, Tag<char>>(last));
Show("collection", last => Cases.Collected<Tag<float>>(last));
Show("exception through", last => Cases.Catches<Tag<double>>(last));
Show("ends in a call", last => Cases.CatchesEnd<Tag<bool>>(last));
Show("stackalloc", last => Cases.Allocates<Tag<decimal>>(last, 40));
Show("stack arguments", last => Cases.Many<Tag<string>>(last, 1, 2, 3, 4, 5, 6, 7, 8, 9, new(1, 2, 3, "four")));
Show("removed object", last => Cases.Removed<Tag<object>>(last));
Show("12 live values", last => Cases.Wide12<Tag<nint>>(last, Cases.Values));
Show("24 live values", last => Cases.Wide24<Tag<nuint>>(last, Cases.Values));
Show("288 live values", last => Cases.Wide288<Tag<Guid>>(last, Cases.Values));
Console.WriteLine($"loop {Cases.Loop<Tag<TimeSpan>>(20_000)}");

static void Show(string name, Func<bool, object> run)
{
    object before = "";
    for (int round = 0; round < 500; round++) before = run(false);
    Console.WriteLine($"{name}: {before}, {run(true)}, {run(false)}");
}

struct Tag<T>;

record struct Large(long A, long B, long C, string D);

// Each T gives a hierarchy of its own, so one case does not spoil the next.
class Meter<T> where T : struct
{
    public static Meter<T> Current = new();

    public virtual int Read(int x) => x & 7;

    [MethodImpl(NoInlining)]
    static void Replace() => Current = new Amplified<T>();

    /// <summary>Gives <paramref name="value"/> back, having brought in the override in the last round.</summary>
    [MethodImpl(NoInlining)]
    public static V Step<V>(bool last, V value)
    {
        if (last) Replace();
        return value;
    }

    public static int Step(bool last) => Step(last, 3);
}

class Amplified<T> : Meter<T> where T : struct
{
    public override int Read(int x) => 1000 + (x & 7);
}

static class Cases
{
    public static readonly long[] Values = [.. Enumerable.Range(1, 288).Select(n => (long)n * n)];

    [MethodImpl(NoInlining)]
    public static long Integer<T>(bool last) where T : struct => Meter<T>.Step(last, 1L << 40) + Meter<T>.Current.Read(1);

    [MethodImpl(NoInlining)]
    public static double Float<T>(bool last) where T : struct => Meter<T>.Step(last, 0.25) + Meter<T>.Current.Read(1);

    [MethodImpl(NoInlining)]
    public static (int, string) Small<T>(bool last) where T : struct
    {
        var (number, text) = Meter<T>.Step(last, (7, "text"));
        return (number + Meter<T>.Current.Read(1), text);
    }

    [MethodImpl(NoInlining)]
    public static System.Numerics.Vector3 Floats<T>(bool last) where T : struct =>
        Meter<T>.Step(last, new System.Numerics.Vector3(1, 2, 3)) * Meter<T>.Current.Read(2);

    [MethodImpl(NoInlining)]
    public static Large Large<T>(bool last) where T : struct =>
        Meter<T>.Step(last, new Large(1, 2, 3, "four")) with { B = Meter<T>.Current.Read(1) };

    [MethodImpl(NoInlining)]
    public static long Outer<T>(bool last) where T : struct => 5 * Middle<T>(last, 11).Item2 + Meter<T>.Current.Read(1);

    [MethodImpl(AggressiveInlining)]
    static (long, long) Middle<T>(bool last, long kept) where T : struct => (kept, kept + Inner<T>(last) + Meter<T>.Current.Read(2));

    [MethodImpl(AggressiveInlining)]
    static int Inner<T>(bool last) where T : struct => Meter<T>.Step(last) * Meter<T>.Current.Read(3);

    [MethodImpl(NoInlining)]
    public static long Adjacent<T>(bool last, int depth) where T : struct =>
        (depth == 0 ? Meter<T>.Step(last) : Adjacent<T>(last, depth - 1)) * 3 + Meter<T>.Current.Read(depth);

    [MethodImpl(NoInlining)]
    public static long Twice<T, U>(bool last) where T : struct where U : struct =>
        Both<T, U>(last) + Meter<T>.Current.Read(1) * 10L + Meter<U>.Current.Read(2);

    [MethodImpl(NoInlining)]
    static int Both<T, U>(bool last) where T : struct where U : struct => Meter<T>.Step(last) + Meter<U>.Step(last);

    [MethodImpl(NoInlining)]
    public static string Collected<T>(bool last) where T : struct
    {
        string only = new('x', 3);
        StepAndChurn<T>(last);
        return only + Meter<T>.Current.Read(1);
    }

    // It also compiles new code, which would take the place of a caller that had been freed.
    [MethodImpl(NoInlining)]
    static void StepAndChurn<T>(bool last) where T : struct
    {
        if (Meter<T>.Step(last, !last)) return;
        GC.Collect();
        for (int round = 0; round < 500; round++) GC.KeepAlive(new string('y', Integer<Tag<T>>(round == 499) > 0 ? 3 : 4));
    }

    [MethodImpl(NoInlining)]
    public static long Catches<T>(bool last) where T : struct
    {
        long sum = Meter<T>.Current.Read(1);
        try { sum += PassesOn<T>(last); }
        catch (TimeoutException) { sum += Meter<T>.Current.Read(2); }
        return sum;
    }

    [MethodImpl(NoInlining)]
    static long PassesOn<T>(bool last) where T : struct => Meter<T>.Current.Read(3) + Throws<T>(last) + Meter<T>.Current.Read(4);

    [MethodImpl(NoInlining)]
    static int Throws<T>(bool last) where T : struct => Meter<T>.Step(last, last) ? throw new TimeoutException() : 1;

    [MethodImpl(NoInlining)]
    public static string CatchesEnd<T>(bool last) where T : struct
    {
        try { NeverReturns<T>(last); }
        catch (TimeoutException error) when (Meter<T>.Step(last) > 0) { return error.Message + Meter<T>.Current.Read(2); }
        return "returned";
    }

    [MethodImpl(NoInlining)]
    static void NeverReturns<T>(bool last) where T : struct => throw new TimeoutException($"{Meter<T>.Current.Read(last ? 5 : 6)} ");

    [MethodImpl(NoInlining)]
    public static long Allocates<T>(bool last, int length) where T : struct
    {
        Span<long> first = stackalloc long[length];
        first.Fill(2);
        first[1] = Meter<T>.Step(last);
        Span<long> second = stackalloc long[length];
        second.Fill(Meter<T>.Current.Read(1));
        return first[0] + first[1] + first[^1] + second[^1];
    }

    [MethodImpl(NoInlining)]
    public static string Many<T>(bool last, long a, long b, long c, long d, long e, long f, long g, long h, long i, Large large)
        where T : struct => $"{Meter<T>.Step(last) + a + b + c + d + e + f + g + h * i + Meter<T>.Current.Read(1)} {large.C} {large.D}";

    sealed class Cell { public long Value; public string? Text; }

    [MethodImpl(NoInlining)]
    public static long Removed<T>(bool last) where T : struct
    {
        var cell = new Cell { Value = 5, Text = "text" };
        cell.Value += Meter<T>.Step(last);
        return cell.Value + cell.Text.Length + Meter<T>.Current.Read(1);
    }

    [MethodImpl(NoInlining)]
    public static string Loop<T>(int count) where T : struct
    {
        (long Sum, double Mean) totals = default;
        for (int i = 0; i < count; i++)
        {
            totals.Sum += Meter<T>.Step(i == count / 2) + Meter<T>.Current.Read(i);
            totals.Mean += 0.5;
        }
        return $"{totals.Sum} {totals.Mean}";
    }

    [MethodImpl(NoInlining)]
    public static long Wide12<T>(bool last, long[] s) where T : struct
    {
        long v0 = s[0], v1 = s[1], v2 = s[2], v3 = s[3], v4 = s[4], v5 = s[5], v6 = s[6], v7 = s[7];
        long v8 = s[8], v9 = s[9], v10 = s[10], v11 = s[11];
        long r = Meter<T>.Step(last);
        r += Meter<T>.Current.Read(1);
        return 0
            + (v0 ^ r) + (v1 ^ r) + (v2 ^ r) + (v3 ^ r) + (v4 ^ r) + (v5 ^ r) + (v6 ^ r) + (v7 ^ r) + (v8 ^ r)
            + (v9 ^ r) + (v10 ^ r) + (v11 ^ r);
    }

    [MethodImpl(NoInlining)]
    public static long Wide24<T>(bool last, long[] s) where T : struct
    {
        long v0 = s[0], v1 = s[1], v2 = s[2], v3 = s[3], v4 = s[4], v5 = s[5], v6 = s[6], v7 = s[7];
        long v8 = s[8], v9 = s[9], v10 = s[10], v11 = s[11], v12 = s[12], v13 = s[13], v14 = s[14], v15 = s[15];
        long v16 = s[16], v17 = s[17], v18 = s[18], v19 = s[19], v20 = s[20], v21 = s[21], v22 = s[22], v23 = s[23];
        long r = Meter<T>.Step(last);
        r += Meter<T>.Current.Read(1);
        return 0
            + (v0 ^ r) + (v1 ^ r) + (v2 ^ r) + (v3 ^ r) + (v4 ^ r) + (v5 ^ r) + (v6 ^ r) + (v7 ^ r) + (v8 ^ r)
            + (v9 ^ r) + (v10 ^ r) + (v11 ^ r) + (v12 ^ r) + (v13 ^ r) + (v14 ^ r) + (v15 ^ r) + (v16 ^ r) + (v17 ^ r)
            + (v18 ^ r) + (v19 ^ r) + (v20 ^ r) + (v21 ^ r) + (v22 ^ r) + (v23 ^ r);
    }

    [MethodImpl(NoInlining)]
    public static long Wide288<T>(bool last, long[] s) where T : struct
    {
        long v0 = s[0], v1 = s[1], v2 = s[2], v3 = s[3], v4 = s[4], v5 = s[5], v6 = s[6], v7 = s[7];
        long v8 = s[8], v9 = s[9], v10 = s[10], v11 = s[11], v12 = s[12], v13 = s[13], v14 = s[14], v15 = s[15];
        long v16 = s[16], v17 = s[17], v18 = s[18], v19 = s[19], v20 = s[20], v21 = s[21], v22 = s[22], v23 = s[23];
        long v24 = s[24], v25 = s[25], v26 = s[26], v27 = s[27], v28 = s[28], v29 = s[29], v30 = s[30], v31 = s[31];
        long v32 = s[32], v33 = s[33], v34 = s[34], v35 = s[35], v36 = s[36], v37 = s[37], v38 = s[38], v39 = s[39];
        long v40 = s[40], v41 = s[41], v42 = s[42], v43 = s[43], v44 = s[44], v45 = s[45], v46 = s[46], v47 = s[47];
        long v48 = s[48], v49 = s[49], v50 = s[50], v51 = s[51], v52 = s[52], v53 = s[53], v54 = s[54], v55 = s[55];
        long v56 = s[56], v57 = s[57], v58 = s[58], v59 = s[59], v60 = s[60], v61 = s[61], v62 = s[62], v63 = s[63];
        long v64 = s[64], v65 = s[65], v66 = s[66], v67 = s[67], v68 = s[68], v69 = s[69], v70 = s[70], v71 = s[71];
        long v72 = s[72], v73 = s[73], v74 = s[74], v75 = s[75], v76 = s[76], v77 = s[77], v78 = s[78], v79 = s[79];
        long v80 = s[80], v81 = s[81], v82 = s[82], v83 = s[83], v84 = s[84], v85 = s[85], v86 = s[86], v87 = s[87];
        long v88 = s[88], v89 = s[89], v90 = s[90], v91 = s[91], v92 = s[92], v93 = s[93], v94 = s[94], v95 = s[95];
        long v96 = s[96], v97 = s[97], v98 = s[98], v99 = s[99], v100 = s[100], v101 = s[101], v102 = s[102], v103 = s[103];
        long v104 = s[104], v105 = s[105], v106 = s[106], v107 = s[107], v108 = s[108], v109 = s[109], v110 = s[110], v111 = s[111];
        long v112 = s[112], v113 = s[113], v114 = s[114], v115 = s[115], v116 = s[116], v117 = s[117], v118 = s[118], v119 = s[119];
        long v120 = s[120], v121 = s[121], v122 = s[122], v123 = s[123], v124 = s[124], v125 = s[125], v126 = s[126], v127 = s[127];
        long v128 = s[128], v129 = s[129], v130 = s[130], v131 = s[131], v132 = s[132], v133 = s[133], v134 = s[134], v135 = s[135];
        long v136 = s[136], v137 = s[137], v138 = s[138], v139 = s[139], v140 = s[140], v141 = s[141], v142 = s[142], v143 = s[143];
        long v144 = s[144], v145 = s[145], v146 = s[146], v147 = s[147], v148 = s[148], v149 = s[149], v150 = s[150], v151 = s[151];
        long v152 = s[152], v153 = s[153], v154 = s[154], v155 = s[155], v156 = s[156], v157 = s[157], v158 = s[158], v159 = s[159];
        long v160 = s[160], v161 = s[161], v162 = s[162], v163 = s[163], v164 = s[164], v165 = s[165], v166 = s[166], v167 = s[167];
        long v168 = s[168], v169 = s[169], v170 = s[170], v171 = s[171], v172 = s[172], v173 = s[173], v174 = s[174], v175 = s[175];
        long v176 = s[176], v177 = s[177], v178 = s[178], v179 = s[179], v180 = s[180], v181 = s[181], v182 = s[182], v183 = s[183];
        long v184 = s[184], v185 = s[185], v186 = s[186], v187 = s[187], v188 = s[188], v189 = s[189], v190 = s[190], v191 = s[191];
        long v192 = s[192], v193 = s[193], v194 = s[194], v195 = s[195], v196 = s[196], v197 = s[197], v198 = s[198], v199 = s[199];
        long v200 = s[200], v201 = s[201], v202 = s[202], v203 = s[203], v204 = s[204], v205 = s[205], v206 = s[206], v207 = s[207];
        long v208 = s[208], v209 = s[209], v210 = s[210], v211 = s[211], v212 = s[212], v213 = s[213], v214 = s[214], v215 = s[215];
        long v216 = s[216], v217 = s[217], v218 = s[218], v219 = s[219], v220 = s[220], v221 = s[221], v222 = s[222], v223 = s[223];
        long v224 = s[224], v225 = s[225], v226 = s[226], v227 = s[227], v228 = s[228], v229 = s[229], v230 = s[230], v231 = s[231];
        long v232 = s[232], v233 = s[233], v234 = s[234], v235 = s[235], v236 = s[236], v237 = s[237], v238 = s[238], v239 = s[239];
        long v240 = s[240], v241 = s[241], v242 = s[242], v243 = s[243], v244 = s[244], v245 = s[245], v246 = s[246], v247 = s[247];
        long v248 = s[248], v249 = s[249], v250 = s[250], v251 = s[251], v252 = s[252], v253 = s[253], v254 = s[254], v255 = s[255];
        long v256 = s[256], v257 = s[257], v258 = s[258], v259 = s[259], v260 = s[260], v261 = s[261], v262 = s[262], v263 = s[263];
        long v264 = s[264], v265 = s[265], v266 = s[266], v267 = s[267], v268 = s[268], v269 = s[269], v270 = s[270], v271 = s[271];
        long v272 = s[272], v273 = s[273], v274 = s[274], v275 = s[275], v276 = s[276], v277 = s[277], v278 = s[278], v279 = s[279];
        long v280 = s[280], v281 = s[281], v282 = s[282], v283 = s[283], v284 = s[284], v285 = s[285], v286 = s[286], v287 = s[287];
        long r = Meter<T>.Step(last);
        r += Meter<T>.Current.Read(1);
        return 0
            + (v0 ^ r) + (v1 ^ r) + (v2 ^ r) + (v3 ^ r) + (v4 ^ r) + (v5 ^ r) + (v6 ^ r) + (v7 ^ r) + (v8 ^ r)
            + (v9 ^ r) + (v10 ^ r) + (v11 ^ r) + (v12 ^ r) + (v13 ^ r) + (v14 ^ r) + (v15 ^ r) + (v16 ^ r) + (v17 ^ r)
            + (v18 ^ r) + (v19 ^ r) + (v20 ^ r) + (v21 ^ r) + (v22 ^ r) + (v23 ^ r) + (v24 ^ r) + (v25 ^ r) + (v26 ^ r)
            + (v27 ^ r) + (v28 ^ r) + (v29 ^ r) + (v30 ^ r) + (v31 ^ r) + (v32 ^ r) + (v33 ^ r) + (v34 ^ r) + (v35 ^ r)
            + (v36 ^ r) + (v37 ^ r) + (v38 ^ r) + (v39 ^ r) + (v40 ^ r) + (v41 ^ r) + (v42 ^ r) + (v43 ^ r) + (v44 ^ r)
            + (v45 ^ r) + (v46 ^ r) + (v47 ^ r) + (v48 ^ r) + (v49 ^ r) + (v50 ^ r) + (v51 ^ r) + (v52 ^ r) + (v53 ^ r)
            + (v54 ^ r) + (v55 ^ r) + (v56 ^ r) + (v57 ^ r) + (v58 ^ r) + (v59 ^ r) + (v60 ^ r) + (v61 ^ r) + (v62 ^ r)
            + (v63 ^ r) + (v64 ^ r) + (v65 ^ r) + (v66 ^ r) + (v67 ^ r) + (v68 ^ r) + (v69 ^ r) + (v70 ^ r) + (v71 ^ r)
            + (v72 ^ r) + (v73 ^ r) + (v74 ^ r) + (v75 ^ r) + (v76 ^ r) + (v77 ^ r) + (v78 ^ r) + (v79 ^ r) + (v80 ^ r)
            + (v81 ^ r) + (v82 ^ r) + (v83 ^ r) + (v84 ^ r) + (v85 ^ r) + (v86 ^ r) + (v87 ^ r) + (v88 ^ r) + (v89 ^ r)
            + (v90 ^ r) + (v91 ^ r) + (v92 ^ r) + (v93 ^ r) + (v94 ^ r) + (v95 ^ r) + (v96 ^ r) + (v97 ^ r) + (v98 ^ r)
            + (v99 ^ r) + (v100 ^ r) + (v101 ^ r) + (v102 ^ r) + (v103 ^ r) + (v104 ^ r) + (v105 ^ r) + (v106 ^ r) + (v107 ^ r)
            + (v108 ^ r) + (v109 ^ r) + (v110 ^ r) + (v111 ^ r) + (v112 ^ r) + (v113 ^ r) + (v114 ^ r) + (v115 ^ r) + (v116 ^ r)
            + (v117 ^ r) + (v118 ^ r) + (v119 ^ r) + (v120 ^ r) + (v121 ^ r) + (v122 ^ r) + (v123 ^ r) + (v124 ^ r) + (v125 ^ r)
            + (v126 ^ r) + (v127 ^ r) + (v128 ^ r) + (v129 ^ r) + (v130 ^ r) + (v131 ^ r) + (v132 ^ r) + (v133 ^ r) + (v134 ^ r)
            + (v135 ^ r) + (v136 ^ r) + (v137 ^ r) + (v138 ^ r) + (v139 ^ r) + (v140 ^ r) + (v141 ^ r) + (v142 ^ r) + (v143 ^ r)
            + (v144 ^ r) + (v145 ^ r) + (v146 ^ r) + (v147 ^ r) + (v148 ^ r) + (v149 ^ r) + (v150 ^ r) + (v151 ^ r) + (v152 ^ r)
            + (v153 ^ r) + (v154 ^ r) + (v155 ^ r) + (v156 ^ r) + (v157 ^ r) + (v158 ^ r) + (v159 ^ r) + (v160 ^ r) + (v161 ^ r)
            + (v162 ^ r) + (v163 ^ r) + (v164 ^ r) + (v165 ^ r) + (v166 ^ r) + (v167 ^ r) + (v168 ^ r) + (v169 ^ r) + (v170 ^ r)
            + (v171 ^ r) + (v172 ^ r) + (v173 ^ r) + (v174 ^ r) + (v175 ^ r) + (v176 ^ r) + (v177 ^ r) + (v178 ^ r) + (v179 ^ r)
            + (v180 ^ r) + (v181 ^ r) + (v182 ^ r) + (v183 ^ r) + (v184 ^ r) + (v185 ^ r) + (v186 ^ r) + (v187 ^ r) + (v188 ^ r)
            + (v189 ^ r) + (v190 ^ r) + (v191 ^ r) + (v192 ^ r) + (v193 ^ r) + (v194 ^ r) + (v195 ^ r) + (v196 ^ r) + (v197 ^ r)
            + (v198 ^ r) + (v199 ^ r) + (v200 ^ r) + (v201 ^ r) + (v202 ^ r) + (v203 ^ r) + (v204 ^ r) + (v205 ^ r) + (v206 ^ r)
            + (v207 ^ r) + (v208 ^ r) + (v209 ^ r) + (v210 ^ r) + (v211 ^ r) + (v212 ^ r) + (v213 ^ r) + (v214 ^ r) + (v215 ^ r)
            + (v216 ^ r) + (v217 ^ r) + (v218 ^ r) + (v219 ^ r) + (v220 ^ r) + (v221 ^ r) + (v222 ^ r) + (v223 ^ r) + (v224 ^ r)
            + (v225 ^ r) + (v226 ^ r) + (v227 ^ r) + (v228 ^ r) + (v229 ^ r) + (v230 ^ r) + (v231 ^ r) + (v232 ^ r) + (v233 ^ r)
            + (v234 ^ r) + (v235 ^ r) + (v236 ^ r) + (v237 ^ r) + (v238 ^ r) + (v239 ^ r) + (v240 ^ r) + (v241 ^ r) + (v242 ^ r)
            + (v243 ^ r) + (v244 ^ r) + (v245 ^ r) + (v246 ^ r) + (v247 ^ r) + (v248 ^ r) + (v249 ^ r) + (v250 ^ r) + (v251 ^ r)
            + (v252 ^ r) + (v253 ^ r) + (v254 ^ r) + (v255 ^ r) + (v256 ^ r) + (v257 ^ r) + (v258 ^ r) + (v259 ^ r) + (v260 ^ r)
            + (v261 ^ r) + (v262 ^ r) + (v263 ^ r) + (v264 ^ r) + (v265 ^ r) + (v266 ^ r) + (v267 ^ r) + (v268 ^ r) + (v269 ^ r)
            + (v270 ^ r) + (v271 ^ r) + (v272 ^ r) + (v273 ^ r) + (v274 ^ r) + (v275 ^ r) + (v276 ^ r) + (v277 ^ r) + (v278 ^ r)
            + (v279 ^ r) + (v280 ^ r) + (v281 ^ r) + (v282 ^ r) + (v283 ^ r) + (v284 ^ r) + (v285 ^ r) + (v286 ^ r) + (v287 ^ r);
    }
}
