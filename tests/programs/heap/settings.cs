// GCSettings, regions without collections, and what GetGCMemoryInfo says of each kind of collection.
// test skip gc-stress jit-gc-stress all-stress aot-only-gc-stress: it counts collections
using System.Runtime;

Console.WriteLine($"at first: {GCSettings.LatencyMode}, collection {GC.GetGCMemoryInfo(GCKind.Background).Index}");
foreach (GCLatencyMode mode in new[] { GCLatencyMode.Batch, GCLatencyMode.LowLatency, GCLatencyMode.SustainedLowLatency, GCLatencyMode.Interactive })
{
    GCSettings.LatencyMode = mode;
    Console.WriteLine(GCSettings.LatencyMode);
}
Try("setting NoGCRegion", () => GCSettings.LatencyMode = GCLatencyMode.NoGCRegion);
Try("ending no region", GC.EndNoGCRegion);
Try("a region of nothing", () => GC.TryStartNoGCRegion(0));

Console.WriteLine($"started: {GC.TryStartNoGCRegion(16 << 20)}, {GCSettings.LatencyMode}");
int collections = GC.CollectionCount(0);
Allocate(12 << 20);
Console.WriteLine($"collections in the region: {GC.CollectionCount(0) - collections}");
Try("changing the mode", () => GCSettings.LatencyMode = GCLatencyMode.Batch);
Try("ending it", GC.EndNoGCRegion);
Console.WriteLine(GCSettings.LatencyMode);

GC.TryStartNoGCRegion(1 << 20);
Try("a region in a region", () => GC.TryStartNoGCRegion(1 << 20));
GC.Collect();
Console.WriteLine($"after a collection: {GCSettings.LatencyMode}");
Try("ending it", GC.EndNoGCRegion);

GC.TryStartNoGCRegion(1 << 20);
for (collections = GC.CollectionCount(0); GC.CollectionCount(0) < collections + 2;) Allocate(1 << 20);
Console.WriteLine($"after too much: {GCSettings.LatencyMode}");
Try("ending it", GC.EndNoGCRegion);
GCMemoryInfo young = GC.GetGCMemoryInfo(GCKind.Ephemeral);
Console.WriteLine($"ephemeral: {young.Index > 0} {young.Generation < 2} {young.Concurrent} {young.GenerationInfo[0].SizeBeforeBytes > 0}");

byte[][] kept = [.. Enumerable.Range(0, 1000).Select(_ => new byte[4000])];
GC.Collect();
GCMemoryInfo full = GC.GetGCMemoryInfo(GCKind.FullBlocking);
Console.WriteLine($"full: {full.Index == GC.CollectionCount(0)} {full.Index == GC.GetGCMemoryInfo().Index} {full.Generation} {full.Concurrent}");
Console.WriteLine($"sizes: {full.PromotedBytes >= 4_000_000} {full.HeapSizeBytes - full.FragmentedBytes is >= 4_000_000 and < 6_000_000} {full.TotalCommittedBytes >= full.HeapSizeBytes}");
Console.WriteLine($"pause: {full.PauseDurations[0] > TimeSpan.Zero} {full.PauseDurations[0] <= GC.GetTotalPauseDuration()}");
Allocate(100_000);
Console.WriteLine($"it is of the last collection: {GC.GetGCMemoryInfo().HeapSizeBytes == full.HeapSizeBytes}");
GC.KeepAlive(kept);

static void Allocate(int bytes)
{
    for (; bytes > 0; bytes -= 1024) Garbage.Sink = new byte[1000];
}

static void Try(string what, Action action)
{
    try
    {
        action();
        Console.WriteLine($"{what}: done");
    }
    catch (Exception error)
    {
        Console.WriteLine($"{what}: {error.GetType().Name}");
    }
}

static class Garbage
{
    public static object? Sink;
}
