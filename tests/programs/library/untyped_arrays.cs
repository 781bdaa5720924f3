// test gap: MethodBase::Invoke
// test long --mode aot-only -X aot.record=trial: aot.methods > 0, interp.methods == 0
// System.Array, Buffer and the default equality of structs, where the type is known only at run time.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;

Array[] samples =
[
    new[] { 1, -2 }, new uint[] { 3, 4 }, new long[] { 5, 6 }, new[] { DayOfWeek.Monday, DayOfWeek.Friday }, new int?[] { 7, null }, new[] { "a", null },
    new object[] { 8, 9 }, new IComparable[] { "b", "c" }, new[] { new Named("n", 1), default },
];
foreach (Array source in samples)
    Console.WriteLine(source.GetType().Name + " -> " + string.Join(" | ", samples.Select(target =>
    {
        Array copy = Array.CreateInstanceFromArrayType(target.GetType(), 2);
        try { Array.Copy(source, copy, 2); return Text(copy); }
        catch (Exception error) { return error.GetType().Name[..7]; }
    })));

string[] words = [.. Enumerable.Range(0, 40).Select(number => number.ToString())];
Array.Copy(words, 0, words, 1, 30);
Array.Copy(words, 36, words, 35, 4);
Array.Clear(words, 3, 25);
Console.WriteLine(Text(words));
Try(() => Array.Copy(words, 39, words, 0, 2));
Try(() => Array.Copy(words, 0, words, -1, 2));
Try(() => Array.Copy(words, words, -1));
Try(() => Array.Copy(null, words, 0));
Try(() => Array.Copy(words, new string[1, 1], 1));
Try(() => Array.Copy(new object[] { 1 }, words, 1));
Try(() => Array.ConstrainedCopy(new object[] { "x" }, 0, words, 0, 1));
Try(() => Array.Clear(words, 39, 2));

Array grid = Array.CreateInstance(typeof(double), [2, 3], [-1, 10]);
grid.SetValue(4, 0, 12);
grid.SetValue(null, -1, 10);
Console.WriteLine($"{grid.GetType()} {grid.GetUpperBound(1)} {Text(grid)} {Text((Array)grid.Clone())}");
Array shifted = Array.CreateInstance(typeof(string), [3], [5]);
Array.Copy(new[] { "z", "y", "x" }, shifted, 3);
Array.Sort(shifted);
Array.Clear(shifted, 7, 1);
Console.WriteLine($"{shifted.GetType()} {Text(shifted)} {Array.IndexOf(shifted, "y")} {Array.CreateInstance(typeof(int), [1], [0]).GetType()}");
Try(() => grid.GetValue(1, 10));
Try(() => grid.SetValue("text", 0, 10));
Try(() => new int[1].SetValue(1.5, 0));
Try(() => Array.CreateInstance(typeof(void), 1));
Try(() => Array.CreateInstance(typeof(List<>), 1));
Try(() => Array.CreateInstance(typeof(int), [2], [int.MaxValue]));

foreach (Type type in new[] { typeof(int[,]), typeof(string[][]) })
    Console.WriteLine(string.Join("; ", type.GetMembers().Where(member => member.DeclaringType == type)));
var made = (long[,])Activator.CreateInstance(typeof(long[,]), 2, 3);
made.GetType().GetMethod("Set").Invoke(made, [1, 2, 40]);
System.Linq.Expressions.Expression<Func<long>> corner = () => made[1, 2] + 2;
Console.WriteLine($"{corner.Compile()()} {((int[][])Activator.CreateInstance(typeof(int[][]), 2, 5))[1].Length}");

var seeded = new Seeded[2];
seeded.Initialize();
byte[] bytes = new byte[6];
Buffer.BlockCopy(new short[,] { { 1, 2 }, { 3, 4 } }, 2, bytes, 0, 6);
Console.WriteLine($"{seeded[1].Seed} {Text(bytes)} {Buffer.ByteLength(grid)} {Text(((object[])words)[..2])} {((object[])words)[..2].GetType()}");

Compare(new Packed { A = 1, B = 2 }, new Packed { A = 1, B = 2 }, new Packed { A = 1, B = 3 });
Compare(new Named("n", double.NaN), new Named(new string('n', 1), -double.NaN), new Named("n", 1));
Compare(new Named(null, 0.0), new Named(null, -0.0), new Named("", 0));
Compare(new Outer { Inner = new("n", 1), Maybe = 2 }, new Outer { Inner = new("n", 1), Maybe = 2 }, new Outer { Inner = new("n", 1) });
Console.WriteLine(string.Join(' ', EqualityComparer<string>.Default.GetType().Name, EqualityComparer<int>.Default.GetType().Name, EqualityComparer<DayOfWeek>.Default.GetType().Name,
    EqualityComparer<Packed?>.Default.GetType().Name, EqualityComparer<Packed>.Default.GetType().Name, Comparer<int?>.Default.Compare(null, 1), Comparer<DayOfWeek>.Default.Compare(DayOfWeek.Friday, DayOfWeek.Monday)));
Console.WriteLine($"{RuntimeHelpers.Equals(1, 1)} {RuntimeHelpers.Equals("a", new string('a', 1))} {RuntimeHelpers.SizeOf(typeof(Named).TypeHandle)} {RuntimeHelpers.Box(ref bytes[0], typeof(short).TypeHandle)}");
Console.WriteLine($"{(object)string.Intern(new string('z', 1)) == "z"} {string.IsInterned(new string('q', 9)) is null} {(object)string.Intern(new string('w', 9)) == string.IsInterned(new string('w', 9))}");

static string Text(Array array) => string.Join(',', array.Cast<object>().Select(item => item ?? "_"));

static void Compare(object first, object same, object other) => Console.WriteLine($"{first.Equals(same)} {first.GetHashCode() == same.GetHashCode()} {first.Equals(other)} {first.Equals(1)}");

static void Try(Action action)
{
    try { action(); }
    catch (Exception error) { Console.WriteLine($"{error.GetType().Name}: {error.Message}"); }
}

struct Packed { public int A, B; }
struct Seeded() { public int Seed = 20; }
struct Outer { public Named Inner; public int? Maybe; }
readonly struct Named(string name, double value) { public override string ToString() => name + value; }
