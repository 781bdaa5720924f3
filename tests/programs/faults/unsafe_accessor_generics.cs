// Checks UnsafeAccessor overloads that collide once a type is instantiated, and accessors that must be refused.
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.UnsafeAccessorKind;

Check("overload on the parameter", () => Keys<int>.Which(Keys<int>.Create(1), 2) + Keys<int>.WhichInt(Keys<int>.Create(1), 2));
Check("overload with no collision", () => Keys<long>.Which(Keys<long>.Create(1), 2) + Keys<long>.WhichInt(Keys<long>.Create(1), 2));
Check("constraint matches", () => Keys<int>.Limited<string>(Keys<int>.Create(1)));
Check("constraint missing", () => Keys<int>.Unlimited<string>(Keys<int>.Create(1)));
Check("closed signature for a generic field", () => Keys.Closed(Keys<int>.Create(1)));
Check("struct by value", () => Keys.XByValue(new Point()));
Check("abstract constructor", () => Keys.CreateAbstract());

class Cell<T> { T item; static int count; Cell(T item) => this.item = item; (T, U) Pair<U>(U u) => (item, u); string Which(T t) => "T"; string Which(int n) => "int"; string Limited<U>() where U : class => typeof(U).Name; }
abstract class Abstract { }
struct Point { int x; void Move() => x++; }
static class Keys<T>
{
    [UnsafeAccessor(Constructor)] public static extern Cell<T> Create(T item);
    [UnsafeAccessor(Method)] public static extern string Which(Cell<T> c, T t);
    [UnsafeAccessor(Method, Name = "Which")] public static extern string WhichInt(Cell<T> c, int n);
    [UnsafeAccessor(Method)] public static extern string Limited<U>(Cell<T> c) where U : class;
    [UnsafeAccessor(Method, Name = "Limited")] public static extern string Unlimited<U>(Cell<T> c);
}
static class Keys
{
    [UnsafeAccessor(Field, Name = "item")] public static extern ref int Closed(Cell<int> c);
    [UnsafeAccessor(Field, Name = "x")] public static extern ref int XByValue(Point p);
    [UnsafeAccessor(Constructor)] public static extern Abstract CreateAbstract();
}

static partial class Program
{
    static void Check(string name, Func<object> check)
    {
        try { Console.WriteLine($"{name}: {check()}"); }
        catch (Exception error) { Console.WriteLine($"{name}: throws {error.GetType().Name}"); }
    }
}
