namespace Cilica.Devices;

abstract class MappedRegisters
{
    public abstract uint this[int offset] { get; set; }

    public void WriteUnchecked(int offset, uint value) => this[offset] = value;

    public virtual void WriteTogether(ReadOnlySpan<(uint Offset, uint Value)> writes) => throw new NotSupportedException();
}

static class Host
{
    public static readonly FakeGpio Gpio = new();
    public static readonly FakeSpi Spi = new();
    public static readonly FakeI2c I2c = new();

    public static MappedRegisters MapOnPi4(string device, ulong address) =>
        address switch { 0xFE20_0000 => Gpio, 0xFE20_4000 => Spi, 0xFE80_4000 => I2c, _ => throw new NotSupportedException(device) };

    /// <summary>What was mapped by the method below, and then written to the PWM and its clock.</summary>
    public static readonly List<string> Accesses = [];
    static readonly FakeMemory Pwm = new("pwm"), Clocks = new("clock");

    public static MappedRegisters MapOnRealPi4(string device, ulong address)
    {
        Accesses.Add($"{address:X}");
        return device[..3] switch { "I2C" => I2c, "SPI" => Spi, _ => address == 0xFE20_C000 ? Pwm : Clocks };
    }
}

static class Delay
{
    public static void Microseconds(int microseconds) { }
}

sealed class FakeMemory(string name) : MappedRegisters
{
    readonly uint[] words = new uint[64];

    public override uint this[int offset]
    {
        get => words[offset / 4];
        set => Host.Accesses.Add($"{name}[{offset:X}]={words[offset / 4] = value:X}");
    }
}

static class Interrupts
{
    public static bool Wait(int id, TimeSpan timeout) => id == 148 && Host.Gpio.Line.Wait(timeout);
}

/// <summary>The first bank of pins, with edge detection. Its interrupt line stays up while any event is set.</summary>
sealed class FakeGpio : MappedRegisters
{
    public const int Levels = 0x34, Events = 0x40, Rising = 0x4C, Falling = 0x58;

    public readonly ManualResetEventSlim Line = new();
    readonly uint[] words = new uint[64];

    public override uint this[int offset]
    {
        get
        {
            lock (words)
                return words[offset / 4];
        }
        set
        {
            lock (words)
            {
                words[offset / 4] = offset is Events or Events + 4 ? words[offset / 4] & ~value : value;
                if (this[Events] == 0)
                    Line.Reset();
            }
        }
    }

    public void Drive(int pin, bool isHigh)
    {
        lock (words)
        {
            uint changed = (this[Levels] ^ (isHigh ? ~0u : 0)) & 1u << pin;
            this[Levels] ^= changed;
            words[Events / 4] |= changed & this[isHigh ? Rising : Falling];
            if (this[Events] != 0)
                Line.Set();
        }
    }
}

/// <summary>The controller, with a device that answers each byte with its complement.</summary>
sealed class FakeSpi : MappedRegisters
{
    const uint Clear = 0b11 << 4, Active = 1 << 7, Done = 1 << 16, HasData = 1 << 17;

    readonly Queue<byte> received = [];
    uint control;

    public List<byte> Wire { get; } = [];
    public uint Divider { get; private set; }
    public uint LastActiveControl { get; private set; }
    public bool IsActive => (control & Active) != 0;
    public bool IsStuck { get; set; }

    public override uint this[int offset]
    {
        get => offset == 4 ? received.Dequeue() : control | (IsStuck ? 0 : Done | (received.Count > 0 ? HasData : 0));
        set
        {
            if (offset == 8)
                Divider = value;
            else if (offset == 4)
                Shift((byte)value);
            else if (((control = value & ~Clear) ^ value) != 0)
                received.Clear();
        }
    }

    void Shift(byte value)
    {
        if (!IsActive || received.Count == 16)
            throw new InvalidOperationException("a byte was sent outside a transfer, or into a full FIFO");
        LastActiveControl = control;
        Wire.Add(value);
        received.Enqueue((byte)~value);
    }
}
