using System.Runtime.CompilerServices;

namespace Cilica.Devices;

/// <summary>A block of 32-bit device registers. Each access is made exactly once, in program order.</summary>
public readonly unsafe struct MappedRegisters
{
    readonly byte* start;

    /// <summary>Maps <paramref name="length"/> bytes at a physical address among the board's devices.</summary>
    public MappedRegisters(ulong address, int length)
    {
        Host.Require(nameof(MappedRegisters));
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(length);
        if (address % 4 != 0 || length % 4 != 0)
            throw new ArgumentException("The address and the length must be multiples of 4.");
        start = (byte*)Host.MapRegisters(address, (ulong)length);
        if (start == null)
            throw new PlatformNotSupportedException($"This board has no registers at 0x{address:X}.");
        Length = length;
    }

    public int Length { get; }

    /// <summary>The register at a byte offset, which is a multiple of 4.</summary>
    public uint this[int offset]
    {
        get => Volatile.Read(ref *At(offset));
        set => Volatile.Write(ref *At(offset), value);
    }

    /// <summary>For an offset that a driver knows to be valid.</summary>
    internal void WriteUnchecked(int offset, uint value) => Volatile.Write(ref *(uint*)(start + (uint)offset), value);

    /// <summary>Makes the writes in the kernel, where no interpreter, compiler, collector or other thread can come between them.</summary>
    internal void WriteTogether(ReadOnlySpan<(uint Offset, uint Value)> writes)
    {
        if (!Host.WriteRegisters((ulong)start, writes))
            throw new ArgumentException("There are too many writes, or one is at no register.", nameof(writes));
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    uint* At(int offset)
    {
        if ((uint)offset >= (uint)Length || (offset & 3) != 0)
            ThrowBadOffset(offset);
        return (uint*)(start + (uint)offset);
    }

    static void ThrowBadOffset(int offset) =>
        throw new ArgumentOutOfRangeException(nameof(offset), offset, "The offset is not that of a mapped register.");
}
