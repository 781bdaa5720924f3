using System.Runtime.ExceptionServices;
using System.Threading;

namespace Cilica;

/// <summary>
/// Hands a wait on a monitor or a thread to a synchronization context, as a wait on an event. The context may run any
/// code meanwhile, and that code may wait too, so this leaves the thread's own <see cref="ThreadWaitInfo"/> free.
/// </summary>
sealed class ContextWaitInfo : ThreadWaitInfo
{
    readonly SynchronizationContext context;
    readonly EventState wakeUps = new(isSet: false, isManual: false);
    ExceptionDispatchInfo? failure;

    ContextWaitInfo(ThreadWaitInfo own, SynchronizationContext context) : base(own.Id) =>
        (PlatformId, this.context) = (own.PlatformId, context);

    public static ThreadWaitInfo For(ThreadWaitInfo own) =>
        SynchronizationContext.Current is { } context && context.IsWaitNotificationRequired()
            ? new ContextWaitInfo(own, context)
            : own;

    public override void WakeUp()
    {
        base.WakeUp();
        using var held = WaitHandles.SpinLock.Hold();
        wakeUps.IsSet = true;
        WaitHandles.ServeWaiters(wakeUps);
    }

    public override Wake Await(long deadline, bool isInterruptible)
    {
        if (!isInterruptible) return base.Await(deadline, isInterruptible);
        try
        {
            using var handle = wakeUps.Open();
            while (!IsChosen)
            {
                int result = context.Wait([handle.DangerousGetHandle()], waitAll: false, MillisecondsUntil(deadline));
                if (result == WaitHandle.WaitTimeout) return Wake.TimedOut;
            }
            return Wake.Signaled;
        }
        catch (Exception error)
        {
            // The caller has a queue to leave first.
            failure = ExceptionDispatchInfo.Capture(error);
            return Wake.Failed;
        }
    }

    protected override Exception Failure(Wake wake)
    {
        failure?.Throw();
        return base.Failure(wake);
    }

    static int MillisecondsUntil(long deadline) =>
        deadline == Forever
            ? Timeout.Infinite
            : (int)Math.Max(0, (deadline - Native.MonotonicNanoseconds() + 999_999) / 1_000_000);
}

[Overrides(typeof(SynchronizationContext))]
static class SynchronizationContextOverrides
{
    public static void SetWaitNotificationRequired(SynchronizationContext self)
    {
        ThreadWaitInfo.ThroughContext = ContextWaitInfo.For;
        self._requireWaitNotification = true;
    }
}
