// The guest of the embedding checks.

using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Guest;

public struct Point { public int X, Y; }
public struct Size { public float Width, Height; }
public unsafe struct Packet { public byte Kind; public Point At; public fixed short Samples[3]; public double Scale; }
public enum Level : short { Low = -1, High = 300 }

public static class Values
{
    static int initialized;
    [ThreadStatic] static int turns;

    [ModuleInitializer] internal static void Initialize() => initialized++;

    public static int Initialized() => initialized;
    public static int Turn() => ++turns;
    public static int Add(int a, int b) => a + b;
    public static double Add(double a, double b) => a + b;
    public static long Widen(sbyte a, byte b, short c, char d, Level e, uint f, nint g, bool h) => (long)a + b + c + d + (int)e + f + g + (h ? 1 : 0);
    public static float Mix(float a, long b, double c, int d) => (float)(a * b + c * d);
    public static sbyte Negate(sbyte value) => (sbyte)-value;
    public static bool IsEven(ulong value) => value % 2 == 0;
    public static string? Greet(string? name) => name is null ? null : "Grüß " + name;
    public static Point Swap(Point point) => new() { X = point.Y, Y = point.X };
    public static Size Double(Size size) => new() { Width = 2 * size.Width, Height = 2 * size.Height };
    public static void Move(ref Point point, out int distance) => (distance, point.X) = (point.X + point.Y, 0);
    public static byte[] Bytes(int count) => Array.ConvertAll(new byte[count], _ => (byte)count);
    public static unsafe nint Address(ReadOnlySpan<byte> bytes) => (nint)Unsafe.AsPointer(ref MemoryMarshal.GetReference(bytes));
    public static void Scale(Span<int> to, int factor, ReadOnlySpan<Point> from)
    {
        for (int i = 0; i < to.Length; i++) to[i] = factor * from[i].Y;
    }

    public static unsafe Packet Next(Packet packet)
    {
        (packet.Kind, packet.At.Y, packet.Samples[2], packet.Scale) = (2, 3, 4, packet.Scale * packet.Samples[0]);
        return packet;
    }
}

public class Counter(int count)
{
    public virtual int Step(int by) => count += by;
    public static Counter Doubling() => new Twice();
    public static int Read(Counter counter) => counter.Step(0);
    public static Func<int, int> Adder(int amount) => value => value + amount;
    public static object Box(int value) => value;

    sealed class Twice() : Counter(0)
    {
        public override int Step(int by) => base.Step(2 * by);
    }
}

public static class Memory
{
    static readonly List<WeakReference> watched = [];

    public static object Watched()
    {
        object target = new int[9];
        watched.Add(new(target));
        return target;
    }

    public static int Survivors()
    {
        GC.Collect();
        return watched.FindAll(reference => reference.IsAlive).Count;
    }

    public static void Hoard()
    {
        for (List<byte[]> all = []; ;) all.Add(new byte[50_000]);
    }

    // The first run takes the other branch, so it is the compiler that lowers the callee and loads its types.
    public static int Inlines(bool isTaken) => isTaken ? Unused(3) : 0;
    static int Unused(int value) => new Unloaded<long>(value).Value;
    readonly record struct Unloaded<T>(int Value);

    public static int Recurse(int depth) => depth == 0 ? 0 : 1 + Recurse(depth - 1);
    public static int Instantiate(int depth) => Nest<int>(depth);
    static int Nest<T>(int depth) => depth == 0 ? 0 : Nest<Wrapper<T>>(depth - 1) + 1;
    struct Wrapper<T>;

    /// <summary>Allocates, dispatches, throws, and calls the host.</summary>
    public static int Work(string text)
    {
        List<Counter> counters = [new(text.Length), Counter.Doubling()];
        int sum = new byte[100_000].Length;
        foreach (Counter counter in counters) sum = Imports.Add(sum, counter.Step(1));
        try
        {
            throw new InvalidOperationException(text);
        }
        catch (InvalidOperationException error)
        {
            return sum + Imports.Length(error.Message);
        }
    }
}

public static class Faults
{
    sealed class Rude() : Exception("stored")
    {
        public override string Message => throw new NotSupportedException();
    }

