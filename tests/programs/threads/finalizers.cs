// Finalizers run on a thread of their own, with no one waiting for them, and critical ones run last.
using System;
using System.Linq;
using System.Runtime.ConstrainedExecution;
using System.Threading;

// Each object is made on a thread that then ends. Until that is gone, a stale word on its stack may keep the object.
Abandon(() => new Reporter());
while (!Reporter.HasRun.Wait(5)) GC.Collect();
Console.WriteLine(Reporter.Report);

Abandon(() => new Owner(new Resource()));
Settle(() => Resource.Closed);
Console.WriteLine($"the owner found its resource open: {Owner.FoundOpen}, and then it closed: {Resource.Closed}");

Abandon(() => { for (int n = 0; n < 200; n++) _ = new Counted(); return null; });
Thread[] waiters = [.. Enumerable.Range(0, 3).Select(_ => new Thread(() => Settle(() => Counted.Count >= 200)))];
foreach (Thread waiter in waiters) waiter.Start();
foreach (Thread waiter in waiters) waiter.Join();
Console.WriteLine($"finalized {Counted.Count}");

static void Settle(Func<bool> isDone)
{
    while (!isDone())
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }
}

static void Abandon(Func<object?> make)
{
    var maker = new Thread(() => make());
    maker.Start();
    maker.Join();
}

class Reporter
{
    public static readonly ManualResetEventSlim HasRun = new();
    public static string? Report;

    ~Reporter()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
        Thread thread = Thread.CurrentThread;
        Report = $"main {thread.ManagedThreadId == 1}, background {thread.IsBackground}, {thread.Priority}";
        HasRun.Set();
    }
}

class Resource : CriticalFinalizerObject
{
    public static bool Closed;

    ~Resource() => Closed = true;
}

class Owner(Resource resource)
{
    public static bool FoundOpen;

    ~Owner() => FoundOpen = resource is not null && !Resource.Closed;
}

class Counted
{
    public static int Count;

    ~Counted() => Interlocked.Increment(ref Count);
}
