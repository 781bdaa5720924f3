// Delegates as function pointers and the reverse, and the conversions of a call through an unmanaged pointer.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;
using Microsoft.Win32.SafeHandles;

unsafe
{
    int bias = 10;
    Step closure = n => n + bias, both = closure + (n => -n);
    Check("closure", () => ((delegate* unmanaged<int, int>)Pointer(closure))(1));
    Check("multicast", () => ((delegate* unmanaged[Cdecl]<int, int>)Pointer(both))(1));
    Check("identity", () => (Pointer(closure) == Pointer(closure), Pointer(closure) == Pointer(both), (object)Delegate<Step>(Pointer(closure)) == closure));
    Check("as another type", () => Delegate<Other>(Pointer(closure))(2));
    Check("generic delegate", () => Pointer(new Func<int>(() => 1)));
    Check("generic type", () => Delegate<Func<int>>(Pointer(closure)));
    Check("no arguments", () => { int calls = 0; ((delegate* unmanaged<void>)Pointer(new Action(() => calls++)))(); return calls; });
    Check("one site, both kinds", () =>
    {
        nint[] targets = [Pointer(closure), (nint)(delegate* unmanaged<int, int>)&C.Twice];
        long sum = 0;
        for (int i = 0; i < 3000; i++) sum += i + ((delegate* unmanaged<int, int>)targets[i % 2])(i);
        return sum;
    });
    Check("many arguments", () =>
        ((delegate* unmanaged<sbyte, double, ushort, float, long, Point, Large, int, int, int, int, byte, Large>)Pointer(
            new Many((a, b, c, d, e, f, g, h, i, j, k, l) => new(a + c + e, (long)(b + d + f.Y), g.C + h + i + j + k + l))))(
            -1, 2.5, 3, 4.5f, 5, new(6, 7), new(8, 9, 10), 11, 12, 13, 14, 200));

    Check("lifetimes", () =>
    {
        WeakReference[] delegates = [.. Enumerable.Range(0, 100).Select(Owner.Abandon)];
        for (int round = 0; round < 2; round++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        // Stacks are scanned conservatively, so a few may linger.
        return (Owner.CallsFromFinalizers > 90, delegates.Count(weak => weak.IsAlive) < 10);
    });

    // From C's side into a delegate.
    Check("text in", () => { fixed (byte* text = "né\0"u8) return Marshal.PtrToStringUni(((delegate* unmanaged<byte*, int, byte, nint>)Pointer(new Describe((text, on, letter) => $"{text} {on} {letter}")))(text, 256, 65)); });
    Check("variables in", () =>
    {
        (int number, int flag, nint text) = (1, 0, 0);
        ((delegate* unmanaged<int*, int*, nint*, void>)Pointer(new Change((ref int number, ref bool flag, out string text) => (number, flag, text) = (number + 1, !flag, "out"))))(&number, &flag, &text);
        return (number, flag, Marshal.PtrToStringUTF8(text));
    });
    Check("array in", () =>
    {
        int* values = stackalloc[] { 1, 2, 3 };
        int length = ((delegate* unmanaged<int*, short, int>)Pointer(new Counted((values, _) => values[1] = values.Length)))(values, 3);
        return (length, values[1]);
    });
    Check("array of no stated size", () => { int value = 5; return ((delegate* unmanaged<int*, int, int>)Pointer(new Sum((values, _) => values.Length)))(&value, 3); });
    Check("structure in", () => ((delegate* unmanaged<RawSwitch, RawSwitch>)Pointer(new Flip(it => new() { On = !it.On, Letter = char.ToUpper(it.Letter) })))(new(0, 97)));
    Check("class in", () => { var raw = new RawSwitch(1, 97); ((delegate* unmanaged<RawSwitch*, void>)Pointer(new Edit(it => it.Letter++)))(&raw); return raw; });
    Check("builder in", () => { byte* text = stackalloc byte[] { 97, 98, 0 }; ((delegate* unmanaged<byte*, void>)Pointer(new Fill(it => it[0] = 'z')))(text); return new string((sbyte*)text); });

    // From a delegate to C's side.
    nint twice = (nint)(delegate* unmanaged<int, int>)&C.Twice;
    Check("wrapper", () => (Delegate<Step>(twice)(4), Pointer(Delegate<Step>(twice)) == twice, Delegate<Step>(twice).Target, Delegate<Step>(twice).DynamicInvoke(5)));
    Check("wrapper in a list", () => (closure + Delegate<Step>(twice))(4));
    Check("text out", () => Delegate<Describe>((nint)(delegate* unmanaged<byte*, int, byte, nint>)&C.Describe)("né", true, 'A'));
    Check("variables out", () =>
    {
        (int number, bool flag) = (1, false);
        Delegate<Change>((nint)(delegate* unmanaged<int*, int*, nint*, void>)&C.Change)(ref number, ref flag, out string text);
        return (number, flag, text);
    });
    nint sum = (nint)(delegate* unmanaged<int*, int, int>)&C.SumAndClear;
    Check("array out", () => { int[] values = [1, 2, 3]; return (Delegate<Sum>(sum)(values, 3), values[2], Delegate<Sum>(sum)(null, 0)); });
    Check("first element out", () => { int[] values = [1, 2, 3]; return (Delegate<SumFrom>(sum)(ref values[1], 2), values[2]); });
    Check("pointer out", () => { int value = 4; return Delegate<SumAt>(sum)(&value, 1); });
    Check("converted array out", () => { bool[] flags = [true, true]; return (Delegate<Count>(sum)(flags, 2), flags[0], Delegate<CountAndClear>(sum)(flags, 2), flags[0]); });
    Check("structure out", () => Delegate<Flip>((nint)(delegate* unmanaged<RawSwitch, RawSwitch>)&C.Flip)(new() { Letter = 'a' }) is var it ? (it.On, it.Letter) : default);
    Check("class out", () => { var it = new SwitchClass { Letter = 'a' }; Delegate<Edit>((nint)(delegate* unmanaged<RawSwitch*, void>)&C.Edit)(it); return it.Letter; });
    Check("plain class out", () => { var it = new PlainClass { First = 1, Second = 2 }; return (Delegate<SumClass>(sum)(it, 2), it.Second); });
    Check("builder out", () => { var text = new StringBuilder("ab", 8); Delegate<Fill>((nint)(delegate* unmanaged<byte*, void>)&C.Fill)(text); return text; });
    Check("callback out", () => Delegate<Apply>((nint)(delegate* unmanaged<delegate* unmanaged<int, int>, int, int>)&C.Apply)(closure, 5));
    nint next = (nint)(delegate* unmanaged<nint, nint>)&C.Next;
    Check("handles out", () => Delegate<Reopen>(next)(new SafeWaitHandle(5, false)).DangerousGetHandle());
    Check("handle reference out", () => Delegate<Follow>(next)(new(closure, 8)));
    Check("last error", () => (Delegate<Failing>((nint)(delegate* unmanaged<int, void>)&C.Fail) is var fail ? Run(() => fail(42)) : 0));
    Check("unsupported parameter", () => Delegate<TakesObject>(next)(new object()));

    // At the call itself.
    Check("converted at the call", () => ((delegate* unmanaged<string, bool, char, nint>)(delegate* unmanaged<byte*, int, byte, nint>)&C.Describe)("né", true, 'A') is var text ? Marshal.PtrToStringUni(text) : null);
    Check("variable at the call", () => { int value = 4; return (((delegate* unmanaged<ref int, int, int>)sum)(ref value, 1), value); });
    Check("converted twice", () => ((delegate* unmanaged<Switch, Switch>)Pointer(new Flip(it => it with { On = !it.On })))(new() { Letter = 'q' }) is var it ? (it.On, it.Letter) : default);
}

static void Check(string name, Func<object> check)
{
    try { Console.WriteLine($"{name}: {check()}"); }
    catch (Exception error) { Console.WriteLine($"{name}: throws {error.GetType().Name}"); }
}

static int Run(Action action)
{
    action();
    return Marshal.GetLastPInvokeError();
}

// The handle keeps the delegate, and so its pointer, alive.
static nint Pointer(Delegate target) => Marshal.GetFunctionPointerForDelegate((Delegate)GCHandle.Alloc(target).Target);

static T Delegate<T>(nint pointer) => Marshal.GetDelegateForFunctionPointer<T>(pointer);

delegate int Step(int n);
delegate int Other(int n);
delegate Large Many(sbyte a, double b, ushort c, float d, long e, Point f, Large g, int h, int i, int j, int k, byte l);
[return: MarshalAs(UnmanagedType.LPWStr)] delegate string Describe(string text, bool on, char letter);
delegate void Change(ref int number, ref bool flag, out string text);
delegate int Counted([In, Out, MarshalAs(UnmanagedType.LPArray, SizeParamIndex = 1)] int[] values, short count);
delegate int Sum(int[] values, int count);
delegate int SumFrom(ref int first, int count);
unsafe delegate int SumAt(int* first, int count);
delegate int SumClass(PlainClass values, int count);
delegate int Count(bool[] flags, int count);
delegate int CountAndClear([In, Out] bool[] flags, int count);
delegate Switch Flip(Switch value);
delegate void Edit([In, Out] SwitchClass value);
delegate void Fill(StringBuilder text);
delegate int Apply(Step step, int n);
delegate Borrowed Reopen(SafeHandle handle);
delegate nint Follow(HandleRef handle);
[UnmanagedFunctionPointer(CallingConvention.Cdecl, SetLastError = true)] delegate void Failing(int code);
delegate nint TakesObject(object value);

record struct Point(float X, float Y);
record struct Large(long A, long B, long C);
record struct RawSwitch(int On, byte Letter);
struct Switch { public bool On; public char Letter; }
[StructLayout(LayoutKind.Sequential)] class SwitchClass { public bool On; public char Letter; }
[StructLayout(LayoutKind.Sequential)] class PlainClass { public int First, Second; }
class Borrowed() : SafeHandleZeroOrMinusOneIsInvalid(ownsHandle: false) { protected override bool ReleaseHandle() => true; }

/// <summary>Calls back from its finalizer, when only it still holds the delegate.</summary>
unsafe class Owner(Step step)
{
    public static int CallsFromFinalizers;
    readonly Step step = step;
    readonly nint pointer = Marshal.GetFunctionPointerForDelegate(step);

    public static WeakReference Abandon(int n) => new(new Owner(m => m + n).step, trackResurrection: true);

    ~Owner()
    {
        ((delegate* unmanaged<int, int>)pointer)(1);
        GC.KeepAlive(step);
        CallsFromFinalizers++;
    }
}

static unsafe class C
{
    [UnmanagedCallersOnly] public static int Twice(int n) => n * 2;
    [UnmanagedCallersOnly] public static nint Next(nint n) => n + 1;
    [UnmanagedCallersOnly] public static void Fail(int code) => Marshal.SetLastSystemError(code);
    [UnmanagedCallersOnly] public static RawSwitch Flip(RawSwitch it) => new(it.On ^ 1, (byte)(it.Letter + 1));
    [UnmanagedCallersOnly] public static void Edit(RawSwitch* it) => it->Letter++;
    [UnmanagedCallersOnly] public static void Fill(byte* text) => "cdef\0"u8.CopyTo(new(text + 2, 5));
    [UnmanagedCallersOnly] public static int Apply(delegate* unmanaged<int, int> step, int n) => step(step(n));

    [UnmanagedCallersOnly]
    public static nint Describe(byte* text, int on, byte letter) =>
        Marshal.StringToCoTaskMemUni($"{new string((sbyte*)text)} {on} {letter}");

    [UnmanagedCallersOnly]
    public static void Change(int* number, int* flag, nint* text) =>
        (*number, *flag, *text) = (*number + 1, 256, Marshal.StringToCoTaskMemUTF8("out"));

    [UnmanagedCallersOnly]
    public static int SumAndClear(int* values, int count)
    {
        int sum = values is null ? -1 : 0;
        for (int i = 0; i < count; i++) (sum, values[i]) = (sum + values[i], 0);
        return sum;
    }
}
