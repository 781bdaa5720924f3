// The argument names the scenario.
using System;
using System.Collections.Generic;
using System.Threading;

static class Scenarios
{
    static int started;
    static bool isFinalized;

    static int Main(string[] args) => args[0] switch { "alone" => Alone(), "refused" => Refused(), "busy" => Busy(), _ => Burst() };

    static int Alone()
    {
        object gate = new();
        bool wasPulsed;
        lock (gate) wasPulsed = Monitor.Wait(gate, 1);
        Thread.Sleep(1);
        Abandon();
        GC.Collect();
        GC.WaitForPendingFinalizers();
        Console.WriteLine($"locked, {(wasPulsed ? "pulsed" : "timed out")}, {(isFinalized ? "finalized" : "kept")}");
        Fails(new Thread(() => { }).Start);
        Fails(() => ThreadPool.QueueUserWorkItem(_ => { }));
        Fails(() => new ManualResetEvent(false).WaitOne());
        return 0;
    }

    static int Refused()
    {
        var thread = new Thread(() => Console.WriteLine("ran"));
        Fails(thread.Start);
        Console.WriteLine(thread.ThreadState == ThreadState.Unstarted ? "Unstarted" : "started");
        thread.Start();
        return 0;
    }

    static int Busy()
    {
        Thread sleeper = new(Sleep);
        foreach (Thread thread in new Thread[] { new(Spin), new(Read), sleeper })
        {
            thread.IsBackground = true;
            thread.Start();
        }
        while (Volatile.Read(ref started) < 3 || (sleeper.ThreadState & ThreadState.WaitSleepJoin) == 0) Thread.Sleep(1);
        GC.Collect();
        Console.WriteLine("collected");
        return 5;
    }

    static void Spin()
    {
        Interlocked.Increment(ref started);
        while (true) { }
    }

    static void Sleep()
    {
        Interlocked.Increment(ref started);
        Thread.Sleep(Timeout.Infinite);
    }

    static void Read()
    {
        System.IO.TextReader input = Console.In;
        Interlocked.Increment(ref started);
        input.ReadLine();
    }

    static int Burst()
    {
        object source = new Source();
        int passes = 0;
        Console.WriteLine("start");
        for (int n = 0; n < 500; n++) passes += (source is ISource<object> ? 1 : 0) + (source is ISource<IComparable> ? 1 : 0);
        Console.WriteLine("burst");
        foreach (string phase in new[] { "shut", "open" })
        {
            for (int n = 0; n < 1000; n++) passes += source is ISource<IEnumerable<char>> ? 1 : 0;
            Console.WriteLine(phase);
        }
        return passes - 3000;
    }

    static void Abandon() => _ = new Finalizable();

    static void Fails(Action action)
    {
        try
        {
            action();
        }
        catch (Exception error)
        {
            Console.WriteLine($"{error.GetType().Name}: {error.Message}");
        }
    }

    class Finalizable
    {
        ~Finalizable() => isFinalized = true;
    }

    interface ISource<out T>;

    class Source : ISource<string>;
}
