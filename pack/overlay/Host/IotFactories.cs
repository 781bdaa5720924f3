// `pack` binds the factories of a program's System.Device.Gpio to these, and adds the assembly that they call.

namespace Cilica;

static class IotFactories
{
    const string Drivers = "Cilica.Iot.Drivers, Cilica.Iot";

    public static object GpioController() => NewGpio(null);
    public static object I2cDevice(object settings) => NewI2cDevice(null, settings);
    public static object I2cBus(int busId) => NewI2cBus(null, busId);
    public static object SpiDevice(object settings) => NewSpiDevice(null, settings);
    public static object PwmChannel(int chip, int channel, int frequency, double duty) => NewPwm(null, chip, channel, frequency, duty);

    [UnsafeAccessor(UnsafeAccessorKind.StaticMethod, Name = "Gpio")]
    static extern object NewGpio([UnsafeAccessorType(Drivers)] object? drivers);

    [UnsafeAccessor(UnsafeAccessorKind.StaticMethod, Name = "I2cDevice")]
    static extern object NewI2cDevice([UnsafeAccessorType(Drivers)] object? drivers, object settings);

    [UnsafeAccessor(UnsafeAccessorKind.StaticMethod, Name = "I2cBus")]
    static extern object NewI2cBus([UnsafeAccessorType(Drivers)] object? drivers, int busId);

    [UnsafeAccessor(UnsafeAccessorKind.StaticMethod, Name = "SpiDevice")]
    static extern object NewSpiDevice([UnsafeAccessorType(Drivers)] object? drivers, object settings);

    [UnsafeAccessor(UnsafeAccessorKind.StaticMethod, Name = "PwmChannel")]
    static extern object NewPwm([UnsafeAccessorType(Drivers)] object? drivers, int chip, int channel, int frequency, double duty);
}
