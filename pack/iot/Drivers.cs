// Cilica's drivers, as the abstract classes of System.Device.Gpio. `pack` compiles this against the program's own copy of it.

using System.Device.Gpio;
using System.Device.I2c;
using System.Device.Pwm;
using System.Device.Spi;
using Own = Cilica.Devices;

namespace Cilica.Iot;

/// <summary>What the overlay calls in place of the package's factories. It cannot name the package's types.</summary>
static class Drivers
{
    internal static object Gpio() => new PinDriver();

    internal static object I2cDevice(object settings) => new I2cDeviceDriver((I2cConnectionSettings)settings);

    internal static object I2cBus(int busId) => new I2cBusDriver(busId);

    internal static object SpiDevice(object settings) => new SpiDriver((SpiConnectionSettings)settings);

    internal static object PwmChannel(int chip, int channel, int frequency, double dutyCycle) =>
        new PwmDriver(Own.PwmChannel.Create(chip, channel, frequency, dutyCycle));
}

sealed class I2cDeviceDriver(I2cConnectionSettings settings, I2cBusDriver? bus = null) : I2cDevice
{
    readonly Own.I2cDevice device = Own.I2cDevice.Create(new(settings.BusId, settings.DeviceAddress));

    public override I2cConnectionSettings ConnectionSettings => settings;

    public override void Read(Span<byte> buffer) => device.Read(buffer);

    public override void Write(ReadOnlySpan<byte> buffer) => device.Write(buffer);

    public override void WriteRead(ReadOnlySpan<byte> writeBuffer, Span<byte> readBuffer) => device.WriteRead(writeBuffer, readBuffer);

    protected override void Dispose(bool disposing)
    {
        device.Dispose();
        bus?.Forget(this);
    }
}

sealed class I2cBusDriver(int busId) : I2cBus
{
    readonly List<I2cDeviceDriver> devices = [];

    public override I2cDevice CreateDevice(int deviceAddress)
    {
        lock (devices)
        {
            if (Find(deviceAddress) is not null)
                throw new ArgumentException($"Device 0x{deviceAddress:X2} is open already.", nameof(deviceAddress));
            devices.Add(new I2cDeviceDriver(new(busId, deviceAddress), this));
            return devices[^1];
        }
    }

    public override void RemoveDevice(int deviceAddress)
    {
        lock (devices)
            (Find(deviceAddress) ?? throw new ArgumentException($"Device 0x{deviceAddress:X2} is not open.", nameof(deviceAddress))).Dispose();
    }

    internal void Forget(I2cDeviceDriver device)
    {
        lock (devices)
            devices.Remove(device);
    }

    protected override void Dispose(bool disposing)
    {
        lock (devices)
            Array.ForEach(devices.ToArray(), device => device.Dispose());
    }

    I2cDeviceDriver? Find(int address) => devices.Find(device => device.ConnectionSettings.DeviceAddress == address);
}

sealed class SpiDriver(SpiConnectionSettings settings) : SpiDevice
{
    readonly Own.SpiDevice device = Own.SpiDevice.Create(new(settings.BusId, settings.ChipSelectLine)
    {
        Mode = (Own.SpiMode)settings.Mode,
        DataBitLength = settings.DataBitLength,
        ClockFrequency = settings.ClockFrequency,
        DataFlow = (Own.DataFlow)settings.DataFlow,
        ChipSelectLineActiveState = settings.ChipSelectLineActiveState == PinValue.High,
    });

    public override SpiConnectionSettings ConnectionSettings => settings;

    public override void Read(Span<byte> buffer) => device.Read(buffer);

    public override void Write(ReadOnlySpan<byte> buffer) => device.Write(buffer);

    public override void TransferFullDuplex(ReadOnlySpan<byte> writeBuffer, Span<byte> readBuffer) =>
        device.TransferFullDuplex(writeBuffer, readBuffer);

    protected override void Dispose(bool disposing) => device.Dispose();
}

sealed class PwmDriver(Own.PwmChannel channel) : PwmChannel
{
    public override int Frequency { get => channel.Frequency; set => channel.Frequency = value; }

    public override double DutyCycle { get => channel.DutyCycle; set => channel.DutyCycle = value; }

    public override void Start() => channel.Start();

    public override void Stop() => channel.Stop();

    protected override void Dispose(bool disposing) => channel.Dispose();
}
