// What a guest gets from a host that has added no service.

using System.IO.Compression;
using System.Net.Sockets;
using System.Security.Cryptography;

public static class Bare
{
    public static string Read() => File.ReadAllText("x");
    public static string Open() => new FileStream("x", FileMode.Create).Name;
    public static string Length() => $"{new FileInfo("x").Length}";
    public static string Hash() => Convert.ToHexString(SHA256.HashData([1]));
    public static string Sign() => $"{ECDsa.Create(ECCurve.NamedCurves.nistP256)}";
    public static string Seal() => $"{new AesGcm(new byte[16], 16)}";
    public static string Compress() => $"{new GZipStream(new MemoryStream(), CompressionMode.Compress)}";
    public static string Expand() => $"{new GZipStream(new MemoryStream([1]), CompressionMode.Decompress).ReadByte()}";
    public static string Listen() => $"{new Socket(SocketType.Stream, ProtocolType.Tcp)}";

    public static string Probe() =>
        $"{File.Exists("x")} {Directory.Exists("/")} {SHA3_256.IsSupported} '{typeof(Bare).Assembly.Location}' "
        + $"{TimeZoneInfo.Local.Id} {Guid.NewGuid().Version}";
}
