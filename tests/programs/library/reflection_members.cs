// test gap: MethodBase::Invoke
// test run --mode aot-only -X aot.record=trial: aot.methods > 0, interp.methods == 0
// Finding members by reflection, and calling, reading and writing them.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;

unsafe class Program
{
    const BindingFlags All = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance | BindingFlags.Static;

    static void Main()
    {
        Describe();
        Invoke();
        Fields();
        Construct();
        Delegates();
    }

    static void Describe()
    {
        foreach (Type type in new[] { typeof(Motor), typeof(Box<>) })
            foreach (string line in type.GetMembers(All).Select(member => $"{member.MemberType} {member.DeclaringType.Name}: {member}").Order(StringComparer.Ordinal)) Console.WriteLine(line);
        MethodInfo speed = typeof(Motor).GetMethod("Speed");
        Console.WriteLine($"{speed.GetBaseDefinition().DeclaringType} {speed.Attributes} {typeof(Motor).GetMethod("Convert").GetBaseDefinition().DeclaringType}");
        foreach (ParameterInfo p in typeof(Calls).GetMethod("Options").GetParameters())
            Console.WriteLine($"{p.Position} {p} {p.Attributes} {p.HasDefaultValue} {p.DefaultValue ?? "null"} {p.DefaultValue?.GetType().Name}");
        Console.WriteLine(typeof(Calls).GetField("Flag").GetRequiredCustomModifiers().Single());
        InterfaceMapping map = typeof(Motor).GetInterfaceMap(typeof(IDevice));
        Console.WriteLine(string.Join(", ", map.InterfaceMethods.Zip(map.TargetMethods, (from, to) => $"{from.Name}>{to.DeclaringType}.{to.Name}")));
        MethodInfo open = typeof(Box<int>).GetMethod("Pair"), closed = open.MakeGenericMethod(typeof(string));
        Console.WriteLine($"{open} {closed} {closed.GetGenericMethodDefinition() == open} {open.ContainsGenericParameters} {open.GetGenericArguments()[0].DeclaringMethod}");
        Console.WriteLine($"{MethodBase.GetCurrentMethod()} {MethodBase.GetMethodFromHandle(closed.MethodHandle, typeof(Box<int>).TypeHandle) == closed}");
        MethodBody body = typeof(Calls).GetMethod("Guarded").GetMethodBody();
        Console.WriteLine($"{body.ExceptionHandlingClauses.Single().CatchType} {body.LocalVariables.Any(local => local.LocalType == typeof(int))} {body.GetILAsByteArray()[^1]:X}");
        Console.WriteLine(new NullabilityInfoContext().Create(typeof(Calls).GetProperty("Note")).ReadState);
    }

    static void Invoke()
    {
        object Call(string name, params object[] arguments) => typeof(Calls).GetMethod(name).Invoke(null, arguments);
        Try(() => typeof(Device).GetMethod("Speed").Invoke(new Motor(), null));
        Try(() => typeof(IDevice).GetMethod("Reset").Invoke(new Motor(), null));
        Try(() => typeof(object).GetMethod("ToString").Invoke(new Point { X = 3 }, null));
        Try(() => typeof(Device).GetMethod("Convert").MakeGenericMethod(typeof(int)).Invoke(new Motor(), [4]));
        Try(() => typeof(int?).GetProperty("HasValue").GetValue(5));
        Try(() => Call("Many", (byte)1, 2, 3f, 4.5, "five", new Point { X = 6, Name = "p" }, 7m, DayOfWeek.Friday, 9, (short)10, 'k'));
        Try(() => Call("Nullables", 3, null));
        Try(() => Call("Options", Type.Missing, Type.Missing, Type.Missing, Type.Missing, Type.Missing));
        Try(() => Call("Slot"));
        Try(() => *(int*)Pointer.Unbox(Call("Identity", Pointer.Box(Calls.Cell, typeof(int*)))));
        object[] references = [1, null, null];
        Call("Swap", references);
        Console.WriteLine(string.Join(' ', references));
        object point = new Point();
        typeof(Point).GetMethod("Move").Invoke(point, [8]);
        Console.WriteLine(point);
        Try(() => Call("Fail"));
        Try(() => Call("Nullables", "text", null));
        Try(() => Call("Nullables"));
        Try(() => typeof(Device).GetMethod("Speed").Invoke("wrong", null));
        Try(() => typeof(Box<>).GetMethod("Pair").Invoke(null, [1]));
        Try(() => typeof(Box<int>).GetMethod("Pair").MakeGenericMethod(typeof(object)));
        Try(() => typeof(Motor).InvokeMember("Item", BindingFlags.GetProperty, null, new Motor(), [21]));
        Try(() => MethodInvoker.Create(typeof(Math).GetMethod("Max", [typeof(long), typeof(long)])).Invoke(null, 3, 9L));
        var motor = new Motor();
        typeof(Motor).GetEvent("Stalled").AddEventHandler(motor, new Action(() => Console.WriteLine("stalled")));
        motor.Stall();
    }

