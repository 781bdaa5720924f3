// More locals are live at once than lowering tracks, so some of each kind share a home: through loops, handlers,
// collections and changes of tier.
// test always interp jit jit-gc-stress deopt-stress: each tier reaches the shared home in its own way
// test run -X jit.background=false -X jit.loop_threshold=20: jit.osr_entries >= 3
using System.Runtime.CompilerServices;

Console.WriteLine($"{Cases.Numbers(3)} {Cases.References(5)} {Cases.Structs(7)}");

static class Cases
{
    const int Rounds = 100;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Step(int round) => round % 40 == 39 ? throw new TimeoutException() : round;

    static int Unbox(int[] box) => box[0];

    static double Low(double value) => value % 1000;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int[] Box(int value) => [value];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Bump(ref long value) => value++;

    public static double Numbers(int seed)
    {
        int n0 = seed + 0; long n1 = (long)seed << 1; byte n2 = (byte)(seed * 2); short n3 = (short)-(seed * 3);
        float n4 = seed * 4.5f; double n5 = seed / 5.5; int n6 = seed + 6; long n7 = (long)seed << 7;
        byte n8 = (byte)(seed * 8); short n9 = (short)-(seed * 9); float n10 = seed * 10.5f; double n11 = seed / 11.5;
        int n12 = seed + 12; long n13 = (long)seed << 13; byte n14 = (byte)(seed * 14);
        short n15 = (short)-(seed * 15); float n16 = seed * 16.5f; double n17 = seed / 17.5; int n18 = seed + 18;
        long n19 = (long)seed << 19; byte n20 = (byte)(seed * 20); short n21 = (short)-(seed * 21);
        float n22 = seed * 22.5f; double n23 = seed / 23.5; int n24 = seed + 24; long n25 = (long)seed << 25;
        byte n26 = (byte)(seed * 26); short n27 = (short)-(seed * 27); float n28 = seed * 28.5f;
        double n29 = seed / 29.5; int n30 = seed + 30; long n31 = (long)seed << 31; byte n32 = (byte)(seed * 32);
        short n33 = (short)-(seed * 33); float n34 = seed * 34.5f; double n35 = seed / 35.5; int n36 = seed + 36;
        long n37 = (long)seed << 37; byte n38 = (byte)(seed * 38); short n39 = (short)-(seed * 39);
        float n40 = seed * 40.5f; double n41 = seed / 41.5; int n42 = seed + 42; long n43 = (long)seed << 43;
        byte n44 = (byte)(seed * 44); short n45 = (short)-(seed * 45); float n46 = seed * 46.5f;
        double n47 = seed / 47.5; int n48 = seed + 48; long n49 = (long)seed << 49; byte n50 = (byte)(seed * 0);
        short n51 = (short)-(seed * 1); float n52 = seed * 2.5f; double n53 = seed / 3.5; int n54 = seed + 4;
        long n55 = (long)seed << 5; byte n56 = (byte)(seed * 6); short n57 = (short)-(seed * 7);
        float n58 = seed * 8.5f; double n59 = seed / 9.5; int n60 = seed + 10; long n61 = (long)seed << 11;
        byte n62 = (byte)(seed * 12); short n63 = (short)-(seed * 13); float n64 = seed * 14.5f;
        double n65 = seed / 15.5; int n66 = seed + 16; long n67 = (long)seed << 17; byte n68 = (byte)(seed * 18);
        short n69 = (short)-(seed * 19); float n70 = seed * 20.5f; double n71 = seed / 21.5;
        for (int round = 0; round < Rounds; round++)
        {
            try
            {
                n0 += n6; n5 += n11; n10 += n16; n15 += n21; n20 += n26; n25 += n31; n30 += n36; n35 += n41;
                n40 += n46; n45 += n51; n50 += n56; n55 += n61; n60 += n66; n65 += n71; n70 += n4;
                n2 += (byte)Step(round); n1--; n6--; n11--; n16--; n21--; n26--; n31--; n36--; n41--; n46--; n51--;
                n56--; n61--; n66--; n71--;
            }
            catch (TimeoutException) when (n0 != 0) { (n1, n7, n3, n9) = (n7, n1, n9, n3); }
        }
        return 0.0
            + Low(n0) + Low(n1) + Low(n2) + Low(n3) + Low(n4) + Low(n5) + Low(n6) + Low(n7) + Low(n8) + Low(n9)
            + Low(n10) + Low(n11) + Low(n12) + Low(n13) + Low(n14) + Low(n15) + Low(n16) + Low(n17) + Low(n18)
            + Low(n19) + Low(n20) + Low(n21) + Low(n22) + Low(n23) + Low(n24) + Low(n25) + Low(n26) + Low(n27)
            + Low(n28) + Low(n29) + Low(n30) + Low(n31) + Low(n32) + Low(n33) + Low(n34) + Low(n35) + Low(n36)
            + Low(n37) + Low(n38) + Low(n39) + Low(n40) + Low(n41) + Low(n42) + Low(n43) + Low(n44) + Low(n45)
            + Low(n46) + Low(n47) + Low(n48) + Low(n49) + Low(n50) + Low(n51) + Low(n52) + Low(n53) + Low(n54)
            + Low(n55) + Low(n56) + Low(n57) + Low(n58) + Low(n59) + Low(n60) + Low(n61) + Low(n62) + Low(n63)
            + Low(n64) + Low(n65) + Low(n66) + Low(n67) + Low(n68) + Low(n69) + Low(n70) + Low(n71);
    }

