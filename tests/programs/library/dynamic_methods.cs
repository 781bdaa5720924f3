// test skip aot-only aot-only-gc-stress pi4-aot-only: it has no dynamic code
// test long --mode tiered -X jit.background=false: emit.methods >= 20, jit.osr_entries >= 1, deopt.guards >= 1
// DynamicMethod: every kind of token, exception blocks, delegates of each shape, invalid IL, traces, and hot code.

using System.Diagnostics;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using static System.Reflection.Emit.OpCodes;

const BindingFlags Hidden = BindingFlags.NonPublic | BindingFlags.Instance | BindingFlags.Static;
Console.WriteLine(RuntimeFeature.IsDynamicCodeSupported);

// Locals, labels and a loop that is hot enough to be replaced on the stack.
var sum = Make("Sum", typeof(long), [typeof(int)], il =>
{
    LocalBuilder total = il.DeclareLocal(typeof(long));
    Label top = il.DefineLabel();
    il.MarkLabel(top);
    il.Emit(Ldloc, total); il.Emit(Ldarg_0); il.Emit(Conv_I8); il.Emit(Add); il.Emit(Stloc, total);
    il.Emit(Ldarg_0); il.Emit(Ldc_I4_1); il.Emit(Sub); il.Emit(Dup); il.Emit(Starg_S, (byte)0); il.Emit(Brtrue, top);
    il.Emit(Ldloc, total);
});
Console.WriteLine($"{sum.CreateDelegate<Func<int, long>>()(100_000)} {sum.Invoke(null, [10])}");

// Private members of a generic type, a generic method, a constructor, a struct local and each kind of handle.
var peek = Make("Peek", typeof(string), [typeof(Vault<string>), typeof(int)], il =>
{
    LocalBuilder pair = il.DeclareLocal(typeof(KeyValuePair<string, int[,]>));
    il.Emit(Ldarg_0); il.Emit(Ldfld, typeof(Vault<string>).GetField("secret", Hidden)!);
    il.Emit(Ldarg_1); il.Emit(Ldarg_1); il.Emit(Newobj, typeof(int[,]).GetConstructor([typeof(int), typeof(int)])!);
    il.Emit(Newobj, pair.LocalType.GetConstructors()[0]); il.Emit(Stloc, pair);
    il.Emit(Ldloca, pair); il.Emit(Constrained, pair.LocalType); il.Emit(Callvirt, typeof(object).GetMethod("ToString")!);
    il.Emit(Ldstr, "é\0!"); il.Emit(Ldtoken, typeof(List<>)); il.Emit(Ldtoken, typeof(Vault<int>).GetField("secret", Hidden)!);
    il.Emit(Ldtoken, typeof(Math).GetMethod("Cbrt")!);
    il.Emit(Call, typeof(Vault<string>).GetMethod("Describe", Hidden)!.MakeGenericMethod(typeof(Guid)));
});
Console.WriteLine(peek.CreateDelegate<Func<Vault<string>, int, string>>()(new("open"), 2));
var closed = peek.CreateDelegate<Func<int, string>>(new Vault<string>("closed"));
Console.WriteLine($"{closed(1)} {closed.Method == peek} {closed.Target} {closed.Method.DeclaringType is null} {peek}");
Try("wrong delegate", () => peek.CreateDelegate<Func<string>>());

var literal = Make("Literal", typeof(object), [], il => il.Emit(Ldstr, "once")).CreateDelegate<Func<object>>();
Console.WriteLine($"{literal() == literal()} {literal() == (object)"once"} {literal.Equals(literal.Method.CreateDelegate<Func<object>>())}");

// ref parameters, by delegate and by reflection.
var swap = Make("Swap", null, [typeof(decimal).MakeByRefType(), typeof(decimal).MakeByRefType()], il =>
{
    il.Emit(Ldarg_0); il.Emit(Ldarg_1); il.Emit(Ldobj, typeof(decimal));
    il.Emit(Ldarg_1); il.Emit(Ldarg_0); il.Emit(Ldobj, typeof(decimal));
    il.Emit(Stobj, typeof(decimal)); il.Emit(Stobj, typeof(decimal));
});
decimal left = 1.5m, right = 2.5m;
swap.CreateDelegate<Swapper>()(ref left, ref right);
object[] boxes = [3m, 4m];
swap.Invoke(null, boxes);
Console.WriteLine($"{left} {right} {boxes[0]} {boxes[1]}");

