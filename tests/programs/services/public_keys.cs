// RSA, ECDSA and ECDH through each kind of API, and what they refuse.
using System.Security.Cryptography;

byte[] message = "a reading"u8.ToArray();
var encryption = new PbeParameters(PbeEncryptionAlgorithm.Aes256Cbc, HashAlgorithmName.SHA256, 10);

using (var rsa = RSA.Create(1032))
{
    RSAParameters all = rsa.ExportParameters(true);
    Console.WriteLine(string.Join(' ', new[] { all.Modulus, all.Exponent, all.D, all.P, all.Q, all.DP, all.DQ, all.InverseQ }.Select(part => part.Length)));
    using RSA half = RSA.Create(rsa.ExportParameters(false));
    foreach (string name in (string[])["MD5", "SHA1", "SHA256", "SHA384", "SHA512", "SHA3-256"])
        foreach (var padding in new[] { RSASignaturePadding.Pkcs1, RSASignaturePadding.Pss })
            Try($"{name} {padding}", () =>
            {
                byte[] signature = rsa.SignData(message, new(name), padding);
                return (half.VerifyData(message, signature, new(name), padding), half.VerifyData(message[1..], signature, new(name), padding),
                    half.VerifyData(message, signature[1..], new(name), padding), half.VerifyData(message, Changed(signature), new(name), padding));
            });
    foreach (var padding in new[] { RSAEncryptionPadding.Pkcs1, RSAEncryptionPadding.OaepSHA1, RSAEncryptionPadding.OaepSHA384, RSAEncryptionPadding.OaepSHA512 })
        Try($"{padding}", () => (Hex(rsa.Decrypt(half.Encrypt(message, padding), padding)), rsa.Decrypt(half.Encrypt(message[..0], padding).AsSpan(), padding).Length));

    var oaep = RSAEncryptionPadding.OaepSHA256;
    byte[] secret = half.Encrypt(message, oaep);
    Try("no room", () => (rsa.TryDecrypt(secret, new byte[8], oaep, out int none), none, rsa.TryDecrypt(secret, new byte[9], oaep, out int nine), nine));
    Try("changed", () => rsa.Decrypt(Changed(secret), oaep));
    Try("short", () => rsa.Decrypt(secret[1..], oaep));
    Try("long", () => rsa.Encrypt(new byte[200], oaep));
    Try("public decrypts", () => half.Decrypt(secret, oaep));
    Try("public signs", () => half.SignData(message, HashAlgorithmName.SHA256, RSASignaturePadding.Pkcs1));
    Try("public exports", () => half.ExportPkcs8PrivateKey());
    Try("hash of another size", () => rsa.SignHash(new byte[31], HashAlgorithmName.SHA256, RSASignaturePadding.Pkcs1));
    Try("unknown hash", () => rsa.SignHash(new byte[28], new("SHA224"), RSASignaturePadding.Pkcs1));
    Try("no exponent", () => RSA.Create(all with { Exponent = null }));
    Try("no prime", () => RSA.Create(all with { Q = null }));
    Try("another prime", () => RSA.Create(all with { P = Changed(all.P) }));
    Try("another coefficient", () => RSA.Create(all with { InverseQ = Changed(all.InverseQ) }));
    Try("leading zero", () => RSA.Create(new RSAParameters { Modulus = [0, .. all.Modulus], Exponent = [0, 1, 0, 1] }).KeySize);
    Try("size", () => RSA.Create(2047));
    Formats(rsa, RSA.Create, rsa.ExportRSAPrivateKeyPem(), rsa.ExportRSAPublicKeyPem());
    Try("xml", () => { half.FromXmlString(rsa.ToXmlString(true)); return Hex(half.Decrypt(secret, oaep)); });
    Try("threads", () => Enumerable.Range(0, 8).AsParallel().Select(_ => Hex(rsa.Decrypt(secret, oaep))).Distinct().Single());
    rsa.Dispose();
    Try("disposed", () => rsa.Decrypt(secret, oaep));
}