    static class Broken
    {
        public static readonly int Value;
        static Broken() => throw new FormatException("the cause");
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static int Quotient(int a, int b) => a / b;
    public static int Divide(int a, int b) => Quotient(a, b) + 1;
    public static void Throw(int length) => throw new ArgumentException(new string('é', length));
    public static void ThrowRudely() => throw new Rude();
    public static int UseBroken() => Broken.Value;
    public static void Exit(int status) => Environment.Exit(status);
}

public static unsafe partial class Imports
{
    [DllImport("host", EntryPoint = "add")] internal static extern int Add(int a, int b);
    [DllImport("host", EntryPoint = "count")] static extern int Count(int a, int b);
    [DllImport("host", EntryPoint = "mix")] static extern float Mix(float a, sbyte b, double c, long d);
    [DllImport("host", EntryPoint = "sum")] static extern long Sum(int a, int b, int c, int d, int e, int f, int g, int h);
    [DllImport("host", EntryPoint = "length")] internal static extern int Length(string? text);
    [DllImport("host", EntryPoint = "fill")] static extern void Fill(byte[] bytes, byte value);
    [DllImport("host", EntryPoint = "fill")] static extern void Fill(Span<byte> bytes, byte value);
    [DllImport("host", EntryPoint = "next")] static extern Packet Next(Packet packet, out Point where);
    [DllImport("host", EntryPoint = "name")] static extern string Name(int number);
    [DllImport("host", EntryPoint = "check")] static extern int Check(int value);
    [DllImport("host", EntryPoint = "apply")] static extern int Apply(Func<int, int> function, int value);
    [DllImport("host", EntryPoint = "call_back")] static extern int CallBack(int divisor);
    [DllImport("host", EntryPoint = "wait")] public static extern void Wait();
    [DllImport("host", EntryPoint = "add")] public static extern long WrongTypes(long a, long b);
    [DllImport("host")] public static extern void Missing();
    [DllImport("libc")] public static extern void NoLibrary();

    [LibraryImport("host", EntryPoint = "length", StringMarshalling = StringMarshalling.Utf8)] private static partial int LengthOfUtf8(string text);
    [LibraryImport("host", EntryPoint = "length", StringMarshalling = StringMarshalling.Utf16)] private static partial int LengthOfUtf16(string text);
    [LibraryImport("host", EntryPoint = "fill", SetLastError = true)] private static partial void FillGenerated(Span<byte> bytes, int length, byte value);
    [LibraryImport("host", EntryPoint = "not")] [return: MarshalAs(UnmanagedType.Bool)] private static partial bool Not([MarshalAs(UnmanagedType.U1)] bool value);

    public static string Numbers() => $"{Add(2, -5)} {Mix(1.5f, -2, 0.25, 1L << 33)} {Sum(1, 2, 3, 4, 5, 6, 7, 8)} {Not(true)} {Not(false)} {((Func<int, int, int>)Add)(3, 4)}";
    public static string Texts() => $"{Length("añ€𝄞")} {LengthOfUtf8("añ€𝄞")} {LengthOfUtf16("añ€𝄞")} {Name(7)}";
    public static int NullText() => Length(null);

    public static string Buffers()
    {
        byte[] bytes = new byte[5];
        Fill(bytes, 1);
        Fill(bytes.AsSpan(1, 3), 2);
        FillGenerated(bytes.AsSpan(2), 1, 3);
        Fill(Span<byte>.Empty, 4);
        Packet packet = Next(new() { Kind = 6, Scale = 0.5 }, out Point where);
        return $"{string.Join("", bytes)} {packet.Kind} {packet.Samples[2]} {packet.Scale} {where.Y}";
    }

    public static string Catch(int value)
    {
        int cleanups = 0;
        try
        {
            try { return Check(value).ToString(); }
            finally { cleanups++; }
        }
        catch (Exception error) when (cleanups == 0)
        {
            return $"{error.GetType().Name}: {error.Message} {cleanups}";
        }
    }

    public static bool KeepsIdentity()
    {
        var thrown = new InvalidOperationException();
        try { return Apply(_ => throw thrown, 0) < 0; }
        catch (InvalidOperationException caught) { return ReferenceEquals(caught, thrown); }
    }

    /// <summary>The string is in a register or a frame of this method's while the host calls back and collects.</summary>
    public static int Nested(int depth)
    {
        string mine = new('x', depth);
        return depth == 0 ? (Collect() + CallBack(1)) : Apply(Nested, depth - 1) + CallBack(1) + mine.Length + mine[^1] - 'x';
    }

    public static int Collect()
    {
        GC.Collect();
        for (int i = 0; i < 2000; i++) GC.KeepAlive(new string('y', i % 7));
        return 0;
    }

    public static int DivideInHost(int divisor) => CallBack(divisor);

    public static int AddOften(int turns)
    {
        int sum = 0;
        for (int i = 0; i < turns; i++) sum = Add(sum, i);
        return sum;
    }

    public static int AddTwiceAsOften(int turns)
    {
        int sum = 0;
        for (int i = 0; i < turns; i++) sum = Add(Add(sum, i), 0);
        return sum;
    }

