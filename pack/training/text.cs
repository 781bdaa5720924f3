// Strings, encodings, and the formatting and parsing of the library's own values.
#nullable enable
using System;
using System.Buffers;
using System.Buffers.Binary;
using System.Buffers.Text;
using System.Globalization;
using System.Net;
using System.Text;
using System.Web;

var line = "  Pump 7, north hall: 18.25 kPa; état=OK; naïve ünïcödé — 😀  ";
var page = new StringBuilder().Insert(0, line, 40).ToString();
foreach (var text in new[] { line, page, "ok", "", new string('a', 300) })
{
    Use(text.Trim(), text.TrimStart('P', ' '), text.TrimEnd(), text.Trim(' '), text.ToUpperInvariant(), text.ToLowerInvariant());
    Use(text.ToUpper(), text.ToLower(), text.PadLeft(90), text.PadRight(90, '.'), text.Replace("hall", "yard"), text.Replace(',', ';'));
    Use(text.Split(' '), text.Split([',', ';'], StringSplitOptions.RemoveEmptyEntries | StringSplitOptions.TrimEntries), text.Split(": "));
    Use(text.IndexOf('k'), text.LastIndexOf('k'), text.IndexOfAny(['x', 'y']), text.IndexOfAny(['x', 'y', 'z']), text.IndexOfAny(['v', 'w', 'x', 'y', 'z', 'q']));
    Use(text.Insert(0, "a").Remove(0, 1), text.Contains("north"), text.Contains('q'), text.ReplaceLineEndings(), text.ToCharArray());
    Use(string.Join(", ", text.Split(',')), string.Join('/', 1, text, 2.5), string.Concat(text, text, text, text, text), text + 1 + text + 'c');
    foreach (var comparison in Enum.GetValues<StringComparison>())
    {
        Use(text.IndexOf("KPA", comparison), text.LastIndexOf("pump", comparison), text.StartsWith("  p", comparison), text.EndsWith("k", comparison));
        Use(string.Compare(text, line, comparison), text.Equals(line.ToUpperInvariant(), comparison), text.GetHashCode(comparison));
        Use(text.Replace("PUMP", "fan", comparison), StringComparer.FromComparison(comparison).Compare(text, page));
    }
    foreach (var letter in text)
        Use(char.IsLetter(letter), char.IsDigit(letter), char.IsWhiteSpace(letter), char.ToUpper(letter), char.IsPunctuation(letter), char.ToLowerInvariant(letter));
    foreach (var rune in text.EnumerateRunes()) Use(Rune.IsLetterOrDigit(rune), rune.ToString());
    foreach (var range in text.AsSpan().Split(' ')) Use(text.AsSpan(range).Trim().SequenceEqual("hall"));
    foreach (var set in new[] { "<>", "aeiou", "0123456789", " \t\r\n,.;:!?", "éü—abcdef" })
        Use(text.AsSpan().IndexOfAny(SearchValues.Create(set)), text.AsSpan().IndexOfAnyExcept(SearchValues.Create(set)));
    Use(text.AsSpan().Count(' '), text.AsSpan().CommonPrefixLength(line), Ascii.IsValid(text), string.IsNullOrWhiteSpace(text));
    foreach (var encoding in new[] { Encoding.UTF8, Encoding.ASCII, Encoding.Latin1, Encoding.Unicode, Encoding.BigEndianUnicode })
        Use(encoding.GetString(encoding.GetBytes(text)), encoding.GetByteCount(text), encoding.GetChars(encoding.GetBytes(text.ToCharArray())));
    var bytes = Encoding.UTF8.GetBytes(text);
    Use(Convert.FromBase64String(Convert.ToBase64String(bytes)), Convert.FromHexString(Convert.ToHexStringLower(bytes)), BitConverter.ToString(bytes));
    Use(Base64Url.DecodeFromChars(Base64Url.EncodeToString(bytes)), bytes.AsSpan().IndexOf("kPa"u8), bytes.AsSpan().IndexOfAny((byte)';', (byte)'='));
    Use(Uri.UnescapeDataString(Uri.EscapeDataString(text)), WebUtility.HtmlDecode(WebUtility.HtmlEncode(text + "<&>")));
    Use(WebUtility.UrlDecode(WebUtility.UrlEncode(text)), HttpUtility.ParseQueryString("a=1&b=" + HttpUtility.UrlEncode(text))["b"]);

    var builder = new StringBuilder().Append(text).Append(' ', 3).Append(42).Append(4.5).Append(7L).Append(1.5m).Append(true).AppendLine(text);
    builder.AppendFormat("{0,8:F2} {1:X4} {2}", 1.5, 255, text).Append($"{text}: {3,5} {2.5:G4}").AppendJoin(',', 1, 2).Insert(3, 'x');
    Use(builder.Replace("hall", "h").Replace('a', 'b').Remove(1, 2)[4], builder.ToString(1, 3), builder.Clear().ToString());
}

