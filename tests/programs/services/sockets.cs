// TCP and UDP on loopback, blocking and async, with Linux's errors.
using System.Net;
using System.Net.NetworkInformation;
using System.Net.Sockets;
using System.Text;

foreach (var host in new[] { IPAddress.Loopback, IPAddress.IPv6Loopback }) await Streams(host);
Addresses();
await Ends();
await Waits();
Backlog();
await Datagrams();
Options();
Names();

static async Task Streams(IPAddress host)
{
    var (client, server) = Pair(host);
    Console.WriteLine($"{((IPEndPoint)server.LocalEndPoint!).Address} {client.LocalEndPoint!.Equals(server.RemoteEndPoint)}");
    client.Send(new ArraySegment<byte>[] { "one "u8.ToArray(), new([]), "two"u8.ToArray() });
    server.Poll(-1, SelectMode.SelectRead);
    byte[] first = new byte[3], second = new byte[10];
    Console.WriteLine($"{server.Available} {server.Receive(first, SocketFlags.Peek)} {server.Receive(new ArraySegment<byte>[] { first, second })}");
    Console.WriteLine(Encoding.ASCII.GetString(first) + "|" + Encoding.ASCII.GetString(second, 0, 4));

    byte[] bulk = new byte[1_500_000], copy = new byte[bulk.Length];
    for (int index = 0; index < bulk.Length; index += 997) bulk[index] = (byte)(index >> 3);
    var sending = Task.Run(() => client.Send(bulk));
    await new NetworkStream(server).ReadExactlyAsync(copy);
    Console.WriteLine($"{await sending} {bulk.AsSpan().SequenceEqual(copy)}");

    string path = Path.GetTempFileName();
    File.WriteAllBytes(path, bulk[..100_000]);
    await server.SendFileAsync(path, "<"u8.ToArray(), ">"u8.ToArray(), TransmitFileOptions.UseDefaultWorkerThread);
    File.Delete(path);
    server.Dispose();
    var received = new MemoryStream();
    new NetworkStream(client, ownsSocket: true).CopyTo(received);
    Console.WriteLine(received.ToArray().AsSpan().SequenceEqual([(byte)'<', .. bulk[..100_000], (byte)'>']));
}

static void Addresses()
{
    using var dual = new Socket(SocketType.Stream, ProtocolType.Tcp);
    dual.Bind(new IPEndPoint(IPAddress.IPv6Any, 0));
    dual.Listen();
    int port = ((IPEndPoint)dual.LocalEndPoint!).Port;
    using var client = new TcpClient("127.0.0.1", port);
    Console.WriteLine(((IPEndPoint)dual.Accept().RemoteEndPoint!).Address);
    Try("taken", () => Tcp().Bind(new IPEndPoint(IPAddress.Loopback, port)));
    Try("foreign", () => Tcp().Bind(new IPEndPoint(IPAddress.Parse("192.0.2.77"), 0)));
    Try("twice", () => dual.Bind(new IPEndPoint(IPAddress.IPv6Any, 0)));
    Try("connected", () => client.Client.Connect(IPAddress.Loopback, port));
    dual.Close();
    Try("refused", () => Tcp().Connect(IPAddress.Loopback, port));
    Try("refused async", () => Tcp().ConnectAsync(IPAddress.Loopback, port).GetAwaiter().GetResult());
    Try("unconnected receive", () => Tcp().Receive(new byte[1]));
    Try("unconnected send", () => Tcp().Send(new byte[1]));
    Try("unconnected shutdown", () => Tcp().Shutdown(SocketShutdown.Both));
    Try("mismatch", () => new Socket(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Udp));
}

static async Task Ends()
{
    var buffer = new byte[16];
    var (client, server) = Pair(IPAddress.Loopback);
    client.Shutdown(SocketShutdown.Send);
    Console.WriteLine($"half close: {await server.ReceiveAsync(buffer)} {server.Send("late"u8)}");
    server.Close();
    // Data outlives the connection that brought it.
    await Task.Delay(2500);
    Console.WriteLine($"{client.Receive(buffer)} {client.Receive(buffer)}");
    Try("send after shutdown", () => client.Send(buffer));

    (client, server) = Pair(IPAddress.Loopback);
    client.LingerState = new(true, 0);
    client.Close();
    Try("no linger", () => server.Receive(buffer));

    (client, server) = Pair(IPAddress.Loopback);
    server.Send(buffer);
    client.Poll(-1, SelectMode.SelectRead);
    client.Close();
    Try("closed with unread data", () => server.Receive(buffer));

    (client, server) = Pair(IPAddress.Loopback);
    client.Close();
    Try("send to closed", () => { while (true) server.Send(buffer); });
}

static async Task Waits()
{
    var buffer = new byte[64 << 10];
    var (client, server) = Pair(IPAddress.Loopback);
    client.ReceiveTimeout = client.SendTimeout = 50;
    Try("receive time-out", () => client.Receive(buffer));
    Try("send time-out", () => { while (true) client.Send(buffer); });

    (client, server) = Pair(IPAddress.Loopback);
    client.Blocking = false;
    Try("would block", () => client.Receive(buffer));
    List<Socket> readable = [client, server], writable = [client, server];
    client.Send("x"u8);
    Socket.Select(readable, null, null, -1);
    Socket.Select(null, writable, null, 0);
    Console.WriteLine($"{readable.Single() == server} {writable.Count} {client.Poll(1000, SelectMode.SelectRead)}");

    using var cancellation = new CancellationTokenSource(20);
    try { await client.ReceiveAsync(buffer, cancellation.Token); }
    catch (OperationCanceledException) { Console.WriteLine("cancelled"); }
    var pending = client.ReceiveAsync(buffer);
    client.Dispose();
    Try("disposed", () => pending.GetAwaiter().GetResult());

    var listener = Listener(IPAddress.Loopback, 1);
    var accepting = Task.Run(() => Record(() => listener.Accept()));
    await Task.Delay(50);
    listener.Dispose();
    Console.WriteLine($"accept ends: {await accepting is not null}");
}

