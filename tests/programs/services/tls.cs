// SslStream at both ends of a pipe in memory: what it agrees on, and each way in which it refuses a peer.
// test skip gc-stress: it collects too often for so many allocations

using System.IO.Pipelines;
using System.Net.Security;
using System.Security.Authentication;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using static System.Net.Security.TlsCipherSuite;

Party root = Party.Authority("Root", null), branch = Party.Authority("Branch", root);
Party server = new("pump.example", branch), client = new("sensor.example", branch, usage: "1.3.6.1.5.5.7.3.2");

Console.WriteLine("== agreements");
foreach (TlsCipherSuite suite in (TlsCipherSuite[])[
    TLS_CHACHA20_POLY1305_SHA256, TLS_AES_128_GCM_SHA256, TLS_AES_256_GCM_SHA384,
    TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384])
    await Connect($"{suite}", server, (c, s) => c.CipherSuitesPolicy = s.CipherSuitesPolicy = new([suite]), (c, s) => $"{c.SslProtocol} {s.NegotiatedCipherSuite == suite}", length: 40_000);
await Connect("ALPN", server, (c, s) =>
{
    c.ApplicationProtocols = [SslApplicationProtocol.Http11, SslApplicationProtocol.Http2];
    s.ApplicationProtocols = [new("mqtt"), SslApplicationProtocol.Http2, SslApplicationProtocol.Http11];
}, (c, s) => $"{c.NegotiatedApplicationProtocol} {s.NegotiatedApplicationProtocol}");
await Connect("SNI", server, (c, s) =>
{
    (s.ServerCertificateContext, s.ServerCertificateSelectionCallback) = (null, (_, name) => name == "pump.example" ? server.Certificate : null!);
    c.CertificateChainPolicy!.ExtraStore.Add(branch.Certificate);
}, (c, s) => $"{s.TargetHostName} {c.RemoteCertificate!.Subject} {c.IsMutuallyAuthenticated}");
await Connect("P-384", new("pump.example", root, curve: ECCurve.NamedCurves.nistP384));
await Connect("P-521", new("pump.example", new("Wide", root, curve: ECCurve.NamedCurves.nistP521, extensions: [X509BasicConstraintsExtension.CreateForCertificateAuthority()]), curve: ECCurve.NamedCurves.nistP521));
Party lone = Party.Authority("pump.example", null);
await Connect("trusted by itself", lone, (c, s) => c.CertificateChainPolicy!.CustomTrustStore.Add(lone.Certificate));
await Connect("callback accepts", lone, (c, s) => c.RemoteCertificateValidationCallback = (_, _, chain, errors) =>
    errors == SslPolicyErrors.RemoteCertificateChainErrors && chain!.ChainStatus is [{ Status: X509ChainStatusFlags.UntrustedRoot }]);
foreach (SslProtocols version in (SslProtocols[])[SslProtocols.Tls12, SslProtocols.Tls13])
    foreach (var (what, party) in (ValueTuple<string, Party?>[])[("good", client), ("for servers", server), ("none", null)])
        await Connect($"{version}, client certificate {what}", server, (c, s) =>
        {
            (c.EnabledSslProtocols, c.ClientCertificateContext, s.ClientCertificateRequired) = (version, party?.Context(), true);
            s.CertificateChainPolicy = c.CertificateChainPolicy;
        }, (c, s) => $"{s.RemoteCertificate!.Subject} {c.IsMutuallyAuthenticated} {s.IsMutuallyAuthenticated}");

