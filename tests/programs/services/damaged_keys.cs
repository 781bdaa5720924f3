// A seeded fuzzer. A damaged key, signature or ciphertext is refused with an ordinary exception, or can be used.
// test only tiered: it tests the service, and is long
// test long --env ROUNDS=20000 --env SEED=2: jit.methods > 0
using System.Security.Cryptography;

int rounds = int.Parse(Environment.GetEnvironmentVariable("ROUNDS") ?? "540"), seed = int.Parse(Environment.GetEnvironmentVariable("SEED") ?? "1");
var random = new Random(seed);
// The keys are fixed, so that a seed damages them in the same way each time. They protect nothing.
using RSA rsa = RSA.Create();
rsa.ImportRSAPrivateKey(Convert.FromBase64String("""
    MIICXgIBAAKBgQDYfMhKYynxjG1rpecolNSUFEsid5Xx32Qcd0AbsnJ02eCCd+7kc/lcoBvnH136xa3uBWglMz3LFUZCinTiuLfqSXfW9WP9iWdF1K9R
    3QJ6bSylda/4Rq1ngeTWb7GH3T17gB2pphF/OShA1oU0AoyEn9Qgs5r8xBhP1wvyuVt+0QIDAQABAoGBALVwh7GIwOuYZVC2gDGL40qkY4Bkt8A7GT2e
    WJWeDr2OqdLPT+IarSELc7dWm76ElUyLLYkYFC80CmnUfzhR1pkzJ9DFFkZX8slPmre8+DfK95bUvllXdF7yEAHxAte6uAlV+Q4WC7DCPU8DXlBjIisi
    yyGwRThunvzwVxRAX+QBAkEA/AiBD18El+Jqdk5dzfFqWjYhFdY3VgkplomlmJ086HZWzqfk/wLG7HPOUC5KDMBNH84lSGybdxGGI+eDSBRREQJBANvl
    DoBQDzmwllwsj3tSWMV0Ba9TFgqNSmKCDn2PxVD/CNmWTMAH3ptEDquLaw4//1fWWODiOtKXgEEi1q4kUcECQQDMQTQfOflmAngXgzFgqytvCvlLUj2s
    e2Z5+vn6skvfdbCqcMUUqrJ+hOgKcUlQBjU69n2esW5ZVBlrVcA+lUCRAkEApxzm7mDpkUBApQBAcspcKINKJroQECjclQyeEpKGtE193k65OV9Br+IC
    /B/SVlwQpCKEHTQQ3CbDE710RZfYgQJATg131GDI3YWMstj3YOg9Cs+KMk8JFt8Od2U91PQThRpx3LruMDEjKry3Xa9Vd36hiOfg6FrHQC/N/pzRfNOl
    1g==
    """), out _);
using ECDsa ecdsa = ECDsa.Create(new ECParameters { Curve = ECCurve.NamedCurves.nistP256, D = SHA256.HashData("key"u8) });
var locking = new PbeParameters(PbeEncryptionAlgorithm.Aes128Cbc, HashAlgorithmName.SHA256, 1);
RSAParameters numbers = rsa.ExportParameters(true);
ECParameters point = ecdsa.ExportParameters(true);
byte[] hash = new byte[32];
var (sha256, pss, oaep) = (HashAlgorithmName.SHA256, RSASignaturePadding.Pss, RSAEncryptionPadding.OaepSHA1);

