// How an UnsafeAccessor's signature is matched, and the declarations that are refused.
// test skip aot-only aot-only-gc-stress pi4-aot-only: it instantiates accessors by reflection, and prints what that throws
// test long --mode aot-only -X aot.record=trial: aot.methods > 0, interp.methods == 0
using System.Reflection;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.UnsafeAccessorKind;

// Each accessor is called with a new owner, and defaults for the rest.
Type[] classes = [typeof(Plain), typeof(Open<int>), typeof(Open<string>), typeof(Swapped<int, int>), typeof(Limited<string>), typeof(Loose<string>)];
foreach (Type type in classes)
{
    foreach (MethodInfo declared in type.GetMethods(All | BindingFlags.DeclaredOnly))
    {
        MethodInfo accessor = declared.IsGenericMethod ? declared.MakeGenericMethod(typeof(string)) : declared;
        object[] arguments = [.. accessor.GetParameters().Select(parameter => Make(parameter.ParameterType))];
        Check($"{type.Name}.{accessor.Name}", () => accessor.Invoke(accessor.IsStatic ? null : new Plain(), BindingFlags.DoNotWrapExceptions, null, arguments, null));
    }
}
object variable = "text";
Check("named variable", () => (Named.Replace(new Target(), ref variable), variable));
variable = 1;
Check("named variable of another type", () => Named.Replace(new Target(), ref variable));
Check("named generic", () => Named<int>.Count(new List<int> { 1, 2 }));
Check("named method argument", () => Named.Many<string>(new Target(), new List<string>()));

static object Make(Type type) =>
    type.IsByRef ? Make(type.GetElementType()) : type.IsFunctionPointer ? (nint)0 : type == typeof(object) ? new Target() : type.IsPointer || type.IsArray || type == typeof(string) ? null
    : type.IsInterface ? new Target() : RuntimeHelpers.GetUninitializedObject(type);

interface IFace { string Face(); }
class Parent { int inherited; string Inherited() => "inherited"; }
unsafe class Target : Parent, IFace
{
    const int Constant = 1;
    static int shared = 2;
    readonly int number = 3;
    volatile int changing;
    string text;
    public Target() { }
    string IFace.Face() => "face";
    static string Static() => "static";
    string Echo<U>(U value) => "U";
    string Echo<U>(string value) => "string";
    string Input(in int value) => "in";
    string Call(delegate* unmanaged[Cdecl]<void> target) => "cdecl";
    string Call(delegate* unmanaged[Stdcall]<void> target) => "stdcall";
    string Call(delegate*<void> target) => "managed";
    string Takes(Target other) => "takes";
    string Address(Target* address) => "address";
    Target Gives() => null;
    ref string Variable() => ref text;
    string Replace(ref string value) => value = "replaced";
    string Many<U>(List<U> list) => "many";
    string Number(int value) => "number";
    string Classes<U>() where U : class => "class";
    string Comparables<U>() where U : IComparable => "comparable";
}
struct Value { int number; static int shared; string Get() => "value"; static string Static() => "static"; }
class Cell<T> { T item; int count; static T shared; Cell(T item) { } Cell(int item) => count = 1; string Which(T value) => "T"; string Which(int value) => "int"; string Which(string value) => "string"; string Which<U>(T value) => "T of U"; string Which<U>(U value) => "U"; static string Static() => typeof(T).Name; public override string ToString() => $"cell {count}"; }
class Two<T, U> { T first; string Take(T value) => "first"; string Take(U value) => "second"; }
class ForClasses<T> where T : class { int count; string Run() => "ran"; }