Console.WriteLine("== refusals");
await Connect("another name", new("valve.example", branch));
await Connect("callback refuses", server, (c, s) => c.RemoteCertificateValidationCallback = (_, _, _, _) => false);
await Connect("no common version", server, (c, s) => (c.EnabledSslProtocols, s.EnabledSslProtocols) = (SslProtocols.Tls12, SslProtocols.Tls13));
await Connect("no common protocol", server, (c, s) => (c.ApplicationProtocols, s.ApplicationProtocols) = ([new("a")], [new("b")]));
await Connect("revocation", server, (c, s) => c.CertificateChainPolicy!.RevocationMode = X509RevocationMode.Online);
await Refuse("expired", new("pump.example", branch, days: -20));
await Refuse("not yet valid", new("pump.example", branch, days: 20));
await Refuse("expired issuer", new("pump.example", Party.Authority("Old", root, days: -15)));
await Refuse("unknown authority", new("pump.example", Party.Authority("Other", null)));
await Refuse("self-signed", new("pump.example", null));
await Refuse("same name, another key", new("pump.example", Party.Authority("Root", null)));
await Refuse("same name, another key, identified", new("pump.example", Party.Authority("Root", null), identifiesIssuer: true));
await Refuse("issuer is no authority", new("pump.example", new("leaf.example", root)));
await Refuse("path too long", new("pump.example", Party.Authority("Twig", Party.Authority("Short", root, pathLength: 0))));
await Refuse("wrong extended key usage", new("pump.example", branch, usage: "1.3.6.1.5.5.7.3.2"));
await Refuse("issuer may not sign", new("pump.example", Party.Authority("Mute", root, usage: X509KeyUsageFlags.DigitalSignature)));
await Refuse("name not permitted", new("pump.example", Party.Authority("Narrow", root, constraint: Party.Subtree(0, "plant.example"))));
await Refuse("name excluded", new("pump.example", Party.Authority("Narrow", root, constraint: Party.Subtree(1, "pump.example"))));
await Connect("name permitted", new("pump.example", Party.Authority("Narrow", root, constraint: Party.Subtree(0, "example"))));
await Refuse("unknown critical extension", new("pump.example", branch, extra: new("1.2.3.4", [5, 0], true)));
await Refuse("changed signature", new("pump.example", branch, isForged: true));
await Refuse("changed signature, expired", new("pump.example", branch, days: -20, isForged: true));
foreach (SslProtocols version in (SslProtocols[])[SslProtocols.Tls12, SslProtocols.Tls13])
{
    await Connect($"{version}, changed record", server, (c, s) => c.EnabledSslProtocols = version, length: 5000, damagedFrom: 5000);
    await Connect($"{version}, changed handshake", server, (c, s) => c.EnabledSslProtocols = version, damagedFrom: 600);
}

async Task Refuse(string what, Party party)
{
    await Connect(what, party);
    using var chain = new X509Chain { ChainPolicy = Trust() };
    chain.ChainPolicy.ExtraStore.AddRange(party.Intermediates());
    chain.ChainPolicy.ApplicationPolicy.Add(new("1.3.6.1.5.5.7.3.1"));
    bool isValid = chain.Build(party.Certificate);
    string elements = string.Join(" | ", chain.ChainElements.Select(it => it.ChainElementStatus.Aggregate((X509ChainStatusFlags)0, (all, one) => all | one.Status)));
    chain.ChainPolicy.VerificationFlags = X509VerificationFlags.IgnoreNotTimeValid;
    Console.WriteLine($"  chain: {isValid}, whatever the date {chain.Build(party.Certificate)}: {elements}");
}

X509ChainPolicy Trust() => new()
{
    TrustMode = X509ChainTrustMode.CustomRootTrust, CustomTrustStore = { root.Certificate }, DisableCertificateDownloads = true,
    RevocationMode = X509RevocationMode.NoCheck, VerificationTime = Party.Today.UtcDateTime,
};

async Task Connect(
    string what, Party party, Action<SslClientAuthenticationOptions, SslServerAuthenticationOptions>? configure = null,
    Func<SslStream, SslStream, string>? describe = null, int length = 10, int damagedFrom = int.MaxValue)
{
    SslClientAuthenticationOptions clientOptions = new() { TargetHost = "pump.example", CertificateChainPolicy = Trust(), AllowTlsResume = false };
    SslServerAuthenticationOptions serverOptions = new() { ServerCertificateContext = party.Context(), AllowTlsResume = false };
    configure?.Invoke(clientOptions, serverOptions);
    Pipe up = new(), down = new();
    using SslStream near = new(new Wire(down, up, int.MaxValue)), far = new(new Wire(up, down, damagedFrom));
    byte[] sent = RandomNumberGenerator.GetBytes(length), echo = new byte[length + 1];

    Task<Exception?> served = Attempt(down, async () =>
    {
        await far.AuthenticateAsServerAsync(serverOptions);
        byte[] received = new byte[length];
        await far.ReadExactlyAsync(received);
        await far.WriteAsync(received);
        await far.ShutdownAsync();
    });
    Exception? own = await Attempt(up, async () =>
    {
        await near.AuthenticateAsClientAsync(clientOptions);
        await near.WriteAsync(sent);
        Array.Resize(ref echo, await near.ReadAtLeastAsync(echo, echo.Length, throwOnEndOfStream: false));
    });
    Exception? other = await served;
    Console.WriteLine($"{what}: " + (own, other) switch
    {
        (null, null) => $"{echo.SequenceEqual(sent)} {describe?.Invoke(near, far)}".TrimEnd(),
        (null, _) => $"server: {other.GetType().Name}: {other.Message}",
        _ => $"client: {own.GetType().Name}: {own.Message}",
    });
}

