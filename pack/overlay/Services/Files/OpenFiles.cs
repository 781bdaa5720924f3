// The calls of the class library's native shim that take a descriptor.

using System.Buffers;
using System.Runtime.InteropServices;
using Microsoft.Win32.SafeHandles;
using static Cilica.Errno;
using static Interop.Sys;

namespace Cilica;

[Overrides("Interop+Sys")]
static unsafe class OpenFileOverrides
{
    const int CopyBufferSize = 64 << 10;

    public static SafeFileHandle Open(string path, OpenFlags flags, int mode)
    {
        var handle = new SafeFileHandle();
        handle.SetHandle((nint)Check(FileService.Open(path, (int)flags, mode)));
        return handle;
    }

    public static int Close(nint descriptor) =>
        (int)Check(SystemService.DescriptorKind((int)descriptor) == SystemService.SocketDescriptor
            ? NetworkService.Close((int)descriptor)
            : FileService.Close((int)descriptor));

    public static int PRead(SafeHandle handle, byte* buffer, int length, long offset)
    {
        using Descriptor file = new(handle);
        return (int)Check(FileService.Read(file, (ulong)offset, new(buffer, length)));
    }

    public static int PWrite(SafeHandle handle, byte* buffer, int length, long offset)
    {
        using Descriptor file = new(handle);
        return (int)Check(FileService.Write(file, (ulong)offset, new(buffer, length)));
    }

    public static long PReadV(SafeHandle handle, IOVector* vectors, int count, long offset) =>
        InPieces(&PRead, handle, new(vectors, count), offset);

    public static long PWriteV(SafeHandle handle, IOVector* vectors, int count, long offset) =>
        InPieces(&PWrite, handle, new(vectors, count), offset);

    static long InPieces(
        delegate*<SafeHandle, byte*, int, long, int> transfer, SafeHandle handle, Span<IOVector> pieces, long offset)
    {
        long total = 0;
        foreach (IOVector piece in pieces)
        {
            int count = transfer(handle, piece.Base, (int)piece.Count, offset + total);
            if (count < 0) return total > 0 ? total : -1;
            total += count;
            if (count < (int)piece.Count) break;
        }
        return total;
    }

    public static long LSeek(SafeFileHandle handle, long offset, SeekWhence origin)
    {
        using Descriptor file = new(handle);
        return Check(FileService.Seek(file, offset, (int)origin));
    }

    public static int FTruncate(SafeFileHandle handle, long length)
    {
        using Descriptor file = new(handle);
        return (int)Check(FileService.SetLength(file, (ulong)length));
    }

    public static int FSync(SafeFileHandle handle)
    {
        using Descriptor file = new(handle);
        return (int)Check(FileService.Sync(file));
    }

    /// <summary>It reserves nothing, but refuses what could not fit.</summary>
    public static int FAllocate(SafeFileHandle handle, long offset, long length)
    {
        using Descriptor file = new(handle);
        long free = FileService.FreeSpace(file);
        return (int)Check(free < 0 ? free : length > free ? -NoSpace : -NotSupported);
    }

    public static int PosixFAdvise(SafeFileHandle handle, long offset, long length, FileAdvice advice) => 0;

    public static int FLock(SafeFileHandle handle, LockOperations operation)
    {
        using Descriptor file = new(handle);
        return FLock((int)file, operation);
    }

    public static int FLock(nint descriptor, LockOperations operation) => (int)Check(FileService.Lock(
        (int)descriptor, (operation & LockOperations.LOCK_UN) == 0, (operation & LockOperations.LOCK_EX) != 0));

    /// <summary>Such locks keep out other processes only, and there are none.</summary>
    public static int LockFileRegion(SafeHandle handle, long offset, long length, LockType type) =>
        (int)Check(Math.Min(0, SystemService.DescriptorKind((int)handle.handle)));

    /// <summary>The library asks only to tell a network's file system, where locks are unsafe.</summary>
    public static uint GetFileSystemType(SafeFileHandle handle) => (uint)UnixFileSystemTypes.overlayfs;

    public static int FStat(SafeHandle handle, out FileStatus status)
    {
        using Descriptor file = new(handle);
        if (SystemService.DescriptorKind(file) == SystemService.SocketDescriptor)
        {
            status = new() { Mode = 0xC000 }; // S_IFSOCK
            return 0;
        }
        return PathOverrides.Convert(FileService.OpenStatus(file, out var found), found, out status);
    }

    public static int FChMod(SafeFileHandle handle, int mode)
    {
        using Descriptor file = new(handle);
        return (int)Check(FileService.SetPermissions("", file, mode));
    }

    public static int FUTimens(SafeHandle handle, TimeSpec* times)
    {
        using Descriptor file = new(handle);
        return (int)Check(FileService.SetTimes("", file, PathOverrides.Ticks(times[0]), PathOverrides.Ticks(times[1])));
    }

    public static int CopyFile(SafeFileHandle source, SafeFileHandle destination, long sourceLength)
    {
        using Descriptor from = new(source), to = new(destination);
        byte[] buffer = ArrayPool<byte>.Shared.Rent(CopyBufferSize);
        long result;
        for (ulong offset = 0; (result = FileService.Read(from, offset, buffer)) > 0; offset += (ulong)result)
            if ((result = FileService.Write(to, offset, buffer.AsSpan(0, (int)result))) < 0) break;
        ArrayPool<byte>.Shared.Return(buffer);
        if (result < 0 || (result = FileService.OpenStatus(from, out var status)) < 0) return (int)Check(result);
        result = FileService.SetTimes("", to, status.Accessed, status.Modified);
        return (int)Check(result < 0 ? result : FileService.SetPermissions("", to, status.Mode & 0x1FF));
    }

    public static int FChflags(SafeHandle handle, uint flags) => (int)Check(-NotSupported);
}

/// <summary>Every file can seek, so a <c>FileStream</c> gets here only with a descriptor that is no file's.</summary>
[Overrides(typeof(Interop.Sys))]
static unsafe class UnseekableFileOverrides
{
    [Overrides("Read")]
    [Overrides("Write")]
    public static int Transfer(SafeHandle handle, byte* buffer, int length) => (int)Check(-BadDescriptor);
}
