// How late a thread of the highest priority runs, while other threads load the collector.
// Its arguments are the megabytes of live objects and the load. It prints two lines of microseconds: how late each sleep of
// a millisecond ended, and how long after each interrupt its callback ran.
using System.Diagnostics;
using Cilica.Devices;

// QEMU has no device that interrupts at a chosen moment. So the interrupt is the timer's, which ends a wait for a quiet one.
const int QuietInterrupt = 100, WarmUps = 10, Interruptions = 400;

var live = new Node[int.Parse(args[0]) * 32];
for (int index = 0; index < live.Length; index++) live[index] = Node.Tree(9);
int[] numbers = new int[8 << 20];
var random = new Random(1);

Action garbage = () => Shared.Sink = new byte[100];
Action[] loads = args[1] switch
{
    "garbage" => [garbage],
    "churn" => [() => live[random.Next(live.Length)] = Node.Tree(9)],
    "loop" => [garbage, () => { int sum = 0; foreach (int number in numbers) sum = sum * 31 + number; numbers[0] = sum; }],
    "copy" => [garbage, () => Array.Copy(numbers, 1, numbers, 0, numbers.Length - 1)],
    "large" => [() => Shared.Sink = new byte[16 << 20]],
    _ => throw new ArgumentException("The loads are garbage, churn, loop, copy and large."),
};

GC.Collect();
long[] sleeps = new long[args[1] == "churn" ? 4000 : 400], interrupts = new long[Interruptions];
var periodic = new Thread(() =>
{
    Measure(sleeps, () => Thread.Sleep(1));
    Measure(interrupts, () => Interrupts.Wait(QuietInterrupt, TimeSpan.FromMilliseconds(1)));
}) { Priority = ThreadPriority.Highest };
foreach (Action load in loads) new Thread(() => { while (!Shared.Stop) load(); }).Start();
periodic.Start();
periodic.Join();
Shared.Stop = true;
Console.WriteLine(string.Join(' ', sleeps));
Console.WriteLine(string.Join(' ', interrupts));
GC.KeepAlive(live);

static void Measure(long[] lateness, Action waitForAMillisecond)
{
    for (int index = -WarmUps; index < lateness.Length; index++)
    {
        long start = Stopwatch.GetTimestamp();
        waitForAMillisecond();
        lateness[Math.Max(index, 0)] = (long)Stopwatch.GetElapsedTime(start).TotalMicroseconds - 1000;
    }
}

sealed class Node
{
    public Node? Left, Right;
    public long Depth;

    public static Node Tree(int depth) => depth == 0 ? new() : new() { Left = Tree(depth - 1), Right = Tree(depth - 1), Depth = depth };
}

static class Shared
{
    public static volatile bool Stop;
    public static object? Sink;
}