static void Backlog()
{
    using var listener = Listener(IPAddress.Loopback, 2);
    for (int index = 0; index < 3; index++) Tcp().Connect(listener.LocalEndPoint!);
    using var late = Tcp();
    var connecting = late.ConnectAsync(listener.LocalEndPoint!);
    Console.WriteLine($"a full backlog takes more: {connecting.Wait(100)}");
    for (int index = 0; index < 4; index++) listener.Accept();
    connecting.Wait();
}

static async Task Datagrams()
{
    using UdpClient a = new(new IPEndPoint(IPAddress.Loopback, 0)), b = new(new IPEndPoint(IPAddress.Any, 0));
    var target = new IPEndPoint(IPAddress.Loopback, ((IPEndPoint)b.Client.LocalEndPoint!).Port);
    var receiving = b.ReceiveAsync();
    await a.SendAsync(new byte[60_000], target);
    Console.WriteLine($"{(await receiving).Buffer.Length} {(await receiving).RemoteEndPoint.Equals(a.Client.LocalEndPoint)}");
    a.Send([], target);
    a.Send("truncated"u8, target);
    Console.WriteLine(b.Client.Receive(new byte[4]));
    b.Client.Receive(new byte[4]);
    b.Client.SetSocketOption(SocketOptionLevel.IP, SocketOptionName.PacketInformation, true);
    a.Send("truncated"u8, target);
    var (flags, from) = (SocketFlags.None, (EndPoint)new IPEndPoint(IPAddress.Any, 0));
    int count = b.Client.ReceiveMessageFrom(new byte[4], ref flags, ref from, out var information);
    Console.WriteLine($"{count} {flags} {information.Address} {information.Interface}");
    Try("too long", () => a.Send(new byte[65_508], target));
    Try("udp taken", () => new UdpClient(target));
    b.Close();
    a.Connect(target);
    a.Send("x"u8);
    Try("closed port", () => a.Client.Receive(new byte[1]));

    var group = IPAddress.Parse("239.1.2.3");
    using UdpClient member = new(0), sender = new(AddressFamily.InterNetwork);
    member.JoinMulticastGroup(group, IPAddress.Loopback);
    Try("joined twice", () => member.JoinMulticastGroup(group, IPAddress.Loopback));
    int loopback = IPAddress.HostToNetworkOrder(NetworkInterface.LoopbackInterfaceIndex);
    sender.Client.SetSocketOption(SocketOptionLevel.IP, SocketOptionName.MulticastInterface, loopback);
    sender.Send("to all"u8, new IPEndPoint(group, ((IPEndPoint)member.Client.LocalEndPoint!).Port));
    Console.WriteLine(Encoding.ASCII.GetString((await member.ReceiveAsync()).Buffer));
}

static void Options()
{
    using var socket = Tcp();
    Console.WriteLine($"{socket.NoDelay} {socket.Ttl} {socket.LingerState!.Enabled} {socket.ExclusiveAddressUse}");
    (socket.NoDelay, socket.Ttl, socket.LingerState, socket.ReceiveBufferSize) = (true, 9, new(true, 5), 8192);
    socket.SetSocketOption(SocketOptionLevel.Tcp, SocketOptionName.TcpKeepAliveTime, 30);
    Console.WriteLine($"{socket.NoDelay} {socket.Ttl} {socket.LingerState!.LingerTime} {socket.ReceiveBufferSize}");
    Console.WriteLine(socket.GetSocketOption(SocketOptionLevel.Tcp, SocketOptionName.TcpKeepAliveTime));
    Try("bad value", () => socket.SetSocketOption(SocketOptionLevel.Tcp, SocketOptionName.TcpKeepAliveTime, -1));
    using var copy = new Socket(new SafeSocketHandle(socket.Handle, ownsHandle: false));
    Console.WriteLine($"{copy.AddressFamily} {copy.SocketType} {copy.ProtocolType} {copy.Blocking}");
}

static void Names()
{
    Console.WriteLine(Dns.GetHostAddresses("localhost", AddressFamily.InterNetwork).Single());
    Console.WriteLine(Dns.GetHostEntry(IPAddress.Loopback).HostName);
    Try("no such name", () => Dns.GetHostAddresses("two..dots"));
    var loopback = NetworkInterface.GetAllNetworkInterfaces().Single(it => it.Name == "lo");
    var address = loopback.GetIPProperties().UnicastAddresses.First();
    Console.WriteLine($"{loopback.NetworkInterfaceType} {address.Address} {address.IPv4Mask}");
    Console.WriteLine(loopback.GetIPStatistics().BytesSent > 1_000_000);
}

static Socket Tcp() => new(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);

static Socket Listener(IPAddress host, int backlog)
{
    var listener = new Socket(host.AddressFamily, SocketType.Stream, ProtocolType.Tcp);
    listener.Bind(new IPEndPoint(host, 0));
    listener.Listen(backlog);
    return listener;
}

static (Socket, Socket) Pair(IPAddress host)
{
    using var listener = Listener(host, 1);
    var client = new Socket(host.AddressFamily, SocketType.Stream, ProtocolType.Tcp);
    client.Connect(listener.LocalEndPoint!);
    return (client, listener.Accept());
}

static Exception? Record(Action action)
{
    try { action(); return null; }
    catch (Exception exception) { return exception; }
}

static void Try(string name, Action action) =>
    Console.WriteLine($"{name}: {Record(action) switch { SocketException it => it.SocketErrorCode, var it => (object?)it?.GetType() }}");
