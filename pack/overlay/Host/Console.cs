// The console. It is a serial line, so it behaves as redirected streams do on .NET: no colours, keys or cursor.

extern alias System_Console;

using System.IO;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading;
using Console = System_Console::System.Console;
using ConsolePal = System_Console::System.ConsolePal;

namespace Cilica;

[Overrides(typeof(Console))]
static class ConsoleOverrides
{
    public static TextWriter get_Out() => Console.s_out ?? Open(ref Console.s_out!, OutputStream.Output);

    public static TextWriter get_Error() => Console.s_error ?? Open(ref Console.s_error!, OutputStream.Error);

    // A program that only prints strings never loads a writer class.
    public static void WriteLine(string? value)
    {
        if (Console.s_out is null && Console.s_outputEncoding is null && value is not null)
            Native.WriteText(OutputStream.Output, ref value._firstChar, value._stringLength, true);
        else
            WriteLineThroughWriter(value);
    }

    static void WriteLineThroughWriter(string? value) => Console.Out.WriteLine(value);

    static TextWriter Open(ref TextWriter? slot, OutputStream stream)
    {
        TextWriter writer = Console.s_outputEncoding is null ? new SerialWriter(stream) : OpenEncoded(stream);
        return Interlocked.CompareExchange(ref slot, writer, null) ?? writer;
    }

    static TextWriter OpenEncoded(OutputStream stream) =>
        Console.s_outputEncoding is UTF8Encoding
            ? new SerialWriter(stream)
            : Console.CreateOutputWriter(new SerialStream(stream));
}

[Overrides(typeof(ConsolePal))]
static class ConsolePalOverrides
{
    public static Stream OpenStandardInput() => new SerialStream(null);
    public static Stream OpenStandardOutput() => new SerialStream(OutputStream.Output);
    public static Stream OpenStandardError() => new SerialStream(OutputStream.Error);
    public static Encoding GetConsoleEncoding() => Encoding.Default;
    public static bool IsInputRedirectedCore() => true;
    public static bool IsOutputRedirectedCore() => true;
    public static bool IsErrorRedirectedCore() => true;
    public static void EnsureConsoleInitialized() { }
}

[Overrides(typeof(System_Console::System.ConsoleUtils))]
static class ConsoleColorOverrides
{
    public static bool get_EmitAnsiColorCodes() => false;
}

[Overrides(typeof(TextWriter))]
static class TextWriterOverrides
{
    // The stock one runs a static constructor that builds the null writer, a cost at every start.
    public static void Constructor(TextWriter self)
    {
        self.CoreNewLine = new char[1];
        self.CoreNewLine[0] = '\n';
        self.CoreNewLineStr = "\n";
    }
}

[Overrides(typeof(System.Diagnostics.DebugProvider))]
static class DebugProviderOverrides
{
    // On .NET this text goes to the system log, and not to the console.
    public static void WriteToDebugger(string message) { }
}

/// <summary>One of the two outputs or, with null, the input.</summary>
sealed class SerialStream(OutputStream? output) : Stream
{
    public override bool CanRead => output is null;
    public override bool CanWrite => output is not null;
    public override bool CanSeek => false;
    public override long Length => throw CannotSeek();
    public override long Position { get => throw CannotSeek(); set => throw CannotSeek(); }
    public override long Seek(long offset, SeekOrigin origin) => throw CannotSeek();
    public override void SetLength(long value) => throw CannotSeek();
    public override void Flush() { }

    public override int Read(byte[] buffer, int offset, int count)
    {
        ValidateBufferArguments(buffer, offset, count);
        return Read(buffer.AsSpan(offset, count));
    }

    public override int Read(Span<byte> buffer)
    {
        if (!CanRead) throw new NotSupportedException(SR.NotSupported_UnreadableStream);
        return buffer.IsEmpty ? 0 : Native.ReadBytes(ref buffer[0], buffer.Length);
    }

    public override void Write(byte[] buffer, int offset, int count)
    {
        ValidateBufferArguments(buffer, offset, count);
        Write(buffer.AsSpan(offset, count));
    }

    public override void Write(ReadOnlySpan<byte> buffer)
    {
        OutputStream stream = output ?? throw new NotSupportedException(SR.NotSupported_UnwritableStream);
        Native.WriteBytes(stream, ref MemoryMarshal.GetReference(buffer), buffer.Length);
    }

    static NotSupportedException CannotSeek() => new(SR.NotSupported_UnseekableStream);
}
