// Decimals, large integers and the rest of the library's arithmetic.
#nullable enable
using System;
using System.Collections;
using System.Numerics;

// What runs only once is left out of the list.
for (var pass = 0; pass < 4; pass++)
{
    var random = new Random(1);
    foreach (var size in new[] { 2, 8, 40, 300, 2000 })
    {
        var bytes = new byte[size];
        random.NextBytes(bytes);
        var (large, small) = (new BigInteger(bytes, isUnsigned: true) + 3, new BigInteger(bytes.AsSpan(0, size / 2), isUnsigned: true) + 2);
        Use(large + small, small - large, large * small, large * large, large * 7, large / small, large % small, large / 10, large % 97, -large);
        Use(BigInteger.DivRem(large, small), BigInteger.GreatestCommonDivisor(large, small), BigInteger.Pow(small, 3), BigInteger.Log(large));
        Use(BigInteger.ModPow(small, 65537, large), BigInteger.ModPow(7, small % long.MaxValue, small), BigInteger.ModPow(small, 5, 101));
        Use(large << 70, large >> 9, large & small, large | small, large ^ small, large > small, large == small, (long)(large % 1000), (double)small);
        Use(BigInteger.Parse(large.ToString()), large.ToString("X"), large.ToByteArray(), large.GetHashCode(), large.GetBitLength());
    }
    foreach (var price in new[] { 1m, 19.99m, 1234567.891m, 0.0000001234567890123456789m })
    {
        var rate = 1.0375m / 3;
        Use(price + rate, price - rate, price * rate, price * 12, price / rate, price / 7, price % 0.3m, price > rate, price == rate, price.GetHashCode());
        Use(Math.Round(price * rate, 2), Math.Round(price, MidpointRounding.AwayFromZero), Math.Floor(price), decimal.Truncate(price), Math.Abs(-price));
        Use((double)price, (long)price, (int)price, (decimal)random.NextDouble(), Math.Round((double)price, 3), Math.Round((double)price, MidpointRounding.ToZero));
    }
    foreach (var source in new[] { random, new Random(), Random.Shared })
        Use(source.Next(), source.Next(100), source.Next(-5, 5), source.NextInt64(), source.NextDouble(), source.NextSingle());
    var (point, wide) = (new Complex(1.5, -2), (Int128)long.MaxValue * 1_000_003);
    Use(point * point / (point + 1), Complex.Abs(point), Complex.Exp(point), Complex.Sqrt(point), Complex.FromPolarCoordinates(2, 1), wide / 77, wide % 77);
    var turn = Quaternion.Slerp(Quaternion.Identity, Quaternion.CreateFromYawPitchRoll(1, 2, 3), 0.5f);
    var view = Matrix4x4.CreateFromQuaternion(turn) * Matrix4x4.CreateLookAt(Vector3.One, Vector3.Zero, Vector3.UnitY);
    Use(Matrix4x4.Invert(view, out var inverse), Vector3.Transform(Vector3.One, inverse), view.GetDeterminant(), Matrix4x4.Decompose(view, out _, out _, out _));
    var bits = new BitArray(500, true);
    Use(bits.And(new BitArray(500)).Not().Xor(bits).LeftShift(3)[7], HashCode.Combine(1, 2), HashCode.Combine("a", 2, 3.0), (Half)1.5 * (Half)2);
}

static void Use(params ReadOnlySpan<object?> values)
{
}
