// A certificate, read by the class library's own ASN.1 code where .NET would ask OpenSSL.

extern alias System_Formats_Asn1;
extern alias System_Security_Cryptography;

using System.Text;
using System.Threading;
using System_Formats_Asn1::System.Formats.Asn1;
using System_Security_Cryptography::Microsoft.Win32.SafeHandles;
using System_Security_Cryptography::System.Security.Cryptography;
using System_Security_Cryptography::System.Security.Cryptography.Asn1;
using System_Security_Cryptography::System.Security.Cryptography.X509Certificates;
using System_Security_Cryptography::System.Security.Cryptography.X509Certificates.Asn1;
using Strings = System_Security_Cryptography::System.SR;

#pragma warning disable SYSLIB5006 // The interface names experimental types.

namespace Cilica;

sealed class Certificate : ICertificatePal
{
    public const string RsaKey = "1.2.840.113549.1.1.1", CurveKey = "1.2.840.10045.2.1";

    static long count;

    readonly CertificateAsn fields;

    /// <summary>Keeps <paramref name="der"/>, which must not change.</summary>
    public Certificate(byte[] der) : this(der, CertificateAsn.Decode(der, AsnEncodingRules.DER), null) { }

    Certificate(byte[] der, in CertificateAsn fields, PrivateKeyInfo? key)
    {
        (Der, Key) = (der, key);
        this.fields = fields;
    }

    public static Certificate Of(X509Certificate certificate) =>
        (Certificate?)certificate.Pal ?? throw new System.Security.Cryptography.CryptographicException(
            Strings.Cryptography_InvalidContextHandle);

    public byte[] Der { get; }
    public PrivateKeyInfo? Key { get; }
    public ref readonly TbsCertificateAsn Signed => ref fields.TbsCertificate;
    public DateTimeOffset Start => Time(Signed.Validity.NotBefore);
    public DateTimeOffset End => Time(Signed.Validity.NotAfter);

    static DateTimeOffset Time(TimeAsn time) => time.UtcTime ?? time.GeneralTime!.Value;

    public Certificate With(PrivateKeyInfo? key) => new(Der, fields, key);
    public Certificate Copy() => With(Key?.Copy());
    public void Dispose() => Key?.Dispose();

    /// <summary>The value of the first extension that has this OID.</summary>
    public byte[]? Extension(string oid)
    {
        foreach (X509ExtensionAsn extension in Signed.Extensions ?? [])
            if (extension.ExtnId == oid) return extension.ExtnValue.ToArray();
        return null;
    }

    public T PublicKey<T>(T key) where T : AsymmetricAlgorithm
    {
        var writer = new AsnWriter(AsnEncodingRules.DER);
        Signed.SubjectPublicKeyInfo.Encode(writer);
        key.ImportSubjectPublicKeyInfo(writer.Encode(), out _);
        return key;
    }

    /// <summary>Only tells certificates apart. It is not the address of anything.</summary>
    public nint Handle { get; } = (nint)Interlocked.Increment(ref count);

    public byte[] RawData => [.. Der];
    public byte[] Thumbprint => SHA1.HashData(Der);
    public int Version => Signed.Version + 1;
    public byte[] SerialNumber => Signed.SerialNumber.ToArray();
    public string SignatureAlgorithm => fields.SignatureAlgorithm.Algorithm;
    public DateTime NotBefore => Start.LocalDateTime;
    public DateTime NotAfter => End.LocalDateTime;

    public X500DistinguishedName SubjectName => new(Signed.Subject.Span);
    public X500DistinguishedName IssuerName => new(Signed.Issuer.Span);
    public string Subject => SubjectName.Name;
    public string Issuer => IssuerName.Name;
    public string LegacySubject => SubjectName.Decode(X500DistinguishedNameFlags.None);
    public string LegacyIssuer => IssuerName.Decode(X500DistinguishedNameFlags.None);

    public string GetNameInfo(X509NameType type, bool forIssuer) =>
        CertificateNames.Find(
            type, forIssuer ? IssuerName : SubjectName, Extension(forIssuer ? "2.5.29.18" : "2.5.29.17")) ?? "";

    public string KeyAlgorithm => Signed.SubjectPublicKeyInfo.Algorithm.Algorithm;
    public byte[]? KeyAlgorithmParameters => Signed.SubjectPublicKeyInfo.Algorithm.Parameters?.ToArray();
    public byte[] PublicKeyValue => Signed.SubjectPublicKeyInfo.SubjectPublicKey.ToArray();

