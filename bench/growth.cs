// What each unit of a job costs, at one size and at ten times that size.
using System.Diagnostics;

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

Type[] arguments = [.. typeof(object).Assembly.GetExportedTypes().Where(type => type.IsClass && !type.IsGenericTypeDefinition).Take(80)];
int made = 0;
Compare("generic classes, loaded and allocated", 300, count => Time(() =>
{
    for (int end = made + count; made < end; made++)
        Activator.CreateInstance(typeof(Pair<,>).MakeGenericType(arguments[made / 80], arguments[made % 80]));
}));

static void Compare(string units, int count, Func<int, double> measure)
{
    // The first rounds compile what the others use.
    for (int round = 0; round < 3; round++)
        measure(count);
    double small = measure(count) / count, large = measure(10 * count) / (10 * count);
    Console.WriteLine($"{units}: {small:F0} instructions each for {count}, {large:F0} for {10 * count}");
}

static double Time(Action job)
{
    long start = Stopwatch.GetTimestamp();
    job();
    return Stopwatch.GetElapsedTime(start).TotalNanoseconds;
}

sealed class Pair<TFirst, TSecond>;
