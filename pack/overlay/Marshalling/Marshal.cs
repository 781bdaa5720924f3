// Marshal's functions for structures, delegates and the last error.

using System.Runtime.InteropServices;

namespace Cilica;

[Overrides(typeof(Marshal))]
static unsafe class MarshalOverrides
{
    [ThreadStatic] static int lastError, lastSystemError;

    public static int GetLastPInvokeError() => lastError;
    public static void SetLastPInvokeError(int error) => lastError = error;
    public static int GetLastSystemError() => lastSystemError;
    public static void SetLastSystemError(int error) => lastSystemError = error;

    public static bool IsPinnable(object? value) => value is null || !Intrinsics.TypeOf(value).Has(Trait.References);

    public static int SizeOfHelper(RuntimeType type, bool throwIfNotMarshalable) =>
        type.IsPointer || type.IsFunctionPointer ? nint.Size : type == typeof(void) ? 1 : Measure(type).Size;

    public static nint OffsetOf(nint field) => Measure(Native.FieldOwner(field)).OffsetOf(field);

    public static void StructureToPtr(object structure, nint ptr, bool freeOld)
    {
        ArgumentNullException.ThrowIfNull(ptr);
        ArgumentNullException.ThrowIfNull(structure);
        RuntimeType type = Intrinsics.TypeOf(structure);
        if (type.IsGenericType) throw new ArgumentException(SR.Argument_NeedNonGenericObject, nameof(structure));
        StructureLayout layout = LayoutOf(type, nameof(structure));
        // Nothing would keep the handle open for as long as the copy lasts.
        if (layout.HoldsSafeHandle) throw new InvalidOperationException(SR.Interop_Marshal_SafeHandle_InvalidOperation);
        if (freeOld) layout.Release((byte*)ptr);
        if (!layout.IsBlittable) NativeMemory.Clear((void*)ptr, (nuint)layout.Size);
        layout.Write(ref structure.GetRawData(), (byte*)ptr);
    }

    public static void PtrToStructureHelper(nint ptr, object structure, bool allowValueTypes)
    {
        if (!allowValueTypes && structure is ValueType)
            throw new ArgumentException(SR.Argument_StructMustNotBeValueClass, nameof(structure));
        LayoutOf(Intrinsics.TypeOf(structure), nameof(structure)).Read(ref structure.GetRawData(), (byte*)ptr);
    }

    public static void DestroyStructure(nint ptr, Type structuretype)
    {
        ArgumentNullException.ThrowIfNull(ptr);
        ArgumentNullException.ThrowIfNull(structuretype);
        if (structuretype is not RuntimeType type)
            throw new ArgumentException(SR.Argument_MustBeRuntimeType, nameof(structuretype));
        if (type.IsGenericType) throw new ArgumentException(SR.Argument_NeedNonGenericType, nameof(structuretype));
        LayoutOf(type, nameof(structuretype)).Release((byte*)ptr);
    }

    public static void PrelinkCore(MethodInfo method)
    {
        if (method.Attributes.HasFlag(MethodAttributes.PinvokeImpl))
            throw Unsupported.Because("An import is bound at its first call.");
    }

    public static nint GetFunctionPointerForDelegateInternal(Delegate target) => FunctionPointers.Of(target);

    public static Delegate GetDelegateForFunctionPointerInternal(nint pointer, RuntimeType type) =>
        FunctionPointers.ToDelegate(pointer, type);

    static StructureLayout LayoutOf(RuntimeType type, string parameter) =>
        type.IsAutoLayout
            ? throw new ArgumentException(SR.Argument_MustHaveLayoutOrBeBlittable, parameter)
            : StructureLayout.Of(type);

    static StructureLayout Measure(RuntimeType type)
    {
        try
        {
            if (!type.IsAutoLayout) return StructureLayout.Of(type);
        }
        catch (TypeLoadException error) when (error.TypeName != "")
        {
        }
        throw new ArgumentException(
            $"Type '{type}' cannot be marshaled as an unmanaged structure; "
            + "no meaningful size or offset can be computed.");
    }
}
