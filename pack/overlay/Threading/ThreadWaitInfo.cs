// How a thread waits.
//
// Under a queue's spin lock, a thread calls PrepareToWait and joins the queue. It then drops the lock and calls Await.
// To end that wait, another thread takes the lock, dequeues the waiter and calls Choose; afterwards it calls WakeUp.
// A waiter that times out or is interrupted takes the lock again, to learn whether it was chosen meanwhile.

using System.Threading;

namespace Cilica;

/// <summary>Why a wait ended.</summary>
enum Wake
{
    /// <summary>Another thread satisfied it.</summary>
    Signaled,
    TimedOut,
    Interrupted,
    /// <summary>It has no time-out, and the platform has no other thread that could end it.</summary>
    Deadlocked,
    /// <summary>The synchronization context threw.</summary>
    Failed,
}

/// <summary>What the overlay keeps for a thread while that is alive.</summary>
class ThreadWaitInfo
{
    public const long Forever = -1;

    [ThreadStatic] static ThreadWaitInfo? current;

    /// <summary>Null until some synchronization context asks to hear of waits.</summary>
    public static Func<ThreadWaitInfo, ThreadWaitInfo>? ThroughContext;

    public readonly int Id;
    public readonly Waiter Waiter;
    public ulong PlatformId;
    /// <summary>Null until the program asks for it, on a thread that it did not start.</summary>
    public Thread? Thread;
    public MutexState? OwnedMutexes;
    /// <summary>What a dump names while it waits: a monitor that it wants, a waitable, or a thread that it joins.</summary>
    public object? Awaited;
    public bool IsWaiting;
    public bool WasPulsed;
    bool isChosen;
    bool isInterrupted;
    int signal;

    public ThreadWaitInfo(int id) => (Id, Waiter) = (id, new(this));

    public static ThreadWaitInfo Current => current ?? new ThreadWaitInfo(ThreadIds.Current).Attach();

    /// <summary>The one to use for a wait that the thread's synchronization context may hear of.</summary>
    public static ThreadWaitInfo ForWait => ThroughContext?.Invoke(Current) ?? Current;

    public bool IsChosen => Volatile.Read(ref isChosen);

    public static long DeadlineIn(int milliseconds) =>
        milliseconds < 0 ? Forever : Native.MonotonicNanoseconds() + milliseconds * 1_000_000L;

    /// <summary>Makes this the calling thread's.</summary>
    public ThreadWaitInfo Attach()
    {
        PlatformId = Native.CurrentThread();
        ThreadIds.Assign(Id);
        return current = this;
    }

    public void PrepareToWait() => isChosen = false;

    public void Choose() => Volatile.Write(ref isChosen, true);

    public virtual void WakeUp()
    {
        if (Interlocked.Exchange(ref signal, 1) == 0) Native.Unpark(Volatile.Read(ref PlatformId));
    }

    public void Interrupt()
    {
        Volatile.Write(ref isInterrupted, true);
        WakeUp();
    }

    public Wake AwaitFor(object? awaited, long deadline, bool isInterruptible)
    {
        Awaited = awaited;
        Wake wake = Await(deadline, isInterruptible);
        Awaited = null;
        return wake;
    }

    public virtual Wake Await(long deadline, bool isInterruptible)
    {
        while (true)
        {
            Interlocked.Exchange(ref signal, 0);
            if (IsChosen) return Wake.Signaled;
            if (isInterruptible && Volatile.Read(ref isInterrupted)) return Wake.Interrupted;
            if (deadline == Forever && !Native.HasThreads()) return Wake.Deadlocked;
            Volatile.Write(ref IsWaiting, true);
            bool isSignalled = Native.Park(ref signal, deadline);
            Volatile.Write(ref IsWaiting, false);
            if (!isSignalled) return Wake.TimedOut;
        }
    }

    /// <summary>Whether the wait got what it was for. It may throw, so the caller holds no spin lock.</summary>
    public bool FinishWait(Wake wake) => wake <= Wake.TimedOut ? wake == Wake.Signaled : throw Failure(wake);

    public void ThrowIfInterrupted()
    {
        if (Volatile.Read(ref isInterrupted)) throw Failure(Wake.Interrupted);
    }

    protected virtual Exception Failure(Wake wake)
    {
        if (wake == Wake.Deadlocked) return new PlatformNotSupportedException("The platform has no threads, so this wait would never end.");
        isInterrupted = false;
        return new ThreadInterruptedException();
    }
}

/// <summary>A thread's place in one queue.</summary>
class Waiter(ThreadWaitInfo waitInfo)
{
    public readonly ThreadWaitInfo WaitInfo = waitInfo;
    public Waiter? Next, Previous;
}

struct WaitQueue
{
    public Waiter? First, Last;

    public void Add(Waiter waiter) => Link(waiter, Last, null);

    public void AddFirst(Waiter waiter) => Link(waiter, null, First);

    public void Remove(Waiter waiter)
    {
        (waiter.Previous is null ? ref First : ref waiter.Previous.Next) = waiter.Next;
        (waiter.Next is null ? ref Last : ref waiter.Next.Previous) = waiter.Previous;
        waiter.Next = waiter.Previous = null;
    }

    /// <summary>Ends the longest wait. The caller wakes the thread.</summary>
    public ThreadWaitInfo? ChooseFirst()
    {
        if (First is not { } first) return null;
        Remove(first);
        first.WaitInfo.Choose();
        return first.WaitInfo;
    }

    void Link(Waiter waiter, Waiter? previous, Waiter? next)
    {
        (waiter.Previous, waiter.Next) = (previous, next);
        (previous is null ? ref First : ref previous.Next) = waiter;
        (next is null ? ref Last : ref next.Previous) = waiter;
    }
}

/// <summary>Managed thread ids, which also name the owners of locks. A thread needs no other state to take a free lock.</summary>
static class ThreadIds
{
    public const int Main = 1, Finalizer = 2;

    [ThreadStatic] static int current;
    static int issued;

    public static int Current
    {
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        get => current is not 0 and var id ? id : AssignFresh();
    }

    public static void Assign(int id) => current = id;

    /// <summary>The first is the main thread's. They repeat after two billion threads.</summary>
    public static int Issue()
    {
        while (true)
        {
            int count = Interlocked.Increment(ref issued);
            if (count == Main || (count & int.MaxValue) > Finalizer) return count & int.MaxValue;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int AssignFresh() => current = Issue();
}
