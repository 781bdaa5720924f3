// Small methods whose register code is recorded in snapshots/, one file for each static class.
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.X86;

struct Point { public long X, Y; }
class Holder { public Point Point; public int Count { get; set; } }
class Precise { public static int Value = 1; static Precise() { } }

static class Stack
{
    static int Sum(int[] items) { int sum = 0; for (int i = 0; i < items.Length; i++) sum += items[i]; return sum; }
    static int OldValueSurvivesAssignment(int a) => a + a++ * a;
    static void ArmsMerge(Holder holder, bool flag, int a) => holder.Count = flag ? a + 1 : 7;
    static bool NegatedComparison(double a, double b) => !(a < b);
    static byte Narrowed(byte a, byte b) => (byte)(a + b);
}

static class Structs
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static Point Shift(Point point, long by) { point.X += by; return point; }

    static Point PassedFromTheHeap(Holder holder) => Shift(holder.Point, 1);
    static Point CopiedBeforeItChanges(Holder holder) => Shift(holder.Point, holder.Point.X++);
}

static class Folding
{
    static int TypeTests<T>() => typeof(T) == typeof(long) ? 1 : typeof(T).IsValueType ? 2 : 3;
    static int BoxPatterns<T>(T value) => value is null ? -1 : value is string ? -2 : (int)(object)value;
    static int InterfaceOnBox<T>(T value) => ((IComparable<int>)value).CompareTo(3);
    static int VectorPaths(int a) => Avx2.IsSupported || Vector256.IsHardwareAccelerated ? Vector256.Create(a)[0] : a;
    static bool Flags(FileShare share) => share.HasFlag(FileShare.Write);
    static bool NullableBox(int? value) => (object)value != null;
}

static class Intrinsics
{
    static int SpanElement(ReadOnlySpan<int> span, int index) => span[index];
    static int Neighbour(ref int item) => Unsafe.Add(ref item, 2);
    static int Count(ref int counter) => Interlocked.Increment(ref counter);
    static double Root(ulong bits) => Math.Sqrt(BitOperations.PopCount(bits));
    static int Grid(int[,] grid) => grid[1, 2];
}

static class Calls
{
    static Func<int> Bind(Holder holder) => holder.GetHashCode;
    static int Invoke(Func<int, int> function) => function(1);
    static int Getter(Holder holder) => holder.Count;
    static int StaticField() => Precise.Value + Precise.Value;
}

static class Handlers
{
    static int TwoExits(Action action, bool early)
    {
        try { if (early) return 1; action(); }
        finally { action(); }
        return 2;
    }

    static int Filtered(Action action, int limit)
    {
        try { action(); return 0; }
        catch (Exception) when (limit > 0) { throw; }
    }

    [MethodImpl(MethodImplOptions.Synchronized)]
    static int Locked(int[] items) => items[0];
}
