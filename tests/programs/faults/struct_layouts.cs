// Checks sizes of inline arrays, and layouts that must not load.
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static object Load(string name) => Activator.CreateInstance(Type.GetType(name, true)).GetType().Name;

Check("inline sizes", () => (Unsafe.SizeOf<Three<byte>>(), Unsafe.SizeOf<Three<Twelve>>(), Unsafe.SizeOf<Three<Three<short>>>(), Unsafe.SizeOf<Three<(string, byte)>>()));
Check("reference over a number", () => Load("Overlap"));
Check("generic explicit", () => Load("GenericExplicit`1[System.Int32]"));
Check("sequential class on automatic base", () => Load("LateLayout"));
Check("types of the assembly", () => { try { return Assembly.GetExecutingAssembly().GetTypes().Length > 0; } catch (ReflectionTypeLoadException e) { return e.LoaderExceptions.Length + " failed"; } });
Check("array of huge elements", () => Array.CreateInstance(typeof(Huge), 1).Length);

[StructLayout(LayoutKind.Sequential, Size = 12)] struct Twelve { public long A; public int B; }
[StructLayout(LayoutKind.Sequential, Size = 70000)] struct Huge { }
[InlineArray(3)] struct Three<T> { T first; }
[StructLayout(LayoutKind.Explicit)] struct Overlap { [FieldOffset(0)] public string Text; [FieldOffset(0)] public long N; }
[StructLayout(LayoutKind.Explicit)] struct GenericExplicit<T> { [FieldOffset(0)] public T Value; }
class Plain { public int A; }
[StructLayout(LayoutKind.Sequential)] class LateLayout : Plain { public int B; }

static partial class Program
{
    static void Check(string name, Func<object> check)
    {
        try { Console.WriteLine($"{name}: {check()}"); }
        catch (Exception error) { Console.WriteLine($"{name}: throws {error.GetType().Name}"); }
    }
}
