// RSA. The class library's base class reads and writes every format, in terms of parameters.

extern alias System_Security_Cryptography;

using System_Security_Cryptography::System.Security.Cryptography;
using CryptographicException = System.Security.Cryptography.CryptographicException;

namespace Cilica;

[Overrides(typeof(RSA))]
static class RsaOverrides
{
    public static RSA Create() => new ServiceRsa();
}

sealed class ServiceRsa : RSA
{
    const int MinBits = 1024, MaxBits = 8192;

    readonly KeySlot slot;

    public ServiceRsa()
    {
        KeySizeValue = 2048;
        LegalKeySizesValue = [new(MinBits, MaxBits, 8)];
        slot = new(this, Generate);
    }

    public override int KeySize { set => slot.Resize(value); }

    /// <summary>Each call to the service is short, so the program can be stopped between them.</summary>
    static KeyHandle Generate(int bits)
    {
        using Secret p = new(stackalloc byte[(bits + 15) / 16]), q = new(stackalloc byte[(bits + 15) / 16]);
        var key = new KeyHandle(isRsa: true, bits);
        long result;
        bool hasCollected = false;
        do
        {
            while (CryptographyErrors.Check(CryptographyService.FindPrime((uint)bits, p.Bytes)) == 0) { }
            while (CryptographyErrors.Check(CryptographyService.FindPrime((uint)bits, q.Bytes)) == 0) { }
            result = CryptographyService.MakeRsaKey(p.Bytes, q.Bytes);
        }
        while (result == -Errno.BadMessage || Errno.ShouldRetry(result, ref hasCollected));
        return key.Adopt(result);
    }

    public override void ImportParameters(RSAParameters parameters)
    {
        byte[]?[] parts =
        [
            parameters.Modulus, parameters.Exponent,
            parameters.D, parameters.P, parameters.Q, parameters.DP, parameters.DQ, parameters.InverseQ,
        ];
        int count = parameters.D is null ? 2 : parts.Length;
        for (int index = 0; index < parts.Length; index++)
            if (parts[index] is null == index < count) throw new CryptographicException("Value was invalid.");
        slot.ThrowIfDisposed();

        ReadOnlySpan<byte> modulus = parameters.Modulus.AsSpan().TrimStart((byte)0);
        long bits = modulus.IsEmpty ? 0 : 8L * modulus.Length - byte.LeadingZeroCount(modulus[0]);
        if (bits is < MinBits or > MaxBits)
            throw new CryptographicException($"An RSA key must have {MinBits} to {MaxBits} bits, and this has {bits}.");
        var key = new KeyHandle(isRsa: true, (int)bits);
        using Secret numbers = new(stackalloc byte[count * key.Width]);
        numbers.Bytes.Clear();
        for (int index = 0; index < count; index++)
            KeyHandle.Fit(parts[index], numbers.Bytes.Slice(index * key.Width, key.Width));

        long result;
        bool hasCollected = false;
        do result = CryptographyService.ImportRsaKey((uint)key.Width, numbers.Bytes);
        while (Errno.ShouldRetry(result, ref hasCollected));
        slot.Set(key.Adopt(result));
    }

    public override RSAParameters ExportParameters(bool includePrivateParameters)
    {
        KeyHandle key = slot.Get();
        int width = key.Width, half = (width + 1) / 2;
        using Secret numbers = new(stackalloc byte[(includePrivateParameters ? 8 : 2) * width]);
        Span<byte> bytes = numbers.Bytes;
        key.Check(CryptographyService.ExportRsaKey(key.handle, bytes));
        var parameters = new RSAParameters
        {
            Modulus = bytes[..width].ToArray(),
            Exponent = bytes.Slice(width, width).TrimStart((byte)0).ToArray(),
        };
        if (!includePrivateParameters) return parameters;
        return parameters with
        {
            D = Part(bytes, 2, width),
            P = Part(bytes, 3, half),
            Q = Part(bytes, 4, half),
            DP = Part(bytes, 5, half),
            DQ = Part(bytes, 6, half),
            InverseQ = Part(bytes, 7, half),
        };

        byte[] Part(Span<byte> bytes, int index, int length) => bytes[..((index + 1) * width)][^length..].ToArray();
    }

