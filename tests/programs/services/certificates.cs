// Making, loading, reading, storing and exporting certificates, and what damage to one does.
// test skip gc-stress: it collects too often for so many allocations

using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;

#pragma warning disable SYSLIB0057 // Programs still use the constructors.

string folder = Directory.CreateTempSubdirectory().FullName, path = Path.Combine(folder, "pump");
// .NET keeps a user's stores under the home folder, which it looks up once.
Environment.SetEnvironmentVariable("HOME", folder);

DateTimeOffset start = new(2024, 2, 29, 12, 0, 0, TimeSpan.Zero), end = new(2051, 1, 1, 0, 0, 0, TimeSpan.Zero);
using ECDsa rootKey = ECDsa.Create(ECCurve.NamedCurves.nistP384), key = ECDsa.Create(ECCurve.NamedCurves.nistP256);

var request = new CertificateRequest("CN=Root, O=Plant", rootKey, HashAlgorithmName.SHA384);
request.CertificateExtensions.Add(X509BasicConstraintsExtension.CreateForCertificateAuthority(1));
request.CertificateExtensions.Add(new X509SubjectKeyIdentifierExtension([1, 2, 3], false));
using X509Certificate2 root = request.CreateSelfSigned(start, end);

request = new("CN=pump.example, OU=Hall 2, O=Plant, C=SE", key, HashAlgorithmName.SHA256);
var names = new SubjectAlternativeNameBuilder();
names.AddDnsName("*.pump.example");
names.AddIpAddress(new([10, 0, 0, 7]));
names.AddIpAddress(System.Net.IPAddress.Parse("fe80::1"));
names.AddEmailAddress("pump@plant.example");
names.AddUri(new("urn:plant:pump"));
names.AddUserPrincipalName("pump@plant");
request.CertificateExtensions.Add(names.Build());
request.CertificateExtensions.Add(new X509KeyUsageExtension(X509KeyUsageFlags.DigitalSignature, true));
request.CertificateExtensions.Add(new X509EnhancedKeyUsageExtension([new Oid("1.3.6.1.5.5.7.3.1")], false));
request.CertificateExtensions.Add(X509AuthorityKeyIdentifierExtension.CreateFromCertificate(root, true, false));
request = CertificateRequest.LoadSigningRequestPem(
    request.CreateSigningRequestPem(), HashAlgorithmName.SHA256, CertificateRequestLoadOptions.UnsafeLoadCertificateExtensions);
using X509Certificate2 bare = request.Create(root, start, end, [0x81, 2, 3]), pump = bare.CopyWithPrivateKey(key);

foreach (X509Certificate2 it in (X509Certificate2[])[root, pump])
{
    Console.WriteLine($"{it.Subject} | {it.Issuer} | v{it.Version} | {it.NotBefore.ToUniversalTime():s} {it.NotAfter.ToUniversalTime():s}");
    Console.WriteLine($"  {it.SignatureAlgorithm.FriendlyName} {it.GetKeyAlgorithm()} {it.GetKeyAlgorithmParametersString()} {it.GetPublicKey().Length} {it.HasPrivateKey}");
    Console.WriteLine($"  {it.Thumbprint == Convert.ToHexString(SHA1.HashData(it.RawData))} {it.GetECDsaPublicKey()!.KeySize} {it.GetRSAPublicKey() == null} {it.GetRSAPrivateKey() == null}");
    Console.WriteLine("  " + string.Join(" | ", Enum.GetValues<X509NameType>().Select(type => it.GetNameInfo(type, false))) + " | " + it.GetNameInfo(X509NameType.SimpleName, true));
    foreach (X509Extension extension in it.Extensions)
        Console.WriteLine($"  {extension.GetType().Name} {extension.Oid!.FriendlyName} {extension.Critical} " + extension switch
        {
            X509BasicConstraintsExtension basic => $"{basic.CertificateAuthority} {basic.PathLengthConstraint}",
            X509KeyUsageExtension usage => $"{usage.KeyUsages}",
            X509EnhancedKeyUsageExtension usages => usages.EnhancedKeyUsages[0].FriendlyName,
            X509SubjectAlternativeNameExtension alternative => string.Join(' ', alternative.EnumerateDnsNames()),
            _ => Convert.ToHexString(extension.RawData),
        });
}
Console.WriteLine($"{pump.SerialNumber} {Convert.ToHexString(pump.GetSerialNumber())} {pump.ToString(true).Contains("[Private Key]")}");
names = new();
names.AddDnsName("a.example");
names.AddIpAddress(new([10, 0, 0, 7]));
names.AddIpAddress(System.Net.IPAddress.Parse("fe80::1"));
Console.WriteLine(names.Build().Format(false));
Console.WriteLine(string.Join(' ', ((string[])["a.pump.example", "a.b.pump.example", "pump.example", "10.0.0.7"]).Select(name => pump.MatchesHostname(name))));

