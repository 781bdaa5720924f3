// What each unit of a job costs, at one size and at ten times that size.
using System.Diagnostics;
using System.Runtime.ExceptionServices;

Compare("large arrays, allocated among holes", 1000, count => Time(() =>
{
    var arrays = new byte[]?[count];
    for (int index = 0; index < count; index++)
        arrays[index] = new byte[9000];
    for (int index = 0; index < count; index += 2)
        arrays[index] = null;
    GC.Collect();
    for (int index = 0; index < count; index += 2)
        arrays[index] = new byte[20_000];
}));

Compare("live objects, in a full collection", 100_000, count =>
{
    object?[]? list = null;
    for (int index = 0; index < count; index++)
        list = [list];
    double time = Time(GC.Collect);
    GC.KeepAlive(list);
    return time;
});

Compare("threads, started, stopped for a collection and joined", 100, count => Time(() =>
{
    using var release = new ManualResetEvent(false);
    using var started = new CountdownEvent(count);
    void Wait()
    {
        started.Signal();
        release.WaitOne();
    }
    Thread[] threads = [.. Enumerable.Range(0, count).Select(_ => new Thread(Wait, 128 << 10))];
    Array.ForEach(threads, thread => thread.Start());
    started.Wait();
    GC.Collect();
    release.Set();
    Array.ForEach(threads, thread => thread.Join());
}));

Type[] arguments = [.. typeof(object).Assembly.GetExportedTypes().Where(type => type.IsClass && !type.IsGenericTypeDefinition).Take(90)];
int made = 0;
Compare("generic classes, loaded and allocated", 300, count => Time(() =>
{
    for (int end = made + count; made < end; made++)
        Activator.CreateInstance(typeof(Pair<,>).MakeGenericType(arguments[made / 90], arguments[made % 90]));
}));

Compare("mutexes, held together and released", 500, count => Time(() =>
{
    Mutex[] held = [.. Enumerable.Range(0, count).Select(_ => new Mutex(initiallyOwned: true))];
    foreach (Mutex mutex in held)
    {
        mutex.ReleaseMutex();
        mutex.Dispose();
    }
}));

CompareHandlers("filters that decline", Handlers.Filter);
CompareHandlers("catch clauses that do not match", Handlers.OtherCatch);
CompareHandlers("finally blocks", Handlers.Finally);
CompareHandlers("rethrows", Handlers.Rethrow);
CompareHandlers("rethrows of a captured exception", Handlers.Dispatch);

static void CompareHandlers(string units, Action<int> descend) => Compare(units, 300, depth => Time(() =>
{
    try { descend(depth); }
    catch (InvalidOperationException) { }
}));

static void Compare(string units, int count, Func<int, double> measure)
{
    // The first rounds compile what the others use.
    for (int round = 0; round < 12; round++)
        measure(count);
    double CostOfEach(int units)
    {
        GC.Collect();
        return measure(units) / units;
    }
    double small = CostOfEach(count), large = CostOfEach(10 * count);
    Console.WriteLine($"{units}: {small:F0} instructions each for {count}, {large:F0} for {10 * count}");
}

static double Time(Action job)
{
    long start = Stopwatch.GetTimestamp();
    job();
    return Stopwatch.GetElapsedTime(start).TotalNanoseconds;
}

sealed class Pair<TFirst, TSecond>;

/// <summary>Each throws from under <c>depth</c> frames that have a handler.</summary>
static class Handlers
{
    static int finallyRuns;

    static void Descend(Action<int> next, int depth)
    {
        if (depth == 0) throw new InvalidOperationException();
        next(depth - 1);
    }

    public static void Filter(int depth)
    {
        try { Descend(Filter, depth); }
        catch (Exception error) when (error.HResult == 0) { }
    }

    public static void OtherCatch(int depth)
    {
        try { Descend(OtherCatch, depth); }
        catch (TimeoutException) { }
    }

    public static void Finally(int depth)
    {
        try { Descend(Finally, depth); }
        finally { finallyRuns++; }
    }

    public static void Rethrow(int depth)
    {
        try { Descend(Rethrow, depth); }
        catch (InvalidOperationException) { throw; }
    }

    public static void Dispatch(int depth)
    {
        try { Descend(Dispatch, depth); }
        catch (InvalidOperationException error) { ExceptionDispatchInfo.Throw(error); }
    }
}
