// Custom attributes: every kind of argument, inheritance, and the ones that are really flags in metadata.
using System;
using System.Collections;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;

[assembly: Tag("assembly")]

Show(typeof(Base).GetCustomAttributes(false));
Show(typeof(Derived).GetCustomAttributes(inherit: true));
Show(typeof(Derived).GetCustomAttributes(inherit: false));
Show(typeof(Derived).GetMethod("Run").GetCustomAttributes(true));
Show(typeof(Base).GetMethod("Run").GetParameters()[0].GetCustomAttributes(true));
Show(typeof(Base).GetMethod("Run").ReturnParameter.GetCustomAttributes(true));
Show(Attribute.GetCustomAttributes(typeof(Derived).GetProperty("Level")));
Show(typeof(Holder<>).GetGenericArguments()[0].GetCustomAttributes(false));
Show(typeof(Unit).GetField("Volt").GetCustomAttributes(false));
Show(typeof(Base).Assembly.GetCustomAttributes<TagAttribute>());
Console.WriteLine($"{typeof(Derived).IsDefined(typeof(OnceAttribute))} {typeof(Derived).IsDefined(typeof(TagAttribute))} {new TagAttribute("a").Equals(new TagAttribute("a"))}");

foreach (CustomAttributeData data in typeof(Base).GetCustomAttributesData().OrderBy(data => data.AttributeType.Name, StringComparer.Ordinal)) Console.WriteLine(data);

StructLayoutAttribute layout = typeof(Packet).StructLayoutAttribute;
FieldInfo flag = typeof(Packet).GetField("Flag");
Console.WriteLine($"{layout.Value} {layout.Pack} {layout.Size} {flag.GetCustomAttribute<FieldOffsetAttribute>().Value} {flag.GetCustomAttribute<MarshalAsAttribute>().Value}");
DllImportAttribute import = typeof(Packet).GetMethod("Send").GetCustomAttribute<DllImportAttribute>();
Console.WriteLine($"{import.Value} {import.EntryPoint} {typeof(Packet).GUID}");

static void Show(IEnumerable attributes) => Console.WriteLine(string.Join("; ", attributes.Cast<object>().Select(each => each.ToString()).Order(StringComparer.Ordinal)));

enum Unit : short { [Tag("field")] Volt = -3, Ampere }

[AttributeUsage(AttributeTargets.All, AllowMultiple = true)]
class TagAttribute(string text) : Attribute
{
    public override string ToString() => $"Tag {text}";
}

[AttributeUsage(AttributeTargets.Class, Inherited = false)]
class OnceAttribute : Attribute;

class OfAttribute<T>(T value) : Attribute
{
    public override string ToString() => $"Of<{typeof(T).Name}> {value}";
}

class WideAttribute(bool yes, char letter, long big, float small, Unit unit, Type type, string none, object boxed, int[] numbers, object[] mixed) : Attribute
{
    public Unit[] Units = null;
    public object Anything { get; set; }
    public Type Kind { get; set; }

    public override string ToString() => string.Join('|', new object[] { yes, letter, big, small, unit, type, none, boxed, numbers, mixed, Units, Anything, Kind }.Select(Text));

    static string Text(object value) => value is Array array ? $"{array.GetType().Name}({string.Join(',', array.Cast<object>().Select(Text))})" : $"{value ?? "null"}";
}

[Tag("base"), Once, Of<double>(2.5)]
[Wide(true, 'é', long.MinValue, 0.25f, Unit.Volt, typeof(Holder<int[]>), null, Unit.Ampere, [1, 2], ["é", (byte)3, typeof(string), null, new[] { 'c' }],
    Units = [Unit.Ampere], Anything = DayOfWeek.Friday, Kind = typeof(Holder<>))]
class Base
{
    [Tag("property")] public virtual int Level => 0;
    [Tag("method")] [return: Tag("result")] public virtual int Run([Tag("parameter"), In] int value) => value;
}

[Tag("derived")]
class Derived : Base
{
    public override int Level => 1;
    [Tag("override")] public override int Run(int value) => 0;
}

class Holder<[Tag("generic")] T>;

[StructLayout(LayoutKind.Explicit, Pack = 2, Size = 12), Guid("01234567-89ab-cdef-0123-456789abcdef")]
struct Packet
{
    [FieldOffset(4), MarshalAs(UnmanagedType.U1)] public bool Flag;
    [DllImport("radio", EntryPoint = "radio_send")] public static extern void Send();
    public Packet() => Flag = true;
}
