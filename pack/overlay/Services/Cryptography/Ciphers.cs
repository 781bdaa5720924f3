// AES, Triple DES, AES-GCM and ChaCha20-Poly1305, above the layer that calls OpenSSL.

extern alias System_Security_Cryptography;

using System.Runtime.InteropServices;
using System_Security_Cryptography::Microsoft.Win32.SafeHandles;
using System_Security_Cryptography::System.Security.Cryptography;
using static Cilica.CryptographyErrors;

namespace Cilica;

[Overrides(typeof(AesImplementation))]
static class AesOverrides
{
    /// <summary>The service's number for the cipher in that mode.</summary>
    public static nint GetAlgorithm(int keySize, int feedback, CipherMode cipherMode) => (cipherMode, feedback) switch
    {
        (CipherMode.ECB, _) => 0,
        (CipherMode.CBC, _) => 1,
        (CipherMode.CFB, 8) => 2,
        (CipherMode.CFB, 128) => 3,
        _ => throw new NotSupportedException(),
    };
}

[Overrides(typeof(TripleDesImplementation))]
static class TripleDesOverrides
{
    public static nint GetAlgorithm(CipherMode cipherMode, int feedbackBytes) => (cipherMode, feedbackBytes) switch
    {
        (CipherMode.ECB, _) => 4,
        (CipherMode.CBC, _) => 5,
        (CipherMode.CFB, 1) => 6,
        (CipherMode.CFB, 8) => 7,
        _ => throw new NotSupportedException(),
    };
}

[Overrides(typeof(OpenSslCipherLite))]
static class CipherOverrides
{
    [Overrides(".ctor")]
    public static void Start(
        OpenSslCipherLite self, nint algorithm, int blockSize, int paddingSize, ReadOnlySpan<byte> key,
        ReadOnlySpan<byte> iv, bool isEncrypting)
    {
        BlockSize(self) = blockSize;
        PaddingSize(self) = paddingSize;
        self._ctx = new();
        long cipher;
        bool hasCollected = false;
        do cipher = CryptographyService.StartCipher((uint)algorithm, isEncrypting, key, iv);
        while (Errno.ShouldRetry(cipher, ref hasCollected));
        self._ctx.SetHandle((nint)Check(cipher));
    }

    [Overrides("Transform")]
    [Overrides("TransformFinal")]
    public static int Transform(OpenSslCipherLite self, ReadOnlySpan<byte> input, Span<byte> output)
    {
        using Descriptor held = new(self._ctx);
        input.CopyTo(output);
        for (int done = 0, count; done < input.Length; done += count)
        {
            count = Math.Min(input.Length - done, CryptographyService.MaxInput);
            Check(CryptographyService.Transform(self._ctx.handle, output.Slice(done, count)));
        }
        return input.Length;
    }

    public static void Reset(OpenSslCipherLite self, ReadOnlySpan<byte> iv)
    {
        using Descriptor held = new(self._ctx);
        Check(CryptographyService.RestartCipher(self._ctx.handle, iv));
    }

    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "<BlockSizeInBytes>k__BackingField")]
    static extern ref int BlockSize(OpenSslCipherLite cipher);

    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "<PaddingSizeInBytes>k__BackingField")]
    static extern ref int PaddingSize(OpenSslCipherLite cipher);
}

[Overrides(typeof(SafeEvpCipherCtxHandle))]
static class CipherHandleOverrides
{
    public static bool ReleaseHandle(SafeEvpCipherCtxHandle self) =>
        self.handle > 0
            ? CryptographyService.DropCipher(self.handle) == 0
            : CryptographyService.DropAeadKey(-self.handle) == 0;
}

/// <summary>These keys share a class of handle with the ciphers, so their numbers are negated.</summary>
static class AeadKeys
{
    public static SafeEvpCipherCtxHandle Import(bool isAes, ReadOnlySpan<byte> key)
    {
        var handle = new SafeEvpCipherCtxHandle();
        long result;
        bool hasCollected = false;
        do result = CryptographyService.ImportAeadKey(isAes, key);
        while (Errno.ShouldRetry(result, ref hasCollected));
        handle.SetHandle(-(nint)Check(result));
        return handle;
    }

