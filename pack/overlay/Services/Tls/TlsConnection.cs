extern alias System_Net_Primitives;
extern alias System_Net_Security;
extern alias System_Security_Cryptography;

using System.Text;
using System_Net_Primitives::System.Security.Authentication;
using System_Net_Security::System.Net;
using System_Net_Security::System.Net.Security;
using System_Security_Cryptography::System.Security.Cryptography.X509Certificates;
using static Cilica.TlsService;
using SslException = System_Net_Security::Interop.OpenSsl.SslException;

namespace Cilica;

/// <summary>One of the service's connections. Lock it for a call and the output of that call.</summary>
sealed class TlsConnection() : SafeDeleteSslContext(0, ownsHandle: true)
{
    public static TlsConnection Open(SslAuthenticationOptions options, string host)
    {
        var flags = Versions(options.EnabledSslProtocols)
            | (options.IsServer ? Settings.Server : 0)
            | (options.IsServer && options.RemoteCertRequired ? Settings.AskForCertificate : 0)
            | (options.AllowRsaPssPadding ? Settings.RsaPss : 0)
            | (options.AllowRsaPkcs1Padding ? Settings.RsaPkcs1 : 0);
#pragma warning disable SYSLIB0040 // A program can still ask for it.
        if (options.EncryptionPolicy == EncryptionPolicy.NoEncryption)
            throw Unsupported.Because("Every cipher suite here encrypts.");
#pragma warning restore SYSLIB0040

        List<byte> protocols = [];
        foreach (SslApplicationProtocol protocol in options.ApplicationProtocols ?? [])
            protocols.AddRange([(byte)protocol.Protocol.Length, .. protocol.Protocol.Span]);
        ushort[] suites = CipherSuites.Allowed(options.CipherSuitesPolicy);
        byte[] authorities = Authorities(options.CertificateContext?.Trust);

        var connection = new TlsConnection();
        var identity = options.CertificateContext?.CertificateHandle;
        long result;
        bool hasCollected = false;
        do result = TlsService.Open(
            flags, identity?.handle ?? 0, suites, Encoding.UTF8.GetBytes(host), protocols.ToArray(), authorities);
        while (Errno.ShouldRetry(result, ref hasCollected));
        GC.KeepAlive(identity);
        if (result == -Errno.NotSupported)
            throw Unsupported.Because("None of the allowed cipher suites is supported in the allowed versions of TLS.");
        connection.SetHandle((nint)(result >= 0 ? result : throw Describe(result)));
        return connection;
    }

    static Settings Versions(SslProtocols enabled)
    {
        if (enabled == SslProtocols.None) return Settings.Tls12 | Settings.Tls13;
        var versions = (enabled.HasFlag(SslProtocols.Tls12) ? Settings.Tls12 : 0)
            | (enabled.HasFlag(SslProtocols.Tls13) ? Settings.Tls13 : 0);
        return versions != 0 ? versions : throw Unsupported.Because("Only TLS 1.2 and 1.3 are supported.");
    }

    static byte[] Authorities(SslCertificateTrust? trust)
    {
        if (trust is not { _sendTrustInHandshake: true }) return [];
        List<byte> names = [];
        foreach (X509Certificate2 authority in trust._trustList ?? trust._store.Certificates)
            names.AddRange(authority.SubjectName.RawData);
        return [.. names];
    }

    public static Exception Describe(long error) => -error switch
    {
        Errno.NoMemory => new OutOfMemoryException(),
        NoEntropy => new SslException(CryptographyErrors.NoEntropy),
        var number => new SslException(ErrorNumberOverrides.StrError((int)number)),
    };

    public SecurityStatusPal Failure(long error) => new(
        SecurityStatusPalErrorCode.InternalError,
        error == -Errno.BadMessage ? new SslException(Encoding.UTF8.GetString(Read(Fact.Failure))) : Describe(error));

    public byte[] Read(Fact fact)
    {
        lock (this)
        {
            long length = TlsService.Describe(handle, fact, []);
            var bytes = new byte[length >= 0 ? length : throw new ObjectDisposedException(nameof(SslStream))];
            TlsService.Describe(handle, fact, bytes);
            return bytes;
        }
    }

    /// <summary>What is to be sent, if <paramref name="length"/> says that there is any.</summary>
    public ProtocolToken Output(SecurityStatusPal status, long length)
    {
        var token = new ProtocolToken { Status = status, RentBuffer = true };
        if (length <= 0) return token;
        token.EnsureAvailableSpace((int)length);
        token.Size = (int)Math.Max(0, TakeOutput(handle, token.AvailableSpan));
        return token;
    }

    protected override bool ReleaseHandle() => TlsService.Close(handle) == 0;
}
