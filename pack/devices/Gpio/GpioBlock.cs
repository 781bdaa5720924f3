namespace Cilica.Devices;

/// <summary>The BCM2711's pin registers. Pins share words, so every change of part of one holds a lock.</summary>
readonly struct GpioBlock()
{
    internal const int PinCount = 58;
    internal const uint Input = 0b000, Output = 0b001, Alternate0 = 0b100, Alternate3 = 0b111, Alternate4 = 0b011, Alternate5 = 0b010;

    const int Functions = 0x00, Set = 0x1C, Clear = 0x28, Levels = 0x34;
    const int Events = 0x40, RisingEdges = 0x4C, FallingEdges = 0x58, Pulls = 0xE4;
    const uint PullUp = 1, PullDown = 2;

    static readonly Lock Changes = new();

    readonly MappedRegisters registers = Host.MapOnPi4("GPIO", 0xFE20_0000);

    /// <summary>The register in which the pin's bit gives it this level.</summary>
    internal static int LevelOffset(int pin, bool isHigh) => (isHigh ? Set : Clear) + Bank(pin);

    internal void WriteBit(int levelOffset, uint bit) => registers.WriteUnchecked(levelOffset, bit);

    internal void Write(int pin, bool isHigh) => WriteBit(LevelOffset(pin, isHigh), 1u << pin);

    internal bool Read(int pin) => (registers[Levels + Bank(pin)] & 1u << pin) != 0;

    internal void SetFunction(int pin, uint function) => Change(Functions + pin / 10 * 4, pin % 10 * 3, 0b111, function);

    /// <summary>Gives a pin to a device.</summary>
    internal void Connect(int pin, uint function, bool isPulledUp)
    {
        Change(Pulls + pin / 16 * 4, pin % 16 * 2, 0b11, isPulledUp ? PullUp : 0);
        SetFunction(pin, function);
    }

    internal void SetMode(int pin, PinMode mode)
    {
        uint pull = mode switch { PinMode.InputPullUp => PullUp, PinMode.InputPullDown => PullDown, _ => 0 };
        Change(Pulls + pin / 16 * 4, pin % 16 * 2, 0b11, pull);
        SetFunction(pin, mode == PinMode.Output ? Output : Input);
    }

    internal PinMode GetMode(int pin)
    {
        if ((registers[Functions + pin / 10 * 4] >> pin % 10 * 3 & 0b111) == Output)
            return PinMode.Output;
        uint pull = registers[Pulls + pin / 16 * 4] >> pin % 16 * 2 & 0b11;
        return pull switch { PullUp => PinMode.InputPullUp, PullDown => PinMode.InputPullDown, _ => PinMode.Input };
    }

    internal void DetectEdges(int pin, PinEventTypes edges)
    {
        Change(RisingEdges + Bank(pin), pin % 32, 1, (edges & PinEventTypes.Rising) != 0 ? 1u : 0);
        Change(FallingEdges + Bank(pin), pin % 32, 1, (edges & PinEventTypes.Falling) != 0 ? 1u : 0);
    }

    internal void ForgetEvent(int pin) => registers[Events + Bank(pin)] = 1u << pin;

    /// <summary>The pins that have seen an edge since the last call, a bit each.</summary>
    internal ulong TakeEvents()
    {
        uint low = registers[Events], high = registers[Events + 4];
        registers[Events] = low;
        registers[Events + 4] = high;
        return (ulong)high << 32 | low;
    }

    static int Bank(int pin) => pin >> 5 << 2;

    void Change(int offset, int shift, uint mask, uint value)
    {
        lock (Changes)
            registers[offset] = registers[offset] & ~(mask << shift) | value << shift;
    }
}
