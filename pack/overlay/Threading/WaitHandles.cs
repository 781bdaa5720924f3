// Waiting on handles. The thread that signals one takes it on behalf of the waiters that it satisfies, so an event that
// is set and at once reset still releases them.

using System.Threading;

namespace Cilica;

[Overrides(typeof(WaitHandle))]
static class WaitHandles
{
    const int Abandoned = 0x80, Unsatisfied = WaitHandle.WaitTimeout, TooManyPosts = 298;

    /// <summary>One for all handles, which makes a wait for several atomic.</summary>
    internal static RawSpinLock SpinLock;

    public static int WaitOneCore(nint handle, int timeout, bool useTrivialWaits) =>
        HandleWait.Prepare(new(in handle), forAll: false).Run(timeout, isInterruptible: !useTrivialWaits, null);

    public static int WaitMultipleIgnoringSyncContextCore(ReadOnlySpan<nint> handles, bool waitAll, int timeout) =>
        HandleWait.Prepare(handles, waitAll).Run(timeout, isInterruptible: true, null);

    public static int SignalAndWait(nint toSignal, nint toWaitOn, int timeout)
    {
        Waitable signalled = Waitable.Of(toSignal);
        int result = HandleWait.Prepare(new(in toWaitOn), forAll: false).Run(timeout, isInterruptible: true, signalled);
        return result == TooManyPosts && signalled is MutexState ? throw new ApplicationException(SR.Arg_SynchronizationLockException) : result;
    }

    internal static bool Signal(Waitable waitable)
    {
        ThreadWaitInfo self = ThreadWaitInfo.Current;
        using var held = SpinLock.Hold();
        return SignalHeld(waitable, self);
    }

    internal static void AbandonMutexes(ThreadWaitInfo waitInfo)
    {
        while (waitInfo.OwnedMutexes is { } mutex)
        {
            using var held = SpinLock.Hold();
            mutex.Abandon(waitInfo);
            ServeWaiters(mutex);
        }
    }

    /// <summary>The caller holds the spin lock.</summary>
    internal static void ServeWaiters(Waitable waitable)
    {
        // Serving a wait may take several waiters off the queue, but none that was passed over.
        Waiter? passed = null;
        while (waitable.IsAvailableTo(null) && (passed is null ? waitable.Waiters.First : passed.Next) is { } waiter)
            if (!Unsafe.As<HandleWaiter>(waiter).Wait.TryServe()) passed = waiter;
    }

    static bool SignalHeld(Waitable waitable, ThreadWaitInfo self)
    {
        if (!waitable.Signal(self)) return false;
        ServeWaiters(waitable);
        return true;
    }

    sealed class HandleWaiter(HandleWait wait, ThreadWaitInfo waitInfo) : Waiter(waitInfo)
    {
        public readonly HandleWait Wait = wait;
        public Waitable? Target;
    }

    /// <summary>A thread's wait, kept for its next one.</summary>
    sealed class HandleWait
    {
        [ThreadStatic] static HandleWait? current;

        readonly ThreadWaitInfo waitInfo = ThreadWaitInfo.Current;
        HandleWaiter[] waiters = new HandleWaiter[1];
        int count, result;
        bool forAll;

        public static HandleWait Prepare(ReadOnlySpan<nint> handles, bool forAll)
        {
            HandleWait wait = current ??= new();
            if (wait.waiters.Length < handles.Length) wait.waiters = new HandleWaiter[handles.Length];
            for (int index = 0; index < handles.Length; index++)
            {
                Waitable target = (wait.waiters[index] ??= new(wait, wait.waitInfo)).Target = Waitable.Of(handles[index]);
                for (int earlier = 0; forAll && earlier < index; earlier++)
                    if (wait.waiters[earlier].Target == target) throw new DuplicateWaitObjectException();
            }
            (wait.count, wait.forAll) = (handles.Length, forAll);
            return wait;
        }

        public int Run(int timeout, bool isInterruptible, Waitable? toSignal)
        {
            if (isInterruptible && toSignal is null) waitInfo.ThrowIfInterrupted();
            using (SpinLock.Hold())
            {
                if (toSignal is not null && !SignalHeld(toSignal, waitInfo)) return TooManyPosts;
                if (TryTake() || timeout == 0) return result;
                waitInfo.PrepareToWait();
                for (int index = 0; index < count; index++) waiters[index].Target!.Waiters.Add(waiters[index]);
            }
            Wake wake = waitInfo.AwaitFor(count == 1 ? waiters[0].Target : null, ThreadWaitInfo.DeadlineIn(timeout), isInterruptible);
            if (wake == Wake.Signaled) return result;
            using (SpinLock.Hold())
            {
                if (waitInfo.IsChosen) return result;
                LeaveQueues();
            }
            waitInfo.FinishWait(wake);
            return Unsatisfied;
        }

        public bool TryServe()
        {
            if (!TryTake()) return false;
            LeaveQueues();
            waitInfo.Choose();
            waitInfo.WakeUp();
            return true;
        }

        void LeaveQueues()
        {
            for (int index = 0; index < count; index++) waiters[index].Target!.Waiters.Remove(waiters[index]);
        }

        bool TryTake()
        {
            result = Unsatisfied;
            // The first that is available, or in a wait for all the first that is not.
            int first = 0;
            while (first < count && waiters[first].Target!.IsAvailableTo(waitInfo) == forAll) first++;
            if ((first == count) != forAll) return false;
            result = forAll ? 0 : first;
            for (int index = result, end = forAll ? count : first + 1; index < end; index++)
                if (waiters[index].Target!.Take(waitInfo)) result |= Abandoned;
            return true;
        }
    }
}
