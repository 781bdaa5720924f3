using System.Runtime.InteropServices;

namespace Cilica.Devices;

/// <summary>
/// The kernel's functions beneath <c>System.IO.Ports</c>. Of the class library, only this assembly may import a host's.
/// A negative result is an error number.
/// </summary>
static class SerialHost
{
    const string Library = "cilica.serial";

    [DllImport(Library, EntryPoint = "exists")]
    internal static extern bool Exists(nuint port);

    [DllImport(Library, EntryPoint = "open")]
    internal static extern long Open(nuint port, ReadOnlySpan<uint> format);

    [DllImport(Library, EntryPoint = "configure")]
    internal static extern long Configure(nuint port, ReadOnlySpan<uint> format);

    [DllImport(Library, EntryPoint = "close")]
    internal static extern void Close(nuint port);

    [DllImport(Library, EntryPoint = "read")]
    internal static extern long Read(nuint port, Span<byte> buffer);

    [DllImport(Library, EntryPoint = "write")]
    internal static extern long Write(nuint port, ReadOnlySpan<byte> bytes);

    [DllImport(Library, EntryPoint = "discard")]
    internal static extern long Discard(nuint port, bool isOutgoing);

    [DllImport(Library, EntryPoint = "set_lines")]
    internal static extern long SetLines(nuint port, bool requestsToSend, bool isBreaking);

    [DllImport(Library, EntryPoint = "status")]
    internal static extern long ReadStatus(nuint port, Span<uint> words);

    [DllImport(Library, EntryPoint = "take_errors")]
    internal static extern long TakeErrors(nuint port);

    [DllImport(Library, EntryPoint = "wait")]
    internal static extern long Wait(nuint port, uint received, long nanoseconds);
}
