extern alias System_Security_Cryptography;

using System.Threading;
using System_Security_Cryptography::System.Security.Cryptography;
using CryptographicException = System.Security.Cryptography.CryptographicException;

namespace Cilica;

/// <summary>An algorithm's key, which is made at its first use unless one was imported.</summary>
sealed class KeySlot(AsymmetricAlgorithm owner, Func<int, KeyHandle> make)
{
    readonly Lock gate = new();
    volatile KeyHandle? key;
    bool isDisposed;

    public KeyHandle Get()
    {
        if (key is { } existing) return existing;
        lock (gate)
        {
            ThrowIfDisposed();
            return key ??= make(owner.KeySizeValue);
        }
    }

    public void Set(KeyHandle? replacement)
    {
        lock (gate)
        {
            (isDisposed ? replacement : key)?.Dispose();
            ThrowIfDisposed();
            key = replacement;
            if (replacement is not null) owner.KeySizeValue = replacement.Bits;
        }
    }

    /// <summary>Forgets a key of another size.</summary>
    public void Resize(int bits)
    {
        if (bits == owner.KeySizeValue) return;
        if (!KeySizeHelpers.IsLegalSize(bits, owner.LegalKeySizes))
            throw new CryptographicException("Specified key is not a valid size for this algorithm.");
        Set(null);
        owner.KeySizeValue = bits;
    }

    public void ThrowIfDisposed() => ObjectDisposedException.ThrowIf(isDisposed, owner);

    public void Dispose()
    {
        lock (gate)
        {
            isDisposed = true;
            key?.Dispose();
            key = null;
        }
    }
}