unsafe class Plain
{
    [UnsafeAccessor(Field, Name = "number")] static extern ref int ReadOnly(Target target);
    [UnsafeAccessor(Field, Name = "number")] static extern ref readonly int ReadOnlyResult(Target target);
    [UnsafeAccessor(Field, Name = "changing")] static extern ref int Volatile(Target target);
    [UnsafeAccessor(Field, Name = "number")] static extern int NotByRef(Target target);
    [UnsafeAccessor(Field, Name = "number")] static extern ref int TwoParameters(Target target, int extra);
    [UnsafeAccessor(Field, Name = "number")] static extern ref int NoParameter();
    [UnsafeAccessor(Field, Name = "number")] extern ref int NotStatic(Target target);
    [UnsafeAccessor(Field, Name = "inherited")] static extern ref int InheritedField(Target target);
    [UnsafeAccessor(Field, Name = "shared")] static extern ref int StaticAsInstance(Target target);
    [UnsafeAccessor(StaticField, Name = "number")] static extern ref int InstanceAsStatic(Target target);
    [UnsafeAccessor(StaticField, Name = "Constant")] static extern ref int Constant(Target target);
    [UnsafeAccessor(StaticField, Name = "shared")] static extern ref int StaticOfValue(Value value);
    [UnsafeAccessor(Field, Name = "number")] static extern ref int OfPointer(Value* value);
    [UnsafeAccessor(Field, Name = "count")] static extern ref int OfClosed(Cell<int> cell);
    [UnsafeAccessor(Field, Name = "item")] static extern ref U OfMethodParameter<U>(Cell<U> cell);
    [UnsafeAccessor(Field, Name = "count")] static extern ref int OfParameter<U>(U target);
    [UnsafeAccessor(Method)] static extern string Inherited(Target target);
    [UnsafeAccessor(Method)] static extern string Face(IFace face);
    [UnsafeAccessor(Method, Name = "IFace.Face")] static extern string Explicit(Target target);
    [UnsafeAccessor(Method)] static extern string Get(Value value);
    [UnsafeAccessor(StaticMethod)] static extern string Static(Value value);
    [UnsafeAccessor(Method, Name = "Static")] static extern string StaticAsInstanceMethod(Target target);
    [UnsafeAccessor(Method)] static extern string Echo<U>(Target target, U value);
    [UnsafeAccessor(Method, Name = "Echo")] static extern string EchoText<U>(Target target, string value);
    [UnsafeAccessor(Method, Name = "Echo")] static extern string EchoClosed(Target target, string value);
    [UnsafeAccessor(Method, Name = "Number")] static extern string NeedlessParameter<U>(Target target, int value);
    [UnsafeAccessor(Method, Name = "Number")] static extern object WiderResult(Target target, int value);
    [UnsafeAccessor(Method)] static extern string Input(Target target, ref int value);
    [UnsafeAccessor(Method, Name = "Call")] static extern string Stdcall(Target target, delegate* unmanaged[Stdcall]<void> callee);
    [UnsafeAccessor(Method, Name = "Call")] static extern string Managed(Target target, delegate*<void> callee);
    [UnsafeAccessor(Method, Name = "Call")] static extern string OtherConvention(Target target, delegate* unmanaged[Cdecl, SuppressGCTransition]<void> callee);
    [UnsafeAccessor(Method, Name = "Classes")] static extern string Stricter<U>(Target target) where U : class, IComparable;
    [UnsafeAccessor(Method, Name = "Comparables")] static extern string OtherConstraint<U>(Target target) where U : class;
    [UnsafeAccessor(Method, Name = "Which")] static extern string MethodOfClosed(Cell<int> cell, int value);
    [UnsafeAccessor(Method, Name = ".ctor")] static extern void ConstructAgain(Target target);
    [UnsafeAccessor(Constructor, Name = ".ctor")] static extern Target NamedConstructor();
    [UnsafeAccessor(Constructor)] static extern void VoidConstructor();
    [UnsafeAccessor(Constructor)] static extern ref Value ByRefConstructor();
    [UnsafeAccessor(Constructor)] static extern Value ImplicitConstructor();
    [UnsafeAccessor(Constructor)] static extern string Text(char unit, int count);
    [UnsafeAccessor((UnsafeAccessorKind)9)] static extern void UnknownKind(Target target);
    [UnsafeAccessor(Method)] static extern string Takes(Target target, [UnsafeAccessorType("Target")] object other);
    [UnsafeAccessor(Method)] static extern string Address(Target target, [UnsafeAccessorType("Target*")] void* address);
    [UnsafeAccessor(Method)] [return: UnsafeAccessorType("Target")] static extern object Gives(Target target);
    [UnsafeAccessor(Method)] [return: UnsafeAccessorType("System.String&")] static extern ref object Variable(Target target);
    [UnsafeAccessor(Method, Name = "Takes")] static extern string NamedButTyped(Target target, [UnsafeAccessorType("Target")] Target other);
    [UnsafeAccessor(Method, Name = "Number")] static extern string NamedValue(Target target, [UnsafeAccessorType("System.Int32")] object value);
    [UnsafeAccessor(StaticMethod, Name = "Static")] static extern string NamedMissing([UnsafeAccessorType("Missing")] object target);
    [UnsafeAccessor(StaticMethod, Name = "Static")] static extern string NamedElsewhere([UnsafeAccessorType("Target, Missing")] object target);
    [UnsafeAccessor(StaticMethod, Name = "Static")] static extern string NamedClosed([UnsafeAccessorType("Cell`1[[System.Int32]]")] object target);
}
static class Open<T>
{
    [UnsafeAccessor(Constructor)] static extern Cell<T> Create(T item);
    [UnsafeAccessor(Constructor)] static extern Cell<T> CreateFromNumber(int item);
    [UnsafeAccessor(Field, Name = "item")] static extern ref T Item(Cell<T> cell);
    [UnsafeAccessor(Field, Name = "count")] static extern ref T CountAsItem(Cell<T> cell);
    [UnsafeAccessor(StaticField, Name = "shared")] static extern ref T Shared(Cell<T> cell);
    [UnsafeAccessor(Method, Name = "Which")] static extern string Text(Cell<T> cell, string value);
    [UnsafeAccessor(Method, Name = "Which")] static extern string Own<U>(Cell<T> cell, U value);
    [UnsafeAccessor(Method, Name = "Which")] static extern string Outer<U>(Cell<T> cell, T value);
    [UnsafeAccessor(StaticMethod)] static extern string Static(Cell<T> cell);
    [UnsafeAccessor(StaticMethod, Name = "Static")] static extern string OfPlain(Target target);
}
static class Swapped<T, U>
{
    [UnsafeAccessor(Method, Name = "Take")] static extern string First(Two<T, U> two, T value);
    [UnsafeAccessor(Method, Name = "Take")] static extern string Second(Two<T, U> two, U value);
    [UnsafeAccessor(Field, Name = "first")] static extern ref U Wrong(Two<U, T> two);
    [UnsafeAccessor(StaticMethod)] static extern string Static(Cell<T> cell);
}
static class Limited<T> where T : class { [UnsafeAccessor(Method)] static extern string Run(ForClasses<T> target); }
static class Loose<T> { [UnsafeAccessor(Method)] static extern string Run(ForClasses<string> target); }
static class Named
{
    [UnsafeAccessor(Method)] public static extern string Replace(Target target, [UnsafeAccessorType("System.String&")] ref object value);
    [UnsafeAccessor(Method)] public static extern string Many<U>(Target target, [UnsafeAccessorType("System.Collections.Generic.List`1[[!!0]]")] object list);
}
static class Named<T> { [UnsafeAccessor(Method, Name = "get_Count")] public static extern int Count([UnsafeAccessorType("System.Collections.Generic.List`1[[!0]]")] object list); }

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
