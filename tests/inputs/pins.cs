// Uses each device of the board, and prints what happened.
using Cilica.Devices;

Try("pins", () =>
{
    using var pins = new GpioController();
    GpioPin low = pins.OpenPin(17, PinMode.Output), high = pins.OpenPin(42, PinMode.Output);
    low.Write(PinValue.High);
    pins.Toggle(42);
    string both = $"{low.Read()} {high.Read()}";
    low.Write(PinValue.Low);
    return $"{both}, then {pins.Read(17)} {pins.Read(42)}; {low.GetPinMode()}";
});
Try("closed pin", () => new GpioController().Read(4));
Try("absent sensor", () => I2cDevice.Create(new I2cConnectionSettings(1, 0x50)).ReadByte());
Try("null page", () => new MappedRegisters(0, 4).Length);
Try("console's interrupt", () => Interrupts.Wait(args[0] == "pi4" ? 153 : 33, TimeSpan.Zero));
Try("quiet interrupt", () => Interrupts.Wait(100, TimeSpan.FromMilliseconds(5)));
Try("raised interrupt", args[0] == "pi4" ? IdleTransmitter : RealTimeClockAlarm);

// A thread that waits for ever holds up neither a collection nor the program's end.
var started = new ManualResetEventSlim();
new Thread(() =>
{
    started.Set();
    Interrupts.Wait(101, Timeout.InfiniteTimeSpan);
}) { IsBackground = true }.Start();
started.Wait();
GC.Collect();

static object IdleTransmitter()
{
    const int Enables = 0x04, InterruptEnables = 0x44;
    // The mini UART interrupts while it has nothing to send.
    var uart = new MappedRegisters(0xFE21_5000, 0x70);
    uart[Enables] = 1;
    uart[InterruptEnables] = 2;
    return Interrupts.Wait(125, TimeSpan.FromSeconds(20));
}

static object RealTimeClockAlarm()
{
    const int Seconds = 0x00, Match = 0x04, Mask = 0x10;
    var clock = new MappedRegisters(0x0901_0000, 0x20);
    clock[Mask] = 1;
    clock[Match] = clock[Seconds] + 2;
    return Interrupts.Wait(34, TimeSpan.FromSeconds(60));
}

static void Try(string name, Func<object> action)
{
    try
    {
        Console.WriteLine($"{name}: {action()}");
    }
    catch (Exception error)
    {
        Console.WriteLine($"{name}: {error.GetType().Name}");
    }
}
