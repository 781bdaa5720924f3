// Sending and receiving.

extern alias System_Net_Ping;
extern alias System_Net_Primitives;
extern alias System_Net_Sockets;

using System.Buffers;
using System.Runtime.InteropServices;
using static Cilica.NetworkService;
using static Cilica.SocketResults;
using Error = System_Net_Sockets::Interop.Error;
using Ping = System_Net_Ping::Interop;
using Shim = System_Net_Sockets::Interop.Sys;
using SocketError = System_Net_Primitives::System.Net.Sockets.SocketError;
using SocketFlags = System_Net_Sockets::System.Net.Sockets.SocketFlags;

namespace Cilica;

[Overrides(typeof(Shim))]
static unsafe class TransferOverrides
{
    /// <summary>It holds any datagram.</summary>
    const int ScratchSize = 1 << 16;
    const int KnownFlags = Peek | DontWait | (int)SocketFlags.DontRoute;

    static bool IsStream(int socket) => (Describe(socket) & ProtocolBits) == Tcp;

    static Span<byte> Bytes(in Shim.IOVector part) => new(part.Base, (int)part.Count);

    public static Error Send(SafeHandle handle, byte* buffer, int length, SocketFlags flags, int* sent)
    {
        if (((int)flags & ~KnownFlags) != 0) return Error.ENOTSUP;
        using Descriptor socket = new(handle);
        return Store(NetworkService.Send(socket, new(buffer, length), (int)flags), sent);
    }

    public static Error Receive(SafeHandle handle, byte* buffer, int length, SocketFlags flags, int* received)
    {
        if (((int)flags & ~KnownFlags) != 0) return Error.ENOTSUP;
        using Descriptor socket = new(handle);
        return Store(NetworkService.Receive(socket, new(buffer, length), (int)flags), received);
    }

    public static Error SendMessage(SafeHandle handle, Shim.MessageHeader* message, SocketFlags flags, long* sent)
    {
        if (((int)flags & ~KnownFlags) != 0) return Error.ENOTSUP;
        using Descriptor socket = new(handle);
        var parts = new ReadOnlySpan<Shim.IOVector>(message->IOVectors, message->IOVectorCount);
        long result = IsStream(socket)
            ? SendParts(socket, parts, (int)flags)
            : SendDatagram(socket, parts, new(message->SocketAddress, message->SocketAddressLen));
        *sent = Math.Max(result, 0);
        return ErrorOf(result);
    }

    static long SendParts(int socket, ReadOnlySpan<Shim.IOVector> parts, int flags)
    {
        long total = 0;
        for (int index = 0; index < parts.Length; index++)
        {
            int more = index + 1 < parts.Length ? More : 0;
            long result = NetworkService.Send(socket, Bytes(parts[index]), flags | more);
            if (result < 0) return total > 0 ? total : result;
            total += result;
            if (result < (long)parts[index].Count) break;
        }
        return total;
    }

    static long SendDatagram(int socket, ReadOnlySpan<Shim.IOVector> parts, ReadOnlySpan<byte> to)
    {
        var joined = new List<byte>();
        if (parts.Length != 1)
            foreach (var part in parts) joined.AddRange(Bytes(part));
        var bytes = parts.Length == 1 ? Bytes(parts[0]) : CollectionsMarshal.AsSpan(joined);
        return to.IsEmpty ? NetworkService.Send(socket, bytes, 0) : SendTo(socket, bytes, to);
    }

    public static Error ReceiveMessage(SafeHandle handle, Shim.MessageHeader* message, SocketFlags flags, long* count)
    {
        if (((int)flags & ~KnownFlags) != 0) return Error.ENOTSUP;
        using Descriptor socket = new(handle);
        var parts = new ReadOnlySpan<Shim.IOVector>(message->IOVectors, message->IOVectorCount);
        Span<byte> addresses = stackalloc byte[2 * SocketAddresses.V6Size];
        Span<int> receipt = [0, 0, 0];
        long result = parts.Length == 1
            ? ReceiveFrom(socket, Bytes(parts[0]), (int)flags, addresses, receipt)
            : ReceiveParts(socket, parts, (int)flags, addresses, receipt);
        *count = Math.Max(result, 0);
        if (result < 0) return ErrorOf(result);

        (int wholeLength, int senderLength, int index) = (receipt[0], receipt[1], receipt[2]);
        message->Flags = wholeLength > result ? SocketFlags.Truncated : SocketFlags.None;
        message->SocketAddressLen = Math.Min(message->SocketAddressLen, senderLength);
        addresses[..message->SocketAddressLen].CopyTo(new(message->SocketAddress, message->SocketAddressLen));
        if (senderLength == 0 || message->ControlBufferLen < sizeof(Shim.IPPacketInformation))
        {
            message->ControlBufferLen = 0;
            return Error.SUCCESS;
        }
        var information = (Shim.IPPacketInformation*)message->ControlBuffer;
        var host = SocketAddresses.Host(addresses[SocketAddresses.V6Size..]);
        *information = new() { InterfaceIndex = index, Address = new() { IsIPv6 = host.Length == 16 } };
        host.CopyTo(new(&information->Address, 16));
        return Error.SUCCESS;
    }

    static long ReceiveParts(
        int socket, ReadOnlySpan<Shim.IOVector> parts, int flags, Span<byte> addresses, Span<int> receipt)
    {
        long room = 0;
        foreach (var part in parts) room += (long)part.Count;
        int most = (int)Math.Min(room, ScratchSize);
        byte[] scratch = ArrayPool<byte>.Shared.Rent(most);
        long result = ReceiveFrom(socket, scratch.AsSpan(0, most), flags, addresses, receipt);
        var rest = scratch.AsSpan(0, (int)Math.Max(result, 0));
        foreach (var part in parts)
        {
            int count = Math.Min(rest.Length, (int)part.Count);
            rest[..count].CopyTo(Bytes(part));
            rest = rest[count..];
        }
        ArrayPool<byte>.Shared.Return(scratch);
        return result;
    }

    public static int GetControlMessageBufferSize(int isV4, int isV6) => sizeof(Shim.IPPacketInformation);

    public static int PlatformSupportsDualModeIPv4PacketInfo() => 1;

    public static bool TryGetIPPacketInformation(
        Shim.MessageHeader* message, bool isV4, Shim.IPPacketInformation* information)
    {
        if (message->ControlBufferLen == 0) return false;
        *information = *(Shim.IPPacketInformation*)message->ControlBuffer;
        return true;
    }

    public static Error SendFile(SafeHandle handle, SafeHandle fileHandle, long offset, long count, out long sent)
    {
        using Descriptor socket = new(handle), file = new(fileHandle);
        byte[] scratch = ArrayPool<byte>.Shared.Rent(ScratchSize);
        long result = FileService.Read(file, (ulong)offset, scratch.AsSpan(0, (int)Math.Min(count, ScratchSize)));
        if (result > 0) result = NetworkService.Send(socket, scratch.AsSpan(0, (int)result), 0);
        ArrayPool<byte>.Shared.Return(scratch);
        sent = Math.Max(result, 0);
        return ErrorOf(result);
    }

    public static Error GetBytesAvailable(SafeHandle handle, int* count)
    {
        using Descriptor socket = new(handle);
        return Store(Available(socket), count);
    }
}

[Overrides(typeof(Ping.Sys))]
static unsafe class PingOverrides
{
    /// <summary>There is no queue of errors: a router's report comes to the socket as any message does.</summary>
    public static SocketError ReceiveSocketError(SafeHandle socket, Ping.Sys.MessageHeader* message) =>
        SocketError.WouldBlock;
}
