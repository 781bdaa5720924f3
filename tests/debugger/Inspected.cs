// The program that `scenarios.js` debugs. Its argument picks a part, and a comment `// @name` marks a line.
using System.Diagnostics;

namespace Plant;

enum Valve : byte { Closed, Open = 7 }

[Flags]
enum Faults { None = 0, Dry = 1, Hot = 2, Loud = 4 }

struct Point
{
    public int X, Y;
}

class Options
{
    public int Spare { get; set; }
}

class Machine
{
    protected long serial = -5_000_000_000;
}

class Pump(string name) : Machine
{
    public static int Made = 40;
    public const double Limit = 2.5;

    public Point Place = new() { X = 3, Y = 4 };
    public Pump? Next;

    public double Rate { get; set; } = 1.5;
    public string Name => name; // @getter

    public int Scaled(int factor)
    {
        int offset = 100;
        Func<int, int> scale = value =>
        {
            int product = value * factor;
            return product + offset + Place.X; // @lambda
        };
        factor++;
        return scale(5);
    }
}

static class Program
{
    static readonly SemaphoreSlim gate = new(1);
    static long rounds;
    static volatile bool isDone;

    static async Task<int> Main(string[] args)
    { // @entry
        switch (args[0])
        {
            case "variables": return Variables(args.Length);
            case "bodies": await Bodies(); break;
            case "steps": await Steps(); break;
            case "exceptions": Exceptions(); break;
            case "hot": Hot(); break;
            case "ticks": Ticks(); break;
            case "stuck": await Stuck(); break;
        }
        return 0;
    }

    static int Variables(int arguments)
    {
        int count = 3;
        bool isOn = true;
        char unit = 'é';
        float ratio = 0.1f;
        decimal price = -12.50m;
        int? some = 5, none = null;
        string text = "two\nlines", essay = new('x', 3000);
        object boxed = 42;
        Valve valve = Valve.Open;
        Faults faults = Faults.Dry | Faults.Loud;
        Point point = new() { X = 1, Y = -2 };
        ref int alias = ref point.Y;
        int[] numbers = Enumerable.Range(0, 5000).ToArray();
        int[,] grid = { { 1, 2, 3 }, { 4, 5, 6 } };
        Span<int> window = numbers.AsSpan(10, 2);
        var pump = new Pump("first") { Next = new Pump("second") };
        List<Point> points = [point, new() { X = 9 }];
        Dictionary<string, int> ages = new() { ["gone"] = 0, ["oak"] = 300, ["elm"] = 80 };
        ages.Remove("gone");
        Pump.Made++;
        rounds++;
        {
            int inner = 1;
            count += inner;
        }
        Console.WriteLine("é → ready"); // @variables
        for (int i = 0; i < 3; i++)
        {
            _ = new byte[4 << 20];
            GC.Collect();
        }
        pump.Next.Rate = 8;
        Console.WriteLine($"{count} {text} {valve} {point.X} {numbers[7]} {pump.Rate} {Pump.Made} {ages["elm"]}"); // @collected
        return count;
    }

    static async Task Bodies()
    {
        Larger(1, 2);
        Larger("pear", "apple");
        _ = new Pump("third").Name;
        _ = new Pump("fourth").Scaled(2);
        foreach (int square in Squares(50)) _ = square;
        await Later("soon", 2);
        Console.WriteLine($"attached: {Debugger.IsAttached}");
        Debugger.Break(); // @break
    }

    static T Larger<T>(T left, T right) where T : IComparable<T>
    {
        T larger = left.CompareTo(right) > 0 ? left : right;
        return larger; // @generic
    }

    static IEnumerable<int> Squares(int limit)
    {
        for (int root = 0; root < limit; root++)
        {
            int square = root * root;
            yield return square; // @iterator
        }
    }

    static async Task<int> Later(string word, int times)
    {
        {
            int early = 1;
            await Task.Delay(early);
        }
        int length = word.Length * times;
        await Task.Yield();
        return length; // @async
    }

