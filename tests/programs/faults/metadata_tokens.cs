// Checks tokens beyond the metadata, and access to the raw metadata.

var module = typeof(Program).Module;

Check("string beyond the heap", () => module.ResolveString(0x70FFFFF0));
Check("type from a method token", () => module.ResolveType(0x06000001));
Check("raw metadata", () => { unsafe { return System.Reflection.Metadata.AssemblyExtensions.TryGetRawMetadata(module.Assembly, out _, out _); } });

static partial class Program
{
    static void Check(string name, Func<object> check)
    {
        try { Console.WriteLine($"{name}: {check()}"); }
        catch (Exception error) { Console.WriteLine($"{name}: throws {error.GetType().Name}"); }
    }
}
