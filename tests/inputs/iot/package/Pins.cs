namespace System.Device.Gpio;

public enum PinMode { Input, Output, InputPullDown, InputPullUp }

public enum PinEventTypes { None, Rising, Falling }

public readonly record struct PinValue(bool IsHigh)
{
    public static PinValue High => true;

    public static implicit operator PinValue(bool isHigh) => new(isHigh);
}

public record struct WaitForEventResult(PinEventTypes EventTypes, bool TimedOut);

public record PinValueChangedEventArgs(PinEventTypes ChangeType, int PinNumber);

public delegate void PinChangeEventHandler(object sender, PinValueChangedEventArgs change);

public abstract class Disposable : IDisposable
{
    public void Dispose() => Dispose(true);

    protected abstract void Dispose(bool disposing);
}

public abstract class GpioDriver : Disposable
{
    protected internal abstract int PinCount { get; }
    protected internal abstract void OpenPin(int pin);
    protected internal abstract void ClosePin(int pin);
    protected internal abstract bool IsPinModeSupported(int pin, PinMode mode);
    protected internal abstract PinMode GetPinMode(int pin);
    protected internal abstract void SetPinMode(int pin, PinMode mode);
    protected internal abstract void SetPinMode(int pin, PinMode mode, PinValue first);
    protected internal abstract PinValue Read(int pin);
    protected internal abstract void Write(int pin, PinValue value);
    protected internal abstract WaitForEventResult WaitForEvent(int pin, PinEventTypes edges, CancellationToken token);
    protected internal abstract ValueTask<WaitForEventResult> WaitForEventAsync(int pin, PinEventTypes edges, CancellationToken token);
    protected internal abstract void AddCallbackForPinValueChangedEvent(int pin, PinEventTypes edges, PinChangeEventHandler handler);
    protected internal abstract void RemoveCallbackForPinValueChangedEvent(int pin, PinChangeEventHandler handler);
}

public sealed class GpioController
{
    readonly GpioDriver driver = GetBestDriverForBoard();

    public string Exercise(int pin)
    {
        driver.OpenPin(pin);
        driver.SetPinMode(pin, PinMode.Output, PinValue.High);
        bool first = driver.Read(pin).IsHigh;
        driver.Write(pin, false);
        return $"{driver.GetPinMode(pin)} of {driver.PinCount}: {first}, then {driver.Read(pin).IsHigh}";
    }

    static GpioDriver GetBestDriverForBoard() => throw new NotImplementedException();
}
