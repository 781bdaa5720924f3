// What one write to a pin costs in a hot loop, the loop included.
// bench --board pi4
using System.Diagnostics;
using System.Runtime.CompilerServices;
using Cilica.Devices;

const int Rounds = 20_000;
using var pins = new GpioController();
GpioPin pin = pins.OpenPin(17, PinMode.Output);
Measure("GpioPin.Write", () => PulsePin(pin));
Measure("GpioController.Write", () => PulseByNumber(pins));

static void Measure(string name, Action pulse)
{
    for (int warmUp = 0; warmUp < 10; warmUp++)
        pulse();
    long start = Stopwatch.GetTimestamp();
    pulse();
    long end = Stopwatch.GetTimestamp();
    Console.WriteLine($"{name}: {Stopwatch.GetElapsedTime(start, end).TotalNanoseconds / (2 * Rounds):F1} instructions");
}

[MethodImpl(MethodImplOptions.NoInlining)]
static void PulsePin(GpioPin pin)
{
    for (int round = 0; round < Rounds; round++)
    {
        pin.Write(PinValue.High);
        pin.Write(PinValue.Low);
    }
}

[MethodImpl(MethodImplOptions.NoInlining)]
static void PulseByNumber(GpioController pins)
{
    for (int round = 0; round < Rounds; round++)
    {
        pins.Write(17, PinValue.High);
        pins.Write(17, PinValue.Low);
    }
}