static async Task<Exception?> Attempt(Pipe output, Func<Task> work)
{
    try { await work(); }
    catch (Exception error) when (error is AuthenticationException or IOException) { return error; }
    finally { await output.Writer.CompleteAsync(); }
    return null;
}

/// Changes one byte, near the end of the first write that has at least `damagedFrom` bytes.
class Wire(Pipe input, Pipe output, int damagedFrom) : Stream
{
    readonly Stream reader = input.Reader.AsStream(), writer = output.Writer.AsStream();

    public override ValueTask<int> ReadAsync(Memory<byte> buffer, CancellationToken token) => reader.ReadAsync(buffer, token);

    public override ValueTask WriteAsync(ReadOnlyMemory<byte> buffer, CancellationToken token)
    {
        byte[] bytes = buffer.ToArray();
        if (bytes.Length >= damagedFrom) (bytes[^20], damagedFrom) = ((byte)~bytes[^20], int.MaxValue);
        return writer.WriteAsync(bytes, token);
    }

    public override bool CanRead => true;
    public override bool CanWrite => true;
    public override bool CanSeek => false;
    public override long Length => throw new NotSupportedException();
    public override long Position { get => Length; set => SetLength(value); }
    public override void Flush() { }
    public override int Read(byte[] buffer, int offset, int count) => throw new NotSupportedException();
    public override void Write(byte[] buffer, int offset, int count) => throw new NotSupportedException();
    public override long Seek(long offset, SeekOrigin origin) => throw new NotSupportedException();
    public override void SetLength(long value) => throw new NotSupportedException();
}

/// A key and its certificate, which lasts from ten days before `days` to ten days after.
class Party
{
    public static readonly DateTimeOffset Today = new(2030, 6, 15, 0, 0, 0, TimeSpan.Zero);

    readonly ECDsa key;
    readonly Party? issuer;
    public readonly X509Certificate2 Certificate;

    public Party(
        string name, Party? issuer, int days = 0, string usage = "1.3.6.1.5.5.7.3.1", ECCurve? curve = null,
        X509Extension? extra = null, bool identifiesIssuer = false, bool isForged = false, X509Extension?[]? extensions = null)
    {
        (key, this.issuer) = (ECDsa.Create(curve ?? ECCurve.NamedCurves.nistP256), issuer);
        var request = new CertificateRequest($"CN={name}", key, HashAlgorithmName.SHA256);
        var names = new SubjectAlternativeNameBuilder();
        names.AddDnsName(name);
        extensions ??= [names.Build(), new X509EnhancedKeyUsageExtension([new Oid(usage)], false), extra];
        foreach (X509Extension extension in extensions.OfType<X509Extension>()) request.CertificateExtensions.Add(extension);
        request.CertificateExtensions.Add(new X509SubjectKeyIdentifierExtension(request.PublicKey, false));
        if (identifiesIssuer) request.CertificateExtensions.Add(X509AuthorityKeyIdentifierExtension.CreateFromCertificate(issuer!.Certificate, true, false));
        byte[] der = request.Create(
            issuer?.Certificate.SubjectName ?? request.SubjectName, X509SignatureGenerator.CreateForECDsa(issuer?.key ?? key),
            Today.AddDays(days - 10), Today.AddDays(days + 10), RandomNumberGenerator.GetBytes(8)).RawData;
        if (isForged) der[^3] ^= 1;
        Certificate = X509CertificateLoader.LoadCertificate(der).CopyWithPrivateKey(key);
    }

    public static Party Authority(
        string name, Party? issuer, int days = 0, int? pathLength = null, X509KeyUsageFlags usage = X509KeyUsageFlags.KeyCertSign | X509KeyUsageFlags.DigitalSignature,
        X509Extension? constraint = null) =>
        new(name, issuer, days, extensions: [X509BasicConstraintsExtension.CreateForCertificateAuthority(pathLength), new X509KeyUsageExtension(usage, true), constraint]);

    /// A name constraint: 0 permits the domain, and 1 excludes it.
    public static X509Extension Subtree(int kind, string domain) => new(
        "2.5.29.30",
        [0x30, (byte)(domain.Length + 6), (byte)(0xA0 + kind), (byte)(domain.Length + 4), 0x30, (byte)(domain.Length + 2), 0x82, (byte)domain.Length, .. domain.Select(letter => (byte)letter)],
        true);

    public X509Certificate2Collection Intermediates() => issuer?.issuer == null ? [] : [issuer.Certificate, .. issuer.Intermediates()];
    public SslStreamCertificateContext Context() => SslStreamCertificateContext.Create(Certificate, Intermediates(), offline: true);
}
