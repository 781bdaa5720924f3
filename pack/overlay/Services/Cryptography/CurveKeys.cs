// What ECDSA and ECDH share: making, importing and exporting a key on a named curve.

extern alias System_Security_Cryptography;

using System_Security_Cryptography::System.Security.Cryptography;

namespace Cilica;

static class CurveKeys
{
    /// <summary>As on Linux.</summary>
    public const int DefaultBits = 521;

    public const string NoExplicitCurves =
        "A curve's explicit parameters are not supported on this platform. Give the curve by its name.";

    public static KeySizes[] Sizes => [new(256, 384, 128), new(521, 521, 0)];

    public static T WithNewKey<T>(T algorithm, ECCurve curve) where T : ECAlgorithm
    {
        algorithm.GenerateKey(curve);
        return algorithm;
    }

    public static T WithKey<T>(T algorithm, ECParameters parameters) where T : ECAlgorithm
    {
        algorithm.ImportParameters(parameters);
        return algorithm;
    }

    public static KeyHandle Generate(int bits)
    {
        var key = new KeyHandle(isRsa: false, bits);
        long result;
        bool hasCollected = false;
        do result = CryptographyService.MakeCurveKey((uint)bits);
        while (Errno.ShouldRetry(result, ref hasCollected));
        return key.Adopt(result);
    }

    public static KeyHandle Generate(ECCurve curve)
    {
        curve.Validate();
        return Generate(Bits(curve));
    }

    public static KeyHandle Import(ECParameters parameters)
    {
        parameters.Validate();
        var key = new KeyHandle(isRsa: false, Bits(parameters.Curve));
        byte[] point = parameters.Q.X is null ? [] : Encode(parameters.Q, key.Width);
        using Secret secret = new(stackalloc byte[parameters.D is null ? 0 : key.Width]);
        secret.Bytes.Clear();
        KeyHandle.Fit(parameters.D, secret.Bytes);

        long result;
        bool hasCollected = false;
        do result = CryptographyService.ImportCurveKey((uint)key.Bits, point, secret.Bytes);
        while (Errno.ShouldRetry(result, ref hasCollected));
        return key.Adopt(result);
    }

    public static ECParameters Export(KeyHandle key, bool includePrivateParameters)
    {
        byte[] point = new byte[1 + 2 * key.Width];
        key.Check(CryptographyService.ExportPoint(key.handle, point));
        byte[]? secret = includePrivateParameters ? new byte[key.Width] : null;
        if (secret is not null) key.Check(CryptographyService.ExportSecret(key.handle, secret));
        ECCurve curve = key.Bits switch
        {
            256 => ECCurve.NamedCurves.nistP256,
            384 => ECCurve.NamedCurves.nistP384,
            _ => ECCurve.NamedCurves.nistP521,
        };
        return new() { Curve = curve, Q = new() { X = point[1..^key.Width], Y = point[^key.Width..] }, D = secret };
    }

    /// <summary>The uncompressed form of SEC 1.</summary>
    public static byte[] Encode(ECPoint point, int width)
    {
        byte[] bytes = new byte[1 + 2 * width];
        bytes[0] = 4;
        KeyHandle.Fit(point.X, bytes.AsSpan(1, width));
        KeyHandle.Fit(point.Y, bytes.AsSpan(1 + width));
        return bytes;
    }

    public static int Bits(ECCurve curve) => !curve.IsNamed
        ? throw new PlatformNotSupportedException(NoExplicitCurves)
        : (curve.Oid.Value is { Length: > 0 } value ? value : curve.Oid.FriendlyName) switch
        {
            "1.2.840.10045.3.1.7" or "nistP256" or "secp256r1" or "prime256v1" => 256,
            "1.3.132.0.34" or "nistP384" or "secp384r1" => 384,
            "1.3.132.0.35" or "nistP521" or "secp521r1" => 521,
            var name => throw new PlatformNotSupportedException(
                $"The curve '{name}' is not supported on this platform, which has P-256, P-384 and P-521."),
        };
}
