// Checks sets of keys, signatures and ciphertexts that others made, and then makes a set of its own.
// A set is a line of NAME=HEX words. The input has one set a line, and ends with an empty line.
using System.Security.Cryptography;
using System.Text;

const string Password = "open-sesame";
byte[] message = "The pump ran for 17 minutes, at 2.4 bar, and then it stopped...."u8.ToArray();
byte[] secretKey = [.. Enumerable.Repeat((byte)0x11, 32)], iv = [.. Enumerable.Repeat((byte)0x22, 16)];
var (sha256, der) = (HashAlgorithmName.SHA256, DSASignatureFormat.Rfc3279DerSequence);
var locking = new PbeParameters(PbeEncryptionAlgorithm.Aes256Cbc, sha256, 2048);
using var aes = Aes.Create();
aes.Key = secretKey;
using var gcm = new AesGcm(secretKey, 16);
using var chaCha = new ChaCha20Poly1305(secretKey);

while (Console.ReadLine() is { Length: > 0 } line)
{
    var set = line.Split(' ').Select(word => word.Split('=')).ToDictionary(pair => pair[0], pair => Convert.FromHexString(pair[1]));
    Console.WriteLine($"{set.Count} items, wrong: [{string.Join(' ', set.Keys.Where(name => !IsRight(set, name)))}]");
}
Console.WriteLine(string.Join(' ', Make().Select(item => $"{item.Name}={Convert.ToHexString(item.Bytes)}")));

IEnumerable<(string Name, byte[] Bytes)> Make()
{
    yield return ("message", message);
    using var rsa = RSA.Create(2048);
    foreach (var item in Formats("rsa", rsa)) yield return item;
    yield return ("rsa.signature", rsa.SignData(message, sha256, RSASignaturePadding.Pkcs1));
    yield return ("rsa.pss", rsa.SignData(message, sha256, RSASignaturePadding.Pss));
    yield return ("rsa.pkcs1", rsa.Encrypt(message, RSAEncryptionPadding.Pkcs1));
    yield return ("rsa.oaep", rsa.Encrypt(message, RSAEncryptionPadding.OaepSHA256));
    foreach (int bits in (int[])[256, 384, 521])
    {
        using var key = ECDsa.Create(ECCurve.CreateFromFriendlyName($"nistP{bits}"));
        using ECDiffieHellman own = ECDiffieHellman.Create(key.ExportParameters(true)), peer = ECDiffieHellman.Create(key.ExportParameters(false).Curve);
        foreach (var item in Formats($"p{bits}", key)) yield return item;
        yield return ($"p{bits}.signature", key.SignData(message, sha256, der));
        yield return ($"p{bits}.peer", Encoding.ASCII.GetBytes(peer.ExportPkcs8PrivateKeyPem()));
        yield return ($"p{bits}.shared", own.DeriveRawSecretAgreement(peer.PublicKey));
    }
    foreach (string name in (string[])["ecb", "cbc", "cfb8", "cfb", "gcm", "chacha", "pbkdf2", "hkdf", "kbkdf"])
        yield return (name, Symmetric(name));
}

IEnumerable<(string, byte[])> Formats(string name, AsymmetricAlgorithm key) =>
[
    ($"{name}.key", Encoding.ASCII.GetBytes(key.ExportPkcs8PrivateKeyPem())),
    ($"{name}.public", Encoding.ASCII.GetBytes(key.ExportSubjectPublicKeyInfoPem() + "\n")),
    ($"{name}.locked", Encoding.ASCII.GetBytes(key.ExportEncryptedPkcs8PrivateKeyPem(Password, locking))),
];

// These depend on nothing random, so each party must make the same bytes.
byte[] Symmetric(string name)
{
    byte[] text = new byte[message.Length], tag = new byte[16];
    if (name == "gcm") gcm.Encrypt(iv[..12], message, text, tag, iv);
    if (name == "chacha") chaCha.Encrypt(iv[..12], message, text, tag, iv);
    return name switch
    {
        "message" => message,
        "ecb" => aes.EncryptEcb(message, PaddingMode.PKCS7),
        "cbc" => aes.EncryptCbc(message, iv),
        "cfb8" => aes.EncryptCfb(message, iv),
        "cfb" => aes.EncryptCfb(message, iv, PaddingMode.None, 128),
        "gcm" or "chacha" => [.. text, .. tag],
        "pbkdf2" => Rfc2898DeriveBytes.Pbkdf2(Password, iv, 100, sha256, 50),
        "hkdf" => HKDF.DeriveKey(sha256, secretKey, 50, iv, "context"u8.ToArray()),
        "kbkdf" => SP800108HmacCounterKdf.DeriveBytes(secretKey, sha256, "label", "context", 50),
        _ => throw new ArgumentException(name),
    };
}

bool IsRight(Dictionary<string, byte[]> set, string name)
{
    byte[] bytes = set[name];
    if (name.Split('.') is not [var owner, var kind]) return bytes.SequenceEqual(Symmetric(name));
    T Load<T>(T key, string part) where T : AsymmetricAlgorithm
    {
        string pem = Encoding.ASCII.GetString(set[$"{owner}.{part}"]);
        if (part == "locked") key.ImportFromEncryptedPem(pem, Password); else key.ImportFromPem(pem);
        return key;
    }
    string PublicPart(string part) => Load<AsymmetricAlgorithm>(owner == "rsa" ? RSA.Create() : ECDsa.Create(), part).ExportSubjectPublicKeyInfoPem();
    return (owner, kind) switch
    {
        (_, "key" or "public" or "locked") => PublicPart(kind) == Encoding.ASCII.GetString(set[$"{owner}.public"]).Trim(),
        ("rsa", "signature") => Load(RSA.Create(), "public").VerifyData(message, bytes, sha256, RSASignaturePadding.Pkcs1),
        ("rsa", "pss") => Load(RSA.Create(), "public").VerifyData(message, bytes, sha256, RSASignaturePadding.Pss),
        ("rsa", "pkcs1") => Load(RSA.Create(), "key").Decrypt(bytes, RSAEncryptionPadding.Pkcs1).SequenceEqual(message),
        ("rsa", "oaep") => Load(RSA.Create(), "key").Decrypt(bytes, RSAEncryptionPadding.OaepSHA256).SequenceEqual(message),
        (_, "signature") => Load(ECDsa.Create(), "public").VerifyData(message, bytes, sha256, der),
        (_, "peer" or "shared") => Load(ECDiffieHellman.Create(), "peer")
            .DeriveRawSecretAgreement(Load(ECDiffieHellman.Create(), "public").PublicKey).SequenceEqual(set[$"{owner}.shared"]),
        _ => false,
    };
}
