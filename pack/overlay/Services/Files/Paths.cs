// The calls of the class library's native shim that take a path.

using System.Runtime.InteropServices;
using System.Text;
using static Cilica.Errno;
using static Interop.Sys;

namespace Cilica;

[Overrides("Interop+Sys")]
static unsafe class PathOverrides
{
    const int CreateNew = (int)(OpenFlags.O_RDWR | OpenFlags.O_CREAT | OpenFlags.O_EXCL);
    const int OwnerReadsAndWrites = 0x180, OwnerDoesAll = 0x1C0;

    public static int Stat(string path, out FileStatus status) => Status(path, true, out status);
    public static int Stat(ReadOnlySpan<char> path, out FileStatus status) => Status(path, true, out status);
    public static int LStat(string path, out FileStatus status) => Status(path, false, out status);
    public static int LStat(ReadOnlySpan<char> path, out FileStatus status) => Status(path, false, out status);

    /// <summary>The program is privileged, so it may use whatever exists.</summary>
    public static int Access(string path, AccessMode mode) => Status(path, true, out _);

    static int Status(ReadOnlySpan<char> path, bool followsLink, out FileStatus status)
    {
        FileService.FileStatus found = default;
        long result = FileService.IsPresent ? FileService.Status(path, followsLink, out found) : -NoFileService;
        return Convert(result, found, out status);
    }

    /// <summary>
    /// As on Linux, there is no time of birth. The library then takes the earlier of two times for it.
    /// </summary>
    internal static int Convert(long result, in FileService.FileStatus found, out FileStatus status)
    {
        status = new() { Mode = found.Mode, Size = (long)found.Length, Dev = found.Device, Ino = (long)found.Inode };
        (status.ATime, status.ATimeNsec) = Split(found.Accessed);
        (status.MTime, status.MTimeNsec) = Split(found.Modified);
        (status.CTime, status.CTimeNsec) = Split(found.Created > 0 ? found.Created : found.Modified);
        return (int)Check(result);
    }

    static (long Seconds, long Nanoseconds) Split(long ticks)
    {
        long seconds = Math.DivRem(ticks, TimeSpan.TicksPerSecond, out long rest);
        if (rest < 0) (seconds, rest) = (seconds - 1, rest + TimeSpan.TicksPerSecond);
        return (seconds, rest * TimeSpan.NanosecondsPerTick);
    }

    internal static long Ticks(TimeSpec time) =>
        time.TvSec * TimeSpan.TicksPerSecond + time.TvNsec / TimeSpan.NanosecondsPerTick;

    public static int UTimensat(string path, TimeSpec* times) =>
        (int)Check(FileService.SetTimes(path, -1, Ticks(times[0]), Ticks(times[1])));

    public static int ChMod(string path, int mode) => (int)Check(FileService.SetPermissions(path, -1, mode));
    public static int MkDir(ReadOnlySpan<char> path, int mode) => (int)Check(FileService.MakeDirectory(path, mode));
    public static int RmDir(string path) => (int)Check(FileService.Remove(path, isDirectory: true));
    public static int Unlink(string path) => (int)Check(FileService.Remove(path, isDirectory: false));
    public static int Link(string source, string path) => (int)Check(FileService.Duplicate(source, path));
    public static int SymLink(string target, string path) => (int)Check(FileService.MakeSymbolicLink(target, path));
    public static int Rename(string from, string to) => (int)Check(FileService.Rename(from, to));
    public static int Rename(ReadOnlySpan<char> from, ReadOnlySpan<char> to) =>
        (int)Check(FileService.Rename(from, to));

    public static int ChDir(string path) => (int)Check(FileService.ChangeDirectory(path));
    public static int LChflagsCanSetHiddenFlag() => 0;
    public static int CanGetHiddenFlag() => 0;
    public static int LChflags(string path, uint flags) => (int)Check(-NotSupported);

    // There are no special files. Linux answers so on a volume that cannot hold them.
    public static int MkFifo(string path, uint mode) => (int)Check(-NotPermitted);
    public static int MkNod(string path, uint mode, uint major, uint minor) => (int)Check(-NotPermitted);

    public static void GetDeviceIdentifiers(ulong device, uint* major, uint* minor) =>
        (*major, *minor) = ((uint)(device >> 8), (byte)device);

    [SkipLocalsInit]
    public static string? ReadLink(ReadOnlySpan<char> path)
    {
        Span<char> target = stackalloc char[FileService.MaxPath];
        return Check(FileService.ReadLink(path, target)) is >= 0 and var length ? new(target[..(int)length]) : null;
    }

    /// <summary>Even a probe makes a relative path absolute, so this answers without the service too.</summary>
    public static string GetCwd()
    {
        if (!FileService.IsPresent) return "/";
        for (Span<char> path = stackalloc char[64]; ;)
        {
            int length = (int)FileService.CurrentDirectory(path);
            if (length <= path.Length) return new(path[..length]);
            path = new char[length];
        }
    }

    public static nint MksTemps(byte* template, int suffixLength)
    {
        long result;
        do result = FileService.Open(Randomize(template, suffixLength), CreateNew, OwnerReadsAndWrites);
        while (result == -Exists);
        return (nint)Check(result);
    }

    public static byte* MkdTemp(byte* template)
    {
        long result;
        do result = FileService.MakeDirectory(Randomize(template, 0), OwnerDoesAll);
        while (result == -Exists);
        return Check(result) < 0 ? null : template;
    }

    /// <summary>Replaces the six characters before the suffix, and gives the path.</summary>
    static string Randomize(byte* template, int suffixLength)
    {
        const int Count = 6;
        var letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"u8;
        ReadOnlySpan<byte> path = MemoryMarshal.CreateReadOnlySpanFromNullTerminated(template);
        byte* first = template + path.Length - suffixLength - Count;
        Native.FillRandom(first, Count);
        for (int index = 0; index < Count; index++) first[index] = letters[first[index] % letters.Length];
        return Encoding.UTF8.GetString(path);
    }
}

/// <summary>A directory is listed whole when it is opened, so that changes to it cannot confuse the listing.</summary>
[Overrides(typeof(Interop.Sys))]
static unsafe class ListingOverrides
{
    const int FirstGuess = 4096;

    /// <summary>The entries follow: each is its type, its name and a zero.</summary>
    struct Listing
    {
        public byte* Next, End;
    }

    public static nint OpenDir(string path)
    {
        for (int capacity = FirstGuess; ;)
        {
            var listing = (Listing*)NativeMemory.Alloc((nuint)(sizeof(Listing) + capacity));
            listing->Next = (byte*)(listing + 1);
            long length = Check(FileService.List(path, new(listing->Next, capacity)));
            listing->End = listing->Next + length;
            if (length >= 0 && length <= capacity) return (nint)listing;
            NativeMemory.Free(listing);
            if (length < 0) return 0;
            capacity = checked((int)length);
        }
    }

    public static int ReadDir(nint directory, DirectoryEntry* entry)
    {
        var listing = (Listing*)directory;
        if (listing->Next == listing->End) return -1;
        (entry->InodeType, entry->NameLength) = ((NodeType)listing->Next[0], string.strlen(listing->Next + 1));
        entry->Name = listing->Next + 1;
        listing->Next += entry->NameLength + 2;
        return 0;
    }

    public static int CloseDir(nint directory)
    {
        NativeMemory.Free((void*)directory);
        return 0;
    }
}