    static async Task Steps()
    {
        int first = Twice(1); // @step
        int second = Hidden(first) + new Options().Spare; // @step-second
        int sum = new[] { 1, 2 }.Sum(item => item * second); // @step-lambda
        Task other = Pause(30); // @step-other
        await Pause(1); // @step-await
        await Task.Delay(1); // @step-delay
        await other; // @step-after
        Console.WriteLine(Depth(3) + sum); // @step-depth
        await foreach (int item in Items()) sum += item; // @step-items
    }

    static async IAsyncEnumerable<int> Items()
    {
        await Task.CompletedTask;
        yield return 1; // @item
    }

    static int Twice(int value)
    { // @twice
        int doubled = 2 * value; // @twice-body
        return doubled;
    }

    [DebuggerStepThrough]
    static int Hidden(int value) => value + 1;

    static async Task Pause(int time)
    { // @pause
        await Task.Delay(time); // @pause-await
        time++; // @pause-after
    }

    static int Depth(int level)
    {
        int below = level == 0 ? 0 : Depth(level - 1); // @depth
        return below + 1; // @depth-after
    }

    static void Exceptions()
    {
        try
        {
            int.Parse("no number"); // @parse
        }
        catch (FormatException)
        { // @catch
        }
        Fail("the pump is dry");
    }

    static void Fail(string why) => throw new InvalidOperationException(why); // @throw

    static long Mix(long sum, int i, int worker)
    {
        long scaled = 3L * i + worker;
        return sum + scaled; // @hot
    }

    static void Work(int worker)
    {
        long total = 0, sum = 0;
        string dropped = "never read again";
        // Nested loops would compile to other code for each one that the thread may enter by.
        int i = 0;
        do
        {
            sum = Mix(sum, i, worker);
            if (++i == 100_000)
            {
                (total, sum, i) = (total + sum, 0, 0);
                Interlocked.Increment(ref rounds);
            }
        }
        while (i > 0 || !isDone);
        Console.WriteLine(total % (14_999_850_000 + 100_000 * worker) == 0 ? "right" : "wrong");
    }

    static void Hot()
    {
        var workers = Enumerable.Range(0, 4).Select(n => new Thread(() => Work(n)) { Name = $"worker {n}" }).ToList();
        workers.ForEach(worker => worker.Start());
        while (!isDone)
        {
            (long before, long start) = (Interlocked.Read(ref rounds), Stopwatch.GetTimestamp());
            while (Interlocked.Read(ref rounds) < before + 400 && !isDone) Thread.Sleep(5);
            double turns = 100_000.0 * (Interlocked.Read(ref rounds) - before);
            Console.WriteLine($"turn {Stopwatch.GetElapsedTime(start).TotalNanoseconds / turns:F3} ns");
        }
        workers.ForEach(worker => worker.Join());
    }

    static void Ticks()
    {
        var (pump, names, place) = (new Pump("fifth"), new List<string> { "a", "b" }, new Point { X = 1 });
        string title = "the pump in the east wing of the plant";
        for (int tick = 0; ; tick++)
        {
            int twice = Twice(tick); // @tick
            Console.WriteLine($"tick {tick} {twice} {pump.Name} {names.Count} {place.X} {title.Length}"); // @tick-print
            Thread.Sleep(50); // @tick-sleep
        }
    }

    static async Task Stuck()
    {
        var (monitor, other, mutex, bothHeld) = (new Machine(), new Lock(), new Mutex(), new Barrier(2));
        Thread Start(string name, ThreadStart body)
        {
            var thread = new Thread(body) { Name = name };
            thread.Start();
            return thread;
        }
        Thread left = Start("left", () =>
        {
            mutex.WaitOne();
            lock (monitor)
            {
                bothHeld.SignalAndWait();
                Start("late", () => mutex.WaitOne());
                other.Enter();
            }
        });
        Start("right", () =>
        {
            other.Enter();
            bothHeld.SignalAndWait();
            Monitor.Enter(monitor);
        });
        Start("joiner", left.Join);
        Start("clock", Ticks);
        await Outer();
    }

    static async Task Outer()
    {
        await gate.WaitAsync();
        await Task.Yield();
        await Inner(); // @outer
    }

    static async Task Inner()
    {
        await Task.Yield();
        await gate.WaitAsync(); // @inner
    }
}
