namespace Cilica.Devices;

public enum PinMode { Input, Output, InputPullDown, InputPullUp }

[Flags]
public enum PinEventTypes { None = 0, Rising = 1, Falling = 2 }

/// <summary>The level of a pin. It converts from <c>bool</c> and <c>int</c>.</summary>
public readonly record struct PinValue
{
    readonly bool isHigh;

    PinValue(bool isHigh) => this.isHigh = isHigh;

    public static PinValue High => new(true);
    public static PinValue Low => new(false);

    public static implicit operator PinValue(bool value) => new(value);
    public static implicit operator PinValue(int value) => new(value != 0);
    public static explicit operator bool(PinValue value) => value.isHigh;
    public static explicit operator byte(PinValue value) => value.isHigh ? (byte)1 : (byte)0;
    public static explicit operator int(PinValue value) => value.isHigh ? 1 : 0;
    public static PinValue operator !(PinValue value) => new(!value.isHigh);

    public override string ToString() => isHigh ? "High" : "Low";
}

public readonly record struct PinValuePair(int PinNumber, PinValue PinValue);

public record struct WaitForEventResult(PinEventTypes EventTypes, bool TimedOut);

public sealed class PinValueChangedEventArgs(PinEventTypes changeType, int pinNumber) : EventArgs
{
    public PinEventTypes ChangeType { get; } = changeType;
    public int PinNumber { get; } = pinNumber;
}

public delegate void PinChangeEventHandler(object sender, PinValueChangedEventArgs pinValueChangedEventArgs);
