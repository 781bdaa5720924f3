// test skip aot-only aot-only-gc-stress pi4-aot-only: it has no dynamic code
// test long --mode tiered -X jit.background=false: unload.loaders >= 15, unload.invalidations >= 1
// What keeps a collectible context, assembly or dynamic method alive, and what must not. The plug-in is a second copy of
// this program.

using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

Check("nothing", type => Call(type, "Work"), keeps: false);
Check("an object", type => Activator.CreateInstance(type));
Check("a type", type => type);
Check("an empty array", type => Array.CreateInstance(type.GetNestedType("Pair")!, 0));
Check("a list", type => Activator.CreateInstance(typeof(List<>).MakeGenericType(type)));
Check("a static delegate", type => Call(type, "Delegate"));
Check("a method of the host over its type", type => typeof(Array).GetMethod("Empty")!.MakeGenericMethod(type));
Check("a method's handle", type => Call(type, "Handle"));
Check("an exception's trace", type => Call(type, "Fail"));
Check("a dynamic method that calls it", type =>
{
    var method = new DynamicMethod("Caller", typeof(object), null, typeof(Program));
    method.GetILGenerator().Emit(OpCodes.Call, type.GetMethod("Work")!);
    method.GetILGenerator().Emit(OpCodes.Ret);
    return method.CreateDelegate<Func<object>>();
});
Check("thread statics", type => Call(type, "CountOnThread"), keeps: false);
Check("a failed static constructor", type => Call(type, "Break"), keeps: false);
Check("a finalizer", type => Call(type, "Abandon"), keeps: false);
Console.WriteLine(AppContext.GetData("finalized"));
Check("stubs of reflection", type => Enumerable.Range(0, 40).Select(_ => Call(type, "Name")).ToList()[^1], keeps: false);
Check("the host's profiles, caches and inlined code", type => Host.Heat((IComparer<int>)Activator.CreateInstance(type)!, type), keeps: false);
Console.WriteLine(Host.Heat(Comparer<int>.Default, typeof(string)));

// A thread that is running in it.
using (var barrier = new Barrier(2))
{
    Thread? thread = null;
    WeakReference running = Load(type => { (thread = new(type.GetMethod("Wait")!.CreateDelegate<ParameterizedThreadStart>())).Start(barrier); return null; }, new());
    barrier.SignalAndWait();
    Console.Write($"a frame: {!Dies(running, 2)} ");
    barrier.SignalAndWait();
    thread!.Join();
    thread = null;
    Console.WriteLine(Dies(running, 20));
}

// A compiled loop has inlined the plug-in, and is still on the stack when that goes.
Console.WriteLine(Host.RunThrough(holder => Load(Activator.CreateInstance, holder), weak => Dies(weak, 20)));

Console.WriteLine($"a collectible assembly: {Dies(Emit(), 20)}");
Console.WriteLine($"a dynamic method: {Dies(Compile(), 20)}");
Console.WriteLine(AppDomain.CurrentDomain.GetAssemblies().Count(assembly => assembly.IsCollectible));

static void Check(string what, Func<Type, object?> use, bool keeps = true)
{
    var holder = new StrongBox<object?>();
    WeakReference assembly = Load(use, holder);
    bool diesAtOnce = Dies(assembly, keeps ? 2 : 20);
    Console.WriteLine($"{what}: {Describe(holder)}, kept {!diesAtOnce}, then gone {Dies(assembly, 20)}");
}

[MethodImpl(MethodImplOptions.NoInlining)]
static string? Describe(StrongBox<object?> holder)
{
    (object? held, holder.Value) = (holder.Value, null);
    return held switch
    {
        Func<object> function => function().ToString(),
        Exception error => error.TargetSite!.Name,
        RuntimeMethodHandle handle => MethodBase.GetMethodFromHandle(handle)!.Name,
        _ => held?.ToString(),
    };
}

[MethodImpl(MethodImplOptions.NoInlining)]
static WeakReference Load(Func<Type, object?> use, StrongBox<object?> holder)
{
    var context = new AssemblyLoadContext("plug-in", isCollectible: true);
    Assembly assembly = context.LoadFromAssemblyPath(typeof(Program).Assembly.Location);
    holder.Value = use(assembly.GetType(nameof(PlugIn))!);
    context.Unload();
    return new(assembly, trackResurrection: true);
}

static object? Call(Type type, string name) => type.GetMethod(name)!.Invoke(null, null);

