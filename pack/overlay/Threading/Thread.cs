// System.Threading.Thread, from its creation to its end.

using System.Threading;

namespace Cilica;

/// <summary>
/// A thread's field for its native counterpart holds <see cref="Flags"/> and, while it is alive, the GC handle of its
/// <see cref="ControlBlock"/> above them. A thread that has ended or never started thus needs no finalizer.
/// </summary>
[Overrides(typeof(Thread))]
static class ThreadOverrides
{
    [Flags]
    enum Flags { Background = 1, InterruptedEarly = 2, All = 3 }

    sealed class ControlBlock(ThreadWaitInfo waitInfo)
    {
        public readonly ThreadWaitInfo WaitInfo = waitInfo;
        public WaitQueue Joiners;
        /// <summary>The program's end does not wait for a thread that the program did not start.</summary>
        public bool WasStarted;
    }

    const int LongestPause = 256;

    /// <summary>Guards every thread's flags and control block, and the two fields below.</summary>
    static RawSpinLock spinLock;
    static int foregroundThreads;
    static ThreadWaitInfo? endingMain;

    public static void Initialize(Thread self)
    {
        _ = ThreadIds.Current;
        SetUp(self, ThreadIds.Issue());
    }

    public static Thread InitializeCurrentThread()
    {
        ThreadWaitInfo waitInfo = ThreadWaitInfo.Current;
        var thread = (Thread)Native.NewObject(((RuntimeType)typeof(Thread)).m_handle);
        SetUp(thread, waitInfo.Id);
        thread._DONT_USE_InternalThread = NewHandle(new(waitInfo)) | (waitInfo.Id == ThreadIds.Main ? 0 : (nint)Flags.Background);
        if (waitInfo.Id == ThreadIds.Finalizer) thread._priority = (int)ThreadPriority.Highest;
        return Thread.t_currentThread = waitInfo.Thread = thread;
    }

    public static void StartCore(Thread self)
    {
        var block = new ControlBlock(new(self._managedThreadId) { Thread = self }) { WasStarted = true };
        nint handle = NewHandle(block);
        Thread.StartHelper? start = Begin(self, block, handle);
        if (start is null)
        {
            Native.FreeHandle(handle);
            throw new ThreadStateException("Thread is running or terminated; it cannot restart.");
        }
        int priority = self._priority;
        try
        {
            block.WaitInfo.PlatformId = Native.StartThread(start._maxStackSize, priority, handle);
        }
        catch
        {
            End(self, hasRun: false);
            throw;
        }
        Interlocked.MemoryBarrier();
        if (self._priority != priority) Native.SetPriority(block.WaitInfo.PlatformId, self._priority);
    }

    public static bool Join(Thread self, int millisecondsTimeout)
    {
        if (millisecondsTimeout < Timeout.Infinite)
            throw new ArgumentOutOfRangeException(nameof(millisecondsTimeout), SR.ArgumentOutOfRange_NeedNonNegOrNegative1);
        ThreadWaitInfo waitInfo = ThreadWaitInfo.ForWait;
        waitInfo.PrepareToWait();
        ControlBlock? block;
        using (spinLock.Hold())
        {
            if (self._isDead) return true;
            block = BlockOf(self);
            block?.Joiners.Add(waitInfo.Waiter);
        }
        if (block is null) throw new ThreadStateException("Thread has not been started.");
        Wake wake = waitInfo.AwaitFor(self, ThreadWaitInfo.DeadlineIn(millisecondsTimeout), isInterruptible: true);
        using (spinLock.Hold())
        {
            if (waitInfo.IsChosen) return self._isDead;
            block.Joiners.Remove(waitInfo.Waiter);
        }
        return waitInfo.FinishWait(wake);
    }

    public static void Interrupt(Thread self)
    {
        using var held = spinLock.Hold();
        if (BlockOf(self) is { } block) block.WaitInfo.Interrupt(); else self._DONT_USE_InternalThread |= (nint)Flags.InterruptedEarly;
    }

    public static ThreadState get_ThreadState(Thread self)
    {
        using var held = spinLock.Hold();
        if (self._isDead) return ThreadState.Stopped;
        ThreadState state = BlockOf(self) is not { } block ? ThreadState.Unstarted : block.WaitInfo.IsWaiting ? ThreadState.WaitSleepJoin : 0;
        return Has(self, Flags.Background) ? state | ThreadState.Background : state;
    }

    public static bool get_IsBackground(Thread self) =>
        self._isDead ? throw new ThreadStateException(SR.ThreadState_Dead_State) : Has(self, Flags.Background);

    public static void set_IsBackground(Thread self, bool value)
    {
        if (get_IsBackground(self) == value) return;
        using var held = spinLock.Hold();
        CountForeground(self, -1);
        self._DONT_USE_InternalThread = self._DONT_USE_InternalThread & ~(nint)Flags.Background | (value ? (nint)Flags.Background : 0);
        CountForeground(self, 1);
        if (!value) self._mayNeedResetForThreadPool = true;
    }

    public static void set_Priority(Thread self, ThreadPriority value)
    {
        if (self._isDead) throw new ThreadStateException(SR.ThreadState_Dead_Priority);
        if (value is < ThreadPriority.Lowest or > ThreadPriority.Highest) throw new ArgumentOutOfRangeException(null, SR.Argument_InvalidFlag);
        Interlocked.Exchange(ref self._priority, (int)value);
        self._mayNeedResetForThreadPool = true;
        using var held = spinLock.Hold();
        if (BlockOf(self) is { WaitInfo.PlatformId: not 0 and var id }) Native.SetPriority(id, (int)value);
    }

