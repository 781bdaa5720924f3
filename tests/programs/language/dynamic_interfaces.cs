// test always jit: it folds casts that the interpreter runs
// test run -X jit.background=false: deopt.frames_shared > 0
// IDynamicInterfaceCastable where a compiler is tempted to fold, hoist or devirtualize, and where the object misbehaves.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

// One class implements the interface until the loop is hot, and then one that casts dynamically appears under it.
Check("sole target", () =>
{
    int sum = 0;
    for (int i = 0; i < 30_000; i++) sum += Next(i).Get();
    return sum;
});
Check("exact class", () => ((object)new Proxy(typeof(ITwo)) is INumber, (object)new Proxy(null) is INumber, ((INumber)(object)new Proxy(typeof(ITwo))).Get(), Is<Proxy, INumber>(new(typeof(ITwo)))));
Check("the first object answers for its class", () =>
{
    INumber[] numbers = [(INumber)(object)new Proxy(typeof(ITwo)), (INumber)(object)new Proxy(typeof(IThree))];
    int sum = 0;
    for (int i = 0; i < 2_000; i++) sum += numbers[i & 1].Get();
    return sum;
});
Check("asked each time", () =>
{
    var proxy = new Proxy(typeof(ITwo));
    object[] objects = [proxy, "text"];
    long seen = 0;
    for (int i = 0; i < 200; i++) seen += proxy.Asked + (objects[i & 1] is INumber ? proxy.Asked : 0);
    return (seen, proxy.Asked);
});
Check("changes its mind", () =>
{
    var proxy = new Proxy(null);
    int passed = 0;
    for (int i = 0; i < 200; i++)
    {
        proxy.Body = i % 4 == 3 ? typeof(ITwo) : null;
        passed += (Is<object, INumber>(proxy) ? 1 : 0) + (Is<object, IEnumerable<object>>(proxy) ? 1 : 0) + (Is<object, IList<int>>(proxy) ? 1 : 0);
    }
    return passed;
});
Check("not asked", () => { var proxy = new Proxy(null); return (Is<object, One>(proxy), Is<object, IDynamicInterfaceCastable>(proxy), Is<object, int[]>(proxy), proxy.Asked); });
Check("own interface first", () => ((INumber)new OwnNumber()).Get());
Check("struct", () => Is<object, INumber>(new ValueProxy()));
Check("constrained", () => Call((INumber)(object)new Proxy(typeof(IThree))));
Check("default method", () => ((INumber)(object)new Proxy(typeof(IThree))).Twice());
Check("open delegate", () => new Func<INumber, int>(number => number.Get())((INumber)(object)new Proxy(typeof(ITwo))));
Check("generic implementation", () => ((IName<long>)(object)new Proxy(typeof(INameOf<long>))).Name<byte>());
Check("array", () => { var numbers = new INumber[2]; numbers.SetValue(new Proxy(typeof(ITwo)), 0); Array.Copy(new object[] { new Proxy(typeof(IThree)) }, 0, numbers, 1, 1); return numbers[0].Get() + numbers[1].Get(); });
Check("is throws", () => (object)new Angry() is INumber);
Check("cast throws", () => (INumber)(object)new Angry());
Check("no implementation", () => { var proxy = new Proxy(typeof(ITwo)); var other = (IOther)(object)proxy; proxy.Body = null; return other.Get(); });
foreach (Type body in new[] { typeof(One), typeof(IUnmarked), typeof(ITwo), typeof(IEmpty), typeof(IBoth), typeof(ILeft) })
    Check($"implemented by {body.Name}", () => ((IOther)(object)new Proxy(body)).Get());

[MethodImpl(MethodImplOptions.NoInlining)] static INumber Next(int i) => i < 25_000 ? new One() : (INumber)(object)new Proxy(typeof(ITwo));
static bool Is<TFrom, TTo>(TFrom value) => value is TTo;
static int Call<T>(T number) where T : INumber => number.Get();

interface INumber { int Get(); int Twice() => 2 * Get(); }
interface IOther { int Get(); }
interface IName<T> { string Name<U>(); }
sealed class One : INumber { public int Get() => 1; }
[DynamicInterfaceCastableImplementation] interface ITwo : INumber { int INumber.Get() => 2; }
[DynamicInterfaceCastableImplementation] interface IThree : INumber { int INumber.Get() => 3; }
[DynamicInterfaceCastableImplementation] interface ILeft : IOther { int IOther.Get() => 6; }
[DynamicInterfaceCastableImplementation] interface IRight : IOther { int IOther.Get() => 7; }
[DynamicInterfaceCastableImplementation] interface IBoth : ILeft, IRight;
[DynamicInterfaceCastableImplementation] interface IEmpty : IOther;
[DynamicInterfaceCastableImplementation] interface INameOf<T> : IName<T> { string IName<T>.Name<U>() => typeof(T).Name + typeof(U).Name; }
interface IUnmarked : IOther { int IOther.Get() => 4; }

sealed class Proxy(Type body) : IDynamicInterfaceCastable
{
    public Type Body = body;
    public int Asked;
    public bool IsInterfaceImplemented(RuntimeTypeHandle face, bool mustThrow) => ++Asked > 0 && Body is not null;
    public RuntimeTypeHandle GetInterfaceImplementation(RuntimeTypeHandle face) => Body?.TypeHandle ?? default;
}

class Angry : IDynamicInterfaceCastable
{
    public bool IsInterfaceImplemented(RuntimeTypeHandle face, bool mustThrow) => throw (mustThrow ? new FormatException() : new TimeoutException());
    public RuntimeTypeHandle GetInterfaceImplementation(RuntimeTypeHandle face) => throw new NotImplementedException();
}

class OwnNumber : Angry, INumber { public int Get() => 5; }

struct ValueProxy : IDynamicInterfaceCastable
{
    public bool IsInterfaceImplemented(RuntimeTypeHandle face, bool mustThrow) => true;
    public RuntimeTypeHandle GetInterfaceImplementation(RuntimeTypeHandle face) => typeof(ITwo).TypeHandle;
}

static partial class Program
{
    static void Check(string name, Func<object> check) => Console.WriteLine($"{name}: {Outcome(check)}");

    static string Outcome(Func<object> check)
    {
        try { return check()?.ToString() ?? "null"; }
        catch (Exception error) { return $"throws {error.GetType().Name} {error.InnerException?.GetType().Name}".TrimEnd(); }
    }
}
