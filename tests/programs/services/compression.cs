// Each format reads what stock .NET wrote, and what it writes itself, in any size of piece.
using System.Formats.Tar;
using System.IO.Compression;
using System.Text;

byte[] text = Encoding.UTF8.GetBytes(string.Concat(Enumerable.Range(0, 200).Select(index => $"reading {index % 17}: {index * index}\n")));
byte[] noise = new byte[300_000];
new Random(1).NextBytes(noise);

(string Name, Func<Stream, CompressionLevel, Stream> Writer, Func<Stream, Stream> Reader, string FromStock)[] formats =
[
    ("deflate", (to, level) => new DeflateStream(to, level), from => new DeflateStream(from, CompressionMode.Decompress), "K8lIVcjMS8svyk0syczP01EoQRUAAA=="),
    ("gzip", (to, level) => new GZipStream(to, level), from => new GZipStream(from, CompressionMode.Decompress), "H4sIAAAAAAAAAyvJSFXIzEvLL8pNLMnMz9NRKEEVAABzMS1XIAAAAA=="),
    ("zlib", (to, level) => new ZLibStream(to, level), from => new ZLibStream(from, CompressionMode.Decompress), "eJwryUhVyMxLyy/KTSzJzM/TUShBFQAAyUcMWw=="),
    ("brotli", (to, level) => new BrotliStream(to, level), from => new BrotliStream(from, CompressionMode.Decompress), "Gx8A+KXQ6EqZaAqEjOpMCA=="),
];
foreach (var (name, writer, reader, fromStock) in formats)
{
    byte[] Pack(byte[] bytes, CompressionLevel level)
    {
        var packed = new MemoryStream();
        using (Stream stream = writer(packed, level))
        {
            stream.Write(bytes, 0, 10);
            stream.Flush();
            stream.Write(bytes, 10, bytes.Length - 10);
        }
        return packed.ToArray();
    }

    byte[] Unpack(byte[] bytes, int piece)
    {
        var (unpacked, stream, buffer) = (new MemoryStream(), reader(new MemoryStream(bytes)), new byte[piece]);
        for (int count; (count = stream.Read(buffer)) > 0;) unpacked.Write(buffer, 0, count);
        return unpacked.ToArray();
    }

    Console.WriteLine($"{name}: {Encoding.UTF8.GetString(Unpack(Convert.FromBase64String(fromStock), 3))}");
    foreach (CompressionLevel level in Enum.GetValues<CompressionLevel>())
        Console.WriteLine($"  {level}: {Unpack(Pack(text, level), 500).SequenceEqual(text)}");
    Console.WriteLine($"  smaller: {Pack(text, CompressionLevel.Optimal).Length < text.Length / 2}");
    Console.WriteLine($"  noise: {Unpack(Pack(noise, CompressionLevel.Fastest), 1 << 20).SequenceEqual(noise)}");
    try { Unpack([.. Enumerable.Repeat((byte)0xFF, 40)], 100); }
    catch (Exception error) { Console.WriteLine($"  damaged: {error.GetType().Name}"); }
    if (name == "gzip")
        Console.WriteLine($"  two members: {Unpack([.. Pack(text, 0), .. Pack(text, 0)], 999).Length == 2 * text.Length}");
}

foreach (byte[] bytes in (byte[][])[[], text, noise])
{
    byte[] packed = new byte[BrotliEncoder.GetMaxCompressedLength(bytes.Length)], unpacked = new byte[bytes.Length + 1];
    bool fits = BrotliEncoder.TryCompress(bytes, packed, out int length, quality: 0, window: 10);
    bool isRead = BrotliDecoder.TryDecompress(packed.AsSpan(0, length), unpacked, out int count);
    Console.WriteLine($"at once: {packed.Length} {fits} {isRead} {unpacked.AsSpan(0, count).SequenceEqual(bytes)}");
}

DirectoryInfo work = Directory.CreateTempSubdirectory();
Directory.SetCurrentDirectory(work.FullName);
Directory.CreateDirectory("tree/é");
File.WriteAllBytes("tree/é/text", text);
ZipFile.CreateFromDirectory("tree", "tree.zip");
ZipFile.ExtractToDirectory("tree.zip", "zip");
TarFile.CreateFromDirectory("tree", "tree.tar", includeBaseDirectory: false);
TarFile.ExtractToDirectory("tree.tar", Directory.CreateDirectory("tar").FullName, overwriteFiles: false);
using (ZipArchive archive = ZipFile.OpenRead("tree.zip")) Console.WriteLine($"{archive.Entries[0]} {archive.Entries[0].Crc32:X}");
Console.WriteLine($"{File.ReadAllBytes("zip/é/text").SequenceEqual(text)} {File.ReadAllBytes("tar/é/text").SequenceEqual(text)}");
work.Delete(recursive: true);
