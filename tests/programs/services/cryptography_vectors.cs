// Published test vectors, each under the name of its source. Every line must end in True.
using System.Numerics;
using System.Security.Cryptography;

Same("RFC 1321 MD5", Hash("MD5"), "900150983cd24fb0d6963f7d28e17f72");
Same("FIPS 180 SHA-1", Hash("SHA1"), "a9993e364706816aba3e25717850c26c9cd0d89d");
Same("FIPS 180 SHA-256", Hash("SHA256"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
Same("FIPS 180 SHA-384", Hash("SHA384"), "cb00753f45a35e8bb5a03d699ac65007272c32ab0eded1631a8b605a43ff5bed8086072ba1e7cc2358baeca134c825a7");
Same("FIPS 180 SHA-512", Hash("SHA512"), "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f");
Same("FIPS 202 SHA3-256", Hash("SHA3-256"), "3a985da74fe225b2045c172d6bd390bd855f086e3e9d525b46bfe24511431532");
Same("FIPS 202 SHA3-384", Hash("SHA3-384"), "ec01498288516fc926459f58e2c6ad8df9b473cb0fc08c2596da7cf0e49be4b298d88cea927ac7f539f1edf228376d25");
Same("FIPS 202 SHA3-512", Hash("SHA3-512"), "b751850b1a57168a5693cd924b6b096e08f621827444f70d884f5d0240d2712e10e116e9192af3c91a7ec57647e3934057340b4cf408d5a56592f8274eec53f0");
Same("RFC 4231 HMAC 2", HMACSHA256.HashData("Jefe"u8, "what do ya want for nothing?"u8), "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");

using var aes = Aes.Create();
foreach (var (size, expected) in new[] { (16, "69c4e0d86a7b0430d8cdb78070b4c55a"), (24, "dda97ca4864cdfe06eaf70a0ec0d7191"), (32, "8ea2b7ca516745bfeafc49904b496089") })
{
    aes.Key = Counting(0, size);
    Both($"FIPS 197 AES-{8 * size}", "00112233445566778899aabbccddeeff", expected, it => aes.EncryptEcb(it, PaddingMode.None), it => aes.DecryptEcb(it, PaddingMode.None));
}
aes.Key = Bytes("2b7e151628aed2a6abf7158809cf4f3c");
const string Plain = "6bc1bee22e409f96e93d7e117393172aae2d8a571e03ac9c9eb76fac45af8e51";
byte[] iv = Counting(0, 16);
Both("SP 800-38A CBC", Plain, "7649abac8119b246cee98e9b12e9197d5086cb9b507219ee95db113a917678b2", it => aes.EncryptCbc(it, iv, PaddingMode.None), it => aes.DecryptCbc(it, iv, PaddingMode.None));
Both("SP 800-38A CFB8", Plain[..36], "3b79424c9c0dd436bace9e0ed4586a4f32b9", it => aes.EncryptCfb(it, iv), it => aes.DecryptCfb(it, iv));
Both("SP 800-38A CFB128", Plain, "3b3fd92eb72dad20333449f8e83cfb4ac8a64537a0b3a93fcde3cdad9f1ce58b", it => aes.EncryptCfb(it, iv, PaddingMode.None, 128), it => aes.DecryptCfb(it, iv, PaddingMode.None, 128));
using var des = TripleDES.Create();
des.Key = Bytes("0123456789abcdef23456789abcdef01456789abcdef0123");
Both("SP 800-67 Triple DES", Convert.ToHexString("The qufck brown fox jump"u8), "a826fd8ce53b855fcce21c8112256fe668d5c05dd9b6b900",
    it => des.EncryptEcb(it, PaddingMode.None), it => des.DecryptEcb(it, PaddingMode.None));

using var gcm = new AesGcm(Bytes("feffe9928665731c6d6a8f9467308308"), 16);
Authenticated("McGrew and Viega GCM 4", gcm.Encrypt, gcm.Decrypt, "cafebabefacedbaddecaf888", "feedfacedeadbeeffeedfacedeadbeefabaddad2",
    "d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a721c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b39",
    "42831ec2217774244b7221b784d0d49ce3aa212f2c02a4e035c17e2329aca12e21d514b25466931c7d8f6a5aac84aa051ba30b396a0aac973d58e0915bc94fbc3221a5db94fae95ae7121a47");
using var chaCha = new ChaCha20Poly1305(Counting(0x80, 32));
Authenticated("RFC 8439 2.8.2", chaCha.Encrypt, chaCha.Decrypt, "070000004041424344454647", "50515253c0c1c2c3c4c5c6c7",
    Convert.ToHexString("Ladies and Gentlemen of the class of '99: If I could offer you only one tip for the future, sunscreen would be it."u8),
    "d31a8d34648e60db7b86afbc53ef7ec2a4aded51296e08fea9e2b5a736ee62d63dbea45e8ca9671282fafb69da92728b1a71de0a9e060b2905d6a5b67ecd3b36"
    + "92ddbd7f2d778b8c9803aee328091b58fab324e4fad675945585808b4831d7bc3ff4def08e4b7a9de576d26586cec64b61161ae10b594f09e26a7e902ecbd0600691");

Same("RFC 6070 PBKDF2", Rfc2898DeriveBytes.Pbkdf2("password"u8, "salt"u8, 4096, new("SHA1"), 20), "4b007901b765489abead49d926f721d065a429c1");
Same("RFC 7914 PBKDF2", Rfc2898DeriveBytes.Pbkdf2("passwd"u8, "salt"u8, 1, new("SHA256"), 64),
    "55ac046e56e3089fec1691c22544b605f94185216dde0465e68b9d57c20dacbc49ca9cccf179b645991664b39d77ef317c71b845b1e30bd509112041d3a19783");
Same("RFC 5869 HKDF 1", HKDF.DeriveKey(new("SHA256"), Enumerable.Repeat((byte)11, 22).ToArray(), 42, Counting(0, 13), Counting(0xf0, 10)),
    "3cb25f25faacd57a90434f64d0362f2a2d2d0a90cf1a5a4c5db02d56ecc4c5bf34007208d5b887185865");
Same("RFC 8009 SP 800-108", SP800108HmacCounterKdf.DeriveBytes(Bytes("3705d96080c17728a0e800eab6e0d23c"), new("SHA256"), Bytes("0000000299"), Bytes(""), 16),
    "b31a018a48f54776f403e9a396325dc3");

// RSA Laboratories' examples for PKCS #1 v2.1.
using RSA signer = FromPrimes(
    "e7e8942720a877517273a356053ea2a1bc0c94aa72d55c6e86296b2dfc967948c0a72cbccca7eacb35706e09a1df55a1535bd9b3cc34160b3b6dcd3eda8e6443",
    "b69dca1cf7d4d7ec81e75b90fcca874abcde123fd2700180aa90479b6e48de8d67ed24f9f19d85ba275874f542cd20dc723e6963364a1f9425452b269a6799fd");
Same("pkcs1v15sign 1.3", signer.SignData(Bytes(
    "a4b159941761c40c6a82f2b80d1b94f5aa2654fd17e12d588864679b54cd04ef8bd03012be8dc37f4b83af7963faff0dfa225477437c48017ff2be8191cf3955"
    + "fc07356eab3f322f7f620e21d254e5db4324279fe067e0910e2e81ca2cab31c745e67a54058eb50d993cdb9ed0b4d029c06d21a94ca661c3ce27fae1d6cb20f4"
    + "564d66ce4767583d0e5f060215b59017be85ea848939127bd8c9c4d47b51056c031cf336f17c9980f3b8f5b9b6878e8b797aa43b882684333e17893fe9caa6aa"
    + "299f7ed1a18ee2c54864b7b2b99b72618fb02574d139ef50f019c9eef416971338e7d470"), new("SHA1"), RSASignaturePadding.Pkcs1),
    "0b1f2e5180e5c7b4b5e672929f664c4896e50c35134b6de4d5a934252a3a245ff48340920e1034b7d5a5b524eb0e1cf12befef49b27b732d2c19e1c43217d6e1"
    + "417381111a1d36de6375cf455b3c9812639dbc27600c751994fb61799ecf7da6bcf51540afd0174db4033188556675b1d763360af46feeca5b60f882829ee7b2");
Holds("pss-vect 1.2", signer.VerifyData(Bytes("851384cdfe819c22ed6c4ccb30daeb5cf059bc8e1166b7e3530c4c233e2b5f8f71a1cca582d43ecc72b1bca16dfc7013226b9e"), Bytes(
    "3ef7f46e831bf92b32274142a585ffcefbdca7b32ae90d10fb0f0c729984f04ef29a9df0780775ce43739b97838390db0a5505e63de927028d9d29b219ca2c45"
    + "17832558a55d694a6d25b9dab66003c4cccd907802193be5170d26147d37b93590241be51c25055f47ef62752cfbe21418fafe98c22c4d4d47724fdb5669e843"),
    new("SHA1"), RSASignaturePadding.Pss));
using RSA receiver = FromPrimes(
    "d32737e7267ffe1341b2d5c0d150a81b586fb3132bed2f8d5262864a9cb9f30af38be448598d413a172efb802c21acf1c11c520c2f26a471dcad212eac7ca39d",
    "cc8853d1d54da630fac004f471f281c7b8982d8224a490edbeb33d3e3d5cc93c4765703d1dd791642f1f116a0dd852be2419b2af72bfe9a030e860b0288b5d77");
Same("oaep-vect 1.1", receiver.Decrypt(Bytes(
    "354fe67b4a126d5d35fe36c777791a3f7ba13def484e2d3908aff722fad468fb21696de95d0be911c2d3174f8afcc201035f7b6d8e69402de5451618c21a535f"
    + "a9d7bfc5b8dd9fc243f8cf927db31322d6e881eaa91a996170e657a05a266426d98c88003f8477c1227094a0d9fa1e8c4024309ce1ecccb5210035d47ac72e8a"),
    RSAEncryptionPadding.OaepSHA1), "6628194e12073db03ba94cda9ef9532397d50dba79b987004afefe34");
Same("pkcs1v15crypt 1.3", receiver.Decrypt(Bytes(
    "709c7d2d4598c96065b6588da2f89fa87f062d7241ef6595898f637ada57eae90173f0fb4bf6a91ebd96506907c853dacf208494be94d313a04185d474a90741"
    + "2effc3e024d07e4d09aa245fbcb130219bfa5de02d4f7e2ec9e62e8ad32dee5ff4d8e4cfecbc5033a1c2c61c5233ae16192a481d0075bfc7ce028212cd27bebe"),
    RSAEncryptionPadding.Pkcs1), "d94ae0832e6445ce42331cb06d531a82b1db4baad30f746dc916df24d4e3c2451fff59a6423eb0e1d02d4fe646cf699dfd818c6e97b051");

ECCurve p256 = ECCurve.NamedCurves.nistP256, p384 = ECCurve.NamedCurves.nistP384, p521 = ECCurve.NamedCurves.nistP521;
Signed("RFC 6979 P-256", p256, "SHA256", "c9afa9d845ba75166b5c215767b1d6934e50c3db36e89b127b8a622b120f6721",
    "efd48b2aacb6a8fd1140dd9cd45e81d69d2c877b56aaf991c34d0ea84eaf3716", "f7cb1c942d657c41d436c7a1b6e29f65f3e900dbb9aff4064dc4ab2f843acda8");
Signed("RFC 6979 P-384", p384, "SHA384", "6b9d3dad2e1b8c1c05b19875b6659f4de23c3b667bf297ba9aa47740787137d896d5724e4c70a825f872c9ea60d2edf5",
    "94edbb92a5ecb8aad4736e56c691916b3f88140666ce9fa73d64c4ea95ad133c81a648152e44acf96e36dd1e80fabe46",
    "99ef4aeb15f178cea1fe40db2603138f130e740a19624526203b6351d0a3a94fa329c145786e679e7b82c71a38628ac8");
Signed("RFC 6979 P-521", p521, "SHA512",
    "00fad06daa62ba3b25d2fb40133da757205de67f5bb0018fee8c86e1b68c7e75caa896eb32f1f47c70855836a6d16fcc1466f6d8fbec67db89ec0c08b0e996b83538",
    "00c328fafcbd79dd77850370c46325d987cb525569fb63c5d3bc53950e6d4c5f174e25a1ee9017b5d450606add152b534931d7d4e8455cc91f9b15bf05ec36e377fa",
    "00617cce7cf5064806c467f678d3b4080d6f1cc50af26ca209417308281b68af282623eaa63e5b5c0723d8b8c37ff0777b1a20f8ccb1dccc43997f1ee0e44da4a67a");
Agreed("RFC 5903 P-256", p256, "c88f01f510d9ac3f70a292daa2316de544e9aab8afe84049c62a9c57862d1433",
    "c6ef9c5d78ae012a011164acb397ce2088685d8f06bf9be0b283ab46476bee53", "d6840f6b42f6edafd13116e0e12565202fef8e9ece7dce03812464d04b9442de");
Agreed("RFC 5903 P-384", p384, "099f3c7034d4a2c699884d73a375a67f7624ef7c6b3c0f160647b67414dce655e35b538041e649ee3faef896783ab194",
    "41cb0779b4bdb85d47846725fbec3c9430fab46cc8dc5060855cc9bda0aa2942e0308312916b8ed2960e4bd55a7448fc",
    "11187331c279962d93d604243fd592cb9d0a926f422e47187521287e7156c5c4d603135569b9e9d09cf5d4a270f59746");

static void Signed(string source, ECCurve curve, string hash, string secret, string r, string s) =>
    Holds(source, ECDsa.Create(new ECParameters { Curve = curve, D = Bytes(secret) }).VerifyData("sample"u8, Bytes(r + s), new(hash)));

static void Agreed(string source, ECCurve curve, string initiator, string responder, string shared)
{
    ECDiffieHellman Party(string secret) => ECDiffieHellman.Create(new ECParameters { Curve = curve, D = Bytes(secret) });
    Same(source, Party(initiator).DeriveRawSecretAgreement(Party(responder).PublicKey), shared);
}

static RSA FromPrimes(string first, string second)
{
    BigInteger p = new(Bytes(first), true, true), q = new(Bytes(second), true, true), totient = (p - 1) * (q - 1);
    const int Exponent = 65537;
    int multiple = 1, residue = (int)(totient % Exponent);
    while ((1 + (long)multiple * residue) % Exponent != 0) multiple++;
    BigInteger d = (1 + multiple * totient) / Exponent;
    static byte[] Wide(BigInteger number, int width) => [.. new byte[width - number.GetByteCount(true)], .. number.ToByteArray(true, true)];
    return RSA.Create(new RSAParameters
    {
        Modulus = Wide(p * q, 128), Exponent = [1, 0, 1], D = Wide(d, 128), P = Wide(p, 64), Q = Wide(q, 64),
        DP = Wide(d % (p - 1), 64), DQ = Wide(d % (q - 1), 64), InverseQ = Wide(BigInteger.ModPow(q, p - 2, p), 64),
    });
}

static void Authenticated(string source, Aead seal, Aead open, string nonce, string associated, string plain, string expected)
{
    byte[] text = new byte[plain.Length / 2], tag = new byte[16];
    Both(source, plain, expected,
        it => { seal(Bytes(nonce), it, text, tag, Bytes(associated)); return [.. text, .. tag]; },
        it => { open(Bytes(nonce), it[..^16], it[^16..], text, Bytes(associated)); return text; });
}

static void Both(string source, string plain, string expected, Func<byte[], byte[]> encrypt, Func<byte[], byte[]> decrypt) =>
    Holds(source, encrypt(Bytes(plain)).SequenceEqual(Bytes(expected)) && decrypt(Bytes(expected)).SequenceEqual(Bytes(plain)));

static void Same(string source, byte[] found, string expected) => Holds(source, found.SequenceEqual(Bytes(expected)));

static void Holds(string source, bool holds) => Console.WriteLine($"{source}: {holds}");

static byte[] Hash(string name) => CryptographicOperations.HashData(new(name), "abc"u8);

static byte[] Bytes(string hex) => Convert.FromHexString(hex);

static byte[] Counting(int first, int length) => [.. Enumerable.Range(first, length).Select(index => (byte)index)];

delegate void Aead(byte[] nonce, byte[] input, byte[] third, byte[] fourth, byte[] associated);
