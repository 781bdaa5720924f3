// Socket options. One that the stack would not act on is refused.

extern alias System_Net_Sockets;

using System.Buffers.Binary;
using System.Runtime.InteropServices;
using System_Net_Sockets::System.Net.Sockets;
using static Cilica.NetworkService;
using static Cilica.SocketResults;
using Error = System_Net_Sockets::Interop.Error;
using Level = System_Net_Sockets::System.Net.Sockets.SocketOptionLevel;
using Option = System_Net_Sockets::System.Net.Sockets.SocketOptionName;
using Shim = System_Net_Sockets::Interop.Sys;

namespace Cilica;

[Overrides(typeof(Shim))]
static unsafe class SocketOptionOverrides
{
    static Setting? Find(Level level, Option option) => (level, option) switch
    {
        (Level.Socket, Option.ReceiveBuffer) => Setting.ReceiveBuffer,
        (Level.Socket, Option.SendBuffer) => Setting.SendBuffer,
        (Level.Socket, Option.ReuseAddress or Option.ExclusiveAddressUse) => Setting.Reuse,
        (Level.Socket, Option.Broadcast) => Setting.Broadcast,
        (Level.Socket, Option.KeepAlive) => Setting.KeepAlive,
        (Level.Tcp, Option.NoDelay) => Setting.NoDelay,
        (Level.Tcp, Option.TcpKeepAliveTime) => Setting.KeepAliveIdleSeconds,
        (Level.Tcp, Option.TcpKeepAliveInterval) => Setting.KeepAliveIntervalSeconds,
        (Level.Tcp, Option.TcpKeepAliveRetryCount) => Setting.KeepAliveProbes,
        (Level.IPv6, Option.IPv6Only) => Setting.V6Only,
        (Level.IP, Option.DontFragment) => Setting.DontFragment,
        (Level.IP or Level.IPv6, Option.IpTimeToLive) or (Level.IPv6, Option.HopLimit) => Setting.HopLimit,
        (Level.IP or Level.IPv6, Option.MulticastTimeToLive) => Setting.MulticastHopLimit,
        (Level.IP or Level.IPv6, Option.MulticastLoopback) => Setting.MulticastLoopback,
        (Level.IP or Level.IPv6, Option.MulticastInterface) => Setting.MulticastInterface,
        (Level.IP or Level.IPv6, Option.PacketInformation) => Setting.PacketInformation,
        _ => null,
    };

    /// <summary>By Linux's numbers.</summary>
    static Setting? FindRaw(int level, int option) => (level, option) switch
    {
        (1, 2 or 15) => Setting.Reuse,
        (1, 6) => Setting.Broadcast,
        (1, 7) => Setting.SendBuffer,
        (1, 8) => Setting.ReceiveBuffer,
        (1, 9) => Setting.KeepAlive,
        (6, 1) => Setting.NoDelay,
        (6, 4) => Setting.KeepAliveIdleSeconds,
        (6, 5) => Setting.KeepAliveIntervalSeconds,
        (6, 6) => Setting.KeepAliveProbes,
        (0, 2) or (41, 16) => Setting.HopLimit,
        (41, 26) => Setting.V6Only,
        _ => null,
    };

    static bool IsInverted(Level level, Option option) => (level, option) == (Level.Socket, Option.ExclusiveAddressUse);

    static Error Write(int socket, Setting? setting, byte* value, int length) =>
        setting is null ? Error.ENOTSUP
        : length < sizeof(int) ? Error.EINVAL
        : ErrorOf(Set(socket, setting.Value, *(int*)value));

    static Error Give(long? result, byte* value, int* length)
    {
        if (result is null) return Error.ENOTSUP;
        if (*length < sizeof(int)) return Error.EINVAL;
        *length = sizeof(int);
        return Store(result.Value, (int*)value);
    }

    public static Error SetSockOpt(nint socket, Level level, Option option, byte* value, int length) =>
        IsInverted(level, option) && length >= sizeof(int)
            ? ErrorOf(Set((int)socket, Setting.Reuse, *(int*)value == 0 ? 1 : 0))
            : Write((int)socket, Find(level, option), value, length);

    public static Error SetSockOpt(SafeHandle handle, Level level, Option option, byte* value, int length)
    {
        using Descriptor socket = new(handle);
        return SetSockOpt((int)socket, level, option, value, length);
    }