// A filter, a catch, a fault and a finally.
var guarded = Make("Guarded", null, [typeof(Action)], il =>
{
    il.BeginExceptionBlock();
    il.BeginExceptionBlock();
    il.Emit(Ldarg_0); il.Emit(Callvirt, typeof(Action).GetMethod("Invoke")!);
    il.BeginFaultBlock();
    il.EmitWriteLine("  fault");
    il.EndExceptionBlock();
    il.BeginExceptFilterBlock();
    il.EmitWriteLine("  filter");
    il.Emit(Isinst, typeof(FormatException)); il.Emit(Ldnull); il.Emit(Cgt_Un);
    il.BeginCatchBlock(null);
    il.Emit(Pop); il.EmitWriteLine("  filtered");
    il.BeginCatchBlock(typeof(ArithmeticException));
    il.Emit(Pop); il.EmitWriteLine("  caught");
    il.BeginFinallyBlock();
    il.EmitWriteLine("  finally");
    il.EndExceptionBlock();
}).CreateDelegate<Action<Action>>();
guarded(() => { });
guarded(() => throw new FormatException());
guarded(() => throw new OverflowException());
try { guarded(() => throw new TimeoutException()); }
catch (TimeoutException error)
{
    Console.WriteLine(error.StackTrace!.Split('\n').Single(line => line.Contains("Guarded")));
    Console.WriteLine(new StackTrace(error).GetFrame(1)!.GetMethod() == guarded.Method);
}
try { Make("Thrower", null, [], il => il.ThrowException(typeof(RankException))).CreateDelegate<Action>()(); }
catch (RankException error) { Console.WriteLine(error.TargetSite!.Name); }

// Two methods that call each other by tail calls. The second gets its IL after the first has a delegate.
DynamicMethod isOdd = new("IsOdd", typeof(bool), [typeof(int), typeof(string)], typeof(Program).Module),
    isEven = new("IsEven", typeof(bool), [typeof(int), typeof(string)], typeof(Program).Module);
CountDown(isEven, isOdd, true);
var even = isEven.CreateDelegate<Func<int, string, bool>>();
CountDown(isOdd, isEven, false);
Console.WriteLine($"{even(100_001, new('x', 3))} {even(8, "abc")}");

// calli, a pinned local and a switch.
var indirect = Make("Indirect", typeof(int), [typeof(int[]), typeof(int)], il =>
{
    LocalBuilder pinned = il.DeclareLocal(typeof(int).MakeByRefType(), pinned: true);
    Label[] cases = [il.DefineLabel(), il.DefineLabel()];
    il.Emit(Ldarg_0); il.Emit(Ldc_I4_1); il.Emit(Ldelema, typeof(int)); il.Emit(Stloc, pinned);
    il.Emit(Ldarg_1); il.Emit(OpCodes.Switch, cases);
    il.MarkLabel(cases[0]);
    il.Emit(Ldc_I4_M1); il.Emit(Ret);
    il.MarkLabel(cases[1]);
    il.Emit(Ldloc, pinned); il.Emit(Conv_U); il.Emit(Ldind_I4); il.Emit(Ldftn, typeof(Math).GetMethod("Abs", [typeof(int)])!);
    il.EmitCalli(Calli, CallingConventions.Standard, typeof(int), [typeof(int)], null);
}).CreateDelegate<Func<int[], int, int>>();
Console.WriteLine($"{indirect([1, -7], 0)} {indirect([1, -7], 1)}");

// DynamicILInfo: try { local = Parse(argument); } catch (FormatException) { local = -1; } return local;
var raw = new DynamicMethod("Raw", typeof(int), [typeof(string)], typeof(Program));
DynamicILInfo info = raw.GetDynamicILInfo();
var locals = SignatureHelper.GetLocalVarSigHelper();
locals.AddArguments([typeof(int), typeof(List<Guid>)], null, null);
info.SetLocalSignature(locals.GetSignature());
byte[] parse = BitConverter.GetBytes(info.GetTokenFor(typeof(int).GetMethod("Parse", [typeof(string)])!.MethodHandle));
info.SetCode([0x02, 0x28, .. parse, 0x0A, 0xDE, 5, 0x26, 0x15, 0x0A, 0xDE, 0, 0x06, 0x2A], 2);
info.SetExceptions([1, 16, 0, 0, 0, 0, 0, 0, 9, 9, 0, 5, .. BitConverter.GetBytes(info.GetTokenFor(typeof(FormatException).TypeHandle))]);
Console.WriteLine($"{raw.Invoke(null, ["42"])} {raw.Invoke(null, ["forty"])}");

