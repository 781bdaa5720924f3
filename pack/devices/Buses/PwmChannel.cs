namespace Cilica.Devices;

/// <summary>One of the two outputs of the pulse-width modulator. The members follow <c>System.Device.Pwm</c>.</summary>
public sealed class PwmChannel : IDisposable
{
    const int Control = 0x00, ClockControl = 0xA0, ClockDivider = 0xA4;
    const uint Enable = 1 << 0, MarkAndSpace = 1 << 7;
    const uint Password = 0x5Au << 24, Oscillator = 1, ClockEnable = 1 << 4, ClockKill = 1 << 5, ClockBusy = 1 << 7;
    /// <summary>Half of the oscillator's 54 MHz, which does not change with the cores' clock.</summary>
    const int TicksPerSecond = 27_000_000;

    static readonly Lock Changes = new();
    static readonly bool[] IsTaken = new bool[2];
    static bool isClockRunning;

    readonly MappedRegisters registers = Host.MapOnRealPi4("PWM", 0xFE20_C000);
    readonly int channel, pin;
    int frequency;
    double dutyCycle;
    bool isDisposed;

    PwmChannel(int channel, int pin, int frequency, double dutyCycle)
    {
        (this.channel, this.pin) = (channel, pin);
        lock (Changes)
        {
            if (IsTaken[channel])
                throw new InvalidOperationException($"PWM channel {channel} is in use.");
            StartClock();
            Set(frequency, dutyCycle);
            Stop();
            Bus.ConnectPins(pin, 1, pin < 18 ? GpioBlock.Alternate0 : GpioBlock.Alternate5);
            IsTaken[channel] = true;
        }
    }

    /// <summary>Chip 0 has channel 0 on GPIO 18, and channel 1 on GPIO 19.</summary>
    public static PwmChannel Create(int chip, int channel, int frequency = 400, double dutyCyclePercentage = 0.5) =>
        (chip, channel) is (0, 0 or 1)
            ? new(channel, 18 + channel, frequency, dutyCyclePercentage)
            : throw new PlatformNotSupportedException("PWM supports chip 0, with channels 0 and 1.");

    /// <summary>GPIO 12 or 18 for channel 0, and 13 or 19 for channel 1.</summary>
    public static PwmChannel CreateOnPin(int pinNumber, int frequency = 400, double dutyCyclePercentage = 0.5) =>
        pinNumber is 12 or 13 or 18 or 19
            ? new(pinNumber % 2, pinNumber, frequency, dutyCyclePercentage)
            : throw new PlatformNotSupportedException("PWM is on GPIO 12, 13, 18 and 19.");

    /// <summary>In hertz, up to 13,500,000. A period is a whole number of ticks of 27 MHz.</summary>
    public int Frequency { get => frequency; set => Set(value, dutyCycle); }

    /// <summary>From 0 to 1.</summary>
    public double DutyCycle { get => dutyCycle; set => Set(frequency, value); }

    public void Start() => SetControl(MarkAndSpace | Enable);

    /// <summary>The pin then rests low.</summary>
    public void Stop() => SetControl(MarkAndSpace);

    public void Dispose()
    {
        lock (Changes)
        {
            if (isDisposed)
                return;
            Stop();
            Bus.ConnectPins(pin, 1, GpioBlock.Input);
            (isDisposed, IsTaken[channel]) = (true, false);
        }
    }

    static void StartClock()
    {
        if (isClockRunning)
            return;
        MappedRegisters clocks = Host.MapOnRealPi4("PWM", 0xFE10_1000);
        // The divider may change only while the clock is still.
        clocks[ClockControl] = Password | ClockKill;
        if (!SpinWait.SpinUntil(() => (clocks[ClockControl] & ClockBusy) == 0, TimeSpan.FromSeconds(1)))
            throw new IOException("The clock of the PWM did not stop.");
        clocks[ClockDivider] = Password | 2 << 12;
        clocks[ClockControl] = Password | Oscillator;
        clocks[ClockControl] = Password | Oscillator | ClockEnable;
        isClockRunning = true;
    }

    void Set(int frequency, double dutyCycle)
    {
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(frequency);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(frequency, TicksPerSecond / 2);
        if (dutyCycle is not (>= 0 and <= 1))
            throw new ArgumentOutOfRangeException(nameof(dutyCycle), dutyCycle, "The duty cycle must be from 0 to 1.");
        uint period = (uint)((TicksPerSecond + frequency / 2) / frequency);
        lock (Changes)
        {
            Write(0x10 + 0x10 * channel, period);
            Write(0x14 + 0x10 * channel, (uint)Math.Round(period * dutyCycle));
            (this.frequency, this.dutyCycle) = (frequency, dutyCycle);
        }
    }

    void SetControl(uint bits)
    {
        lock (Changes)
            Write(Control, registers[Control] & ~(0xFFu << 8 * channel) | bits << 8 * channel);
    }

    void Write(int offset, uint value)
    {
        ObjectDisposedException.ThrowIf(isDisposed, this);
        registers[offset] = value;
        // The block runs on its own, slower clock, and drops a write that follows another too soon.
        Delay.Microseconds(1);
    }
}
