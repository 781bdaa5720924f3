// How deep a thread may go depends neither on how many threads there are nor on the tier that runs it.
// test options: --memory 128m
// test skip pi4 pi4-aot-only: its memory cannot be made small
// test always interp: its frames are the largest
using System.Runtime.CompilerServices;

const int Depth = 20000, Live = 200, DeepOnes = 12;

Console.WriteLine($"main: {Sum(Depth)}");
Console.WriteLine($"pool: {OnPool(() => Sum(Depth))}");

// Together their deep stacks would not fit, so each must give its memory back while it waits.
using var release = new ManualResetEventSlim();
using var ready = new SemaphoreSlim(0);
long total = 0;
var threads = Enumerable.Range(0, Live).Select(index => new Thread(() =>
{
    if (index >= Live - DeepOnes) total += Sum(Depth);
    ready.Release();
    release.Wait();
})).ToList();
foreach (Thread thread in threads)
{
    thread.Start();
    ready.Wait();
}
Console.WriteLine($"the last {DeepOnes} of {Live}: {total}");
release.Set();
threads.ForEach(thread => thread.Join());

Console.WriteLine($"until the stack is short: {OnPool(() => Probe(0)) > Depth}");
Console.WriteLine($"a large block: {OnPool(() => Block(1 << 20))}");

static long Sum(int n) => n == 0 ? 0 : n + Sum(n - 1);

static long Probe(int depth) => RuntimeHelpers.TryEnsureSufficientExecutionStack() ? Probe(depth + 1) + 1 : 0;

static long Block(int size)
{
    Span<byte> block = stackalloc byte[size];
    block[0] = block[^1] = 21;
    return block[0] + block[^1];
}

// Waiting for a task could run it on the caller's thread.
static long OnPool(Func<long> work)
{
    var result = new TaskCompletionSource<long>();
    ThreadPool.QueueUserWorkItem(_ => result.SetResult(work()));
    return result.Task.Result;
}
