// Reads a TMP105 thermometer on I2C bus 1: SDA is header pin 3, and SCL pin 5. QEMU has a model of one:
//   cargo xtask qemu examples/thermometer.cs --board pi4 --attach tmp105,address=0x48,bus=i2c-bus.1
using System.Buffers.Binary;
using Cilica.Devices;

const byte Temperature = 0, Configuration = 1, UpperLimit = 3, TwelveBits = 0b0110_0000;

using var sensor = I2cDevice.Create(new I2cConnectionSettings(busId: 1, deviceAddress: 0x48));
sensor.Write([Configuration, TwelveBits]);
// One conversion at that resolution.
Thread.Sleep(300);
Console.WriteLine($"{ReadCelsius(Temperature):F2} °C; the alarm is set for {ReadCelsius(UpperLimit):F2} °C");

double ReadCelsius(byte register)
{
    Span<byte> reading = stackalloc byte[2];
    sensor.WriteRead([register], reading);
    return BinaryPrimitives.ReadInt16BigEndian(reading) / 256.0;
}
