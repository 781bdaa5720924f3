// Creating every kind of type by reflection, and the conversions and refusals of Invoke.
// test skip aot-only aot-only-gc-stress pi4-aot-only: it invokes the class library's methods, and prints what that throws
// test long --mode aot-only -X aot.record=trial: aot.methods > 0, interp.methods == 0
using System.Reflection;
using System.Runtime.CompilerServices;

unsafe
{
    Type[] kinds = [typeof(string), typeof(Action), typeof(Delegate), typeof(MulticastDelegate), typeof(int[]), typeof(int[,]), typeof(Array), typeof(void), typeof(int*), typeof(int).MakeByRefType(), typeof(delegate*<void>), typeof(Span<int>), typeof(TypedReference), typeof(ArgIterator), typeof(RuntimeArgumentHandle), typeof(int?), typeof(DayOfWeek), typeof(Enum), typeof(ValueType),
        typeof(IDisposable), typeof(Abstract), typeof(Math), typeof(Generic<>), typeof(Generic<>).GetGenericArguments()[0], typeof(Generic<>).MakeArrayType(), typeof(Private), typeof(Throws), typeof(BadStatic), typeof(WithConstructor), typeof(WithConstructor?), typeof(int).GetType(), typeof(DBNull)];
    foreach (Type kind in kinds)
    {
        Console.WriteLine(kind);
        Say("  create", () => Activator.CreateInstance(kind));
        Say("  uninitialized", () => RuntimeHelpers.GetUninitializedObject(kind)?.GetType());
        Say("  array", () => Array.CreateInstance(kind, 1));
        Check("  makes", () => string.Join(" ", Outcome(() => kind.MakeArrayType()), Outcome(() => kind.MakePointerType()), Outcome(() => kind.MakeByRefType())));
        Check("  size", () => RuntimeHelpers.SizeOf(kind.TypeHandle));
        Check("  box", () => { Span<byte> zero = stackalloc byte[64]; return RuntimeHelpers.Box(ref zero[0], kind.TypeHandle)?.GetType(); });
        Check("  constructor", () => kind.GetConstructor(All & ~BindingFlags.Static, [])?.Invoke(null) is null);
    }
    object Call(string name, params object[] arguments) => Of<Calls>(name).Invoke(null, arguments) + " " + string.Join(",", arguments);
    Check("widen", () => Call("Long", (byte)1));
    Check("narrow", () => Call("Long", 1.5));
    Check("enum to number", () => Call("Long", DayOfWeek.Monday));
    Check("null to number", () => Call("Long", [null]));
    Check("number to enum", () => Call("Day", 2));
    Check("nullable", () => Call("Maybe", 2));
    Check("nullable ref", () => Call("MaybeRef", [null]));
    Check("ref", () => Call("Ref", 2));
    Check("ref widen", () => Call("Ref", (byte)2));
    Check("missing", () => Call("Optional", Type.Missing, Type.Missing, Type.Missing));
    Check("count", () => Call("Long"));
    Check("span", () => Call("Span", [null]));
    Check("span result", () => Call("GivesSpan"));
    Check("pointer", () => Call("Pointer", Pointer.Box((void*)8, typeof(int*))));
    Check("pointer from number", () => Call("Pointer", (nint)8));
    Check("wrong pointer", () => Call("Pointer", Pointer.Box((void*)8, typeof(long*))));
    Check("uint pointer", () => Call("Pointer", Pointer.Box((void*)8, typeof(uint*))));
    Check("function pointer", () => Of<Calls>("Function").Invoke(null, [(nint)8]));
    Check("ref result", () => Call("GivesRef"));
    Check("null ref result", () => Call("GivesNull"));
    Check("open", () => Call("Open"));
    Check("open type", () => typeof(Generic<>).GetMethod("Run").Invoke(null, null));
    Check("no target", () => Of<object>("ToString").Invoke(null, null));
    Check("wrong target", () => Of<object>("ToString").Invoke("x", null));
    Check("span method", () => typeof(Span<int>).GetMethod("get_Empty").Invoke(null, null));
    Check("nullable method", () => typeof(int?).GetMethod("get_Value").Invoke(4, null));
    Check("nullable on null", () => typeof(int?).GetMethod("get_HasValue").Invoke(null, null));
    Check("constructor again", () => { object box = new WithConstructor { N = 9 }; typeof(WithConstructor).GetConstructor([]).Invoke(box, null); return box; });
    Check("type initializer", () => { typeof(Calls).TypeInitializer.Invoke(null, null); return Calls.Runs; });
    Check("string constructor", () => typeof(string).GetConstructor([typeof(char), typeof(int)]).Invoke(['a', 3]));
    Check("invoker", () => MethodInvoker.Create(Of<Calls>("Long")).Invoke(null, 3));
    Check("constructor invoker", () => ConstructorInvoker.Create(typeof(Abstract).GetConstructors(All)[0]).Invoke());
    Check("array method", () => typeof(int[,]).GetMethod("Get").Invoke(new int[1, 1], [1, 1]));
    Check("array constructor", () => typeof(int[]).GetConstructors()[0].Invoke([-1]));
    Check("bad static", () => Of<BadStatic>("Run").Invoke(null, null));
    Check("bad static field", () => typeof(BadStatic).GetField("N").GetValue(null));
    Check("readonly", () => { typeof(Calls).GetField("Fixed").SetValue(null, 2); return 0; });
    Check("const", () => { typeof(Calls).GetField("Constant").SetValue(null, 2); return 0; });
    Check("open const", () => typeof(Generic<>).GetField("Constant").GetValue(null));
    Check("const handle", () => typeof(Calls).GetField("Constant").FieldHandle);
    Say("open pointer", () => Of<Calls>("Open").MethodHandle.GetFunctionPointer());

    Check("prepare", () => { RuntimeHelpers.PrepareMethod(Of<Abstract>("Who").MethodHandle); return 0; });
    Check("prepare open", () => { RuntimeHelpers.PrepareMethod(Of<Calls>("Open").MethodHandle); return 0; });
    Check("typed reference", () => TypedReference.ToObject(TypedReference.MakeTypedReference(new StrongBox<int>(4), [typeof(StrongBox<int>).GetField("Value")])));
}