    public static void SleepInternal(int milliseconds)
    {
        ThreadWaitInfo waitInfo = ThreadWaitInfo.Current;
        waitInfo.ThrowIfInterrupted();
        waitInfo.PrepareToWait();
        if (milliseconds == 0) Native.YieldCore(); else waitInfo.FinishWait(waitInfo.Await(ThreadWaitInfo.DeadlineIn(milliseconds), isInterruptible: true));
    }

    public static void SpinWait(int iterations)
    {
        while (iterations > 0) iterations -= Native.Pause(Math.Min(iterations, LongestPause));
    }

    public static bool Yield()
    {
        Native.YieldCore();
        return Native.HasThreads();
    }

    public static void ThreadNameChanged(Thread self, string? value) { }
    public static void InternalFinalize(Thread self) { }
    public static int get_OptimalMaxSpinWaitsPerSpinIteration() => 8;
    public static int GetCurrentProcessorId() => Native.CurrentCore();
    public static ulong GetCurrentOSThreadId() => (ulong)ThreadIds.Current;
    public static void FastPollGC() { }

    internal static void Run(nint handle)
    {
        Thread thread = Unsafe.As<ControlBlock>(GCHandleOverrides.Target(handle)!).WaitInfo.Attach().Thread!;
        Thread.t_currentThread = thread;
        try
        {
            thread.StartCallback();
        }
        catch (Exception error) when (Process.AbortUnhandled(error))
        {
            throw;
        }
        WaitHandles.AbandonMutexes(ThreadWaitInfo.Current);
        End(thread, hasRun: true);
    }

    /// <summary>Main has returned: to the others its thread is over, and it waits for those in the foreground.</summary>
    internal static void EndMain()
    {
        ThreadWaitInfo main = ThreadWaitInfo.Current;
        WaitHandles.AbandonMutexes(main);
        main.PrepareToWait();
        using (spinLock.Hold())
        {
            if (foregroundThreads == 0) return;
            endingMain = main;
        }
        if (main.Thread is not null) End(main.Thread, hasRun: true);
        do main.Await(ThreadWaitInfo.Forever, isInterruptible: false); while (!IsForegroundOver(main));
        // The handlers of the exit event run on a thread that is alive.
        Thread.t_currentThread = null!;
    }

    static bool IsForegroundOver(ThreadWaitInfo main)
    {
        using var held = spinLock.Hold();
        main.PrepareToWait();
        if (foregroundThreads == 0) endingMain = null;
        return foregroundThreads == 0;
    }

    static void SetUp(Thread thread, int id)
    {
        Process.HasThreadObjects = true;
        Native.SetFinalizable(thread, false);
        (thread._managedThreadId, thread._priority) = (id, (int)ThreadPriority.Normal);
    }

    /// <summary>Null if the thread has been started before.</summary>
    static Thread.StartHelper? Begin(Thread thread, ControlBlock block, nint handle)
    {
        using var held = spinLock.Hold();
        if (thread._isDead || BlockOf(thread) is not null) return null;
        thread._DONT_USE_InternalThread |= handle;
        if (Has(thread, Flags.InterruptedEarly)) block.WaitInfo.Interrupt();
        CountForeground(thread, 1);
        return thread._startHelper;
    }

    static void End(Thread thread, bool hasRun)
    {
        using var held = spinLock.Hold();
        ControlBlock block = BlockOf(thread)!;
        CountForeground(thread, -1);
        Native.FreeHandle(thread._DONT_USE_InternalThread & ~(nint)Flags.All);
        thread._DONT_USE_InternalThread &= (nint)Flags.All;
        thread._isDead = hasRun;
        while (block.Joiners.ChooseFirst() is { } joiner) joiner.WakeUp();
    }

    static void CountForeground(Thread thread, int change)
    {
        if (Has(thread, Flags.Background) || BlockOf(thread) is not { WasStarted: true }) return;
        if ((foregroundThreads += change) != 0) return;
        endingMain?.Choose();
        endingMain?.WakeUp();
    }

    static nint NewHandle(ControlBlock block) => Native.NewHandle(HandleKind.Strong, block, null);

    static bool Has(Thread thread, Flags flag) => (thread._DONT_USE_InternalThread & (nint)flag) != 0;

    static ControlBlock? BlockOf(Thread thread) =>
        (thread._DONT_USE_InternalThread & ~(nint)Flags.All) is not 0 and var handle ? Unsafe.As<ControlBlock>(GCHandleOverrides.Target(handle)) : null;
}

[Overrides(typeof(Environment))]
static class ThreadEnvironmentOverrides
{
    public static int get_CurrentManagedThreadId() => ThreadIds.Current;
    public static int GetProcessorCount() => Native.CoreCount();
}

/// <summary><see cref="Lock"/> names its owner by this.</summary>
[Overrides(typeof(Interop.Sys))]
static class ThreadIdOverrides
{
    public static uint TryGetUInt32OSThreadId() => (uint)ThreadIds.Current;
}

[Overrides(typeof(Interlocked))]
static class ProcessWideBarrierOverrides
{
    public static void MemoryBarrierProcessWide() => Native.SynchronizeCores();
}

/// <summary>No listener can turn these events on.</summary>
[Overrides(typeof(System.Diagnostics.Tracing.NativeRuntimeEventSource))]
static class ContentionEventOverrides
{
    public static void ContentionStart(System.Diagnostics.Tracing.NativeRuntimeEventSource self, Lock lockObj) { }
    public static void ContentionStop(System.Diagnostics.Tracing.NativeRuntimeEventSource self, double durationNs) { }
}