    public static void Seal(
        SafeHandle key, ReadOnlySpan<byte> nonce, ReadOnlySpan<byte> input, Span<byte> output, Span<byte> tag,
        ReadOnlySpan<byte> associated)
    {
        using Descriptor held = new(key);
        Span<byte> newTag = stackalloc byte[tag.Length];
        nonce = Apart(nonce, output);
        associated = Apart(associated, output);
        input.CopyTo(output);
        Check(CryptographyService.Seal(-key.handle, nonce, associated, output, newTag));
        newTag.CopyTo(tag);
    }

    public static void Open(
        SafeHandle key, ReadOnlySpan<byte> nonce, ReadOnlySpan<byte> input, ReadOnlySpan<byte> tag, Span<byte> output,
        ReadOnlySpan<byte> associated)
    {
        using Descriptor held = new(key);
        nonce = Apart(nonce, output);
        associated = Apart(associated, output);
        tag = Apart(tag, output);
        input.CopyTo(output);
        if (Check(CryptographyService.Open(-key.handle, nonce, associated, output, tag)) == 1) return;
        output.Clear();
        throw new AuthenticationTagMismatchException();
    }

    /// <summary>The service works in place, and takes no argument that overlaps that place.</summary>
    static ReadOnlySpan<byte> Apart(ReadOnlySpan<byte> bytes, Span<byte> output) =>
        bytes.Overlaps(output) ? bytes.ToArray() : bytes;
}

[Overrides(typeof(AesGcm))]
[Overrides(typeof(ChaCha20Poly1305))]
static class AeadProbes
{
    public static bool get_IsSupported() => CryptographyService.IsPresent;

    /// <summary>Without the service, importing the key throws, and says what is missing.</summary>
    public static void ThrowIfNotSupported() { }
}

[Overrides(typeof(AesGcm))]
static class AesGcmOverrides
{
    // The static constructor that keeps these also starts OpenSSL.
    public static KeySizes get_NonceByteSizes() => new(12, 12, 1);
    public static KeySizes get_TagByteSizes() => new(12, 16, 1);

    public static void ImportKey(AesGcm self, ReadOnlySpan<byte> key) =>
        self._ctxHandle = AeadKeys.Import(isAes: true, key);

    public static void EncryptCore(
        AesGcm self, ReadOnlySpan<byte> nonce, ReadOnlySpan<byte> input, Span<byte> output, Span<byte> tag,
        ReadOnlySpan<byte> associated) => AeadKeys.Seal(self._ctxHandle, nonce, input, output, tag, associated);

    public static void DecryptCore(
        AesGcm self, ReadOnlySpan<byte> nonce, ReadOnlySpan<byte> input, ReadOnlySpan<byte> tag,
        Span<byte> output, ReadOnlySpan<byte> associated) =>
        AeadKeys.Open(self._ctxHandle, nonce, input, tag, output, associated);
}

[Overrides(typeof(ChaCha20Poly1305))]
static class ChaCha20Poly1305Overrides
{
    public static void ImportKey(ChaCha20Poly1305 self, ReadOnlySpan<byte> key) =>
        self._ctxHandle = AeadKeys.Import(isAes: false, key);

    public static void EncryptCore(
        ChaCha20Poly1305 self, ReadOnlySpan<byte> nonce, ReadOnlySpan<byte> input, Span<byte> output, Span<byte> tag,
        ReadOnlySpan<byte> associated) => AeadKeys.Seal(self._ctxHandle, nonce, input, output, tag, associated);

    public static void DecryptCore(
        ChaCha20Poly1305 self, ReadOnlySpan<byte> nonce, ReadOnlySpan<byte> input, ReadOnlySpan<byte> tag,
        Span<byte> output, ReadOnlySpan<byte> associated) =>
        AeadKeys.Open(self._ctxHandle, nonce, input, tag, output, associated);
}
