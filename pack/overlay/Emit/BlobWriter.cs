namespace Cilica;

/// <summary>Writes what <see cref="BlobReader"/> reads.</summary>
struct BlobWriter(int capacity)
{
    byte[] bytes = new byte[capacity];
    int length;

    public readonly Span<byte> Written => bytes.AsSpan(0, length);

    public void Bytes(ReadOnlySpan<byte> added)
    {
        if (length + added.Length > bytes.Length) Array.Resize(ref bytes, 2 * (length + added.Length));
        added.CopyTo(bytes.AsSpan(length));
        length += added.Length;
    }

    public void Byte(int value) => Bytes([(byte)value]);

    public unsafe void Int32(int value) => Bytes(new(&value, sizeof(int)));

    public void Compressed(int value) => Bytes(value switch
    {
        < 0x80 => [(byte)value],
        < 0x4000 => [(byte)(0x80 | value >> 8), (byte)value],
        _ => [(byte)(0xC0 | value >> 24), (byte)(value >> 16), (byte)(value >> 8), (byte)value],
    });

    public void TypeToken(int token) =>
        Compressed((token & 0xFFFFFF) << 2 | (Table)(token >> 24) switch { Table.TypeDef => 0, Table.TypeRef => 1, _ => 2 });

    /// <summary>
    /// Starts a method's body (ECMA-335 II.25.4). If it has clauses, a section with them must follow.
    /// </summary>
    public static BlobWriter ForBody(ReadOnlySpan<byte> code, int maxStack, bool initLocals, int locals, bool hasClauses)
    {
        const int FatHeader = 0x3003, MoreSections = 0x08, InitLocals = 0x10;
        var body = new BlobWriter(16 + code.Length);
        body.Int32(FatHeader | (hasClauses ? MoreSections : 0) | (initLocals ? InitLocals : 0)
            | Math.Min(maxStack, ushort.MaxValue) << 16);
        body.Int32(code.Length);
        body.Int32(locals);
        body.Bytes(code);
        body.Bytes("\0\0\0"u8[..(-code.Length & 3)]);
        return body;
    }

    /// <summary>Each clause then takes six calls of <see cref="Int32"/>.</summary>
    public void StartClauses(int count)
    {
        const int FatClauses = 0x41, ClauseSize = 24;
        Int32(FatClauses | 4 + ClauseSize * count << 8);
    }
}
