// Every vector operation that has an instruction, on every kind of lane. Each line is a hash of its results.
using System;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;

static class Program
{
    static ulong hash, state = 1;

    static ulong Next() => state = state * 6364136223846793005 + 1442695040888963407;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Mix(ulong bits) => hash = (hash ^ bits ^ bits >> 29) * 0x100000001B3;

    static void Add<T>(T value) where T : struct
    {
        Span<ulong> words = stackalloc ulong[4] { 0, 0, 0, 0 };
        MemoryMarshal.Write(MemoryMarshal.AsBytes(words), in value);
        foreach (ulong word in words) Mix(word);
    }

    static void Report(string what)
    {
        Console.WriteLine($"{what}: {hash:x16}");
        hash = 0;
    }

    // Small values repeat, so that lanes are sometimes equal. Floats stay finite, since a NaN's bits vary by processor.
    static T[] Lanes<T>() where T : struct, INumber<T>
    {
        var lanes = new T[32];
        bool isFloat = typeof(T) == typeof(float) || typeof(T) == typeof(double);
        for (int i = 0; i < lanes.Length; i++)
        {
            long bits = (long)Next();
            lanes[i] = isFloat ? T.CreateTruncating(((bits >> 58) | 1) * 0.75) : T.CreateTruncating((bits & 256) == 0 ? bits >> 62 : bits ^ bits >>> 31);
        }
        return lanes;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Whole<T>(T[] lanes, int amount) where T : struct, INumber<T>
    {
        Vector128<T> a = Vector128.LoadUnsafe(ref lanes[0]), b = Vector128.LoadUnsafe(ref lanes[0], 16), c = Vector128.Create(lanes[5]);
        Add(a + b); Add(a - b); Add(a * b); Add(a * lanes[3]); Add(-a); Add(Vector128.Abs(a));
        Add(a & b); Add(a | b); Add(a ^ b); Add(~a); Add(Vector128.AndNot(a, b)); Add(Vector128.ConditionalSelect(c, a, b));
        Add(Vector128.Min(a, b)); Add(Vector128.Max(a, b)); Add(Vector128.AddSaturate(a, b)); Add(Vector128.SubtractSaturate(a, b));
        Add(Vector128.Equals(a, b)); Add(Vector128.LessThan(a, b)); Add(Vector128.GreaterThanOrEqual(a, b));
        Add(a == b); Add(a != a + Vector128<T>.Zero); Add(Vector128.EqualsAny(a, b)); Add(Vector128.LessThanOrEqualAll(a, b)); Add(Vector128.GreaterThanAny(a, c));
        Add(a << amount); Add(a >> amount); Add(a >>> amount); Add(a << 3); Add(a >> 67); Add(a >>> 0);
        Add(Vector128.Sum(a)); Add(Vector128.Dot(a, b)); Add(a.ExtractMostSignificantBits());
        Add(a.ToScalar()); Add(a.GetElement(1)); Add(a.GetElement(amount & 1)); Add(a.WithElement(1, lanes[7]));
        Add(a.GetLower()); Add(a.GetUpper()); Add(Vector128.Create(b.GetUpper(), a.GetLower())); Add(Vector128.CreateScalar(lanes[2]));
        Add(Vector256.Create(a, b) + Vector256.Create(c, a)); Add(Vector128<T>.AllBitsSet); Add(Vector128<T>.Count);
        (a + c).StoreUnsafe(ref lanes[0], 1);
        Add(lanes[0]); Add(lanes[1]); Add(lanes[Vector128<T>.Count]); Add(lanes[Vector128<T>.Count + 1]);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Half<T>(T[] lanes, int amount) where T : struct, INumber<T>
    {
        Vector64<T> a = Vector64.Create(lanes, 0), b = Vector64.Create(lanes, 16);
        Add(a + b); Add(a * b); Add(~a); Add(Vector64.Max(a, b)); Add(Vector64.Equals(a, b)); Add(a >> amount); Add(Vector64.Create(lanes[1]));
        Add(a == b); Add(Vector64.Equals(a, a) == Vector64<T>.AllBitsSet); Add(Vector64.GreaterThanAny(a, b));
        Add(Vector64.Sum(a)); Add(a.ExtractMostSignificantBits()); Add(Vector64.ConditionalSelect(a, b, ~b));
    }

    // The width of a Vector<T> depends on the machine, so the result must not.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static T Scaled<T>(T[] lanes) where T : struct, INumber<T>
    {
        Vector<T> total = Vector<T>.Zero;
        for (int i = 0; i < lanes.Length; i += Vector<T>.Count)
            total += Vector.Max(new Vector<T>(lanes, i), new Vector<T>(T.One)) * lanes[0];
        return Vector.Sum(total);
    }

    static void Test<T>() where T : struct, INumber<T>
    {
        for (int round = 0; round < 12; round++) Whole(Lanes<T>(), round * 7);
        Report($"Vector128<{typeof(T).Name}>");
        for (int round = 0; round < 12; round++) Half(Lanes<T>(), round * 7);
        Add(Scaled(Lanes<T>()));
        Report($"Vector64 and Vector<{typeof(T).Name}>");
    }

    static Vector128<T> Random<T>() where T : struct, INumber<T> => Vector128.Create(Lanes<T>());

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Conversions(Vector128<float> f, Vector128<double> d, Vector128<int> i, Vector128<long> l)
    {
        Add(f / Vector128.Abs(f + f)); Add(d / 3.0); Add(Vector128.Sqrt(f * f)); Add(Vector128.FusedMultiplyAdd(d, d / 7, -d));
        Add(Vector128.Floor(f)); Add(Vector128.Ceiling(d)); Add(Vector128.Truncate(f)); Add(Vector128.Round(d * 2));
        Add(Vector128.ConvertToInt32(f * 1e8f)); Add(Vector128.ConvertToUInt32(f)); Add(Vector128.ConvertToInt64(d)); Add(Vector128.ConvertToUInt64(d * 1e18));
        Add(Vector128.ConvertToSingle(i)); Add(Vector128.ConvertToSingle(i.AsUInt32() >> 8)); Add(Vector128.ConvertToDouble(l)); Add(Vector128.ConvertToDouble(l.AsUInt64()));
        Add(Vector128.WidenLower(f)); Add(Vector128.WidenUpper(f)); Add(Vector128.Narrow(d, d / 3));
        Add(Vector128.WidenLower(i)); Add(Vector128.WidenUpper(i.AsByte())); Add(Vector128.WidenUpper(i.AsInt16()));
        Add(Vector128.Narrow(i, ~i)); Add(Vector128.Narrow(l, ~l)); Add(Vector128.Narrow(i.AsUInt16(), l.AsUInt16()));
        Add(Vector128.Shuffle(l.AsByte(), i.AsByte() >> 3)); Add(Vector128.Shuffle(l.AsInt16(), i.AsInt16()));
        Add(Vector128.Shuffle(f, i)); Add(Vector128.Shuffle(d, l)); Add(Vector128.Shuffle(i, Vector128.Create(3, 2, 9, 0)));
        Add(Vector128.Create(f[3], 1.5f, f[0], -2f)); Add(Vector128.Create((short)i[0], -1, 2, 3, 4, 5, 6, (short)l[1]));
        Vector4 v = f.AsVector4() * new Vector4(1, 2, 3, f[1]);
        v.Y += v.W;
        Add(v); Add(Vector3.Cross(new Vector3(v.X, v.Y, v.Z), Vector3.One)); Add(Vector2.Dot(new Vector2(v.Z, 2), Vector2.One));
    }

    static void Main()
    {
        Console.WriteLine($"{Vector128.IsHardwareAccelerated} {Vector.IsHardwareAccelerated}");
        Test<byte>(); Test<sbyte>(); Test<short>(); Test<ushort>(); Test<int>(); Test<uint>();
        Test<long>(); Test<ulong>(); Test<nuint>(); Test<float>(); Test<double>();
        for (int round = 0; round < 12; round++) Conversions(Random<float>(), Random<double>(), Random<int>(), Random<long>());
        Report("conversions");
    }
}
