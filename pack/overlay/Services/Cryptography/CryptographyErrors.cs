using System.Security.Cryptography;

namespace Cilica;

/// <summary>Turns the error numbers of <see cref="CryptographyService"/> into exceptions.</summary>
static class CryptographyErrors
{
    const int NoPrivateKey = 1, NoKey = 126;

    public const string NoEntropy = "This machine has no source of entropy, so it cannot make secure random numbers.";

    /// <param name="refusal">What to say if the service finds fault with the data.</param>
    public static long Check(long result, string? refusal = null) => -result switch
    {
        <= 0 => result,
        Errno.NoMemory => throw new OutOfMemoryException(),
        NoKey => throw new CryptographicException(NoEntropy),
        NoPrivateKey => throw new CryptographicException(
            "Object contains only the public half of a key pair. A private key must also be provided."),
        var number => throw new CryptographicException(
            (number is Errno.BadMessage or Errno.FileTooLarge ? refusal : null)
            ?? ErrorNumberOverrides.StrError((int)number)),
    };
}
