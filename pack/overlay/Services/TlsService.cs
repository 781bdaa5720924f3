using System.Runtime.InteropServices;

namespace Cilica;

/// <summary>The host functions of <c>cilica-tls</c>. A negative result is an error number.</summary>
static class TlsService
{
    const string Library = "cilica.tls";

    public enum Verdict : long
    {
        Valid,
        Malformed,
        OldVersion,
        OutOfDate,
        BadSignature,
        UnsupportedSignature,
        BasicConstraints,
        AuthorityAsEndEntity,
        NameNotPermitted,
        NameExcluded,
        BadNameConstraint,
        UnknownCriticalExtension,
        Distrusted,
        TooComplex,
    }

    [Flags]
    public enum Settings : uint
    {
        Server = 1,
        Tls12 = 2,
        Tls13 = 4,
        AskForCertificate = 8,
        RsaPss = 16,
        RsaPkcs1 = 32,
    }

    public enum Fact { Failure, Version, CipherSuite, ApplicationProtocol, HasPresentedCertificate, PeerCertificates }

    /// <summary>The error numbers for a peer that has closed its side, and for a machine without entropy.</summary>
    public const int Closed = 32, NoEntropy = 126;

    [DllImport(Library, EntryPoint = "has_date")]
    static extern long HasDate();

    [DllImport(Library, EntryPoint = "find_root")]
    public static extern long FindRoot(ReadOnlySpan<byte> subject, uint index, Span<byte> buffer);

    [DllImport(Library, EntryPoint = "validate_path")]
    public static extern Verdict ValidatePath(ReadOnlySpan<byte> path, ulong seconds);

    [DllImport(Library, EntryPoint = "check_signature")]
    public static extern Verdict CheckSignature(ReadOnlySpan<byte> certificate, ReadOnlySpan<byte> issuer);

    [DllImport(Library, EntryPoint = "load_identity")]
    public static extern long LoadIdentity(ReadOnlySpan<byte> chain, ReadOnlySpan<byte> key);

    [DllImport(Library, EntryPoint = "drop_identity")]
    public static extern long DropIdentity(long identity);

    [DllImport(Library, EntryPoint = "open")]
    public static extern long Open(
        Settings flags, long identity, ReadOnlySpan<ushort> suites, ReadOnlySpan<byte> host,
        ReadOnlySpan<byte> protocols, ReadOnlySpan<byte> authorities);

    [DllImport(Library, EntryPoint = "handshake")]
    public static extern long Handshake(long connection, ReadOnlySpan<byte> records);

    [DllImport(Library, EntryPoint = "decrypt")]
    public static extern long Decrypt(long connection, Span<byte> record);

    [DllImport(Library, EntryPoint = "encrypt")]
    public static extern long Encrypt(long connection, ReadOnlySpan<byte> bytes);

    [DllImport(Library, EntryPoint = "shut_down")]
    public static extern long ShutDown(long connection);

    [DllImport(Library, EntryPoint = "take_output")]
    public static extern long TakeOutput(long connection, Span<byte> buffer);

    [DllImport(Library, EntryPoint = "describe")]
    public static extern long Describe(long connection, Fact fact, Span<byte> buffer);

    [DllImport(Library, EntryPoint = "close")]
    public static extern long Close(long connection);

    /// <summary>What to add to the refusal of a certificate, on a machine that does not know the date.</summary>
    public static string ClockNote =>
        HasDate() != 0 ? "" : " (this machine's clock was never set, so it cannot tell which certificates are in date)";
}
