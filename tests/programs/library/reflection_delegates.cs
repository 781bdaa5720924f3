// Which methods CreateDelegate binds to which delegate types, and what the delegates then call.
// test skip aot-only aot-only-gc-stress pi4-aot-only: it binds abstract methods and new instantiations, and prints what that throws
// test long --mode aot-only -X aot.record=trial: aot.methods > 0, interp.methods == 0
using System.Reflection;
using System.Runtime.InteropServices;

// Every delegate type against every method, with no target and with several.
Type[] shapes = [typeof(Action), typeof(Func<string>), typeof(Func<object>), typeof(Func<int>), typeof(Func<DayOfWeek>), typeof(Func<uint>), typeof(Func<int, int>), typeof(Func<DayOfWeek, int>), typeof(Func<object, string>), typeof(Func<string, string>), typeof(Func<Base, string>), typeof(Func<Derived, object>),
    typeof(Func<IWho, string>), typeof(Func<Point, string>), typeof(ByRef<Point>), typeof(ByRef<Base>), typeof(ByRef<int>), typeof(ByRef<DayOfWeek>), typeof(ByRef<string>), typeof(ByRef<object>), typeof(Func<int?, string>), typeof(ByRef<int?>), typeof(ByPointer), typeof(Func<nint, string>), typeof(Func<>)];
MethodInfo[] methods = [.. new[] { typeof(Base), typeof(Point), typeof(IWho), typeof(Generic<>), typeof(Generic<string>), typeof(Abstract) }.SelectMany(type => type.GetMethods(All | BindingFlags.DeclaredOnly)),
    typeof(Base).GetMethod("Kind").MakeGenericMethod(typeof(int)), typeof(Base).GetMethod("Kind").MakeGenericMethod(typeof(List<>)), typeof(Base).GetMethod("Make").MakeGenericMethod(typeof(List<>)), typeof(object).GetMethod("ToString"), typeof(int?).GetMethod("ToString"), typeof(ValueType).GetMethod("ToString"), typeof(int[,]).GetMethod("Get")];
foreach (MethodInfo method in methods)
{
    string Row(Func<Type, Delegate> bind) => string.Concat(shapes.Select(shape => Mark(() => bind(shape))));
    Console.WriteLine(string.Join(" ", Row(shape => Delegate.CreateDelegate(shape, method, false)), string.Join(" ", new object[] { null, new Derived(), new Point(), 5 }.Select(target => Row(shape => Delegate.CreateDelegate(shape, target, method, false)))), method.DeclaringType.Name, method.Name));
}
foreach (string name in new[] { "Who", "who", "Hidden", "Twice", "Text", "Kind", "Make", "ToString", "Missing", "Who\0x", "" })
{
    string Row(Func<Type, Delegate> bind) => string.Concat(shapes.Select(shape => Mark(() => bind(shape))));
    Console.WriteLine($"{Row(shape => Delegate.CreateDelegate(shape, new Derived(), name, true, false))} {Row(shape => Delegate.CreateDelegate(shape, new Point(), name, false, false))} {Row(shape => Delegate.CreateDelegate(shape, typeof(Derived), name, false, false))} {name.Replace('\0', '0')}");
}

static string Mark(Func<Delegate> bind) { try { return bind() is null ? "." : "y"; } catch (Exception error) { return error.GetType().Name[..1]; } }
static MethodInfo Of<T>(string name) => typeof(T).GetMethod(name, All);
static string Name(Delegate d) => $"{d.Method.ReflectedType.Name}/{d.Method.DeclaringType.Name}.{d.Method.Name} on {d.Target?.GetType().Name ?? "null"}";

Check("closed virtual", () => Name(Of<Base>("Who").CreateDelegate<Func<string>>(new Derived())));
Check("open virtual", () => Name(Of<Base>("Who").CreateDelegate<Func<Base, string>>()));
Check("closed over null", () => Of<Base>("IsNull").CreateDelegate<Func<bool>>(null)());
Check("virtual over null", () => Of<Base>("Who").CreateDelegate<Func<string>>(null)());
Check("abstract over null", () => Of<Abstract>("Who").CreateDelegate<Func<string>>(null)());
Check("closed static", () => Name(Of<Base>("Text").CreateDelegate<Func<string>>("x")));
Check("static over null", () => Name(Of<Base>("Text").CreateDelegate<Func<string>>(null)));
Check("open interface", () => typeof(IWho).GetMethod("Who").CreateDelegate<Func<IWho, string>>()(new Point()));
Check("open on null", () => Of<Base>("Who").CreateDelegate<Func<Base, string>>()(null));
Check("open generic virtual", () => Of<Base>("Kind").MakeGenericMethod(typeof(int)).CreateDelegate<Func<Base, string>>()(new Derived()));
Check("boxed", () => Name(typeof(IWho).GetMethod("Who").CreateDelegate<Func<string>>(new Point())) + Of<Point>("Who").CreateDelegate<Func<string>>(new Point())());
Check("struct through interface", () => { var p = new Point(); return typeof(IWho).GetMethod("Who").CreateDelegate<ByRef<Point>>()(ref p); });
Check("struct through object", () => { var p = new Point(); return Of<object>("ToString").CreateDelegate<ByRef<Point>>()(ref p); });
Check("equal", () => { var d = new Derived(); Func<string> direct = d.Who; return (direct.Equals(Of<Base>("Who").CreateDelegate<Func<string>>(d)), new Func<int, int>(Base.Twice).Equals(Of<Base>("Twice").CreateDelegate<Func<int, int>>())); });
Check("inherited", () => Name(Of<Derived>("IsNull").CreateDelegate<Func<bool>>(new Derived())));
Check("of invoke", () => Of<Func<int, int>>("Invoke").CreateDelegate<Func<Func<int, int>, int, int>>()(Base.Twice, 4));
Check("by constructor", () => ((Func<int, int>)Activator.CreateInstance(typeof(Func<int, int>), null, Of<Base>("Twice").MethodHandle.GetFunctionPointer()))(3));
Check("unmanaged only", () => Of<Base>("Native").CreateDelegate<Action>().Method.Name);
Check("BeginInvoke", () => new Action(() => { }).BeginInvoke(null, null));
Check("DynamicInvoke", () => new Func<int, int>(Base.Twice).DynamicInvoke("x"));

delegate string ByRef<T>(ref T value);
unsafe delegate string ByPointer(int* value);
interface IWho { string Who(); static virtual string Fallback() => "fallback"; }
struct Point : IWho { public string Who() => "point"; public string Plain() => "plain"; }
abstract class Abstract { public abstract string Who(); }
class Generic<T> { public static void Run() { } public static string Take(T value) => ""; public string Who() => ""; public virtual string Virtual() => ""; }
class Base
{
    int Hidden() => 1;
    public bool IsNull() => this is null;
    public virtual string Who() => "base";
    public virtual string Kind<T>() => "base " + typeof(T).Name;
    public static string Make<T>() => "";
    public static int Twice(int n) => n * 2;
    public static DayOfWeek Day() => 0;
    public static string Text(object o) => o.ToString();
    public static string Number(int n) => "";
    public static string Variable(ref int n) => "";
    public static string Variable2(ref object n) => "";
    public static unsafe string Address(void* n) => "";
    [UnmanagedCallersOnly] public static void Native() { }
}
class Derived : Base { public override string Who() => "derived"; public override string Kind<T>() => "derived " + typeof(T).Name; }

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
