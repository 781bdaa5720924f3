// The main thread, which is the only one that runs. Starting another throws.

using System.Threading;

namespace Cilica;

[Overrides(typeof(Thread))]
static class ThreadOverrides
{
    internal const int MainId = 1;

    public static Thread InitializeCurrentThread()
    {
        var main = (Thread)RuntimeHelpers.GetUninitializedObject(typeof(Thread));
        main._managedThreadId = MainId;
        main._priority = (int)ThreadPriority.Normal;
        return Thread.t_currentThread = main;
    }

    public static void Initialize(Thread self) => throw new PlatformNotSupportedException("This runtime cannot start threads.");

    public static void InternalFinalize(Thread self) { }

    public static void SleepInternal(int milliseconds)
    {
        if (milliseconds == Timeout.Infinite) throw new PlatformNotSupportedException("The only thread would wait forever.");
        for (long end = Native.MonotonicNanoseconds() + milliseconds * 1_000_000L; Native.MonotonicNanoseconds() < end;) { }
    }

    public static void SpinWait(int iterations) { }
    public static bool Yield() => false;
    public static int get_OptimalMaxSpinWaitsPerSpinIteration() => 1;
    public static int GetCurrentProcessorId() => 0;
    public static void FastPollGC() { }
}

[Overrides(typeof(Environment))]
static class ThreadEnvironmentOverrides
{
    public static int get_CurrentManagedThreadId() => ThreadOverrides.MainId;
    public static int GetProcessorCount() => 1;
}

[Overrides(typeof(Interop.Sys))]
static class ThreadIdOverrides
{
    public static uint TryGetUInt32OSThreadId() => (uint)Environment.CurrentManagedThreadId;
}

[Overrides(typeof(GC))]
static unsafe class Finalizers
{
    /// <summary>With no finalizer thread, the caller runs them.</summary>
    public static void WaitForPendingFinalizers()
    {
        nint finalize = Members.Named((RuntimeType)typeof(object), "Finalize");
        while (Native.NextToFinalize() is { } dead)
            ((delegate*<object, void>)Native.FindImplementation(Intrinsics.TypeOf(dead).m_handle, finalize))(dead);
    }
}
