// The compiler is refused each of its allocations in turn, and limited in other ways. The results never change.
// test run --mode jit -X jit.fail_each_allocation=Samples::*: jit.injected_failures > 500, jit.leaked_bytes == 0, interp.methods == 0
// test long -X jit.background=false -X jit.call_threshold=20 -X jit.loop_threshold=50 -X jit.fail_each_allocation=Samples::*: jit.injected_failures > 500, jit.leaked_bytes == 0, jit.osr_entries > 0
// test run --mode jit --compile-command MemLimit,Samples::*,1k --compile-command MemLimit,*::Sum,0: jit.budget_stops == 8, jit.refused_methods == 4, interp.methods == 4
using System.Runtime.CompilerServices;

#nullable enable

int[] numbers = [.. Enumerable.Range(0, 100)];
long total = 0;
for (int round = 0; round < 40; round++)
{
    total += Samples.Sum(numbers) + Samples.Guarded(round % 5) + Samples.Measure(new Square(round)) + Samples.Choose(round);
}
Console.WriteLine(total);

interface IShape { int Area { get; } }

sealed record Square(int Side) : IShape { public int Area => Side * Side; }

static class Samples
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Sum(int[] numbers)
    {
        int sum = 0;
        for (int i = 0; i < numbers.Length; i++) sum += numbers[i];
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Guarded(int divisor)
    {
        int result = 0;
        try { result = 100 / divisor; }
        catch (DivideByZeroException) when (divisor == 0) { result = -1; }
        finally { result++; }
        return result;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Measure(object shape)
    {
        (int Area, object Boxed) pair = (shape is IShape known ? known.Area : 0, 3);
        return pair.Area + (int)pair.Boxed;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Choose(int key) => (key % 6) switch { 0 => 3, 1 => key / 7, 2 => key > 9 ? key : 9, 3 => -key, _ => 1 };
}
