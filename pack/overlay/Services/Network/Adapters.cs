// NetworkInterface and NetworkChange.

extern alias System_Net_NetworkInformation;
extern alias System_Net_Primitives;
extern alias System_Net_Sockets;

using System.Threading;
using System_Net_NetworkInformation::System.Net.NetworkInformation;
using System_Net_Primitives::System.Net;
using IPAddressCollection = System_Net_Primitives::System.Net.NetworkInformation.IPAddressCollection;
using ChangeKind = System_Net_NetworkInformation::Interop.Sys.NetworkChangeKind;
using Family = System_Net_Primitives::System.Net.Sockets.AddressFamily;
using SocketType = System_Net_Sockets::System.Net.Sockets.SocketType;
using ProtocolType = System_Net_Sockets::System.Net.Sockets.ProtocolType;

namespace Cilica;

sealed class Adapter : UnixNetworkInterface
{
    readonly InterfaceFacts facts;

    public Adapter(InterfaceFacts facts) : base(facts.Values("name")[0])
    {
        (this.facts, _index, _physicalAddress) = (facts, facts.Index, PhysicalAddress.Parse(facts.Values("mac")[0]));
        _networkInterfaceType = IsLoopback ? NetworkInterfaceType.Loopback : NetworkInterfaceType.Ethernet;
        var (addresses, networks) = (facts.Addresses("address"), facts.Values("address"));
        for (int at = 0; at < addresses.Count; at++) AddAddress(addresses[at], int.Parse(networks[at].Split('/')[1]));
    }

    bool IsLoopback => _index == NetworkService.LoopbackIndex;
    int Mtu => IsLoopback ? 65536 : 1500;

    List<IPAddress> Addresses(string key) => facts.Addresses(key);

    static PlatformNotSupportedException Unknown() => Unsupported.Because("The network stack does not record it.");

    public override OperationalStatus OperationalStatus =>
        bool.Parse(facts.Values("up")[0]) ? OperationalStatus.Up : OperationalStatus.Down;

    /// <summary>What .NET gives on Linux when a driver does not say.</summary>
    public override long Speed => -1;
    public override bool IsReceiveOnly => false;
    public override bool SupportsMulticast => true;

    public override IPInterfaceProperties GetIPProperties() => new Properties(this);

    public override IPInterfaceStatistics GetIPStatistics() =>
        new Statistics(Array.ConvertAll(InterfaceFacts.All()[_index - 1].Values("traffic")[0].Split(' '), long.Parse));

    public override IPv4InterfaceStatistics GetIPv4Statistics() => new V4Statistics(GetIPStatistics());

    sealed class Properties(Adapter adapter) : IPInterfaceProperties
    {
        public override bool IsDnsEnabled => DnsAddresses.Count > 0;
        public override string DnsSuffix => "";
        public override IPAddressCollection DnsAddresses => new InternalIPAddressCollection(adapter.Addresses("dns"));
        public override IPAddressCollection WinsServersAddresses => new InternalIPAddressCollection();
        public override bool IsDynamicDnsEnabled => throw Unknown();
        public override IPAddressInformationCollection AnycastAddresses => throw Unknown();
        public override MulticastIPAddressInformationCollection MulticastAddresses => throw Unknown();

        public override UnicastIPAddressInformationCollection UnicastAddresses =>
            UnixIPInterfaceProperties.GetUnicastAddresses(adapter);

        public override GatewayIPAddressInformationCollection GatewayAddresses =>
            new(adapter.Addresses("gateway").ConvertAll<GatewayIPAddressInformation>(address => new Gateway(address)));

        public override IPAddressCollection DhcpServerAddresses =>
            new InternalIPAddressCollection(adapter.Addresses("dhcp"));

        public override IPv4InterfaceProperties GetIPv4Properties() => new V4Properties(adapter);

        public override IPv6InterfaceProperties GetIPv6Properties() => new V6Properties(adapter);
    }

    sealed class Gateway(IPAddress address) : GatewayIPAddressInformation
    {
        public override IPAddress Address => address;
    }

