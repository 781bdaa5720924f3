// Ping on loopback, which goes through raw ICMP sockets.
using System.Net;
using System.Net.NetworkInformation;

foreach (var host in new[] { IPAddress.Loopback, IPAddress.IPv6Loopback })
{
    using var ping = new Ping();
    PingReply[] replies = [ping.Send(host, 60_000, [1, 2, 3]), await ping.SendPingAsync(host, 60_000, [4], new(3, true))];
    foreach (var reply in replies) Console.WriteLine($"{reply.Status} {reply.Address} {string.Join(' ', reply.Buffer)}");
}
NetworkChange.NetworkAddressChanged += Changed;
NetworkChange.NetworkAddressChanged -= Changed;

static void Changed(object? sender, EventArgs arguments) { }
