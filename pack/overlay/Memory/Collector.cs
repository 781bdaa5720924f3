// System.GC over a collector that never moves an object. Its young objects are generation 0, and its old ones
// generation 2.

using System.Runtime;
using System.Runtime.InteropServices;

namespace Cilica;

[Overrides(typeof(GC))]
static class GCOverrides
{
    const int Oldest = 2, AggressiveBit = 0x10;

    public static void _Collect(int generation, int mode, bool lowMemory)
    {
        if ((mode & AggressiveBit) != 0) Native.ShrinkHeap(); else Native.Collect();
        if (generation is < 0 or >= Oldest) GCSettingsOverrides.SetLOHCompactionMode(GCLargeObjectHeapCompactionMode.Default);
    }

    public static int _CollectionCount(int generation, int special) =>
        (int)Native.HeapFigure(generation < Oldest ? HeapFigure.Collections : HeapFigure.FullCollections);

    public static int GetMaxGeneration() => Oldest;
    public static int GetGenerationInternal(object value) => Native.IsOld(value) ? Oldest : 0;
    public static long GetTotalMemory() => Native.HeapFigure(HeapFigure.InUse);
    public static long GetTotalAllocatedBytes(bool precise) => Native.HeapFigure(HeapFigure.Allocated);
    public static long GetAllocatedBytesForCurrentThread() => Native.HeapFigure(HeapFigure.AllocatedByThread);
    public static long _GetTotalPauseDuration() => Native.HeapFigure(HeapFigure.PauseNanoseconds) / 100;

    public static void _AddMemoryPressure(ulong bytes) => MemoryPressure.Add((long)bytes);
    public static void _RemoveMemoryPressure(ulong bytes) => MemoryPressure.Remove((long)bytes);

    public static T[] AllocateArray<T>(int length, bool pinned) => new T[length];
    public static T[] AllocateUninitializedArray<T>(int length, bool pinned) => new T[length];

    public static void GetMemoryInfo(GCMemoryInfoData data, int kind)
    {
        data._index = Native.HeapFigure(HeapFigure.Collections);
        data._totalAvailableMemoryBytes = data._highMemoryLoadThresholdBytes = Native.HeapFigure(HeapFigure.Limit);
        data._memoryLoadBytes = data._totalCommittedBytes = Native.HeapFigure(HeapFigure.Committed);
        data._heapSizeBytes = Native.HeapFigure(HeapFigure.InUse);
        // Whatever a collection leaves is old. A generation's last two figures are its size and its free space.
        Span<long> oldest =
            MemoryMarshal.CreateSpan(ref Unsafe.As<GCGenerationInfo, long>(ref data._generationInfo2), 4);
        oldest[^2] = Native.HeapFigure(HeapFigure.Survived);
        oldest[^1] = Math.Max(0, data._totalCommittedBytes - data._heapSizeBytes);
    }

    public static void SuppressFinalize(object obj)
    {
        ArgumentNullException.ThrowIfNull(obj);
        if (Intrinsics.TypeOf(obj).Has(Trait.Finalizer)) Native.SetFinalizable(obj, false);
    }

    public static void ReRegisterForFinalize(object obj)
    {
        ArgumentNullException.ThrowIfNull(obj);
        if (Intrinsics.TypeOf(obj).Has(Trait.Finalizer)) Native.SetFinalizable(obj, true);
    }
}

[Overrides(typeof(GCSettings))]
static class GCSettingsOverrides
{
    // Both are hints, which this collector has no use for.
    static GCLatencyMode latencyMode;
    static bool compactsOnce;

    public static bool get_IsServerGC() => false;
    public static GCLatencyMode GetGCLatencyMode() => latencyMode;
    public static GCLargeObjectHeapCompactionMode GetLOHCompactionMode() =>
        compactsOnce ? GCLargeObjectHeapCompactionMode.CompactOnce : GCLargeObjectHeapCompactionMode.Default;

    public static void SetLOHCompactionMode(GCLargeObjectHeapCompactionMode mode) =>
        compactsOnce = mode == GCLargeObjectHeapCompactionMode.CompactOnce;

    public static GCSettings.SetLatencyModeStatus SetGCLatencyMode(GCLatencyMode mode)
    {
        latencyMode = mode;
        return GCSettings.SetLatencyModeStatus.Succeeded;
    }
}

/// <summary>The collector scans all memory from <c>stackalloc</c>, so it needs no registering.</summary>
[Overrides(typeof(GCFrameRegistration))]
static unsafe class GCFrameOverrides
{
    public static void RegisterForGCReporting(GCFrameRegistration* frame) { }
    public static void UnregisterForGCReporting(GCFrameRegistration* frame) { }
}
