// Reflection over generics: assignability of parameters, constraints, handles across instantiations, and interface maps.
using System.Collections;
using System.Numerics;
using System.Reflection;

Type[] parameters = typeof(Parameters<,,,,,,,,,,,>).GetGenericArguments();
Type[] targets = [typeof(object), typeof(ValueType), typeof(Enum), typeof(Base), typeof(IDisposable), typeof(IComparable), .. parameters[..3]];
foreach (Type parameter in parameters)
{
    string Row(Func<Type, Type> wrap) => string.Concat(targets.Select(target => Mark(() => wrap(target).IsAssignableFrom(wrap(parameter)))));
    string contravariant = string.Concat(targets.Select(target => Mark(() => Of(typeof(IIn<>), parameter).IsAssignableFrom(Of(typeof(IIn<>), target)))));
    string listed = Mark(() => typeof(IList<object>).IsAssignableFrom(parameter.MakeArrayType()));
    Console.WriteLine($"{parameter,-12} {Row(type => type)} {Row(type => Of(typeof(IEnumerable<>), type))} {Row(type => type.MakeArrayType())} {Row(type => type.MakeByRefType())} {contravariant} {listed} "
        + $"{parameter.BaseType} {parameter.IsValueType} {parameter.IsClass} {parameter.IsEnum} {parameter.GetInterfaces().Length}");
}

Type[] generics =
[
    typeof(List<>), typeof(Nullable<>), typeof(NeedsClass<>), typeof(NeedsStruct<>), typeof(NeedsNew<>), typeof(NeedsUnmanaged<>), typeof(NeedsEnum<>), typeof(NeedsDelegate<>),
    typeof(NeedsBase<>), typeof(NeedsComparable<>), typeof(NeedsSelf<>), typeof(NeedsParsable<>), typeof(NeedsStatic<>), typeof(NeedsDefault<>), typeof(NeedsObjects<>), typeof(AllowsRef<>),
];
unsafe
{
    Type[] arguments =
    [
        typeof(int), typeof(int?), typeof(string), typeof(object), typeof(ValueType), typeof(Enum), typeof(DayOfWeek), typeof(void), typeof(int*), typeof(int).MakeByRefType(),
        typeof(delegate*<void>), typeof(Span<int>), typeof(TypedReference), typeof(int[]), typeof(string[]), typeof(Base), typeof(Derived), typeof(Abstract), typeof(Hidden), typeof(Math),
        typeof(Action), typeof(Delegate), typeof(IComparable), typeof(IStatic), typeof(IStaticDone), typeof(IDefault), typeof(AbstractStatic), typeof(INumber<int>), typeof((int, string)),
        typeof(List<>), typeof(Nullable<>), typeof(Span<>), Of(typeof(List<>), parameters[1]), .. parameters,
    ];
    foreach (Type argument in arguments)
    {
        string types = string.Concat(generics.Select(generic => Mark(() => generic.MakeGenericType(argument) is not null)));
        string methods = string.Concat(typeof(Methods).GetMethods(All | BindingFlags.DeclaredOnly).Select(method => Mark(() => method.MakeGenericMethod(argument) is not null)));
        Console.WriteLine($"{types} {methods} {argument}");
    }
}
foreach (var (lower, upper) in new[] { (typeof(int), typeof(int?)), (typeof(int), typeof(object)), (typeof(int?), typeof(ValueType)), (typeof(int?), typeof(IComparable)), (typeof(int[]), typeof(uint[])), (typeof(DayOfWeek), typeof(int)), (typeof(string[]), typeof(IList<object>)) })
    Console.WriteLine($"{lower} below {upper}: {Mark(() => typeof(NeedsBelow<,>).MakeGenericType(lower, upper) is not null)}");
Check("too many arguments", () => typeof(List<>).MakeGenericType(typeof(int), typeof(int)));
Check("not a definition", () => typeof(List<int>).MakeGenericType(typeof(int)));
Check("own parameters", () => typeof(NeedsSelf<>).MakeGenericType(typeof(NeedsSelf<>).GetGenericArguments()) == typeof(NeedsSelf<>));
Check("by name", () => Type.GetType("NeedsClass`1[System.Int32]", false));
Check("by the owner's argument", () => typeof(Holder<Base>).GetMethod("Below").MakeGenericMethod(typeof(Derived)));
Check("against the owner's argument", () => typeof(Holder<Derived>).GetMethod("Below").MakeGenericMethod(typeof(Base)));
Check("in an open owner", () => typeof(Holder<>).GetMethod("Below").MakeGenericMethod(typeof(Base)));

