using System.Device.Gpio;

namespace System.Device.I2c
{
    public record I2cConnectionSettings(int BusId, int DeviceAddress);

    public abstract class I2cDevice : Disposable
    {
        public static I2cDevice Create(I2cConnectionSettings settings) => throw new NotImplementedException();

        public abstract I2cConnectionSettings ConnectionSettings { get; }
        public abstract void Read(Span<byte> bytes);
        public abstract void Write(ReadOnlySpan<byte> bytes);
        public abstract void WriteRead(ReadOnlySpan<byte> written, Span<byte> read);
    }

    public abstract class I2cBus : Disposable
    {
        public static I2cBus Create(int bus) => throw new NotImplementedException();

        public abstract I2cDevice CreateDevice(int address);
        public abstract void RemoveDevice(int address);
    }
}

namespace System.Device.Spi
{
    public record SpiConnectionSettings(int BusId, int ChipSelectLine)
    {
        public int Mode, DataFlow, DataBitLength = 8, ClockFrequency = 1_000_000;
        public PinValue ChipSelectLineActiveState;
    }

    public abstract class SpiDevice : Disposable
    {
        public static SpiDevice Create(SpiConnectionSettings settings) => throw new NotImplementedException();

        public abstract SpiConnectionSettings ConnectionSettings { get; }
        public abstract void Read(Span<byte> bytes);
        public abstract void Write(ReadOnlySpan<byte> bytes);
        public abstract void TransferFullDuplex(ReadOnlySpan<byte> written, Span<byte> read);
    }
}

namespace System.Device.Pwm
{
    public abstract class PwmChannel : Disposable
    {
        public static PwmChannel Create(int chip, int channel, int hertz, double duty) => throw new NotImplementedException();

        public abstract int Frequency { get; set; }
        public abstract double DutyCycle { get; set; }
        public abstract void Start();
        public abstract void Stop();
    }
}