byte[] pfx = pump.ExportPkcs12(new PbeParameters(PbeEncryptionAlgorithm.Aes256Cbc, HashAlgorithmName.SHA256, 2), "secret");
string pem = $"a remark\n{key.ExportPkcs8PrivateKeyPem()}\n{pump.ExportCertificatePem()}\n{root.ExportCertificatePem()}\n";
File.WriteAllBytes(path + ".pfx", pfx);
File.WriteAllText(path + ".pem", pem);
Load("DER", () => X509CertificateLoader.LoadCertificate(pump.Export(X509ContentType.Cert)));
Load("DER and more", () => X509CertificateLoader.LoadCertificate([.. pump.RawData, 1, 2]));
Load("PEM file", () => X509CertificateLoader.LoadCertificateFromFile(path + ".pem"));
Load("PEM with key", () => X509Certificate2.CreateFromPemFile(path + ".pem"));
Load("PEM with SEC 1 key", () => X509Certificate2.CreateFromPem(pem, key.ExportECPrivateKeyPem()));
Load("PEM with another key", () => X509Certificate2.CreateFromPem(pem, rootKey.ExportPkcs8PrivateKeyPem()));
Load("PKCS#12", () => X509CertificateLoader.LoadPkcs12(pfx, "secret"));
Load("PKCS#12 file", () => new(path + ".pfx", "secret"));
Load("default PKCS#12", () => new(pump.Export(X509ContentType.Pfx)));
Load("wrong password", () => X509CertificateLoader.LoadPkcs12(pfx, "Secret"));
Load("PKCS#12 as a certificate", () => X509CertificateLoader.LoadCertificate(pfx));
Load("cut short", () => X509CertificateLoader.LoadCertificate(pump.RawData[..^1]));
Load("no file", () => X509CertificateLoader.LoadCertificateFromFile(path));
Load("copy of one that is disposed", () => { using X509Certificate2 first = new(pump); return new(first); });
Console.WriteLine($"{X509Certificate2.GetCertContentType(pfx)} {X509Certificate2.GetCertContentType(path + ".pem")}");

X509Certificate2Collection all = [];
all.ImportFromPemFile(path + ".pem");
all.Import(all.ExportPkcs12(new PbeParameters(PbeEncryptionAlgorithm.Aes128Cbc, HashAlgorithmName.SHA256, 1), "x"), "x");
Console.WriteLine($"{all.Count} {all.Find(X509FindType.FindBySubjectName, "hall", false).Count} {all.Find(X509FindType.FindBySubjectKeyIdentifier, "010203", false).Count} {all.Find(X509FindType.FindByThumbprint, pump.Thumbprint, true).Count}");

using (X509Store store = new(StoreName.Root, StoreLocation.CurrentUser, OpenFlags.ReadWrite))
{
    Console.Write($"trusted: {IsTrusted(bare)}");
    store.Add(root);
    Console.Write($", with its root in the store {IsTrusted(bare)} {store.Certificates.Count} {store.Certificates[0].HasPrivateKey}");
    store.Remove(root);
    Console.WriteLine($", and without {IsTrusted(bare)}");
}
using (X509Store store = new(StoreName.Root, StoreLocation.LocalMachine, OpenFlags.ReadOnly))
{
    X509Certificate2 known = store.Certificates.First(it => it.Subject.StartsWith("CN=ISRG Root X1,"));
    Console.WriteLine($"{known.Thumbprint} {known.GetRSAPublicKey()!.KeySize} {known.GetKeyAlgorithmParametersString()} {IsTrusted(known)}");
}
Directory.Delete(folder, recursive: true);

// No damaged certificate may be trusted, and no damage may throw anything else. A number asks for more rounds.
var random = new Random(18);
for (int round = 0, rounds = args is [var count] ? int.Parse(count) : 150; round < rounds; round++)
{
    bool isPfx = round % 5 == 0;
    byte[] bytes = isPfx ? [.. pfx] : pump.RawData;
    for (int changes = random.Next(1, 3); changes > 0; changes--) bytes[random.Next(bytes.Length)] ^= (byte)(1 << random.Next(8));
    try
    {
        using X509Certificate2 damaged = isPfx ? X509CertificateLoader.LoadPkcs12(bytes, "secret") : X509CertificateLoader.LoadCertificate(bytes);
        if (!damaged.RawData.SequenceEqual(pump.RawData) && IsTrusted(damaged, root)) Console.WriteLine($"trusted {Convert.ToBase64String(bytes)}");
        foreach (X509NameType type in Enum.GetValues<X509NameType>()) damaged.GetNameInfo(type, false);
        damaged.MatchesHostname("pump.example");
        damaged.GetECDsaPublicKey();
    }
    catch (Exception error) when (error is CryptographicException or PlatformNotSupportedException or Pkcs12LoadLimitExceededException) { }
}
Console.WriteLine($"undamaged: {IsTrusted(pump, root)}");

void Load(string how, Func<X509Certificate2> load)
{
    try
    {
        using X509Certificate2 loaded = load();
        byte[]? signature = loaded.GetECDsaPrivateKey()?.SignData(pfx, HashAlgorithmName.SHA256);
        Console.WriteLine($"{how}: {loaded.RawData.SequenceEqual(pump.RawData)}, signs {signature != null && key.VerifyData(pfx, signature, HashAlgorithmName.SHA256)}");
    }
    catch (Exception error) when (error is CryptographicException or ArgumentException)
    {
        Console.WriteLine($"{how}: {(error is CryptographicException ? "CryptographicException" : error.GetType().Name)}");
    }
}

bool IsTrusted(X509Certificate2 certificate, X509Certificate2? customRoot = null)
{
    using var chain = new X509Chain { ChainPolicy = { RevocationMode = X509RevocationMode.NoCheck, DisableCertificateDownloads = true, VerificationTime = start.AddDays(1).UtcDateTime } };
    if (customRoot != null) (chain.ChainPolicy.TrustMode, _) = (X509ChainTrustMode.CustomRootTrust, chain.ChainPolicy.CustomTrustStore.Add(customRoot));
    return chain.Build(certificate);
}
