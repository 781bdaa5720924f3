namespace Cilica.Devices;

/// <summary>Buses 0, 1, 3, 4, 5 and 6 have SDA on GPIO 0, 2, 4, 8, 12 and 22, and SCL on the next. The address has 7 bits.</summary>
public sealed class I2cConnectionSettings(int busId, int deviceAddress)
{
    public int BusId { get; } = busId;
    public int DeviceAddress { get; } = deviceAddress;
    public int ClockFrequency { get; init; } = 100_000;
}

/// <summary>One device on an I2C bus. The members follow <c>System.Device.I2c</c>.</summary>
public sealed class I2cDevice : IDisposable
{
    const int Control = 0x00, Status = 0x04, Length = 0x08, Address = 0x0C, Fifo = 0x10, Divider = 0x14, StretchLimit = 0x1C;
    const uint Reading = 1 << 0, ClearFifo = 1 << 4, Start = 1 << 7 | 1 << 15;
    const uint IsActive = 1 << 0, Done = 1 << 1, NeedsReading = 1 << 3, HasRoom = 1 << 4, HasData = 1 << 5, IsEmpty = 1 << 6;
    const uint NoAnswer = 1 << 8, HeldTooLong = 1 << 9;

    static readonly Lock[] Buses = [new(), new(), new(), new(), new(), new(), new()];

    readonly MappedRegisters registers;
    readonly uint divider;
    bool isDisposed;

    I2cDevice(I2cConnectionSettings settings)
    {
        int bus = settings.BusId;
        (registers, int dataPin) = bus switch
        {
            0 => (Host.MapOnPi4("I2C", 0xFE20_5000), 0),
            1 => (Host.MapOnPi4("I2C", 0xFE80_4000), 2),
            >= 3 and <= 6 => (Host.MapOnRealPi4($"I2C bus {bus}", 0xFE20_5000 + 0x200 * (ulong)bus), bus == 6 ? 22 : 4 * (bus - 2)),
            _ => throw new PlatformNotSupportedException($"I2C bus {bus} is not supported: use bus 0, 1, 3, 4, 5 or 6."),
        };
        ArgumentOutOfRangeException.ThrowIfGreaterThan((uint)settings.DeviceAddress, 0x7Fu, nameof(settings.DeviceAddress));
        (ConnectionSettings, divider) = (settings, Bus.Divider(settings.ClockFrequency));
        if (bus < 3)
            Bus.ConnectPins(dataPin, 2, GpioBlock.Alternate0);
        // The board has no resistors on the other buses' pins.
        for (int pin = dataPin; bus >= 3 && pin < dataPin + 2; pin++)
            new GpioBlock().Connect(pin, GpioBlock.Alternate5, isPulledUp: true);
    }

    public static I2cDevice Create(I2cConnectionSettings settings) => new(settings);

    public I2cConnectionSettings ConnectionSettings { get; }

    public byte ReadByte()
    {
        byte value = 0;
        Read(new Span<byte>(ref value));
        return value;
    }

    public void WriteByte(byte value) => Write([value]);

    public void Read(Span<byte> buffer) => WriteRead([], buffer);

    public void Write(ReadOnlySpan<byte> buffer) => WriteRead(buffer, []);

    /// <summary>Writes and then reads, with a repeated start between.</summary>
    /// <exception cref="IOException">The device did not answer, or held the clock for too long.</exception>
    public void WriteRead(ReadOnlySpan<byte> writeBuffer, Span<byte> readBuffer)
    {
        ObjectDisposedException.ThrowIf(isDisposed, this);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(Math.Max(writeBuffer.Length, readBuffer.Length), ushort.MaxValue, "Length");
        lock (Buses[ConnectionSettings.BusId])
        {
            registers[Control] = ClearFifo;
            registers[Status] = Done | NoAnswer | HeldTooLong;
            registers[Divider] = divider;
            // In clocks: half a second, or the most that fits. After a reset it is 64, less than many a sensor takes to measure.
            registers[StretchLimit] = (uint)Math.Min(ConnectionSettings.ClockFrequency / 2, ushort.MaxValue);
            registers[Address] = (uint)ConnectionSettings.DeviceAddress;
            if (readBuffer.IsEmpty)
                StartWriting(writeBuffer.Length, writeBuffer);
            else if (writeBuffer.IsEmpty)
                StartReading(readBuffer.Length);
            else
                WriteAndStartReading(writeBuffer, readBuffer.Length);
            if (!readBuffer.IsEmpty)
                Receive(readBuffer);
            Await(Done);
        }
    }

    public void Dispose() => isDisposed = true;

    void StartWriting(int length, ReadOnlySpan<byte> firstBytes)
    {
        registers[Length] = (uint)length;
        registers[Control] = Start;
        foreach (byte value in firstBytes)
        {
            Await(HasRoom);
            registers[Fifo] = value;
        }
    }

    void StartReading(int length)
    {
        registers[Length] = (uint)length;
        registers[Control] = Start | Reading;
    }

    /// <summary>
    /// A start is a repeated one only if it is asked for while the write is active. The controller waits for the last byte
    /// for any time, but then ends the write within that byte's time, so the byte and the start go together.
    /// </summary>
    void WriteAndStartReading(ReadOnlySpan<byte> bytes, int readLength)
    {
        StartWriting(bytes.Length, bytes[..^1]);
        Await(IsActive);
        Await(IsEmpty);
        registers.WriteTogether([(Fifo, bytes[^1]), (Status, Done), (Length, (uint)readLength), (Control, Start | Reading)]);
    }

    void Receive(Span<byte> bytes)
    {
        // Both directions share the FIFO, so until then its data may be the last byte that was written.
        Await(NeedsReading | Done);
        foreach (ref byte value in bytes)
        {
            Await(HasData);
            value = (byte)registers[Fifo];
        }
    }

    void Await(uint bits)
    {
        uint status = Bus.Await(registers, Status, bits | NoAnswer | HeldTooLong, "I2C");
        if ((status & (NoAnswer | HeldTooLong)) == 0)
            return;
        // A device that holds the clock cannot acknowledge either, so that is the cause when both are set.
        string fault = (status & HeldTooLong) != 0 ? "held the clock for too long" : "did not answer";
        throw new IOException($"Device 0x{ConnectionSettings.DeviceAddress:X2} on I2C bus {ConnectionSettings.BusId} {fault}.");
    }
}
