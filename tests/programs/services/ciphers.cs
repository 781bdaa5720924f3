// The symmetric ciphers and key derivation through each kind of API, and what they refuse.
using System.Security.Cryptography;

byte[] message = Counting(208), iv = Counting(16), nonce = Counting(12);
foreach (int size in (int[])[16, 24, 32])
    foreach (var (mode, feedback) in new[] { (CipherMode.ECB, 8), (CipherMode.CBC, 8), (CipherMode.CFB, 8), (CipherMode.CFB, 128) })
    {
        using var aes = Aes.Create();
        (aes.Key, aes.IV, aes.Mode, aes.FeedbackSize) = (Counting(size), iv, mode, feedback);
        using ICryptoTransform encryptor = aes.CreateEncryptor();
        var pieces = new MemoryStream();
        using (var stream = new CryptoStream(pieces, encryptor, CryptoStreamMode.Write))
            foreach (byte[] piece in message.Chunk(37)) stream.Write(piece);
        byte[] whole = encryptor.TransformFinalBlock(message, 0, message.Length), back = new byte[message.Length];
        new CryptoStream(new MemoryStream(whole), aes.CreateDecryptor(), CryptoStreamMode.Read).ReadExactly(back);
        Console.WriteLine($"{size} {mode} {feedback} {Digest(whole)} {whole.SequenceEqual(pieces.ToArray())} {back.SequenceEqual(message)}");
    }

using (var aes = Aes.Create())
{
    aes.Key = Counting(32);
    foreach (var padding in Enum.GetValues<PaddingMode>())
        Try($"{padding}", () => (aes.DecryptCbc(aes.EncryptCbc(message[..21], iv, padding), iv, padding).Length,
            aes.DecryptEcb(aes.EncryptEcb(message[..21], padding), padding).Length, aes.DecryptCfb(aes.EncryptCfb(message[..21], iv, padding, 128), iv, padding, 128).Length));
    byte[] shifted = Counting(96);
    Try("overlapping", () => (aes.EncryptCbc(shifted.AsSpan(0, 64), iv, shifted.AsSpan(7)), Digest(shifted)));
    Try("long", () => Digest(aes.EncryptCbc(new byte[1_100_000], iv)[^16..]));
    Try("bad padding", () => aes.DecryptCbc(message, iv));
    Try("part of a block", () => aes.DecryptEcb(message[..20], PaddingMode.None));
    Try("feedback", () => aes.EncryptCfb(message, iv, PaddingMode.None, 64));
    Try("no IV", () => aes.CreateEncryptor(aes.Key, null));
    ICryptoTransform gone = aes.CreateEncryptor();
    gone.Dispose();
    Try("disposed", () => gone.TransformFinalBlock(message, 0, 16));
}

using (var des = TripleDES.Create())
{
    des.Key = Counting(24);
    byte[] start = iv[..8], chained = des.EncryptCbc(message, start);
    Console.WriteLine($"3DES {Digest(chained)} {Digest(des.EncryptEcb(message, PaddingMode.None))} {Digest(des.EncryptCfb(message, start))} "
        + $"{Digest(des.DecryptCfb(message, start, PaddingMode.None, 64))} {des.DecryptCbc(chained, start).SequenceEqual(message)}");
}

Console.WriteLine($"{AesGcm.IsSupported} {ChaCha20Poly1305.IsSupported}");
foreach (var (size, tagSize) in new[] { (16, 12), (24, 13), (32, 14), (16, 15), (32, 16) })
{
    using var gcm = new AesGcm(Counting(size), tagSize);
    Authenticated($"GCM {size} {tagSize}", tagSize, gcm.Encrypt, gcm.Decrypt);
}
var chaCha = new ChaCha20Poly1305(Counting(32));
Authenticated("ChaCha20", 16, chaCha.Encrypt, chaCha.Decrypt);
Try("nonce", () => { chaCha.Encrypt(iv, iv, new byte[16], new byte[16]); return 0; });
Try("key", () => new AesGcm(new byte[17], 16));
chaCha.Dispose();
Try("disposed", () => { chaCha.Encrypt(nonce, iv, new byte[16], new byte[16]); return 0; });

foreach (string text in (string[])["SHA1", "SHA256", "SHA384", "SHA512", "SHA3-256"])
{
    var hash = new HashAlgorithmName(text);
    using var counter = new SP800108HmacCounterKdf(message, hash);
    Console.WriteLine($"{hash} {Digest(Rfc2898DeriveBytes.Pbkdf2("password", iv, 20, hash, 100))} {Digest(HKDF.DeriveKey(hash, message, 100, iv, nonce))} "
        + $"{Digest(counter.DeriveKey("label", "context", 100))} {Digest(SP800108HmacCounterKdf.DeriveBytes(iv, hash, nonce, message, 33))}");
}
Try("two steps", () => Digest(HKDF.Expand(HashAlgorithmName.SHA256, HKDF.Extract(HashAlgorithmName.SHA256, message, iv), 100, nonce)));
Try("empty", () => Digest(Rfc2898DeriveBytes.Pbkdf2("", new byte[0], 1, HashAlgorithmName.SHA256, 16)));
Try("over its salt", () => { byte[] salt = Counting(40); Rfc2898DeriveBytes.Pbkdf2(iv, salt, salt.AsSpan(20), 2, HashAlgorithmName.SHA1); return Digest(salt); });

void Authenticated(string name, int tagSize, Seal seal, Open open)
{
    byte[] bytes = [.. message], tag = new byte[tagSize], back = Counting(message.Length);
    seal(nonce, bytes, bytes, tag, iv);
    Console.WriteLine($"{name} {Digest(bytes)} {Convert.ToHexStringLower(tag)}");
    Try("  other data", () => { open(nonce, bytes, tag, back, nonce); return 0; });
    Try("  other tag", () => { open(nonce, bytes, [.. tag[..^1], (byte)~tag[^1]], back, iv); return 0; });
    Try("  in place", () => { open(nonce, bytes, tag, bytes, iv); return (bytes.SequenceEqual(message), back.Max()); });
}

static byte[] Counting(int length) => [.. Enumerable.Range(1, length).Select(index => (byte)index)];

static string Digest(byte[] bytes) => Convert.ToHexStringLower(SHA256.HashData(bytes))[..16];

static void Try(string what, Func<object> action)
{
    try { Console.WriteLine($"{what}: {action()}"); }
    catch (Exception error) { Console.WriteLine($"{what}: {error.GetType().Name}"); }
}

delegate void Seal(ReadOnlySpan<byte> nonce, ReadOnlySpan<byte> input, Span<byte> output, Span<byte> tag, ReadOnlySpan<byte> associated);

delegate void Open(ReadOnlySpan<byte> nonce, ReadOnlySpan<byte> input, ReadOnlySpan<byte> tag, Span<byte> output, ReadOnlySpan<byte> associated);