(byte[] Sample, Action<byte[]> Take)[] targets =
[
    (rsa.ExportPkcs8PrivateKey(), bytes => WithRsa(key => key.ImportPkcs8PrivateKey(bytes, out _))),
    (rsa.ExportSubjectPublicKeyInfo(), bytes => WithRsa(key => key.ImportSubjectPublicKeyInfo(bytes, out _))),
    (numbers.Modulus, bytes => WithRsa(key => key.ImportParameters(new() { Modulus = bytes, Exponent = numbers.Exponent }))),
    (numbers.Exponent, bytes => WithRsa(key => key.ImportParameters(new() { Modulus = numbers.Modulus, Exponent = bytes }))),
    (numbers.D, bytes => WithRsa(key => key.ImportParameters(numbers with { D = bytes }))),
    (numbers.P, bytes => WithRsa(key => key.ImportParameters(numbers with { P = bytes }))),
    (numbers.P, bytes => WithRsa(key => key.ImportParameters(numbers with { P = numbers.Modulus, Q = [1], D = bytes }))),
    (ecdsa.ExportPkcs8PrivateKey(), bytes => WithEcdsa(key => key.ImportPkcs8PrivateKey(bytes, out _))),
    (ecdsa.ExportSubjectPublicKeyInfo(), bytes => WithEcdsa(key => key.ImportSubjectPublicKeyInfo(bytes, out _))),
    (ecdsa.ExportEncryptedPkcs8PrivateKey("x", locking), bytes => WithEcdsa(key => key.ImportEncryptedPkcs8PrivateKey("x", bytes, out _))),
    (point.D, bytes => WithEcdsa(key => key.ImportParameters(point with { Q = default, D = bytes }))),
    (point.Q.X, bytes => WithEcdsa(key => key.ImportParameters(point with { Q = new() { X = bytes, Y = bytes }, D = null }))),
    (rsa.SignHash(hash, sha256, pss), bytes => rsa.VerifyHash(hash, bytes, sha256, pss)),
    (rsa.SignHash(hash, sha256, RSASignaturePadding.Pkcs1), bytes => rsa.VerifyHash(hash, bytes, sha256, RSASignaturePadding.Pkcs1)),
    (rsa.Encrypt(hash, oaep), bytes => rsa.Decrypt(bytes, random.Next(2) == 0 ? oaep : RSAEncryptionPadding.Pkcs1)),
    (ecdsa.SignHash(hash), bytes => ecdsa.VerifyHash(hash, bytes)),
    (hash, bytes => ecdsa.SignHash(bytes)),
    (hash, bytes => rsa.SignHash(bytes, sha256, pss)),
];

int refused = 0;
for (int round = 0; round < rounds; round++)
{
    var (sample, take) = targets[round % targets.Length];
    byte[] bytes = Damage(sample);
    try { take(bytes); }
    catch (Exception error) when (error is CryptographicException or PlatformNotSupportedException) { refused++; }
    catch (Exception error) { Console.WriteLine($"seed {seed}, round {round}, {Convert.ToHexString(bytes)}: {error}"); }
}
Console.WriteLine($"many were refused: {refused > rounds / 4}, and many were not: {refused < rounds * 9 / 10}");

byte[] Damage(byte[] sample)
{
    byte[] bytes = [.. sample];
    // Tags and lengths are mostly near the start.
    int place = random.Next(random.Next(2) == 0 ? bytes.Length : Math.Min(bytes.Length, 40));
    switch (random.Next(8))
    {
        case 0: return bytes[..place];
        case 1: return [.. bytes[..place], .. bytes[random.Next(bytes.Length)..]];
        case 2: return [.. Enumerable.Repeat((byte)(random.Next(2) * 255), random.Next(1200)), .. bytes];
        case 3: bytes.AsSpan(random.Next(2) * place).Fill((byte)(random.Next(2) * 255)); break;
        case 4: bytes[place] = (byte)random.Next(256); break;
        default: bytes[place] ^= (byte)(1 << random.Next(8)); break;
    }
    return bytes;
}

void WithRsa(Action<RSA> import)
{
    using var key = RSA.Create();
    import(key);
    key.ExportSubjectPublicKeyInfo();
    key.VerifyHash(hash, key.Encrypt(hash, oaep), sha256, pss);
}

void WithEcdsa(Action<ECDsa> import)
{
    using var key = ECDsa.Create();
    import(key);
    key.ExportSubjectPublicKeyInfo();
}