    static void Fields()
    {
        var box = new Box<Point?>();
        FieldInfo value = box.GetType().GetField("Value");
        Console.WriteLine(value.GetValue(box) ?? "empty");
        value.SetValue(box, new Point { X = 2, Name = "set" });
        Console.WriteLine($"{box.Value} {value.GetValue(box).GetType()}");
        typeof(Box<string>).GetField("Count").SetValue(null, (byte)12);
        Console.WriteLine($"{Box<string>.Count} {Box<int>.Count} {typeof(Lazy).GetField("Ready").GetValue(null)} {typeof(Calls).GetField("Limit").GetValue(null)}");
        typeof(Calls).GetField("PerThread").SetValue(null, "mine");
        Console.WriteLine(Calls.PerThread);
        Try(() => { typeof(Lazy).GetField("Ready").SetValue(null, "again"); return null; });
        Try(() => { value.SetValue(box, 5); return null; });
        Try(() => typeof(Broken).GetField("Value").GetValue(null));
    }

    static void Construct()
    {
        Try(() => Activator.CreateInstance<Point>().X + Activator.CreateInstance<Seeded>().Seed + ((Seeded)Activator.CreateInstance(typeof(Seeded))).Seed);
        Try(() => Activator.CreateInstance(typeof(int?)));
        Try(() => Activator.CreateInstance(typeof(Motor), All, null, [17], null));
        Try(() => Activator.CreateInstance(typeof(string), 'x', 3));
        Try(() => Activator.CreateInstance(typeof(int?), 4));
        Try(() => Activator.CreateInstance(typeof(KeyValuePair<string, double>), "k", 1.5));
        foreach (Type type in new[] { typeof(Device), typeof(IDevice), typeof(string), typeof(Box<>), typeof(Lazy), typeof(int[]) }) Try(() => Activator.CreateInstance(type));
        Try(() => RuntimeHelpers.GetUninitializedObject(typeof(Motor)));
        Try(() => RuntimeHelpers.GetUninitializedObject(typeof(Device)));
    }

    delegate void Mover(ref Point point, int by);

