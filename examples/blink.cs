// Blinks an LED that is wired, through a 330-ohm resistor, from GPIO 17 (header pin 11) to ground (pin 9).
//   cargo xtask flash examples/blink.cs --device /dev/sdX
// An argument ends it after that many blinks.
using Cilica.Devices;

long blinks = args is [var count] ? long.Parse(count) : long.MaxValue;
using var pins = new GpioController();
GpioPin led = pins.OpenPin(17, PinMode.Output, PinValue.Low);

for (long change = 0; change / 2 < blinks; change++)
{
    led.Toggle();
    Console.WriteLine($"GPIO {led.PinNumber} is {led.Read()}");
    Thread.Sleep(500);
}