    public static int References(int seed)
    {
        int[]
            r0 = Box(seed++), r1 = Box(seed++), r2 = Box(seed++), r3 = Box(seed++), r4 = Box(seed++),
            r5 = Box(seed++), r6 = Box(seed++), r7 = Box(seed++), r8 = Box(seed++), r9 = Box(seed++),
            r10 = Box(seed++), r11 = Box(seed++), r12 = Box(seed++), r13 = Box(seed++), r14 = Box(seed++),
            r15 = Box(seed++), r16 = Box(seed++), r17 = Box(seed++), r18 = Box(seed++), r19 = Box(seed++),
            r20 = Box(seed++), r21 = Box(seed++), r22 = Box(seed++), r23 = Box(seed++), r24 = Box(seed++),
            r25 = Box(seed++), r26 = Box(seed++), r27 = Box(seed++), r28 = Box(seed++), r29 = Box(seed++),
            r30 = Box(seed++), r31 = Box(seed++), r32 = Box(seed++), r33 = Box(seed++), r34 = Box(seed++),
            r35 = Box(seed++), r36 = Box(seed++), r37 = Box(seed++), r38 = Box(seed++), r39 = Box(seed++),
            r40 = Box(seed++), r41 = Box(seed++), r42 = Box(seed++), r43 = Box(seed++), r44 = Box(seed++),
            r45 = Box(seed++), r46 = Box(seed++), r47 = Box(seed++), r48 = Box(seed++), r49 = Box(seed++),
            r50 = Box(seed++), r51 = Box(seed++), r52 = Box(seed++), r53 = Box(seed++), r54 = Box(seed++),
            r55 = Box(seed++), r56 = Box(seed++), r57 = Box(seed++), r58 = Box(seed++), r59 = Box(seed++),
            r60 = Box(seed++), r61 = Box(seed++), r62 = Box(seed++), r63 = Box(seed++), r64 = Box(seed++),
            r65 = Box(seed++), r66 = Box(seed++), r67 = Box(seed++), r68 = Box(seed++), r69 = Box(seed++),
            r70 = Box(seed++), r71 = Box(seed++), r72 = Box(seed++), r73 = Box(seed++), r74 = Box(seed++),
            r75 = Box(seed++), r76 = Box(seed++), r77 = Box(seed++), r78 = Box(seed++), r79 = Box(seed++),
            r80 = Box(seed++), r81 = Box(seed++), r82 = Box(seed++), r83 = Box(seed++), r84 = Box(seed++),
            r85 = Box(seed++), r86 = Box(seed++), r87 = Box(seed++), r88 = Box(seed++), r89 = Box(seed++),
            r90 = Box(seed++), r91 = Box(seed++), r92 = Box(seed++), r93 = Box(seed++), r94 = Box(seed++),
            r95 = Box(seed++), r96 = Box(seed++), r97 = Box(seed++), r98 = Box(seed++), r99 = Box(seed++),
            r100 = Box(seed++), r101 = Box(seed++), r102 = Box(seed++), r103 = Box(seed++), r104 = Box(seed++),
            r105 = Box(seed++), r106 = Box(seed++), r107 = Box(seed++), r108 = Box(seed++), r109 = Box(seed++),
            r110 = Box(seed++), r111 = Box(seed++), r112 = Box(seed++), r113 = Box(seed++), r114 = Box(seed++),
            r115 = Box(seed++), r116 = Box(seed++), r117 = Box(seed++), r118 = Box(seed++), r119 = Box(seed++),
            r120 = Box(seed++), r121 = Box(seed++), r122 = Box(seed++), r123 = Box(seed++), r124 = Box(seed++),
            r125 = Box(seed++), r126 = Box(seed++), r127 = Box(seed++), r128 = Box(seed++), r129 = Box(seed++),
            r130 = Box(seed++), r131 = Box(seed++), r132 = Box(seed++), r133 = Box(seed++);
        for (int round = 0; round < Rounds; round++)
        {
            (r0, r1, r133) = (r1, r133, Box(r0[0] + round));
            if (round % 50 == 49) GC.Collect();
        }
        return 0
            + Unbox(r0) + Unbox(r1) + Unbox(r2) + Unbox(r3) + Unbox(r4) + Unbox(r5) + Unbox(r6) + Unbox(r7) + Unbox(r8)
            + Unbox(r9) + Unbox(r10) + Unbox(r11) + Unbox(r12) + Unbox(r13) + Unbox(r14) + Unbox(r15) + Unbox(r16)
            + Unbox(r17) + Unbox(r18) + Unbox(r19) + Unbox(r20) + Unbox(r21) + Unbox(r22) + Unbox(r23) + Unbox(r24)
            + Unbox(r25) + Unbox(r26) + Unbox(r27) + Unbox(r28) + Unbox(r29) + Unbox(r30) + Unbox(r31) + Unbox(r32)
            + Unbox(r33) + Unbox(r34) + Unbox(r35) + Unbox(r36) + Unbox(r37) + Unbox(r38) + Unbox(r39) + Unbox(r40)
            + Unbox(r41) + Unbox(r42) + Unbox(r43) + Unbox(r44) + Unbox(r45) + Unbox(r46) + Unbox(r47) + Unbox(r48)
            + Unbox(r49) + Unbox(r50) + Unbox(r51) + Unbox(r52) + Unbox(r53) + Unbox(r54) + Unbox(r55) + Unbox(r56)
            + Unbox(r57) + Unbox(r58) + Unbox(r59) + Unbox(r60) + Unbox(r61) + Unbox(r62) + Unbox(r63) + Unbox(r64)
            + Unbox(r65) + Unbox(r66) + Unbox(r67) + Unbox(r68) + Unbox(r69) + Unbox(r70) + Unbox(r71) + Unbox(r72)
            + Unbox(r73) + Unbox(r74) + Unbox(r75) + Unbox(r76) + Unbox(r77) + Unbox(r78) + Unbox(r79) + Unbox(r80)
            + Unbox(r81) + Unbox(r82) + Unbox(r83) + Unbox(r84) + Unbox(r85) + Unbox(r86) + Unbox(r87) + Unbox(r88)
            + Unbox(r89) + Unbox(r90) + Unbox(r91) + Unbox(r92) + Unbox(r93) + Unbox(r94) + Unbox(r95) + Unbox(r96)
            + Unbox(r97) + Unbox(r98) + Unbox(r99) + Unbox(r100) + Unbox(r101) + Unbox(r102) + Unbox(r103)
            + Unbox(r104) + Unbox(r105) + Unbox(r106) + Unbox(r107) + Unbox(r108) + Unbox(r109) + Unbox(r110)
            + Unbox(r111) + Unbox(r112) + Unbox(r113) + Unbox(r114) + Unbox(r115) + Unbox(r116) + Unbox(r117)
            + Unbox(r118) + Unbox(r119) + Unbox(r120) + Unbox(r121) + Unbox(r122) + Unbox(r123) + Unbox(r124)
            + Unbox(r125) + Unbox(r126) + Unbox(r127) + Unbox(r128) + Unbox(r129) + Unbox(r130) + Unbox(r131)
            + Unbox(r132) + Unbox(r133);
    }

