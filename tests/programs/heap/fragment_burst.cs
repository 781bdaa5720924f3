// A few scattered survivors of a burst leave room for objects of any size, until most of the limit is live.
// test options: -X gc.heap_limit=32m
// test only tiered jit aot-only: each burst fills the heap, which takes too long under stress and in the interpreter
// test run --cores 1: gc.evacuations > 1, gc.peak_bytes <= 33554432
const int Limit = 32 << 20;

Link? survivors = null;
long kept = 0;
foreach ((int size, int oneIn) in new[] { (48, 1000), (16_000, 50), (200, 4), (3000, 10), (100_000, 20), (1000, 1) })
{
    Link? others = null;
    int count = 0;
    for (long live = kept; live + size <= Limit / 5 * 4; live += size)
    {
        if (count++ % oneIn != 0) others = new(others, size);
        else (survivors, kept) = (new(survivors, size), kept + size);
    }
    GC.KeepAlive(others);
    others = null;
    Console.WriteLine($"{count} objects of {size} bytes fit");
}
int intact = 0;
for (Link? link = survivors; link is not null; link = link.Next) intact += link.IsIntact ? 1 : 0;
Console.WriteLine($"{intact} survivors are intact");

/// <summary>It takes <paramref name="size"/> bytes with its array.</summary>
sealed class Link(Link? next, int size)
{
    public readonly Link? Next = next;
    readonly int[] data = Filled((size - 40) / sizeof(int));

    public bool IsIntact => data[0] == data.Length && data[^1] == data.Length;

    static int[] Filled(int length)
    {
        var data = new int[length];
        data[0] = data[^1] = length;
        return data;
    }
}
