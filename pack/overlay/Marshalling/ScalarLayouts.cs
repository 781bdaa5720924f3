// Values that are one number or pointer in C.

using System.Runtime.InteropServices;
using System.StubHelpers;

namespace Cilica;

sealed unsafe class BlittableLayout(int size) : NativeLayout(size)
{
    public override bool IsBlittable => true;
    public override void Write(ref byte managed, byte* native) =>
        SpanHelpers.Memmove(ref *native, ref managed, (nuint)Size);
    public override void Read(ref byte managed, byte* native) =>
        SpanHelpers.Memmove(ref managed, ref *native, (nuint)Size);
}

sealed unsafe class BooleanLayout(int size) : NativeLayout(size)
{
    public override void Write(ref byte managed, byte* native) => *native = managed == 0 ? (byte)0 : (byte)1;
    public override void Read(ref byte managed, byte* native) =>
        As<bool>(ref managed) = (Size == 1 ? *native : *(int*)native) != 0;
}

/// <summary>The first byte of the character's UTF-8.</summary>
sealed unsafe class NarrowCharLayout() : NativeLayout(1)
{
    public override void Write(ref byte managed, byte* native) =>
        *native = AnsiCharMarshaler.ConvertToNative(As<char>(ref managed), false, false);

    public override void Read(ref byte managed, byte* native) =>
        As<char>(ref managed) = AnsiCharMarshaler.ConvertToManaged(*native);
}

/// <summary>An OLE Automation date.</summary>
sealed unsafe class DateLayout() : NativeLayout(sizeof(double))
{
    public override void Write(ref byte managed, byte* native) =>
        *(double*)native = As<DateTime>(ref managed).ToOADate();
    public override void Read(ref byte managed, byte* native) =>
        As<DateTime>(ref managed) = DateTime.FromOADate(*(double*)native);
}

sealed unsafe class CurrencyLayout() : NativeLayout(sizeof(long))
{
    public override void Write(ref byte managed, byte* native) =>
        *(long*)native = decimal.ToOACurrency(As<decimal>(ref managed));
    public override void Read(ref byte managed, byte* native) =>
        As<decimal>(ref managed) = decimal.FromOACurrency(*(long*)native);
}

/// <summary>An object that C sees as a pointer. Null is null on both sides.</summary>
abstract unsafe class PointerLayout<T>() : NativeLayout(nint.Size) where T : class
{
    protected abstract nint ToNative(T value);
    protected abstract T ToManaged(nint pointer);
    protected virtual void Free(nint pointer) { }

    public override void Write(ref byte managed, byte* native) =>
        *(nint*)native = As<T?>(ref managed) is { } value ? ToNative(value) : 0;

    public override void Read(ref byte managed, byte* native) =>
        As<T?>(ref managed) = *(nint*)native is not 0 and var pointer ? ToManaged(pointer) : null;

    public override void Release(byte* native)
    {
        if (*(nint*)native is not 0 and var pointer) Free(pointer);
        *(nint*)native = 0;
    }
}

sealed class DelegateLayout(RuntimeType type) : PointerLayout<Delegate>
{
    protected override nint ToNative(Delegate value) => FunctionPointers.Of(value);

    protected override Delegate ToManaged(nint pointer) =>
        FunctionPointers.ToDelegate(pointer, type) is var found && type.IsInstanceOfType(found)
            ? found
            : throw new InvalidCastException($"Unable to cast object of type '{found.GetType()}' to type '{type}'.");
}

/// <summary>
/// A <see cref="SafeHandle"/> or a <see cref="CriticalHandle"/>. A call can give a new one, but C can neither fill nor
/// change a field.
/// </summary>
sealed unsafe class HandleLayout(RuntimeType type, bool isField) : NativeLayout(nint.Size)
{
    public static bool IsHandle(RuntimeType type) =>
        type.IsAssignableTo(typeof(SafeHandle)) || type.IsAssignableTo(typeof(CriticalHandle));

    public override bool HoldsSafeHandle => type.IsAssignableTo(typeof(SafeHandle));

    public override void Write(ref byte managed, byte* native)
    {
        object handle = As<object?>(ref managed) ?? throw new ArgumentNullException("pHandle");
        ObjectDisposedException.ThrowIf(handle is SafeHandle { IsClosed: true }, handle);
        *(nint*)native = ValueOf(handle);
    }

    public override void Read(ref byte managed, byte* native)
    {
        ref object? handle = ref As<object?>(ref managed);
        if (handle is not null && ValueOf(handle) == *(nint*)native) return;
        if (isField)
            throw new NotSupportedException(HoldsSafeHandle
                ? SR.Interop_Marshal_CannotCreateSafeHandleField
                : SR.Interop_Marshal_CannotCreateCriticalHandleField);
        handle = Activator.CreateInstance(type, nonPublic: true)!;
        ValueOf(handle) = *(nint*)native;
    }

    static ref nint ValueOf(object handle) =>
        ref handle is SafeHandle safe ? ref safe.handle : ref ((CriticalHandle)handle).handle;
}
