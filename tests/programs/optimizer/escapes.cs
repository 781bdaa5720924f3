// Objects and structs that compiled code keeps in registers must come back whole when a guard fails.
// test run -X jit.background=false -X jit.verify=true: deopt.guards >= 6
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static class Program
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    static object kept;

    sealed class Link(int value, Link next)
    {
        public int Value = value;
        public byte Small = (byte)value;
        public double Half = value / 2.0;
        public Link Next = next;
        public override string ToString() => $"{Value}/{Small}/{Half}>{Next}";
    }

    record struct Wide(long A, long B, long C, string Name);

    [StructLayout(LayoutKind.Explicit)]
    struct Union
    {
        [FieldOffset(0)] public long Whole;
        [FieldOffset(0)] public float Low;
        [FieldOffset(4)] public short Middle;
        [FieldOffset(7)] public sbyte Top;
    }

    [MethodImpl(Apart)]
    static int Chain(int n, bool rare)
    {
        var inner = new Link(n, null);
        var outer = new Link(n + 300, inner);
        inner.Value += 5;
        if (rare) { outer.Next.Value++; kept = outer + " " + ReferenceEquals(outer.Next, inner); }
        return outer.Value + inner.Value;
    }

    [MethodImpl(Apart)]
    static long Boxed(long n, bool rare)
    {
        object box = n;
        if (rare) kept = box;
        return (long)box + 1;
    }

    [MethodImpl(Apart)]
    static int Closure(int n, bool rare)
    {
        int calls = 0;
        Func<int, int> add = x => { calls++; return x + n; };
        int sum = add(1);
        if (rare) kept = add(2);
        return sum + calls;
    }

    static Wide Bump(Wide wide, bool rare)
    {
        if (rare) wide.Name += "!";
        wide.B++;
        return wide;
    }

    [MethodImpl(Apart)]
    static Wide Large(long n, bool rare) => Bump(Bump(new Wide(n, 2, 3, "w"), rare), false) with { C = -n };

    static void Through(ref int target, bool rare)
    {
        target *= 2;
        if (rare) target = -target;
    }

    [MethodImpl(Apart)]
    static int Pointed(int n, bool rare)
    {
        var pair = (First: n, Second: 1);
        Through(ref pair.Second, rare);
        Span<int> alias = MemoryMarshal.CreateSpan(ref pair.First, 1);
        alias[0] += 10;
        return pair.First * 100 + pair.Second;
    }

    [MethodImpl(Apart)]
    static long Overlapping(long n, bool rare)
    {
        var union = new Union { Whole = n * -0x0101010101 };
        union.Middle += 3;
        if (rare) kept = $"{union.Whole} {union.Top}";
        union.Low = 1.5f;
        return union.Whole + union.Top;
    }

    [MethodImpl(Apart)]
    static int EachTrip(int count, int rareAt)
    {
        int sum = 0;
        for (int i = 0; i < count; i++)
        {
            var link = new Link(i, null);
            if (i == rareAt) kept = link;
            sum += link.Value + link.Small;
        }
        return sum;
    }

    static void Main()
    {
        Func<int, bool, object>[] cases =
        [
            (n, rare) => Chain(n, rare), (n, rare) => Boxed(n, rare), (n, rare) => Closure(n, rare), (n, rare) => Large(n, rare),
            (n, rare) => Pointed(n, rare), (n, rare) => Overlapping(n, rare), (n, rare) => EachTrip(20, rare ? 13 : -1),
        ];
        foreach (var run in cases)
        {
            kept = null;
            for (int n = 0; n < 600; n++) run(n, false);
            Console.WriteLine($"{run(7, false)} {run(7, true)} {kept}");
        }
    }
}