    public static long Structs(int seed)
    {
        (long Count, int[] Box)
            s0 = (0, Box(seed)), s1 = (1, Box(seed)), s2 = (2, Box(seed)), s3 = (3, Box(seed)), s4 = (4, Box(seed)),
            s5 = (5, Box(seed)), s6 = (6, Box(seed)), s7 = (7, Box(seed)), s8 = (8, Box(seed)), s9 = (9, Box(seed)),
            s10 = (10, Box(seed)), s11 = (11, Box(seed)), s12 = (12, Box(seed)), s13 = (13, Box(seed)),
            s14 = (14, Box(seed)), s15 = (15, Box(seed)), s16 = (16, Box(seed)), s17 = (17, Box(seed)),
            s18 = (18, Box(seed)), s19 = (19, Box(seed)), s20 = (20, Box(seed)), s21 = (21, Box(seed)),
            s22 = (22, Box(seed)), s23 = (23, Box(seed)), s24 = (24, Box(seed)), s25 = (25, Box(seed)),
            s26 = (26, Box(seed)), s27 = (27, Box(seed)), s28 = (28, Box(seed)), s29 = (29, Box(seed)),
            s30 = (30, Box(seed)), s31 = (31, Box(seed)), s32 = (32, Box(seed)), s33 = (33, Box(seed)),
            s34 = (34, Box(seed)), s35 = (35, Box(seed)), s36 = (36, Box(seed)), s37 = (37, Box(seed)),
            s38 = (38, Box(seed)), s39 = (39, Box(seed)), s40 = (40, Box(seed)), s41 = (41, Box(seed)),
            s42 = (42, Box(seed)), s43 = (43, Box(seed)), s44 = (44, Box(seed)), s45 = (45, Box(seed)),
            s46 = (46, Box(seed)), s47 = (47, Box(seed)), s48 = (48, Box(seed)), s49 = (49, Box(seed)),
            s50 = (50, Box(seed)), s51 = (51, Box(seed)), s52 = (52, Box(seed)), s53 = (53, Box(seed)),
            s54 = (54, Box(seed)), s55 = (55, Box(seed)), s56 = (56, Box(seed)), s57 = (57, Box(seed)),
            s58 = (58, Box(seed)), s59 = (59, Box(seed)), s60 = (60, Box(seed)), s61 = (61, Box(seed)),
            s62 = (62, Box(seed)), s63 = (63, Box(seed)), s64 = (64, Box(seed)), s65 = (65, Box(seed)),
            s66 = (66, Box(seed)), s67 = (67, Box(seed));
        ref long kept = ref s67.Count;
        for (int round = 0; round < Rounds; round++)
        {
            (s0, s1, s67) = (s1, s67, s0);
            Bump(ref kept);
            if (round % 50 == 49) GC.Collect();
        }
        return 0
            + s0.Count * s0.Box[0] + s1.Count * s1.Box[0] + s2.Count * s2.Box[0] + s3.Count * s3.Box[0]
            + s4.Count * s4.Box[0] + s5.Count * s5.Box[0] + s6.Count * s6.Box[0] + s7.Count * s7.Box[0]
            + s8.Count * s8.Box[0] + s9.Count * s9.Box[0] + s10.Count * s10.Box[0] + s11.Count * s11.Box[0]
            + s12.Count * s12.Box[0] + s13.Count * s13.Box[0] + s14.Count * s14.Box[0] + s15.Count * s15.Box[0]
            + s16.Count * s16.Box[0] + s17.Count * s17.Box[0] + s18.Count * s18.Box[0] + s19.Count * s19.Box[0]
            + s20.Count * s20.Box[0] + s21.Count * s21.Box[0] + s22.Count * s22.Box[0] + s23.Count * s23.Box[0]
            + s24.Count * s24.Box[0] + s25.Count * s25.Box[0] + s26.Count * s26.Box[0] + s27.Count * s27.Box[0]
            + s28.Count * s28.Box[0] + s29.Count * s29.Box[0] + s30.Count * s30.Box[0] + s31.Count * s31.Box[0]
            + s32.Count * s32.Box[0] + s33.Count * s33.Box[0] + s34.Count * s34.Box[0] + s35.Count * s35.Box[0]
            + s36.Count * s36.Box[0] + s37.Count * s37.Box[0] + s38.Count * s38.Box[0] + s39.Count * s39.Box[0]
            + s40.Count * s40.Box[0] + s41.Count * s41.Box[0] + s42.Count * s42.Box[0] + s43.Count * s43.Box[0]
            + s44.Count * s44.Box[0] + s45.Count * s45.Box[0] + s46.Count * s46.Box[0] + s47.Count * s47.Box[0]
            + s48.Count * s48.Box[0] + s49.Count * s49.Box[0] + s50.Count * s50.Box[0] + s51.Count * s51.Box[0]
            + s52.Count * s52.Box[0] + s53.Count * s53.Box[0] + s54.Count * s54.Box[0] + s55.Count * s55.Box[0]
            + s56.Count * s56.Box[0] + s57.Count * s57.Box[0] + s58.Count * s58.Box[0] + s59.Count * s59.Box[0]
            + s60.Count * s60.Box[0] + s61.Count * s61.Box[0] + s62.Count * s62.Box[0] + s63.Count * s63.Box[0]
            + s64.Count * s64.Box[0] + s65.Count * s65.Box[0] + s66.Count * s66.Box[0] + s67.Count * s67.Box[0];
    }
}
