// Dns. The machine's own names are answered here, and the others by the service.

extern alias System_Net_NameResolution;
extern alias System_Net_Primitives;

using System.Text;
using System_Net_Primitives::System.Net;
using System_Net_Primitives::System.Net.Sockets;
using NameResolutionPal = System_Net_NameResolution::System.Net.NameResolutionPal;

namespace Cilica;

[Overrides(typeof(NameResolutionPal))]
static class NameOverrides
{
    const string Localhost = "localhost";
    const int NoData = 61, MaxAnswer = 4096;

    public static SocketError TryGetAddrInfo(
        string name, bool justAddresses, AddressFamily family, out string? hostName, out string[] aliases,
        out IPAddress[] addresses, out int nativeError)
    {
        if (name == "") name = NameResolutionPal.GetHostName();
        (hostName, aliases) = (name, []);
        bool wantsV4 = family != AddressFamily.InterNetworkV6, wantsV6 = family != AddressFamily.InterNetwork;
        var found = new List<IPAddress>();
        long failure = -Errno.NotFound;
        if (IPAddress.TryParse(name, out var literal)) found.Add(literal);
        else if (IsLocalhost(name)) found.AddRange([IPAddress.IPv6Loopback, IPAddress.Loopback]);
        else if (name.Equals(NameResolutionPal.GetHostName(), StringComparison.OrdinalIgnoreCase))
            found.AddRange(OwnAddresses());
        else
        {
            // Both are asked before either is awaited. IPv4 comes first, as it is the more often routed.
            long[] lookups = wantsV4 && wantsV6
                ? [NetworkService.StartLookup(name, false), NetworkService.StartLookup(name, true)]
                : [NetworkService.StartLookup(name, wantsV6)];
            foreach (long lookup in lookups)
            {
                long result = Finish(lookup, out string[] words);
                if (result >= 0) hostName = words[0];
                else if (failure is -Errno.NotFound or -NoData) failure = result;
                for (int at = 1; at < words.Length; at++) found.Add(IPAddress.Parse(words[at]));
            }
        }
        addresses = found.FindAll(it => it.AddressFamily == AddressFamily.InterNetwork ? wantsV4 : wantsV6).ToArray();
        if (justAddresses) hostName = null;
        return Outcome(addresses.Length > 0 ? 0 : failure, out nativeError);
    }

    public static string? TryGetNameInfo(IPAddress address, out SocketError error, out int nativeError)
    {
        string[] words = [IPAddress.IsLoopback(address) ? Localhost : NameResolutionPal.GetHostName()];
        bool isOurs = IPAddress.IsLoopback(address) || OwnAddresses().Contains(address);
        string text = new IPAddress(address.GetAddressBytes()).ToString();
        error = Outcome(isOurs ? 0 : Finish(NetworkService.StartLookup(text, false), out words), out nativeError);
        return words is [var name, ..] ? name : null;
    }

    static List<IPAddress> OwnAddresses() => InterfaceFacts.All()[^1].Addresses("address");

    static bool IsLocalhost(string name) =>
        ("." + name.TrimEnd('.')).EndsWith("." + Localhost, StringComparison.OrdinalIgnoreCase);

    static long Finish(long lookup, out string[] words)
    {
        Span<byte> answer = stackalloc byte[MaxAnswer];
        long result = lookup < 0 ? lookup : NetworkService.FinishLookup((ushort)lookup, answer);
        words = result < 0 ? [] : Encoding.ASCII.GetString(answer[..(int)result]).Split(' ');
        return result;
    }

    /// <summary>The native numbers are those of the library's shim for <c>getaddrinfo</c>.</summary>
    static SocketError Outcome(long result, out int nativeError)
    {
        (var error, nativeError) = result switch
        {
            >= 0 => (SocketError.Success, 0),
            -Errno.NotFound or -NoData => (SocketError.HostNotFound, 5),
            _ => (SocketError.TryAgain, 1),
        };
        return error;
    }
}
