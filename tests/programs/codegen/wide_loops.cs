// Loops that the compiler vectorizes or unrolls, at lengths around their widths and with every small overlap.
using System;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static class Program
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    static ulong hash, state = 1;

    static void Mix(long bits) => hash = (hash ^ (ulong)bits ^ (ulong)bits >> 29) * 0x100000001B3;

    static T[] Random<T>(int length) where T : INumber<T>
    {
        var values = new T[length];
        for (int i = 0; i < length; i++)
        {
            state = state * 6364136223846793005 + 1442695040888963407;
            values[i] = T.CreateTruncating((long)state >> (typeof(T) == typeof(float) ? 52 : 30));
        }
        return values;
    }

    [MethodImpl(Apart)]
    static void AddScaled<T>(Span<T> to, ReadOnlySpan<T> from, T scale) where T : INumber<T>
    {
        from = from[..to.Length];
        for (int i = 0; i < to.Length; i++) to[i] += scale * from[i];
    }

    [MethodImpl(Apart)]
    static void StoreThenLoad<T>(Span<T> first, Span<T> second, T value) where T : INumber<T>
    {
        second = second[..first.Length];
        for (int i = 0; i < first.Length; i++)
        {
            first[i] = value + T.CreateTruncating(i);
            second[i] = second[i] - value;
        }
    }

    [MethodImpl(Apart)]
    static void Clamp<T>(T[] values, T limit) where T : INumber<T>
    {
        for (int i = 0; i < values.Length; i++)
        {
            T value = values[i];
            values[i] = value > limit ? limit : value;
        }
    }

    [MethodImpl(Apart)]
    static T Total<T>(T[] values) where T : INumber<T>
    {
        T total = T.One;
        foreach (T value in values) total += value;
        return total;
    }

    [MethodImpl(Apart)]
    static T Scramble<T>(T[] values, int amount) where T : IBinaryInteger<T>
    {
        for (int i = 0; i < values.Length; i++) values[i] = (values[i] << 3) ^ ~values[i];
        for (int i = 1; i < values.Length; i++) values[i] = (values[i] >> amount) | (values[i] >>> 5);
        T parity = T.Zero;
        foreach (T value in values) parity ^= value;
        return parity;
    }

    [MethodImpl(Apart)]
    static (int, uint, long, ulong) Extremes(int[] values)
    {
        (int most, uint least, long sum, ulong unsigned) = (-5, uint.MaxValue, 7, 0);
        foreach (int value in values) if (value > most) most = value;
        foreach (uint value in values) least = least < value ? least : value;
        foreach (int value in values) { sum += value; unsigned += (uint)value; }
        return (most, least, sum, unsigned);
    }

    [MethodImpl(Apart)]
    static long Recurrences(int[] values, byte[] bytes, int from, int to)
    {
        (long a, long b) = (0, 1);
        for (int i = from; i < to; i++) (a, b) = (b, a + b + i);
        for (int i = 1; i < values.Length; i++) values[i] += values[i - 1];
        for (int i = 0; i < values.Length - 1; i++) values[i] -= values[i + 1];
        for (int i = 0; i < values.Length; i++) a = a * 31 + values[values.Length - 1 - i];
        foreach (byte index in bytes) b += values[index % 64];
        return a ^ b;
    }

    static void MixAll<T>(T[] values) where T : struct
    {
        foreach (byte part in MemoryMarshal.AsBytes(values.AsSpan())) Mix(part);
    }

    static void Test<T>() where T : struct, INumber<T>
    {
        // The long ones come first, for a profile to see.
        foreach (int length in new[] { 700, 900, 800, 0, 1, 3, 4, 15, 16, 17, 31, 32, 33, 70 })
            foreach (int shift in length > 100 ? new[] { 0, 40 } : new[] { -33, -16, -3, -1, 0, 1, 2, 3, 4, 7, 8, 15, 16, 31, 32 })
            {
                T[] values = Random<T>(length + 80);
                AddScaled<T>(values.AsSpan(40, length), values.AsSpan(40 + shift, length), -T.One);
                StoreThenLoad(values.AsSpan(40, length), values.AsSpan(40 + shift, length), values[0]);
                Clamp(values, values[1]);
                MixAll(values);
                MixAll(new[] { Total(values[..length]) });
            }
        Console.WriteLine($"{typeof(T).Name}: {hash:x16}");
    }

    static void Main()
    {
        Test<byte>(); Test<short>(); Test<int>(); Test<uint>(); Test<long>(); Test<float>(); Test<double>();
        for (int length = 300; length >= 0; length -= length > 40 ? 9 : 1)
        {
            Mix(Scramble(Random<sbyte>(length), length)); Mix(Scramble(Random<ushort>(length), length));
            Mix(Scramble(Random<int>(length), length)); Mix(Scramble(Random<long>(length), length));
            (int most, uint least, long sum, ulong unsigned) = Extremes(Random<int>(length));
            Mix(most); Mix(least); Mix(sum); Mix((long)unsigned);
            try { Mix(Recurrences(Random<int>(length), Random<byte>(length), int.MaxValue - length, length % 7 == 0 ? int.MinValue : int.MaxValue)); }
            catch (IndexOutOfRangeException) { Mix(length); }
        }
        Console.WriteLine($"reductions: {hash:x16}");
    }
}
