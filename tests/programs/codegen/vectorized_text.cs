// Base64, hexadecimal and sets of characters, at every length around a vector's, whole and with one bad character.
// test always jit: each tier has its own vector operations
using System.Buffers;
using System.Buffers.Binary;
using System.Buffers.Text;
using System.Text;

var random = new Random(20);
Dictionary<string, int> digests = [];
// Some of these have an ASCII character as their low byte, or would be one if narrowed without saturation.
const string Strangers = "\0 !@`{~\u007F\u0080\u00C1\u00FF\u0100\u0141\u8041\uFF41\uFFFF";

for (int length = 0; length <= 100; length++)
{
    byte[] bytes = new byte[length];
    random.NextBytes(bytes);
    string base64 = Convert.ToBase64String(bytes), hex = Convert.ToHexString(bytes), url = Base64Url.EncodeToString(bytes);
    Note("encode", base64 + hex + url + Convert.ToHexStringLower(bytes));
    foreach (bool isDamaged in (bool[])[false, true])
    {
        byte[] decoded = new byte[length + 3];
        string[] texts = [.. new[] { base64, hex, url }.Select(text => isDamaged ? Damage(text) : text)];
        var status = Base64.DecodeFromUtf8(Encoding.Latin1.GetBytes(texts[0]), decoded, out int read, out int written);
        Note("base64", $"{status} {read} {string.Join(',', decoded[..written])}");
        status = Convert.FromHexString(texts[1], decoded, out read, out written);
        Note("hex", $"{status} {string.Join(',', decoded[..written])}");
        status = Base64Url.DecodeFromChars(texts[2], decoded, out read, out written);
        Note("url", $"{status} {read} {string.Join(',', decoded[..written])}");
    }
    int[] words = [.. bytes.Select(value => value * 0x01020305)];
    BinaryPrimitives.ReverseEndianness(words, words);
    Note("endianness", string.Join(',', words));
}

foreach (string set in (string[])["<>&\"'\\/{}", "\0aeiouAEIOU", "abcdefxyzABCDEF0189", "A0z!~\u007Fq\u00C1\u0141é", "\0A0z!~\u8041é"])
{
    SearchValues<char> characters = SearchValues.Create(set);
    SearchValues<byte> bytes = SearchValues.Create(Encoding.Latin1.GetBytes(set));
    for (int length = 1; length <= 70; length++)
    foreach (string text in (string[])[Damage(new string('m', length), set), Damage(Damage(new string('m', length))), Damage(new string(set[1], length))])
    {
        ReadOnlySpan<char> wide = text;
        ReadOnlySpan<byte> narrow = Encoding.Latin1.GetBytes(text);
        Note("characters", $"{wide.IndexOfAny(characters)} {wide.LastIndexOfAny(characters)} {wide.ContainsAny(characters)} {wide.IndexOfAny(set)}");
        Note("other characters", $"{wide.IndexOfAnyExcept(characters)} {wide.LastIndexOfAnyExcept(characters)}");
        Note("bytes", $"{narrow.IndexOfAny(bytes)} {narrow.LastIndexOfAny(bytes)} {narrow.IndexOfAnyExcept(bytes)} {narrow.LastIndexOfAnyExcept(bytes)}");
    }
}

SearchValues<string> names = SearchValues.Create(["pump", "valve", "fan", "A\0"], StringComparison.OrdinalIgnoreCase);
for (int length = 0; length <= 40; length++) Note("strings", $"{(Damage(new string('.', length)) + "VALVE").AsSpan().IndexOfAny(names)}");

foreach (var (what, digest) in digests) Console.WriteLine($"{what}: {digest}");

void Note(string what, string result) =>
    digests[what] = result.Aggregate(digests.GetValueOrDefault(what), (digest, unit) => digest * 31 + unit);

string Damage(string text, string with = Strangers)
{
    int at = random.Next(text.Length);
    return text == "" ? text : text[..at] + with[random.Next(with.Length)] + text[(at + 1)..];
}
