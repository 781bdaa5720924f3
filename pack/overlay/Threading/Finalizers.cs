using System.Runtime.ConstrainedExecution;
using System.Threading;

namespace Cilica;

[Overrides(typeof(GC))]
static unsafe class Finalizers
{
    sealed class Postponed(object dead, Postponed? next)
    {
        public readonly object Dead = dead;
        public readonly Postponed? Next = next;
    }

    static RawSpinLock spinLock;
    /// <summary>The threads that wait for a round to end, and how many of them came after the current one began.</summary>
    static WaitQueue waiters;
    static int waiting;
    static nint finalize;
    [ThreadStatic] static bool isFinalizing;

    public static void WaitForPendingFinalizers()
    {
        if (isFinalizing) return;
        if (!Native.WakeFinalizer())
        {
            RunDue();
            return;
        }
        ThreadWaitInfo waitInfo = ThreadWaitInfo.Current;
        waitInfo.PrepareToWait();
        using (spinLock.Hold())
        {
            waiters.Add(waitInfo.Waiter);
            waiting++;
        }
        Native.WakeFinalizer();
        waitInfo.Await(ThreadWaitInfo.Forever, isInterruptible: false);
    }

    /// <summary>One round of the finalizer thread. It answers the threads that were waiting when it began.</summary>
    internal static void RunRound()
    {
        ThreadIds.Assign(ThreadIds.Finalizer);
        int answered;
        using (spinLock.Hold()) (answered, waiting) = (waiting, 0);
        RunDue();
        using (spinLock.Hold())
            while (answered-- > 0) waiters.ChooseFirst()!.WakeUp();
    }

    static void RunDue()
    {
        isFinalizing = true;
        try
        {
            // An ordinary finalizer may still use a SafeHandle that died with its object.
            Postponed? critical = null;
            while (Native.NextToFinalize() is { } dead)
                if (dead is not CriticalFinalizerObject || !TryPostpone(dead, ref critical)) Run(dead);
            for (; critical is not null; critical = critical.Next) Run(critical.Dead);
        }
        catch (Exception error) when (Process.AbortUnhandled(error))
        {
            throw;
        }
        isFinalizing = false;
    }

    static bool TryPostpone(object dead, ref Postponed? list)
    {
        try
        {
            list = new(dead, list);
            return true;
        }
        catch (OutOfMemoryException)
        {
            return false;
        }
    }

    static void Run(object dead)
    {
        if (finalize == 0) finalize = Members.Named((RuntimeType)typeof(object), "Finalize");
        try
        {
            ((delegate*<object, void>)Native.FindImplementation(dead, finalize))(dead);
        }
        catch (Exception error) when (System.Runtime.ExceptionServices.ExceptionHandling.IsHandledByGlobalHandler(error))
        {
        }
    }
}
