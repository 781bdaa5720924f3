// The thread pool under tasks, timers and parallel loops, and when its workers block.
using System;
using System.Collections.Concurrent;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

Console.WriteLine(await Task.Run(() => $"pool {Thread.CurrentThread.IsThreadPoolThread}, background {Thread.CurrentThread.IsBackground}, {Thread.CurrentThread.Name}"));
ThreadPool.GetMinThreads(out int fewest, out int ports);
Console.WriteLine($"limits {fewest == Environment.ProcessorCount} {ThreadPool.SetMinThreads(-1, 1)} {ThreadPool.SetMaxThreads(0, 1)} {ThreadPool.SetMinThreads(fewest, ports)}");

// Each level blocks its worker on a task that only another worker can run.
Console.WriteLine($"nested {await Task.Run(() => Nest(8))}");

// The pool cannot know why these are stuck, and adds a worker once nothing has finished for a while.
using (var meeting = new CountdownEvent(fewest + 1))
    await Task.WhenAll(Enumerable.Range(0, fewest + 1).Select(_ => Task.Run(() => { meeting.Signal(); meeting.Wait(); })));
Console.WriteLine("all met");

long before = ThreadPool.CompletedWorkItemCount;
int ran = 0;
using (var finished = new CountdownEvent(500))
{
    for (int n = 0; n < 500; n++) ThreadPool.QueueUserWorkItem(_ => { Interlocked.Increment(ref ran); finished.Signal(); }, 0, preferLocal: n % 2 == 0);
    finished.Wait();
}
Console.WriteLine($"ran {ran}, counted {ThreadPool.CompletedWorkItemCount - before > 400}, threads {ThreadPool.ThreadCount > 0}");

var flowing = new AsyncLocal<int>();
Console.WriteLine(string.Join(' ', await Task.WhenAll(Enumerable.Range(1, 5).Select(async n =>
{
    flowing.Value = n;
    await Task.Delay(6 - n);
    await Task.Yield();
    return flowing.Value * n;
}))));

var ticks = new TaskCompletionSource();
int count = 0;
using (new Timer(_ => { if (Interlocked.Increment(ref count) == 3) ticks.SetResult(); }, null, 1, 5)) await ticks.Task;
using (var periodic = new PeriodicTimer(TimeSpan.FromMilliseconds(2))) Console.WriteLine($"ticked {await periodic.WaitForNextTickAsync()}");
await Report(() => Task.Delay(Timeout.Infinite).WaitAsync(TimeSpan.FromMilliseconds(5)));
await Report(() => Task.Run(() => Parallel.For(0, 50, n => { if (n == 17) throw new InvalidOperationException("seventeen"); })));

var bag = new ConcurrentBag<int>();
var tally = new ConcurrentDictionary<int, int>();
var stack = new ConcurrentStack<int>();
Parallel.ForEach(Enumerable.Range(0, 600), n => { bag.Add(n); stack.Push(n); tally.AddOrUpdate(n % 40, 1, (_, seen) => seen + 1); });
Console.WriteLine($"{bag.Sum()} {stack.Sum()} {tally.Count} {tally.Values.Distinct().Single()}");

using var pipe = new BlockingCollection<int>(4);
Task<int> consumer = Task.Factory.StartNew(() => pipe.GetConsumingEnumerable().Sum(), TaskCreationOptions.LongRunning);
await Parallel.ForAsync(0, 100, (n, token) => { pipe.Add(n, token); return default; });
pipe.CompleteAdding();
Console.WriteLine($"piped {await consumer}, queried {Enumerable.Range(0, 500).AsParallel().Where(n => n % 3 == 0).Sum()}");

static int Nest(int levels)
{
    if (levels == 0) return 0;
    var inner = new TaskCompletionSource<int>();
    ThreadPool.QueueUserWorkItem(_ => inner.SetResult(Nest(levels - 1)));
    return inner.Task.Result + 1;
}

static async Task Report(Func<Task> work)
{
    try
    {
        await work();
    }
    catch (Exception error)
    {
        Console.WriteLine($"{error.GetType().Name}: {error.Message}");
    }
}
