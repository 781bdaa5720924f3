// What needs an operating system or a native library is refused in the name of the API that was called, and a question
// about it is answered. Stock .NET can do these things, so they go to standard error, and only the end is compared.
// test stderr: file: System.IO.File.ReadAllText is not supported on this platform. It needs the native library libSystem.Native.
// test stderr: stream: The constructor of System.IO.FileStream is not supported
// test stderr: by delegate: System.IO.File.ReadAllBytes is not supported
// test stderr: on the pool: System.IO.Directory.GetLogicalDrives is not supported
// test stderr: socket: The constructor of System.Net.Sockets.Socket is not supported
// test stderr: machine: System.Environment.MachineName is not supported
// test stderr: hash: System.Security.Cryptography.SHA256.HashData is not supported
// test stderr: second hash: System.Security.Cryptography.MD5.HashData is not supported
// test stderr: optional hash: System.Security.Cryptography.SHA3_256.HashData is not supported
// test stderr: override: System.Security.Cryptography.RandomNumberGenerator.GetBytes is not supported
// test stderr: deflate: The constructor of System.IO.Compression.GZipStream is not supported
// test stderr: is not supported on this platform. Deflate, gzip and zlib streams need the native zlib library.
// test stderr: emit: The constructor of System.Reflection.Emit.DynamicMethod is not supported
// test stderr: CoreCLR: System.GC.TryStartNoGCRegion is not supported
// test stderr: library: System.Runtime.InteropServices.NativeLibrary.Load is not supported
// test stderr: 35 probes, 0 true
using System.IO.Compression;
using System.Net.Sockets;
using System.Runtime.InteropServices;
using System.Security.Cryptography;

#pragma warning disable SYSLIB5006

const string Missing = "no/such/file";
Attempt("file", () => File.ReadAllText(Missing));
Attempt("stream", () => new FileStream(Missing, FileMode.Open));
Attempt("by delegate", () => new[] { Missing }.Select(File.ReadAllBytes).ToList());
Attempt("on the pool", () => { var drives = Task.Run(Directory.GetLogicalDrives); return drives.GetAwaiter().GetResult(); });
Attempt("socket", () => new Socket(SocketType.Stream, ProtocolType.Tcp));
Attempt("machine", () => Environment.MachineName);
Attempt("hash", () => SHA256.HashData([1]));
Attempt("second hash", () => MD5.HashData([1]));
Attempt("optional hash", () => SHA3_256.HashData([1]));
Attempt("override", () => { RandomNumberGenerator.Create().GetBytes(new byte[1]); return null; });
Attempt("deflate", () => new GZipStream(new MemoryStream(), CompressionMode.Compress));
Attempt("inflate", () => new GZipStream(new MemoryStream([1]), CompressionMode.Decompress).ReadByte());
Attempt("emit", () => new System.Reflection.Emit.DynamicMethod("Empty", null, null));
Attempt("CoreCLR", () => GC.TryStartNoGCRegion(1000));
Attempt("library", () => NativeLibrary.Load(Missing));

bool[] answers =
[
    File.Exists(Missing), Directory.Exists(Missing), Path.Exists("/" + Missing), new FileInfo(Missing).Exists,
    new DirectoryInfo(Missing).Exists, NativeLibrary.TryLoad(Missing, out _),
    NativeLibrary.TryLoad(Missing, typeof(Program).Assembly, null, out _),
    Socket.OSSupportsIPv4, Socket.OSSupportsIPv6, Socket.OSSupportsUnixDomainSockets,
    System.Net.NetworkInformation.NetworkInterface.GetIsNetworkAvailable(), System.Net.HttpListener.IsSupported,
    System.Net.Http.SocketsHttpHandler.IsSupported, System.Net.Quic.QuicConnection.IsSupported,
    System.Net.Quic.QuicListener.IsSupported,
    AesCcm.IsSupported, AesGcm.IsSupported, ChaCha20Poly1305.IsSupported, HMACSHA3_256.IsSupported,
    HMACSHA3_384.IsSupported, HMACSHA3_512.IsSupported, Kmac128.IsSupported, Kmac256.IsSupported, KmacXof128.IsSupported,
    KmacXof256.IsSupported, SHA3_256.IsSupported, SHA3_384.IsSupported, SHA3_512.IsSupported, Shake128.IsSupported,
    Shake256.IsSupported, MLDsa.IsSupported, MLKem.IsSupported, SlhDsa.IsSupported, CompositeMLDsa.IsSupported,
    CompositeMLDsa.IsAlgorithmSupported(CompositeMLDsaAlgorithm.MLDsa44WithEd25519),
];
Console.Error.WriteLine($"{answers.Length} probes, {answers.Count(answer => answer)} true");

// What was refused halfway through its construction is still finalized.
GC.Collect();
GC.WaitForPendingFinalizers();
Console.WriteLine("carried on");

static void Attempt(string area, Func<object> action)
{
    try { action(); }
    catch (Exception error) { Console.Error.WriteLine($"{area}: {error.Message}"); }
}
