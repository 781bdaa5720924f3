// Instructions of processor time for each end of SslStream, over a pipe in memory.
// bench -X jit.background=false

using System.Net.Security;
using System.Security.Authentication;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;

DateTimeOffset now = DateTimeOffset.UtcNow;
var request = new CertificateRequest("CN=Root", ECDsa.Create(ECCurve.NamedCurves.nistP256), HashAlgorithmName.SHA256);
request.CertificateExtensions.Add(X509BasicConstraintsExtension.CreateForCertificateAuthority());
X509Certificate2 root = request.CreateSelfSigned(now, now.AddDays(2));
ECDsa key = ECDsa.Create(ECCurve.NamedCurves.nistP256);
request = new("CN=pump.example", key, HashAlgorithmName.SHA256);
var context = SslStreamCertificateContext.Create(request.Create(root, now, now.AddDays(1), [1]).CopyWithPrivateKey(key), null);

// The client's figure includes its check of the chain and the name.
foreach (SslProtocols version in (SslProtocols[])[SslProtocols.Tls13, SslProtocols.Tls12])
    Report($"{version} handshake, P-256", "handshake", 1, meters => Connect(meters, version, null));

byte[] block = new byte[16 << 10];
foreach (var suite in (TlsCipherSuite[])[TlsCipherSuite.TLS_CHACHA20_POLY1305_SHA256, TlsCipherSuite.TLS_AES_128_GCM_SHA256])
{
    var (client, server) = Connect([new(), new()], SslProtocols.Tls13, new([suite]));
    Report($"{suite}, the client writing 16 KiB at a time", "byte", 16 * block.Length, meters =>
    {
        for (int index = 0; index < 16; index++)
        {
            meters[0].Run(() => client.Write(block));
            meters[1].Run(() => server.ReadExactly(block));
        }
    });
}

(SslStream, SslStream) Connect(Meter[] meters, SslProtocols version, CipherSuitesPolicy? suites)
{
    Wire near = new(), far = new() { Peer = near };
    near.Peer = far;
    SslStream client = new(near), server = new(far);
    Task[] ends = new Task[2];
    meters[1].Run(() => ends[1] = server.AuthenticateAsServerAsync(new SslServerAuthenticationOptions { ServerCertificateContext = context }));
    meters[0].Run(() => ends[0] = client.AuthenticateAsClientAsync(new SslClientAuthenticationOptions
    {
        TargetHost = "pump.example", EnabledSslProtocols = version, CipherSuitesPolicy = suites,
        CertificateChainPolicy = new() { TrustMode = X509ChainTrustMode.CustomRootTrust, CustomTrustStore = { root }, RevocationMode = X509RevocationMode.NoCheck },
    }));
    for (int flight = 0; flight < 3; flight++)
    {
        meters[1].Run(far.Deliver);
        meters[0].Run(near.Deliver);
    }
    Task.WaitAll(ends);
    return (client, server);
}

static void Report(string what, string unit, int count, Action<Meter[]> work)
{
    const int Rounds = 20;
    for (int round = 0; round < 2 * Rounds; round++) work([new(), new()]);
    Meter[] meters = [new(), new()];
    for (int round = 0; round < Rounds; round++) work(meters);
    Console.WriteLine($"{what}: client {meters[0].Total / Rounds / count:#,0.#}, server {meters[1].Total / Rounds / count:#,0.#} a {unit}");
}

class Meter
{
    public double Total;

    public void Run(Action work)
    {
        TimeSpan before = Environment.CpuUsage.TotalTime;
        work();
        Total += (Environment.CpuUsage.TotalTime - before).TotalNanoseconds;
    }
}

/// A reader that waits goes on only within `Deliver`, so each end's work can be counted apart.
class Wire : MemoryStream
{
    public Wire? Peer;
    TaskCompletionSource? waiter;

    public void Deliver() => Interlocked.Exchange(ref waiter, null)?.SetResult();

    public override async ValueTask<int> ReadAsync(Memory<byte> buffer, CancellationToken token)
    {
        while (Position == Length) await (waiter = new()).Task;
        return Read(buffer.Span);
    }

    public override void Write(ReadOnlySpan<byte> bytes) => Peer!.Append(bytes);

    public override ValueTask WriteAsync(ReadOnlyMemory<byte> bytes, CancellationToken token)
    {
        Write(bytes.Span);
        return default;
    }

    void Append(ReadOnlySpan<byte> bytes)
    {
        if (Position == Length) SetLength(0);
        int end = (int)Length;
        SetLength(end + bytes.Length);
        bytes.CopyTo(GetBuffer().AsSpan(end));
    }
}
