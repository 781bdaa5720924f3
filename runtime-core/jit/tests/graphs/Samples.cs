using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

static class Samples
{
    static void Main() { }

    // No bounds check and no poll is left, and the sum is gathered in lanes.
    static int SumArray(int[] numbers)
    {
        int sum = 0;
        for (int i = 0; i < numbers.Length; i++) sum += numbers[i];
        return sum;
    }

    // The span and its enumerator are promoted.
    static int SumSpan(ReadOnlySpan<int> numbers)
    {
        int sum = 0;
        foreach (int number in numbers) sum += number;
        return sum;
    }

    // The checks become guards ahead of the loop, and a vector loop runs if the arrays lie apart.
    static void AddInto(double[] to, double[] from, int offset, int count)
    {
        for (int i = 0; i < count; i++) to[i] += from[i + offset];
    }

    readonly record struct Point(double X, double Y)
    {
        public static Point operator -(Point a, Point b) => new(a.X - b.X, a.Y - b.Y);
        public double Length => Math.Sqrt(X * X + Y * Y);
    }

    // Structs travel in registers and never touch the frame.
    static double Distance(Point a, Point b) => (a - b).Length;

    static int BoxAndBack(int number)
    {
        object boxed = number;
        return boxed is int same ? same + 1 : 0;
    }

    sealed class Pair(int first, int second)
    {
        public int Sum => first + second;
    }

    // The object is never allocated.
    static int KeepsNothing(int a, int b) => new Pair(a, b).Sum;

    static int Larger(int a, int b) => a > b ? a : b;

    static int Guarded(int[] numbers, int index)
    {
        int result = -1;
        try { result = numbers[index]; }
        catch (IndexOutOfRangeException) { result--; }
        return result;
    }

    static int CountInterfaces(object item) => item is IDisposable ? 1 : 0;

    class Shape
    {
        public virtual int Corners => 4;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Pause() { }

    // The code assumes that nothing overrides the getter, so its call carries a frame state, with the struct's fields.
    static double CallOverride(Shape shape, Point point)
    {
        Pause();
        return shape.Corners * point.X;
    }

    [System.Runtime.InteropServices.StructLayout(System.Runtime.InteropServices.LayoutKind.Explicit)]
    struct Union
    {
        [System.Runtime.InteropServices.FieldOffset(0)] public double Number;
        [System.Runtime.InteropServices.FieldOffset(4)] public int High;
    }

    // Overlapping fields are promoted too.
    static int Bits(double number) => new Union { Number = number }.High;

    static long SumList(List<int> numbers)
    {
        long sum = 0;
        foreach (int number in numbers) sum += number;
        return sum;
    }
}
