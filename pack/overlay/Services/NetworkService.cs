using System.Runtime.InteropServices;

namespace Cilica;

/// <summary>
/// The host functions of <c>cilica-network</c>. A negative result is an error number. One that waits gives up with
/// "interrupted" at each wake-up, and keeps in <c>since</c> when it began; the methods here call it until it is done.
/// </summary>
static class NetworkService
{
    const string Library = "cilica.network";
    const long Again = -Errno.Interrupted;

    public const int Tcp = 1, Udp = 2, Icmp = 3, ProtocolBits = 3, IsV6Bit = 4, IsListeningBit = 8;
    public const int Peek = 0x0002, DontWait = 0x1000, More = 0x8000;
    public const int LoopbackIndex = 1, EthernetIndex = 2;

    /// <summary>In the service's order.</summary>
    public enum Setting
    {
        NonBlocking, ReceiveTimeout, SendTimeout, ReceiveBuffer, SendBuffer, Reuse, V6Only, Broadcast, NoDelay, Lingers,
        LingerSeconds, KeepAlive, KeepAliveIdleSeconds, KeepAliveIntervalSeconds, KeepAliveProbes, HopLimit,
        MulticastHopLimit, MulticastLoopback, MulticastInterface, DontFragment, PacketInformation,
    }

    public static bool IsPresent => Native.HasLibrary(Library);

    [DllImport(Library, EntryPoint = "open")]
    public static extern long Open(int protocol, bool isV6);

    [DllImport(Library, EntryPoint = "describe")]
    public static extern long Describe(int socket);

    [DllImport(Library, EntryPoint = "listen")]
    public static extern long Listen(int socket, int backlog);

    [DllImport(Library, EntryPoint = "disconnect")]
    public static extern long Disconnect(int socket);

    [DllImport(Library, EntryPoint = "shut")]
    public static extern long Shut(int socket, bool isRead, bool isWrite);

    [DllImport(Library, EntryPoint = "name")]
    public static extern long Name(int socket, bool isPeers, Span<byte> buffer);

    [DllImport(Library, EntryPoint = "available")]
    public static extern long Available(int socket);

    [DllImport(Library, EntryPoint = "take_error")]
    public static extern long TakeError(int socket);

    [DllImport(Library, EntryPoint = "option")]
    static extern long Option(int socket, int number);

    public static long Get(int socket, Setting setting) => Option(socket, (int)setting);

    [DllImport(Library, EntryPoint = "set_option")]
    static extern long SetOption(int socket, int number, int value);

    public static long Set(int socket, Setting setting, int value) => SetOption(socket, (int)setting, value);

    [DllImport(Library, EntryPoint = "set_membership")]
    public static extern long SetMembership(int socket, ReadOnlySpan<byte> group, bool isMember);

    [DllImport(Library, EntryPoint = "open_event_port")]
    public static extern long OpenEventPort();

    [DllImport(Library, EntryPoint = "register")]
    public static extern long Register(int socket, int port, ulong word);

    [DllImport(Library, EntryPoint = "interfaces")]
    public static extern long Interfaces(Span<byte> buffer);

    [DllImport(Library, EntryPoint = "close")]
    static extern long TryClose(int socket, ref ulong since);

    public static long Close(int socket)
    {
        ulong since = 0;
        long result;
        while ((result = TryClose(socket, ref since)) == Again) { }
        return result;
    }

    [DllImport(Library, EntryPoint = "bind")]
    static extern long TryBind(int socket, ReadOnlySpan<byte> address);

    public static long Bind(int socket, ReadOnlySpan<byte> address)
    {
        long result;
        while ((result = TryBind(socket, address)) == Again) { }
        return result;
    }

    [DllImport(Library, EntryPoint = "accept")]
    static extern long TryAccept(int socket, Span<byte> peer, ref ulong since);

    public static long Accept(int socket, Span<byte> peer)
    {
        ulong since = 0;
        long result;
        while ((result = TryAccept(socket, peer, ref since)) == Again) { }
        return result;
    }

