// A short tour of the runtime: an ordinary C# program, on a machine with no operating system.
using System.Diagnostics;
using System.Runtime.InteropServices;
using System.Text;

Console.WriteLine($"Hello from Cilica, on {RuntimeInformation.ProcessArchitecture} with no operating system.");

Heading("Microsoft's own class library");
Reading[] readings = [new("intake", 18.2), new("core", 61.5), new("intake", 19.0), new("core", 64.25), new("fan", 33.1)];
foreach (var sensor in readings.GroupBy(reading => reading.Sensor).OrderBy(group => group.Key))
    Console.WriteLine($"  {sensor.Key,-7} {sensor.Average(reading => reading.Celsius),6:F2} °C from {sensor.Count()}");
Console.WriteLine($"  The hottest is {readings.MaxBy(reading => reading.Celsius)}");

Heading("Exceptions, with filters");
try
{
    Console.WriteLine(readings[readings.Length]);
}
catch (Exception error) when (error is IndexOutOfRangeException)
{
    Console.WriteLine($"  Caught: {error.Message}");
}

Heading("The JIT: a hot loop moves into machine code while it runs");
for (int round = 1; round <= 3; round++)
{
    var clock = Stopwatch.StartNew();
    int primes = CountPrimes(1_000_000);
    Console.WriteLine($"  Round {round}: {primes:N0} primes below a million, in {clock.Elapsed.TotalMilliseconds:F1} ms");
}
Console.Write(Mandelbrot(columns: 72, rows: 19));

Heading("The collector");
var recent = new Queue<byte[]>();
for (int block = 0; block < 64 * 1024; block++)
{
    recent.Enqueue(new byte[1024]);
    if (recent.Count > 1000)
        recent.Dequeue();
}
Console.WriteLine($"  Allocated 64 MiB in {GC.CollectionCount(0)} collections; {GC.GetTotalMemory(true) >> 10:N0} KiB are in use.");
GC.KeepAlive(recent);

Console.WriteLine();
Console.WriteLine("Run a program of your own with: cargo xtask qemu program.cs");

static void Heading(string title) => Console.WriteLine($"\n{title}");

static int CountPrimes(int limit)
{
    var isComposite = new bool[limit];
    int count = 0;
    for (int number = 2; number < limit; number++)
    {
        if (isComposite[number])
            continue;
        count++;
        for (int multiple = 2 * number; multiple < limit; multiple += number)
            isComposite[multiple] = true;
    }
    return count;
}

static string Mandelbrot(int columns, int rows)
{
    const string Shades = " .:-=+*%@";
    var picture = new StringBuilder();
    for (int row = 0; row < rows; row++)
    {
        for (int column = 0; column < columns; column++)
        {
            Point start = new(3.0 * column / columns - 2.2, 2.2 * row / (rows - 1) - 1.1), point = start;
            int steps = 0;
            for (; steps < 256 && point.X * point.X + point.Y * point.Y < 4; steps++)
                point = point.Squared() + start;
            picture.Append(Shades[int.Log2(Math.Max(steps - 2, 1)) + steps / 256]);
        }
        picture.AppendLine();
    }
    return picture.ToString();
}

record Reading(string Sensor, double Celsius);

readonly record struct Point(double X, double Y)
{
    public Point Squared() => new(X * X - Y * Y, 2 * X * Y);

    public static Point operator +(Point left, Point right) => new(left.X + right.X, left.Y + right.Y);
}
