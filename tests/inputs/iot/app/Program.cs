using System.Device.Gpio;
using System.Device.I2c;
using System.Device.Pwm;
using System.Device.Spi;

Console.WriteLine(new GpioController().Exercise(17));

using I2cBus bus = I2cBus.Create(1);
foreach (I2cDevice sensor in new[] { I2cDevice.Create(new(1, 0x48)), bus.CreateDevice(0x48) })
{
    var limit = new byte[2];
    sensor.WriteRead([3], limit);
    Console.WriteLine($"the alarm is set for {limit[0]} °C");
}

using SpiDevice spi = SpiDevice.Create(new(0, 1));
Console.WriteLine($"SPI bus {spi.ConnectionSettings.BusId}");
try
{
    PwmChannel.Create(0, 1, 50, 0.075);
}
catch (PlatformNotSupportedException absent)
{
    Console.WriteLine(absent.Message);
}
