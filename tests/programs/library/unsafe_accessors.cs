// UnsafeAccessor for each kind of member, on generic types and on types named by text; and typed references.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

Vault vault = Access.Create(7);
Access.Code(vault) += 1;
Access.Opened(null) = "twice";
Console.WriteLine($"{Access.Describe(vault, "vault")} {Access.Describe(new Safe(), "safe")} {Access.Twice(null, 21)} {Access.Wrap(vault, 1.5)[0]} {Access.Opened(null)}");

var counter = Access.NewCounter(3);
Access.Step(ref counter);
Console.WriteLine(Access.Count(ref counter));

List<string> list = ["a", "b"];
Console.WriteLine($"{Lists<string>.Items(list).Length} {Lists<string>.Items(list)[1]}");

object secret = Access.NewSecret();
Console.WriteLine($"{secret.GetType()} {Access.Reveal(secret, new List<int[]> { new[] { 9 } })}");

foreach (Action wrong in new Action[] { () => Access.Missing(vault), () => Access.WrongType(vault), () => Access.Code(null)++, () => Access.Reveal("text", null) })
{
    try { wrong(); }
    catch (Exception error) { Console.WriteLine($"{error.GetType().Name}: {error.Message}"); }
}

int number = 5;
TypedReference reference = __makeref(number);
__refvalue(reference, int) *= 2;
Console.WriteLine($"{number} {__reftype(reference)} {TypedReference.ToObject(reference)}");
var field = typeof(Counter).GetField("count", System.Reflection.BindingFlags.Instance | System.Reflection.BindingFlags.NonPublic);
field.SetValueDirect(__makeref(counter), 40);
Console.WriteLine($"{field.GetValueDirect(__makeref(counter))} {Access.Count(ref counter)}");
try { Console.WriteLine(__refvalue(reference, long)); }
catch (InvalidCastException error) { Console.WriteLine(error.Message); }

static class Access
{
    [UnsafeAccessor(UnsafeAccessorKind.Constructor)] public static extern Vault Create(int code);
    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "code")] public static extern ref int Code(Vault vault);
    [UnsafeAccessor(UnsafeAccessorKind.StaticField, Name = "opened")] public static extern ref string Opened(Vault type);
    [UnsafeAccessor(UnsafeAccessorKind.Method)] public static extern string Describe(Vault vault, string label);
    [UnsafeAccessor(UnsafeAccessorKind.StaticMethod)] public static extern long Twice(Vault type, long value);
    [UnsafeAccessor(UnsafeAccessorKind.Method)] public static extern T[] Wrap<T>(Vault vault, T value);
    [UnsafeAccessor(UnsafeAccessorKind.Constructor)] public static extern Counter NewCounter(int start);
    [UnsafeAccessor(UnsafeAccessorKind.Method)] public static extern void Step(ref Counter counter);
    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "count")] public static extern ref int Count(ref Counter counter);
    [UnsafeAccessor(UnsafeAccessorKind.Method)] public static extern void Missing(Vault vault);
    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "code")] public static extern ref long WrongType(Vault vault);

    [UnsafeAccessor(UnsafeAccessorKind.Constructor)]
    [return: UnsafeAccessorType("Vault+Secret")]
    public static extern object NewSecret();

    [UnsafeAccessor(UnsafeAccessorKind.Method)]
    public static extern int Reveal([UnsafeAccessorType("Vault+Secret")] object secret, [UnsafeAccessorType("System.Collections.Generic.List`1[[System.Int32[], System.Runtime]]")] object lists);
}

static class Lists<T>
{
    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "_items")] public static extern ref T[] Items(List<T> list);
}

class Vault
{
    static string opened = "never";
    int code;
    protected Vault() { }
    Vault(int code) => this.code = code;
    protected virtual string Describe(string label) => $"{label} {code} {opened}";
    static long Twice(long value) => 2 * value;
    T[] Wrap<T>(T value) => [value];
    class Secret { int Reveal(List<int[]> lists) => lists[0][0]; }
}

class Safe : Vault { protected override string Describe(string label) => label + " overrides"; }

struct Counter
{
    int count;
    Counter(int start) => count = start;
    void Step() => count++;
}
