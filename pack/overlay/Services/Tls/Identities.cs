// The certificates of a connection: the one that this end presents, and the judgement of the peer's.

extern alias System_Net_Primitives;
extern alias System_Net_Security;
extern alias System_Security_Cryptography;

using System.Buffers.Binary;
using System.Collections.ObjectModel;
using System_Net_Primitives::System.Net.Security;
using System_Net_Security::Microsoft.Win32.SafeHandles;
using System_Net_Security::System.Net;
using System_Net_Security::System.Net.Security;
using System_Security_Cryptography::System.Security.Cryptography.X509Certificates;
using static Cilica.TlsService;
using AuthenticationException = System_Net_Security::System.Security.Authentication.AuthenticationException;
using CryptographicException = System.Security.Cryptography.CryptographicException;
using Strings = System_Net_Security::System.SR;

namespace Cilica;

/// <summary>Its <c>CertificateHandle</c> is the service's copy of the chain and the key.</summary>
[Overrides(typeof(SslStreamCertificateContext))]
static class CertificateContextOverrides
{
    public static void Constructor(
        SslStreamCertificateContext self, X509Certificate2 target, ReadOnlyCollection<X509Certificate2> intermediates,
        SslCertificateTrust? trust)
    {
        (TargetOf(self), IntermediatesOf(self), self.Trust) = (target, intermediates, trust!);
        List<byte> chain = [.. Certificate.Of(target).Der];
        foreach (X509Certificate2 issuer in intermediates) chain.AddRange(Certificate.Of(issuer).Der);
        self.CertificateHandle = new();
        long result;
        bool hasCollected = false;
        do result = Certificate.Of(target).Key!.Use(key => LoadIdentity(chain.ToArray(), key));
        while (Errno.ShouldRetry(result, ref hasCollected));
        if (result == -Errno.NotSupported)
            throw Unsupported.Because("A key for TLS must be ECDSA, or RSA of 2048 to 8192 bits.");
        self.CertificateHandle.SetHandle((nint)(result >= 0 ? result : throw TlsConnection.Describe(result)));
    }

    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "<TargetCertificate>k__BackingField")]
    static extern ref X509Certificate2 TargetOf(SslStreamCertificateContext context);

    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "<IntermediateCertificates>k__BackingField")]
    static extern ref ReadOnlyCollection<X509Certificate2> IntermediatesOf(SslStreamCertificateContext context);

    /// <summary>The library wants the root only to staple OCSP responses.</summary>
    public static void AddRootCertificate(SslStreamCertificateContext self, X509Certificate2? root, ref bool isKept) { }

    public static void ReleasePlatformSpecificResources(SslStreamCertificateContext self) =>
        self.CertificateHandle.Dispose();
}

[Overrides(typeof(SafeX509Handle))]
static class IdentityHandleOverrides
{
    public static bool ReleaseHandle(SafeX509Handle self) => DropIdentity(self.handle) == 0;
}

[Overrides(typeof(CertificateValidationPal))]
static class PeerCertificateOverrides
{
    public static X509Certificate2? GetRemoteCertificate(
        SafeDeleteContext? context, bool wantsChain, ref X509Chain? chain, X509ChainPolicy? policy)
    {
        List<X509Certificate2> sent = [];
        for (ReadOnlySpan<byte> rest = ((TlsConnection?)context)?.Read(Fact.PeerCertificates); !rest.IsEmpty;)
        {
            int end = sizeof(int) + BinaryPrimitives.ReadInt32BigEndian(rest);
            sent.Add(Parse(rest[sizeof(int)..end]));
            rest = wantsChain ? rest[end..] : [];
        }
        if (sent.Count == 0) return null;
        if (wantsChain)
        {
            chain ??= new();
            if (policy != null) chain.ChainPolicy = policy;
            chain.ChainPolicy.ExtraStore.AddRange(sent[1..].ToArray());
        }
        return sent[0];
    }

    static X509Certificate2 Parse(ReadOnlySpan<byte> der)
    {
        try { return new(CertificateReader.Require(der)); }
        catch (CryptographicException error) { throw new AuthenticationException(Strings.net_auth_SSPI, error); }
    }

    public static bool IsLocalCertificateUsed(SafeFreeCredentials? credentials, SafeDeleteContext? context) =>
        ((TlsConnection?)context)?.Read(Fact.HasPresentedCertificate) is [1];

    /// <summary>A client chooses its certificate before the handshake, when no authority has been named.</summary>
    public static string[] GetRequestCertificateAuthorities(SafeDeleteContext context) => [];
}

[Overrides(typeof(CertificateValidation))]
static class PeerJudgementOverrides
{
    public static SslPolicyErrors BuildChainAndVerifyProperties(
        X509Chain chain, X509Certificate2 peer, bool checksName, bool isServer, string? host) =>
        (chain.Build(peer) ? 0 : SslPolicyErrors.RemoteCertificateChainErrors)
        | (!checksName || HasName(peer, chain, host) ? 0 : SslPolicyErrors.RemoteCertificateNameMismatch);

    static bool HasName(X509Certificate2 peer, X509Chain chain, string? host)
    {
        // webpki holds only alternative names to an authority's constraints, so a common name would escape them.
        bool isConstrained = false;
        foreach (X509ChainElement element in chain.ChainElements)
            isConstrained |= Certificate.Of(element.Certificate).Extension("2.5.29.30") != null;
        try { return !string.IsNullOrEmpty(host) && peer.MatchesHostname(host, allowCommonName: !isConstrained); }
        catch (Exception error) when (error is ArgumentException or CryptographicException) { return false; }
    }
}

[Overrides(typeof(Strings))]
static class CertificateRefusalOverrides
{
    public static string get_net_ssl_io_cert_chain_validation() =>
        Strings.GetResourceString("net_ssl_io_cert_chain_validation") + ClockNote;

    public static string get_net_ssl_io_cert_validation() =>
        Strings.GetResourceString("net_ssl_io_cert_validation") + ClockNote;
}
