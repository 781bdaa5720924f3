// Callees whose first test is made by the caller, type tests that have met no null, switches on a byte, and loops whose
// step is a variable.
// test run -X jit.background=false -X jit.verify=true: jit.bailouts.invalid == 0, deopt.guards > 0
// test always deopt-stress: a callee that is inlined in part has a frame of its own
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

long warm = 0;
for (int round = 0; round < 300; round++)
    warm += Node.Tree(6).Count() + Work.Fib(9) + Work.Kinds([1, "text", 2.5]) + Work.Run([0, 1, 2, 3, 1, 9]) + Work.Strided(new long[200], 0, 199, 2);
Console.WriteLine(warm);

for (int depth = 1; depth <= 5; depth++)
{
    Node broken = Node.Tree(7), node = broken;
    for (int step = 1; step < depth; step++) node = node.Left!;
    node.Right = null;
    try { broken.Count(); }
    catch (NullReferenceException) { Console.WriteLine($"a missing child at depth {depth}, and {Work.CountOrZero(broken)}"); }
}
Console.WriteLine(string.Join(' ', new[] { -1, 0, 1, 2, 3, 4, 20 }.Select(Work.Fib)));
Console.WriteLine($"{Work.Kinds([null, 1, null, "text"])} {Work.Kinds([new object(), null])}");
Console.WriteLine(Work.Run([.. Enumerable.Range(0, 256).Select(code => (byte)code)]));
foreach (int step in new[] { 1, 3, 7, 24, 25, 199, 1 << 20, (1 << 20) + 1, int.MaxValue, -1 })
    foreach ((int from, int to) in new[] { (0, 199), (5, 13), (7, 7), (9, 8), (150, 260) })
    {
        long[] data = new long[200];
        try { Console.Write($"{Work.Strided(data, from, to, step)} "); }
        catch (IndexOutOfRangeException) { Console.Write($"outside after {data.Sum()} "); }
    }
Console.WriteLine();

sealed class Node
{
    public Node? Left, Right;

    public static Node Tree(int depth) => depth == 0 ? new() : new() { Left = Tree(depth - 1), Right = Tree(depth - 1) };

    public int Count() => Left == null ? 1 : 1 + Left.Count() + Right!.Count();
}

static class Work
{
    public static int Fib(int n) => n < 2 ? n : Fib(n - 1) + Fib(n - 2);

    [MethodImpl(NoInlining)]
    public static int CountOrZero(Node tree)
    {
        try { return tree.Count(); }
        catch (NullReferenceException) { return 0; }
    }

    [MethodImpl(NoInlining)]
    public static int Kinds(object?[] items)
    {
        int kinds = 0;
        foreach (object? item in items) kinds = kinds * 8 + (item is IComparable ? 1 : 0) + (item is string ? 2 : 0) + (item is ValueType ? 4 : 0);
        return kinds;
    }

    [MethodImpl(NoInlining)]
    public static int Run(byte[] program)
    {
        int value = 1;
        foreach (byte code in program)
            switch (code)
            {
                case 0: value += 3; break;
                case 1: value *= 5; break;
                case 2: value ^= value >> 3; break;
                case 3: value -= 7; break;
                case 5: value = ~value; break;
                default: value = value * 31 + code; break;
            }
        return value;
    }

    [MethodImpl(NoInlining)]
    public static long Strided(long[] data, int from, int to, int step)
    {
        long sum = 0;
        for (int i = from; i <= to; i += step) sum += data[i] = i;
        return sum;
    }
}
