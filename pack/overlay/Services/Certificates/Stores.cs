// Collections of certificates: the machine's roots, the user's stores, and those that are imported or exported.

extern alias System_Security_Cryptography;

using System.IO;
using System.Runtime.InteropServices;
using System_Security_Cryptography::Microsoft.Win32.SafeHandles;
using System_Security_Cryptography::System.Security.Cryptography;
using System_Security_Cryptography::System.Security.Cryptography.X509Certificates;
using CryptographicException = System.Security.Cryptography.CryptographicException;
using Strings = System_Security_Cryptography::System.SR;

namespace Cilica;

/// <summary>Mozilla's roots, and the certificates in <c>SSL_CERT_FILE</c> and <c>SSL_CERT_DIR</c>.</summary>
sealed class MachineStore(bool holdsRoots) : IStorePal
{
    static List<Certificate>? added;

    /// <summary>A file that is named and cannot be read is an error each time, not a smaller set of roots.</summary>
    public static List<Certificate> Added => added ??= ReadAdded();

    static List<Certificate> ReadAdded()
    {
        X509Certificate2Collection read = [];
        try
        {
            if (Environment.GetEnvironmentVariable("SSL_CERT_FILE") is { Length: > 0 } file)
                read.ImportFromPemFile(file);
            string folders = Environment.GetEnvironmentVariable("SSL_CERT_DIR") ?? "";
            foreach (string folder in folders.Split(':', StringSplitOptions.RemoveEmptyEntries))
                Array.ForEach(Directory.GetFiles(folder), read.ImportFromPemFile);
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            throw new CryptographicException($"SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error.Message}", error);
        }
        List<Certificate> certificates = [];
        foreach (X509Certificate2 certificate in read) certificates.Add(Certificate.Of(certificate));
        return certificates;
    }

    /// <summary>Those with this subject, or all for an empty one. Only these are parsed.</summary>
    public static List<Certificate> MozillaRoots(ReadOnlySpan<byte> subject)
    {
        List<Certificate> roots = [];
        for (uint index = 0; TlsService.FindRoot(subject, index, []) is > 0 and var length; index++)
        {
            var der = new byte[length];
            TlsService.FindRoot(subject, index, der);
            roots.Add(new(der));
        }
        return roots;
    }

    public void CloneTo(X509Certificate2Collection collection)
    {
        List<Certificate> all = Added.FindAll(it => Issuers.IsSelfIssued(it) == holdsRoots);
        if (holdsRoots) all.AddRange(MozillaRoots([]));
        all.ForEach(it => collection.Add(new X509Certificate2(it.Copy())));
    }

    public void Add(ICertificatePal certificate) => throw ReadOnly();
    public void Remove(ICertificatePal certificate) => throw ReadOnly();
    public SafeHandle? SafeHandle => null;
    public void Dispose() { }

    public static CryptographicException ReadOnly() => new(Strings.Cryptography_X509_StoreReadOnly);
}

[Overrides(typeof(StorePal))]
static class StorePalOverrides
{
    public static IExportPal FromCertificate(ICertificatePalCore certificate) => new CertificateExporter(certificate);

    public static IExportPal LinkFromCertificateCollection(X509Certificate2Collection certificates) =>
        new CertificateExporter(certificates);

    public static ILoaderPal FromBlob(
        ReadOnlySpan<byte> bytes, SafePasswordHandle password, X509KeyStorageFlags flags) =>
        CertificateReader.TryRead(bytes) is { } certificate
            ? new CertCollectionLoader([certificate])
            : new StorePal.CollectionBasedLoader(X509CertificateLoader.LoadPkcs12Collection(
                bytes, password.DangerousGetSpan(), flags, X509Certificate.GetPkcs12Limits(false, password)));

    public static ILoaderPal FromFile(string path, SafePasswordHandle password, X509KeyStorageFlags flags) =>
        FromBlob(CertificateReader.ReadFile(path), password, flags);

    public static IStorePal FromSystemStore(string name, StoreLocation location, OpenFlags flags)
    {
        bool Is(string other) => name.Equals(other, StringComparison.OrdinalIgnoreCase);
        if (location == StoreLocation.CurrentUser)
            return Is("Disallowed")
                ? OpenSslDirectoryBasedStoreProvider.OpenDisallowedStore(flags)
                : new OpenSslDirectoryBasedStoreProvider(name, flags);
        string? refusal = flags.HasFlag(OpenFlags.ReadWrite) ? Strings.Cryptography_Unix_X509_MachineStoresReadOnly
            : Is("Root") || Is("CA") ? null
            : Strings.Cryptography_Unix_X509_MachineStoresRootOnly;
        return refusal == null
            ? new MachineStore(holdsRoots: Is("Root"))
            : throw new CryptographicException(refusal, new PlatformNotSupportedException(refusal));
    }
}

/// <summary>The library's own versions of these need OpenSSL's certificates, and file modes, which FAT lacks.</summary>
[Overrides(typeof(OpenSslDirectoryBasedStoreProvider))]
static class UserStoreOverrides
{
    public static void AddCertToStore(OpenSslDirectoryBasedStoreProvider self, ICertificatePal certificate)
    {
        string path = PathOf(self, certificate);
        if (File.Exists(path) && !certificate.HasPrivateKey) return;
        using var copy = new X509Certificate2(((Certificate)certificate).Copy());
        Directory.CreateDirectory(self._storePath);
        // There is no password, so more rounds would protect nothing.
        PbeParameters parameters = new(PbeEncryptionAlgorithm.Aes256Cbc, HashAlgorithmName.SHA256, 1);
        File.WriteAllBytes(path, copy.ExportPkcs12(parameters, null));
    }

    public static void Remove(OpenSslDirectoryBasedStoreProvider self, ICertificatePal certificate)
    {
        if (!File.Exists(PathOf(self, certificate))) return;
        if (self._readOnly) throw MachineStore.ReadOnly();
        File.Delete(PathOf(self, certificate));
    }

    static string PathOf(OpenSslDirectoryBasedStoreProvider store, ICertificatePal certificate) =>
        Path.Combine(store._storePath, Convert.ToHexString(certificate.Thumbprint) + ".pfx");
}
