// Checks type names with an assembly version, and with a NUL.

static object Find(string name) => Type.GetType(name, true);

Check("lower version", () => Find("System.Int32, System.Runtime, Version=4.0.0.0"));
Check("higher version", () => Find("System.Int32, System.Runtime, Version=99.0.0.0"));
Check("name ended by NUL", () => Find("Outer\0x"));

class Outer;

static partial class Program
{
    static void Check(string name, Func<object> check)
    {
        try { Console.WriteLine($"{name}: {check()}"); }
        catch (Exception error) { Console.WriteLine($"{name}: throws {error.GetType().Name}"); }
    }
}
