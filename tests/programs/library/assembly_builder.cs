// test skip aot-only aot-only-gc-stress pi4-aot-only: it has no dynamic code
// test long --mode tiered -X jit.background=false: emit.types >= 12, deopt.frames_shared >= 1
// AssemblyBuilder: classes, structs, enums, delegates, generics, interfaces, overrides, attributes and global members.

using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.Reflection.Emit.OpCodes;

const MethodAttributes Virtual = MethodAttributes.Public | MethodAttributes.Virtual | MethodAttributes.HideBySig;
const MethodAttributes Static = MethodAttributes.Public | MethodAttributes.Static;
AppDomain.CurrentDomain.AssemblyLoad += (_, e) => { if (e.LoadedAssembly.IsDynamic) Console.WriteLine("loaded " + e.LoadedAssembly.FullName); };
var assembly = AssemblyBuilder.DefineDynamicAssembly(new("Made, Version=1.2.3.4"), AssemblyBuilderAccess.Run, [Note("assembly")]);
ModuleBuilder module = assembly.DefineDynamicModule("Made");

// A new override, while a loop that was compiled for the only one is on the stack.
Shape shape = new Square();
long total = 0;
for (int turn = 0; turn < 100_000; turn++) total += (shape = Choose(shape, turn, module)).Sides();
Console.WriteLine($"{total} {shape.GetType().AssemblyQualifiedName} {shape.GetType().BaseType}");

// Two types whose members are defined in turns, and that refer to each other.
TypeBuilder ping = module.DefineType("Games.Ping", TypeAttributes.Public), pong = module.DefineType("Games.Pong", TypeAttributes.Public);
FieldBuilder partner = ping.DefineField("Partner", pong, FieldAttributes.Public), hits = pong.DefineField("Hits", typeof(int), FieldAttributes.Public | FieldAttributes.Static);
MethodBuilder serve = ping.DefineMethod("Serve", Static, typeof(int), [typeof(int)]), answer = pong.DefineMethod("Answer", Static, typeof(int), [typeof(int)]);
ping.DefineField("Score", typeof(long), FieldAttributes.Public);
Body(serve, il =>
{
    Label more = il.DefineLabel();
    il.Emit(Ldarg_0); il.Emit(Brtrue, more); il.Emit(Ldsfld, hits); il.Emit(Ret);
    il.MarkLabel(more);
    il.Emit(Ldarg_0); il.Emit(Call, answer);
});
Body(answer, il => { il.Emit(Ldsfld, hits); il.Emit(Ldc_I4_1); il.Emit(Add); il.Emit(Stsfld, hits); il.Emit(Ldarg_0); il.Emit(Ldc_I4_1); il.Emit(Sub); il.Emit(Call, serve); });
ILGenerator initializer = pong.DefineTypeInitializer().GetILGenerator();
initializer.Emit(Ldc_I4, 100); initializer.Emit(Stsfld, hits); initializer.Emit(Ret);
Type pingType = ping.CreateType();
Try("before its partner is created", () => pingType.GetMethod("Serve")!.Invoke(null, [5]));
Console.WriteLine(pingType.Assembly.GetType("Games.Nobody") is null);
pong.CreateType();
Console.WriteLine($"{pingType.GetMethod("Serve")!.Invoke(null, [5])} {Members(pingType)}");
Console.WriteLine($"{pingType.GetMethod("Serve")!.MetadataToken == serve.MetadataToken} {module.ResolveField(partner.MetadataToken)}");

