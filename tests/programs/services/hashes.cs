// Hashes and HMACs, through each kind of API, and random numbers.
using System.Security.Cryptography;

byte[] message = [.. Enumerable.Range(0, 1000).Select(index => (byte)index)], shortKey = [1, 2, 3];
foreach (string text in (string[])["MD5", "SHA1", "SHA256", "SHA384", "SHA512", "SHA3-256", "SHA3-384", "SHA3-512"])
{
    var name = new HashAlgorithmName(text);
    Console.WriteLine($"{name} {Hex(CryptographicOperations.HashData(name, "abc"u8))}");
    Console.WriteLine($"  stream {Hex(CryptographicOperations.HashData(name, new MemoryStream(message)))}");
    Console.WriteLine($"  keyed {Hex(CryptographicOperations.HmacData(name, message, ""u8))}");
    using var whole = IncrementalHash.CreateHMAC(name, shortKey);
    whole.AppendData(message, 0, 100);
    using IncrementalHash part = whole.Clone();
    whole.AppendData(message, 100, 900);
    Console.WriteLine($"  parts {Hex(part.GetCurrentHash())[..16]} {Hex(whole.GetHashAndReset())[..16]} {Hex(whole.GetHashAndReset())[..16]}");
}
using (var hash = SHA256.Create()) Console.WriteLine(Hex(hash.ComputeHash(new byte[1_200_000])) + " " + Hex(hash.ComputeHash([])));
using (var hash = new HMACSHA1(shortKey)) Console.WriteLine(Hex(await hash.ComputeHashAsync(new MemoryStream(message))));
try { IncrementalHash.CreateHash(new("SHA224")); }
catch (CryptographicException error) { Console.WriteLine(error.Message); }

byte[] random = RandomNumberGenerator.GetBytes(8000);
Console.WriteLine($"{random.Distinct().Count()} {RandomNumberGenerator.GetInt32(5) is >= 0 and < 5} {Guid.NewGuid() != Guid.NewGuid()}");

static string Hex(byte[] bytes) => Convert.ToHexStringLower(bytes);
