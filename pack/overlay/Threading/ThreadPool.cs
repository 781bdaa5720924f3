using System.Threading;

namespace Cilica;

/// <summary>Registered waits stay with the library, which has threads of its own for them.</summary>
[Overrides(typeof(ThreadPool))]
static class ThreadPoolOverrides
{
    /// <summary>As on Linux, no thread serves completion ports, and their limits are only remembered.</summary>
    static int fewestPorts = 1, mostPorts = 1000;

    public static void RequestWorkerThread() => Pool.Request();
    public static object GetOrCreateThreadLocalCompletionCountObject() => Pool.Current!;
    public static bool NotifyWorkItemComplete(object worker, int now) => Pool.Complete(Unsafe.As<Pool.Worker>(worker));
    public static void NotifyThreadUnblocked() => Pool.Adjust(newlyBlocked: -1);
    public static void ReportThreadStatus(bool isWorking) { }
    public static int get_ThreadCount() => Volatile.Read(ref Pool.Threads);
    public static long get_CompletedWorkItemCount() => Pool.CountCompleted();

    public static void NotifyWorkItemProgress()
    {
        if (Pool.Current is { } worker) worker.Completed++;
    }

    public static bool NotifyThreadBlocked()
    {
        if (Pool.Current is null) return false;
        Pool.Adjust(newlyBlocked: 1);
        return true;
    }

    public static void GetMinThreads(out int workers, out int ports) => (workers, ports) = (Pool.Minimum, fewestPorts);
    public static void GetMaxThreads(out int workers, out int ports) => (workers, ports) = (Pool.Maximum, mostPorts);
    public static void GetAvailableThreads(out int workers, out int ports) => (workers, ports) = (Math.Max(0, Pool.Maximum - Pool.Working), mostPorts);

    public static bool SetMinThreads(int workers, int ports)
    {
        using (Pool.SpinLock.Hold())
        {
            if (workers < 0 || ports < 0 || workers > Pool.Maximum || ports > mostPorts) return false;
            if (Pool.ConfiguredMinimum != 0 && workers != Pool.Minimum) return false;
            (Pool.Minimum, fewestPorts) = (Math.Max(1, workers), Math.Max(1, ports));
        }
        Pool.Adjust(0);
        return true;
    }

    public static bool SetMaxThreads(int workers, int ports)
    {
        using (Pool.SpinLock.Hold())
        {
            if (workers < Pool.Minimum || ports < fewestPorts) return false;
            if (Pool.ConfiguredMaximum != 0 && workers != Pool.Maximum) return false;
            (Pool.Maximum, mostPorts) = (Math.Min(workers, short.MaxValue), Math.Min(ports, short.MaxValue));
        }
        Pool.Adjust(0);
        return true;
    }
}
