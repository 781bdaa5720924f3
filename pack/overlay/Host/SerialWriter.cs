using System.IO;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Cilica;

/// <summary>
/// An output of the console, in UTF-8. It has no buffer, so the two outputs stay in order and nothing is lost in a
/// crash. Each call makes one write, so threads do not mix their lines.
/// </summary>
sealed class SerialWriter(OutputStream stream) : TextWriter
{
    /// <summary>The first half of a surrogate pair that ended the last write.</summary>
    int pending;

    public override Encoding Encoding => Encoding.Default;

    public override void Write(char value) => Send(ref value, 1, false);
    public override void Write(string? value) => Send(ref (value ??= "")._firstChar, value._stringLength, false);
    public override void Write(ReadOnlySpan<char> buffer) => Send(ref buffer._reference, buffer._length, false);

    public override void Write(char[] buffer, int index, int count) => Write(Slice(buffer, index, count));

    public override void WriteLine() => WriteLine("");
    public override void WriteLine(char value) => Send(ref value, 1, true);
    public override void WriteLine(string? value) => Send(ref (value ??= "")._firstChar, value._stringLength, true);
    public override void WriteLine(ReadOnlySpan<char> buffer) => Send(ref buffer._reference, buffer._length, true);
    public override void WriteLine(char[]? buffer) => WriteLine(buffer.AsSpan());
    public override void WriteLine(char[] buffer, int index, int count) => WriteLine(Slice(buffer, index, count));
    public override void WriteLine(StringBuilder? value) => WriteLine(value?.ToString());
    public override void WriteLine(bool value) => WriteLine(value ? "True" : "False");
    public override void WriteLine(int value) => WriteLine(value.ToString());
    public override void WriteLine(uint value) => WriteLine(value.ToString());
    public override void WriteLine(long value) => WriteLine(value.ToString());
    public override void WriteLine(ulong value) => WriteLine(value.ToString());
    public override void WriteLine(float value) => WriteLine(value.ToString());
    public override void WriteLine(double value) => WriteLine(value.ToString());
    public override void WriteLine(decimal value) => WriteLine(value.ToString());

    public override Task WriteAsync(char value) => Complete([value], false);
    public override Task WriteAsync(string? value) => Complete(value, false);

    public override Task WriteAsync(char[] buffer, int index, int count) =>
        Complete(Slice(buffer, index, count), false);

    public override Task WriteAsync(ReadOnlyMemory<char> buffer, CancellationToken token = default) =>
        Complete(buffer.Span, false, token);

    public override Task WriteLineAsync() => Complete("", true);
    public override Task WriteLineAsync(char value) => Complete([value], true);
    public override Task WriteLineAsync(string? value) => Complete(value, true);

    public override Task WriteLineAsync(char[] buffer, int index, int count) =>
        Complete(Slice(buffer, index, count), true);

    public override Task WriteLineAsync(ReadOnlyMemory<char> buffer, CancellationToken token = default) =>
        Complete(buffer.Span, true, token);

    public override Task FlushAsync() => Task.CompletedTask;

    Task Complete(ReadOnlySpan<char> text, bool endLine, CancellationToken token = default)
    {
        if (token.IsCancellationRequested) return Task.FromCanceled(token);
        Send(ref text._reference, text._length, endLine);
        return Task.CompletedTask;
    }

    static ReadOnlySpan<char> Slice(char[] buffer, int index, int count)
    {
        ArgumentNullException.ThrowIfNull(buffer);
        return buffer.AsSpan(index, count);
    }

    void Send(ref char text, int length, bool endLine)
    {
        bool isPlain = endLine
            ? (object)CoreNewLineStr == (object)"\n"
            : length == 0 || !StartsPair(Unsafe.Add(ref text, length - 1));
        if (isPlain && pending == 0)
            Native.WriteText(stream, ref text, length, endLine);
        else
            SendJoined(new(ref text, length), endLine ? CoreNewLineStr : "");
    }

    void SendJoined(ReadOnlySpan<char> text, string ending)
    {
        char earlier = (char)Interlocked.Exchange(ref pending, 0);
        string all = string.Concat(earlier == 0 ? "" : earlier.ToString(), text, ending);
        bool endsInPair = all.Length > 0 && StartsPair(all[^1]);
        if (endsInPair) pending = all[^1];
        Native.WriteText(stream, ref all._firstChar, all.Length - (endsInPair ? 1 : 0), false);
    }

    static bool StartsPair(char unit) => (unit & 0xFC00) == 0xD800;
}
