using System.Threading;

namespace Cilica;

/// <summary>
/// The lock around the few instructions that change a queue of waiters. Its holder never waits and runs no code of the
/// program's, so the others spin, and give up their core in case the holder has lost its own.
/// </summary>
struct RawSpinLock
{
    const int SpinsBeforeYield = 8;

    int isHeld;

    public bool TryEnter() => Interlocked.CompareExchange(ref isHeld, 1, 0) == 0;

    public void Enter()
    {
        if (!TryEnter()) Contend();
    }

    public void Exit() => Volatile.Write(ref isHeld, 0);

    [System.Diagnostics.CodeAnalysis.UnscopedRef]
    public Scope Hold()
    {
        Enter();
        return new(ref this);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Contend()
    {
        for (int spins = 0; Volatile.Read(ref isHeld) != 0 || !TryEnter();)
            if (spins < SpinsBeforeYield) Native.Pause(++spins); else Native.YieldCore();
    }

    public readonly ref struct Scope(ref RawSpinLock spinLock)
    {
        readonly ref RawSpinLock spinLock = ref spinLock;

        public void Dispose() => spinLock.Exit();
    }
}

/// <summary>The library keeps these for short sections too.</summary>
[Overrides(typeof(LowLevelLock))]
static class LowLevelLockOverrides
{
    public static void StaticConstructor() { }
    public static void Constructor(LowLevelLock self) { }
    public static void Dispose(LowLevelLock self) { }
    public static bool TryAcquire(LowLevelLock self) => SpinLockOf(self).TryEnter();
    public static void Acquire(LowLevelLock self) => SpinLockOf(self).Enter();
    public static void Release(LowLevelLock self) => SpinLockOf(self).Exit();

    static ref RawSpinLock SpinLockOf(LowLevelLock self) => ref Unsafe.As<int, RawSpinLock>(ref self._state);
}
