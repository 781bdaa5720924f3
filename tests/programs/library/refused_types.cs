// Layouts that C# accepts and .NET refuses, met by name, by code and through GetTypes; and sizes at the edge of the rules.
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.Runtime.InteropServices.LayoutKind;

string[] names =
[
    "SharedReference", "Overlap", "Misaligned", "PartlyOverlapped", "OverlappedInside", "BesideInside", "OverlappedPadding", "OverlappedClass", "PointerOverlap", "SharedPointer", "PointerOverObject", "MisalignedPointer",
    "SpanOverlap", "SpanLength", "GenericExplicit`1", "GenericExplicit`1[System.Int32]", "Generic`1+Explicit", "LateLayout", "LateExplicit", "EarlyLayout", "HoldsOverlap", "RefersToOverlap", "StaticOverlap", "HeirOfOverlap",
    "OpenHolder`1", "Overlap[]", "Overlap*", "Generic`1[Overlap]", "Wide[]", "Widest[]", "Wide[,]", "Generic`1[Wide]", "TooLong", "Three`1[Longest]", "FarOffset",
];
foreach (string name in names) Check(name, () => Type.GetType(name, true).Name);
Check("without throwing", () => Type.GetType("Overlap", false));
Check("nested", () => typeof(Generic<>).GetNestedTypes().Length);
Check("MakeGenericType", () => typeof(Three<>).MakeGenericType(typeof(Longest)));
Check("MakeArrayType", () => typeof(Wide).MakeArrayType());

Check("new", () => Code.New());
Check("local", () => Code.Local());
Check("typeof", () => Code.TypeOf());
Check("static method", () => Code.StaticMethod());
Check("type test", () => Code.Test(""));
Check("array", () => Code.Array());
Check("array in generic code", () => new List<Wide>(1).Capacity);

try { Assembly.GetExecutingAssembly().GetTypes(); }
catch (ReflectionTypeLoadException error)
{
    Console.WriteLine($"{error.Types.Count(type => type is null)} missing, {error.LoaderExceptions.Count(cause => cause is TypeLoadException)} causes; {error.Message.Split('\n')[0]}");
    Console.WriteLine(string.Join(" ", error.Types.Select(type => type?.Name ?? "-").Where(name => name[0] != '<')));
}
Check("exported", () => Assembly.GetExecutingAssembly().GetExportedTypes().Length);

Check("inline sizes", () => (Size<Three<Twelve>>(), Size<Three<Five>>(), Size<Packed<Twelve>>(), Size<Three<Empty>>(), Size<Three<Int128>>(), Size<Three<(long, byte)>>(), Size<AutoThree>()));
Check("inline stride", () => { Three<Twelve> three = default; three[2].B = 7; return (Unsafe.ByteOffset(ref three[0], ref three[1]), three[2].B); });
Check("sizes", () => (Size<Twelve>(), Size<(Twelve, byte)>(), Size<Twelve?>(), Size<AutoBytes>(), Size<AutoMixed>(), Size<AutoNested>(), Size<SmallSize>(), Size<SizedReference>(), Size<PackedReference>(), Size<PackedExplicit>(), Size<ExplicitReference>(), Size<(byte, Int128)>(), Size<(byte, byte, byte)>(), Size<(byte, decimal)>(), Size<HoldsAuto>()));
Check("tuples", () => (Size<(int, int, int)>(), Size<(short, byte)>(), Size<(short, short, short)>(), Size<(Five, Five)>(), Size<(DayOfWeek, DayOfWeek, DayOfWeek)>(), Size<(int, int)?>(), Size<(Guid, Guid)>(), Size<(byte, (byte, byte, byte))>(), Size<(string, Int128)>(), Size<(float, float, float)>(), Size<ValueTuple<Five>>(), Size<(Guid, byte)>(), Size<DateTimeOffset>(), Size<KeyValuePair<byte, DateTime>>(), Size<Three<(byte, byte, byte)>>()));

static int Size<T>() => Unsafe.SizeOf<T>();

static class Code
{
    [MethodImpl(MethodImplOptions.NoInlining)] public static object New() => new LateLayout();
    [MethodImpl(MethodImplOptions.NoInlining)] public static object Local() { GenericExplicit<int> local = default; local.Value = 1; return local.ToString(); }
    [MethodImpl(MethodImplOptions.NoInlining)] public static object TypeOf() => typeof(Overlap);
    [MethodImpl(MethodImplOptions.NoInlining)] public static object StaticMethod() => OverlappedClass.Run();
    [MethodImpl(MethodImplOptions.NoInlining)] public static object Test(object value) => value is LateLayout;
    [MethodImpl(MethodImplOptions.NoInlining)] public static object Array() => new Wide[1];
}

