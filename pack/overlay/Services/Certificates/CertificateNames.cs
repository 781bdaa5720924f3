// The names in a certificate, and the names of its parts, as text.

extern alias System_Formats_Asn1;
extern alias System_Net_Primitives;
extern alias System_Security_Cryptography;

using System_Formats_Asn1::System.Formats.Asn1;
using System_Net_Primitives::System.Net;
using System_Security_Cryptography::System.Formats.Asn1;
using System_Security_Cryptography::System.Security.Cryptography;
using System_Security_Cryptography::System.Security.Cryptography.Asn1;
using System_Security_Cryptography::System.Security.Cryptography.X509Certificates;
using CryptographicException = System.Security.Cryptography.CryptographicException;

namespace Cilica;

static class CertificateNames
{
    const string CommonName = "2.5.4.3", Unit = "2.5.4.11", Organization = "2.5.4.10", Email = "1.2.840.113549.1.9.1";
    const string PrincipalName = "1.3.6.1.4.1.311.20.2.3";

    /// <summary>For <c>GetNameInfo</c>.</summary>
    public static string? Find(X509NameType type, X500DistinguishedName name, byte[]? alternativeNames)
    {
        string? Part(string? oid)
        {
            foreach (X500RelativeDistinguishedName part in name.EnumerateRelativeDistinguishedNames(reversed: true))
                if (!part.HasMultipleElements && (oid == null || part.GetSingleElementType().Value == oid))
                    return part.GetSingleElementValue();
            return null;
        }

        string? Alternative(Converter<GeneralNameAsn, string?> pick) =>
            Alternatives(alternativeNames)?.ConvertAll(pick).Find(it => it != null);

        return type switch
        {
            X509NameType.SimpleName => Part(CommonName) ?? Part(Unit) ?? Part(Organization) ?? Part(Email) ?? Part(null)
                ?? Alternative(it => it.Rfc822Name),
            X509NameType.EmailName => Alternative(it => it.Rfc822Name) ?? Part(Email),
            X509NameType.UpnName => Alternative(Principal),
            X509NameType.DnsName => Alternative(it => it.DnsName) ?? Part(CommonName),
            X509NameType.DnsFromAlternativeName => Alternative(it => it.DnsName),
            X509NameType.UrlName => Alternative(it => it.Uri),
            _ => null,
        };
    }

    static string? Principal(GeneralNameAsn name)
    {
        if (name.OtherName is not { TypeId: PrincipalName } other) return null;
        try
        {
            return new AsnReader(other.Value, AsnEncodingRules.DER).ReadCharacterString(UniversalTagNumber.UTF8String);
        }
        catch (AsnContentException) { return null; }
    }

    /// <summary>Gives nothing for an extension that is absent or damaged.</summary>
    public static List<GeneralNameAsn>? Alternatives(byte[]? extension)
    {
        if (extension == null) return null;
        try
        {
            List<GeneralNameAsn> names = [];
            for (var reader = new AsnValueReader(extension, AsnEncodingRules.DER).ReadSequence(); reader.HasData;)
            {
                GeneralNameAsn.Decode(ref reader, extension, out GeneralNameAsn name);
                names.Add(name);
            }
            return names;
        }
        catch (Exception error) when (error is AsnContentException or CryptographicException) { return null; }
    }
}

[Overrides(typeof(OpenSslAsnFormatter))]
static class ExtensionTextOverrides
{
    /// <summary>Programs pick alternative names out of this text. For null, the library shows hexadecimal.</summary>
    public static string? FormatNative(OpenSslAsnFormatter self, Oid? oid, byte[] value, bool multiLine)
    {
        if (oid?.Value is not ("2.5.29.17" or "2.5.29.18")) return null;
        List<string?>? names = CertificateNames.Alternatives(value)?.ConvertAll(Format);
        return names == null || names.Contains(null) ? null : string.Join(", ", names);
    }

    static string? Format(GeneralNameAsn name) => name switch
    {
        { DnsName: { } host } => "DNS:" + host,
        { Rfc822Name: { } address } => "email:" + address,
        { Uri: { } uri } => "URI:" + uri,
        { IPAddress: { Length: 4 } address } => "IP Address:" + new IPAddress(address.Span),
        { IPAddress: { Length: 16 } address } => "IP Address:" + Groups(address.Span),
        _ => null,
    };

    static string Groups(ReadOnlySpan<byte> address) =>
        (address[0] << 8 | address[1]).ToString("X") + (address.Length > 2 ? ":" + Groups(address[2..]) : "");
}

/// <summary>OpenSSL's names for the common OIDs that the class library has no name for.</summary>
[Overrides(typeof(OidLookup))]
static class OidNameOverrides
{
    static readonly (string Oid, string Name)[] names =
    [
        ("2.5.29.14", "X509v3 Subject Key Identifier"),
        ("2.5.29.15", "X509v3 Key Usage"),
        ("2.5.29.17", "X509v3 Subject Alternative Name"),
        ("2.5.29.18", "X509v3 Issuer Alternative Name"),
        ("2.5.29.19", "X509v3 Basic Constraints"),
        ("2.5.29.30", "X509v3 Name Constraints"),
        ("2.5.29.31", "X509v3 CRL Distribution Points"),
        ("2.5.29.32", "X509v3 Certificate Policies"),
        ("2.5.29.35", "X509v3 Authority Key Identifier"),
        ("2.5.29.37", "X509v3 Extended Key Usage"),
        ("1.3.6.1.5.5.7.1.1", "Authority Information Access"),
        ("1.3.6.1.5.5.7.3.1", "TLS Web Server Authentication"),
        ("1.3.6.1.5.5.7.3.2", "TLS Web Client Authentication"),
        ("1.3.6.1.5.5.7.3.3", "Code Signing"),
        ("1.3.6.1.5.5.7.3.4", "E-mail Protection"),
        ("1.3.6.1.5.5.7.3.8", "Time Stamping"),
        ("1.3.6.1.5.5.7.3.9", "OCSP Signing"),
    ];

    public static string? NativeOidToFriendlyName(string oid, OidGroup group, bool fallBackToAllGroups) =>
        Array.Find(names, it => it.Oid == oid).Name;

    public static string? NativeFriendlyNameToOid(string name, OidGroup group, bool fallBackToAllGroups) =>
        Array.Find(names, it => it.Name == name).Oid;
}
