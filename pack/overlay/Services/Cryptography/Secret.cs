extern alias System_Security_Cryptography;

using Cryptography = System_Security_Cryptography::System.Security.Cryptography;

namespace Cilica;

/// <summary>A buffer on the stack, where the collector never copies it. It is wiped when it is disposed.</summary>
readonly ref struct Secret(Span<byte> stackMemory)
{
    public Span<byte> Bytes { get; } = stackMemory;

    public void Dispose() => Cryptography.CryptographicOperations.ZeroMemory(Bytes);
}
