// Memory that small objects hold outside the heap, and that only their finalizers free.

using System.Threading;

namespace Cilica;

static class MemoryPressure
{
    const long LeastBudget = 4 << 20;

    static long outstanding;
    /// <summary>What has been added since the last collection for its sake, and what was outstanding then.</summary>
    static long added, survived;

    /// <summary>The budget grows with what a collection costs and with what stays in use, so the cost is linear.</summary>
    public static void Add(long bytes)
    {
        Interlocked.Add(ref outstanding, bytes);
        long total = Interlocked.Add(ref added, bytes);
        if (total < LeastBudget || total < survived / 2 || total < Native.HeapFigure(HeapFigure.InUse) / 3) return;
        if (Interlocked.Exchange(ref added, 0) == 0) return;
        survived = Volatile.Read(ref outstanding);
        Native.Collect(compacts: false);
    }

    public static void Remove(long bytes) => Interlocked.Add(ref outstanding, -bytes);
}
