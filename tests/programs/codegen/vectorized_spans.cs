// The library's vectorized searches and conversions, at every length around a vector's, against plain loops.
using System;
using System.Linq;
using System.Numerics;
using System.Text;

static class Program
{
    static int checks;

    static void Expect<T>(T actual, T expected, string what, int length)
    {
        checks++;
        if (!actual!.Equals(expected)) Console.WriteLine($"{what} of {length}: {actual}, not {expected}");
    }

    static void Search<T>(int length, int at) where T : struct, IBinaryInteger<T>
    {
        T one = T.One, mark = T.CreateTruncating(100), absent = T.CreateTruncating(50);
        T[] plain = new T[length], marked = new T[length];
        plain.AsSpan().Fill(one);
        plain.CopyTo(marked, 0);
        marked[at] = mark;
        Span<T> span = marked;
        Expect(span.IndexOf(mark), at, "IndexOf", length);
        Expect(span.LastIndexOf(mark), at, "LastIndexOf", length);
        Expect(span.Contains(absent), false, "Contains", length);
        Expect(span.IndexOfAny(absent, mark), at, "IndexOfAny", length);
        Expect(span.IndexOfAnyExcept(one), at, "IndexOfAnyExcept", length);
        Expect(span.IndexOfAnyInRange(absent, mark), at, "IndexOfAnyInRange", length);
        Expect(span.Count(one), length - 1, "Count", length);
        Expect(span.SequenceEqual(plain), false, "SequenceEqual", length);
        Expect(span.SequenceCompareTo(plain) > 0, true, "SequenceCompareTo", length);
        Expect(span.CommonPrefixLength(plain), at, "CommonPrefixLength", length);
        span.Reverse();
        Expect(span.IndexOf(mark), length - 1 - at, "Reverse", length);
        span.Replace(mark, one);
        Expect(span.SequenceEqual(plain), true, "Replace", length);
    }

    static void Text(int length, int at)
    {
        string ascii = string.Concat(Enumerable.Range(0, length).Select(i => (char)('a' + i % 26)));
        string accented = ascii[..at] + "é" + ascii[(at + 1)..];
        Expect(Encoding.UTF8.GetByteCount(accented), length + 1, "GetByteCount", length);
        Expect(Encoding.UTF8.GetString(Encoding.UTF8.GetBytes(ascii)), ascii, "UTF-8", length);
        Expect(Encoding.UTF8.GetString(Encoding.UTF8.GetBytes(accented)), accented, "UTF-8", length);
        Expect(Encoding.Latin1.GetString(Encoding.Latin1.GetBytes(accented)), accented, "Latin-1", length);
        Expect(Ascii.IsValid(accented), false, "IsValid", length);
        Expect(Ascii.EqualsIgnoreCase(ascii, ascii.ToUpperInvariant()), true, "EqualsIgnoreCase", length);
        Expect(ascii.Equals(ascii.ToUpperInvariant(), StringComparison.OrdinalIgnoreCase), true, "OrdinalIgnoreCase", length);
        Expect((accented + "!").IndexOf(accented[at..] + "!", StringComparison.Ordinal), at, "IndexOf a string", length);
        Expect((ascii + "Zq!").IndexOf("zQ!", StringComparison.OrdinalIgnoreCase), length, "IndexOf in any case", length);
        Expect(accented.Split('é')[0], ascii[..at], "Split", length);
        Expect(accented.Replace('é', ascii[at]), ascii, "Replace", length);
        Expect(Encoding.ASCII.GetString(Convert.FromBase64String(Convert.ToBase64String(Encoding.ASCII.GetBytes(ascii)))), ascii, "Base64", length);
        Expect(Encoding.ASCII.GetString(Convert.FromHexString(Convert.ToHexString(Encoding.ASCII.GetBytes(ascii)))), ascii, "hex", length);
        int[] numbers = Enumerable.Range(-at, length).ToArray();
        Expect((numbers.Sum(), numbers.Min(), numbers.Max()), (length * (length - 1) / 2 - at * length, -at, length - 1 - at), "LINQ", length);
    }

    static void Main()
    {
        foreach (int length in new[] { 1, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 70 })
            foreach (int at in new[] { 0, length / 2, length - 1 })
            {
                Search<byte>(length, at); Search<char>(length, at); Search<int>(length, at); Search<long>(length, at);
                Text(length, at);
            }
        Console.WriteLine($"{checks} checks");
    }
}
