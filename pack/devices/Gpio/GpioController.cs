using System.Runtime.CompilerServices;

namespace Cilica.Devices;

/// <summary>The general-purpose pins, by their BCM numbers. The members follow <c>System.Device.Gpio</c>.</summary>
public sealed class GpioController : IDisposable
{
    readonly GpioBlock block = new();
    readonly GpioPin?[] open = new GpioPin?[GpioBlock.PinCount];

    /// <summary>The open pins, a bit each, so that a write need not load the array.</summary>
    ulong openBits;

    public int PinCount => GpioBlock.PinCount;

    public GpioPin OpenPin(int pinNumber)
    {
        CheckRange(pinNumber);
        lock (open)
        {
            openBits |= 1UL << pinNumber;
            return open[pinNumber] ??= new GpioPin(this, block, pinNumber);
        }
    }

    public GpioPin OpenPin(int pinNumber, PinMode mode)
    {
        GpioPin pin = OpenPin(pinNumber);
        SetPinMode(pinNumber, mode);
        return pin;
    }

    /// <summary>Sets the level before the mode, so that an output never shows the other one.</summary>
    public GpioPin OpenPin(int pinNumber, PinMode mode, PinValue initialValue)
    {
        OpenPin(pinNumber).Write(initialValue);
        return OpenPin(pinNumber, mode);
    }

    /// <summary>Ends the pin's events and makes it an input.</summary>
    public void ClosePin(int pinNumber)
    {
        lock (open)
        {
            CheckOpen(pinNumber);
            EdgeWatcher.Remove(block, this, pinNumber, null);
            block.SetFunction(pinNumber, GpioBlock.Input);
            openBits &= ~(1UL << pinNumber);
            open[pinNumber]!.MarkClosed();
            open[pinNumber] = null;
        }
    }

    public bool IsPinOpen(int pinNumber) => (uint)pinNumber < GpioBlock.PinCount && (openBits >> pinNumber & 1) != 0;

    public bool IsPinModeSupported(int pinNumber, PinMode mode) =>
        (uint)pinNumber < GpioBlock.PinCount && mode is >= PinMode.Input and <= PinMode.InputPullUp;

    public void SetPinMode(int pinNumber, PinMode mode)
    {
        CheckOpen(pinNumber);
        if (!IsPinModeSupported(pinNumber, mode))
            throw new InvalidOperationException($"Pin {pinNumber} has no mode {mode}.");
        block.SetMode(pinNumber, mode);
    }

    public PinMode GetPinMode(int pinNumber)
    {
        CheckOpen(pinNumber);
        return block.GetMode(pinNumber);
    }

    public PinValue Read(int pinNumber)
    {
        CheckOpen(pinNumber);
        return block.Read(pinNumber);
    }

    /// <summary>Sets an output's level, or the level that an input will have once it is an output.</summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public void Write(int pinNumber, PinValue value)
    {
        CheckOpen(pinNumber);
        block.Write(pinNumber, (bool)value);
    }

    public void Read(Span<PinValuePair> pinValuePairs)
    {
        foreach (ref PinValuePair pair in pinValuePairs)
            pair = pair with { PinValue = Read(pair.PinNumber) };
    }

    public void Write(ReadOnlySpan<PinValuePair> pinValuePairs)
    {
        foreach (var (pinNumber, value) in pinValuePairs)
            Write(pinNumber, value);
    }

    public void Toggle(int pinNumber) => Write(pinNumber, !Read(pinNumber));

    /// <summary>Handlers run on one background thread. Edges that come while one runs are reported as one.</summary>
    public void RegisterCallbackForPinValueChangedEvent(int pinNumber, PinEventTypes eventTypes, PinChangeEventHandler callback)
    {
        ArgumentNullException.ThrowIfNull(callback);
        CheckOpen(pinNumber);
        EdgeWatcher.Add(block, new EdgeWatcher.Watch(this, pinNumber, eventTypes, callback));
    }

    public void UnregisterCallbackForPinValueChangedEvent(int pinNumber, PinChangeEventHandler callback)
    {
        ArgumentNullException.ThrowIfNull(callback);
        CheckOpen(pinNumber);
        EdgeWatcher.Remove(block, this, pinNumber, callback);
    }

    public WaitForEventResult WaitForEvent(int pinNumber, PinEventTypes eventTypes, TimeSpan timeout) =>
        WaitForEventAsync(pinNumber, eventTypes, timeout).AsTask().GetAwaiter().GetResult();

    public WaitForEventResult WaitForEvent(int pinNumber, PinEventTypes eventTypes, CancellationToken cancellationToken) =>
        WaitForEventAsync(pinNumber, eventTypes, cancellationToken).AsTask().GetAwaiter().GetResult();

    public async ValueTask<WaitForEventResult> WaitForEventAsync(int pinNumber, PinEventTypes eventTypes, TimeSpan timeout)
    {
        using var timer = new CancellationTokenSource(timeout);
        return await WaitForEventAsync(pinNumber, eventTypes, timer.Token).ConfigureAwait(false);
    }

    /// <summary>Cancelling counts as a time-out.</summary>
    public async ValueTask<WaitForEventResult> WaitForEventAsync(int pinNumber, PinEventTypes eventTypes, CancellationToken token)
    {
        var edge = new TaskCompletionSource<PinEventTypes>(TaskCreationOptions.RunContinuationsAsynchronously);
        PinChangeEventHandler handler = (_, change) => edge.TrySetResult(change.ChangeType);
        RegisterCallbackForPinValueChangedEvent(pinNumber, eventTypes, handler);
        using CancellationTokenRegistration cancellation = token.Register(() => edge.TrySetResult(PinEventTypes.None));
        PinEventTypes seen = await edge.Task.ConfigureAwait(false);
        EdgeWatcher.Remove(block, this, pinNumber, handler);
        return new WaitForEventResult(seen, TimedOut: seen == PinEventTypes.None);
    }

    public void Dispose()
    {
        foreach (GpioPin? pin in open)
            pin?.Dispose();
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    void CheckOpen(int pinNumber)
    {
        if (!IsPinOpen(pinNumber))
            ThrowNotOpen(pinNumber);
    }

    internal static void ThrowNotOpen(int pinNumber)
    {
        CheckRange(pinNumber);
        throw new InvalidOperationException($"Pin {pinNumber} is not open.");
    }

    static void CheckRange(int pinNumber)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(pinNumber);
        ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual(pinNumber, GpioBlock.PinCount);
    }
}
