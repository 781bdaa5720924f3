// Echoes on port 7, and answers one question for each connection to port 8.
// With `idle` it opens no socket, and with `leave` it ends while it listens.
using System.Net;
using System.Net.NetworkInformation;
using System.Net.Sockets;
using System.Text;

if (args is ["idle"])
{
    Console.WriteLine("idle");
    Thread.Sleep(Timeout.Infinite);
}

Task[] servers = [Serve(7, stream => stream.CopyToAsync(stream)), Serve(8, Reply)];
if (args is ["leave"])
{
    Console.WriteLine("leaving");
    return;
}

Console.WriteLine("listening");
for (bool wasAvailable = false; Task.WaitAny(servers, 200) < 0;)
{
    bool isAvailable = NetworkInterface.GetIsNetworkAvailable();
    if (isAvailable != wasAvailable) Console.WriteLine($"available: {wasAvailable = isAvailable}");
}
await await Task.WhenAny(servers);

static Task Serve(int port, Func<NetworkStream, Task> converse)
{
    var listener = new TcpListener(IPAddress.Any, port);
    listener.Start();
    return Accept();

    async Task Accept()
    {
        while (true) _ = Converse(await listener.AcceptSocketAsync());
    }

    async Task Converse(Socket socket)
    {
        await using var stream = new NetworkStream(socket, ownsSocket: true);
        try { await converse(stream); }
        catch (Exception error) { Console.WriteLine($"port {port}: {error.Message}"); }
    }
}

static async Task Reply(NetworkStream stream)
{
    string question = await new StreamReader(stream).ReadToEndAsync();
    await stream.WriteAsync(Encoding.UTF8.GetBytes(await Answer(question.Split(' '))));
}

static async Task<string> Answer(string[] question)
{
    switch (question)
    {
        case ["time"]:
            return DateTimeOffset.UtcNow.ToUnixTimeSeconds().ToString();
        case ["resolve", string name]:
            try { return string.Join<IPAddress>(' ', await Dns.GetHostAddressesAsync(name)); }
            catch (SocketException error) { return error.SocketErrorCode.ToString(); }
        case ["collect"]:
            GC.Collect(GC.MaxGeneration, GCCollectionMode.Aggressive, blocking: true, compacting: true);
            return "collected";
        default:
            throw new InvalidDataException($"There is no question `{question[0]}`.");
    }
}
