// A thread's states, from its creation to its end, and the errors of each.
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Threading;

Console.WriteLine($"main: id {Environment.CurrentManagedThreadId}, {Thread.CurrentThread.ThreadState}, pool {Thread.CurrentThread.IsThreadPoolThread}");

using var release = new ManualResetEvent(false);
Thread? seen = null;
var thread = new Thread(() => { seen = Thread.CurrentThread; release.WaitOne(); }) { Name = "sensor" };
Console.WriteLine($"{thread.ThreadState} alive {thread.IsAlive} {thread.Priority}");
Fails(thread.Join);
Fails(() => thread.Priority = (ThreadPriority)9);
thread.Priority = ThreadPriority.BelowNormal;
thread.Start();
AwaitBlocked(thread);
thread.IsBackground = true;
Console.WriteLine($"{thread.ThreadState} alive {thread.IsAlive} {thread.Priority} {seen!.Name} {seen == thread} joined {thread.Join(0)} {thread.Join(10)}");
Fails(thread.Start);
Fails(() => thread.Join(-2));
release.Set();
thread.Join();
Console.WriteLine($"{thread.ThreadState} alive {thread.IsAlive} joined {thread.Join(0)}");
Fails(thread.Start);
Fails(() => _ = thread.IsBackground);
Fails(() => _ = thread.Priority);
Fails(() => thread.Priority = ThreadPriority.Highest);

// An interrupt ends each kind of wait, and one that comes early is kept for the next.
object held = new();
using var never = new AutoResetEvent(false);
Thread main = Thread.CurrentThread;
var waits = new Dictionary<string, Action>
{
    ["sleep"] = () => Thread.Sleep(Timeout.Infinite),
    ["join"] = main.Join,
    ["event"] = () => never.WaitOne(),
    ["enter"] = () => Monitor.Enter(held),
    ["wait"] = () => { object gate = new(); lock (gate) Monitor.Wait(gate); },
};
lock (held)
    foreach ((string name, Action wait) in waits)
        foreach (bool early in new[] { false, true })
        {
            var waiter = new Thread(() =>
            {
                Console.Write($"{name}, early {early}: ");
                Fails(wait);
                Thread.Sleep(1);
            });
            if (early) waiter.Interrupt();
            waiter.Start();
            if (!early)
            {
                AwaitBlocked(waiter);
                waiter.Interrupt();
            }
            waiter.Join();
        }

// Thread statics are each thread's own, and the execution context flows to a new thread.
var flowing = new AsyncLocal<string> { Value = "flowed" };
using var local = new ThreadLocal<int>(() => 100, trackAllValues: true);
Own<int>.Value = -1;
var reports = new string[4];
var ids = new int[4];
var threads = Enumerable.Range(0, 4).Select(_ => new Thread(argument =>
{
    int n = (int)argument!;
    ids[n] = Environment.CurrentManagedThreadId;
    (Own<int>.Value, Own<string>.Value) = (Own<int>.Value + n, $"text {n}");
    local.Value += n;
    GC.Collect();
    reports[n] = $"{Own<int>.Value} {Own<string>.Value} {flowing.Value} {CultureInfo.CurrentCulture.NumberFormat.NegativeSign}";
})).ToArray();
var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
culture.NumberFormat.NegativeSign = "minus";
threads[3].CurrentCulture = culture;
for (int n = 0; n < 4; n++) threads[n].Start(n);
foreach (Thread each in threads) each.Join();
Console.WriteLine(string.Join("; ", reports));
Console.WriteLine($"{Own<int>.Value} {Own<string>.Value is null} ids {ids.SequenceEqual(threads.Select(each => each.ManagedThreadId))} {ids.Distinct().Count()}");

var deep = new Thread(() => Console.WriteLine($"depth {Descend(20_000)}"), 24 << 20);
deep.Start();
deep.Join();

static int Descend(int levels) => levels == 0 ? 0 : Descend(levels - 1) + 1;

static void AwaitBlocked(Thread thread)
{
    while (!thread.ThreadState.HasFlag(ThreadState.WaitSleepJoin)) Thread.Sleep(1);
}

static void Fails(Action action)
{
    try
    {
        action();
        Console.WriteLine("no exception");
    }
    catch (Exception error)
    {
        Console.WriteLine($"{error.GetType().Name}: {error.Message}");
    }
}

static class Own<T>
{
    [ThreadStatic] public static T? Value;
}