    public static int CountOften(int turns)
    {
        int sum = 0;
        for (int i = 0; i < turns; i++) sum = Count(sum, i);
        return sum;
    }
}

public static unsafe class Aliases
{
    [DllImport("host", EntryPoint = "swap_slices")] static extern void Swap(Span<byte> first, Span<byte> second);
    [DllImport("host", EntryPoint = "swap_slices")] static extern void Swap(byte[] first, byte* second, long length);
    [DllImport("host", EntryPoint = "copy")] static extern void Copy(ReadOnlySpan<byte> from, Span<byte> to);
    [DllImport("host", EntryPoint = "copy")] static extern void Copy(in byte from, int length, Span<byte> to);
    [DllImport("host", EntryPoint = "equal")] static extern bool Equal(byte[] first, byte[] second);
    [DllImport("host", EntryPoint = "swap_cells")] static extern void Swap(ref byte first, ref byte second);
    [DllImport("host", EntryPoint = "total")] static extern void Total(byte[] bytes, out byte total);
    [DllImport("host", EntryPoint = "spell")] static extern void Spell(Span<byte> to, byte* text);
    [DllImport("host", EntryPoint = "swap_cells")] static extern void SwapIn(ref byte first, in byte second);
    [DllImport("host", EntryPoint = "swap_cells")] static extern void SwapReadOnly(ref readonly byte first, ref byte second);
    [DllImport("host", EntryPoint = "swap_slices")] static extern void SwapIn(byte[] first, in byte second, int length);
    [DllImport("host", EntryPoint = "add")] static extern int Add(in int a, int b);
    [DllImport("host", EntryPoint = "clear_part")] static extern void ClearPart(object whole, Span<byte> part);
    [DllImport("host", EntryPoint = "area")] static extern int Area(in Point corner);

    public static string Try(int choice)
    {
        byte[] bytes = [1, 2, 3, 0];
        fixed (byte* start = bytes)
        {
            switch (choice)
            {
                case 0: Swap(bytes.AsSpan(0, 2), bytes.AsSpan(2)); break;
                case 1: Copy(bytes.AsSpan(1, 0), bytes); break;
                case 2: Copy(in bytes[0], 2, bytes.AsSpan(2)); break;
                case 3: bytes[3] = Equal(bytes, bytes) ? (byte)1 : (byte)0; break;
                case 4: Swap(ref bytes[0], ref bytes[0]); break;
                case 5: bytes[0] = (byte)Add(-3, 8); break;
                case 6: bytes[0] = (byte)Area(new() { X = 2, Y = 4 }); break;
                case 7: Swap(bytes, bytes); break;
                case 8: Swap(bytes, start + 3, 1); break;
                case 9: Copy(bytes.AsSpan(0, 2), bytes.AsSpan(1)); break;
                case 10: Total(bytes, out bytes[3]); break;
                case 11: Spell(bytes.AsSpan(2), start); break;
                case 12: Copy(in bytes[0], 2, bytes); break;
                case 13: SwapIn(ref bytes[0], in bytes[1]); break;
                case 14: SwapReadOnly(in bytes[0], ref bytes[1]); break;
                case 15: SwapIn([9], in bytes[1], 1); break;
                case 16: ClearPart(new byte[4], bytes); break;
                case 17: ClearPart(bytes, bytes.AsSpan(3)); break;
            }
        }
        return string.Join("", bytes);
    }
}

public static class Loops
{
    /// <summary>Counts in the host's memory until the host sets the second word.</summary>
    public static unsafe long Spin(long* shared)
    {
        long turns = 0;
        while (Volatile.Read(ref shared[1]) == 0) Volatile.Write(ref shared[0], ++turns);
        return turns;
    }

    public static unsafe void Resist(long* shared)
    {
        while (true)
        {
            try { Spin(shared); }
            catch when (shared[2]++ >= 0) { shared[2]++; }
            finally { shared[2]++; }
        }
    }

    public static void Forever()
    {
        while (true) { }
    }

    public static void Sleep() => Thread.Sleep(Timeout.Infinite);

    public static int StartThreads(int count)
    {
        for (int started = 0; started < count; started++)
        {
            try { new Thread(started % 2 == 0 ? Forever : Sleep).Start(); }
            catch (OutOfMemoryException) { return started; }
        }
        return count;
    }
}

public static class Clocks
{
    static TimeProvider current = new Own();

    sealed class Own : TimeProvider
    {
        public override long GetTimestamp() => 1;
    }

    [DllImport("host", EntryPoint = "swap")] static extern void Swap(int turn);

    public static long Now() => current.GetTimestamp();
    public static void Use(TimeProvider clock) => current = clock;

    public static long Sum(int turns)
    {
        long sum = 0;
        for (int turn = 0; turn < turns; turn++)
        {
            Swap(turn);
            sum += current.GetTimestamp();
        }
        return sum;
    }

    public static string Load(ReadOnlySpan<byte> bytes) => (string)Assembly.Load(bytes.ToArray()).GetType("Plug.In")!.GetMethod("Describe")!.Invoke(null, null)!;
}

public static class Refusals
{
    [InlineArray(1 << 26)] struct TooLarge<T> { T first; }

    static readonly Type[] Arguments = [Nest(120)];

    static Type Nest(int depth) => depth == 0 ? typeof(int) : typeof(List<>).MakeGenericType(Nest(depth - 1));

    public static int MessageLength()
    {
        try { typeof(TooLarge<>).MakeGenericType(Arguments); }
        catch (TypeLoadException error) { return error.Message.Length; }
        return 0;
    }
}