    public IEnumerable<X509Extension> Extensions =>
        Array.ConvertAll(Signed.Extensions ?? [], it => new X509Extension(it.ExtnId, it.ExtnValue.Span, it.Critical));

    public PolicyData GetPolicyData() => new()
    {
        ApplicationCertPolicies = Extension("1.3.6.1.4.1.311.21.10"),
        CertPolicies = Extension("2.5.29.32"),
        CertPolicyMappings = Extension("2.5.29.33"),
        CertPolicyConstraints = Extension("2.5.29.36"),
        EnhancedKeyUsage = Extension("2.5.29.37"),
        InhibitAnyPolicyExtension = Extension("2.5.29.54"),
    };

    public bool Archived { get => false; set => throw NotSettable(nameof(Archived)); }
    public string FriendlyName { get => ""; set => throw NotSettable(nameof(FriendlyName)); }

    static PlatformNotSupportedException NotSettable(string name) =>
        new(string.Format(Strings.Cryptography_Unix_X509_PropertyNotSettable, name));

    public bool HasPrivateKey => Key != null;

    public void AppendPrivateKeyInfo(StringBuilder text)
    {
        if (HasPrivateKey) text.AppendLine().AppendLine().AppendLine("[Private Key]");
    }

    public RSA? GetRSAPrivateKey() => KeyAlgorithm == RsaKey ? Key?.ImportInto(RSA.Create()) : null;
    public ECDsa? GetECDsaPrivateKey() => KeyAlgorithm == CurveKey ? Key?.ImportInto(ECDsa.Create()) : null;

    public ECDiffieHellman? GetECDiffieHellmanPrivateKey() =>
        KeyAlgorithm == CurveKey ? Key?.ImportInto(ECDiffieHellman.Create()) : null;

    public ICertificatePal CopyWithPrivateKey(RSA key) => With(new(key));
    public ICertificatePal CopyWithPrivateKey(ECDsa key) => With(new(key));
    public ICertificatePal CopyWithPrivateKey(ECDiffieHellman key) => With(new(key));

    // No certificate can have been given a key of these kinds.
    public DSA? GetDSAPrivateKey() => null;
    public MLDsa? GetMLDsaPrivateKey() => null;
    public MLKem? GetMLKemPrivateKey() => null;
    public SlhDsa? GetSlhDsaPrivateKey() => null;
    public ICertificatePal CopyWithPrivateKey(DSA key) => throw UnsupportedKey();
    public ICertificatePal CopyWithPrivateKey(MLDsa key) => throw UnsupportedKey();
    public ICertificatePal CopyWithPrivateKey(MLKem key) => throw UnsupportedKey();
    public ICertificatePal CopyWithPrivateKey(SlhDsa key) => throw UnsupportedKey();

    public static PlatformNotSupportedException UnsupportedKey() =>
        Unsupported.Because("A certificate's key must be RSA or on an elliptic curve.");

    public byte[] Export(X509ContentType type, SafePasswordHandle password) =>
        new CertificateExporter(this).Export(type, password);

    public byte[] ExportPkcs12(Pkcs12ExportPbeParameters parameters, SafePasswordHandle password) =>
        new CertificateExporter(this).ExportPkcs12(parameters, password);

    public byte[] ExportPkcs12(PbeParameters parameters, SafePasswordHandle password) =>
        new CertificateExporter(this).ExportPkcs12(parameters, password);
}

sealed class CertificateExporter : UnixExportProvider
{
    public CertificateExporter(ICertificatePalCore certificate) : base(certificate) { }
    public CertificateExporter(X509Certificate2Collection certificates) : base(certificates) { }

    protected override byte[] ExportPkcs7() => throw Unsupported.Because("Certificates cannot be exported as PKCS#7.");

    protected override byte[] ExportPkcs8(
        ICertificatePalCore owner, PbeParameters parameters, ReadOnlySpan<char> password)
    {
        var certificate = (Certificate)owner;
        using var key = (AsymmetricAlgorithm?)certificate.GetRSAPrivateKey() ?? certificate.GetECDsaPrivateKey()!;
        return key.ExportEncryptedPkcs8PrivateKey(password, parameters);
    }
}