foreach (Type owner in new[] { typeof(Holder<>), typeof(Holder<int>), typeof(Holder<string>), typeof(Heir) })
{
    MethodInfo below = owner.GetMethod("Below"), pair = owner.GetMethod("Pair");
    Type own = pair.GetGenericArguments()[0];
    Check($"{owner} own argument", () => (own.DeclaringType, own.DeclaringMethod.DeclaringType, own.ReflectedType, own == typeof(Holder<>).GetMethod("Pair").GetGenericArguments()[0], own == pair.GetParameters()[1].ParameterType));
    Check("  constraint", () => (below.GetGenericArguments()[0].GetGenericParameterConstraints()[0], below.GetGenericArguments()[0].BaseType));
    Check("  over its own", () => Describe(pair.MakeGenericMethod(own), pair));
    Check("  over its own, constrained", () => Describe(below.MakeGenericMethod(below.GetGenericArguments()), below));
    Check("  over another's", () => Describe(pair.MakeGenericMethod(parameters[0]), pair));
    Check("  closed", () => Describe(pair.MakeGenericMethod(typeof(long)), pair));
    Check("  made twice", () => (pair.MakeGenericMethod(typeof(long)) == pair.MakeGenericMethod(typeof(long)), pair.MakeGenericMethod(own) == pair.MakeGenericMethod(own)));
    Check("  made again", () => pair.MakeGenericMethod(own).MakeGenericMethod(typeof(long)));
    Check("  by handle", () => MethodBase.GetMethodFromHandle(pair.MakeGenericMethod(typeof(long)).MethodHandle, typeof(Holder<object>).TypeHandle));
    Check("  definition by handle", () => MethodBase.GetMethodFromHandle(pair.MethodHandle, typeof(Holder<object>).TypeHandle));
    Check("  by handle alone", () => MethodBase.GetMethodFromHandle(pair.MethodHandle));
    Check("  same definition", () => (typeof(Holder<byte>).GetMemberWithSameMetadataDefinitionAs(pair), pair.HasSameMetadataDefinitionAs(typeof(Holder<byte>).GetMethod("Pair"))));
}
MethodInfo overriding = typeof(Heir).GetMethod("Kind");
Check("base definition", () => (overriding.GetBaseDefinition().DeclaringType, overriding.MakeGenericMethod(typeof(int)).GetBaseDefinition()));
Check("delegate's method", () => Describe(new Func<string>(((Holder<string>)new Heir()).Kind<int>).Method, overriding));
Check("current method", () => Describe((MethodInfo)Holder<int>.Current<long>(), typeof(Holder<>).GetMethod("Current")));

Type[] holders = [typeof(Holder<>), typeof(Holder<int>), typeof(Holder<string>), typeof(Holder<object>), typeof(Holder<(int, string)>), typeof(Holder<(int, int[])>), typeof(Heir), typeof(Base)];
foreach (string name in new[] { "Item", "Shared" })
{
    foreach (Type holder in holders[..^2])
    {
        RuntimeFieldHandle handle = holder.GetField(name).FieldHandle;
        string equal = string.Concat(holders[..^2].Select(other => Mark(() => other.GetField(name).FieldHandle == handle)));
        var found = holders.Select(other => Outcome(() => FieldInfo.GetFieldFromHandle(handle, other.TypeHandle) is var field ? $"{field.FieldType.Name} {field == other.GetField(name)}" : null));
        Console.WriteLine($"{name} of {holder}: {equal} {string.Join(", ", found).Replace("throws ArgumentException", "refused")}");
    }
}
Check("field by handle alone", () => FieldInfo.GetFieldFromHandle(typeof(Holder<string>).GetField("Item").FieldHandle));
Check("field by number", () => FieldInfo.GetFieldFromHandle(RuntimeFieldHandle.FromIntPtr(typeof(Holder<string>).GetField("Item").FieldHandle.Value), typeof(Holder<string>).TypeHandle));
Check("field read through a handle", () => FieldInfo.GetFieldFromHandle(typeof(Holder<string>).GetField("Item").FieldHandle, typeof(Holder<object>).TypeHandle).GetValue(new Holder<object> { Item = 5 }));
Check("field of another instantiation", () => typeof(Holder<string>).GetField("Item").GetValue(new Holder<object>()));

