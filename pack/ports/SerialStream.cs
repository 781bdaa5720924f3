using System.Diagnostics;

namespace System.IO.Ports;

/// <summary>The bytes of an open port. As in .NET, the time-outs apply only to the calls that block.</summary>
sealed class SerialStream(Uart uart) : Stream
{
    /// <summary>How soon a wait notices that it was cancelled.</summary>
    static readonly TimeSpan CancellationDelay = TimeSpan.FromMilliseconds(20);

    /// <summary>Bytes that a read of text has taken from the port and not used. It is the lock for all reads.</summary>
    readonly List<byte> held = [];

    internal Uart Uart => uart;

    public override bool CanRead => !uart.IsClosed;
    public override bool CanWrite => !uart.IsClosed;
    public override bool CanSeek => false;
    public override bool CanTimeout => true;
    public override int ReadTimeout { get; set; }
    public override int WriteTimeout { get; set; }
    public override long Length => throw new NotSupportedException();
    public override long Position { get => throw new NotSupportedException(); set => throw new NotSupportedException(); }

    internal int BytesToRead
    {
        get
        {
            lock (held)
                return held.Count + uart.GetStatus().BytesToRead;
        }
    }

    internal void DiscardInput()
    {
        lock (held)
        {
            held.Clear();
            uart.Discard(isOutgoing: false);
        }
    }

    /// <summary>Makes these the next bytes to be read.</summary>
    internal void Unread(ReadOnlySpan<byte> bytes)
    {
        lock (held)
            held.InsertRange(0, bytes);
    }

    internal int ReadAvailable(Span<byte> buffer)
    {
        lock (held)
        {
            int count = Math.Min(held.Count, buffer.Length);
            Runtime.InteropServices.CollectionsMarshal.AsSpan(held)[..count].CopyTo(buffer);
            held.RemoveRange(0, count);
            return count + uart.Read(buffer[count..]);
        }
    }

    /// <summary>Waits for at least one byte, until <paramref name="timeout"/> milliseconds after the timestamp <paramref name="start"/>.</summary>
    internal int Read(Span<byte> buffer, long start, int timeout, CancellationToken token = default)
    {
        while (!buffer.IsEmpty)
        {
            uint received = uart.GetStatus().Received;
            if (ReadAvailable(buffer) is > 0 and int count)
                return count;
            TimeSpan left = TimeLeft(start, timeout, token);
            uart.AwaitMore(received, token.CanBeCanceled ? CancellationDelay : left);
        }
        return 0;
    }

    public override int Read(Span<byte> buffer) => Read(buffer, Stopwatch.GetTimestamp(), ReadTimeout);

    public override int Read(byte[] buffer, int offset, int count) => Read(Part(buffer, offset, count).Span);

    public override ValueTask<int> ReadAsync(Memory<byte> buffer, CancellationToken token = default) =>
        BytesToRead > 0 && !token.IsCancellationRequested && ReadAvailable(buffer.Span) is > 0 and int count
            ? new(count)
            : new(Task.Run(() => Read(buffer.Span, 0, Timeout.Infinite, token), token));

    public override Task<int> ReadAsync(byte[] buffer, int offset, int count, CancellationToken token) =>
        ReadAsync(Part(buffer, offset, count), token).AsTask();

    public override IAsyncResult BeginRead(byte[] buffer, int offset, int count, AsyncCallback? callback, object? state) =>
        TaskToAsyncResult.Begin(ReadAsync(buffer, offset, count, default), callback, state);

    public override int EndRead(IAsyncResult result) => TaskToAsyncResult.End<int>(result);

    public override void Write(ReadOnlySpan<byte> bytes) => Write(bytes, WriteTimeout, default);

    public override void Write(byte[] buffer, int offset, int count) => Write(Part(buffer, offset, count).Span);

    public override ValueTask WriteAsync(ReadOnlyMemory<byte> bytes, CancellationToken token = default)
    {
        token.ThrowIfCancellationRequested();
        ReadOnlyMemory<byte> rest = bytes[uart.Write(bytes.Span)..];
        return rest.IsEmpty ? default : new(Task.Run(() => Write(rest.Span, Timeout.Infinite, token), token));
    }

    public override Task WriteAsync(byte[] buffer, int offset, int count, CancellationToken token) =>
        WriteAsync(Part(buffer, offset, count), token).AsTask();

    public override IAsyncResult BeginWrite(byte[] buffer, int offset, int count, AsyncCallback? callback, object? state) =>
        TaskToAsyncResult.Begin(WriteAsync(buffer, offset, count, default), callback, state);

    public override void EndWrite(IAsyncResult result) => TaskToAsyncResult.End(result);

    /// <summary>Waits until the last byte has left the wire.</summary>
    public override void Flush()
    {
        if (!uart.Drain(WriteTimeout))
            throw new TimeoutException();
    }

    public override Task FlushAsync(CancellationToken token) => Task.Run(Flush, token);

    public override long Seek(long offset, SeekOrigin origin) => throw new NotSupportedException();

    public override void SetLength(long value) => throw new NotSupportedException();

    /// <summary>What was written is still sent, unless the peer holds it up for as long as Linux would wait.</summary>
    protected override void Dispose(bool disposing)
    {
        if (!uart.IsClosed)
            uart.Drain(30_000);
        uart.Close();
    }

    void Write(ReadOnlySpan<byte> bytes, int timeout, CancellationToken token)
    {
        for (long start = Stopwatch.GetTimestamp(); !(bytes = bytes[uart.Write(bytes)..]).IsEmpty; Thread.Sleep(1))
            TimeLeft(start, timeout, token);
    }

    /// <summary>Negative for no end. It throws once there is none left.</summary>
    static TimeSpan TimeLeft(long start, int timeout, CancellationToken token)
    {
        token.ThrowIfCancellationRequested();
        if (timeout < 0)
            return Timeout.InfiniteTimeSpan;
        TimeSpan left = TimeSpan.FromMilliseconds(timeout) - Stopwatch.GetElapsedTime(start);
        return left > TimeSpan.Zero ? left : throw new TimeoutException();
    }

    static Memory<byte> Part(byte[] buffer, int offset, int count)
    {
        ValidateBufferArguments(buffer, offset, count);
        return buffer.AsMemory(offset, count);
    }
}
