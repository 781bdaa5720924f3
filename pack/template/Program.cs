using Cilica.Devices;

Console.WriteLine("Hello from Cilica!");

try
{
    // Lights an LED that is wired, through a 330-ohm resistor, from GPIO 17 (header pin 11) to ground (pin 9).
    using var pins = new GpioController();
    GpioPin led = pins.OpenPin(17, PinMode.Output, PinValue.High);
    Console.WriteLine($"GPIO {led.PinNumber} is {led.Read()}");
    Thread.Sleep(500);
}
catch (PlatformNotSupportedException)
{
    Console.WriteLine("There are no pins here. A Raspberry Pi 4 has them, and so does --board pi4.");
}