Span<byte> utf8 = stackalloc byte[80];
foreach (var number in new[] { 0, 7, -1234.5678, 1e-7, 123456789.125, 1.0 / 3 })
{
    foreach (var format in new[] { null, "G", "F2", "N1", "E3", "P0", "C", "0.###", "#,##0.00", "G17" })
    {
        Use(number.ToString(format), ((float)number).ToString(format), ((decimal)number).ToString(format), ((int)number).ToString(format));
        Use(((long)number).ToString(format, CultureInfo.InvariantCulture), string.Format("{0:" + format + "}|{1,6}", number, (int)number));
    }
    var (whole, digits) = ((int)number, number.ToString(CultureInfo.InvariantCulture));
    Use($"{number} {number:F3} {whole} {whole:D6} {whole:x} {(long)whole,12} {(uint)whole} {(ulong)whole} {(byte)whole:X2} {(short)whole} {(float)number} {(decimal)number}");
    Use(double.Parse(digits), float.Parse(digits), decimal.Parse(digits, NumberStyles.Float), double.TryParse(digits, NumberStyles.Any, null, out _));
    Use(int.Parse($"{whole}"), long.Parse($"{whole}"), uint.TryParse(digits, out _), int.TryParse(digits, out _), byte.TryParse("17", out _), ulong.Parse("17"));
    Use(int.Parse($"{whole:x}", NumberStyles.HexNumber), Convert.ToString(whole, 2), Convert.ToInt64("ff", 16), Convert.ToInt32(number), bool.Parse("true"));
    Use(Convert.ChangeType(digits, typeof(double)), Convert.ToDecimal(whole), Convert.ToString(number), ((Int128)whole * long.MaxValue).ToString());
    Use(Utf8Formatter.TryFormat(number, utf8, out var length), Utf8Parser.TryParse(utf8[..length], out double _, out _), double.Parse(utf8[..length]));
    Use(whole.TryFormat(utf8, out length), Utf8Parser.TryParse(utf8[..length], out int _, out _), BinaryPrimitives.ReadInt32BigEndian(utf8));
}

foreach (var days in new[] { 0, 45.3, 20_000.71 })
{
    var (time, span) = (DateTime.UnixEpoch.AddDays(days), TimeSpan.FromHours(days));
    var local = new DateTimeOffset(time).ToOffset(TimeSpan.FromHours(2));
    foreach (var format in new[] { null, "O", "R", "s", "u", "d", "yyyy-MM-dd HH:mm:ss.fff", "dd MMM yyyy" })
    {
        Use(DateTime.Parse(time.ToString(format)), DateTimeOffset.Parse(local.ToString(format)));
        Use(DateTime.TryParseExact(time.ToString(format), format ?? "G", null, DateTimeStyles.None, out _));
    }
    Use(TimeSpan.Parse(span.ToString()), span.ToString(@"hh\:mm\:ss"), span.ToString("g"), $"{time} {local:O} {span}", DateTime.Now, DateTimeOffset.UtcNow);
    Use(time.AddMonths(5).AddYears(1).Date, time.Year, time.Month, time.Day, time.DayOfYear, local.ToUnixTimeMilliseconds(), ISOWeek.GetWeekOfYear(time));
    Use(DateOnly.Parse(DateOnly.FromDateTime(time).ToString()), TimeOnly.Parse(TimeOnly.FromDateTime(time).ToString()), time.ToLocalTime().ToUniversalTime());
    Use(Enum.Parse<DateTimeKind>(time.Kind.ToString()), Enum.TryParse("utc", true, out DateTimeKind _), $"{time.Kind}", Enum.IsDefined(time.Kind));
    Use(Enum.Parse(typeof(NumberStyles), (NumberStyles.AllowExponent | NumberStyles.AllowThousands).ToString()), Enum.GetNames<DateTimeKind>());
    Use(Guid.Parse(Guid.NewGuid().ToString()), Guid.Parse(Guid.NewGuid().ToString("N")), Version.Parse("1.2.3").ToString());
    Use(IPAddress.Parse("192.0.2.7").ToString(), IPAddress.Parse("2001:db8::7").ToString(), IPEndPoint.Parse("192.0.2.7:80").ToString());
    var address = new Uri(new Uri("https://user@Example.org:8443/a/b/../c%20d/?x=1&y=é#top"), $"../e/{days}?z=2");
    Use(address.Host, address.Port, address.AbsolutePath, address.Query, address.AbsoluteUri, address.Segments, address.ToString(), new UriBuilder(address).Uri);
}

static void Use(params ReadOnlySpan<object?> values)
{
}