// class Cell<T> : IComparable<Cell<T>> where T : IComparable<T>, with a property, an event and a generic method.
TypeBuilder cell = module.DefineType("Cell`1", TypeAttributes.Public | TypeAttributes.Sealed);
GenericTypeParameterBuilder t = cell.DefineGenericParameters("T")[0];
t.SetInterfaceConstraints(typeof(IComparable<>).MakeGenericType(t));
Type self = cell.MakeGenericType(t), comparable = typeof(IComparable<>).MakeGenericType(self);
cell.AddInterfaceImplementation(comparable);
FieldInfo content = TypeBuilder.GetField(self, cell.DefineField("content", t, FieldAttributes.Private));
ILGenerator constructor = cell.DefineConstructor(MethodAttributes.Public, CallingConventions.Standard, [t]).GetILGenerator();
constructor.Emit(Ldarg_0); constructor.Emit(Call, typeof(object).GetConstructor([])!);
constructor.Emit(Ldarg_0); constructor.Emit(Ldarg_1); constructor.Emit(Stfld, content); constructor.Emit(Ret);
PropertyBuilder value = cell.DefineProperty("Value", PropertyAttributes.None, t, null);
value.SetGetMethod(Body(cell.DefineMethod("get_Value", MethodAttributes.Public | MethodAttributes.SpecialName, t, null), il => { il.Emit(Ldarg_0); il.Emit(Ldfld, content); }));
value.SetCustomAttribute(Note("property"));
cell.DefineEvent("Changed", EventAttributes.None, typeof(Action)).SetAddOnMethod(
    Body(cell.DefineMethod("add_Changed", MethodAttributes.Public | MethodAttributes.SpecialName, null, [typeof(Action)]), il => il.EmitWriteLine("subscribed")));
MethodInfo compareTo = typeof(IComparable<>).GetMethod("CompareTo")!;
cell.DefineMethodOverride(Body(cell.DefineMethod("Compare", MethodAttributes.Private | MethodAttributes.Virtual | MethodAttributes.Final | MethodAttributes.NewSlot, typeof(int), [self]), il =>
{
    il.Emit(Ldarg_0); il.Emit(Ldflda, content); il.Emit(Ldarg_1); il.Emit(Ldfld, content);
    il.Emit(Constrained, t); il.Emit(Callvirt, TypeBuilder.GetMethod(typeof(IComparable<>).MakeGenericType(t), compareTo));
}), TypeBuilder.GetMethod(comparable, compareTo));
MethodBuilder with = cell.DefineMethod("With", MethodAttributes.Public);
GenericTypeParameterBuilder u = with.DefineGenericParameters("U")[0];
u.SetGenericParameterAttributes(GenericParameterAttributes.NotNullableValueTypeConstraint);
with.SetSignature(typeof(object), null, null, [u, typeof(string)], null, null);
with.DefineParameter(1, ParameterAttributes.None, "other").SetCustomAttribute(Note("parameter"));
with.DefineParameter(2, ParameterAttributes.Optional, "label").SetConstant("none");
Body(with, il =>
{
    il.Emit(Ldarg_0); il.Emit(Ldfld, content); il.Emit(Ldarg_1); il.Emit(Ldarg_2);
    il.Emit(Call, typeof(Tuple).GetMethods().Single(m => m.GetParameters().Length == 3).MakeGenericMethod(t, u, typeof(string)));
});
Type cellType = cell.CreateType(), ofString = cellType.MakeGenericType(typeof(string));
Array cells = Array.CreateInstance(ofString, 3);
foreach (var (index, word) in new[] { "pear", "apple", "fig" }.Index()) cells.SetValue(Activator.CreateInstance(ofString, word), index);
typeof(Array).GetMethods().Single(m => m is { Name: "Sort", IsGenericMethod: true } && m.GetParameters().Length == 1).MakeGenericMethod(ofString).Invoke(null, [cells]);
Console.WriteLine(string.Join(' ', cells.Cast<object>().Select(ofString.GetProperty("Value")!.GetValue)));
Console.WriteLine(ofString.GetMethod("With")!.MakeGenericMethod(typeof(double)).Invoke(cells.GetValue(0), [2.5, Type.Missing]));
ofString.GetEvent("Changed")!.AddEventHandler(cells.GetValue(0), () => { });
Console.WriteLine($"{Members(cellType)} | {cellType.GetInterfaces()[0]} | {cellType.GetGenericArguments()[0].GetGenericParameterConstraints()[0]}");
Try("constraint", () => cellType.MakeGenericType(typeof(object)));