    public override byte[] SignHash(byte[] hash, HashAlgorithmName hashAlgorithm, RSASignaturePadding padding)
    {
        ArgumentNullException.ThrowIfNull(hash);
        var (isPss, algorithm) = Scheme(hashAlgorithm, padding);
        KeyHandle key = slot.Get();
        byte[] signature = new byte[key.Width];
        key.Check(
            CryptographyService.RsaSign(key.handle, isPss, algorithm, hash, signature),
            "The hash does not have its algorithm's size, or the key is too small for it.");
        return signature;
    }

    public override bool VerifyHash(
        byte[] hash, byte[] signature, HashAlgorithmName hashAlgorithm, RSASignaturePadding padding)
    {
        ArgumentNullException.ThrowIfNull(hash);
        ArgumentNullException.ThrowIfNull(signature);
        var (isPss, algorithm) = Scheme(hashAlgorithm, padding);
        KeyHandle key = slot.Get();
        return key.Check(CryptographyService.RsaVerify(key.handle, isPss, algorithm, hash, signature)) == 1;
    }

    public override byte[] Encrypt(byte[] data, RSAEncryptionPadding padding)
    {
        ArgumentNullException.ThrowIfNull(data);
        return Encrypt(data, OaepHash(padding));
    }

    public override bool TryEncrypt(
        ReadOnlySpan<byte> data, Span<byte> destination, RSAEncryptionPadding padding, out int bytesWritten) =>
        TryCopy(Encrypt(data, OaepHash(padding)), destination, out bytesWritten);

    byte[] Encrypt(ReadOnlySpan<byte> data, int oaepHash)
    {
        KeyHandle key = slot.Get();
        byte[] result = new byte[key.Width];
        key.Check(
            CryptographyService.RsaEncrypt(key.handle, oaepHash, data, result), "The data is too large for the key.");
        return result;
    }

    public override byte[] Decrypt(byte[] data, RSAEncryptionPadding padding)
    {
        ArgumentNullException.ThrowIfNull(data);
        using Secret message = new(stackalloc byte[MaxBits / 8]);
        return message.Bytes[..Decrypt(data, OaepHash(padding), message.Bytes)].ToArray();
    }

    public override bool TryDecrypt(
        ReadOnlySpan<byte> data, Span<byte> destination, RSAEncryptionPadding padding, out int bytesWritten)
    {
        using Secret message = new(stackalloc byte[MaxBits / 8]);
        return TryCopy(message.Bytes[..Decrypt(data, OaepHash(padding), message.Bytes)], destination, out bytesWritten);
    }

    int Decrypt(ReadOnlySpan<byte> data, int oaepHash, Span<byte> message)
    {
        KeyHandle key = slot.Get();
        if (data.Length != key.Width)
            throw new CryptographicException("The data to decrypt must have the size of the key.");
        return key.Check(
            CryptographyService.RsaDecrypt(key.handle, oaepHash, data, message),
            "The data cannot be decrypted.");
    }

    protected override void Dispose(bool disposing) => slot.Dispose();

    static (bool IsPss, int Algorithm) Scheme(HashAlgorithmName hashAlgorithm, RSASignaturePadding padding)
    {
        ArgumentException.ThrowIfNullOrEmpty(hashAlgorithm.Name, nameof(hashAlgorithm));
        ArgumentNullException.ThrowIfNull(padding);
        return (padding.Mode == RSASignaturePaddingMode.Pss, Hashes.Number(hashAlgorithm.Name));
    }

    static int OaepHash(RSAEncryptionPadding padding)
    {
        ArgumentNullException.ThrowIfNull(padding);
        return padding.Mode == RSAEncryptionPaddingMode.Oaep ? Hashes.Number(padding.OaepHashAlgorithm.Name!) : -1;
    }

    static bool TryCopy(ReadOnlySpan<byte> bytes, Span<byte> destination, out int bytesWritten)
    {
        bool fits = bytes.TryCopyTo(destination);
        bytesWritten = fits ? bytes.Length : 0;
        return fits;
    }
}
