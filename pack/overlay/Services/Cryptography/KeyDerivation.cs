// PBKDF2, HKDF and SP 800-108.

extern alias System_Security_Cryptography;

using System_Security_Cryptography::System.Security.Cryptography;

namespace Cilica;

[Overrides(typeof(Pbkdf2Implementation))]
static class Pbkdf2Overrides
{
    public static void Fill(
        ReadOnlySpan<byte> password, ReadOnlySpan<byte> salt, int iterations, HashAlgorithmName hash, Span<byte> key)
    {
        // The service takes no argument that overlaps the one that it writes.
        byte[]? copy = password.Overlaps(key) || salt.Overlaps(key) ? new byte[key.Length] : null;
        CryptographyErrors.Check(
            CryptographyService.Pbkdf2(Hashes.Number(hash.Name!), password, salt, (uint)iterations, copy ?? key),
            "PBKDF2 is limited to 16,777,216 iterations, counted over all the blocks of the key.");
        copy.CopyTo(key);
        CryptographicOperations.ZeroMemory(copy);
    }
}

/// <summary>The library has its own code, over HMAC, for where OpenSSL lacks the algorithm.</summary>
[Overrides(typeof(HKDF))]
static class HkdfOverrides
{
    [Overrides(".cctor")]
    public static void SkipOpenSsl() { }

    public static void Extract(
        HashAlgorithmName hash, int hashSize, ReadOnlySpan<byte> material, ReadOnlySpan<byte> salt, Span<byte> key) =>
        HKDFManagedImplementation.Extract(hash, hashSize, material, salt, key);

    public static void Expand(
        HashAlgorithmName hash, int hashSize, ReadOnlySpan<byte> key, Span<byte> output, ReadOnlySpan<byte> info) =>
        HKDFManagedImplementation.Expand(hash, hashSize, key, output, info);

    public static void DeriveKeyCore(
        HashAlgorithmName hash, int hashSize, ReadOnlySpan<byte> material, Span<byte> output, ReadOnlySpan<byte> salt,
        ReadOnlySpan<byte> info) => HKDFManagedImplementation.DeriveKey(hash, hashSize, material, output, salt, info);
}

/// <summary>As for HKDF.</summary>
[Overrides(typeof(SP800108HmacCounterKdf))]
static class CounterKdfOverrides
{
    [Overrides(".cctor")]
    public static void SkipOpenSsl() { }

    public static SP800108HmacCounterKdfImplementationBase CreateImplementation(
        ReadOnlySpan<byte> key, HashAlgorithmName hash) => new SP800108HmacCounterKdfImplementationManaged(key, hash);

    public static byte[] DeriveBytesCore(byte[] key, HashAlgorithmName hash, byte[] label, byte[] context, int length)
    {
        byte[] output = new byte[length];
        SP800108HmacCounterKdfImplementationManaged.DeriveBytesOneShot(key, hash, label, context, output);
        return output;
    }

    public static void DeriveBytesCore(
        ReadOnlySpan<byte> key, HashAlgorithmName hash, ReadOnlySpan<byte> label, ReadOnlySpan<byte> context,
        Span<byte> output) =>
        SP800108HmacCounterKdfImplementationManaged.DeriveBytesOneShot(key, hash, label, context, output);

    public static void DeriveBytesCore(
        ReadOnlySpan<byte> key, HashAlgorithmName hash, ReadOnlySpan<char> label, ReadOnlySpan<char> context,
        Span<byte> output) =>
        SP800108HmacCounterKdfImplementationManaged.DeriveBytesOneShot(key, hash, label, context, output);
}
