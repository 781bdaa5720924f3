// Reading and writing bytes and text.

using System.Diagnostics;
using System.Runtime.InteropServices;
using System.Text;

namespace System.IO.Ports;

public partial class SerialPort
{
    public Encoding Encoding { get; set => field = value ?? throw new ArgumentNullException(nameof(Encoding)); } = Encoding.ASCII;

    public string NewLine
    {
        get;
        set
        {
            ArgumentException.ThrowIfNullOrEmpty(value, nameof(NewLine));
            field = value;
        }
    } = "\n";

    public int Read(byte[] buffer, int offset, int count) => Opened.Read(buffer, offset, count);

    public int ReadByte() => Opened.ReadByte();

    public int ReadChar() => ReadText(text => text.Length > 0) is [char only] ? only : throw TooWide();

    public int Read(char[] buffer, int offset, int count)
    {
        ArgumentNullException.ThrowIfNull(buffer);
        Span<char> room = buffer.AsSpan(offset, count);
        if (Opened is not null && room.IsEmpty)
            return 0;
        string first = ReadText(text => text.Length > 0);
        if (first.Length > count)
            throw TooWide();
        string whole = first + ReadWholeCharacters(count - first.Length);
        whole.CopyTo(room);
        return whole.Length;
    }

    public string ReadExisting() => ReadWholeCharacters(int.MaxValue);

    public string ReadLine() => ReadTo(NewLine);

    public string ReadTo(string value)
    {
        ArgumentException.ThrowIfNullOrEmpty(value);
        return ReadText(text => text.EndsWith(value))[..^value.Length];
    }

    public void Write(byte[] buffer, int offset, int count) => Opened.Write(buffer, offset, count);

    public void Write(char[] buffer, int offset, int count) => Opened.Write(Encoding.GetBytes(buffer, offset, count));

    public void Write(string text) => Opened.Write(Encoding.GetBytes(text));

    public void WriteLine(string text) => Write(text + NewLine);

    /// <summary>Decodes byte by byte until the text is complete. After a time-out, the next read starts from the same byte.</summary>
    string ReadText(Func<ReadOnlySpan<char>, bool> isComplete)
    {
        var (source, decoder, start) = (Opened, Encoding.GetDecoder(), Stopwatch.GetTimestamp());
        var (bytes, text) = (new List<byte>(), new List<char>());
        Span<byte> next = stackalloc byte[1];
        Span<char> decoded = stackalloc char[Encoding.GetMaxCharCount(1)];
        try
        {
            while (!isComplete(CollectionsMarshal.AsSpan(text)))
            {
                source.Read(next, start, source.ReadTimeout);
                bytes.Add(next[0]);
                text.AddRange(decoded[..decoder.GetChars(next, decoded, flush: false)]);
            }
        }
        catch (TimeoutException)
        {
            source.Unread(CollectionsMarshal.AsSpan(bytes));
            throw;
        }
        return new string(CollectionsMarshal.AsSpan(text));
    }

    /// <summary>Does not wait. The bytes of a character that has not arrived whole stay for the next read.</summary>
    string ReadWholeCharacters(int most)
    {
        var (source, decoder, text, used) = (Opened, Encoding.GetDecoder(), new StringBuilder(), 0);
        var bytes = new byte[source.BytesToRead];
        int length = source.ReadAvailable(bytes);
        Span<char> decoded = stackalloc char[Encoding.GetMaxCharCount(1)];
        for (int index = 0; index < length; index++)
        {
            int count = decoder.GetChars(bytes.AsSpan(index, 1), decoded, flush: false);
            if (count > most - text.Length)
                break;
            text.Append(decoded[..count]);
            used = count > 0 ? index + 1 : used;
        }
        source.Unread(bytes.AsSpan(used..length));
        return text.ToString();
    }

    static ArgumentException TooWide() => new("The next character takes more room than there is.");
}
