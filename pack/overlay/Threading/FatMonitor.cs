using System.Threading;

namespace Cilica;

/// <summary>The lock of one object in an inflated <see cref="Bucket"/>, for as long as any thread holds it or waits on it.</summary>
sealed class FatMonitor(object gate)
{
    /// <summary>The owner is the thread that held the thin lock, which the bucket names.</summary>
    const int HeldThin = -1;
    /// <summary>A free lock goes to whoever asks first, which is fast, unless a waiter has been passed over for this long.</summary>
    const long StarvationNanoseconds = 50_000_000;

    public static long Contentions;

    object gate = gate;
    FatMonitor? next;
    int owner, reentries;
    /// <summary>For a dump: the thread that <see cref="HeldThin"/> stands for.</summary>
    internal int ThinOwner;
    /// <summary>The threads that are waiting to enter or for a pulse.</summary>
    int users;
    WaitQueue entering, waiting;
    /// <summary>A waiter has been woken and has yet to try again, so no other need be.</summary>
    bool hasWokenOne;
    bool mustHandOver;

    public static bool Enter(ref Bucket bucket, object gate, int timeout)
    {
        ThreadWaitInfo self = ThreadWaitInfo.ForWait;
        Wake wake = Wake.Signaled;
        using (bucket.SpinLock.Hold())
        {
            FatMonitor monitor = Find(ref bucket, gate) ?? Inflate(ref bucket, gate);
            if (monitor.owner == self.Id) monitor.reentries++;
            else if (monitor.owner == 0) monitor.owner = self.Id;
            else if (timeout == 0) return false;
            else
            {
                Interlocked.Increment(ref Contentions);
                monitor.ThinOwner = bucket.Owner;
                monitor.users++;
                wake = monitor.Acquire(ref bucket.SpinLock, self, ThreadWaitInfo.DeadlineIn(timeout), isInterruptible: true);
                monitor.users--;
            }
        }
        return self.FinishWait(wake);
    }

    /// <summary>False if the caller does not hold the lock.</summary>
    public static bool Exit(ref Bucket bucket, object gate)
    {
        ThreadWaitInfo? successor = null;
        using (bucket.SpinLock.Hold())
        {
            if (Owned(ref bucket, gate) is not { } monitor) return false;
            if (monitor.reentries > 0) monitor.reentries--;
            else if (monitor.users > 0) successor = monitor.Release();
            else monitor.Deflate(ref bucket);
        }
        successor?.WakeUp();
        return true;
    }

    public static bool IsEntered(ref Bucket bucket, object gate)
    {
        using var held = bucket.SpinLock.Hold();
        return Owned(ref bucket, gate) is not null;
    }

    /// <summary>The caller holds the lock, and does so again afterwards, even if this throws.</summary>
    public static bool Wait(ref Bucket bucket, object gate, int timeout)
    {
        ThreadWaitInfo self = ThreadWaitInfo.ForWait;
        FatMonitor monitor;
        ThreadWaitInfo? successor;
        int reentries;
        using (bucket.SpinLock.Hold())
        {
            monitor = Find(ref bucket, gate) ?? Inflate(ref bucket, gate);
            (reentries, monitor.reentries) = (monitor.reentries, 0);
            monitor.users++;
            self.WasPulsed = false;
            self.PrepareToWait();
            monitor.waiting.Add(self.Waiter);
            successor = monitor.Release();
        }
        successor?.WakeUp();
        Wake wake = self.Await(ThreadWaitInfo.DeadlineIn(timeout), isInterruptible: true);
        using (bucket.SpinLock.Hold())
        {
            if (self.WasPulsed) monitor.StopEntering(self); else monitor.waiting.Remove(self.Waiter);
            monitor.Acquire(ref bucket.SpinLock, self, ThreadWaitInfo.Forever, isInterruptible: false);
            monitor.users--;
            monitor.reentries = reentries;
        }
        return self.WasPulsed || self.FinishWait(wake);
    }

    /// <summary>Moves waiters to the queue for the lock: they could not run before the caller lets go of it anyway.</summary>
    public static bool Pulse(ref Bucket bucket, object gate, bool all)
    {
        using var held = bucket.SpinLock.Hold();
        if (Owned(ref bucket, gate) is not { } monitor) return false;
        while (monitor.waiting.First is { } waiter)
        {
            monitor.waiting.Remove(waiter);
            monitor.entering.Add(waiter);
            waiter.WaitInfo.WasPulsed = true;
            if (!all) break;
        }
        return true;
    }

    static FatMonitor? Owned(ref Bucket bucket, object gate) => Find(ref bucket, gate) is { } monitor && monitor.owner == ThreadIds.Current ? monitor : null;

    /// <summary>If the caller held the lock while it was thin, its hold moves to the monitor.</summary>
    static FatMonitor? Find(ref Bucket bucket, object gate)
    {
        FatMonitor? monitor = bucket.Monitors;
        while (monitor is not null && monitor.gate != gate) monitor = monitor.next;
        if (monitor is { owner: HeldThin } && bucket.Owner == ThreadIds.Current)
        {
            (monitor.owner, monitor.reentries) = (bucket.Owner, bucket.Reentries);
            bucket.Owner = bucket.Reentries = 0;
        }
        return monitor;
    }

    static FatMonitor Inflate(ref Bucket bucket, object gate)
    {
        // Both are allocated before the bucket changes, since that may throw.
        var monitor = new FatMonitor(gate);
        Native.Pin(gate);
        if (bucket.Monitors is null)
        {
            var thin = new FatMonitor(gate) { owner = HeldThin };
            if (Interlocked.Exchange(ref bucket.Occupant, Buckets.Inflated) is { } occupant)
            {
                Native.Pin(occupant);
                (thin.gate, bucket.Monitors) = (occupant, thin);
                if (occupant == gate) return Find(ref bucket, gate)!;
            }
        }
        (monitor.next, bucket.Monitors) = (bucket.Monitors, monitor);
        return monitor;
    }

    void Deflate(ref Bucket bucket)
    {
        ref FatMonitor? link = ref bucket.Monitors;
        while (link != this) link = ref link!.next;
        link = next;
        if (bucket.Monitors is null) Volatile.Write(ref bucket.Occupant, null);
    }

    /// <summary>The caller holds the spin lock, which this lets go of while it waits. It gives up only while another holds the lock.</summary>
    Wake Acquire(ref RawSpinLock spinLock, ThreadWaitInfo self, long deadline, bool isInterruptible)
    {
        long since = -1;
        while (owner != 0 && owner != self.Id)
        {
            self.PrepareToWait();
            if (since < 0)
            {
                since = Native.MonotonicNanoseconds();
                entering.Add(self.Waiter);
            }
            else
            {
                mustHandOver = Native.MonotonicNanoseconds() - since > StarvationNanoseconds;
                entering.AddFirst(self.Waiter);
            }
            spinLock.Exit();
            Wake wake = self.AwaitFor(this, deadline, isInterruptible);
            spinLock.Enter();
            StopEntering(self);
            if (!self.IsChosen && owner != 0) return wake;
        }
        owner = self.Id;
        return Wake.Signaled;
    }

    void StopEntering(ThreadWaitInfo self)
    {
        if (self.IsChosen) hasWokenOne = false; else entering.Remove(self.Waiter);
    }

    /// <summary>Gives the thread to wake.</summary>
    ThreadWaitInfo? Release()
    {
        owner = 0;
        if (hasWokenOne || entering.ChooseFirst() is not { } successor) return null;
        if (mustHandOver) owner = successor.Id;
        (hasWokenOne, mustHandOver) = (true, false);
        return successor;
    }
}
