using System.Device.Gpio;
using Own = Cilica.Devices;

namespace Cilica.Iot;

/// <summary>The two libraries number their modes and edges alike.</summary>
sealed class PinDriver : GpioDriver
{
    readonly Own.GpioController pins = new();
    readonly List<(int Pin, PinChangeEventHandler Callback, Own.PinChangeEventHandler Relay)> callbacks = [];

    protected override int PinCount => pins.PinCount;

#if HAS_NUMBERING_SCHEMES
    /// <summary>The GPIO of each pin of the header, or -1 for power and ground.</summary>
    static ReadOnlySpan<sbyte> Header =>
    [
        -1, -1, 2, -1, 3, -1, 4, 14, -1, 15, 17, 18, 27, -1, 22, 23, -1, 24, 10, -1,
        9, 25, 11, 8, -1, 7, 0, 1, 5, -1, 6, 12, 13, -1, 19, 16, 26, 20, -1, 21,
    ];

    protected override int ConvertPinNumberToLogicalNumberingScheme(int pinNumber) =>
        pinNumber is >= 1 and <= 40 && Header[pinNumber - 1] >= 0
            ? Header[pinNumber - 1]
            : throw new ArgumentException($"Pin {pinNumber} of the header is no GPIO.", nameof(pinNumber));
#endif

    protected override void OpenPin(int pinNumber) => pins.OpenPin(pinNumber);

    protected override void ClosePin(int pinNumber)
    {
        pins.ClosePin(pinNumber);
        lock (callbacks)
            callbacks.RemoveAll(entry => entry.Pin == pinNumber);
    }

    protected override bool IsPinModeSupported(int pinNumber, PinMode mode) => pins.IsPinModeSupported(pinNumber, (Own.PinMode)mode);

    protected override PinMode GetPinMode(int pinNumber) => (PinMode)pins.GetPinMode(pinNumber);

    protected override void SetPinMode(int pinNumber, PinMode mode) => pins.SetPinMode(pinNumber, (Own.PinMode)mode);

    protected override void SetPinMode(int pinNumber, PinMode mode, PinValue initialValue) =>
        pins.OpenPin(pinNumber, (Own.PinMode)mode, initialValue == PinValue.High);

    protected override PinValue Read(int pinNumber) => (bool)pins.Read(pinNumber);

    protected override void Write(int pinNumber, PinValue value) => pins.Write(pinNumber, value == PinValue.High);

    protected override WaitForEventResult WaitForEvent(int pinNumber, PinEventTypes eventTypes, CancellationToken token) =>
        WaitForEventAsync(pinNumber, eventTypes, token).AsTask().GetAwaiter().GetResult();

    protected override async ValueTask<WaitForEventResult> WaitForEventAsync(int pinNumber, PinEventTypes eventTypes, CancellationToken token)
    {
        var (edge, hasTimedOut) = await pins.WaitForEventAsync(pinNumber, (Own.PinEventTypes)eventTypes, token).ConfigureAwait(false);
        return new WaitForEventResult { EventTypes = (PinEventTypes)edge, TimedOut = hasTimedOut };
    }

    protected override void AddCallbackForPinValueChangedEvent(int pinNumber, PinEventTypes eventTypes, PinChangeEventHandler callback)
    {
        Own.PinChangeEventHandler relay = (_, change) => callback(this, new((PinEventTypes)change.ChangeType, change.PinNumber));
        lock (callbacks)
        {
            pins.RegisterCallbackForPinValueChangedEvent(pinNumber, (Own.PinEventTypes)eventTypes, relay);
            callbacks.Add((pinNumber, callback, relay));
        }
    }

    protected override void RemoveCallbackForPinValueChangedEvent(int pinNumber, PinChangeEventHandler callback)
    {
        lock (callbacks)
        {
            foreach (var entry in callbacks.FindAll(entry => entry.Pin == pinNumber && entry.Callback == callback))
            {
                pins.UnregisterCallbackForPinValueChangedEvent(pinNumber, entry.Relay);
                callbacks.Remove(entry);
            }
        }
    }

    protected override void Dispose(bool disposing)
    {
        if (disposing)
            pins.Dispose();
    }
}
