// Compiled code divides by a constant through its reciprocal. Each result must equal that of a real division.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

interface IDivisor { static abstract long Value { get; } }
struct D2 : IDivisor { public static long Value => 2; }
struct D3 : IDivisor { public static long Value => 3; }
struct D7 : IDivisor { public static long Value => 7; }
struct D10 : IDivisor { public static long Value => 10; }
struct D15 : IDivisor { public static long Value => 15; }
struct D641 : IDivisor { public static long Value => 641; }
struct D4096 : IDivisor { public static long Value => 4096; }
struct Prime : IDivisor { public static long Value => 1_000_000_007; }
struct IntMax : IDivisor { public static long Value => int.MaxValue; }
struct Negative : IDivisor { public static long Value => -7; }
struct Wide : IDivisor { public static long Value => 0x1234_5678_9ABC_DEF1; }
struct LongMax : IDivisor { public static long Value => long.MaxValue; }

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static (long, long, ulong, ulong, int, int, uint, uint) ByConstant<D>(long n) where D : IDivisor =>
        (n / D.Value, n % D.Value, (ulong)n / (ulong)D.Value, (ulong)n % (ulong)D.Value,
         (int)n / (int)D.Value, (int)n % (int)D.Value, (uint)n / (uint)D.Value, (uint)n % (uint)D.Value);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static (long, long, ulong, ulong, int, int, uint, uint) ByVariable(long n, long d) =>
        (n / d, n % d, (ulong)n / (ulong)d, (ulong)n % (ulong)d,
         (int)n / (int)d, (int)n % (int)d, (uint)n / (uint)d, (uint)n % (uint)d);

    static IEnumerable<long> Dividends(long d)
    {
        foreach (long edge in new[] { 0, int.MaxValue, int.MinValue + 3, uint.MaxValue, long.MaxValue - 4, long.MinValue + 4, -1 })
            for (long step = -2; step <= 2; step++)
            {
                yield return edge + step;
                yield return edge / d * d + step;
            }
        ulong state = 1;
        for (int i = 0; i < 200; i++)
        {
            state = state * 6364136223846793005 + 1442695040888963407;
            yield return (long)state >> (i % 50);
        }
    }

    static void Compare<D>() where D : IDivisor
    {
        int agreed = 0;
        foreach (long n in Dividends(D.Value))
        {
            if ((int)n == int.MinValue && (int)D.Value == -1) continue;
            if (ByConstant<D>(n) == ByVariable(n, D.Value)) agreed++;
            else Console.WriteLine($"{n} by {D.Value} differs");
        }
        Console.WriteLine($"{D.Value}: {agreed} agree");
    }

    static void Main()
    {
        Compare<D2>(); Compare<D3>(); Compare<D7>(); Compare<D10>(); Compare<D15>(); Compare<D641>();
        Compare<D4096>(); Compare<Prime>(); Compare<IntMax>(); Compare<Negative>(); Compare<Wide>(); Compare<LongMax>();
    }
}
