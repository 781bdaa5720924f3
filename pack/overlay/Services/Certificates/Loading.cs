// Certificates from DER and PEM. PKCS#12 is the class library's, which asks here for each certificate and key in it.

extern alias System_Formats_Asn1;
extern alias System_Security_Cryptography;

using System.IO;
using System.Text;
using System_Formats_Asn1::System.Formats.Asn1;
using System_Security_Cryptography::Microsoft.Win32.SafeHandles;
using System_Security_Cryptography::System.Security.Cryptography;
using System_Security_Cryptography::System.Security.Cryptography.X509Certificates;
using CryptographicException = System.Security.Cryptography.CryptographicException;
using Strings = System_Security_Cryptography::System.SR;

namespace Cilica;

static class CertificateReader
{
    /// <summary>Ignores what follows the certificate, as OpenSSL does.</summary>
    public static Certificate? FromDer(ReadOnlySpan<byte> bytes)
    {
        if (!AsnDecoder.TryReadEncodedValue(bytes, AsnEncodingRules.DER, out _, out _, out _, out int length))
            return null;
        // PKCS#12 starts with an integer, and is told apart here without an exception.
        AsnDecoder.ReadEncodedValue(bytes, AsnEncodingRules.DER, out int content, out _, out _);
        return content < length && bytes[0] == 0x30 && bytes[content] == 0x30 ? new(bytes[..length].ToArray()) : null;
    }

    public static Certificate? TryRead(ReadOnlySpan<byte> bytes)
    {
        try
        {
            if (bytes is [0x30, ..] && FromDer(bytes) is { } certificate) return certificate;
        }
        catch (Exception error) when (error is AsnContentException or CryptographicException) { }
        for (ReadOnlySpan<char> text = Encoding.Latin1.GetString(bytes); PemEncoding.TryFind(text, out PemFields pem);)
        {
            if (text[pem.Label] is "CERTIFICATE" or "X509 CERTIFICATE" or "TRUSTED CERTIFICATE")
                return Require(Convert.FromBase64String(text[pem.Base64Data].ToString()));
            text = text[pem.Location.End..];
        }
        return null;
    }

    public static Certificate Require(ReadOnlySpan<byte> der)
    {
        try { return FromDer(der) ?? throw Damaged(); }
        catch (AsnContentException error) { throw Damaged(error); }
    }

    public static CryptographicException Damaged(Exception? cause = null) =>
        new(Strings.Cryptography_Der_Invalid_Encoding, cause);

    public static byte[] ReadFile(string path)
    {
        try { return File.ReadAllBytes(path); }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            throw new CryptographicException(error.Message, error);
        }
    }
}

[Overrides(typeof(CertificatePal))]
static class CertificatePalOverrides
{
    public static ICertificatePal FromHandle(nint handle) =>
        throw Unsupported.Because("A certificate has no native handle. Copy the certificate itself.");

    public static ICertificatePal FromOtherCert(X509Certificate other) => Certificate.Of(other).Copy();

    public static ICertificatePal FromBlob(
        ReadOnlySpan<byte> bytes, SafePasswordHandle password, X509KeyStorageFlags flags) =>
        CertificateReader.TryRead(bytes) ?? X509CertificateLoader.LoadPkcs12Pal(
            bytes, password.DangerousGetSpan(), flags, X509Certificate.GetPkcs12Limits(false, password));

    public static ICertificatePal FromFile(string path, SafePasswordHandle password, X509KeyStorageFlags flags) =>
        FromBlob(CertificateReader.ReadFile(path), password, flags);
}

[Overrides(typeof(X509CertificateLoader))]
static class CertificateLoaderOverrides
{
    public static ICertificatePal LoadCertificatePal(ReadOnlySpan<byte> bytes) =>
        CertificateReader.TryRead(bytes) ?? throw CertificateReader.Damaged();

    public static ICertificatePal LoadCertificatePalFromFile(string path) =>
        LoadCertificatePal(CertificateReader.ReadFile(path));

    public static ICertificatePalCore LoadX509Der(ReadOnlyMemory<byte> der) => CertificateReader.Require(der.Span);

    public static Pkcs12Key? CreateKey(string algorithm, ReadOnlySpan<byte> pkcs8) => algorithm switch
    {
        Certificate.RsaKey => new AsymmetricAlgorithmPkcs12PrivateKey(pkcs8, RSA.Create),
        Certificate.CurveKey => new AsymmetricAlgorithmPkcs12PrivateKey(pkcs8, ECDsa.Create),
        _ => throw Certificate.UnsupportedKey(),
    };

    public static X509CertificateLoader.Pkcs12Return FromCertAndKey(
        X509CertificateLoader.CertAndKey pair, X509CertificateLoader.ImportState state)
    {
        using Pkcs12Key? key = pair.Key;
        return new(((Certificate)pair.Cert).With(key == null ? null : new((AsymmetricAlgorithm)key.Key)));
    }
}

[Overrides(typeof(OpenSslX509Encoder))]
static class CertificateDecodingOverrides
{
    public static ECDsa DecodeECDsaPublicKey(OpenSslX509Encoder self, ICertificatePal? certificate) =>
        Require(certificate).PublicKey(ECDsa.Create());

    public static ECDiffieHellman DecodeECDiffieHellmanPublicKey(
        OpenSslX509Encoder self, ICertificatePal? certificate) =>
        Require(certificate).PublicKey(ECDiffieHellman.Create());

    static Certificate Require(ICertificatePal? certificate) =>
        (Certificate?)certificate ?? throw new NotSupportedException(Strings.NotSupported_KeyAlgorithm);

    public static AsymmetricAlgorithm DecodePublicKey(
        OpenSslX509Encoder self, Oid oid, byte[] value, byte[]? parameters, ICertificatePal? certificate)
    {
        if (oid.Value != Certificate.RsaKey) throw new NotSupportedException(Strings.NotSupported_KeyAlgorithm);
        RSA key = RSA.Create();
        key.ImportRSAPublicKey(value, out _);
        return key;
    }

    public static X509ContentType GetCertContentType(OpenSslX509Encoder self, ReadOnlySpan<byte> bytes) =>
        CertificateReader.TryRead(bytes) != null ? X509ContentType.Cert
        : X509CertificateLoader.IsPkcs12(bytes) ? X509ContentType.Pkcs12
        : throw new CryptographicException("The data is neither a certificate nor PKCS#12. PKCS#7 is not supported.");

    public static X509ContentType GetCertContentType(OpenSslX509Encoder self, string path) =>
        GetCertContentType(self, CertificateReader.ReadFile(path));
}

[Overrides(typeof(OpenSslCertificateFinder))]
static class CertificateFinderOverrides
{
    public static byte[] GetSubjectPublicKeyInfo(OpenSslCertificateFinder self, X509Certificate2 certificate) =>
        certificate.PublicKey.ExportSubjectPublicKeyInfo();

    public static X509Certificate2 CloneCertificate(OpenSslCertificateFinder self, X509Certificate2 certificate) =>
        new(certificate);
}