(Type, Type)[] maps =
[
    (typeof(Comparer<int>), typeof(IComparer<int>)), (typeof(Comparer<>), typeof(IComparer)), (typeof(AbstractShape), typeof(IShape)), (typeof(ReabstractedShape), typeof(IShape)), (typeof(Square), typeof(IShape)),
    (typeof(NamelessShape), typeof(IShape)), (typeof(NamedShape), typeof(IShape)), (typeof(NamedShape), typeof(INamed)), (typeof(Point), typeof(IShape)), (typeof(AbstractStatic), typeof(IStatic)),
    (typeof(WithDefault), typeof(IDefault)), (typeof(Source<string>), typeof(ISource<object>)), (typeof(Source<>), typeof(Source<>).GetInterfaces()[0]), (typeof(int[]), typeof(ICloneable)),
    (typeof(int[]), typeof(IList<int>)), (typeof(DayOfWeek), typeof(IComparable)), (typeof(Square), typeof(IDisposable)), (typeof(INamed), typeof(IShape)), (parameters[0], typeof(IShape)),
];
foreach (var (type, contract) in maps)
{
    Check($"map of {type.Name} for {contract.Name}", () =>
    {
        InterfaceMapping map = type.GetInterfaceMap(contract);
        return string.Join(", ", map.InterfaceMethods.Zip(map.TargetMethods, (from, to) => $"{from?.Name} -> {to?.ReflectedType.Name}/{to?.DeclaringType.Name}.{to?.Name}{(to?.IsAbstract == true ? " abstract" : "")}"));
    });
}

static Type Of(Type generic, Type argument) => generic.MakeGenericType(argument);

static string Mark(Func<bool> question)
{
    try { return question() ? "y" : "."; }
    catch (Exception error) { return error.GetType().Name[..1]; }
}

static string Describe(MethodInfo method, MethodInfo definition) =>
    $"{method} {method.ReflectedType} {method.IsGenericMethodDefinition} {method.IsConstructedGenericMethod} {method.ContainsGenericParameters} {method == definition} {method.GetGenericMethodDefinition() == definition}";

class Parameters<TAny, TClass, TStruct, TBase, TFace, TNew, TEnum, TBelowClass, TBelowBase, TBelowNew, TRef, TStatic>
    where TClass : class where TStruct : struct where TBase : Base where TFace : IComparable where TNew : new() where TEnum : Enum
    where TBelowClass : TClass where TBelowBase : TBase where TBelowNew : TNew where TRef : allows ref struct where TStatic : IStatic;
interface IIn<in T> where T : allows ref struct;
class Base : IDisposable { public void Dispose() { } }
class Derived : Base;
abstract class Abstract { public Abstract() { } }
class Hidden { Hidden() { } }
interface IStatic { static abstract int Number(); }
interface IStaticDone : IStatic { static int IStatic.Number() => 1; }
interface IDefault { static virtual int Number() => 2; }
abstract class AbstractStatic : IStatic { public static int Number() => 3; }
class WithDefault : IDefault;

class NeedsClass<T> where T : class;
class NeedsStruct<T> where T : struct;
class NeedsNew<T> where T : new();
class NeedsUnmanaged<T> where T : unmanaged;
class NeedsEnum<T> where T : Enum;
class NeedsDelegate<T> where T : Delegate;
class NeedsBase<T> where T : Base;
class NeedsComparable<T> where T : IComparable;
class NeedsSelf<T> where T : IComparable<T>;
class NeedsParsable<T> where T : IParsable<T>;
class NeedsStatic<T> where T : IStatic;
class NeedsDefault<T> where T : IDefault;
class NeedsObjects<T> where T : IEnumerable<object>;
class AllowsRef<T> where T : allows ref struct;
class NeedsBelow<T, U> where T : U;

static class Methods
{
    public static void Any<T>() { }
    public static void Class<T>() where T : class { }
    public static void Struct<T>() where T : struct { }
    public static void New<T>() where T : new() { }
    public static void Static<T>() where T : IStatic { }
    public static void Ref<T>() where T : allows ref struct { }
}

class Holder<T>
{
    public T Item;
    public static T Shared;
    public T Get() => Item;
    public void Below<U>() where U : T { }
    public void Pair<U>(T first, U second) { }
    public virtual string Kind<U>() => "holder";
    public static MethodBase Current<U>() => MethodBase.GetCurrentMethod();
}
class Heir : Holder<string> { public override string Kind<V>() => "heir"; }

interface IShape { int Area(); string Name() => "shape"; T Scale<T>(T by) => by; }
interface INameless : IShape { abstract string IShape.Name(); }
interface INamed : IShape { string IShape.Name() => "named"; }
abstract class AbstractShape : IShape { public abstract int Area(); }
class Square : AbstractShape { public override int Area() => 1; }
abstract class ReabstractedShape : Square { public abstract override int Area(); }
abstract class NamelessShape : INameless { public int Area() => 0; public abstract string Name(); }
class NamedShape : INamed { int IShape.Area() => 2; }
struct Point : IShape { public int Area() => 0; public T Scale<T>(T by) => by; }
interface ISource<out T> { T Get(); }
class Source<T> : ISource<T> { public T Get() => default; }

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
