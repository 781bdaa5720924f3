// test skip aot-only aot-only-gc-stress pi4-aot-only: it has no dynamic code
// test long --env EXPRESSIONS=100000 --env PLUG_INS=0 --timeout 1800: unload.loaders >= 100000
// test long --env EXPRESSIONS=0 --env PLUG_INS=1000 --timeout 1800: unload.loaders >= 1000, jit.freed_bytes > 0
// test long --mode jit --env EXPRESSIONS=0 --env PLUG_INS=1000 --timeout 1800: unload.loaders >= 1000
// Compiles and drops expressions, and loads, heats and unloads a plug-in that other threads are calling. A long run must
// end with the runtime's memory where it was after the first tenth. The plug-in is a second copy of this program.

using System.Linq.Expressions;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

Repeat("EXPRESSIONS", 200, index =>
{
    ParameterExpression x = Expression.Parameter(typeof(int));
    Expression body = Expression.Add(Expression.Multiply(x, Expression.Constant(index)), Expression.Property(Expression.Constant("#" + index), "Length"));
    Func<int, int> function = Expression.Lambda<Func<int, int>>(body, x).Compile();
    // Some get hot.
    for (int call = index % 100 == 0 ? 3000 : 1; call > 0; call--)
        if (function(call) != call * index + ("#" + index).Length) throw new InvalidOperationException("wrong result");
});

byte[] file = File.ReadAllBytes(typeof(Program).Assembly.Location);
Thread[] callers = [new(Callers.Run), new(Callers.Run)];
foreach (Thread caller in callers) caller.Start();
Repeat("PLUG_INS", 5, index =>
{
    WeakReference context = Use(file);
    for (int collections = 0; context.IsAlive; collections++)
    {
        if (collections == 10_000) throw new InvalidOperationException($"plug-in {index} was not unloaded");
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }
});
Callers.HasEnded = true;
foreach (Thread caller in callers) caller.Join();

[MethodImpl(MethodImplOptions.NoInlining)]
static WeakReference Use(byte[] file)
{
    var context = new AssemblyLoadContext("plug-in", isCollectible: true);
    Callers.Current = (IComparer<int>)Activator.CreateInstance(context.LoadFromStream(new MemoryStream(file)).GetType(nameof(PlugIn))!)!;
    Callers.Call(2000);
    for (int target = Callers.Rounds + 3; Callers.Rounds < target;) Thread.Sleep(1);
    Callers.Current = Comparer<int>.Default;
    context.Unload();
    return new(context, trackResurrection: true);
}

static void Repeat(string variable, int usualCount, Action<int> round)
{
    string? setting = Environment.GetEnvironmentVariable(variable);
    int count = setting is null ? usualCount : int.Parse(setting);
    var samples = new long[10];
    samples[0] = Memory();
    for (int tenth = 0, index = 1; tenth < samples.Length; tenth++)
    {
        while (index <= count * (tenth + 1) / 10) round(index++);
        if (setting is not null) samples[tenth] = Memory();
    }
    long growth = samples[^1] - samples[0];
    Console.Error.WriteLine($"{variable}, bytes after each tenth: {string.Join(' ', samples)}");
    // The library's own code may still be warming up, and memory is taken in steps. Half a word a round is no leak.
    bool hasGrown = setting is not null && growth > Math.Max(256 << 10, 4 * count);
    Console.WriteLine($"{variable}: {(hasGrown ? $"grew by {growth} bytes" : "done")}");
}

/// <summary>Live objects, and all that is outside the heap.</summary>
static long Memory() => GC.GetTotalMemory(forceFullCollection: true) + Environment.WorkingSet - GC.GetGCMemoryInfo().TotalCommittedBytes;

static class Callers
{
    public static volatile IComparer<int> Current = Comparer<int>.Default;
    public static volatile bool HasEnded;
    public static volatile int Rounds;

    public static void Run()
    {
        for (; !HasEnded; Thread.Sleep(1))
        {
            Call(100);
            Interlocked.Increment(ref Rounds);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Call(int times)
    {
        for (int turn = 1; turn <= times; turn++)
            if (Current.Compare(turn, 0) <= 0) throw new InvalidOperationException("wrong result");
    }
}

public sealed class PlugIn : IComparer<int>
{
    static readonly List<Weight> weights = [new(2), new(3)];
    [ThreadStatic] static Weight? latest;

    readonly record struct Weight(int Factor);

    public int Compare(int left, int right) => (latest = weights[left & 1]).Value.Factor * (left - right);
}
