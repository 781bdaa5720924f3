// Finding types and members by token and by name, with tokens and names of every wrong kind.
using System.Reflection;
using System.Reflection.Metadata;

Module module = typeof(Outer).Module;
foreach (int table in new[] { 0, 1, 2, 4, 6, 0xA, 0x11, 0x1B, 0x2A, 0x2B, 0x70, 0xFF })
    foreach (int row in new[] { 1, 0xFFFFF0 })
    {
        int token = table << 24 | row;
        Func<object>[] asks = [() => module.ResolveType(token), () => module.ResolveMethod(token), () => module.ResolveField(token), () => module.ResolveMember(token), () => module.ResolveString(token), () => module.ResolveSignature(token),
            () => module.ModuleHandle.ResolveTypeHandle(token), () => module.ModuleHandle.ResolveMethodHandle(token), () => module.ModuleHandle.ResolveFieldHandle(token)];
        Console.WriteLine($"{token:x8} " + string.Join(" ", asks.Select(ask => Outcome(() => ask() is null ? "null" : "ok").Replace("throws ", "").Replace("Exception", "").Replace(' ', '/'))));
    }
Check("global type", () => module.ResolveType(0x02000001));
Check("const by token", () => module.ResolveField(typeof(Generic<>).GetField("Constant").MetadataToken));
Check("generic by token", () => module.ResolveMethod(typeof(Generic<>).GetMethod("Run").MetadataToken, [typeof(int)], null).DeclaringType);
Check("generic field by token", () => module.ResolveField(typeof(Generic<>).GetField("Item").MetadataToken, [typeof(int)], null));
Check("generic handle by token", () => module.ModuleHandle.ResolveMethodHandle(typeof(Generic<>).GetMethod("Run").MetadataToken, [typeof(int).TypeHandle], null) == typeof(Generic<>).GetMethod("Run").MethodHandle);
Check("generic field handle by token", () => module.ModuleHandle.ResolveFieldHandle(typeof(Generic<>).GetField("Item").MetadataToken, [typeof(int).TypeHandle], null) == typeof(Generic<>).GetField("Item").FieldHandle);
Check("raw", () => { unsafe { module.Assembly.TryGetRawMetadata(out byte* blob, out int length); var metadata = new ReadOnlySpan<byte>(blob, length); return (metadata.StartsWith("BSJB"u8), metadata.IndexOf(module.ModuleVersionId.ToByteArray()) > 0); } });
Check("module", () => (module.MetadataToken, module.MDStreamVersion, module.GetMethods().Length, module.GetFields().Length, module.IsResource(), module.Assembly.GetForwardedTypes().Length, module.Assembly.IsFullyTrusted, module.Assembly.ReflectionOnly));
Check("tokens", () => (typeof(int[,]).GetMethod("Get").MetadataToken, typeof(int[]).MetadataToken));

string[] names =
[
    "System.Int32, System.Runtime, Version=10.0", "System.Int32, System.Runtime, Version=10.0.0.1", "System.Int32, System.Runtime, Version=10.1",
    "System.Int32, System.Runtime, Version=65535.0.0.0", "System.Int32, System.Private.CoreLib, Version=99.0.0.0",
    "System.Int32, mscorlib, Version=4.0.0.0", "System.Int32, mscorlib, Version=99.0.0.0", "System.Int32, netstandard",
    "System.Int32, System.Runtime, PublicKeyToken=0123456789abcdef", "System.Int32, System.Runtime, PublicKeyToken=null",
    "System.Int32, System.Runtime, Culture=fr", "System.Int32, System.Runtime, Culture=neutral", "System.Int32, system.runtime",
    "system.int32, System.Runtime", "system.environment+specialfolder, System.Runtime", "System.Int32, System.Runtime.dll",
    "System.Int32, System.Runtime\0x", "Outer, reflection_lookup, Version=1.0.0.0", "Outer, reflection_lookup, Version=0.0.0.0",
    "Outer, Cilica.Overlay", "Outer+Inner\0x", "Outer\0x+Inner", "\0", "outer+inner", "Outer.Inner", "Outer+", "+Inner", ".Outer", "Outer.",
    "System..Int32", " Outer", "Outer ", "Outer+ Inner", "", "Outer[]", "Outer[*]", "Outer[,]*&", "Outer&&", "Outer&[]", "Outer&*",
    "Outer[" + new string(',', 32) + "]", "System.Void[]", "System.Void*", "System.Void&", "System.TypedReference[]", "System.TypedReference&",
    "System.TypedReference*", "System.Span`1[System.Int32][]", "Generic`1", "Generic`1[]", "Generic`1[Outer]", "Generic`1[[Outer]]",
    "Generic`1[Outer,Outer]", "Generic`1[Missing]", "Generic`1[[Outer, Missing]]", "Generic`1[System.Void]", "Generic`1[Outer*]",
    "Generic`1[Generic`1]", "Outer[Outer]", "Outer[", "Outer]", "Ou\\ter", "Outer\\+Inner", "<Module>", "<module>", "System.__Canon", "Outer\ud800",
    "Ünï", "üNÏ", "!0", "System.Uri", "System.Linq.Enumerable", new string('x', 2000),
];
foreach (string name in names)
    Console.WriteLine($"{new string(name.Take(80).Select(c => c is < ' ' or > '\u1000' ? '?' : c).ToArray())}: " + string.Join(" | ", Outcome(() => Type.GetType(name, false)), Outcome(() => Type.GetType(name, true)), Outcome(() => Type.GetType(name, false, true)), Outcome(() => module.Assembly.GetType(name, true))));
Say("missing type", () => Type.GetType("No.Such", true));
Say("higher version", () => Assembly.Load("System.Runtime, Version=99.0.0.0"));

static void Say(string name, Func<object> check) { try { Console.WriteLine($"{name}: {check()}"); } catch (Exception e) { Console.WriteLine($"{name}: {e.GetType().Name} {e.Message.Trim()}"); } }

class Outer { public class Inner; }
class Ünï;
class Generic<T> { public const int Constant = 1; public T Item; public static void Run() { } }

static partial class Program
{
    static void Check(string name, Func<object> check) => Console.WriteLine($"{name}: {Outcome(check)}");

    static string Outcome(Func<object> check)
    {
        try { return check()?.ToString() ?? "null"; }
        catch (Exception error) { return $"throws {error.GetType().Name} {error.InnerException?.GetType().Name}".TrimEnd(); }
    }
}
