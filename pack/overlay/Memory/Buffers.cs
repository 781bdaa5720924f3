// Bulk moves. The library copies short runs of plain bytes itself.

namespace Cilica;

[Overrides(typeof(Buffer))]
static class BufferOverrides
{
    /// <summary>Up to this many bytes, a loop costs less than a call into the runtime.</summary>
    const nuint ShortMove = 160;

    /// <summary>The runtime cannot be stopped while it moves or clears, so it is given at most this much at once.</summary>
    const nuint Slice = 32 << 10;

    public static void MemmoveInternal(ref byte destination, ref byte source, nuint size)
    {
        if (size <= Slice) Native.MoveBytes(ref destination, ref source, size);
        else MoveInSlices(ref destination, ref source, size, hasReferences: false);
    }

    public static void ZeroMemoryInternal(ref byte destination, nuint size)
    {
        for (; size > Slice; size -= Slice) Native.ZeroBytes(ref Unsafe.Add(ref destination, size - Slice), Slice);
        Native.ZeroBytes(ref destination, size);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MoveInSlices(ref byte destination, ref byte source, nuint size, bool hasReferences)
    {
        bool mustGoBackwards = (nuint)Unsafe.ByteOffset(ref source, ref destination) < size;
        for (nuint done = 0, length; done < size; done += length)
        {
            length = size - done < Slice ? size - done : Slice;
            nuint at = mustGoBackwards ? size - done - length : done;
            if (hasReferences) Native.MoveReferences(ref Unsafe.Add(ref destination, at), ref Unsafe.Add(ref source, at), length);
            else Native.MoveBytes(ref Unsafe.Add(ref destination, at), ref Unsafe.Add(ref source, at), length);
        }
    }

    public static void BulkMoveWithWriteBarrier(ref byte destination, ref byte source, nuint size)
    {
        if (size > ShortMove)
        {
            if (size <= Slice) Native.MoveReferences(ref destination, ref source, size);
            else MoveInSlices(ref destination, ref source, size, hasReferences: true);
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
