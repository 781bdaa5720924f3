// Run on a machine with no entropy: nothing makes a secret, and a key that was given still signs.
using System.Security.Cryptography;

ECCurve curve = ECCurve.NamedCurves.nistP256;
using RSA given = RSA.Create(new RSAParameters { Modulus = [.. Enumerable.Repeat((byte)255, 256)], Exponent = [1, 0, 1] });
Func<object>[] attempts =
[
    () => RSA.Create().ExportParameters(false), () => ECDsa.Create(curve), () => ECDiffieHellman.Create().PublicKey,
    () => Aes.Create().Key, () => Aes.Create().IV,
    () => given.Encrypt(new byte[1], RSAEncryptionPadding.OaepSHA256), () => given.Encrypt(new byte[1], RSAEncryptionPadding.Pkcs1),
];
foreach (var attempt in attempts)
{
    try { Console.WriteLine($"made {attempt()}"); }
    catch (CryptographicException error) { Console.WriteLine(error.Message); }
}

// The key and the message of RFC 6979, A.2.5.
byte[] secret = Convert.FromHexString("c9afa9d845ba75166b5c215767b1d6934e50c3db36e89b127b8a622b120f6721");
using var key = ECDsa.Create(new ECParameters { Curve = curve, D = secret });
Console.WriteLine(Convert.ToHexStringLower(key.SignData("sample"u8, HashAlgorithmName.SHA256)));
