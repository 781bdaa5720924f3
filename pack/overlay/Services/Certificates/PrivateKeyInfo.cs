extern alias System_Security_Cryptography;

using System_Security_Cryptography::System.Security.Cryptography;

namespace Cilica;

/// <summary>A certificate's key in PKCS#8. It is pinned, so that no collection leaves a copy, and is wiped.</summary>
sealed class PrivateKeyInfo : IDisposable
{
    readonly byte[] bytes;

    PrivateKeyInfo(ReadOnlySpan<byte> source) =>
        source.CopyTo(bytes = GC.AllocateArray<byte>(source.Length, pinned: true));

    public PrivateKeyInfo(AsymmetricAlgorithm key)
    {
        byte[] exported = key.ExportPkcs8PrivateKey();
        exported.CopyTo(bytes = GC.AllocateArray<byte>(exported.Length, pinned: true), 0);
        CryptographicOperations.ZeroMemory(exported);
    }

    ~PrivateKeyInfo() => CryptographicOperations.ZeroMemory(bytes);

    public void Dispose()
    {
        CryptographicOperations.ZeroMemory(bytes);
        GC.SuppressFinalize(this);
    }

    /// <summary>Keeps the finalizer away while the bytes are in use.</summary>
    public T Use<T>(Func<byte[], T> work)
    {
        T result = work(bytes);
        GC.KeepAlive(this);
        return result;
    }

    public PrivateKeyInfo Copy() => Use(bytes => new PrivateKeyInfo(bytes));

    public T ImportInto<T>(T key) where T : AsymmetricAlgorithm => Use(bytes =>
    {
        key.ImportPkcs8PrivateKey(bytes, out _);
        return key;
    });
}
