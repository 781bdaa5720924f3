// A class is loaded while three other threads are inside code that assumed that it did not exist: a loop in which the
// virtual call was inlined, so that no call is left in it.
// test run --mode tiered -X jit.background=false: deopt.frames_shared >= 1
using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

var results = new string[3];
var threads = Enumerable.Range(0, results.Length).Select(n => new Thread(() => results[n] = Spin(n))).ToList();
threads.ForEach(thread => thread.Start());
for (int n = 0; n < results.Length; n++)
    while (Volatile.Read(ref Shared.Progress[n]) < 30_000) Thread.Sleep(1);
Replace();
threads.ForEach(thread => thread.Join());
Console.WriteLine(string.Join('\n', results));

[MethodImpl(MethodImplOptions.NoInlining)]
static void Replace() => Shared.Source = new Stopping();

static string Spin(int n)
{
    long[] progress = Shared.Progress;
    long turns = 0, sum = 0;
    double half = 0;
    int reading;
    while ((reading = Shared.Source.Read()) > 0)
    {
        (sum, half) = (sum + reading, half + 0.5);
        Volatile.Write(ref progress[n], ++turns);
    }
    return $"thread {n} read {reading}, sums agree: {sum == 3 * turns && half * 2 == turns}";
}

static class Shared
{
    public static volatile Source Source = new();
    public static readonly long[] Progress = new long[3];
}

class Source
{
    public virtual int Read() => 3;
}

class Stopping : Source
{
    public override int Read() => -1;
}
