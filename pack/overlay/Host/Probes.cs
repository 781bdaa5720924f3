// Questions about what the machine has. A program asks them to avoid an exception, so each one answers.

extern alias System_Security_Cryptography;

using System.Runtime.InteropServices;
using Cryptography = System_Security_Cryptography::System.Security.Cryptography;

namespace Cilica;

[Overrides(typeof(Environment))]
static class PrivilegeProbe
{
    /// <summary>There are no accounts, and nothing is kept from the program.</summary>
    public static bool IsPrivilegedProcessCore() => true;
}

[Overrides(typeof(NativeLibrary))]
static class NativeLibraryProbes
{
    public static bool TryLoad(string libraryPath, out nint handle)
    {
        ArgumentNullException.ThrowIfNull(libraryPath);
        handle = 0;
        return false;
    }

    public static bool TryLoad(string libraryName, Assembly assembly, DllImportSearchPath? search, out nint handle)
    {
        ArgumentNullException.ThrowIfNull(libraryName);
        ArgumentNullException.ThrowIfNull(assembly);
        handle = 0;
        return false;
    }
}

[Overrides("System.Net.SocketProtocolSupportPal")]
[Overrides("System.Net.HttpListener")]
[Overrides("System.Net.Http.SocketsHttpHandler")]
static class NetworkProbes
{
    [Overrides("get_OSSupportsIPv4")]
    [Overrides("get_OSSupportsIPv6")]
    [Overrides("get_IsSupported")]
    public static bool IsPresent() => NetworkService.IsPresent;

    public static bool get_OSSupportsUnixDomainSockets() => false;
}

[Overrides("System.Net.Quic.QuicConnection")]
[Overrides("System.Net.Quic.QuicListener")]
static class QuicProbes
{
    public static bool get_IsSupported() => false;
}

/// <summary>The algorithms that only some builds of OpenSSL have.</summary>
[Overrides("System.Security.Cryptography.AesCcm")]
[Overrides("System.Security.Cryptography.CompositeMLDsa")]
[Overrides("System.Security.Cryptography.Kmac128")]
[Overrides("System.Security.Cryptography.Kmac256")]
[Overrides("System.Security.Cryptography.KmacXof128")]
[Overrides("System.Security.Cryptography.KmacXof256")]
[Overrides("System.Security.Cryptography.MLDsa")]
[Overrides("System.Security.Cryptography.MLKem")]
[Overrides("System.Security.Cryptography.Shake128")]
[Overrides("System.Security.Cryptography.Shake256")]
[Overrides("System.Security.Cryptography.SlhDsa")]
static class AlgorithmProbes
{
    public static bool get_IsSupported() => false;

#pragma warning disable SYSLIB5006 // The type is experimental.
    public static bool IsAlgorithmSupported(Cryptography.CompositeMLDsaAlgorithm algorithm)
    {
        ArgumentNullException.ThrowIfNull(algorithm);
        return false;
    }
#pragma warning restore SYSLIB5006

    [Overrides("CheckPlatformSupport")]
    [Overrides("ThrowIfNotSupported")]
    public static void Refuse() => throw Unsupported.Because("It needs OpenSSL.");
}
