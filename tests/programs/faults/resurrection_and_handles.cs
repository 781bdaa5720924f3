// The collector's settings keep their values, and the mode for compacting large objects resets after a collection.
using System.Runtime;

GCSettings.LatencyMode = GCLatencyMode.Batch;
Console.WriteLine($"latency mode: {GCSettings.LatencyMode}");
GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
GC.Collect();
Console.WriteLine($"compaction mode resets: {GCSettings.LargeObjectHeapCompactionMode}");
