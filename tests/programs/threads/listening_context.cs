// A synchronization context that asks to hear of waits, and interruptions of each kind of wait.
foreach (var (name, wait) in Waits())
    Console.WriteLine($"{name}: {Apart(() => Heard(wait))}, pending {Apart(() => Interrupted(wait))}");

Console.WriteLine("pulse through the context: " + Apart(() =>
{
    var gate = new object();
    Listen(() => { Finish(() => { lock (gate) Monitor.Pulse(gate); }); return null; });
    lock (gate) return Monitor.Wait(gate);
}));
Console.WriteLine("join through the context: " + Apart(() =>
{
    var go = new ManualResetEvent(false);
    Thread other = Start(() => go.WaitOne());
    Listen(() => { go.Set(); return null; });
    return other.Join(Timeout.Infinite);
}));
Console.WriteLine("waits inside the context: " + Apart(() =>
{
    object outer = new(), inner = new();
    Listen(() =>
    {
        lock (inner) Monitor.Wait(inner, 1);
        Finish(() => { lock (outer) Monitor.Pulse(outer); });
        return null;
    });
    lock (outer) return Monitor.Wait(outer);
}));
Console.WriteLine("context gives up: " + Apart(() =>
{
    var gate = new object();
    Listen(() => WaitHandle.WaitTimeout);
    lock (gate) return (Monitor.Wait(gate), Monitor.IsEntered(gate));
}));
Console.WriteLine("context throws: " + Apart(() =>
{
    var gate = new object();
    Listen(() => throw new InvalidOperationException());
    lock (gate)
    {
        try { return Monitor.Wait(gate); }
        catch (InvalidOperationException) { return Monitor.IsEntered(gate); }
    }
}));
Console.WriteLine("interrupted in the context: " + Apart(() =>
{
    var gate = new object();
    Listen(() => { Thread.CurrentThread.Interrupt(); return null; });
    lock (gate) return Monitor.Wait(gate);
}));

static (string, Action)[] Waits()
{
    var (never, gate) = (new ManualResetEvent(false), new object());
    var hasLocks = new ManualResetEvent(false);
    Thread holder = Start(() =>
    {
        lock (gate) WaitHandle.SignalAndWait(hasLocks, never);
    });
    hasLocks.WaitOne();
    return
    [
        ("event", () => never.WaitOne(1)),
        ("event, no time", () => never.WaitOne(0)),
        ("any", () => WaitHandle.WaitAny([never], 1)),
        ("all", () => WaitHandle.WaitAll([never], 1)),
        ("signal and wait", () => WaitHandle.SignalAndWait(hasLocks, never, 1, false)),
        ("monitor wait", () => { var own = new object(); lock (own) Monitor.Wait(own, 1); }),
        ("monitor wait, no time", () => { var own = new object(); lock (own) Monitor.Wait(own, 0); }),
        ("monitor enter", () => Monitor.TryEnter(gate, 1)),
        ("monitor enter, no time", () => Monitor.TryEnter(gate)),
        ("join", () => holder.Join(1)),
        ("join, no time", () => holder.Join(0)),
        ("sleep", () => Thread.Sleep(1)),
        ("sleep, no time", () => Thread.Sleep(0)),
        ("yield", () => Thread.Yield()),
    ];
}

static string Heard(Action wait)
{
    Listening context = Listen(() => null);
    wait();
    return context.HasHeard ? "heard" : "unheard";
}

static string Interrupted(Action wait)
{
    Thread.CurrentThread.Interrupt();
    wait();
    return "goes on";
}

static Listening Listen(Func<int?> first)
{
    var context = new Listening(first);
    SynchronizationContext.SetSynchronizationContext(context);
    return context;
}

static Thread Start(ThreadStart work)
{
    var thread = new Thread(work) { IsBackground = true };
    thread.Start();
    return thread;
}

static void Finish(ThreadStart work) => Start(work).Join();

static object Apart(Func<object> work)
{
    object result = null;
    Finish(() =>
    {
        try { result = work(); }
        catch (Exception error) { result = error.GetType().Name; }
    });
    return result;
}

/// <summary>Runs <paramref name="first"/> in its first wait, whose result that may give.</summary>
class Listening : SynchronizationContext
{
    readonly Func<int?> first;
    public bool HasHeard;

    public Listening(Func<int?> first)
    {
        this.first = first;
        SetWaitNotificationRequired();
    }

    public override int Wait(nint[] handles, bool all, int timeout)
    {
        bool isFirst = !HasHeard;
        HasHeard = true;
        return (isFirst ? first() : null) ?? base.Wait(handles, all, timeout);
    }
}
