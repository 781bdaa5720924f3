// Each kind of field that Marshal can lay out, and those that it refuses.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using Microsoft.Win32.SafeHandles;
using static System.Runtime.InteropServices.UnmanagedType;

#pragma warning disable CS0618, CS0649

Check("booleans", () => Bytes(new Booleans { Wide = true, Signed = true, Unsigned = true }));
Check("booleans back", () => From<Booleans>("000100000200") is var back ? (back.Wide, back.Signed, back.Unsigned) : default);
Check("letters", () => Bytes(new Letters { Narrow = 'é', Wide = 'ω' }));
Check("letters back", () => (int)From<Letters>("E900C903").Narrow);
Check("wide by default", () => Bytes(new WideText { Letter = 'ω', Fixed = "abcd", Narrow = 'n' }));
Check("automatic character set", () => Marshal.SizeOf<AutoText>());
Check("text with no zero", () => From<FixedText>("61626364").Text + From<WideText>("00006100620063000000").Fixed);
Check("text that just fits", () => Bytes(new FixedText { Text = "aé" }) + " " + Bytes(new FixedText { Text = "abé" }));
Check("bytes after text", () => Bytes(new FixedText { Text = "a" }, filler: 0xEE) + " " + Bytes(new FixedText(), filler: 0xEE));
Check("pointers to text", () => Trip(new Texts { Utf8 = "é", Platform = "ω", Counted = "a\0b", NarrowCounted = "cd", PlatformCounted = "e" }));
Check("null text", () => Trip(new Texts()));
Check("numbers", () => Bytes(new Numbers { Tag = 1, Amount = 1.5m, Money = -2.25m, Result = -1, Day = DayOfWeek.Friday }));
Check("numbers back", () => Trip(new Numbers { Amount = 1.50m, Money = -2.25m }) is var back ? (back.Amount, back.Money) : default);
Check("dates", () => Trip(new Dated { When = new(2001, 2, 3, 4, 5, 6, DateTimeKind.Utc), Span = new(7) }) is var back ? (back.When.ToString("o"), back.Span) : default);
Check("wide alignment", () => (Marshal.SizeOf<Wide>(), Marshal.OffsetOf<Wide>("Huge"), Marshal.OffsetOf<Wide>("Id")));
Check("arrays", () => Bytes(new Arrays { Flags = [true, false], Bits = [false, true, true], Letters = ['a', 'b'], Pairs = [new() { On = true, Level = 2 }] }));
Check("arrays back", () => Trip(new Arrays { Bits = [false, true] }) is var back ? (back.Flags.Length, back.Bits[1], back.Pairs[0].Level) : default);
Check("two dimensions", () => Bytes(new Matrix { Cells = new short[,] { { 1, 2 }, { 3, 4 } } }));
Check("short array", () => Bytes(new Arrays { Flags = [true] }));
Check("array of strings", () => string.Join('+', Trip(new Names { All = ["ω", null] }).All));
Check("inline structs", () => { var pairs = new Pairs2(); pairs[1] = new() { On = true, Level = 9 }; return (Bytes(pairs), Trip(pairs)[1].Level); });
Check("inline narrow bools", () => { var bits = new Bits3(); bits[2] = true; return Bytes(bits); });
Check("inline wide chars", () => { var wide = new WideLetters2(); wide[1] = 'ω'; return Bytes(wide); });
Check("inline of inline", () => { var grid = new Grid(); grid[1][2] = true; return (Bytes(grid), Trip(grid)[1][2]); });
Check("generic inline", () => { var holder = new HoldsGeneric { Tag = 1 }; holder.Flags[1] = true; return (Bytes(holder), Marshal.OffsetOf<HoldsGeneric>("Maybe")); });
Check("fixed buffers", () => { unsafe { var it = new Buffers { On = true }; it.Values[2] = 7; return Bytes(it); } });
Check("fixed chars and bools", () => { unsafe { var it = new OddBuffers(); (it.Name[0], it.Name[2], it.Flags[0], it.Flags[5]) = ('a', 'c', true, true); return Bytes(it); } });
Check("class in a struct", () => Bytes(new HoldsClass { Tag = 1, Inner = new() { On = true, Level = 2 } }) + " " + Bytes(new HoldsClass(), filler: 0xEE));
Check("class back", () => Trip(new HoldsClass()).Inner.Level);
Check("derived class", () => (Bytes(new Derived { On = true, Level = 2, More = 3 }), Marshal.OffsetOf<Derived>("More")));
Check("union", () => Bytes(new Union { On = true, Letter = 'z' }));
Check("packed and padded", () => (Marshal.SizeOf<Packed>(), Marshal.SizeOf<Padded>(), Marshal.SizeOf<Empty>()));
Check("pointers", () => { unsafe { return Bytes(new Pointers { On = true, Data = (int*)8, Code = (delegate* unmanaged<void>)16 }); } });
Check("delegate", () => { Step twice = n => n * 2; return Trip(new HoldsDelegate { Call = twice }).Call == twice; });
Check("handle", () => Bytes(new HoldsHandle { Handle = new(5, ownsHandle: false) }));
Check("null handle", () => Bytes(new HoldsHandle()));
Check("closed handle", () => { var handle = new SafeWaitHandle(5, false); handle.Dispose(); return Bytes(new HoldsHandle { Handle = handle }); });
Check("handle back", () => From<HoldsHandle>("0500000000000000"));
Check("same handle back", () => Refill(new HandleClass { Handle = new(5, false) }, "0500000000000000"));
Check("other handle back", () => Refill(new HandleClass { Handle = new(5, false) }, "0600000000000000"));
Check("critical handle", () => Bytes(new HoldsCritical { Handle = new() }));

