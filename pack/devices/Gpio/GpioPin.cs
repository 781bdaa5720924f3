using System.Runtime.CompilerServices;

namespace Cilica.Devices;

/// <summary>One open pin of a <see cref="GpioController"/>.</summary>
public sealed class GpioPin : IDisposable
{
    readonly GpioBlock block;
    readonly int setOffset, clearOffset;

    /// <summary>The pin's bit in its registers, or zero once it is closed.</summary>
    uint bit;

    internal GpioPin(GpioController controller, GpioBlock block, int pinNumber)
    {
        (Controller, this.block, PinNumber) = (controller, block, pinNumber);
        (setOffset, clearOffset, bit) = (GpioBlock.LevelOffset(pinNumber, true), GpioBlock.LevelOffset(pinNumber, false), 1u << pinNumber);
    }

    public GpioController Controller { get; }

    public int PinNumber { get; }

    /// <summary>Raised on both edges.</summary>
    public event PinChangeEventHandler ValueChanged
    {
        add => Controller.RegisterCallbackForPinValueChangedEvent(PinNumber, PinEventTypes.Rising | PinEventTypes.Falling, value);
        remove => Controller.UnregisterCallbackForPinValueChangedEvent(PinNumber, value);
    }

    public PinMode GetPinMode() => Controller.GetPinMode(PinNumber);

    public void SetPinMode(PinMode value) => Controller.SetPinMode(PinNumber, value);

    public bool IsPinModeSupported(PinMode pinMode) => Controller.IsPinModeSupported(PinNumber, pinMode);

    public PinValue Read() => Controller.Read(PinNumber);

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public void Write(PinValue value)
    {
        if (bit == 0)
            GpioController.ThrowNotOpen(PinNumber);
        else
            block.WriteBit((bool)value ? setOffset : clearOffset, bit);
    }

    public void Toggle() => Write(!Read());

    public void Close() => Controller.ClosePin(PinNumber);

    public void Dispose()
    {
        if (bit != 0)
            Close();
    }

    internal void MarkClosed() => bit = 0;
}
