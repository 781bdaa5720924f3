// What every generated case builds on. Nothing here may depend on the processor: a NaN's bits are never observed.
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;
using static Prelude;

interface IValue { void Observe(); void Fill(); }
interface IStep { int Step(int x); }
interface IScale<T> { T Scale(T x); }

struct Odd : IValue, IStep
{
    public byte A; public sbyte B; public byte C;
    public void Observe() { See(A); See(B); See(C); }
    public void Fill() { A = Any<byte>(); B = Any<sbyte>(); C = Any<byte>(); }
    public int Step(int x) => B += (sbyte)(x ^ C);
}

struct Pair : IValue, IStep
{
    public int A, B;
    public void Observe() { See(A); See(B); }
    public void Fill() { A = Any<int>(); B = Any<int>(); }
    public int Step(int x) { (A, B) = (B + x, A); return A; }
}

struct Mixed : IValue, IStep
{
    public long A; public float B; public short C; public bool D;
    public void Observe() { See(A); See(B); See(C); See(D); }
    public void Fill() { A = Any<long>(); B = Any<float>(); C = Any<short>(); D = Any<bool>(); }
    public int Step(int x) { D = !D; return D ? C++ : (int)(A -= x); }
}

struct Floats : IValue, IStep
{
    public float A, B, C;
    public void Observe() { See(A); See(B); See(C); }
    public void Fill() { A = Any<float>(); B = Any<float>(); C = Any<float>(); }
    public int Step(int x) { this = new Floats { A = C, B = A, C = B + x }; return (int)A; }
}

struct Doubles : IValue, IStep
{
    public double A, B, C, D;
    public void Observe() { See(A); See(B); See(C); See(D); }
    public void Fill() { A = Any<double>(); B = Any<double>(); C = Any<double>(); D = Any<double>(); }
    public int Step(int x) => (int)(D = A * x - B);
}

struct Nest : IValue, IStep
{
    public Odd A; public ushort B; public Pair C;
    public void Observe() { A.Observe(); See(B); C.Observe(); }
    public void Fill() { A.Fill(); B = Any<ushort>(); C.Fill(); }
    public int Step(int x) => A.Step(C.Step(x));
}

[InlineArray(5)]
struct Five { uint first; }

struct Large : IValue, IStep
{
    public Nest A; public Floats B; public Mixed C; public Five D;
    public void Observe() { A.Observe(); B.Observe(); C.Observe(); foreach (uint x in D) See(x); }
    public void Fill() { A.Fill(); B.Fill(); C.Fill(); D[1] = Any<uint>(); D[4] = Any<uint>(); }
    public int Step(int x) => (int)(D[x & 3] += D[4]);
}

[StructLayout(LayoutKind.Explicit)]
struct Union : IValue, IStep
{
    [FieldOffset(0)] public ulong A;
    [FieldOffset(0)] public Pair B;
    [FieldOffset(2)] public short C;
    [FieldOffset(4)] public uint D;
    [FieldOffset(5)] public Odd E;
    public void Observe() => See(A);
    public void Fill() => A = Any<ulong>();
    public int Step(int x) { C = (short)x; return B.A; }
}

struct Held : IValue, IStep
{
    public object? A; public char B;
    public void Observe() { See(A); See(B); }
    public void Fill() { A = Any<object>(); B = Any<char>(); }
    public int Step(int x) => A is Shape shape ? shape.Step(x) : B;
}

class Shape : IStep
{
    public int A; public long B; public byte C;
    public virtual int Step(int x) => A += x;
    public virtual T Pick<T>(T first, T second) => first;
}

class Circle : Shape, IScale<long>
{
    public override int Step(int x) => C++ - x;
    public long Scale(long x) => B *= x | 1;
}

sealed class Ring : Circle
{
    public override int Step(int x) => base.Step(x) ^ A;
    public override T Pick<T>(T first, T second) => (A++ & 1) == 0 ? second : first;
}

sealed class Square : Shape, IScale<long>, IStep
{
    int IStep.Step(int x) => A -= x;
    long IScale<long>.Scale(long x) => x + B;
}

sealed class Cell<T>(T value) { public T Value = value; }

/// <summary>A case sets it before reading it.</summary>
static class Shared<T> where T : struct { public static T Value; }

sealed class Thrown(int code) : Exception { public readonly int Code = code; }

static class Prelude
{
    const int Rounds = 16;
    public static int Round;
    static ulong checksum, state;

    /// <summary>The argument is how many cases to pass over.</summary>
    static void Main(string[] arguments)
    {
        int first = 0;
        foreach (char digit in arguments.Length > 0 ? arguments[0] : "") first = first * 10 + digit - '0';
        using Stream output = Console.OpenStandardOutput();
        foreach (Action run in Cases.All.AsSpan(first))
        {
            (checksum, state) = (0, 1);
            for (Round = 0; Round < Rounds; Round++)
            {
                try { run(); } catch (Exception exception) { See(Code(exception)); }
            }
            byte[] line = new byte[17];
            for (int i = 0; i < 16; i++) line[i] = "0123456789abcdef"u8[(int)(checksum >> 4 * i) & 15];
            line[16] = (byte)'\n';
            output.Write(line);
        }
    }

