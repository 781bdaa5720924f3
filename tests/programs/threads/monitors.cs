// Monitor and Lock: reentry, misuse, time-outs, pulses, and more locks at once than any table has room for.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

object gate = new();
Fails(() => Monitor.Exit(gate));
Fails(() => Monitor.Wait(gate));
Fails(() => Monitor.Pulse(gate));
Fails(() => Monitor.Enter(null!));
Fails(() => Monitor.Exit(null!));
Fails(() => Monitor.TryEnter(gate, -2));
Fails(() => { bool taken = true; Monitor.Enter(gate, ref taken); });

lock (gate)
lock (gate)
{
    Fails(() => Monitor.Exit(new object()));
    Together(1, _ => Console.WriteLine($"other: {Monitor.IsEntered(gate)} {Monitor.TryEnter(gate)} {Monitor.TryEnter(gate, 10)}"));
    Together(1, _ => Fails(() => Monitor.Exit(gate)));
    Console.WriteLine($"own: {Monitor.IsEntered(gate)} {Monitor.Wait(gate, 10)} {Monitor.Wait(gate, 0)} {Monitor.IsEntered(gate)}");
}
Together(1, _ => Console.WriteLine($"freed: {Monitor.IsEntered(gate)} {Monitor.TryEnter(gate)}"));
Console.WriteLine($"its owner has ended: {Monitor.TryEnter(gate)}");

// Locks that share a place in the runtime's table stay separate, and may be left in any order.
object[] many = [.. Enumerable.Range(0, 1200).Select(_ => new object())];
for (int n = 0; n < many.Length; n += 2) Monitor.Enter(many[n]);
for (int n = 0; n < many.Length; n += 4) Monitor.Enter(many[n]);
Together(1, _ => Console.WriteLine($"free of {many.Length}: {CountFree()}"));
for (int n = 0; n < many.Length; n += 2) Monitor.Exit(many[n]);
Together(1, _ => Console.WriteLine($"after one exit: {CountFree()}"));
for (int n = 0; n < many.Length; n += 4) Monitor.Exit(many[n]);
Together(1, _ => Console.WriteLine($"after two: {CountFree()}"));

long[] balances = new long[many.Length];
Together(4, seed =>
{
    var random = new Random(seed);
    for (int round = 0; round < 1500; round++)
    {
        int low = random.Next(40), high = low + 1 + random.Next(40);
        lock (many[low])
        lock (many[high])
        {
            long before = balances[low];
            if (round % 300 == 0) Thread.Yield();
            (balances[low], balances[high]) = (before + 3, balances[high] - 1);
        }
    }
});
Console.WriteLine($"balance {balances.Sum()}");

// A bounded queue, whose waits give up a lock that is held twice.
var queue = new Queue<int>();
long consumed = 0;
Together(4, role =>
{
    for (int item = 1; item <= 300; item++)
        lock (queue)
        lock (queue)
        {
            while (queue.Count == (role < 2 ? 3 : 0)) Monitor.Wait(queue);
            if (role < 2) queue.Enqueue(item); else consumed += queue.Dequeue();
            Monitor.PulseAll(queue);
        }
});
Console.WriteLine($"consumed {consumed}");

// Each pulse wakes one thread: the one that has waited longest.
object line = new();
int arrived = 0;
var served = new List<int>();
Together(4, role =>
{
    if (role == 3)
    {
        for (int turn = 0; turn < 3; turn++)
        {
            Until(() => { lock (line) return arrived == 3 && served.Count == turn; });
            lock (line) Monitor.Pulse(line);
        }
        return;
    }
    Until(() => Volatile.Read(ref arrived) == role);
    lock (line)
    {
        arrived++;
        Monitor.Wait(line);
        served.Add(role);
    }
});
Console.WriteLine($"served {string.Join(' ', served)}");

// A thread that takes a lock again the moment that it has left it does not keep another out for good.
bool hasEntered = false, isHogging = false;
Together(2, role =>
{
    if (role == 0)
        while (!Volatile.Read(ref hasEntered))
            lock (line)
            {
                Volatile.Write(ref isHogging, true);
                Thread.Sleep(2);
            }
    Until(() => Volatile.Read(ref isHogging));
    lock (line) Volatile.Write(ref hasEntered, true);
});

var modern = new Lock();
var counter = new Counter();
int guarded = 0;
Together(4, _ =>
{
    for (int round = 0; round < 1000; round++)
    {
        lock (modern) guarded++;
        counter.Add();
        Counter.AddStatic();
    }
});
Fails(modern.Exit);
Console.WriteLine($"{guarded} {counter.Value} {Counter.StaticValue}");

int CountFree() => many.Count(each =>
{
    if (!Monitor.TryEnter(each)) return false;
    Monitor.Exit(each);
    return true;
});

static void Until(Func<bool> condition)
{
    while (!condition()) Thread.Sleep(1);
}

static void Together(int count, Action<int> work)
{
    var threads = Enumerable.Range(0, count).Select(n => new Thread(() => work(n))).ToList();
    threads.ForEach(thread => thread.Start());
    threads.ForEach(thread => thread.Join());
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

class Counter
{
    public static int StaticValue;
    public int Value;

    [MethodImpl(MethodImplOptions.Synchronized)] public void Add() => Value++;
    [MethodImpl(MethodImplOptions.Synchronized)] public static void AddStatic() => StaticValue++;
}
