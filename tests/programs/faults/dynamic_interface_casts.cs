// Checks casts to, and calls through, interfaces that an object claims with IDynamicInterfaceCastable.
using System.Runtime.InteropServices;

object yes = new Shifter(true), no = new Shifter(false);
Check("is", () => (yes is IGreet, no is IGreet, yes is IGreet));
Check("is, when hot", () => Enumerable.Range(0, 20000).Count(i => (i % 4 == 0 ? yes : no) is IGreet));
Check("variant is, then as", () => (yes is ISource<object>, (yes as ISource<object>) != null));
Check("refused cast", () => (IGreet)no);
Check("call", () => ((IGreet)yes).Hello(1));
Check("call, when hot", () => Enumerable.Range(0, 20000).Sum(i => ((IGreet)(i % 2 == 0 ? yes : new Plain())).Hello(1).Length));
Check("generic method", () => ((IGreet)yes).Kind<int>());
Check("generic interface", () => ((ISource<object>)yes).Get());
Check("delegate", () => new Func<int, string>(((IGreet)yes).Hello)(2));
Check("array store", () => { object[] all = new IGreet[1]; all[0] = yes; return all[0] == yes; });
Check("refused array store", () => { object[] all = new IGreet[1]; all[0] = no; return true; });
Check("IsInstanceOfType", () => (typeof(IGreet).IsInstanceOfType(yes), typeof(IGreet).IsAssignableFrom(yes.GetType())));
Check("Invoke", () => typeof(IGreet).GetMethod("Hello").Invoke(yes, [3]));
Check("OfType", () => new[] { yes, no }.OfType<IGreet>().Count());

interface IGreet { string Hello(int n); string Kind<T>(); }
interface ISource<out T> { T Get(); }
sealed class Plain : IGreet { public string Hello(int n) => "plain"; public string Kind<T>() => ""; }
[DynamicInterfaceCastableImplementation] interface IGreetBody : IGreet { string IGreet.Hello(int n) => GetType().Name + n; string IGreet.Kind<T>() => typeof(T).Name; }
[DynamicInterfaceCastableImplementation] interface ISourceBody : ISource<object> { object ISource<object>.Get() => "got"; }
class Shifter(bool agrees) : IDynamicInterfaceCastable
{
    public bool IsInterfaceImplemented(RuntimeTypeHandle face, bool mustThrow) => agrees && (face.Equals(typeof(IGreet).TypeHandle) || face.Equals(typeof(ISource<object>).TypeHandle));
    public RuntimeTypeHandle GetInterfaceImplementation(RuntimeTypeHandle face) => (face.Equals(typeof(IGreet).TypeHandle) ? typeof(IGreetBody) : typeof(ISourceBody)).TypeHandle;
}

static partial class Program
{
    static void Check(string name, Func<object> check)
    {
        try { Console.WriteLine($"{name}: {check()}"); }
        catch (Exception error) { Console.WriteLine($"{name}: throws {error.GetType().Name}"); }
    }
}
