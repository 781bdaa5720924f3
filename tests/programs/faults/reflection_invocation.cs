// Checks the exception for creating a type that has no parameterless constructor.

Check("create string", () => Activator.CreateInstance(typeof(string)));
Check("create delegate", () => Activator.CreateInstance(typeof(Action)));

static partial class Program
{
    static void Check(string name, Func<object> check)
    {
        try { Console.WriteLine($"{name}: {check()}"); }
        catch (Exception error) { Console.WriteLine($"{name}: throws {error.GetType().Name}"); }
    }
}
