// Bulk moves. The library copies short runs of plain bytes itself.

namespace Cilica;

[Overrides(typeof(Buffer))]
static class BufferOverrides
{
    /// <summary>Up to this many bytes, a loop costs less than a call into the runtime.</summary>
    const nuint ShortMove = 64;

    public static void MemmoveInternal(ref byte destination, ref byte source, nuint size) =>
        Native.MoveBytes(ref destination, ref source, size);

    public static void ZeroMemoryInternal(ref byte destination, nuint size) => Native.ZeroBytes(ref destination, size);

    public static void BulkMoveWithWriteBarrier(ref byte destination, ref byte source, nuint size)
    {
        bool mustGoBackwards = (nuint)Unsafe.ByteOffset(ref source, ref destination) < size;
        if (size > ShortMove || mustGoBackwards)
        {
            Native.MoveReferences(ref destination, ref source, size);
            return;
        }
        // Every word goes through the write barrier, which does a plain word no harm.
        for (nuint at = 0; at < size; at += sizeof(long))
            Unsafe.As<byte, object>(ref Unsafe.Add(ref destination, at)) =
                Unsafe.As<byte, object>(ref Unsafe.Add(ref source, at));
    }
}
