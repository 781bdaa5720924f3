// test run -X jit.background=false -X aot.library=false: jit.osr_exits >= 1, deopt.guards == 0
// Loops that are entered by OSR end without costing a guard, and the interpreter's fused loop ends keep their edges.
using System;

Console.WriteLine(Sum(50_000) + Sum(50_000) + Sum(50_000));
Console.WriteLine(Turns(int.MaxValue - 20, int.MaxValue) + " " + Turns(-30, -5) + " " + Shrinking() + " " + Vanishing());

static long Sum(int count)
{
    long sum = 0;
    for (int i = 0; i < count; i++) sum += i;
    return sum;
}

static int Turns(int from, int to)
{
    int turns = 0;
    for (int i = from; i < to; i++) turns++;
    for (int i = from; i < -7; i++) turns += 100;
    return turns;
}

static int Shrinking()
{
    int[] items = new int[40];
    int i;
    for (i = 0; i < items.Length; i++) items = new int[items.Length - 1];
    return i;
}

static int Vanishing()
{
    int[]? items = new int[40];
    int i = 0;
    try
    {
        for (; i < items!.Length; i++)
            if (i == 20) items = null;
    }
    catch (NullReferenceException)
    {
    }
    return i;
}
