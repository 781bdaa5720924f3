// What certificates and TLS refuse here, where .NET on Linux would go on. It is run on a board that has no clock.
using System.IO.Pipelines;
using System.Net.Security;
using System.Security.Authentication;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;

#pragma warning disable SYSLIB0039 // An old version is asked for on purpose.

DateTimeOffset start = new(2030, 1, 1, 0, 0, 0, TimeSpan.Zero);
using ECDsa key = ECDsa.Create(ECCurve.NamedCurves.nistP256);
X509Extension authority = X509BasicConstraintsExtension.CreateForCertificateAuthority();
X509Extension onlyPlant = new("2.5.29.30", [0x30, 11, 0xA0, 9, 0x30, 7, 0x82, 5, .. "plant"u8], true);
X509Certificate2 root = Issue("Root", "Root", authority), narrow = Issue("Narrow", "Root", authority, onlyPlant);
X509Certificate2 pump = Issue("pump", "Root");

Environment.SetEnvironmentVariable("SSL_CERT_FILE", "/tmp/roots.pem");
using var usual = new X509Chain { ChainPolicy = { RevocationMode = X509RevocationMode.NoCheck, VerificationTime = start.UtcDateTime } };
try { usual.Build(pump); }
catch (CryptographicException error) { Console.WriteLine(error.Message); }
File.WriteAllText("/tmp/roots.pem", root.ExportCertificatePem());
Console.WriteLine($"file of roots: {usual.Build(pump)}");

await Connect("common name", pump, _ => { });
await Connect("common name under a constraint", Issue("pump", "Narrow"), _ => { });
await Connect("no clock", pump, options => options.CertificateChainPolicy!.VerificationTimeIgnored = true);
await Connect("old version", pump, options => options.EnabledSslProtocols = SslProtocols.Tls11);
await Connect("old suite", pump, options => options.CipherSuitesPolicy = new([TlsCipherSuite.TLS_RSA_WITH_AES_128_CBC_SHA]));

// webpki stops at the issuer, so the rest of this path is unchecked, whatever the flags excuse.
using var chain = new X509Chain { ChainPolicy = Trust() };
chain.ChainPolicy.ExtraStore.Add(pump);
chain.ChainPolicy.VerificationFlags = X509VerificationFlags.AllFlags;
Console.WriteLine($"all flags: {chain.Build(Issue("valve", "pump"))} {chain.ChainStatus.Single().Status}");

X509Certificate2 Issue(string name, string issuer, params X509Extension[] extensions)
{
    var request = new CertificateRequest($"CN={name}", key, HashAlgorithmName.SHA256);
    Array.ForEach(extensions, request.CertificateExtensions.Add);
    return request.Create(new($"CN={issuer}"), X509SignatureGenerator.CreateForECDsa(key), start, start.AddDays(1), [1]);
}

X509ChainPolicy Trust() => new()
{
    TrustMode = X509ChainTrustMode.CustomRootTrust, CustomTrustStore = { root }, ExtraStore = { narrow },
    RevocationMode = X509RevocationMode.NoCheck, VerificationTime = start.UtcDateTime,
};

async Task Connect(string what, X509Certificate2 certificate, Action<SslClientAuthenticationOptions> configure)
{
    Pipe up = new(), down = new();
    using SslStream client = new(new Wire(down, up)), server = new(new Wire(up, down));
    _ = server.AuthenticateAsServerAsync(certificate.CopyWithPrivateKey(key));
    SslClientAuthenticationOptions options = new() { TargetHost = "pump", CertificateChainPolicy = Trust() };
    configure(options);
    Task handshake = client.AuthenticateAsClientAsync(options);
    await handshake.ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
    Console.WriteLine($"{what}: {handshake.Exception?.InnerException!.Message ?? "accepted"}");
}

class Wire(Pipe input, Pipe output) : MemoryStream
{
    public override ValueTask<int> ReadAsync(Memory<byte> buffer, CancellationToken token) => input.Reader.AsStream().ReadAsync(buffer, token);
    public override ValueTask WriteAsync(ReadOnlyMemory<byte> bytes, CancellationToken token) => output.Writer.AsStream().WriteAsync(bytes, token);
}
