// Static constructors under races: each runs once, others wait for it, and a cycle of waits is broken.
using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

Console.WriteLine($"{string.Join(' ', Together(4, _ => Slow.Value))}, ran {Log.SlowRuns} time");

Console.WriteLine(string.Join(' ', Together(4, _ =>
{
    try
    {
        return Broken.Value.ToString();
    }
    catch (TypeInitializationException error)
    {
        return error.InnerException!.Message;
    }
})) + $", ran {Log.BrokenRuns} time");

// Three threads are each inside one constructor when they need the next. Exactly one goes on without waiting.
int[] values = Together(3, n => n switch { 0 => Rock.Value, 1 => Paper.Value, _ => Scissors.Value });
Console.WriteLine(string.Join(' ', values.Order()));

Console.WriteLine(string.Join(' ', Together(4, n => n % 2 == 0 ? Generic<int>.Name : Generic<string>.Name)) + $", ran {Log.GenericRuns} times");

static T[] Together<T>(int count, Func<int, T> work)
{
    var results = new T[count];
    using var start = new Barrier(count);
    var threads = Enumerable.Range(0, count).Select(n => new Thread(() => { start.SignalAndWait(); results[n] = work(n); })).ToList();
    threads.ForEach(thread => thread.Start());
    threads.ForEach(thread => thread.Join());
    return results;
}

class Log
{
    public static int SlowRuns, BrokenRuns, GenericRuns, InsideCycle;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int OnceAllAreInside(Func<int> read)
    {
        Interlocked.Increment(ref InsideCycle);
        while (Volatile.Read(ref InsideCycle) < 3) Thread.Sleep(1);
        return read();
    }
}

class Slow
{
    public static int Value;

    static Slow()
    {
        Interlocked.Increment(ref Log.SlowRuns);
        Value = 1;
        Thread.Sleep(30);
        // The threads that wait must not hold this up.
        GC.Collect();
        Value = 42;
    }
}

class Broken
{
    public static int Value = 1;

    static Broken()
    {
        Interlocked.Increment(ref Log.BrokenRuns);
        Thread.Sleep(30);
        throw new InvalidOperationException("broken");
    }
}

class Rock
{
    public static int Value;
    static Rock() => Value = Log.OnceAllAreInside(() => Paper.Value) + 1;
}

class Paper
{
    public static int Value;
    static Paper() => Value = Log.OnceAllAreInside(() => Scissors.Value) + 1;
}

class Scissors
{
    public static int Value;
    static Scissors() => Value = Log.OnceAllAreInside(() => Rock.Value) + 1;
}

class Generic<T>
{
    public static string Name;

    static Generic()
    {
        Interlocked.Increment(ref Log.GenericRuns);
        Thread.Sleep(10);
        Name = typeof(T).Name;
    }
}
