// Long counted loops run in strips, with a poll between each two. They give what they would in one piece, and can be stopped.
// test run --mode jit -X jit.verify=true: jit.bailouts.invalid == 0, gc.collections > 0
// test always deopt-stress: a strip's poll has a frame state of its own
// test skip interp budget-4k: the loops are long, and the interpreter has no strips
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

foreach (int length in new[] { 0, 1, 4095, 4096, 4097, 8191, 8192, 8193, 16_384, 70_001 })
{
    int[] data = [.. Enumerable.Range(1, length)];
    Console.WriteLine($"{length}: {Loops.Sum(data)} {Loops.Downwards(data)} {Loops.Inclusive(data)} {Loops.TestLast(data)} {Loops.Stride(data, 3)} {Loops.Stride(data, 1 << 20)} {Loops.Find(data, 8192)}");
}
Console.WriteLine($"at the ends of the range: {Loops.UpToTheTop(int.MaxValue - 20_000)} {Loops.UpToTheTop(int.MaxValue - 5)} {Loops.DownToTheBottom(int.MinValue + 20_000)} {Loops.Unsigned(int.MaxValue - 9000)}");
try
{
    Loops.Stride(new int[20_000], -1);
}
catch (IndexOutOfRangeException)
{
    Console.WriteLine("a step the wrong way leaves the array");
}

int[] flags = new int[16];
var endless = new Thread(() => Loops.Until(flags));
endless.Start();
while (Volatile.Read(ref flags[15]) == 0) Thread.Yield();
GC.Collect();
flags[3] = 1;
endless.Join();
Console.WriteLine("a loop that would never end was stopped for a collection");

static class Loops
{
    [MethodImpl(NoInlining)] public static int Sum(int[] data) { int sum = 0; foreach (int term in data) sum += term; return sum; }
    [MethodImpl(NoInlining)] public static int Downwards(int[] data) { int hash = 0; for (int i = data.Length - 1; i >= 0; i--) hash = hash * 31 + data[i]; return hash; }
    [MethodImpl(NoInlining)] public static int Inclusive(int[] data) { int hash = 0, last = data.Length - 1; for (int i = 0; i <= last; i++) hash = hash * 31 + data[i]++; return hash; }
    [MethodImpl(NoInlining)] public static int Stride(int[] data, int step) { int hash = 0; for (int i = 0; i < data.Length; i += step) hash = hash * 31 + data[i]; return hash; }
    [MethodImpl(NoInlining)] public static int Find(int[] data, int wanted) { int i = 0; for (; i < data.Length; i++) if (data[i] == wanted) break; return i; }
    [MethodImpl(NoInlining)] public static int UpToTheTop(int from) { int hash = 0; for (int i = from; i < int.MaxValue; i++) hash = hash * 31 + i; return hash; }
    [MethodImpl(NoInlining)] public static int DownToTheBottom(int from) { int hash = 0; for (int i = from; i > int.MinValue; i--) hash = hash * 31 + i; return hash; }
    [MethodImpl(NoInlining)] public static uint Unsigned(uint from) { uint hash = 0; for (uint i = from; i < 0x8000_4000; i++) hash = hash * 31 + i; return hash; }

    [MethodImpl(NoInlining)]
    public static int TestLast(int[] data)
    {
        if (data.Length == 0) return 0;
        int hash = 0, previous = 0, i = 0;
        do (hash, previous) = (hash * 31 + previous, data[i]); while (++i < data.Length);
        return hash;
    }

    [MethodImpl(NoInlining)]
    public static void Until(int[] flags)
    {
        for (long i = 0; i < 1L << 62; i++)
        {
            if (Volatile.Read(ref flags[3]) != 0) return;
            if (i == 100_000) Volatile.Write(ref flags[15], 1);
        }
    }
}