    public static int Code(Exception exception) => exception switch
    {
        Thrown thrown => thrown.Code,
        OverflowException => 1,
        DivideByZeroException => 2,
        IndexOutOfRangeException => 3,
        NullReferenceException => 4,
        InvalidCastException => 5,
        ArgumentException => 6,
        ArrayTypeMismatchException => 7,
        _ => 8,
    };

    public static T Id<T>(T value) => value;
    [MethodImpl(MethodImplOptions.NoInlining)] public static T Opaque<T>(T value) => value;
    public static ref T Same<T>(ref T place) => ref place;
    [MethodImpl(MethodImplOptions.NoInlining)] public static ref T Escape<T>(ref T place) => ref place;
    public static void Swap<T>(ref T first, ref T second) => (first, second) = (second, first);
    [MethodImpl(MethodImplOptions.NoInlining)] public static T Exchanged<T>(T first, T second) => Latter(second, first);
    [MethodImpl(MethodImplOptions.NoInlining)] static T Latter<T>(T first, T second) { See(first); return second; }
    public static int StepOf<T>(ref T value, int x) where T : IStep => value.Step(x);
    public static T Sum<T>(T first, T second) where T : INumber<T> => first + second;
    public static Func<T, T> Bind<T>(T value, Func<T, Func<T, T>> make) => make(value);
    public static long Bits(double value) => double.IsNaN(value) ? -1 : BitConverter.DoubleToInt64Bits(value);
    public static int Bits(float value) => float.IsNaN(value) ? -1 : BitConverter.SingleToInt32Bits(value);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Note(long value) => checksum = (checksum ^ checksum >> 29 ^ (ulong)value) * 0x9E3779B97F4A7C15 + 1;

    public static void See(long value) => Note(value);
    public static void See(ulong value) => Note((long)value);
    public static void See(int value) => Note(value);
    public static void See(uint value) => Note(value);
    public static void See(bool value) => Note(value ? 1 : 0);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void See<T>(T value)
    {
        switch (value)
        {
            case sbyte x: Note(x); break;
            case byte x: Note(x); break;
            case short x: Note(x); break;
            case ushort x: Note(x); break;
            case char x: Note(x); break;
            case int x: Note(x); break;
            case uint x: Note(x); break;
            case long x: Note(x); break;
            case ulong x: See(x); break;
            case bool x: See(x); break;
            case float x: Note(Bits(x)); break;
            case double x: Note(Bits(x)); break;
            case IValue: ((IValue)value).Observe(); break;
            case Shape x: Note(x.A + x.B + x.C); break;
            default: See(value is null); break;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void SeeAll<T>(Span<T> values) { foreach (T value in values) See(value); }

    /// <summary>Mostly small numbers, and those beside a power of two.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Next()
    {
        state = state * 6364136223846793005 + 1442695040888963407;
        long bits = (long)(state ^ state >> 31), small = (bits >> 8 & 15) - 3;
        return (state >> 61) switch
        {
            < 4 => small,
            4 => (1L << (8 << (int)(bits & 3)) - 1) + (bits >> 2 & 1) - (bits >> 3 & 1),
            5 => bits >> (int)(bits & 63),
            _ => bits,
        };
    }

    /// <summary>Objects are all of one class until the later rounds, so that the guards of compiled code fail.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static T Any<T>()
    {
        long x = Next();
        if (typeof(T) == typeof(bool)) return (T)(object)((x & 1) == 0);
        if (typeof(T) == typeof(float)) return (T)(object)(x / 4f);
        if (typeof(T) == typeof(double)) return (T)(object)(x / 8d);
        if (typeof(T).IsPrimitive) return Unsafe.As<long, T>(ref x);
        if (typeof(T).IsValueType)
        {
            var value = (IValue)default(T)!;
            value.Fill();
            return (T)value;
        }
        long kind = Round < 10 ? 0 : x & 7;
        if (typeof(T) == typeof(object) && kind > 3) return (T)(kind == 4 ? null : kind == 5 ? (int)x : kind == 6 ? Any<Pair>() : (object)"")!;
        Shape shape = (kind & 3) switch { 0 => new Circle(), 1 => new Ring(), 2 => new Square(), _ => new Shape() };
        (shape.A, shape.B) = ((int)x, x);
        return (T)(object)shape;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static T[] Many<T>(int length)
    {
        var values = new T[length];
        for (int i = 0; i < length; i++) values[i] = Any<T>();
        return values;
    }
}
