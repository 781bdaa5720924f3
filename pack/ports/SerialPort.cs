using System.ComponentModel;
using System.Runtime.CompilerServices;

namespace System.IO.Ports;

/// <summary>A UART other than the console, with the members of .NET's class. This part opens it and sets it up.</summary>
public partial class SerialPort : Component
{
    public const int InfiniteTimeout = -1;

    Uart.Format format = new(9600, 8, Parity.None, StopBits.One, Handshake.None);
    SerialStream? stream;
    bool requestsToSend, isBreaking;

    public SerialPort() { }

    public SerialPort(IContainer container) => container.Add(this);

    public SerialPort(string portName) : this(portName, 9600) { }

    public SerialPort(string portName, int baudRate) : this(portName, baudRate, Parity.None) { }

    public SerialPort(string portName, int baudRate, Parity parity) : this(portName, baudRate, parity, 8) { }

    public SerialPort(string portName, int baudRate, Parity parity, int dataBits) : this(portName, baudRate, parity, dataBits, StopBits.One) { }

    public SerialPort(string portName, int baudRate, Parity parity, int dataBits, StopBits stopBits) =>
        (PortName, BaudRate, Parity, DataBits, StopBits) = (portName, baudRate, parity, dataBits, stopBits);

    public static string[] GetPortNames() => Uart.Names();

    public bool IsOpen => stream is { CanRead: true };

    public Stream BaseStream => Opened;

    public string PortName
    {
        get;
        set
        {
            ArgumentException.ThrowIfNullOrEmpty(value, nameof(PortName));
            field = WhileClosed(value);
        }
    } = "COM1";

    public int BaudRate { get => format.BaudRate; set => Change(format with { BaudRate = Valid(value, value > 0) }); }

    public int DataBits { get => format.DataBits; set => Change(format with { DataBits = Valid(value, value is >= 5 and <= 8) }); }

    public Parity Parity { get => format.Parity; set => Change(format with { Parity = Valid(value, value is >= 0 and <= Parity.Space) }); }

    public StopBits StopBits
    {
        get => format.StopBits;
        set => Change(format with { StopBits = Valid(value, value is >= StopBits.One and <= StopBits.OnePointFive) });
    }

    public Handshake Handshake
    {
        get => format.Handshake;
        set => Change(format with { Handshake = Valid(value, value is >= 0 and <= Handshake.RequestToSendXOnXOff) });
    }

    public int ReadTimeout
    {
        get;
        set
        {
            field = Valid(value, value >= InfiniteTimeout);
            stream?.ReadTimeout = value;
        }
    } = InfiniteTimeout;

    public int WriteTimeout
    {
        get;
        set
        {
            field = Valid(value, value is > 0 or InfiniteTimeout);
            stream?.WriteTimeout = value;
        }
    } = InfiniteTimeout;

    public bool RtsEnable { get => requestsToSend; set => SetLines(value, isBreaking); }

    public bool BreakState { get => Opened is not null && isBreaking; set => SetLines(requestsToSend, Opened is not null && value); }

    public bool CtsHolding => Opened.Uart.ReadClearToSend();

    // As on Linux, these have no effect: the UART has no DTR line, and its queues have a size of their own.
    public bool DtrEnable { get; set; }
    public bool DiscardNull { get; set; }
    public byte ParityReplace { get; set; } = (byte)'?';
    public int ReadBufferSize { get; set => field = WhileClosed(Valid(value, value > 0)); } = 4096;
    public int WriteBufferSize { get; set => field = WhileClosed(Valid(value, value > 0)); } = 2048;

    public bool CDHolding => throw new PlatformNotSupportedException("The port has no carrier detect line.");

    public bool DsrHolding => throw new PlatformNotSupportedException("The port has no DSR line.");

    public int BytesToRead => Opened.BytesToRead;

    public int BytesToWrite => Opened.Uart.GetStatus().BytesToWrite;

    SerialStream Opened => stream is { CanRead: true } open ? open : throw Uart.NotOpen();

    public void Open()
    {
        if (IsOpen)
            throw new InvalidOperationException("The port is already open.");
        stream = new SerialStream(new Uart(PortName, format)) { ReadTimeout = ReadTimeout, WriteTimeout = WriteTimeout };
        SetLines(requestsToSend, false);
        WatchIfWanted();
    }

    public void Close() => Dispose();

    public void DiscardInBuffer() => Opened.DiscardInput();

    public void DiscardOutBuffer() => Opened.Uart.Discard(isOutgoing: true);

    protected override void Dispose(bool disposing)
    {
        if (disposing)
            stream?.Dispose();
        else
            stream?.Uart.Close();
        base.Dispose(disposing);
    }

    void Change(Uart.Format changed)
    {
        if (IsOpen)
        {
            Opened.Flush();
            Opened.Uart.Configure(changed);
            SetLines(requestsToSend, isBreaking);
        }
        format = changed;
    }

    void SetLines(bool requestsToSend, bool isBreaking)
    {
        if (IsOpen)
            Opened.Uart.SetLines(requestsToSend, isBreaking);
        (this.requestsToSend, this.isBreaking) = (requestsToSend, isBreaking);
    }

    static T Valid<T>(T value, bool isValid, [CallerMemberName] string name = "") =>
        isValid ? value : throw new ArgumentOutOfRangeException(name, value, null);

    T WhileClosed<T>(T value, [CallerMemberName] string name = "") =>
        IsOpen ? throw new InvalidOperationException($"'{name}' cannot be set while the port is open.") : value;
}