// An enum, a struct with an explicit layout, and a nested type that is created first.
EnumBuilder colour = module.DefineEnum("Colour", TypeAttributes.Public, typeof(byte));
colour.DefineLiteral("Red", (byte)1);
colour.DefineLiteral("Blue", (byte)4);
colour.SetCustomAttribute(new(typeof(FlagsAttribute).GetConstructor([])!, []));
Type colourType = colour.CreateType();
TypeBuilder union = module.DefineType("Union", TypeAttributes.Public | TypeAttributes.Sealed, typeof(ValueType));
union.SetCustomAttribute(new(typeof(StructLayoutAttribute).GetConstructor([typeof(LayoutKind)])!, [LayoutKind.Explicit], [typeof(StructLayoutAttribute).GetField("Size")!], [12]));
union.SetCustomAttribute(new(typeof(SerializableAttribute).GetConstructor([])!, []));
union.SetCustomAttribute(Note("type", DayOfWeek.Friday));
union.DefineField("Whole", typeof(int), FieldAttributes.Public).SetOffset(0);
union.DefineField("Part", colourType, FieldAttributes.Public).SetCustomAttribute(new(typeof(FieldOffsetAttribute).GetConstructors()[0], [1]));
union.DefineField("Limit", typeof(double), FieldAttributes.Public | FieldAttributes.Static | FieldAttributes.Literal).SetConstant(0.25);
Type inner = union.DefineNestedType("Inner", TypeAttributes.NestedPublic).CreateType(), unionType = union.CreateType();
object box = Activator.CreateInstance(unionType)!;
unionType.GetField("Whole")!.SetValue(box, 0x0500);
Console.WriteLine($"{unionType.GetField("Part")!.GetValue(box)} {Marshal.SizeOf(unionType)} {unionType.Attributes} {unionType.GetField("Limit")!.GetValue(null)}");
Console.WriteLine($"{inner} {inner.DeclaringType == unionType} {unionType.GetNestedTypes().Length} {Activator.CreateInstance(inner)}");
ICustomAttributeProvider[] noted = [unionType, unionType.Assembly, cellType.GetProperty("Value")!, cellType.GetMethod("With")!.GetParameters()[0]];
Console.WriteLine(string.Join("; ", noted.SelectMany(it => it.GetCustomAttributes(typeof(NoteAttribute), false))));

// An interface and a delegate type, implemented from a second assembly, which has global members and initial data.
TypeBuilder source = module.DefineType("ISource", TypeAttributes.Public | TypeAttributes.Interface | TypeAttributes.Abstract);
source.DefineMethod("Read", Virtual | MethodAttributes.Abstract | MethodAttributes.NewSlot, typeof(int), [typeof(int).MakeByRefType()]);
TypeBuilder reader = module.DefineType("Reader", TypeAttributes.Public | TypeAttributes.Sealed, typeof(MulticastDelegate));
reader.DefineConstructor(MethodAttributes.Public, CallingConventions.Standard, [typeof(object), typeof(nint)]).SetImplementationFlags(MethodImplAttributes.Runtime);
reader.DefineMethod("Invoke", Virtual, typeof(int), [typeof(int).MakeByRefType()]).SetImplementationFlags(MethodImplAttributes.Runtime);
Type sourceType = source.CreateType(), readerType = reader.CreateType();
ModuleBuilder second = AssemblyBuilder.DefineDynamicAssembly(new("Second"), AssemblyBuilderAccess.Run).DefineDynamicModule("Second");
FieldBuilder data = second.DefineInitializedData("Data", [1, 2, 3, 4], FieldAttributes.Public);
MethodBuilder global = Body(second.DefineGlobalMethod("Global", Static, typeof(int), null), il => { il.Emit(Ldsflda, data); il.Emit(Ldind_I4); });
second.CreateGlobalFunctions();
TypeBuilder table = second.DefineType("Table", TypeAttributes.Public, null, [sourceType]);
Body(table.DefineMethod("Read", Virtual, typeof(int), [typeof(int).MakeByRefType()]), il =>
{
    LocalBuilder result = il.DeclareLocal(typeof(int));
    il.BeginExceptionBlock();
    il.Emit(Call, global); il.Emit(Ldarg_1); il.Emit(Ldind_I4); il.Emit(Div); il.Emit(Stloc, result);
    il.BeginCatchBlock(typeof(DivideByZeroException));
    il.Emit(Pop); il.Emit(Ldc_I4_M1); il.Emit(Stloc, result);
    il.BeginFinallyBlock();
    il.Emit(Ldarg_1); il.Emit(Ldc_I4_7); il.Emit(Stind_I4);
    il.EndExceptionBlock();
    il.Emit(Ldloc, result);
});
Delegate read = Delegate.CreateDelegate(readerType, Activator.CreateInstance(table.CreateType()), sourceType.GetMethod("Read")!);
object[] arguments = [0];
Console.WriteLine($"{read.DynamicInvoke(arguments)} {arguments[0]} {read.DynamicInvoke(1):x} {second.GetMethod("Global")!.Invoke(null, null):x}");
Console.WriteLine($"{read.Method} {read.Method.GetMethodBody()!.ExceptionHandlingClauses[0].CatchType} {read.Method.Module.Assembly.IsDynamic} '{read.Method.Module.Assembly.Location}'");

