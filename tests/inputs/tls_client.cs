// Clients for real servers. Standard input has a root, then a key and its chain, each in PEM and up to an empty line.
using System.Net.Security;
using System.Net.Sockets;
using System.Security.Authentication;
using System.Security.Cryptography.X509Certificates;

File.WriteAllText("/tmp/root.pem", ReadPem());
string identity = ReadPem();
Uri server = new(args[1]);

if (args[0] == "get")
    foreach (SslProtocols version in (SslProtocols[])[SslProtocols.Tls12, SslProtocols.Tls13])
    {
        using var client = new HttpClient(new SocketsHttpHandler { SslOptions = { EnabledSslProtocols = version } });
        client.Timeout = Timeout.InfiniteTimeSpan;
        try { Console.WriteLine((await client.GetStringAsync(server)).Split('\n').First(line => line.StartsWith("New, "))); }
        catch (HttpRequestException error) { Console.WriteLine(error.InnerException?.Message); }
    }
else
{
    X509Certificate2Collection chain = [];
    chain.ImportFromPem(identity);
    using var socket = new TcpClient(server.Host, server.Port);
    using var stream = new SslStream(socket.GetStream());
    stream.AuthenticateAsClient(new SslClientAuthenticationOptions
    {
        TargetHost = "pump.example",
        ClientCertificateContext = SslStreamCertificateContext.Create(X509Certificate2.CreateFromPem(identity, identity), chain),
    });
    // MQTT 3.1.1: CONNECT, then PUBLISH with an acknowledgement, then DISCONNECT.
    byte[] reply = new byte[4];
    foreach (byte[] packet in (byte[][])[[0x10, 13, 0, 4, .. "MQTT"u8, 4, 2, 0, 0, 0, 1, .. "a"u8], [0x32, 12, 0, 4, .. "heat"u8, 0, 1, .. "21.5"u8]])
    {
        stream.Write(packet);
        stream.ReadExactly(reply);
        Console.WriteLine(Convert.ToHexString(reply));
    }
    stream.Write([0xE0, 0]);
}

static string ReadPem() => Console.ReadLine() is { Length: > 0 } line ? line + "\n" + ReadPem() : "";
