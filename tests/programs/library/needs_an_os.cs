// What needs an operating system or a native library is refused by name. Stock .NET can do these things, so the
// refusals go to standard error, and only the program's end is compared with it.
// test stderr: files: The class library's native function 'SystemNative_LStat' does not exist on this platform.
// test stderr: sockets: The class library's native function 'SystemNative_Socket' does not exist on this platform.
// test stderr: machine: The class library's native function 'SystemNative_GetHostName' does not exist on this platform.
// test stderr: hashes: The class library's native function 'CryptoNative_GetMaxMdSize' does not exist on this platform.
// test stderr: deflate: Deflate, gzip and zlib streams need the native zlib library
// test stderr: emit: Dynamic code generation is not supported on this platform.
using System;
using System.IO;
using System.IO.Compression;

Attempt("files", () => File.Exists("/no/such/file"));
Attempt("sockets", () => System.Net.Sockets.Socket.OSSupportsIPv4);
Attempt("machine", () => Environment.MachineName);
Attempt("hashes", () => System.Security.Cryptography.SHA256.HashData([1]));
Attempt("deflate", () => new GZipStream(new MemoryStream(), CompressionMode.Compress));
Attempt("emit", () => new System.Reflection.Emit.DynamicMethod("Empty", null, null));
Console.WriteLine("carried on");

static void Attempt(string area, Func<object> action)
{
    try { action(); }
    catch (PlatformNotSupportedException error) { Console.Error.WriteLine($"{area}: {error.Message}"); }
}
