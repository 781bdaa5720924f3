// Pauses as the program feels them, with 64 MB live and steady allocation of objects that die young.
// The counter's longest pause also covers building the live objects.
// bench: gc.max_pause_ns
using System.Diagnostics;

const int Pauses = 200, MostAllocated = 1 << 30, Batch = 64, BytesEach = 64;
var live = new Node?[1 << 14];
for (int count = 0; count < (64 << 20) / BytesEach; count++)
    live[count % live.Length] = new Node(live[count % live.Length]);
GC.Collect();

var recent = new Node?[256];
var pauses = new List<long>(Pauses);
int collections = GC.CollectionCount(0);
for (int count = 0; pauses.Count < Pauses && count < MostAllocated / BytesEach;)
{
    long start = Stopwatch.GetTimestamp();
    for (int end = count + Batch; count < end; count++)
        recent[count % recent.Length] = new Node(null);
    long elapsed = (long)Stopwatch.GetElapsedTime(start).TotalNanoseconds;
    if (collections != (collections = GC.CollectionCount(0)))
        pauses.Add(elapsed);
}
pauses.Sort();
Console.WriteLine($"{pauses.Count} pauses with {GC.GetTotalMemory(true) >> 20} MB live, in instructions:");
Console.WriteLine($"median {pauses[pauses.Count / 2]}, 99th percentile {pauses[(pauses.Count * 99 - 1) / 100]}, longest {pauses[^1]}");
GC.KeepAlive(live);

sealed class Node(Node? next)
{
    public Node? Next = next;
    public (long, long, long, long, long, long) Payload = (1, 2, 3, 4, 5, 6);
}
