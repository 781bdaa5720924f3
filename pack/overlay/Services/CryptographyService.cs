using System.Runtime.InteropServices;

namespace Cilica;

/// <summary>The host functions of <c>cilica-cryptography</c>. A negative result is an error number.</summary>
static unsafe class CryptographyService
{
    const string Library = "cilica.cryptography";

    [DllImport(Library, EntryPoint = "random")]
    public static extern long Random(Span<byte> buffer);

    [DllImport(Library, EntryPoint = "start_hash")]
    public static extern long StartHash(int algorithm, bool isKeyed, ReadOnlySpan<byte> key);

    [DllImport(Library, EntryPoint = "clone_hash")]
    public static extern long CloneHash(long hash);

    [DllImport(Library, EntryPoint = "update_hash")]
    public static extern long UpdateHash(long hash, ReadOnlySpan<byte> bytes);

    [DllImport(Library, EntryPoint = "read_hash")]
    public static extern long ReadHash(long hash, Span<byte> result);

    [DllImport(Library, EntryPoint = "reset_hash")]
    public static extern long ResetHash(long hash);

    [DllImport(Library, EntryPoint = "drop_hash")]
    public static extern long DropHash(long hash);

    /// <summary>The most bytes that one call is given, so that a program can be stopped soon.</summary>
    public const int MaxInput = 1 << 20;

    public static bool IsPresent => Native.HasLibrary(Library);
}
