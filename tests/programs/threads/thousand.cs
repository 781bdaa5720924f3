// A thousand threads are alive at once, through a collection, and then pass one lock along.
// test skip gc-stress jit-gc-stress: each of thousands of collections would scan a thousand stacks
using System;
using System.Linq;
using System.Threading;

const int Count = 1000;
using var arrived = new CountdownEvent(Count);
using var go = new ManualResetEvent(false);
object gate = new();
long total = 0;
var threads = Enumerable.Range(1, Count).Select(n => new Thread(() =>
{
    int[] own = [n, n];
    arrived.Signal();
    go.WaitOne();
    lock (gate) total += own[0] + own[1];
})).ToList();
threads.ForEach(thread => thread.Start());
arrived.Wait();
GC.Collect();
Console.WriteLine($"alive {threads.Count(thread => thread.IsAlive)}");
go.Set();
threads.ForEach(thread => thread.Join());
Console.WriteLine($"total {total}");