[MethodImpl(MethodImplOptions.NoInlining)]
static WeakReference Emit()
{
    ModuleBuilder module = AssemblyBuilder.DefineDynamicAssembly(new("Brief"), AssemblyBuilderAccess.RunAndCollect).DefineDynamicModule("Brief");
    TypeBuilder builder = module.DefineType("Named", TypeAttributes.Public);
    ILGenerator il = builder.DefineMethod("ToString", MethodAttributes.Public | MethodAttributes.Virtual, typeof(string), null).GetILGenerator();
    il.Emit(OpCodes.Ldstr, "emitted");
    il.Emit(OpCodes.Ret);
    Type type = builder.CreateType();
    Console.WriteLine($"{Activator.CreateInstance(type)} {type.IsCollectible} {module.Assembly.IsCollectible}");
    ModuleBuilder lasting = AssemblyBuilder.DefineDynamicAssembly(new("Lasting"), AssemblyBuilderAccess.Run).DefineDynamicModule("Lasting");
    try { lasting.DefineType("Derived", TypeAttributes.Public, type); }
    catch (NotSupportedException error) { Console.WriteLine(error.Message); }
    return new(type, trackResurrection: true);
}

[MethodImpl(MethodImplOptions.NoInlining)]
static WeakReference Compile()
{
    var method = new DynamicMethod("Seven", typeof(int), null, typeof(Program));
    method.GetILGenerator().Emit(OpCodes.Ldc_I4_7);
    method.GetILGenerator().Emit(OpCodes.Ret);
    Console.WriteLine(Host.Sum(method.CreateDelegate<Func<int>>()));
    return new(method, trackResurrection: true);
}

static bool Dies(WeakReference reference, int collections)
{
    for (; collections > 0 && reference.IsAlive; collections--)
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }
    return !reference.IsAlive;
}

class Host
{
    static readonly Host instance = new Derived();
    static IComparer<int> current = Comparer<int>.Default;

    public virtual string Name<T>() => "host";

    sealed class Derived : Host
    {
        public override string Name<T>() => typeof(T).Name;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string Heat(IComparer<int> comparer, Type type)
    {
        long sum = 0;
        for (int turn = 0; turn < 20_000; turn++) sum += comparer.Compare(turn, 5);
        return $"{sum} {typeof(Host).GetMethod(nameof(Ask))!.MakeGenericMethod(type).Invoke(null, null)}";
    }

    /// <summary>A generic virtual call and a variant cast, which the host's classes remember.</summary>
    public static string Ask<T>() where T : class => $"{instance.Name<T>()} {(object)new Action<object>(_ => { }) is Action<T>}";

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Sum(Func<int> next)
    {
        long sum = 0;
        for (int turn = 0; turn < 20_000; turn++) sum += next();
        return sum;
    }

    public static string RunThrough(Func<StrongBox<object?>, WeakReference> load, Func<WeakReference, bool> dies)
    {
        WeakReference plugIn = Install(load);
        var (sum, hasDied) = (0L, false);
        for (int turn = 0; turn < 40_000; turn++)
        {
            sum += Compare(turn);
            hasDied |= Replace(turn, plugIn, dies);
        }
        return $"{sum} {hasDied}";
    }

    static int Compare(int turn) => current.Compare(turn, 5);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference Install(Func<StrongBox<object?>, WeakReference> load)
    {
        var holder = new StrongBox<object?>();
        WeakReference plugIn = load(holder);
        current = (IComparer<int>)holder.Value!;
        return plugIn;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool Replace(int turn, WeakReference plugIn, Func<WeakReference, bool> dies)
    {
        if (turn != 30_000) return false;
        current = Comparer<int>.Default;
        return dies(plugIn);
    }
}

public class PlugIn : IComparer<int>
{
    static readonly Dictionary<Pair, PlugIn> cache = [];
    [ThreadStatic] static List<PlugIn>? perThread;

    public record struct Pair(int Left, int Right);

    static class Broken
    {
        public static readonly int Value;

        static Broken() => Value = int.Parse("broken");
    }

    sealed class Mortal
    {
        ~Mortal() => AppContext.SetData("finalized", GetType().Name);
    }

    public int Compare(int left, int right) => left - right;

    public static object Abandon() => new Mortal().ToString()!;

    public static object Name() => nameof(PlugIn);

    public static object Work()
    {
        foreach (int key in Enumerable.Range(0, 20)) cache[new(key, key % 3)] = new();
        return "worked on " + cache.Keys.Count(pair => pair.Right == 1);
    }

    public static object Delegate() => new Func<object>(Work);

    public static object Handle() => typeof(PlugIn).GetMethod(nameof(Work))!.MethodHandle;

    public static object Fail()
    {
        try { throw new TimeoutException(); }
        catch (TimeoutException error) { return error; }
    }

    public static object CountOnThread()
    {
        static int Count() { (perThread ??= []).Add(new()); return perThread.Count; }
        string counts = $"{Count()}{Count()}";
        for (int index = 0; index < 2; index++)
        {
            var thread = new Thread(() => counts += Count());
            thread.Start();
            thread.Join();
        }
        return counts + Count();
    }

    public static object Break()
    {
        try { return Broken.Value; }
        catch (TypeInitializationException error) { return error.InnerException!.GetType().Name; }
    }

    public static void Wait(object? barrier)
    {
        ((Barrier)barrier!).SignalAndWait();
        ((Barrier)barrier).SignalAndWait();
        GC.KeepAlive(Work());
    }
}
