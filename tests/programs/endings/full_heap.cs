// A program fills the heap of a small machine, catches the exception, and goes on once it has let go.
// To compare with stock .NET, give that a limit too: DOTNET_GCHeapHardLimit=4000000.
// test options: --memory 48m
// test long --board pi4 -X gc.heap_limit=24m: gc.collections > 0
// test skip pi4 pi4-aot-only: its memory cannot be made small
// test always jit: compiled code allocates inline
using System.Runtime.CompilerServices;

foreach (int size in new[] { 1_000_000, 2_000, 1_000_000 })
{
    var kept = new List<byte[]>(100_000);
    try
    {
        Fill(kept, size);
    }
    catch (OutOfMemoryException)
    {
        long bytes = (long)kept.Count * size;
        kept.Clear();
        Console.WriteLine($"full of {size}-byte arrays; held more than 4 MB: {bytes > 4_000_000}");
    }
}
Console.WriteLine($"recovered: {new byte[2_000_000].Length}");

[MethodImpl(MethodImplOptions.NoInlining)]
static void Fill(List<byte[]> kept, int size)
{
    while (kept.Count < kept.Capacity)
        kept.Add(new byte[size]);
}
