// System.GC. The collector's young objects are generation 0, and its old ones generation 2.

using System.Runtime;
using System.Runtime.InteropServices;

namespace Cilica;

[Overrides(typeof(GC))]
static unsafe class GCOverrides
{
    const int Oldest = 2, CompactingBit = 0x8, AggressiveBit = 0x10;

    public static void _Collect(int generation, int mode, bool lowMemory)
    {
        bool compactsOnce = generation is < 0 or >= Oldest && GCSettingsOverrides.TakeCompactionRequest();
        if ((mode & AggressiveBit) != 0) Native.ShrinkHeap();
        else Native.Collect(compacts: compactsOnce || (mode & CompactingBit) != 0);
    }

    public static int _StartNoGCRegion(long totalSize, bool lohSizeKnown, long lohSize, bool disallowFullBlockingGC) =>
        (int)Native.StartNoGcRegion((nuint)totalSize, !disallowFullBlockingGC);

    public static int _EndNoGCRegion() => (int)Native.EndNoGcRegion();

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

    public static T[] AllocateUninitializedArray<T>(int length, bool pinned) => AllocateArray<T>(length, pinned);

    public static T[] AllocateArray<T>(int length, bool pinned)
    {
        var array = new T[length];
        if (pinned) Native.Pin(array);
        return array;
    }

    public static void GetMemoryInfo(GCMemoryInfoData data, int kind)
    {
        const int Count = (int)CollectionFigure.PauseNanoseconds + 1;
        long* figures = stackalloc long[Count];
        Native.DescribeCollection((CollectionKind)kind, ref *(byte*)figures, Count * sizeof(long));
        long Figure(CollectionFigure which) => figures[(int)which];

        data._totalAvailableMemoryBytes = Native.HeapFigure(HeapFigure.Limit);
        data._highMemoryLoadThresholdBytes = data._totalAvailableMemoryBytes / 10 * 9;
        if ((data._index = Figure(CollectionFigure.Index)) == 0) return;
        bool isFull = Figure(CollectionFigure.IsFull) != 0;
        long oldBefore = Figure(CollectionFigure.OldBefore), survived = Figure(CollectionFigure.Survived);
        data._generation = isFull ? Oldest : 0;
        data._concurrent = (byte)Figure(CollectionFigure.IsConcurrent);
        data._compacted = (byte)Figure(CollectionFigure.IsCompacted);
        data._memoryLoadBytes = data._totalCommittedBytes = Figure(CollectionFigure.Committed);
        data._heapSizeBytes = Figure(CollectionFigure.Occupied);
        data._fragmentedBytes = data._heapSizeBytes - survived;
        data._promotedBytes = isFull ? survived : survived - oldBefore;
        data._pinnedObjectsCount = Figure(CollectionFigure.Pinned);
        data._finalizationPendingCount = Figure(CollectionFigure.PendingFinalizers);
        data._pauseDuration0 = new TimeSpan(Figure(CollectionFigure.PauseNanoseconds) / 100);
        // In hundredths of a percent.
        data._pauseTimePercentage = (int)(1e4 * Native.HeapFigure(HeapFigure.PauseNanoseconds) / Native.MonotonicNanoseconds());
        // Whatever a collection leaves is old.
        SizesOf(ref data._generationInfo0)[0] = Figure(CollectionFigure.YoungBefore);
        Span<long> oldest = SizesOf(ref data._generationInfo2);
        (oldest[0], oldest[2], oldest[3]) = (oldBefore, data._heapSizeBytes, data._fragmentedBytes);
    }

    /// <summary>A generation's size and free space before a collection, and then after it.</summary>
    static Span<long> SizesOf(ref GCGenerationInfo generation) =>
        MemoryMarshal.CreateSpan(ref Unsafe.As<GCGenerationInfo, long>(ref generation), 4);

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
    static bool compactsOnce;

    public static bool get_IsServerGC() => false;
    public static GCLatencyMode GetGCLatencyMode() => (GCLatencyMode)Native.HeapFigure(HeapFigure.LatencyMode);
    public static GCLargeObjectHeapCompactionMode GetLOHCompactionMode() =>
        compactsOnce ? GCLargeObjectHeapCompactionMode.CompactOnce : GCLargeObjectHeapCompactionMode.Default;

    public static void SetLOHCompactionMode(GCLargeObjectHeapCompactionMode mode) =>
        compactsOnce = mode == GCLargeObjectHeapCompactionMode.CompactOnce;

    internal static bool TakeCompactionRequest()
    {
        bool wasRequested = compactsOnce;
        compactsOnce = false;
        return wasRequested;
    }

    public static GCSettings.SetLatencyModeStatus SetGCLatencyMode(GCLatencyMode mode) =>
        Native.SetLatencyMode((LatencyMode)mode)
            ? GCSettings.SetLatencyModeStatus.Succeeded
            : GCSettings.SetLatencyModeStatus.NoGCInProgress;
}

/// <summary>The collector scans all memory from <c>stackalloc</c>, so it needs no registering.</summary>
[Overrides(typeof(GCFrameRegistration))]
static unsafe class GCFrameOverrides
{
    public static void RegisterForGCReporting(GCFrameRegistration* frame) { }
    public static void UnregisterForGCReporting(GCFrameRegistration* frame) { }
}
