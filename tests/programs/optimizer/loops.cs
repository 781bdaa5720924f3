// Loops that are hoisted, predicated, unrolled and vectorized, at the edges of each.
// test run -X jit.background=false -X jit.verify=true: jit.methods >= 20, deopt.guards > 0
// test run --mode jit -X jit.verify=true -X jit.speculate=false: deopt.guards == 0
using System;
using System.Linq;
using System.Runtime.CompilerServices;

static class Program
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    [MethodImpl(Apart)] static void Add(int[] to, int[] from, int shift, int count) { for (int i = 0; i < count; i++) to[i] += from[i + shift]; }
    [MethodImpl(Apart)] static void Smear(int[] data, int shift, int count) { for (int i = 0; i < count; i++) data[i + shift] = data[i] * 3 + 1; }
    [MethodImpl(Apart)] static void Back(int[] data, int from, int to) { for (int i = from; i >= to; i--) data[i] = data[i + 1] ^ i; }
    [MethodImpl(Apart)] static void Stride(int[] data, int from, int to, int step) { for (int i = from; i <= to; i += step) data[i]++; }
    [MethodImpl(Apart)] static void Shifts(int[] data, int by) { for (int i = 0; i < data.Length; i++) data[i] = (data[i] >> by) - (data[i] >>> 3) + (~data[i] << 2); }
    [MethodImpl(Apart)] static void Mix(Span<byte> to, ReadOnlySpan<byte> from, byte key) { for (int i = 0; i < to.Length; i++) to[i] = (byte)(from[i] * 7 + key); }
    [MethodImpl(Apart)] static void Halve(Span<short> data) { for (int i = 0; i < data.Length; i++) data[i] = (short)(data[i] >> 1); }
    [MethodImpl(Apart)] static void Scale(double[] to, double[] from, double by) { for (int i = 0; i < to.Length; i++) to[i] = Math.Sqrt(Math.Abs(to[i] - by * from[i])) / 3; }
    [MethodImpl(Apart)] static void Fill(long[] data, long value, int count) { for (int i = 0; i < count; i++) data[i] = value; }
    [MethodImpl(Apart)] static void Share(object[] to, object[] from) { for (int i = 0; i < to.Length; i++) to[i] = from[i]; }

    [MethodImpl(Apart)]
    static int Dot(int[] left, int[] right, int start)
    {
        int sum = start;
        for (int i = 0; i < left.Length; i++) sum += left[i] * right[i];
        return sum;
    }

    [MethodImpl(Apart)]
    static float SumInOrder(float[] data)
    {
        float sum = 0;
        foreach (float term in data) sum += term;
        return sum;
    }

    [MethodImpl(Apart)]
    static int Prefix(int[] data)
    {
        int sum = 0;
        for (int i = 0; i < data.Length; i++) data[i] = sum += data[i];
        return sum;
    }

    [MethodImpl(Apart)]
    static long Rotate(int count)
    {
        long a = 1, b = 2, c = 3;
        for (int i = 0; i < count; i++) (a, b, c) = (b, c, a + i);
        return a * 10000 + b * 100 + c;
    }

    [MethodImpl(Apart)]
    static long Count(int from, int to)
    {
        long total = 0;
        for (int i = from; i < to; i++) total += i;
        return total;
    }

    [MethodImpl(Apart)]
    static int CheckedSum(int[] data)
    {
        int sum = 0;
        foreach (int term in data) sum = checked(sum + term);
        return sum;
    }

    [MethodImpl(Apart)]
    static int UntilThrown(int[] data, int count)
    {
        int i = 0;
        try { for (; i < count; i++) data[i] = i; }
        catch (IndexOutOfRangeException) { return -i; }
        return i;
    }

    [MethodImpl(Apart)]
    static int Blur(int[,] grid, int row, int from, int to)
    {
        int sum = 0;
        for (int j = from; j < to; j++) sum += grid[row, j] = grid[row, j - 1] + grid[row, j + 1] + j;
        return sum;
    }

    [MethodImpl(Apart)]
    static int Row(int[][] rows, int row, int count)
    {
        int sum = 0;
        for (int j = row + 1; j < count; j++) sum += rows[row][j] + rows[row][0];
        return sum;
    }

    [MethodImpl(Apart)]
    static void AtLeastOnce(int[] data, int from, int to)
    {
        do data[from] = ~data[from]; while (++from < to);
    }

    [MethodImpl(Apart)] static void Put(object[] to, object value) { for (int i = 0; i < to.Length; i++) to[i] = value; }

    sealed class Box { public int Value; public int[] Items; }

    [MethodImpl(Apart)]
    static int Aliased(Box read, Box written, ref int also, int count)
    {
        int sum = 0;
        for (int i = 0; i < count; i++) { sum += read.Value; written.Value++; also += 2; }
        return sum;
    }

    [MethodImpl(Apart)]
    static int Optional(Box box, int count)
    {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += box != null && box.Items != null ? box.Items[0] : i;
        return sum;
    }

    static int[] Numbers(int count) => Enumerable.Range(0, count).Select(i => (int)(i * 2654435761u) >> 4).ToArray();
    static long Hash<T>(T[] data) where T : struct => data.Aggregate(17L, (hash, item) => hash * 31 + item.GetHashCode());

    static long Try(Action work)
    {
        try { work(); return 0; }
        catch (Exception e) { return e.GetType().Name.Length; }
    }

    static long Round(int size, bool misuse)
    {
        long hash = 0;
        void Note(long value) => hash = hash * 1000003 + value;
        void On(Action<int[]> work) { var data = Numbers(size); Note(Try(() => work(data))); Note(Hash(data)); }

        int over = misuse ? 1 : 0;
        On(data => Add(data, Numbers(size + 3), 3, size + over));
        On(data => Add(data, Numbers(size + 3), 3 + over, size));
        On(data => Add(data, data, -over, size));
        On(data => Add(data, misuse ? null : data, 0, size / 2));
        foreach (int shift in new[] { 0, 1, 3, 4, 5, 8 }) On(data => Smear(data, shift, size - shift + over));
        On(data => Back(data, size - 2, -over));
        On(data => Stride(data, 1, size - 1 + 2 * over, 2));
        On(data => Stride(data, size / 2, size - 1, misuse ? int.MaxValue : 1));
        On(data => Shifts(data, size));
        On(data => Note(Dot(data, Numbers(Math.Max(size - over, 0)), size)));
        On(data => Note(Prefix(data)));
        On(data => Note(CheckedSum(misuse ? data.Select(Math.Abs).ToArray() : data.Select(term => term >> 8).ToArray())));
        On(data => Note(UntilThrown(data, size + 5 * over)));

        On(data => AtLeastOnce(data, 0, size + over));
        On(data => AtLeastOnce(data, misuse ? size : size / 2, misuse ? 0 : size));
        On(data => Note(Row([data, data], misuse ? size : 1, size)));
        var grid = (int[,])Array.CreateInstance(typeof(int), [2, size], [-1, size % 3]);
        Note(Try(() => Note(Blur(grid, 0, size % 3 + 1, size % 3 + size - 1 + over))));
        Note(Try(() => Note(Blur(grid, over - 1, size % 3 + 1 - over, size / 2))));
        Note(Try(() => Put(new IComparable[size], misuse ? new Box() : "text")) + Try(() => Put(new IDisposable[size * over], 5)));

        byte[] bytes = Numbers(size + 20).Select(term => (byte)term).ToArray();
        foreach (int shift in new[] { 0, 1, 15, 16, 17 })
            Note(Try(() => Mix(bytes.AsSpan(shift, size), bytes.AsSpan(0, Math.Max(size - over, 0)), 200)) + Hash(bytes));
        short[] shorts = Numbers(size).Select(term => (short)term).ToArray();
        Halve(shorts);
        double[] doubles = Numbers(size).Select(term => term / 7.0).ToArray();
        Scale(doubles, doubles.Reverse().ToArray(), 0.1);
        long[] longs = new long[size];
        Note(Try(() => Fill(longs, -size, size + over)) + Hash(longs) + Hash(shorts) + Hash(doubles));
        Note(SumInOrder(Numbers(size).Select(term => term / 3f).ToArray()).GetHashCode());
        Note(Try(() => Share(misuse ? new string[size] : new object[size], Numbers(size).Cast<object>().ToArray())));

        Note(Rotate(size) + Count(0, size) + Count(int.MaxValue - size, int.MaxValue) + Count(int.MinValue, int.MinValue + size % 4));
        var box = new Box { Value = size, Items = misuse ? null : [7] };
        Note(Aliased(box, misuse ? box : new Box(), ref (misuse ? box : new Box()).Value, size));
        Note(Optional(size % 2 == 0 || !misuse ? box : null, size));
        return hash;
    }

    static void Main()
    {
        long warm = 0;
        for (int round = 0; round < 40; round++) warm ^= Round(100 + round, misuse: false);
        Console.WriteLine(warm);
        foreach (bool misuse in new[] { false, true })
            foreach (int size in new[] { 0, 1, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 70 })
                Console.WriteLine($"{size} {misuse} {Round(size, misuse)}");
    }
}
