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

    [DllImport(Library, EntryPoint = "pbkdf2")]
    public static extern long Pbkdf2(
        int algorithm, ReadOnlySpan<byte> password, ReadOnlySpan<byte> salt, uint iterations, Span<byte> key);

    [DllImport(Library, EntryPoint = "start_cipher")]
    public static extern long StartCipher(
        uint algorithm, bool isEncrypting, ReadOnlySpan<byte> key, ReadOnlySpan<byte> iv);

    [DllImport(Library, EntryPoint = "transform")]
    public static extern long Transform(long cipher, Span<byte> bytes);

    [DllImport(Library, EntryPoint = "restart_cipher")]
    public static extern long RestartCipher(long cipher, ReadOnlySpan<byte> iv);

    [DllImport(Library, EntryPoint = "drop_cipher")]
    public static extern long DropCipher(long cipher);

    [DllImport(Library, EntryPoint = "import_aead_key")]
    public static extern long ImportAeadKey(bool isAes, ReadOnlySpan<byte> key);

    [DllImport(Library, EntryPoint = "seal")]
    public static extern long Seal(
        long key, ReadOnlySpan<byte> nonce, ReadOnlySpan<byte> associated, Span<byte> bytes, Span<byte> tag);

    [DllImport(Library, EntryPoint = "open")]
    public static extern long Open(
        long key, ReadOnlySpan<byte> nonce, ReadOnlySpan<byte> associated, Span<byte> bytes, ReadOnlySpan<byte> tag);

    [DllImport(Library, EntryPoint = "drop_aead_key")]
    public static extern long DropAeadKey(long key);

    [DllImport(Library, EntryPoint = "find_prime")]
    public static extern long FindPrime(uint keyBits, Span<byte> prime);

    [DllImport(Library, EntryPoint = "make_rsa_key")]
    public static extern long MakeRsaKey(ReadOnlySpan<byte> p, ReadOnlySpan<byte> q);

    [DllImport(Library, EntryPoint = "import_rsa_key")]
    public static extern long ImportRsaKey(uint width, ReadOnlySpan<byte> numbers);

    [DllImport(Library, EntryPoint = "export_rsa_key")]
    public static extern long ExportRsaKey(long key, Span<byte> numbers);

    [DllImport(Library, EntryPoint = "rsa_sign")]
    public static extern long RsaSign(
        long key, bool isPss, int algorithm, ReadOnlySpan<byte> hash, Span<byte> signature);

    [DllImport(Library, EntryPoint = "rsa_verify")]
    public static extern long RsaVerify(
        long key, bool isPss, int algorithm, ReadOnlySpan<byte> hash, ReadOnlySpan<byte> signature);

    [DllImport(Library, EntryPoint = "rsa_encrypt")]
    public static extern long RsaEncrypt(long key, int oaepHash, ReadOnlySpan<byte> message, Span<byte> result);

    [DllImport(Library, EntryPoint = "rsa_decrypt")]
    public static extern long RsaDecrypt(long key, int oaepHash, ReadOnlySpan<byte> message, Span<byte> result);

    [DllImport(Library, EntryPoint = "drop_rsa_key")]
    public static extern long DropRsaKey(long key);

    [DllImport(Library, EntryPoint = "make_curve_key")]
    public static extern long MakeCurveKey(uint bits);

    [DllImport(Library, EntryPoint = "import_curve_key")]
    public static extern long ImportCurveKey(uint bits, ReadOnlySpan<byte> point, ReadOnlySpan<byte> secret);

    [DllImport(Library, EntryPoint = "export_point")]
    public static extern long ExportPoint(long key, Span<byte> point);

    [DllImport(Library, EntryPoint = "export_secret")]
    public static extern long ExportSecret(long key, Span<byte> secret);

    [DllImport(Library, EntryPoint = "ecdsa_sign")]
    public static extern long EcdsaSign(long key, ReadOnlySpan<byte> hash, Span<byte> signature);

    [DllImport(Library, EntryPoint = "ecdsa_verify")]
    public static extern long EcdsaVerify(long key, ReadOnlySpan<byte> hash, ReadOnlySpan<byte> signature);

    [DllImport(Library, EntryPoint = "agree")]
    public static extern long Agree(long key, ReadOnlySpan<byte> peerPoint, Span<byte> secret);

    [DllImport(Library, EntryPoint = "drop_curve_key")]
    public static extern long DropCurveKey(long key);

    /// <summary>The most bytes that one call is given, so that a program can be stopped soon.</summary>
    public const int MaxInput = 1 << 20;

    public static bool IsPresent => Native.HasLibrary(Library);
}
