// Library methods and box patterns that are expanded in place give what their calls would, also through delegates.
using System;
using System.Buffers.Binary;
using System.Collections.Generic;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

enum Small : sbyte { Low = -100, High = 100 }
[Flags] enum Wide : ulong { First = 1, Last = 1UL << 63 }
interface ICounter { int Next(); }
struct Counter : ICounter { public int Count; public int Next() => ++Count; }
struct Seven { public int Value; public Seven() => Value = 7; }
class Throws { public Throws() => throw new FormatException(); }
class Hidden { Hidden() { } }
struct Triple { public long A, B, C; }
[StructLayout(LayoutKind.Explicit)] class Union { [FieldOffset(0)] public long Whole; [FieldOffset(4)] public int Upper; }

static unsafe class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static T Id<T>(T value) => value;

    static void Show(string label, params object[] values) => Console.WriteLine($"{label}: {string.Join(" ", values)}");

    static string Outcome(Func<object> test)
    {
        try { return test()?.ToString() ?? "null"; }
        catch (Exception error) { return error.GetType().Name; }
    }

    static string Facts<T>() =>
        $"{typeof(T).IsValueType}/{typeof(T).IsEnum}/{typeof(T).IsPrimitive}/{typeof(T).IsGenericType}/" +
        $"{typeof(T).IsAssignableTo(typeof(IComparable))}/{typeof(int?).IsAssignableFrom(typeof(T))}/" +
        $"{RuntimeHelpers.IsReferenceOrContainsReferences<T>()}/{Unsafe.SizeOf<T>()}";

    static string Boxes<T>(T value) =>
        $"{value is null}/{value is int}/{value is IComparable}/{Outcome(() => (int)(object)value)}/" +
        $"{Outcome(() => (int?)(object)value)}/{Outcome(() => value.GetType().Name)}/{Outcome(() => (T)(object)value)}";

    static T Create<T>() where T : new() => new T();

    static int OnCopy<T>(ref T counter) => ((ICounter)counter).Next() + ((ICounter)counter).Next();

    static void Types()
    {
        Show("facts", Facts<int>(), Facts<int?>(), Facts<Small>(), Facts<string>(), Facts<(int, string)>(), Facts<List<int>[]>());
        Show("boxes", Boxes(1), Boxes<int?>(2), Boxes<int?>(null), Boxes(DayOfWeek.Monday), Boxes(3L), Boxes<object>(4));
        Show("new T()", Create<int>(), Create<Triple>().C, Create<Seven>().Value, Create<List<int>>().Count, Create<int?>() is null,
            Outcome(Create<Throws>), Outcome(Activator.CreateInstance<Hidden>), Outcome(Activator.CreateInstance<string>),
            Outcome(Activator.CreateInstance<ICounter>), Outcome(Activator.CreateInstance<int[]>));
        var counter = new Counter();
        Show("a box is a copy", OnCopy(ref counter), counter.Count);
        Show("enums", Id(Wide.Last | Wide.First).HasFlag(Wide.Last), Id(Wide.First).HasFlag(Wide.Last | Wide.First),
            Id(Small.Low).GetHashCode(), Comparer<Small>.Default.Compare(Small.Low, Small.High),
            Comparer<Wide>.Default.Compare(Wide.Last, Wide.First), Outcome(() => Wide.First.HasFlag(Small.Low)));
    }

    static void Numbers()
    {
        foreach (ulong bits in (ulong[])[0, 1, 0x8000_0000, 0xF123_4567_89AB_CD00])
            Show("bits", BitOperations.LeadingZeroCount((uint)bits), BitOperations.LeadingZeroCount(bits),
                BitOperations.TrailingZeroCount((int)bits), BitOperations.TrailingZeroCount(bits), BitOperations.PopCount(bits),
                BitOperations.Log2((uint)bits), BitOperations.Log2(bits), BitOperations.RotateLeft((uint)bits, Id(36)),
                BitOperations.RotateRight(bits, Id(-3)), BinaryPrimitives.ReverseEndianness(bits),
                BinaryPrimitives.ReverseEndianness((short)bits), Math.BigMul(bits, bits, out ulong low), low,
                Math.BigMul((long)bits, 3L, out long _), Unsafe.BitCast<byte, sbyte>((byte)(bits >> 8)));
        foreach (double x in (double[])[2.5, -3.5, -0.0, double.NaN])
            Show("floats", Math.Round(x), Math.Floor(x), Math.Ceiling(x), MathF.Truncate((float)x), Math.Abs(x), Math.Sqrt(x),
                Math.Min(x, 0.0), MathF.Max((float)x, 0f), Math.FusedMultiplyAdd(x, 0.1, -0.25));
        Show("casts", BitConverter.DoubleToInt64Bits(Id(1.5)), BitConverter.UInt32BitsToSingle(Id(0x40400000u)),
            Unsafe.BitCast<(int, int), long>((1, 2)), Outcome(() => Unsafe.BitCast<int, long>(1)));
    }

    static void Pointers()
    {
        int[] items = [10, 20, 30, 40];
        ref int first = ref MemoryMarshal.GetArrayDataReference(items), last = ref Unsafe.Add(ref first, Id(3));
        Show("references", Unsafe.Subtract(ref last, 1), Unsafe.Add(ref last, -2), Unsafe.AddByteOffset(ref first, (nuint)4),
            Unsafe.ByteOffset(ref last, ref first), Unsafe.IsAddressLessThan(ref first, ref last), Unsafe.IsNullRef(ref first),
            Unsafe.ReadUnaligned<short>(ref Unsafe.AddByteOffset(ref Unsafe.As<int, byte>(ref first), 3)));
        Show("null", Outcome(() => Unsafe.Add(ref Unsafe.NullRef<int>(), 1)), Outcome(() => Unsafe.ReadUnaligned<Triple>((void*)Id(0L)).C),
            Outcome(() => MemoryMarshal.GetArrayDataReference(Id<int[]>(null))), Outcome(() => (long)&((Triple*)Id(0L))->B),
            Outcome(() => { Unsafe.CopyBlock(null, null, Id(0u)); return "empty"; }));
        var union = Id(new Union());
        union.Whole = 1L << 32;
        union.Upper++;
        Show("union", union.Whole);
        var triple = new Triple { A = 1 };
        Show("read before the write", Sum(triple, triple.A++), Sum(triple, Clear(ref triple)));

        static long Sum(Triple triple, long more) => triple.A * 10 + more;
        static long Clear(ref Triple triple) { triple = default; return 0; }
    }

    static void Atomics()
    {
        (sbyte tiny, uint number, double real, Small level, string text) = (-1, 0, 1.5, Small.Low, "old");
        Show("atomics", Interlocked.CompareExchange(ref tiny, -2, -1), tiny, Interlocked.Decrement(ref number),
            Interlocked.And(ref number, 6), Interlocked.Or(ref number, 1), Interlocked.Add(ref number, 3),
            Interlocked.Exchange(ref real, 2.5), Interlocked.Exchange(ref level, Small.High),
            Interlocked.CompareExchange(ref text, "new", "other"), Volatile.Read(ref text),
            Outcome(() => { Triple big = default; return Interlocked.Exchange(ref big, big); }));
    }

    static void Main()
    {
        Types();
        Numbers();
        Pointers();
        Atomics();
        Show("as delegates", Id<Func<double, double>>(Math.Sqrt)(9), Id<Func<uint, int>>(BitOperations.PopCount)(7),
            Id<Func<int>>(Unsafe.SizeOf<Triple>)(), Id<Func<Type>>("text".GetType)(), Id<Func<object, string>>(Unsafe.As<string>)("same"));
    }
}
