// Checks delegates that CreateDelegate must refuse.
using System.Reflection;

static MethodInfo Of<T>(string name) => typeof(T).GetMethod(name);

Check("open virtual", () => Of<Base>("Who").CreateDelegate<Func<Base, string>>()(new Derived()));
Check("open type by name", () => Delegate.CreateDelegate(typeof(Action), typeof(Generic<>), "Run"));
Check("open type by method", () => typeof(Generic<>).GetMethod("Run").CreateDelegate<Action>());

class Generic<T> { public static void Run() { } }
class Base { public virtual string Who() => "base"; }
class Derived : Base { public override string Who() => "derived"; }

static partial class Program
{
    static void Check(string name, Func<object> check)
    {
        try { Console.WriteLine($"{name}: {check()}"); }
        catch (Exception error) { Console.WriteLine($"{name}: throws {error.GetType().Name}"); }
    }
}
