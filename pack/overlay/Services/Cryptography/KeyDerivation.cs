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

/// <summary>Each asks whether OpenSSL has the algorithm, and otherwise uses its own code, over HMAC.</summary>
[Overrides(typeof(HKDF))]
[Overrides(typeof(SP800108HmacCounterKdf))]
static class KeyDerivationOverrides
{
    [Overrides(".cctor")]
    public static void LeaveOpenSslAbsent() { }
}
