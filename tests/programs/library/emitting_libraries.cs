// test skip aot-only aot-only-gc-stress pi4-aot-only: it has no dynamic code
// test long --mode tiered: emit.methods >= 8, emit.types >= 5
// The parts of the class library that emit code: expressions, Regex, reflection, DispatchProxy, dynamic and XmlSerializer.

using System.Linq.Expressions;
using System.Reflection;
using System.Text.RegularExpressions;
using System.Xml.Serialization;

int offset = 3;
Expression<Func<int[], int>> tree = numbers => numbers.Where(number => number > offset).Sum() / numbers.Length;
Func<int[], int> compiled = tree.Compile();
Console.WriteLine($"{compiled([2, 4, 6])} {compiled.Method.Name.StartsWith("lambda_method")} {compiled.Target}");
try { compiled([]); }
catch (DivideByZeroException error) { Console.WriteLine(Regex.Replace(error.StackTrace!.Split('\n')[0], @"method\d+", "method")); }

var date = new Regex(@"(?<year>\d{4})-(\d\d)(?=-)|\b[a-c]+\b", RegexOptions.Compiled | RegexOptions.IgnoreCase);
Console.WriteLine(string.Join(' ', date.Matches("on 2031-07-09, CAB or cabs").Select(match => match.Value + match.Groups["year"])));

// Often enough for reflection to change from the runtime's call to a stub of its own.
long total = 0;
for (int turn = 0; turn < 100; turn++)
{
    var order = (Order)typeof(Order).GetConstructors()[0].Invoke(null);
    typeof(Order).GetProperty("Count")!.SetValue(order, turn);
    object?[] arguments = [turn, null];
    typeof(Order).GetMethod("Split")!.Invoke(order, arguments);
    total += (int)arguments[1]!;
    try { typeof(Order).GetMethod("Check")!.Invoke(order, [turn % 49]); }
    catch (TargetInvocationException error) { Console.WriteLine($"{turn} {error.InnerException!.TargetSite!.Name}"); }
}
Console.WriteLine(total);

IStore<string> store = DispatchProxy.Create<IStore<string>, Logger>();
store.Changed += () => { };
Console.WriteLine($"{store.TryGet(7, out string? found)} {found} {store.Convert<long>("x")} {store.Size} {store is Logger}");

dynamic target = new Order { Count = 10 };
int half = 0;
target.Split(4, out half);
target.Count += half;
Console.WriteLine($"{half} {target.Count} {target.Many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17)}");

var serializer = new XmlSerializer(typeof(Order));
var text = new StringWriter();
serializer.Serialize(text, new Order { Count = 2, Day = DayOfWeek.Friday, Notes = ["fragile", "<cold>"] });
Console.WriteLine(text);
Console.WriteLine(((Order)serializer.Deserialize(new StringReader(text.ToString()))!).Notes[1]);

public class Order
{
    [XmlAttribute] public int Count { get; set; }
    public DayOfWeek? Day;
    [XmlArrayItem("Note")] public List<string> Notes = [];

    public void Split(int extra, out int half) => half = (Count + extra) / 2;

    public void Check(int value)
    {
        if (value == 0) throw new InvalidDataException();
    }

    public int Many(params int[] values) => values.Sum();
}

public interface IStore<T>
{
    event Action Changed;
    int Size { get; }
    bool TryGet(int key, out T? value);
    U Convert<U>(T value) where U : struct;
}

public class Logger : DispatchProxy
{
    protected override object? Invoke(MethodInfo? method, object?[]? arguments)
    {
        Console.WriteLine($"  {method}");
        if (method!.Name == "TryGet") arguments![1] = "key " + arguments[0];
        return method.ReturnType == typeof(void) ? null : Convert.ChangeType(1, method.ReturnType);
    }
}
