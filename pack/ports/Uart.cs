using System.Diagnostics;
using System.Runtime.InteropServices;
using Cilica.Devices;

namespace System.IO.Ports;

/// <summary>An open port of the kernel's, which queues the bytes in both directions.</summary>
sealed class Uart
{
    const string Prefix = "/dev/ttyAMA";
    const int PortCount = 6, Closed = -9, Busy = -16, Invalid = -22;

    internal readonly record struct Format(int BaudRate, int DataBits, Parity Parity, StopBits StopBits, Handshake Handshake);

    internal readonly record struct Status(uint Received, int BytesToRead, int BytesToWrite, bool IsClearToSend);

    readonly nuint port;
    volatile bool isClosed;

    internal Uart(string name, Format format)
    {
        Host.Require(nameof(SerialPort));
        if (Array.IndexOf(Names(), name) < 0)
            throw new IOException($"This board has no serial port '{name}'. It has {(Names() is [_, ..] names ? string.Join(", ", names) : "none")}.");
        port = (nuint)(name[^1] - '0');
        if (Check(SerialHost.Open(port, Encode(format))) == Busy)
            throw new UnauthorizedAccessException($"Access to the port '{name}' is denied: it is open already.");
        ConnectPins(0, 2);
        if (format.Handshake != Handshake.None)
            ConnectPins(2, 2);
    }

    internal bool IsClosed => isClosed;

    internal static string[] Names()
    {
        var names = new List<string>();
        for (nuint port = 0; port < PortCount && Host.Board != 0; port++)
        {
            if (SerialHost.Exists(port))
                names.Add(Prefix + port);
        }
        return [.. names];
    }

    internal void Configure(Format format)
    {
        Check(SerialHost.Configure(Port, Encode(format)));
        if (format.Handshake != Handshake.None)
            ConnectPins(2, 2);
    }

    internal void SetLines(bool requestsToSend, bool isBreaking)
    {
        Check(SerialHost.SetLines(Port, requestsToSend, isBreaking));
        if (requestsToSend)
            ConnectPins(3, 1);
    }

    internal bool ReadClearToSend()
    {
        ConnectPins(2, 1);
        return GetStatus().IsClearToSend;
    }

    internal Status GetStatus()
    {
        Span<uint> words = stackalloc uint[4];
        Check(SerialHost.ReadStatus(Port, words));
        return new Status(words[0], (int)words[1], (int)words[2], words[3] != 0);
    }

    internal int Read(Span<byte> buffer) => (int)Check(SerialHost.Read(Port, buffer));

    internal int Write(ReadOnlySpan<byte> bytes) => (int)Check(SerialHost.Write(Port, bytes));

    internal void Discard(bool isOutgoing) => Check(SerialHost.Discard(Port, isOutgoing));

    /// <summary>From the lowest bit up: framing, parity, a break, an overrun, and a full queue.</summary>
    internal int TakeErrors() => (int)Check(SerialHost.TakeErrors(Port));

    /// <summary>Returns once the count of received bytes is another, and perhaps before. A negative time has no end.</summary>
    internal void AwaitMore(uint received, TimeSpan timeout) => Check(SerialHost.Wait(Port, received, (long)timeout.TotalNanoseconds));

    /// <summary>Tells whether all that was written has left the wire in time.</summary>
    internal bool Drain(int milliseconds)
    {
        for (long start = Stopwatch.GetTimestamp(); GetStatus().BytesToWrite > 0; Thread.Sleep(1))
        {
            if (milliseconds >= 0 && Stopwatch.GetElapsedTime(start).TotalMilliseconds >= milliseconds)
                return false;
        }
        return true;
    }

    internal void Close()
    {
        if (!Interlocked.Exchange(ref isClosed, true))
            SerialHost.Close(port);
    }

    /// <summary>The number may belong to another object by the time that this one is closed.</summary>
    nuint Port => isClosed ? throw NotOpen() : port;

    internal static Exception NotOpen() => new InvalidOperationException("The port is closed.");

    /// <summary>On a Pi each port has four pins in a row: TX, RX, CTS and RTS. Port 5's last two are the console's.</summary>
    void ConnectPins(int first, int count)
    {
        if (Host.Board != Host.RaspberryPi4)
            return;
        if (port == 5 && first >= 2)
            throw new PlatformNotSupportedException($"{Prefix}5 has no CTS or RTS: their pins are the console's.");
        for (int signal = first; signal < first + count; signal++)
            new GpioBlock().Connect(4 * ((int)port - 2) + signal, GpioBlock.Alternate4, isPulledUp: signal is 1 or 2);
    }

    static uint[] Encode(Format format) => format.StopBits == StopBits.OnePointFive || format.Handshake is not (Handshake.None or Handshake.RequestToSend)
        ? throw new PlatformNotSupportedException("A serial port has neither one and a half stop bits nor XON/XOFF.")
        : [(uint)format.BaudRate, (uint)format.DataBits, (uint)format.Parity, (uint)format.StopBits, (uint)format.Handshake];

    static long Check(long result) => result switch
    {
        >= 0 or Busy => result,
        Closed => throw NotOpen(),
        Invalid => throw new IOException("The port does not have this baud rate."),
        _ => throw new IOException(Marshal.GetPInvokeErrorMessage((int)-result), (int)-result),
    };
}
