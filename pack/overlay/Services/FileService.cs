using System.Runtime.InteropServices;

namespace Cilica;

/// <summary>The host functions of <c>cilica-files</c>. A negative result is an error number.</summary>
static unsafe class FileService
{
    const string Library = "cilica.files";

    [DllImport(Library, EntryPoint = "open")]
    public static extern long Open(ReadOnlySpan<char> path, int flags, int mode);

    [DllImport(Library, EntryPoint = "close")]
    public static extern long Close(int descriptor);

    [DllImport(Library, EntryPoint = "read")]
    public static extern long Read(int descriptor, ulong offset, Span<byte> buffer);

    [DllImport(Library, EntryPoint = "write")]
    public static extern long Write(int descriptor, ulong offset, ReadOnlySpan<byte> bytes);

    [DllImport(Library, EntryPoint = "seek")]
    public static extern long Seek(int descriptor, long offset, int origin);

    [DllImport(Library, EntryPoint = "set_length")]
    public static extern long SetLength(int descriptor, ulong length);

    [DllImport(Library, EntryPoint = "sync")]
    public static extern long Sync(int descriptor);

    [DllImport(Library, EntryPoint = "free_space")]
    public static extern long FreeSpace(int descriptor);

    [DllImport(Library, EntryPoint = "lock")]
    public static extern long Lock(int descriptor, bool isLocked, bool isExclusive);

    [DllImport(Library, EntryPoint = "status")]
    public static extern long Status(ReadOnlySpan<char> path, bool followsLink, out FileStatus result);

    [DllImport(Library, EntryPoint = "open_status")]
    public static extern long OpenStatus(int descriptor, out FileStatus result);

    [DllImport(Library, EntryPoint = "set_permissions")]
    public static extern long SetPermissions(ReadOnlySpan<char> path, int descriptor, int mode);

    [DllImport(Library, EntryPoint = "set_times")]
    public static extern long SetTimes(ReadOnlySpan<char> path, int descriptor, long accessed, long modified);

    [DllImport(Library, EntryPoint = "list")]
    public static extern long List(ReadOnlySpan<char> path, Span<byte> buffer);

    [DllImport(Library, EntryPoint = "make_directory")]
    public static extern long MakeDirectory(ReadOnlySpan<char> path, int mode);

    [DllImport(Library, EntryPoint = "make_symbolic_link")]
    public static extern long MakeSymbolicLink(ReadOnlySpan<char> target, ReadOnlySpan<char> path);

    [DllImport(Library, EntryPoint = "duplicate")]
    public static extern long Duplicate(ReadOnlySpan<char> source, ReadOnlySpan<char> path);

    [DllImport(Library, EntryPoint = "remove")]
    public static extern long Remove(ReadOnlySpan<char> path, bool isDirectory);

    [DllImport(Library, EntryPoint = "rename")]
    public static extern long Rename(ReadOnlySpan<char> from, ReadOnlySpan<char> to);

    [DllImport(Library, EntryPoint = "read_link")]
    public static extern long ReadLink(ReadOnlySpan<char> path, Span<char> buffer);

    [DllImport(Library, EntryPoint = "current_directory")]
    public static extern long CurrentDirectory(Span<char> buffer);

    [DllImport(Library, EntryPoint = "change_directory")]
    public static extern long ChangeDirectory(ReadOnlySpan<char> path);

    [DllImport(Library, EntryPoint = "volume_format")]
    public static extern long VolumeFormat(ReadOnlySpan<char> path, Span<char> buffer);

    [DllImport(Library, EntryPoint = "volume_space")]
    public static extern long VolumeSpace(ReadOnlySpan<char> path, out ulong total);

    [DllImport(Library, EntryPoint = "open_watcher")]
    public static extern long OpenWatcher();

    [DllImport(Library, EntryPoint = "add_watch")]
    public static extern long AddWatch(int descriptor, ReadOnlySpan<char> path, uint mask);

    [DllImport(Library, EntryPoint = "remove_watch")]
    public static extern long RemoveWatch(int descriptor, int watch);

    [DllImport(Library, EntryPoint = "await_events")]
    public static extern long AwaitEvents(int descriptor);

    [DllImport(Library, EntryPoint = "has_events")]
    public static extern long HasEvents(int descriptor);

    [DllImport(Library, EntryPoint = "read_events")]
    public static extern long ReadEvents(int descriptor, Span<byte> buffer);

    /// <summary>In characters. No path that the service gives is longer.</summary>
    public const int MaxPath = 4096;

    public static readonly bool IsPresent = Native.HasLibrary(Library);

#pragma warning disable CS0649 // The service fills it.
    /// <summary>Times are in ticks since 1970.</summary>
    public struct FileStatus
    {
        public int Mode, Device;
        public ulong Inode, Length;
        public long Created, Modified, Accessed;
    }
#pragma warning restore CS0649

    /// <summary>A small file, without the cost of loading <c>FileStream</c>. It is null if it cannot be read.</summary>
    public static byte[]? ReadAll(string path)
    {
        int descriptor = (int)Open(path, 0, 0);
        if (descriptor < 0) return null;
        OpenStatus(descriptor, out FileStatus status);
        byte[] bytes = new byte[status.Length];
        long count = Read(descriptor, 0, bytes);
        Close(descriptor);
        return count == bytes.Length ? bytes : null;
    }
}
