namespace Cilica.Devices;

/// <summary>Bus 1 is on GPIO 2 and 3, and bus 0 on GPIO 0 and 1. The address has 7 bits.</summary>
public sealed class I2cConnectionSettings(int busId, int deviceAddress)
{
    public int BusId { get; } = busId;
    public int DeviceAddress { get; } = deviceAddress;
    public int ClockFrequency { get; init; } = 100_000;
}

/// <summary>One device on an I2C bus. The members follow <c>System.Device.I2c</c>.</summary>
public sealed class I2cDevice : IDisposable
{
    const int Control = 0x00, Status = 0x04, Length = 0x08, Address = 0x0C, Fifo = 0x10, Divider = 0x14;
    const uint Reading = 1 << 0, ClearFifo = 1 << 4, Start = 1 << 7 | 1 << 15;
    const uint Done = 1 << 1, HasRoom = 1 << 4, HasData = 1 << 5, IsEmpty = 1 << 6, NoAnswer = 1 << 8, HeldTooLong = 1 << 9;

    static readonly Lock[] Buses = [new(), new()];

    readonly MappedRegisters registers;
    readonly uint divider;
    bool isDisposed;

    I2cDevice(I2cConnectionSettings settings)
    {
        registers = Host.MapOnPi4("I2C", settings.BusId == 0 ? 0xFE20_5000 : 0xFE80_4000);
        if (settings.BusId is not (0 or 1))
            throw new PlatformNotSupportedException($"I2C bus {settings.BusId} is not supported: use bus 0 or 1.");
        ArgumentOutOfRangeException.ThrowIfGreaterThan((uint)settings.DeviceAddress, 0x7Fu, nameof(settings.DeviceAddress));
        (ConnectionSettings, divider) = (settings, Bus.Divider(settings.ClockFrequency));
        Bus.ConnectPins(2 * settings.BusId, 2);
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

    /// <summary>Writes and then reads, with a repeated start between, unless the thread is preempted just then.</summary>
    /// <exception cref="IOException">The device did not answer.</exception>
    public void WriteRead(ReadOnlySpan<byte> writeBuffer, Span<byte> readBuffer)
    {
        ObjectDisposedException.ThrowIf(isDisposed, this);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(Math.Max(writeBuffer.Length, readBuffer.Length), ushort.MaxValue, "Length");
        lock (Buses[ConnectionSettings.BusId])
        {
            registers[Control] = ClearFifo;
            registers[Status] = Done | NoAnswer | HeldTooLong;
            registers[Divider] = divider;
            registers[Address] = (uint)ConnectionSettings.DeviceAddress;
            if (!writeBuffer.IsEmpty || readBuffer.IsEmpty)
                Send(writeBuffer);
            if (!readBuffer.IsEmpty)
                Receive(readBuffer);
            Await(Done);
        }
    }

    public void Dispose() => isDisposed = true;

    /// <summary>Returns while the last byte is still on the wire, when a new start becomes a repeated one.</summary>
    void Send(ReadOnlySpan<byte> bytes)
    {
        registers[Length] = (uint)bytes.Length;
        registers[Control] = Start;
        foreach (byte value in bytes)
        {
            Await(HasRoom);
            registers[Fifo] = value;
        }
        Await(IsEmpty | Done);
    }

    void Receive(Span<byte> bytes)
    {
        registers[Status] = Done;
        registers[Length] = (uint)bytes.Length;
        registers[Control] = Start | Reading;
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
        string fault = (status & NoAnswer) != 0 ? "did not answer" : "held the clock for too long";
        throw new IOException($"Device 0x{ConnectionSettings.DeviceAddress:X2} on I2C bus {ConnectionSettings.BusId} {fault}.");
    }
}
