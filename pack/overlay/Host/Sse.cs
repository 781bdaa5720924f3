// The SSE instructions of the library's Base64, hexadecimal and searching code, in portable vectors. Lowering tells only
// those classes that SSE2 and SSSE3 exist.

using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.X86;

namespace Cilica;

[Overrides(typeof(Sse2))]
static class Sse2Overrides
{
    public static Vector128<byte> SubtractSaturate(Vector128<byte> left, Vector128<byte> right) =>
        Vector128.SubtractSaturate(left, right);

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static Vector128<byte> PackUnsignedSaturate(Vector128<short> lower, Vector128<short> upper)
    {
        Vector128<short> least = Vector128.Create((short)0), most = Vector128.Create((short)byte.MaxValue);
        return Vector128.Narrow(
            Vector128.Min(Vector128.Max(lower, least), most).AsUInt16(),
            Vector128.Min(Vector128.Max(upper, least), most).AsUInt16());
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static Vector128<ushort> MultiplyHigh(Vector128<ushort> left, Vector128<ushort> right) => Vector128.Narrow(
        Vector128.WidenLower(left) * Vector128.WidenLower(right) >>> 16,
        Vector128.WidenUpper(left) * Vector128.WidenUpper(right) >>> 16);

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static Vector128<int> MultiplyAddAdjacent(Vector128<short> left, Vector128<short> right)
    {
        Vector128<int> a = left.AsInt32(), b = right.AsInt32();
        return (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
    }
}

[Overrides(typeof(Ssse3))]
static class Ssse3Overrides
{
    /// <summary>An index counts modulo 16, unless its top bit is set.</summary>
    public static Vector128<byte> Shuffle(Vector128<byte> vector, Vector128<byte> indices) =>
        Vector128.Shuffle(vector, indices & Vector128.Create((byte)0x8F));

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static Vector128<short> MultiplyAddAdjacent(Vector128<byte> left, Vector128<sbyte> right)
    {
        Vector128<short> a = left.AsInt16(), b = right.AsInt16();
        return Vector128.AddSaturate((a << 8 >>> 8) * (b << 8 >> 8), (a >>> 8) * (b >> 8));
    }
}

[Overrides(typeof(Vector128))]
static class InterleavingOverrides
{
    public static Vector128<byte> UnpackLow(Vector128<byte> even, Vector128<byte> odd) =>
        (Vector128.WidenLower(even) | Vector128.WidenLower(odd) << 8).AsByte();

    public static Vector128<byte> UnpackHigh(Vector128<byte> even, Vector128<byte> odd) =>
        (Vector128.WidenUpper(even) | Vector128.WidenUpper(odd) << 8).AsByte();
}
