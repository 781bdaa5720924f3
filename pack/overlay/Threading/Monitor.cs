// Monitors. An object's header has no room for a lock, so its address picks a bucket of a table, and it is pinned while
// it is locked.
//
// A bucket is empty, thin or inflated. A thread takes an empty one by swapping the object in, and gives it back by
// swapping it out: that is the whole uncontended path. Contention, Wait, or a second object that needs the same bucket
// inflates it, and until its last FatMonitor has gone, every lock in it is one of those.

using System.Runtime.InteropServices;
using System.Threading;

namespace Cilica;

struct Bucket
{
    /// <summary>Null, the object whose thin lock is held, or <see cref="Buckets.Inflated"/>.</summary>
    public object? Occupant;
    /// <summary>Only the thin lock's holder writes these two, so a thread that reads its own id here is the holder.</summary>
    public int Owner;
    public int Reentries;
    /// <summary>Guards the fat monitors, and every change to or from the inflated state.</summary>
    public RawSpinLock SpinLock;
    public FatMonitor? Monitors;
}

static class Buckets
{
    const int Log2 = 8;

    static readonly Bucket[] all = NewTable();

    static Bucket[] NewTable()
    {
        var table = new Bucket[1 << Log2];
        Native.NewHandle(HandleKind.PinnedElements, table, null);
        return table;
    }

    /// <summary>An object that no program can lock.</summary>
    public static object Inflated => all;

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static ref Bucket Of(object gate)
    {
        uint hash = (uint)Unsafe.As<object, nuint>(ref gate) * 0x9E3779B9 >> 32 - Log2;
        return ref Unsafe.Add(ref MemoryMarshal.GetArrayDataReference(all), hash);
    }
}

[Overrides(typeof(Monitor))]
static class MonitorOverrides
{
    const int Spins = 12;
    /// <summary>Contention comes sooner or later, so the JIT must not leave out the branches that it has not seen.</summary>
    const MethodImplOptions FastPath = MethodImplOptions.AggressiveInlining | MethodImplOptions.AggressiveOptimization;

    // An override has the flags of the method that it replaces, so the fast paths are methods of their own.
    public static void Enter(object obj) => Acquire(obj);
    public static void Exit(object obj) => Release(obj);

    [MethodImpl(FastPath)]
    static void Acquire(object obj)
    {
        if (!TryEnterThin(obj)) EnterSlowly(obj, Timeout.Infinite);
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static void Enter(object obj, ref bool lockTaken)
    {
        if (lockTaken) Monitor.ThrowLockTakenException();
        Enter(obj);
        lockTaken = true;
    }

    public static bool TryEnter(object obj) => TryEnterThin(obj) || EnterSlowly(obj, 0);

    public static bool TryEnter(object obj, int millisecondsTimeout) =>
        millisecondsTimeout >= Timeout.Infinite && TryEnterThin(obj) || EnterSlowly(obj, millisecondsTimeout);

    public static void TryEnter_Timeout_WithLockTaken(object obj, int millisecondsTimeout, ref bool lockTaken) =>
        lockTaken = TryEnter(obj, millisecondsTimeout);

    [MethodImpl(FastPath)]
    static void Release(object obj)
    {
        ref Bucket bucket = ref Buckets.Of(obj);
        int me = ThreadIds.Current;
        if (bucket.Owner == me && bucket.Reentries == 0)
        {
            bucket.Owner = 0;
            if (Interlocked.CompareExchange(ref bucket.Occupant, null, obj) == obj) return;
            // The bucket was inflated, or the thin lock is another object's. Either way this thread still has that.
            bucket.Owner = me;
        }
        ExitSlowly(obj);
    }

    public static void ExitIfLockTaken(object obj, ref bool lockTaken)
    {
        if (lockTaken) Exit(obj);
        lockTaken = false;
    }

    public static bool IsEnteredNative(object obj)
    {
        ref Bucket bucket = ref Buckets.Of(obj);
        return HoldsThin(ref bucket, obj) || FatMonitor.IsEntered(ref bucket, obj);
    }

    public static bool Wait(object obj, int millisecondsTimeout)
    {
        ArgumentNullException.ThrowIfNull(obj);
        ArgumentOutOfRangeException.ThrowIfLessThan(millisecondsTimeout, Timeout.Infinite);
        if (!IsEnteredNative(obj)) throw NotOwner();
        return FatMonitor.Wait(ref Buckets.Of(obj), obj, millisecondsTimeout);
    }

    public static void Pulse(object obj) => Pulse(obj, all: false);

    public static void PulseAll(object obj) => Pulse(obj, all: true);

    public static long GetLockContentionCount() => Volatile.Read(ref FatMonitor.Contentions);

    [MethodImpl(FastPath)]
    static bool TryEnterThin(object obj)
    {
        ref Bucket bucket = ref Buckets.Of(obj);
        int me = ThreadIds.Current;
        if (obj is null || Interlocked.CompareExchange(ref bucket.Occupant, obj, null) is not null) return false;
        bucket.Owner = me;
        return true;
    }

    static bool HoldsThin(ref Bucket bucket, object obj) => bucket.Owner == ThreadIds.Current && bucket.Occupant == obj;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool EnterSlowly(object obj, int millisecondsTimeout)
    {
        ArgumentNullException.ThrowIfNull(obj, null);
        ArgumentOutOfRangeException.ThrowIfLessThan(millisecondsTimeout, Timeout.Infinite, null);
        ref Bucket bucket = ref Buckets.Of(obj);
        if (HoldsThin(ref bucket, obj))
        {
            bucket.Reentries++;
            return true;
        }
        // Most locks are held for less time than it takes to inflate one.
        for (int spins = 0; Volatile.Read(ref bucket.Occupant) is var occupant && (occupant is null || occupant == obj); spins++)
        {
            if (occupant is null && TryEnterThin(obj)) return true;
            if (occupant is not null && millisecondsTimeout == 0) return false;
            if (spins == Spins || Environment.IsSingleProcessor) break;
            Native.Pause(1 << spins / 2);
        }
        return FatMonitor.Enter(ref bucket, obj, millisecondsTimeout);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ExitSlowly(object obj)
    {
        ArgumentNullException.ThrowIfNull(obj, null);
        ref Bucket bucket = ref Buckets.Of(obj);
        if (HoldsThin(ref bucket, obj)) bucket.Reentries--;
        else if (!FatMonitor.Exit(ref bucket, obj)) throw NotOwner();
    }

    static void Pulse(object obj, bool all)
    {
        ArgumentNullException.ThrowIfNull(obj);
        ref Bucket bucket = ref Buckets.Of(obj);
        // Nothing waits on a thin lock.
        if (!HoldsThin(ref bucket, obj) && !FatMonitor.Pulse(ref bucket, obj, all)) throw NotOwner();
    }

    static SynchronizationLockException NotOwner() => new();
}
