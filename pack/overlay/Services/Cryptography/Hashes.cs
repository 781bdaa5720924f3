// Hashes, HMACs and random numbers, above the layer that calls OpenSSL.

extern alias System_Security_Cryptography;

using System.Runtime.InteropServices;
using System_Security_Cryptography::Microsoft.Win32.SafeHandles;
using System_Security_Cryptography::System.Security.Cryptography;
using static Cilica.CryptographyErrors;
using CryptographicException = System.Security.Cryptography.CryptographicException;

namespace Cilica;

static class Hashes
{
    /// <summary>The service's number for an algorithm, or -1, and the size of its hash.</summary>
    public static (int Number, int Size) Find(string name) => name switch
    {
        "MD5" => (0, 16),
        "SHA1" => (1, 20),
        "SHA256" => (2, 32),
        "SHA384" => (3, 48),
        "SHA512" => (4, 64),
        "SHA3-256" => (5, 32),
        "SHA3-384" => (6, 48),
        "SHA3-512" => (7, 64),
        _ => (-1, 0),
    };

    public static int Number(string name) => Find(name).Number is >= 0 and var number
        ? number
        : throw new CryptographicException($"'{name}' is not a known hash algorithm.");

    public static T Start<T>(T handle, string name, bool isKeyed, ReadOnlySpan<byte> key) where T : SafeHandle
    {
        long hash;
        bool hasCollected = false;
        do hash = CryptographyService.StartHash(Number(name), isKeyed, key);
        while (Errno.ShouldRetry(hash, ref hasCollected));
        handle.SetHandle((nint)Check(hash));
        return handle;
    }

    public static T Clone<T>(T original, T copy) where T : SafeHandle
    {
        using Descriptor held = new(original);
        copy.SetHandle((nint)Check(CryptographyService.CloneHash(original.handle)));
        return copy;
    }

    public static void Append(SafeHandle hash, ReadOnlySpan<byte> bytes)
    {
        using Descriptor held = new(hash);
        for (int count; (count = Math.Min(bytes.Length, CryptographyService.MaxInput)) > 0; bytes = bytes[count..])
            Check(CryptographyService.UpdateHash(hash.handle, bytes[..count]));
    }

    public static int Read(SafeHandle hash, Span<byte> result)
    {
        using Descriptor held = new(hash);
        return (int)Check(CryptographyService.ReadHash(hash.handle, result));
    }

    public static void Reset(SafeHandle hash)
    {
        using Descriptor held = new(hash);
        Check(CryptographyService.ResetHash(hash.handle));
    }

    public static int Compute(SafeHandle hash, ReadOnlySpan<byte> bytes, Span<byte> result)
    {
        using (hash)
        {
            Append(hash, bytes);
            return Read(hash, result);
        }
    }
}

[Overrides(typeof(HashProviderDispenser))]
[Overrides(typeof(HashProviderDispenser.OneShotHashProvider))]
[Overrides(typeof(LiteHashProvider))]
static class HashProviderOverrides
{
    public static bool HashSupported(string name) => Hashes.Find(name).Number >= 0 && CryptographyService.IsPresent;
    public static bool KmacSupported(string name) => false;

    public static LiteHash CreateHash(string name) =>
        new(Hashes.Start(new SafeEvpMdCtxHandle(), name, false, []), 0, Hashes.Find(name).Size);

    public static LiteHmac CreateHmac(string name, ReadOnlySpan<byte> key) =>
        new(Hashes.Start(new SafeHmacCtxHandle(), name, true, key), Hashes.Find(name).Size);

    public static int HashData(string name, ReadOnlySpan<byte> source, Span<byte> result) =>
        Hashes.Compute(CreateHash(name)._ctx, source, result);

    public static int MacData(string name, ReadOnlySpan<byte> key, ReadOnlySpan<byte> source, Span<byte> result) =>
        Hashes.Compute(CreateHmac(name, key)._ctx, source, result);
}

[Overrides(typeof(LiteHash))]
static class LiteHashOverrides
{
    public static void Append(ref LiteHash self, ReadOnlySpan<byte> bytes) => Hashes.Append(self._ctx, bytes);
    public static void Reset(ref LiteHash self) => Hashes.Reset(self._ctx);

    [Overrides("Current")]
    [Overrides("Finalize")]
    public static int Read(ref LiteHash self, Span<byte> result) => Hashes.Read(self._ctx, result);

    public static LiteHash Clone(ref LiteHash self) =>
        new(Hashes.Clone(self._ctx, new SafeEvpMdCtxHandle()), 0, self._hashSizeInBytes);
}

[Overrides(typeof(LiteHmac))]
static class LiteHmacOverrides
{
    public static void Append(ref LiteHmac self, ReadOnlySpan<byte> bytes) => Hashes.Append(self._ctx, bytes);
    public static void Reset(ref LiteHmac self) => Hashes.Reset(self._ctx);

    [Overrides("Current")]
    [Overrides("Finalize")]
    public static int Read(ref LiteHmac self, Span<byte> result) => Hashes.Read(self._ctx, result);

    public static LiteHmac Clone(ref LiteHmac self) =>
        new(Hashes.Clone(self._ctx, new SafeHmacCtxHandle()), self._hashSizeInBytes);
}

[Overrides(typeof(SafeEvpMdCtxHandle))]
[Overrides(typeof(SafeHmacCtxHandle))]
static class HashHandleOverrides
{
    public static bool ReleaseHandle(SafeHandle self) => CryptographyService.DropHash(self.handle) == 0;
}

[Overrides(typeof(RandomNumberGeneratorImplementation))]
static unsafe class RandomNumberOverrides
{
    public static void GetBytes(byte* buffer, int length)
    {
        for (int done = 0, count; done < length; done += count)
        {
            count = Math.Min(length - done, CryptographyService.MaxInput);
            Check(CryptographyService.Random(new(buffer + done, count)));
        }
    }
}