    public static Error GetSockOpt(nint socket, Level level, Option option, byte* value, int* length)
    {
        long facts = Describe((int)socket);
        long? result = (level, option) switch
        {
            _ when facts < 0 => facts,
            // The service numbers its protocols as SocketType numbers their sockets.
            (Level.Socket, Option.Type) => facts & ProtocolBits,
            (Level.Socket, Option.AcceptConnection) => (facts & IsListeningBit) != 0 ? 1 : 0,
            _ when IsInverted(level, option) => 1 - Get((int)socket, Setting.Reuse),
            _ => Find(level, option) is { } setting ? Get((int)socket, setting) : null,
        };
        return Give(result, value, length);
    }

    public static Error GetSockOpt(SafeHandle handle, Level level, Option option, byte* value, int* length)
    {
        using Descriptor socket = new(handle);
        return GetSockOpt((int)socket, level, option, value, length);
    }

    public static Error SetRawSockOpt(SafeHandle handle, int level, int option, byte* value, int length)
    {
        using Descriptor socket = new(handle);
        // Ping asks for routers' reports, which an ICMP socket always gets.
        bool asksForReports = (level, option) is (0, 11) or (41, 25) && (Describe(socket) & ProtocolBits) == Icmp;
        return asksForReports ? Error.SUCCESS : Write(socket, FindRaw(level, option), value, length);
    }

    public static Error GetRawSockOpt(SafeHandle handle, int level, int option, byte* value, int* length)
    {
        using Descriptor socket = new(handle);
        return Give(FindRaw(level, option) is { } setting ? Get(socket, setting) : null, value, length);
    }

    public static Error SetSendTimeout(SafeHandle handle, int milliseconds)
    {
        using Descriptor socket = new(handle);
        return ErrorOf(Set(socket, Setting.SendTimeout, milliseconds));
    }

    public static Error SetReceiveTimeout(SafeHandle handle, int milliseconds)
    {
        using Descriptor socket = new(handle);
        return ErrorOf(Set(socket, Setting.ReceiveTimeout, milliseconds));
    }

    public static Error SetLingerOption(nint socket, Shim.LingerOption* linger)
    {
        long result = Set((int)socket, Setting.LingerSeconds, linger->OnOff != 0 ? linger->Seconds : 0);
        return ErrorOf(result < 0 ? result : Set((int)socket, Setting.Lingers, linger->OnOff));
    }

    public static Error SetLingerOption(SafeHandle handle, Shim.LingerOption* linger)
    {
        using Descriptor socket = new(handle);
        return SetLingerOption((int)socket, linger);
    }

    public static Error GetLingerOption(SafeHandle handle, Shim.LingerOption* linger)
    {
        using Descriptor socket = new(handle);
        linger->Seconds = (int)Get(socket, Setting.LingerSeconds);
        return Store(Get(socket, Setting.Lingers), &linger->OnOff);
    }

    static Error SetMulticast(SafeHandle handle, Shim.MulticastOption option, ReadOnlySpan<byte> group, int index)
    {
        using Descriptor socket = new(handle);
        if (index is < 0 or > EthernetIndex) return Error.ENODEV;
        if (option == Shim.MulticastOption.MULTICAST_IF) return ErrorOf(Set(socket, Setting.MulticastInterface, index));
        var address = SocketAddresses.Write(group, stackalloc byte[SocketAddresses.V6Size]);
        return ErrorOf(SetMembership(socket, address, option == Shim.MulticastOption.MULTICAST_ADD));
    }

    public static Error SetIPv4MulticastOption(
        SafeHandle handle, Shim.MulticastOption option, Shim.IPv4MulticastOption* value)
    {
        bool isLoopback = BinaryPrimitives.ReverseEndianness(value->LocalAddress) >> 24 == 127;
        int index = isLoopback ? LoopbackIndex : value->InterfaceIndex;
        return SetMulticast(handle, option, new(&value->MulticastAddress, 4), index);
    }

    public static Error SetIPv6MulticastOption(
        SafeHandle handle, Shim.MulticastOption option, Shim.IPv6MulticastOption* value) =>
        SetMulticast(handle, option, new(&value->Address, 16), value->InterfaceIndex);

    /// <summary>Linux cannot read a membership back either.</summary>
    public static Error GetIPv4MulticastOption(
        SafeHandle handle, Shim.MulticastOption option, Shim.IPv4MulticastOption* value) => Error.ENOPROTOOPT;

    public static Error GetIPv6MulticastOption(
        SafeHandle handle, Shim.MulticastOption option, Shim.IPv6MulticastOption* value) => Error.ENOPROTOOPT;
}
