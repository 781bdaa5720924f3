// The program outlives Main until its foreground threads end. Background ones are dropped wherever they are, and their
// finally clauses never run.
// test status: 3
using System;
using System.Threading;

AppDomain.CurrentDomain.ProcessExit += (_, _) => Console.WriteLine("exit event");
object held = new();
Monitor.Enter(held);
int started = 0;
Action[] endless = [() => { while (true) { } }, () => Thread.Sleep(Timeout.Infinite), () => Monitor.Enter(held), () => _ = Stuck.Value, () => _ = Stuck.Value];
foreach (Action work in endless)
    new Thread(() =>
    {
        try
        {
            Interlocked.Increment(ref started);
            work();
        }
        finally
        {
            Console.WriteLine("a finally clause ran");
        }
    }) { IsBackground = true }.Start();
while (Volatile.Read(ref started) < endless.Length) Thread.Sleep(1);

Thread main = Thread.CurrentThread;
new Thread(() =>
{
    while (main.IsAlive) Thread.Sleep(1);
    Console.WriteLine($"main is alive: {main.IsAlive}");
    new Thread(() =>
    {
        Thread.Sleep(20);
        Console.WriteLine("the last foreground thread steps back");
        Thread.CurrentThread.IsBackground = true;
        Thread.Sleep(Timeout.Infinite);
    }).Start();
}).Start();
Console.WriteLine("main returns");
return 3;

class Stuck
{
    public static int Value = 1;

    static Stuck() => Thread.Sleep(Timeout.Infinite);
}