Refused<HoldsObject>();
Refused<HoldsArray>();
Refused<HoldsBuilder>();
Refused<HoldsGenericDelegate>();
Refused<HoldsOffset>();
Refused<WrongWidth>();
Refused<TextAsNumber>();
Refused<VariantBoolean>();
Refused<NoRoom>();
Refused<HoldsItself>();
Refused<DateTime>();
Refused<DayOfWeek>();
Refused<Unordered>();
Check("generic value", () => Bytes(new KeyValuePair<int, int>()));
Check("sizes of simple types", () => (Marshal.SizeOf<char>(), Marshal.SizeOf<decimal>(), Marshal.SizeOf(typeof(void)), Marshal.SizeOf(typeof(int*))));
Check("size of a string", () => Marshal.SizeOf<string>());
Check("size of a delegate", () => Marshal.SizeOf<Step>());

static void Check(string name, Func<object> check) => Console.WriteLine($"{name}: {Outcome(check)}");

static object Outcome(Func<object> check)
{
    try { return check(); }
    catch (Exception error) { return "throws " + error.GetType().Name; }
}

static void Refused<T>() where T : new() =>
    Console.WriteLine($"{typeof(T).Name}: size {Outcome(() => Marshal.SizeOf<T>())}, copy {Outcome(() => Trip(new T()) is not null)}");

static unsafe string Bytes(object value, byte filler = 0)
{
    Span<byte> bytes = stackalloc byte[256];
    bytes.Fill(filler);
    fixed (byte* native = bytes) Marshal.StructureToPtr(value, (nint)native, false);
    return Convert.ToHexString(bytes[..Marshal.SizeOf(value)]);
}

static unsafe T From<T>(string hex)
{
    fixed (byte* native = Convert.FromHexString(hex + "00000000")) return Marshal.PtrToStructure<T>((nint)native);
}

static unsafe nint Refill(HandleClass target, string hex)
{
    fixed (byte* native = Convert.FromHexString(hex)) Marshal.PtrToStructure((nint)native, target);
    return target.Handle.DangerousGetHandle();
}

static unsafe T Trip<T>(T value)
{
    byte* native = stackalloc byte[256];
    Marshal.StructureToPtr(value, (nint)native, false);
    T back = Marshal.PtrToStructure<T>((nint)native);
    Marshal.DestroyStructure<T>((nint)native);
    return back;
}

