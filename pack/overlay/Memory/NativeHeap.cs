// malloc and its kin. A block is a piece of a byte array that a handle pins.

using System.Runtime.InteropServices;

namespace Cilica;

[Overrides(typeof(Interop.Sys))]
static unsafe class NativeHeap
{
    const nuint DefaultAlignment = 16;

    /// <summary>What lies just before a block.</summary>
    struct Header
    {
        public nint Handle;
        public nuint Size;
    }

    public static void* Malloc(nuint size) => AlignedAlloc(DefaultAlignment, size);

    public static void* Calloc(nuint count, nuint size) =>
        Math.BigMul(count, size, out ulong total) == 0 ? Malloc((nuint)total) : null;

    public static void* Realloc(void* block, nuint size) => AlignedRealloc(block, DefaultAlignment, size);

    public static void Free(void* block) => AlignedFree(block);

    public static void* AlignedAlloc(nuint alignment, nuint size)
    {
        if (size > int.MaxValue || alignment > int.MaxValue) return null;
        byte[] store = NewStore(Math.Min(size + alignment + (nuint)sizeof(Header), int.MaxValue));
        nuint first = (nuint)Unsafe.AsPointer(ref MemoryMarshal.GetArrayDataReference(store)) + (nuint)sizeof(Header);
        var block = (Header*)((first + alignment - 1) & ~(alignment - 1));
        block[-1] = new() { Handle = Native.NewHandle(HandleKind.Pinned, store, null), Size = size };
        return block;
    }

    static byte[] NewStore(nuint size)
    {
        try
        {
            return new byte[size];
        }
        // The runtime waits for the finalizer thread by itself. Without one, this is a safe place to run them.
        catch (OutOfMemoryException) when (!Native.HasThreads())
        {
            GC.WaitForPendingFinalizers();
            return new byte[size];
        }
    }

    public static void* AlignedRealloc(void* block, nuint alignment, nuint size)
    {
        void* moved = AlignedAlloc(alignment, size);
        if (moved is null || block is null) return moved;
        NativeMemory.Copy(block, moved, Math.Min(size, ((Header*)block)[-1].Size));
        AlignedFree(block);
        return moved;
    }

    public static void AlignedFree(void* block)
    {
        if (block is not null) Native.FreeHandle(((Header*)block)[-1].Handle);
    }
}
