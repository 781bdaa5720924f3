using System.Runtime.InteropServices;
using static System.Runtime.InteropServices.UnmanagedType;

namespace Cilica;

/// <summary>How a managed value is laid out in C, and its conversions to and from there.</summary>
abstract unsafe class NativeLayout(int size, int alignment)
{
    public readonly int Size = size, Alignment = alignment;

    protected NativeLayout(int size) : this(size, size) { }

    /// <summary>The managed value's bytes are the native ones.</summary>
    public virtual bool IsBlittable => false;

    public virtual bool HoldsSafeHandle => false;

    /// <summary>The native memory has been zeroed.</summary>
    public abstract void Write(ref byte managed, byte* native);

    public abstract void Read(ref byte managed, byte* native);

    /// <summary>Frees what <see cref="Write"/> allocated.</summary>
    public virtual void Release(byte* native) { }

    /// <summary>
    /// The layouts that a field, an element and a parameter have in common, or null if the type has none that
    /// <paramref name="how"/> allows. 0 there asks for the type's default.
    /// </summary>
    public static NativeLayout? OfValue(RuntimeType type, UnmanagedType how, bool isUnicode)
    {
        if (type == typeof(bool))
            return how switch { 0 or Bool => new BooleanLayout(4), I1 or U1 => new BooleanLayout(1), _ => null };
        if (type == typeof(char))
            return (how != 0 ? how : isUnicode ? U2 : U1) switch
            {
                I1 or U1 => new NarrowCharLayout(),
                I2 or U2 => new BlittableLayout(2),
                _ => null,
            };
        if (type.IsPointer || type.IsFunctionPointer || RuntimeHelpers.IsPrimitiveType(type.Facts().Primitive))
            return how == 0 || Describes(how, type.Facts().Primitive) ? new BlittableLayout(type.Facts().Size) : null;
        if (type == typeof(string)) return TextPointerLayout.Of(how != 0 ? how : isUnicode ? LPWStr : LPStr);
        if (type.IsAssignableTo(typeof(Delegate)))
            return how is 0 or FunctionPtr && !type.IsGenericType ? new DelegateLayout(type) : null;
#pragma warning disable CS0618 // Obsolete, and still honoured.
        if (type == typeof(decimal) && how is UnmanagedType.Currency) return new CurrencyLayout();
#pragma warning restore CS0618
        if (how is not (0 or Struct)) return null;
        if (type == typeof(DateTime)) return new DateLayout();
        return type.IsValueType && !type.IsAutoLayout ? StructureLayout.Of(type) : null;
    }

    /// <summary>The layout of the elements of an array with this attribute.</summary>
    public static NativeLayout? OfElement(RuntimeType array, MarshalAsAttribute? how, bool isUnicode)
    {
        const UnmanagedType NotStated = (UnmanagedType)0x50;
        RuntimeType element = array.Part();
        bool isNumber = element != typeof(bool) && element != typeof(char) && (element.IsPrimitive || element.IsEnum);
        // .NET does not check the subtype of an array of numbers.
        UnmanagedType subtype = how is null or { ArraySubType: NotStated } || isNumber ? 0 : how.ArraySubType;
        return OfValue(element, subtype, isUnicode);
    }

    public static MarshalAsAttribute ReadMarshalAs(BlobReader blob)
    {
        var how = new MarshalAsAttribute((UnmanagedType)blob.Byte());
        if (how.Value is ByValArray or ByValTStr && blob.Remaining > 0) how.SizeConst = blob.Compressed();
        if (how.Value is ByValArray or LPArray && blob.Remaining > 0) how.ArraySubType = (UnmanagedType)blob.Byte();
        if (how.Value is LPArray && blob.Remaining > 0) how.SizeParamIndex = (short)blob.Compressed();
        if (how.Value is LPArray && blob.Remaining > 0) how.SizeConst = blob.Compressed();
        return how;
    }

    protected static ref T As<T>(ref byte managed) => ref Unsafe.As<byte, T>(ref managed);

    static bool Describes(UnmanagedType how, CorElementType number) => number switch
    {
        CorElementType.ELEMENT_TYPE_I1 or CorElementType.ELEMENT_TYPE_U1 => how is I1 or U1,
        CorElementType.ELEMENT_TYPE_I2 or CorElementType.ELEMENT_TYPE_U2 => how is I2 or U2,
        CorElementType.ELEMENT_TYPE_I4 or CorElementType.ELEMENT_TYPE_U4 => how is I4 or U4 or Error,
        CorElementType.ELEMENT_TYPE_I8 or CorElementType.ELEMENT_TYPE_U8 => how is I8 or U8,
        CorElementType.ELEMENT_TYPE_R4 => how is R4,
        CorElementType.ELEMENT_TYPE_R8 => how is R8,
        CorElementType.ELEMENT_TYPE_FNPTR => how is FunctionPtr,
        _ => how is SysInt or SysUInt,
    };
}
