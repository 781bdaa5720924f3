// What needs an operating system or a native library is refused in the name of the API that was called, and a question
// about it is answered. Stock .NET can do these things, so they go to standard error, and only the end is compared.
// test stderr: process: System.Diagnostics.Process.Start is not supported on this platform. It needs the native library libSystem.Native.
// test stderr: pipe: The constructor of System.IO.Pipes.AnonymousPipeServerStream is not supported
// test stderr: by delegate: System.Runtime.InteropServices.NativeLibrary.Load is not supported
// test stderr: on the pool: System.Runtime.InteropServices.NativeLibrary.GetMainProgramHandle is not supported
// test stderr: optional hash: System.Security.Cryptography.Shake128.HashData is not supported
// test stderr: override: System.Security.Cryptography.RC2.CreateEncryptor is not supported
// test stderr: CoreCLR: System.GC.WaitForFullGCApproach is not supported
// test stderr: library: System.Runtime.InteropServices.NativeLibrary.Load is not supported
// test stderr: 17 probes, 0 true
using System.Net.Sockets;
using System.Runtime.InteropServices;
using System.Security.Cryptography;

#pragma warning disable SYSLIB5006

const string Missing = "no/such/file";
Attempt("process", () => System.Diagnostics.Process.Start(Missing));
Attempt("pipe", () => new System.IO.Pipes.AnonymousPipeServerStream());
Attempt("by delegate", () => new[] { Missing }.Select(NativeLibrary.Load).ToList());
Attempt("on the pool", () => Task.Run(NativeLibrary.GetMainProgramHandle).GetAwaiter().GetResult());
Attempt("optional hash", () => Shake128.HashData([1], 4));
Attempt("override", () => RC2.Create().CreateEncryptor());
Attempt("CoreCLR", () => GC.WaitForFullGCApproach(0));
Attempt("library", () => NativeLibrary.Load(Missing));

bool[] answers =
[
    NativeLibrary.TryLoad(Missing, out _), NativeLibrary.TryLoad(Missing, typeof(Program).Assembly, null, out _),
    Socket.OSSupportsUnixDomainSockets, System.Net.Quic.QuicConnection.IsSupported, System.Net.Quic.QuicListener.IsSupported,
    AesCcm.IsSupported,
    Kmac128.IsSupported, Kmac256.IsSupported, KmacXof128.IsSupported, KmacXof256.IsSupported, Shake128.IsSupported,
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
