// What every object can do, and the runtime's helpers for compilers.

using System.Runtime.InteropServices;

namespace Cilica;

/// <summary>The start of a class descriptor.</summary>
[StructLayout(LayoutKind.Explicit)]
readonly struct Shape
{
    [FieldOffset(Layout.ShapeBaseSize)] public readonly uint BaseSize;
    [FieldOffset(Layout.ShapeElementSize)] public readonly uint ElementSize;

    public static unsafe ref readonly Shape Of(object value) => ref *(Shape*)Intrinsics.ClassOf(value);
}

[Overrides(typeof(object))]
static class ObjectOverrides
{
    public static Type GetType(object self) => Intrinsics.TypeOf(self);

    public static object MemberwiseClone(object self) => Native.Clone(self);
}

[Overrides(typeof(string))]
static class StringOverrides
{
    const int MaxLength = 0x3FFFFFDF;

    public static string FastAllocateString(nint length) =>
        (nuint)length <= MaxLength ? Intrinsics.NewString((int)length) : throw new OutOfMemoryException();

    public static string Intern(string str)
    {
        ArgumentNullException.ThrowIfNull(str);
        return Native.Intern(str, true)!;
    }

    public static string? IsInterned(string str)
    {
        ArgumentNullException.ThrowIfNull(str);
        return Native.Intern(str, false);
    }
}

[Overrides(typeof(RuntimeHelpers))]
static unsafe class RuntimeHelpersOverrides
{
    /// <summary>The room that .NET deems enough for an average method.</summary>
    const int SufficientStack = 64 * 1024;

    /// <summary>
    /// The address serves, and the object's line is flagged so that the collector remembers the hash if it moves the object.
    /// Only null gives 0, which the library takes to mean no hash.
    /// </summary>
    public static int GetHashCode(object? value)
    {
        const nuint PageSize = 4096, BlockSize = 1 << Layout.BlockShift;
        if (value is null) return 0;
        nuint address = (nuint)Unsafe.AsPointer(ref value.GetRawData()) - sizeof(long);
        byte* block = (byte*)(address & ~(BlockSize - 1));
        if (address % PageSize == Layout.LargeObjectOffset || *(uint*)(block + Layout.BlockMovedHashes) != 0)
            return Native.IdentityHash(value);
        byte* flag = block + Layout.BlockHashedLines + (address % BlockSize >> Layout.LineShift);
        if (*flag == 0) *flag = 1;
        return (int)(address * 0x9E3779B97F4A7C15 >> 38) + 1;
    }

    public static int TryGetHashCode(object? value) => GetHashCode(value);

    public static new bool Equals(object? left, object? right) =>
        left == right || left is ValueType && right is not null && Intrinsics.ClassOf(left) == Intrinsics.ClassOf(right)
        && Values.Bytes(left).SequenceEqual(Values.Bytes(right));

    public static object? GetObjectValue(object? value) =>
        value is ValueType && Intrinsics.TypeOf(value).Facts().Primitive == CorElementType.ELEMENT_TYPE_VALUETYPE
            ? Native.Clone(value)
            : value;

    public static bool ObjectHasComponentSize(object value) => Shape.Of(value).ElementSize != 0;

    public static bool TryEnsureSufficientExecutionStack() => Native.HasStackRoom(SufficientStack);

    public static int SizeOf(RuntimeTypeHandle type)
    {
        RuntimeType known = type.m_type ?? throw new ArgumentNullException(nameof(type));
        return known.Has(Trait.Open) || known == typeof(void)
            ? throw new ArgumentException(SR.Arg_TypeNotSupported)
            : known.Facts().Size;
    }

    public static void RunClassConstructor(RuntimeTypeHandle type)
    {
        RuntimeType known = type.m_type
            ?? throw new ArgumentException(SR.InvalidOperation_HandleIsNotInitialized, nameof(type));
        if (!known.Has(Trait.Open)) Native.InitializeType(known.m_handle);
    }

    public static void RunModuleConstructor(QCallModule module) => Native.InitializeModule((int)module._module);

    // Hints to compile early. The first call does it.
    public static void PrepareMethod(RuntimeMethodHandleInternal method, nint* arguments, int count)
    {
        MethodBase prepared = Members.Reflect(method.m_handle);
        if (prepared.IsAbstract) throw new ArgumentException("Abstract methods cannot be prepared.");
        if (count == 0 && prepared.ContainsGenericParameters)
            throw new ArgumentException("The given generic instantiation was invalid.");
    }

    public static void PrepareDelegate(Delegate target) { }

    public static nint AllocateTypeAssociatedMemory(QCallTypeHandle type, uint size) =>
        (nint)System.Runtime.InteropServices.NativeMemory.AllocZeroed(size);

    public static void InitializeArray(Array array, RuntimeFieldHandle fldHandle)
    {
        ArgumentNullException.ThrowIfNull(array);
        ref byte data = ref InitialData(fldHandle, Intrinsics.TypeOf(array).Part(), out int available);
        nuint size = array.NativeLength * Shape.Of(array).ElementSize;
        if (size > (nuint)available) throw new ArgumentException(SR.Argument_BadFieldForInitializeArray);
        Native.MoveBytes(ref Arrays.Elements(array), ref data, size);
    }

    public static ref byte GetSpanDataFrom(RuntimeFieldHandle field, RuntimeTypeHandle element, out int count)
    {
        ref byte data = ref InitialData(field, element.m_type!, out int size);
        count = size / element.m_type!.Facts().Size;
        return ref data;
    }

    static ref byte InitialData(RuntimeFieldHandle handle, RuntimeType element, out int size)
    {
        nint field = handle.m_ptr?.Value.m_handle ?? throw new ArgumentException(SR.Argument_InvalidHandle);
        if ((Members.FieldRow(field)[Column.FieldFlags] & (int)FieldAttributes.HasFieldRVA) == 0)
            throw new ArgumentException(SR.Argument_BadFieldForInitializeArray);
        if (!RuntimeHelpers.IsPrimitiveType(element.Facts().Primitive))
            throw new ArgumentException(SR.Argument_BadArrayForInitializeArray);
        size = Native.FieldType(field).Facts().Size;
        return ref *Native.StaticAddress(field);
    }
}

[Overrides(typeof(TypedReference))]
static class TypedReferenceOverrides
{
    public static object? ToObject(TypedReference value)
    {
        if (value._type == 0) ThrowHelper.ThrowArgumentException_ArgumentNull_TypedRefType();
        RuntimeType type = Native.TypeObject(value._type);
        if (type.IsPointer || type.IsFunctionPointer) type = (RuntimeType)typeof(nuint);
        return Values.Read(type, ref value._value);
    }
}
