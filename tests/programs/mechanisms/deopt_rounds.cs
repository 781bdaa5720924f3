// Each round compiles a method and invalidates it, in a new hierarchy. Neither the stack nor the code cache may grow.
// test only tiered: the rounds need their thresholds, and a type for each
// test options: -X jit.background=false -X jit.call_threshold=4 -X jit.loop_threshold=100 -X jit.code_cache=512k
// Each round's own `Read` would stay in the cache, so it is compiled only where it is inlined.
// test options: --compile-command MemLimit,Meter::Read,1
// test run -X seed=1: jit.retired >= 200, deopt.frames_shared >= 200, jit.bailouts.code_cache == 0
// test long -X seed=1 -- 10000: jit.retired >= 10000, deopt.frames_shared >= 10000, jit.bailouts.code_cache == 0, jit.freed_bytes > 512k
using System.Runtime.CompilerServices;

#nullable enable

Rounds.Left = args.Length > 0 ? int.Parse(args[0]) : 200;
Rounds.Branch<byte>(14);
Console.WriteLine($"wrong results: {Rounds.Wrong}, rounds left: {Rounds.Left}");
Console.WriteLine($"the stack stayed: {Rounds.Loop()}");

struct Zero<T>;

struct One<T>;

class Meter<T>
{
    public static Meter<T> Current = new();

    public virtual int Read() => 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Replace() => Current = new Amplified<T>();

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Sum(Action step)
    {
        int before = Current.Read();
        Rounds.Call(step);
        return before + Current.Read();
    }
}

class Amplified<T> : Meter<T>
{
    public override int Read() => 1000;
}

static class Rounds
{
    public static int Left, Wrong;
    static readonly Action Nothing = () => { };

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Call(Action step) => step();

    public static void Branch<T>(int depth)
    {
        if (Left == 0) return;
        if (depth > 0)
        {
            Branch<Zero<T>>(depth - 1);
            Branch<One<T>>(depth - 1);
            return;
        }
        Left--;
        int sum = Meter<T>.Sum(Nothing) + Meter<T>.Sum(Nothing) + Meter<T>.Sum(Nothing) + Meter<T>.Sum(Nothing);
        if (sum + Meter<T>.Sum(Meter<T>.Replace) != 1009) Wrong++;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static unsafe long Depth()
    {
        int local = 0;
        return (long)&local;
    }

    // One activation goes in and out of compiled code, as each branch that never ran is taken.
    public static bool Loop()
    {
        long highest = long.MinValue, lowest = long.MaxValue;
        for (int i = 0; i < 8000; i++)
        {
            long depth = Depth();
            (highest, lowest) = (Math.Max(highest, depth), Math.Min(lowest, depth));
            if (i == 1000) Wrong += 1;
            if (i == 2000) Wrong += 2;
            if (i == 3000) Wrong += 3;
            if (i == 4000) Wrong += 4;
            if (i == 5000) Wrong += 5;
            if (i == 6000) Wrong += 6;
        }
        return highest - lowest < 3000;
    }
}
