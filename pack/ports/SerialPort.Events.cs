// The events, which one background thread raises in turn.

namespace System.IO.Ports;

public partial class SerialPort
{
    const int BreakBit = 1 << 2;

    static readonly (int Bit, SerialError Error)[] Errors =
        [(1 << 0, SerialError.Frame), (1 << 1, SerialError.RXParity), (1 << 3, SerialError.Overrun), (1 << 4, SerialError.RXOver)];

    /// <summary>CTS raises no interrupt, so it is looked at this often.</summary>
    static readonly TimeSpan PinInterval = TimeSpan.FromMilliseconds(10);

    readonly Lock subscriptions = new();
    SerialDataReceivedEventHandler? dataReceived;
    SerialErrorReceivedEventHandler? errorReceived;
    SerialPinChangedEventHandler? pinChanged;
    SerialStream? watched;

    public int ReceivedBytesThreshold { get; set => field = Valid(value, value > 0); } = 1;

    public event SerialDataReceivedEventHandler? DataReceived
    {
        add => Subscribe(() => dataReceived += value);
        remove => Subscribe(() => dataReceived -= value);
    }

    public event SerialErrorReceivedEventHandler? ErrorReceived
    {
        add => Subscribe(() => errorReceived += value);
        remove => Subscribe(() => errorReceived -= value);
    }

    public event SerialPinChangedEventHandler? PinChanged
    {
        add => Subscribe(() => pinChanged += value);
        remove => Subscribe(() => pinChanged -= value);
    }

    void Subscribe(Action change)
    {
        lock (subscriptions)
            change();
        WatchIfWanted();
    }

    void WatchIfWanted()
    {
        lock (subscriptions)
        {
            if (stream is not { CanRead: true } open || watched == open || (dataReceived, errorReceived, pinChanged) is (null, null, null))
                return;
            watched = open;
            new Thread(() => Watch(open)) { IsBackground = true, Name = PortName }.Start();
        }
    }

    void Watch(SerialStream source)
    {
        try
        {
            var (uart, announced, wasClear) = (source.Uart, 0u, source.Uart.GetStatus().IsClearToSend);
            while (true)
            {
                var (status, errors) = (uart.GetStatus(), uart.TakeErrors());
                foreach (var (bit, error) in Errors)
                {
                    if ((errors & bit) != 0)
                        errorReceived?.Invoke(this, new(error));
                }
                if ((errors & BreakBit) != 0)
                    pinChanged?.Invoke(this, new(SerialPinChange.Break));
                if (status.IsClearToSend != wasClear)
                    pinChanged?.Invoke(this, new(SerialPinChange.CtsChanged));
                if (status.Received != announced && source.BytesToRead >= ReceivedBytesThreshold)
                    dataReceived?.Invoke(this, new(SerialData.Chars));
                (announced, wasClear) = (status.Received, status.IsClearToSend);
                uart.AwaitMore(announced, pinChanged is null ? TimeSpan.FromSeconds(1) : PinInterval);
            }
        }
        catch (InvalidOperationException) when (source.Uart.IsClosed)
        {
            // Closing the port is how this thread ends.
        }
    }
}
