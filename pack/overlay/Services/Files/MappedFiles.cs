// Memory-mapped files. There is no paging, so a view is a copy, and cannot write back.

extern alias System_IO_MemoryMappedFiles;

using System.Runtime.InteropServices;
using Microsoft.Win32.SafeHandles;
using Mapping = System_IO_MemoryMappedFiles::Interop.Sys;

namespace Cilica;

[Overrides(typeof(Mapping))]
static unsafe class MappedFileOverrides
{
    const int PageSize = 4096;

    public static nint MMap(nint address, ulong length, Mapping.MemoryMappedProtections protections,
        Mapping.MemoryMappedFlags flags, SafeFileHandle handle, long offset)
    {
        bool hasFile = (flags & Mapping.MemoryMappedFlags.MAP_ANONYMOUS) == 0;
        if (hasFile && (flags & Mapping.MemoryMappedFlags.MAP_SHARED) != 0
            && (protections & Mapping.MemoryMappedProtections.PROT_WRITE) != 0)
            throw Unsupported.Because("A view of a file can be for reading, or copy on write.");
        var view = (byte*)NativeMemory.AlignedAlloc((nuint)length, PageSize);
        if (!hasFile || OpenFileOverrides.PRead(handle, view, (int)length, offset) >= 0) return (nint)view;
        NativeMemory.AlignedFree(view);
        return 0;
    }

    public static int MUnmap(nint address, ulong length)
    {
        NativeMemory.AlignedFree((void*)address);
        return 0;
    }

    public static int MSync(nint address, ulong length, Mapping.MemoryMappedSyncFlags flags) => 0;
    public static int MAdvise(nint address, ulong length, Mapping.MemoryAdvice advice) => 0;

    /// <summary>This assembly asks only for the size of a page.</summary>
    public static long SysConf(Mapping.SysConfName name) => PageSize;
}
