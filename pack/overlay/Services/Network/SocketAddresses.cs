// Socket addresses, in Linux's layout. Several assemblies have their own copies of these calls.

using System.Buffers.Binary;
using static Interop.Error;

namespace Cilica;

[Overrides("Interop+Sys")]
static unsafe class SocketAddresses
{
    public const int V4Size = 16, V6Size = 28, UnixSize = 110, MaxSize = 128;
    /// <summary>The members of <c>AddressFamily</c>.</summary>
    public const int Unix = 1, InterNetwork = 2, InterNetworkV6 = 23;
    const int LinuxV6 = 10, V4Offset = 4, V6Offset = 8, ScopeOffset = 24;

    internal static Span<byte> Write(ReadOnlySpan<byte> host, Span<byte> buffer)
    {
        bool isV6 = host.Length == 16;
        buffer.Clear();
        buffer[0] = (byte)(isV6 ? LinuxV6 : InterNetwork);
        host.CopyTo(buffer[(isV6 ? V6Offset : V4Offset)..]);
        return buffer[..(isV6 ? V6Size : V4Size)];
    }

    internal static ReadOnlySpan<byte> Host(ReadOnlySpan<byte> address) =>
        address[0] == LinuxV6 ? address.Slice(V6Offset, 16) : address.Slice(V4Offset, 4);

    static Interop.Error Check(byte* address, int length, int family) =>
        length < 2 ? EFAULT
        : *(ushort*)address != family ? EINVAL
        : length < (family == LinuxV6 ? V6Size : V4Size) ? EFAULT
        : SUCCESS;

    static Interop.Error CheckPort(byte* address, int length) =>
        length < 4 ? EFAULT : *(ushort*)address is InterNetwork or LinuxV6 ? SUCCESS : EAFNOSUPPORT;

    public static Interop.Error GetSocketAddressSizes(int* v4, int* v6, int* unix, int* most)
    {
        (*v4, *v6, *unix, *most) = (V4Size, V6Size, UnixSize, MaxSize);
        return SUCCESS;
    }

    public static void GetDomainSocketSizes(int* pathOffset, int* pathSize, int* size) =>
        (*pathOffset, *pathSize, *size) = (2, UnixSize - 2, UnixSize);

    public static int GetMaximumAddressSize() => MaxSize;

    public static Interop.Error GetAddressFamily(byte* address, int length, int* family)
    {
        if (length < 2) return EFAULT;
        *family = *(ushort*)address switch { LinuxV6 => InterNetworkV6, <= InterNetwork and var same => same, _ => -1 };
        return SUCCESS;
    }

    public static Interop.Error SetAddressFamily(byte* address, int length, int family)
    {
        if (length < 2) return EFAULT;
        *(ushort*)address = (ushort)(family == InterNetworkV6 ? LinuxV6 : family);
        return family is 0 or Unix or InterNetwork or InterNetworkV6 ? SUCCESS : EAFNOSUPPORT;
    }

    public static Interop.Error GetPort(byte* address, int length, ushort* port)
    {
        var error = CheckPort(address, length);
        if (error == SUCCESS) *port = BinaryPrimitives.ReadUInt16BigEndian(new(address + 2, 2));
        return error;
    }

    public static Interop.Error SetPort(byte* address, int length, ushort port)
    {
        var error = CheckPort(address, length);
        if (error == SUCCESS) BinaryPrimitives.WriteUInt16BigEndian(new(address + 2, 2), port);
        return error;
    }

    public static Interop.Error GetIPv4Address(byte* address, int length, uint* host)
    {
        var error = Check(address, length, InterNetwork);
        if (error == SUCCESS) *host = *(uint*)(address + V4Offset);
        return error;
    }

    public static Interop.Error SetIPv4Address(byte* address, int length, uint host)
    {
        var error = Check(address, length, InterNetwork);
        if (error == SUCCESS) *(uint*)(address + V4Offset) = host;
        return error;
    }

    public static Interop.Error GetIPv6Address(byte* address, int length, byte* host, int hostLength, uint* scope)
    {
        var error = Check(address, length, LinuxV6);
        if (error != SUCCESS) return error;
        new Span<byte>(address + V6Offset, 16).CopyTo(new(host, hostLength));
        *scope = *(uint*)(address + ScopeOffset);
        return SUCCESS;
    }

    public static Interop.Error SetIPv6Address(byte* address, int length, byte* host, int hostLength, uint scope)
    {
        var error = Check(address, length, LinuxV6);
        if (error != SUCCESS) return error;
        new Span<byte>(host, hostLength).CopyTo(new(address + V6Offset, 16));
        *(uint*)(address + ScopeOffset) = scope;
        return SUCCESS;
    }

    public static uint InterfaceNameToIndex(ReadOnlySpan<byte> name) => name.TrimEnd((byte)0) switch
    {
        var it when it.SequenceEqual("lo"u8) => NetworkService.LoopbackIndex,
        var it when it.SequenceEqual("eth0"u8) => NetworkService.EthernetIndex,
        _ => 0,
    };
}
