// Threads. Every lock and wait is built from Park and Unpark.

using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilica;

static partial class Native
{
    /// <summary>Runs <see cref="Hooks.RunThread"/> with <paramref name="word"/> on a new thread, and gives the platform's id for that.</summary>
    [MethodImpl(InternalCall)] public static extern ulong StartThread(int stackSize, int priority, nint word);
    [MethodImpl(InternalCall)] public static extern bool HasThreads();
    [MethodImpl(InternalCall)] public static extern ulong CurrentThread();
    [MethodImpl(InternalCall)] public static extern void SetPriority(ulong thread, int priority);
    /// <summary>Waits until the signal is not 0, or gives false at the deadline. A negative deadline never comes.</summary>
    [MethodImpl(InternalCall)] public static extern bool Park(ref int signal, long deadline);
    [MethodImpl(InternalCall)] public static extern void Unpark(ulong thread);
    [MethodImpl(InternalCall)] public static extern void YieldCore();
    /// <summary>Spins for that many turns, with no poll.</summary>
    [MethodImpl(InternalCall)] public static extern int Pause(int turns);
    [MethodImpl(InternalCall)] public static extern int CoreCount();
    [MethodImpl(InternalCall)] public static extern int CurrentCore();
    /// <summary>Has every thread pass a full memory barrier.</summary>
    [MethodImpl(InternalCall)] public static extern void SynchronizeCores();
    /// <summary>Has the finalizer thread call <see cref="Hooks.RunFinalizers"/>, or gives false if there can be no such thread.</summary>
    [MethodImpl(InternalCall)] public static extern bool WakeFinalizer();
}
