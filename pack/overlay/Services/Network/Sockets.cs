// The life of a socket, and the port on which the library's engine learns that one is ready.

extern alias System_Net_Primitives;
extern alias System_Net_Sockets;

using System.Runtime.InteropServices;
using System_Net_Primitives::System.Net.Sockets;
using System_Net_Sockets::System.Net.Sockets;
using static Cilica.NetworkService;
using static Cilica.SocketResults;
using Error = System_Net_Sockets::Interop.Error;
using Shim = System_Net_Sockets::Interop;

namespace Cilica;

static unsafe class SocketResults
{
    public const int InProgress = 115;

    public static Error ErrorOf(long result) =>
        result >= 0 ? Error.SUCCESS : (Error)Errno.Describe((int)-result).Portable;

    public static Error Store(long result, int* place)
    {
        *place = (int)Math.Max(result, 0);
        return ErrorOf(result);
    }
}

[Overrides(typeof(Shim.Sys))]
static unsafe class SocketOverrides
{
    public static Error Socket(int family, int type, int protocol, nint* socket)
    {
        *socket = -1;
        bool isV6 = family == SocketAddresses.InterNetworkV6;
        if (!isV6 && family != SocketAddresses.InterNetwork) return Error.EAFNOSUPPORT;
        int ours = ((SocketType)type, (ProtocolType)protocol) switch
        {
            (SocketType.Stream, ProtocolType.Tcp or ProtocolType.Unspecified) => Tcp,
            (SocketType.Dgram, ProtocolType.Udp or ProtocolType.Unspecified) => Udp,
            (SocketType.Raw, ProtocolType.Icmp) when !isV6 => Icmp,
            (SocketType.Raw, ProtocolType.IcmpV6) when isV6 => Icmp,
            _ => 0,
        };
        long result;
        bool hasCollected = false;
        while (Errno.ShouldRetry(result = Open(ours, isV6), ref hasCollected)) { }
        if (result >= 0) *socket = (nint)result;
        return ErrorOf(result);
    }

    public static Error GetSocketType(
        SafeSocketHandle handle, out AddressFamily family, out SocketType type, out ProtocolType protocol,
        out bool isListening)
    {
        using Descriptor socket = new(handle);
        long facts = Describe(socket);
        bool isV6 = (facts & IsV6Bit) != 0;
        (family, isListening) =
            (isV6 ? AddressFamily.InterNetworkV6 : AddressFamily.InterNetwork, (facts & IsListeningBit) != 0);
        (type, protocol) = (facts & ProtocolBits) switch
        {
            Tcp => (SocketType.Stream, ProtocolType.Tcp),
            Udp => (SocketType.Dgram, ProtocolType.Udp),
            _ => (SocketType.Raw, isV6 ? ProtocolType.IcmpV6 : ProtocolType.Icmp),
        };
        return ErrorOf(facts);
    }

    public static Error Bind(SafeHandle handle, ProtocolType protocol, ReadOnlySpan<byte> address, int length)
    {
        using Descriptor socket = new(handle);
        return ErrorOf(NetworkService.Bind(socket, address[..length]));
    }

    public static Error Listen(SafeHandle handle, int backlog)
    {
        using Descriptor socket = new(handle);
        return ErrorOf(NetworkService.Listen(socket, backlog));
    }

    public static Error Accept(SafeHandle handle, byte* address, int* length, nint* accepted)
    {
        using Descriptor socket = new(handle);
        long result = NetworkService.Accept(socket, new(address, *length));
        *accepted = result < 0 ? -1 : (nint)result;
        if (result >= 0) *length = (Describe(socket) & IsV6Bit) != 0 ? SocketAddresses.V6Size : SocketAddresses.V4Size;
        return ErrorOf(result);
    }

    public static Error Connect(SafeHandle handle, byte* address, int length)
    {
        using Descriptor socket = new(handle);
        long result = NetworkService.Connect(socket, new(address, length));
        if (result != -InProgress || Get(socket, Setting.NonBlocking) != 0) return ErrorOf(result);
        result = FinishConnecting(socket);
        return ErrorOf(result == -Errno.WouldBlock ? -InProgress : result);
    }

    /// <summary>There is no TCP Fast Open, so the library sends the data once the socket is connected.</summary>
    public static Error Connectx(
        SafeHandle handle, byte* address, int length, Span<byte> data, int dataLength, int isFast, int* sent)
    {
        *sent = 0;
        return Connect(handle, address, length);
    }

    public static Error Disconnect(nint socket) => ErrorOf(NetworkService.Disconnect((int)socket));

    public static Error Shutdown(nint socket, SocketShutdown how) =>
        how is < SocketShutdown.Receive or > SocketShutdown.Both
            ? Error.EINVAL
            : ErrorOf(Shut((int)socket, how != SocketShutdown.Send, how != SocketShutdown.Receive));

    public static Error Shutdown(SafeHandle handle, SocketShutdown how)
    {
        using Descriptor socket = new(handle);
        return Shutdown((int)socket, how);
    }

    public static Error GetSockName(SafeHandle handle, byte* address, int* length)
    {
        using Descriptor socket = new(handle);
        return Store(Name(socket, isPeers: false, new(address, *length)), length);
    }

    public static Error GetPeerName(SafeHandle handle, byte* address, int* length)
    {
        using Descriptor socket = new(handle);
        return Store(Name(socket, isPeers: true, new(address, *length)), length);
    }

    public static Error GetSocketErrorOption(SafeHandle handle, Error* error)
    {
        using Descriptor socket = new(handle);
        long result = TakeError(socket);
        *error = ErrorOf(-result);
        return ErrorOf(result);
    }

    public static Error Poll(Shim.PollEvent* events, uint count, int milliseconds, uint* triggered) =>
        Store(NetworkService.Poll(new(events, checked(2 * (int)count)), milliseconds), (int*)triggered);

    public static Error CreateSocketEventPort(nint* port) => ErrorOf(*port = (nint)OpenEventPort());

    public static Error CreateSocketEventBuffer(int count, Shim.Sys.SocketEvent** buffer)
    {
        *buffer = (Shim.Sys.SocketEvent*)NativeMemory.Alloc((nuint)count, (nuint)sizeof(Shim.Sys.SocketEvent));
        return Error.SUCCESS;
    }

    /// <summary>The engine registers a socket once, for all events.</summary>
    public static Error TryChangeSocketEventRegistration(
        nint port, nint socket, Shim.Sys.SocketEvents before, Shim.Sys.SocketEvents after, nint data) =>
        ErrorOf(Register((int)socket, (int)port, (ulong)data));

    public static Error WaitForSocketEvents(nint port, Shim.Sys.SocketEvent* buffer, int* count) =>
        Store(AwaitEvents((int)port, new(buffer, 2 * *count)), count);
}

[Overrides(typeof(Shim.Sys.Fcntl))]
static class SocketModeOverrides
{
    public static int DangerousSetIsNonBlocking(nint socket, int isOn) =>
        (int)Errno.Check(Set((int)socket, Setting.NonBlocking, isOn));

    public static int SetIsNonBlocking(SafeHandle handle, int isOn)
    {
        using Descriptor socket = new(handle);
        return DangerousSetIsNonBlocking((int)socket, isOn);
    }

    public static int GetIsNonBlocking(SafeHandle handle, out bool isOn)
    {
        using Descriptor socket = new(handle);
        long result = Errno.Check(Get(socket, Setting.NonBlocking));
        isOn = result > 0;
        return (int)Math.Min(result, 0);
    }

    /// <summary>Close-on-exec, which tells the library that no other process shares the socket.</summary>
    public static int GetFD(nint socket) => 1;
}
