using System.Runtime.InteropServices;
using System.Security.Cryptography;

namespace Cilica;

/// <summary>A public or private key that the service holds, and wipes when this is released.</summary>
sealed class KeyHandle(bool isRsa, int bits) : SafeHandle(0, ownsHandle: true)
{
    public int Bits => bits;

    /// <summary>The bytes of the modulus, or of a coordinate.</summary>
    public int Width => (bits + 7) / 8;

    public override bool IsInvalid => handle == 0;

    /// <summary>Takes the result of the host function that made the key.</summary>
    public KeyHandle Adopt(long result)
    {
        SetHandle((nint)CryptographyErrors.Check(result, "The parameters are not those of a valid key."));
        return this;
    }

    /// <summary>Checks the result of a host function that used the key, which is kept alive until then.</summary>
    public int Check(long result, string? refusal = null)
    {
        ObjectDisposedException.ThrowIf(result == -Errno.BadDescriptor, this);
        return (int)CryptographyErrors.Check(result, refusal);
    }

    protected override bool ReleaseHandle() =>
        (isRsa ? CryptographyService.DropRsaKey(handle) : CryptographyService.DropCurveKey(handle)) == 0;

    /// <summary>Writes a big-endian number at the end of a place that is full of zeros.</summary>
    public static void Fit(ReadOnlySpan<byte> number, Span<byte> place)
    {
        if (number.Length > place.Length)
        {
            if (number[..^place.Length].ContainsAnyExcept((byte)0))
                throw new CryptographicException("The parameters are not those of a valid key.");
            number = number[^place.Length..];
        }
        number.CopyTo(place[^number.Length..]);
    }
}
