using System.Runtime.InteropServices;
using System.Text;

namespace Cilica.Devices;

/// <summary>The kernel's functions for a board that looks after itself. Each gives a number, or an error number negated.</summary>
static class Kernel
{
    const string Library = "cilica.upkeep";
    const int NoMemory = 12, Busy = 16, BadMessage = 74, NotSupported = 95;

    /// <summary>Zero stops it.</summary>
    [DllImport(Library, EntryPoint = "set_watchdog")]
    internal static extern long SetWatchdog(ulong nanoseconds);

    /// <summary>Zero if it is not running.</summary>
    [DllImport(Library, EntryPoint = "feed_watchdog")]
    internal static extern long FeedWatchdog();

    [DllImport(Library, EntryPoint = "start_reason")]
    internal static extern long StartReason();

    [DllImport(Library, EntryPoint = "restart")]
    internal static extern long Restart();

    /// <summary>The newest record with a number up to this one. Gives its length, which is zero if there is none.</summary>
    [DllImport(Library, EntryPoint = "read_crash")]
    internal static extern long ReadCrash(uint number, Span<byte> buffer);

    [DllImport(Library, EntryPoint = "is_on_trial")]
    internal static extern long IsOnTrial();

    [DllImport(Library, EntryPoint = "confirm")]
    internal static extern long Confirm();

    [DllImport(Library, EntryPoint = "begin_update")]
    internal static extern long BeginUpdate();

    [DllImport(Library, EntryPoint = "write_update")]
    internal static extern long WriteUpdate(ReadOnlySpan<byte> bytes);

    [DllImport(Library, EntryPoint = "install_update")]
    internal static extern long InstallUpdate();

    [DllImport(Library, EntryPoint = "drop_update")]
    internal static extern long DropUpdate();

    [DllImport(Library, EntryPoint = "complaint")]
    static extern long ReadComplaint(Span<byte> buffer);

    /// <summary>Throws if a step of an update has failed.</summary>
    internal static void Check(long result)
    {
        if (result >= 0)
            return;
        var buffer = new byte[512];
        string complaint = $"The update was refused: {Encoding.UTF8.GetString(buffer, 0, (int)ReadComplaint(buffer))}.";
        throw -result switch
        {
            NoMemory => new InsufficientMemoryException("There is no memory to receive an update."),
            Busy => new InvalidOperationException("Another update is being installed."),
            BadMessage => new InvalidDataException(complaint),
            NotSupported => new PlatformNotSupportedException(complaint),
            _ => new IOException(complaint, (int)-result),
        };
    }
}