static MethodInfo Of<T>(string name) => typeof(T).GetMethod(name, All);
static void Say(string name, Func<object> check) { try { Console.WriteLine($"{name}: {check()}"); } catch (Exception e) { Console.WriteLine($"{name}: {e.GetType().Name} {e.Message.Trim()}"); } }

abstract class Abstract { public abstract string Who(); }
class Generic<T> { public const int Constant = 1; public static void Run() { } }
class Private { Private() { } }
class Throws { public Throws() => throw new FormatException(); }
class BadStatic { public static int N;
    static BadStatic() => throw new FormatException(); public static void Run() { } }
record struct WithConstructor { public int N; public WithConstructor() => N = 1; }
unsafe class Calls
{
    public static int Runs;
    public static readonly int Fixed = 1; public const int Constant = 1;
    static Calls() => Runs++;
    static long Long(long n) => n;
    static DayOfWeek Day(DayOfWeek d) => d;
    static int? Maybe(int? n) => n;
    static void MaybeRef(ref int? n) => n = 7;
    static void Ref(ref int n) => n++;
    static string Optional(decimal d = 1.5m, DayOfWeek? e = DayOfWeek.Friday, string s = "s") => $"{d}{e}{s}";
    static int Span(Span<int> s) => s.Length;
    static Span<int> GivesSpan() => default;
    static long Pointer(int* p) => (long)p;
    static delegate*<void> Function(delegate*<void> f) => f;
    static ref int GivesRef() => ref Runs;
    static ref int GivesNull() => ref Unsafe.NullRef<int>();
    static void Open<T>() { }
}

static partial class Program
{
    const BindingFlags All = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance | BindingFlags.Static;

    static void Check(string name, Func<object> check) => Console.WriteLine($"{name}: {Outcome(check)}");

    static string Outcome(Func<object> check)
    {
        try { return check()?.ToString() ?? "null"; }
        catch (Exception error) { return $"throws {error.GetType().Name} {error.InnerException?.GetType().Name}".TrimEnd(); }
    }
}
