// Bulk moves. The library copies short runs of plain bytes itself.

namespace Cilica;

[Overrides(typeof(Buffer))]
static class BufferOverrides
{
    /// <summary>Up to this many bytes, a loop costs less than a call into the runtime.</summary>
    const nuint ShortMove = 160;

    public static void MemmoveInternal(ref byte destination, ref byte source, nuint size) =>
        Native.MoveBytes(ref destination, ref source, size);

    public static void ZeroMemoryInternal(ref byte destination, nuint size) => Native.ZeroBytes(ref destination, size);

    public static void BulkMoveWithWriteBarrier(ref byte destination, ref byte source, nuint size)
    {
        if (size > ShortMove)
        {
            Native.MoveReferences(ref destination, ref source, size);
            return;
        }
        bool mustGoBackwards = (nuint)Unsafe.ByteOffset(ref source, ref destination) < size;
        (nint at, nint step) = mustGoBackwards ? ((nint)size - sizeof(long), -sizeof(long)) : (0, sizeof(long));
        // Every word goes through the write barrier, which does a plain word no harm.
        for (; (nuint)at < size; at += step)
            Unsafe.As<byte, object>(ref Unsafe.Add(ref destination, at)) =
                Unsafe.As<byte, object>(ref Unsafe.Add(ref source, at));
    }
}