TypeBuilder lacking = second.DefineType("Lacking", TypeAttributes.Public, null, [sourceType]);
Try("no implementation", () => lacking.CreateType());
Try("sealed base", () => second.DefineType("Sub", TypeAttributes.Public, typeof(Square)).CreateType());
TypeBuilder invalid = second.DefineType("Invalid", TypeAttributes.Public);
Body(invalid.DefineMethod("Run", Static), il => il.Emit(Add));
Try("invalid IL", () => invalid.CreateType().GetMethod("Run")!.Invoke(null, null));
Try("by name", () => Assembly.Load("Made"));

// A struct that a field needs is created on demand.
TypeBuilder late = module.DefineType("Late", TypeAttributes.Public | TypeAttributes.Sealed, typeof(ValueType)), early = module.DefineType("Early", TypeAttributes.Public);
early.DefineField("Field", late, FieldAttributes.Public);
AppDomain.CurrentDomain.TypeResolve += (_, e) => { Console.WriteLine("asked for " + e.Name); return late.CreateType().Assembly; };
Console.WriteLine(Members(early.CreateType()));
Console.WriteLine(string.Join(' ', pingType.Assembly.GetTypes().Select(type => type.Name)));

[MethodImpl(MethodImplOptions.NoInlining)]
static Shape Choose(Shape present, int turn, ModuleBuilder module)
{
    if (turn != 99_990) return present;
    TypeBuilder type = module.DefineType("Shapes.Polygon", TypeAttributes.Public, typeof(Shape));
    Body(type.DefineMethod("Sides", Virtual, typeof(int), null), il => il.Emit(Ldc_I4, 1000));
    return (Shape)Activator.CreateInstance(type.CreateType())!;
}

static MethodBuilder Body(MethodBuilder method, Action<ILGenerator> write)
{
    write(method.GetILGenerator());
    method.GetILGenerator().Emit(Ret);
    return method;
}

static CustomAttributeBuilder Note(string text, object? extra = null) =>
    new(typeof(NoteAttribute).GetConstructors()[0], [text], [typeof(NoteAttribute).GetProperty("Extra")!], [extra ?? typeof(Shape)]);

static string Members(Type type) =>
    string.Join(", ", type.GetMembers(BindingFlags.DeclaredOnly | BindingFlags.Public | BindingFlags.Instance | BindingFlags.Static).Select(member => member.ToString()));

static void Try(string what, Action action)
{
    try { action(); Console.WriteLine(what + ": no error"); }
    catch (Exception error) { Console.WriteLine($"{what}: {error.GetType().Name} {error.InnerException?.GetType().Name}"); }
}

public abstract class Shape
{
    public abstract int Sides();
}

public sealed class Square : Shape
{
    public override int Sides() => 4;
}

public sealed class NoteAttribute(string text) : Attribute
{
    public object? Extra { get; set; }

    public override string ToString() => $"{text} {Extra}";
}