foreach (ECCurve curve in new[] { ECCurve.NamedCurves.nistP256, ECCurve.NamedCurves.nistP384, ECCurve.NamedCurves.nistP521 })
{
    using var key = ECDsa.Create(curve);
    ECParameters all = key.ExportParameters(true);
    using var half = ECDsa.Create(key.ExportParameters(false));
    Console.WriteLine($"{all.Curve.Oid.Value} {key.KeySize} {half.KeySize} {all.Q.X.Length} {all.D.Length}");
    foreach (var (hash, format) in new[] { (HashAlgorithmName.SHA1, DSASignatureFormat.IeeeP1363FixedFieldConcatenation), (HashAlgorithmName.SHA512, DSASignatureFormat.Rfc3279DerSequence) })
    {
        byte[] signature = key.SignData(message, hash, format);
        Try($"{hash}", () => (half.VerifyData(message, signature, hash, format), half.VerifyData(message, Changed(signature), hash, format), half.VerifyData(message, signature[1..], hash, format)));
    }
    foreach (int length in (int[])[0, 100])
        Try($"hash of {length}", () => half.VerifyHash(new byte[length], key.SignHash(new byte[length])));
    Try("zeros", () => half.VerifyHash(new byte[32], new byte[2 * all.D.Length]));
    Try("public signs", () => half.SignHash(new byte[32]));
    Try("only the secret", () => ECDsa.Create(all with { Q = default }).ExportParameters(false).Q.Y.SequenceEqual(all.Q.Y));
    Try("another secret", () => ECDsa.Create(all with { D = Changed(all.D) }));
    Try("off the curve", () => ECDsa.Create(new ECParameters { Curve = curve, Q = all.Q with { Y = Changed(all.Q.Y) } }));
    if (key.KeySize > 256) continue;
    Formats(key, ECDsa.Create, key.ExportECPrivateKeyPem());

    using ECDiffieHellman ours = ECDiffieHellman.Create(all), theirs = ECDiffieHellman.Create(curve);
    Func<ECDiffieHellman, ECDiffieHellmanPublicKey, byte[]>[] derivations =
    [
        (one, other) => one.DeriveRawSecretAgreement(other), (one, other) => one.DeriveKeyMaterial(other),
        (one, other) => one.DeriveKeyFromHash(other, HashAlgorithmName.SHA384, [1], [2]),
        (one, other) => one.DeriveKeyFromHmac(other, HashAlgorithmName.SHA512, null), (one, other) => one.DeriveKeyTls(other, [1], new byte[64]),
    ];
    foreach (var derive in derivations)
        Try("agree", () => derive(ours, theirs.PublicKey) is var agreed ? (agreed.Length, agreed.SequenceEqual(derive(theirs, ours.PublicKey))) : default);
    Try("public key", () => ours.PublicKey.ExportSubjectPublicKeyInfo().SequenceEqual(key.ExportSubjectPublicKeyInfo()));
    Try("another curve", () => ours.DeriveKeyMaterial(ECDiffieHellman.Create(ECCurve.NamedCurves.nistP384).PublicKey));
    Try("resized", () => { ours.KeySize = 384; return ours.ExportParameters(false).Q.X.Length; });
}
Try("defaults", () => (RSA.Create().KeySize, ECDsa.Create().KeySize, ECDiffieHellman.Create().KeySize));
Try("by name", () => (ECDsa.Create(ECCurve.CreateFromFriendlyName("nistP256")).KeySize, ECDsa.Create(ECCurve.CreateFromValue("1.3.132.0.34")).KeySize));
Try("no such curve", () => ECDsa.Create(ECCurve.CreateFromValue("1.2.3.4")));
Try("no such size", () => ECDsa.Create().KeySize = 300);

void Formats(AsymmetricAlgorithm key, Func<AsymmetricAlgorithm> create, params string[] more)
{
    foreach (string pem in (string[])[key.ExportPkcs8PrivateKeyPem(), key.ExportSubjectPublicKeyInfoPem(), .. more])
    {
        using var copy = create();
        copy.ImportFromPem(pem);
        Console.WriteLine($"{pem[..pem.IndexOf('\n')]} {copy.KeySize} {copy.ExportSubjectPublicKeyInfoPem() == key.ExportSubjectPublicKeyInfoPem()}");
    }
    string locked = key.ExportEncryptedPkcs8PrivateKeyPem("right", encryption);
    foreach (string password in (string[])["right", "wrong"])
        Try(password, () => { using var copy = create(); copy.ImportFromEncryptedPem(locked, password); return copy.ExportPkcs8PrivateKeyPem() == key.ExportPkcs8PrivateKeyPem(); });
}

static byte[] Changed(byte[] bytes) => [.. bytes[..^1], (byte)(bytes[^1] ^ 2)];

static string Hex(byte[] bytes) => Convert.ToHexStringLower(bytes);

static void Try(string what, Func<object> action)
{
    try { Console.WriteLine($"{what}: {action()}"); }
    catch (Exception error) { Console.WriteLine($"{what}: {(error is CryptographicException ? "refused" : error.GetType().Name)}"); }
}