delegate int Step(int n);
struct Booleans { public bool Wide; [MarshalAs(I1)] public bool Signed; [MarshalAs(U1)] public bool Unsigned; }
struct Letters { public char Narrow; [MarshalAs(U2)] public char Wide; }
struct FixedText { [MarshalAs(ByValTStr, SizeConst = 4)] public string Text; }
[StructLayout(LayoutKind.Sequential, CharSet = CharSet.Auto)] struct AutoText { public char Letter; }
struct Numbers { public byte Tag; public decimal Amount; [MarshalAs(Currency)] public decimal Money; [MarshalAs(Error)] public int Result; public DayOfWeek Day; }
struct Dated { public DateTime When; public TimeSpan Span; }
struct Wide { public bool On; public Int128 Huge; public byte Tag; public Guid Id; }
struct Pair { public bool On; public byte Level; }
struct Matrix { [MarshalAs(ByValArray, SizeConst = 4)] public short[,] Cells; }
struct Names { [MarshalAs(ByValArray, SizeConst = 2, ArraySubType = LPWStr)] public string[] All; }
[InlineArray(2)] struct Pairs2 { Pair first; }
[InlineArray(3)] struct Bits3 { [MarshalAs(U1)] bool first; }
[InlineArray(2), StructLayout(LayoutKind.Sequential, CharSet = CharSet.Unicode)] struct WideLetters2 { char first; }
[InlineArray(2)] struct Grid { Bits3 first; }
[InlineArray(2)] struct Two<T> { T first; }
struct HoldsGeneric { public byte Tag; public Two<bool> Flags; public int? Maybe; }
unsafe struct Buffers { public bool On; public fixed short Values[3]; }
unsafe struct OddBuffers { public fixed char Name[3]; public fixed bool Flags[6]; }
[StructLayout(LayoutKind.Sequential)] class Base { public bool On; public byte Level; }
[StructLayout(LayoutKind.Sequential)] class Derived : Base { public byte More; }
struct HoldsClass { public byte Tag; public Base Inner; }
[StructLayout(LayoutKind.Explicit)] struct Union { [FieldOffset(0)] public bool On; [FieldOffset(2)] public char Letter; }
[StructLayout(LayoutKind.Sequential, Pack = 2)] struct Packed { public byte Tag; public bool On; public string Text; }
[StructLayout(LayoutKind.Sequential, Size = 11)] struct Padded { public bool On; }
struct Empty;
unsafe struct Pointers { public bool On; public int* Data; public delegate* unmanaged<void> Code; }
struct HoldsDelegate { [MarshalAs(FunctionPtr)] public Step Call; }
struct HoldsHandle { public SafeWaitHandle Handle; }
[StructLayout(LayoutKind.Sequential)] class HandleClass { public SafeWaitHandle Handle; }
class Critical() : CriticalHandle(7) { public override bool IsInvalid => true; protected override bool ReleaseHandle() => true; }
struct HoldsCritical { public Critical Handle; }
struct HoldsObject { public object Value; }
struct HoldsArray { public int[] Values; }
struct HoldsBuilder { public System.Text.StringBuilder Text; }
struct HoldsGenericDelegate { public Func<int> Call; }
struct HoldsOffset { public DateTimeOffset When; }
struct WrongWidth { [MarshalAs(I2)] public int Value; }
struct TextAsNumber { [MarshalAs(I4)] public string Value; }
struct VariantBoolean { [MarshalAs(VariantBool)] public bool On; }
struct NoRoom { [MarshalAs(ByValTStr, SizeConst = 0)] public string Text; }
[StructLayout(LayoutKind.Sequential)] class HoldsItself { public HoldsItself Next; }
class Unordered { public int Value; }

[StructLayout(LayoutKind.Sequential, CharSet = CharSet.Unicode)]
struct WideText { public char Letter; [MarshalAs(ByValTStr, SizeConst = 3)] public string Fixed; [MarshalAs(U1)] public char Narrow; }

record struct Texts
{
    [MarshalAs(LPUTF8Str)] public string Utf8;
    [MarshalAs(LPTStr)] public string Platform;
    [MarshalAs(BStr)] public string Counted;
    [MarshalAs(AnsiBStr)] public string NarrowCounted;
    [MarshalAs(TBStr)] public string PlatformCounted;

    public override readonly string ToString() => $"{Utf8 ?? "null"} {Platform} {Counted?.Length} {NarrowCounted} {PlatformCounted}";
}

struct Arrays
{
    [MarshalAs(ByValArray, SizeConst = 2)] public bool[] Flags;
    [MarshalAs(ByValArray, SizeConst = 2, ArraySubType = U1)] public bool[] Bits;
    [MarshalAs(ByValArray, SizeConst = 2)] public char[] Letters;
    [MarshalAs(ByValArray, SizeConst = 1)] public Pair[] Pairs;
}