    static void Delegates()
    {
        MethodInfo speed = typeof(Device).GetMethod("Speed"), concat = typeof(string).GetMethod("Concat", [typeof(string), typeof(string)]);
        Try(() => speed.CreateDelegate<Func<int>>(new Motor())());
        Try(() => speed.CreateDelegate<Func<Motor, int>>()(new Motor()));
        Try(() => typeof(IDevice).GetMethod("Reset").CreateDelegate<Func<IDevice, object>>()(new Motor()));
        Try(() => concat.CreateDelegate<Func<string, string, string>>()("a", "b") + concat.CreateDelegate<Func<string, string>>("c")("d"));
        Try(() => typeof(Point).GetMethod("ToString").CreateDelegate<Func<string>>(new Point { X = 5 })());
        Try(() => { var point = new Point(); typeof(Point).GetMethod("Move").CreateDelegate<Mover>()(ref point, 3); return point; });
        Try(() => Delegate.CreateDelegate(typeof(Func<int>), new Motor(), "speed", ignoreCase: true).DynamicInvoke());
        Try(() => speed.CreateDelegate<Func<long>>(new Motor()));
        Func<double, double> root = Math.Sqrt;
        Func<string> both = new Point { X = 1 }.ToString;
        Console.WriteLine($"{root.Method} {root.Target is null} {root.DynamicInvoke(16)} {both.Method.DeclaringType} {both.Target}");
        both += new Motor().ToString;
        Console.WriteLine($"{both.Method.DeclaringType} {both.GetInvocationList().Length} {root == root.Method.CreateDelegate<Func<double, double>>()}");
    }

    static void Try(Func<object> action)
    {
        try { Console.WriteLine(action() ?? "null"); }
        catch (Exception error) { Console.WriteLine($"{error.GetType().Name}: {error.Message} {error.InnerException?.GetType().Name}"); }
    }
}

interface IDevice { string Reset(); int Speed(); string Name => "device"; }

abstract class Device
{
    protected int ticks = 1;
    public abstract int Speed();
    public virtual string Convert<T>(T value) => "base";
    public virtual string Label { get; protected set; }
    public virtual void Hidden() { }
}

class Motor : Device, IDevice
{
    readonly int rpm = 100;
    public event Action Stalled;
    public Motor() { }
    Motor(int rpm) => this.rpm = rpm;
    public int this[int gear] => gear * 2;
    public override string Label => "motor";
    public override int Speed() => rpm;
    public override string Convert<T>(T value) => $"motor {value}";
    public new virtual void Hidden() { }
    public void Stall() => Stalled();
    public override string ToString() => $"Motor({rpm})";
    string IDevice.Reset() => "reset";
}

class Box<T>
{
    public static int Count = 1;
    public T Value = default;
    public static KeyValuePair<T, TOther[]> Pair<TOther>(T value) where TOther : IComparable<TOther> => new(value, []);
}

struct Point
{
    public int X;
    public string Name;
    public void Move(int by) => X += by;
    public override readonly string ToString() => $"({X} {Name})";
}

struct Seeded() { public int Seed = 20; }
class Lazy { public static readonly string Ready; static Lazy() => Ready = "initialized"; Lazy() { } }
static class Broken { public static int Value = 1; static Broken() => throw new FormatException(); }

static unsafe class Calls
{
    public const DayOfWeek Limit = DayOfWeek.Sunday;
    public static volatile bool Flag = true;
    [ThreadStatic] public static string PerThread = null;
    public static int* Cell = (int*)System.Runtime.InteropServices.NativeMemory.AllocZeroed(4);
    static readonly long[] slots = [77];
#nullable enable
    public static string? Note => null;
#nullable restore
    public static string Many(int a, long b, float c, double d, string e, Point f, decimal g, DayOfWeek h, object i, int j, char k) => $"{a} {b} {c} {d} {e} {f} {g} {h} {i} {j} {k}";
    public static double? Nullables(int? a, double? b) => a + (b ?? 0.5);
    public static string Options(int a = 3, string b = "x", DayOfWeek c = DayOfWeek.Monday, decimal d = 1.5m, Point? e = null) => $"{a}{b}{c}{d}{e}";
    public static void Swap(ref int a, out string b, out int? c) => (a, b, c) = (a + 1, "out", a);
    public static ref long Slot() => ref slots[0];
    public static int* Identity(int* pointer) => pointer;
    public static void Fail() => throw new InvalidOperationException();
    public static int Guarded(string text) { try { return int.Parse(text); } catch (FormatException) { return -1; } }
}
