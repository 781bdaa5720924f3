namespace Cilica;

/// <summary>Reads bytes of an assembly, and throws <see cref="BadImageFormatException"/> at their end.</summary>
unsafe struct BlobReader(byte* start, int length)
{
    public byte* Position = start;
    public int Remaining = length;

    public readonly byte Peek() => Remaining > 0 ? *Position : throw new BadImageFormatException();

    public byte* Take(int count)
    {
        if ((uint)count > (uint)Remaining) throw new BadImageFormatException();
        Remaining -= count;
        return (Position += count) - count;
    }

    public byte Byte() => *Take(1);
    public int UInt16() => *(ushort*)Take(2);
    public int Int32() => *(int*)Take(4);
    public nint Pointer() => *(nint*)Take(sizeof(nint));

    /// <summary>An unsigned number as ECMA-335 II.23.2 packs it.</summary>
    public int Compressed() => Byte() switch
    {
        < 0x80 and var small => small,
        < 0xC0 and var high => (high & 0x3F) << 8 | Byte(),
        var high => (high & 0x1F) << 24 | Byte() << 16 | Byte() << 8 | Byte(),
    };

    /// <summary>A number in groups of 7 bits, the lowest first.</summary>
    public int Varint()
    {
        int value = 0;
        for (int shift = 0; ; shift += 7)
        {
            byte group = Byte();
            value |= (group & 0x7F) << shift;
            if (group < 0x80) return value;
        }
    }

    public int TypeToken()
    {
        int coded = Compressed();
        return (int)((coded & 3) switch { 0 => Table.TypeDef, 1 => Table.TypeRef, _ => Table.TypeSpec }) << 24
            | coded >> 2;
    }

    /// <summary>A string of an attribute's arguments.</summary>
    public string? Text()
    {
        const byte Null = 0xFF;
        if (Peek() == Null)
        {
            Byte();
            return null;
        }
        int size = Compressed();
        return Native.DecodeUtf8(Take(size), size);
    }

    public readonly byte[] ToArray() => new ReadOnlySpan<byte>(Position, Remaining).ToArray();
}
