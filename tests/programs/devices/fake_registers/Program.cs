// Edge events, SPI and the timing of I2C, which QEMU's Pi cannot exercise, against fakes of their registers.
using System.Collections.Concurrent;
using Cilica.Devices;

FakeGpio gpio = Host.Gpio;
using (var pins = new GpioController())
{
    GpioPin button = pins.OpenPin(23, PinMode.InputPullDown);
    Console.WriteLine($"{button.GetPinMode()}: pulls {gpio[0xE8]:X}");

    var seen = new BlockingCollection<string>();
    PinChangeEventHandler record = (_, change) => seen.Add($"{change.PinNumber} {change.ChangeType}");
    button.ValueChanged += record;
    foreach (bool level in new[] { true, false })
    {
        gpio.Drive(23, level);
        Console.WriteLine(seen.Take());
    }
    button.ValueChanged -= record;

    pins.RegisterCallbackForPinValueChangedEvent(23, PinEventTypes.Falling, record);
    Console.WriteLine($"detecting: rising {gpio[FakeGpio.Rising]:X}, falling {gpio[FakeGpio.Falling]:X}");
    gpio.Drive(23, true);
    gpio.Drive(23, false);
    Console.WriteLine($"{seen.Take()}, and {seen.Count} more");

    pins.OpenPin(5, PinMode.Input);
    Console.WriteLine(pins.WaitForEvent(5, PinEventTypes.Rising, TimeSpan.FromMilliseconds(20)));
    ValueTask<WaitForEventResult> edge = pins.WaitForEventAsync(5, PinEventTypes.Rising, CancellationToken.None);
    gpio.Drive(5, true);
    Console.WriteLine(await edge);
}
Console.WriteLine($"after closing: rising {gpio[FakeGpio.Rising]:X}, falling {gpio[FakeGpio.Falling]:X}");

FakeSpi spi = Host.Spi;
using var flash = SpiDevice.Create(new SpiConnectionSettings(0, 1) { Mode = SpiMode.Mode3, ClockFrequency = 3_000_000 });
byte[] outgoing = [.. Enumerable.Range(0, 40).Select(value => (byte)value)], incoming = new byte[40];
flash.TransferFullDuplex(outgoing, incoming);
Console.WriteLine($"sent {spi.Wire.SequenceEqual(outgoing)}, received {Convert.ToHexString(incoming[^4..])}");
Console.WriteLine($"control {spi.LastActiveControl:X}, divider {spi.Divider}, functions {gpio[0]:X} {gpio[4]:X}, active {spi.IsActive}");

using var display = SpiDevice.Create(new SpiConnectionSettings(0, 0) { DataFlow = DataFlow.LsbFirst, ChipSelectLineActiveState = PinValue.High });
display.WriteByte(0x03);
Console.WriteLine($"wire {spi.Wire[^1]:X}, control {spi.LastActiveControl:X}, read {display.ReadByte():X}");

spi.IsStuck = true;
try
{
    flash.WriteByte(1);
}
catch (IOException stuck)
{
    Console.WriteLine($"{stuck.Message} Active {spi.IsActive}, control {spi.LastActiveControl:X}");
}

FakeI2c i2c = Host.I2c;
using I2cDevice sensor = I2cDevice.Create(new(1, 0x48)), absent = I2cDevice.Create(new(1, 0x49));
foreach (bool isDriverSlow in new[] { true, false })
{
    i2c.IsDriverSlow = isDriverSlow;
    foreach (var (written, read) in new[] { (0, 0), (2, 0), (0, 2), (1, 2), (18, 20) })
        Transfer(sensor, written, read);
    Transfer(absent, 1, 1);
}
// At 100 kHz these are 85 ms, which a humidity sensor may take, and a second.
foreach (uint clocks in new[] { 8_500u, 100_000u })
{
    i2c.Stretch = clocks;
    Transfer(sensor, 1, 1);
}

(i2c.Stretch, spi.IsStuck) = (0, false);
foreach (int bus in new[] { 3, 4, 5, 6 })
{
    Show($"I2C {bus}", () => Transfer(I2cDevice.Create(new(bus, 0x48)), 1, 1));
    Show($"SPI {bus}", () => SpiDevice.Create(new(bus, 0)).WriteByte(1));
    Show("and its other chip select", () => SpiDevice.Create(new(bus, 1)));
}

PwmChannel servo = null!, fan = null!;
Show("servo", () => (servo = PwmChannel.Create(0, 0, 50, 0.075)).Start());
Show("fan", () => (fan = PwmChannel.CreateOnPin(13, 25_000)).Start());
Show("faster", () => fan.DutyCycle = 1);
Show("no servo", servo.Dispose);
Show("taken", () => PwmChannel.Create(0, 1));
Show("too much", () => fan.DutyCycle = double.NaN);

// Prints the accesses of an action, and each pin that it gives a function.
void Show(string title, Action action)
{
    Host.Accesses.Clear();
    (gpio[0], gpio[4], gpio[8]) = (0, 0, 0);
    try
    {
        action();
    }
    catch (Exception refusal) when (refusal is InvalidOperationException or ArgumentException)
    {
        Host.Accesses.Add(refusal.GetType().Name);
    }
    string[] functions = ["", "out", "alt5", "alt4", "alt0", "alt1", "alt2", "alt3"];
    var pins = Enumerable.Range(0, 30).Select(pin => (pin, name: functions[gpio[pin / 10 * 4] >> pin % 10 * 3 & 7]));
    Console.WriteLine($"{title}: {string.Join(' ', Host.Accesses.Concat(pins.Where(it => it.name != "").Select(it => $"{it.pin}:{it.name}")))}");
}

void Transfer(I2cDevice device, int written, int read)
{
    byte[] answer = new byte[read];
    try
    {
        device.WriteRead([.. Enumerable.Range(0xA0, written).Select(value => (byte)value)], answer);
        Console.WriteLine($"{i2c.TakeWire()} [{Convert.ToHexString(answer)}]");
    }
    catch (IOException error)
    {
        Console.WriteLine($"{i2c.TakeWire()}: {error.Message}");
    }
}
