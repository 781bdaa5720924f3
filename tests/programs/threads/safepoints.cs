// Collections while other threads spin with no calls, sleep, wait for a lock and allocate, each with live objects that
// only its own stack holds.
// test run: gc.collections >= 10
using System;
using System.Linq;
using System.Threading;

object held = new();
int ready = 0;
Action[] activities =
[
    () => { while (!Flag.IsDone) { } },
    () => { while (!Flag.IsDone) Thread.Sleep(1); },
    () => { lock (held) { } },
    () => { while (!Flag.IsDone) if (Node.Chain(20).Sum() != 210) throw new InvalidOperationException("a new chain is damaged"); },
    () => { for (int n = 0; n < 10; n++) GC.Collect(); },
];
var sums = new int[activities.Length];
var threads = activities.Select((activity, n) => new Thread(() =>
{
    Node own = Node.Chain(100 + n);
    Interlocked.Increment(ref ready);
    activity();
    sums[n] = own.Sum();
})).ToList();

lock (held)
{
    threads.ForEach(thread => thread.Start());
    while (Volatile.Read(ref ready) < threads.Count) Thread.Sleep(1);
    for (int round = 0; round < 10; round++)
    {
        GC.Collect();
        Interlocked.MemoryBarrierProcessWide();
        Node.Chain(200);
    }
    Flag.IsDone = true;
}
threads.ForEach(thread => thread.Join());
Console.WriteLine(string.Join(' ', sums));

static class Flag
{
    public static volatile bool IsDone;
}

record Node(int Value, Node? Next)
{
    public static Node Chain(int length) => new(length, length == 1 ? null : Chain(length - 1));

    public int Sum() => Value + (Next?.Sum() ?? 0);
}
