using System.Diagnostics;

namespace Cilica.Devices;

/// <summary>What the I2C, SPI and PWM controllers have in common.</summary>
static class Bus
{
    /// <summary>The clock that both divide. The firmware may lower it, which only slows a bus.</summary>
    const int CoreClock = 500_000_000;
    const int LargestDivider = 0xFFFE;

    /// <summary>The even divider that gives the fastest clock not above <paramref name="frequency"/>.</summary>
    internal static uint Divider(int frequency)
    {
        ArgumentOutOfRangeException.ThrowIfLessThanOrEqual(frequency, CoreClock / LargestDivider);
        return (uint)((CoreClock - 1) / frequency + 2) & ~1u;
    }

    internal static void ConnectPins(int first, int count, uint function)
    {
        var block = new GpioBlock();
        for (int pin = first; pin < first + count; pin++)
            block.SetFunction(pin, function);
    }

    /// <summary>Waits until a status register has one of the bits, and returns it.</summary>
    internal static uint Await(MappedRegisters registers, int offset, uint bits, string bus)
    {
        long start = 0;
        for (bool isLate = false; ; isLate = Stopwatch.GetElapsedTime(start).TotalSeconds > 1)
        {
            // Read after the clock, so that a thread which was merely preempted does not give up.
            uint status = registers[offset];
            if ((status & bits) != 0)
                return status;
            if (isLate)
                throw new IOException($"The {bus} bus made no progress for a second.");
            start = start != 0 ? start : Stopwatch.GetTimestamp();
        }
    }
}