    sealed class V4Properties(Adapter adapter) : IPv4InterfaceProperties
    {
        public override int Index => adapter._index;
        public override int Mtu => adapter.Mtu;
        public override bool IsDhcpEnabled => adapter.Addresses("dhcp").Count > 0;
        public override bool UsesWins => false;
        public override bool IsAutomaticPrivateAddressingActive => false;
        public override bool IsAutomaticPrivateAddressingEnabled => false;
        public override bool IsForwardingEnabled => false;
    }

    sealed class V6Properties(Adapter adapter) : IPv6InterfaceProperties
    {
        public override int Index => adapter._index;
        public override int Mtu => adapter.Mtu;
    }

    sealed class Statistics(long[] traffic) : IPInterfaceStatistics
    {
        public override long UnicastPacketsSent => traffic[0];
        public override long BytesSent => traffic[1];
        public override long UnicastPacketsReceived => traffic[2];
        public override long BytesReceived => traffic[3];
        public override long IncomingPacketsDiscarded => throw Unknown();
        public override long IncomingPacketsWithErrors => throw Unknown();
        public override long IncomingUnknownProtocolPackets => throw Unknown();
        public override long NonUnicastPacketsReceived => throw Unknown();
        public override long NonUnicastPacketsSent => throw Unknown();
        public override long OutgoingPacketsDiscarded => throw Unknown();
        public override long OutgoingPacketsWithErrors => throw Unknown();
        public override long OutputQueueLength => throw Unknown();
    }

    sealed class V4Statistics(IPInterfaceStatistics all) : IPv4InterfaceStatistics
    {
        public override long UnicastPacketsSent => all.UnicastPacketsSent;
        public override long BytesSent => all.BytesSent;
        public override long UnicastPacketsReceived => all.UnicastPacketsReceived;
        public override long BytesReceived => all.BytesReceived;
        public override long IncomingPacketsDiscarded => throw Unknown();
        public override long IncomingPacketsWithErrors => throw Unknown();
        public override long IncomingUnknownProtocolPackets => throw Unknown();
        public override long NonUnicastPacketsReceived => throw Unknown();
        public override long NonUnicastPacketsSent => throw Unknown();
        public override long OutgoingPacketsDiscarded => throw Unknown();
        public override long OutgoingPacketsWithErrors => throw Unknown();
        public override long OutputQueueLength => throw Unknown();
    }
}

[Overrides(typeof(NetworkInterfacePal))]
static class AdapterOverrides
{
    public static NetworkInterface[] GetAllNetworkInterfaces() =>
        InterfaceFacts.All().ConvertAll<NetworkInterface>(facts => new Adapter(facts)).ToArray();

    public static bool GetIsNetworkAvailable() =>
        NetworkService.IsPresent && GetAllNetworkInterfaces() is [_, { OperationalStatus: OperationalStatus.Up }];

    [Overrides("get_LoopbackInterfaceIndex")]
    [Overrides("get_IPv6LoopbackInterfaceIndex")]
    public static int LoopbackIndex() => NetworkService.LoopbackIndex;
}

[Overrides(typeof(NetworkChange))]
static class NetworkChangeOverrides
{
    static Thread? listener;

    /// <summary>The library holds its lock, and takes a socket for the sign that somebody listens.</summary>
    public static void CreateSocket()
    {
        NetworkChange.Socket = new(Family.InterNetwork, SocketType.Dgram, ProtocolType.Udp);
        if (listener is not null) return;
        ulong seen = (ulong)NetworkService.AwaitChange(ulong.MaxValue);
        bool wasAvailable = AdapterOverrides.GetIsNetworkAvailable();
        listener = new(() => Listen(seen, wasAvailable)) { IsBackground = true, Name = ".NET Network Address Change" };
        listener.UnsafeStart();
    }

    static void Listen(ulong seen, bool wasAvailable)
    {
        while (true)
        {
            seen = (ulong)NetworkService.AwaitChange(seen);
            NetworkChange.OnSocketEvent(ChangeKind.AddressAdded);
            if (AdapterOverrides.GetIsNetworkAvailable() == wasAvailable) continue;
            wasAvailable = !wasAvailable;
            NetworkChange.OnSocketEvent(ChangeKind.AvailabilityChanged);
        }
    }
}
