// Checks marshalling of inline arrays whose elements need conversion, and of date, delegate, handle and BSTR fields.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

Check("size of inline bools", () => Marshal.SizeOf<Flags4>());
Check("size with a handle", () => Marshal.SizeOf<WithHandle>());
Check("text cut short", () => Bytes(new Narrow { Text = "abcdefg", Letter = 'z' }));
Check("text cut inside a character", () => Bytes(new Narrow { Text = "ab€" }));
Check("BSTR field", () => Trip(new WithBstr { C = "x\0y" }).C.Length);
Check("date field", () => Bytes(new WithDate { When = new DateTime(1900, 1, 1) }));
Check("null delegate field", () => Trip(new WithCallback { N = 3 }).N);
Check("inline array of bools", () => { var f = new Flags4(); f[2] = true; return Bytes(f); });
Check("inline array of chars", () => { var c = new Letters3(); c[0] = 'a'; c[2] = 'c'; return Bytes(c); });
Check("inline array of ints beside a bool", () => { var v = new WithInline { On = true }; v.Numbers[2] = 9; return Bytes(v); });
Check("inline array of strings", () => { var t = new Texts2(); t[0] = "a"; t[1] = "b"; t = Trip(t); return (t[0], t[1]); });
Check("pointer for delegate", () => { unsafe { Callback twice = n => n * 2; int r = ((delegate* unmanaged<int, int>)Marshal.GetFunctionPointerForDelegate(twice))(4); GC.KeepAlive(twice); return r; } });

static void Check(string name, Func<object> check)
{
    try { Console.WriteLine($"{name}: {check()}"); }
    catch (Exception error) { Console.WriteLine($"{name}: throws {error.GetType().Name}"); }
}

static unsafe string Bytes(object value)
{
    var bytes = new byte[Marshal.SizeOf(value)];
    fixed (byte* native = bytes) Marshal.StructureToPtr(value, (nint)native, false);
    return Convert.ToHexString(bytes);
}

static unsafe T Trip<T>(T value)
{
    byte* native = stackalloc byte[256];
    Marshal.StructureToPtr(value, (nint)native, false);
    T back = Marshal.PtrToStructure<T>((nint)native);
    Marshal.DestroyStructure<T>((nint)native);
    return back;
}

delegate int Callback(int n);
struct WithCallback { public int N; public Callback Call; }
struct WithHandle { public byte Tag; public Microsoft.Win32.SafeHandles.SafeWaitHandle Handle; }
struct WithDate { public DateTime When; }
[InlineArray(4)] struct Flags4 { bool first; }
struct Narrow { [MarshalAs(UnmanagedType.ByValTStr, SizeConst = 4)] public string Text; public char Letter; }
struct WithBstr { [MarshalAs(UnmanagedType.BStr)] public string C; }
[InlineArray(3)] struct Letters3 { char first; }
[InlineArray(3)] struct Numbers3 { int first; }
[InlineArray(2)] struct Texts2 { string first; }
struct WithInline { public bool On; public Numbers3 Numbers; }