struct Pair { public string Text; public int N; }
[StructLayout(Explicit)] struct SharedReference { [FieldOffset(0)] string text; [FieldOffset(0)] object other; }
[StructLayout(Explicit)] struct Overlap { [FieldOffset(0)] string text; [FieldOffset(0)] long n; }
[StructLayout(Explicit)] struct Misaligned { [FieldOffset(4)] string text; }
[StructLayout(Explicit)] struct PartlyOverlapped { [FieldOffset(8)] string text; [FieldOffset(15)] byte n; }
[StructLayout(Explicit)] struct OverlappedInside { [FieldOffset(0)] Pair pair; [FieldOffset(0)] int n; }
[StructLayout(Explicit)] struct BesideInside { [FieldOffset(0)] Pair pair; [FieldOffset(8)] int n; [FieldOffset(0)] object text; }
[StructLayout(Explicit)] struct OverlappedPadding { [FieldOffset(0)] Wide wide; [FieldOffset(8)] object text; }
[StructLayout(Explicit)] class OverlappedClass { [FieldOffset(0)] string text; [FieldOffset(0)] long n; public static int Run() => 1; }
[StructLayout(Explicit)] ref struct PointerOverlap { [FieldOffset(0)] ref int pointer; [FieldOffset(0)] long n; }
[StructLayout(Explicit)] ref struct SharedPointer { [FieldOffset(0)] ref int pointer; [FieldOffset(0)] ref long other; }
[StructLayout(Explicit)] ref struct PointerOverObject { [FieldOffset(0)] ref int pointer; [FieldOffset(0)] object other; }
[StructLayout(Explicit)] ref struct MisalignedPointer { [FieldOffset(1)] ref int pointer; }
[StructLayout(Explicit)] ref struct SpanOverlap { [FieldOffset(0)] Span<int> span; [FieldOffset(0)] long n; }
[StructLayout(Explicit)] ref struct SpanLength { [FieldOffset(0)] Span<int> span; [FieldOffset(8)] int length; }
[StructLayout(Explicit)] struct GenericExplicit<T> { [FieldOffset(0)] public T Value; }
[StructLayout(Explicit)] struct FarOffset { [FieldOffset(0x7000_0000)] byte far; }
class Generic<T> { [StructLayout(LayoutKind.Explicit)] public struct Explicit { [FieldOffset(0)] int n; } public class Fine; }
public class Plain { int a; }
[StructLayout(Sequential)] class LateLayout : Plain { int b; }
[StructLayout(Explicit)] class LateExplicit : Plain { [FieldOffset(0)] int b; }
[StructLayout(Sequential)] class Ordered { int a; }
[StructLayout(Sequential)] class EarlyLayout : Ordered { int b; }
class HoldsOverlap { Overlap held; }
class RefersToOverlap { OverlappedClass held; Overlap[] many; }
class StaticOverlap { static Overlap held; }
class HeirOfOverlap : OverlappedClass;
class OpenHolder<T> { T item; Overlap held; }
[StructLayout(Sequential, Size = 65536)] struct Wide;
[StructLayout(Sequential, Size = 65535)] struct Widest;
[InlineArray(1 << 26)] struct TooLong { long first; }
[InlineArray(1 << 23)] struct Longest { long first; }

[InlineArray(3)] struct Three<T> { T first; }
[InlineArray(3), StructLayout(Sequential, Pack = 1)] struct Packed<T> { T first; }
[InlineArray(3), StructLayout(Auto)] struct AutoThree { byte first; }
struct Empty;
[StructLayout(Sequential, Size = 12)] struct Twelve { public long A; public int B; }
[StructLayout(Sequential, Size = 5)] struct Five { int a; }
[StructLayout(Auto)] struct AutoBytes { byte a, b, c; }
[StructLayout(Auto)] struct AutoMixed { byte a; int b; byte c; int d; }
[StructLayout(Auto)] struct AutoNested { byte a; Five b; short c; }
struct HoldsAuto { byte a; AutoMixed b; byte c; }
[StructLayout(Sequential, Size = 2)] struct SmallSize { long a; byte b; }
[StructLayout(Sequential, Size = 40)] struct SizedReference { string a; }
[StructLayout(Sequential, Pack = 1)] struct PackedReference { byte a; string b; }
[StructLayout(Explicit, Pack = 2)] struct PackedExplicit { [FieldOffset(1)] long a; }
[StructLayout(Explicit, Size = 20, Pack = 1)] struct ExplicitReference { [FieldOffset(0)] string a; }

static partial class Program
{
    static void Check(string name, Func<object> check) => Console.WriteLine($"{name}: {Outcome(check)}");

    static string Outcome(Func<object> check)
    {
        try { return check()?.ToString() ?? "null"; }
        catch (Exception error) { return $"throws {error.GetType().Name} {error.InnerException?.GetType().Name}".TrimEnd(); }
    }
}
