namespace Cilica.Devices;

/// <summary>The clock's polarity in the higher bit, and its phase in the lower.</summary>
public enum SpiMode { Mode0, Mode1, Mode2, Mode3 }

public enum DataFlow { MsbFirst, LsbFirst }

/// <summary>
/// Buses 0, 3, 4, 5 and 6 have chip select 0 on GPIO 8, 0, 4, 12 and 18, and MISO, MOSI and the clock on the next three.
/// Chip select 1 is on GPIO 7, 24, 25, 26 and 27, and -1 is none.
/// </summary>
public sealed class SpiConnectionSettings(int busId, int chipSelectLine = -1)
{
    public int BusId { get; set; } = busId;
    public int ChipSelectLine { get; set; } = chipSelectLine;
    public SpiMode Mode { get; set; }
    public int DataBitLength { get; set; } = 8;
    public int ClockFrequency { get; set; } = 500_000;
    public DataFlow DataFlow { get; set; }
    public PinValue ChipSelectLineActiveState { get; set; } = PinValue.Low;
}

/// <summary>One device on an SPI bus. The members follow <c>System.Device.Spi</c>.</summary>
public sealed class SpiDevice : IDisposable
{
    const int Control = 0x00, Fifo = 0x04, Divider = 0x08;
    const uint ClearFifos = 0b11 << 4, SelectsHigh = 1 << 6, Active = 1 << 7, Done = 1 << 16, HasData = 1 << 17, Polarities = 0b111 << 21;
    const int NoLine = 2, FirstPolarity = 21, FifoDepth = 16;

    static readonly Lock[] Buses = [new(), new(), new(), new(), new(), new(), new()];

    readonly MappedRegisters registers;
    readonly Lock transfers;
    readonly uint control, divider;
    readonly bool isReversed;
    bool isDisposed;

    SpiDevice(SpiConnectionSettings settings)
    {
        if (settings is not { BusId: 0 or (>= 3 and <= 6), ChipSelectLine: >= -1 and <= 1, DataBitLength: 8 })
            throw new PlatformNotSupportedException("SPI supports buses 0 and 3 to 6, chip selects -1 to 1, and words of 8 bits.");
        int bus = settings.BusId;
        registers = bus == 0 ? Host.MapOnPi4("SPI", 0xFE20_4000) : Host.MapOnRealPi4($"SPI bus {bus}", 0xFE20_4000 + 0x200 * (ulong)bus);
        transfers = Buses[bus];
        int line = settings.ChipSelectLine < 0 ? NoLine : settings.ChipSelectLine;
        bool isActiveHigh = line != NoLine && (bool)settings.ChipSelectLineActiveState;
        control = (uint)line | ((uint)settings.Mode & 0b11) << 2 | (isActiveHigh ? SelectsHigh : 0);
        (divider, isReversed) = (Bus.Divider(settings.ClockFrequency), settings.DataFlow == DataFlow.LsbFirst);
        ConnectionSettings = settings;

        // A line's polarity stays set between transfers, so that it idles at the right level.
        uint polarity = 1u << FirstPolarity + line;
        lock (transfers)
            registers[Control] = registers[Control] & Polarities & ~polarity | (isActiveHigh ? polarity : 0);
        int first = bus switch { 0 => 8, 3 => 0, 4 => 4, 5 => 12, _ => 18 };
        uint function = bus == 0 ? GpioBlock.Alternate0 : GpioBlock.Alternate3;
        Bus.ConnectPins(first + 1, 3, function);
        if (line == 0)
            Bus.ConnectPins(first, 1, function);
        else if (line == 1)
            Bus.ConnectPins(bus == 0 ? 7 : 21 + bus, 1, bus == 0 ? function : GpioBlock.Alternate5);
    }

    public static SpiDevice Create(SpiConnectionSettings settings) => new(settings);

    /// <summary>Changing them afterwards has no effect.</summary>
    public SpiConnectionSettings ConnectionSettings { get; }

    public byte ReadByte()
    {
        byte value = 0;
        Read(new Span<byte>(ref value));
        return value;
    }

    public void WriteByte(byte value) => Write([value]);

    /// <summary>Sends zeros meanwhile.</summary>
    public void Read(Span<byte> buffer) => Transfer([], buffer);

    public void Write(ReadOnlySpan<byte> buffer) => Transfer(buffer, []);

    public void TransferFullDuplex(ReadOnlySpan<byte> writeBuffer, Span<byte> readBuffer)
    {
        if (writeBuffer.Length != readBuffer.Length)
            throw new ArgumentException("The two buffers must have the same length.");
        Transfer(writeBuffer, readBuffer);
    }

    public void Dispose() => isDisposed = true;

    void Transfer(ReadOnlySpan<byte> outgoing, Span<byte> incoming)
    {
        ObjectDisposedException.ThrowIf(isDisposed, this);
        int length = Math.Max(outgoing.Length, incoming.Length);
        lock (transfers)
        {
            uint idle = registers[Control] & Polarities | control;
            registers[Divider] = divider;
            // The clock takes its resting level before the device is selected.
            registers[Control] = idle | ClearFifos;
            registers[Control] = idle | Active;
            try
            {
                for (int sent = 0, received = 0; received < length; received++)
                {
                    for (; sent < Math.Min(length, received + FifoDepth); sent++)
                        registers[Fifo] = outgoing.IsEmpty ? 0u : InWireOrder(outgoing[sent]);
                    Bus.Await(registers, Control, HasData, "SPI");
                    byte value = InWireOrder((byte)registers[Fifo]);
                    if (!incoming.IsEmpty)
                        incoming[received] = value;
                }
                Bus.Await(registers, Control, Done, "SPI");
            }
            finally
            {
                registers[Control] = idle;
            }
        }
    }

    /// <summary>The controller always sends the highest bit first.</summary>
    byte InWireOrder(byte value)
    {
        if (!isReversed)
            return value;
        int reversed = 0;
        for (int bit = 0; bit < 8; bit++)
            reversed = reversed << 1 | value >> bit & 1;
        return (byte)reversed;
    }
}
