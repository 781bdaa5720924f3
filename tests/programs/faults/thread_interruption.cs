// Checks which waits go through a synchronization context that asks to hear of them.
Count("an event wait", () => new AutoResetEvent(false).WaitOne(1));
Count("a monitor wait", () => { var gate = new object(); lock (gate) Monitor.Wait(gate, 1); });

static void Count(string name, Action wait)
{
    var context = new Listening();
    var thread = new Thread(() =>
    {
        SynchronizationContext.SetSynchronizationContext(context);
        wait();
    });
    thread.Start();
    thread.Join();
    Console.WriteLine($"context hears {name}: {context.Waits}");
}

class Listening : SynchronizationContext
{
    public int Waits;

    public Listening() => SetWaitNotificationRequired();

    public override int Wait(nint[] handles, bool all, int timeout)
    {
        Waits++;
        return base.Wait(handles, all, timeout);
    }
}