    [DllImport(Library, EntryPoint = "connect")]
    static extern long TryConnect(int socket, ReadOnlySpan<byte> peer);

    public static long Connect(int socket, ReadOnlySpan<byte> peer)
    {
        long result;
        while ((result = TryConnect(socket, peer)) == Again) { }
        return result;
    }

    [DllImport(Library, EntryPoint = "finish_connecting")]
    static extern long TryFinishConnecting(int socket, ref ulong since);

    public static long FinishConnecting(int socket)
    {
        ulong since = 0;
        long result;
        while ((result = TryFinishConnecting(socket, ref since)) == Again) { }
        return result;
    }

    [DllImport(Library, EntryPoint = "send")]
    static extern long TrySend(int socket, ReadOnlySpan<byte> bytes, int flags, ref ulong since);

    public static long Send(int socket, ReadOnlySpan<byte> bytes, int flags)
    {
        ulong since = 0;
        long result;
        while ((result = TrySend(socket, bytes, flags, ref since)) == Again) { }
        return result;
    }

    [DllImport(Library, EntryPoint = "send_to")]
    static extern long TrySendTo(int socket, ReadOnlySpan<byte> bytes, ReadOnlySpan<byte> to);

    public static long SendTo(int socket, ReadOnlySpan<byte> bytes, ReadOnlySpan<byte> to)
    {
        long result;
        while ((result = TrySendTo(socket, bytes, to)) == Again) { }
        return result;
    }

    [DllImport(Library, EntryPoint = "receive")]
    static extern long TryReceive(int socket, Span<byte> buffer, int flags, ref ulong since);

    public static long Receive(int socket, Span<byte> buffer, int flags)
    {
        ulong since = 0;
        long result;
        while ((result = TryReceive(socket, buffer, flags, ref since)) == Again) { }
        return result;
    }

    [DllImport(Library, EntryPoint = "receive_from")]
    static extern long TryReceiveFrom(
        int socket, Span<byte> buffer, int flags, Span<byte> addresses, Span<int> receipt, ref ulong since);

    public static long ReceiveFrom(int socket, Span<byte> buffer, int flags, Span<byte> addresses, Span<int> receipt)
    {
        ulong since = 0;
        long result;
        while ((result = TryReceiveFrom(socket, buffer, flags, addresses, receipt, ref since)) == Again) { }
        return result;
    }

    [DllImport(Library, EntryPoint = "poll")]
    static extern long TryPoll(Span<int> entries, int milliseconds, ref ulong since);

    public static long Poll(Span<int> entries, int milliseconds)
    {
        ulong since = 0;
        long result;
        while ((result = TryPoll(entries, milliseconds, ref since)) == Again) { }
        return result;
    }

    [DllImport(Library, EntryPoint = "await_events")]
    static extern long TryAwaitEvents(int port, Span<ulong> pairs);

    public static long AwaitEvents(int port, Span<ulong> pairs)
    {
        long result;
        while ((result = TryAwaitEvents(port, pairs)) == Again) { }
        return result;
    }

    [DllImport(Library, EntryPoint = "start_lookup")]
    static extern long TryStartLookup(string name, bool isV6);

    public static long StartLookup(string name, bool isV6)
    {
        long result;
        while ((result = TryStartLookup(name, isV6)) == Again) { }
        return result;
    }

    [DllImport(Library, EntryPoint = "finish_lookup")]
    static extern long TryFinishLookup(ushort port, Span<byte> buffer);

    public static long FinishLookup(ushort port, Span<byte> buffer)
    {
        long result;
        while ((result = TryFinishLookup(port, buffer)) == Again) { }
        return result;
    }

    [DllImport(Library, EntryPoint = "await_change")]
    static extern long TryAwaitChange(ulong seen);

    public static long AwaitChange(ulong seen)
    {
        long result;
        while ((result = TryAwaitChange(seen)) == Again) { }
        return result;
    }
}