Try("empty", () => new DynamicMethod("Empty", null, null).CreateDelegate<Action>());
Try("underflow", () => Make("Underflow", null, [], il => il.Emit(Pop)).CreateDelegate<Action>()());
Try("no result", () => Make("NoResult", typeof(int), [], il => il.Emit(Nop)).CreateDelegate<Func<int>>()());
Try("no such argument", () => Make("Argument", typeof(int), [], il => il.Emit(Ldarg_3)).Invoke(null, null));
Try("when the delegate is made", () =>
{
    var method = new DynamicMethod("Early", null, null, restrictedSkipVisibility: true);
    method.GetILGenerator().Emit(Add);
    method.CreateDelegate<Action>();
});
foreach (byte[] code in (byte[][])[[0xA6, 0x2A], [0x20, 1], [0x00], [0x2B, 0x40]])
{
    var method = new DynamicMethod("Bytes", null, null, typeof(Program));
    method.GetDynamicILInfo().SetCode(code, 8);
    method.GetDynamicILInfo().SetLocalSignature([0x07, 0]);
    Try(Convert.ToHexString(code), () => method.CreateDelegate<Action>()());
}

// What a dynamic method knows of itself.
foreach (MethodInfo question in (MethodInfo[])[typeof(MethodBase).GetMethod("GetCurrentMethod")!, typeof(Assembly).GetMethod("GetExecutingAssembly")!])
    Console.WriteLine(Make("Asker", typeof(object), [], il => il.Emit(Call, question)).CreateDelegate<Func<object>>()().ToString()!.Split(',')[0]);
Module anonymous = new DynamicMethod("Anonymous", null, null).Module;
Console.WriteLine($"{anonymous.Name} {anonymous.Assembly.FullName}");

// Threads make and drop methods while one of them collects.
int product = 0;
Thread[] makers = [.. Enumerable.Range(0, 3).Select(maker => new Thread(() =>
{
    for (int index = 0; index < 12; index++)
    {
        Interlocked.Add(ref product, Make("Brief", typeof(int), [], il => il.Emit(Ldc_I4, index)).CreateDelegate<Func<int>>()());
        if (maker == 0 && index % 4 == 0) GC.Collect();
    }
}))];
foreach (Thread maker in makers) maker.Start();
foreach (Thread maker in makers) maker.Join();
Console.WriteLine(product);

// A hot call site inlines the one method that it has met, and then meets others.
Func<int, int>[] adders = [.. Enumerable.Range(1, 3).Select(step => Make("Add" + step, typeof(int), [typeof(object), typeof(int)], il =>
{
    il.Emit(Ldarg_1); il.Emit(Ldc_I4, step); il.Emit(Add);
}).CreateDelegate<Func<int, int>>(null))];
Console.WriteLine(string.Join(' ', adders.Select(adder => Repeat(adder, 30_000))));

[MethodImpl(MethodImplOptions.NoInlining)]
static int Repeat(Func<int, int> step, int times)
{
    int value = 0;
    for (int turn = 0; turn < times; turn++) value = step(value);
    return value;
}

static void CountDown(DynamicMethod method, DynamicMethod other, bool atZero)
{
    ILGenerator il = method.GetILGenerator();
    Label more = il.DefineLabel();
    il.Emit(Ldarg_0); il.Emit(Brtrue, more);
    il.Emit(Ldarg_1); il.Emit(Callvirt, typeof(string).GetMethod("get_Length")!); il.Emit(Ldc_I4, atZero ? 3 : 0); il.Emit(Ceq); il.Emit(Ret);
    il.MarkLabel(more);
    il.Emit(Ldarg_0); il.Emit(Ldc_I4_1); il.Emit(Sub); il.Emit(Ldarg_1); il.Emit(Tailcall); il.Emit(Call, other); il.Emit(Ret);
}

static DynamicMethod Make(string name, Type? result, Type[] parameters, Action<ILGenerator> write)
{
    var method = new DynamicMethod(name, result, parameters, typeof(Program), skipVisibility: true);
    write(method.GetILGenerator());
    method.GetILGenerator().Emit(Ret);
    return method;
}

static void Try(string what, Action action)
{
    try { action(); Console.WriteLine(what + ": no error"); }
    catch (Exception error) { Console.WriteLine($"{what}: {error.GetType().Name} {error.InnerException?.GetType().Name}"); }
}

delegate void Swapper(ref decimal left, ref decimal right);

class Vault<T>(T value)
{
    readonly T secret = value;

    static string Describe<U>(string pair, string text, RuntimeTypeHandle type, RuntimeFieldHandle field, RuntimeMethodHandle method) =>
        $"{pair} {text.Length} {Type.GetTypeFromHandle(type)} {FieldInfo.GetFieldFromHandle(field, typeof(Vault<int>).TypeHandle)} "
        + $"{MethodBase.GetMethodFromHandle(method)} {typeof(U).Name}";
}
