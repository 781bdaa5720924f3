// Marshal's structure functions: the layout that a struct or a class with a layout has in C, and copying to and from
// it.

using System.Runtime.InteropServices;
using System.Text;
using static System.Runtime.InteropServices.UnmanagedType;

namespace Cilica;

/// <summary>
/// How one value is laid out. It is plain bytes, a bool, a char, a pointer to text, an inline string or array, or a
/// structure.
/// </summary>
sealed unsafe class NativeLayout
{
    readonly RuntimeType type;
    /// <summary>Of a string or an inline array.</summary>
    readonly NativeLayout? element;
    readonly List<(RtFieldInfo Field, int Offset, NativeLayout Layout)>? fields;
    readonly int alignment;
    readonly bool isPointerToText;

    public readonly int Size;

    NativeLayout(RuntimeType type, MarshalAsAttribute? how, bool isUnicode)
    {
        this.type = type;
        if (how?.Value is ByValArray && type.IsSZArray || how?.Value is ByValTStr && type == typeof(string))
        {
            MarshalAsAttribute? each = how.ArraySubType == 0 ? null : new(how.ArraySubType);
            element = new(type.IsSZArray ? type.Part() : (RuntimeType)typeof(char), each, isUnicode);
            (Size, alignment) = (checked(element.Size * how.SizeConst), element.alignment);
        }
        else if (type == typeof(bool) || type == typeof(char))
        {
            Size = alignment =
                how?.Value switch { I1 or U1 => 1, I2 or U2 => 2, _ => type == typeof(bool) ? 4 : isUnicode ? 2 : 1 };
        }
        else if (RuntimeHelpers.IsPrimitiveType(type.Facts().Primitive) || type.IsPointer || type.IsFunctionPointer)
        {
            Size = alignment = type.Facts().Size;
        }
        else if (type == typeof(string) && how?.Value is null or LPStr or LPWStr or LPTStr or LPUTF8Str)
        {
            element = new((RuntimeType)typeof(char), null, how is null ? isUnicode : how.Value is LPWStr or LPTStr);
            (Size, alignment, isPointerToText) = (nint.Size, nint.Size, true);
        }
        else
        {
            fields = [];
            (Size, alignment) = PlaceFields(fields);
        }
    }

    public static NativeLayout Of(RuntimeType type) =>
        type.State().NativeLayout ??= type.IsAutoLayout ? throw CannotMarshal(type) : new(type, null, false);

    public static MarshalAsAttribute ReadMarshalAs(BlobReader blob)
    {
        var how = new MarshalAsAttribute((UnmanagedType)blob.Byte());
        if (how.Value is ByValArray or ByValTStr && blob.Remaining > 0) how.SizeConst = blob.Compressed();
        if (how.Value is ByValArray or LPArray && blob.Remaining > 0) how.ArraySubType = (UnmanagedType)blob.Byte();
        if (how.Value is LPArray && blob.Remaining > 0) how.SizeParamIndex = (short)blob.Compressed();
        if (how.Value is LPArray && blob.Remaining > 0) how.SizeConst = blob.Compressed();
        return how;
    }

    public int OffsetOf(nint field) => fields!.Find(entry => entry.Field.m_fieldHandle == field).Offset;

    (int Size, int Alignment) PlaceFields(List<(RtFieldInfo, int, NativeLayout)> placed)
    {
        RuntimeHelpers.EnsureSufficientExecutionStack();
        if (type.IsAutoLayout) throw CannotMarshal(type);
        StructLayoutAttribute declared = type.StructLayoutAttribute!;
        int start = 0, largest = 1;
        if (!type.IsValueType && type.Parent() is { } parent && parent != typeof(object))
        {
            placed.AddRange(Of(parent).fields!);
            (start, largest) = (Of(parent).Size, Of(parent).alignment);
        }
        int end = start;
        foreach (RtFieldInfo field in type.GetFields(Members.Declared & ~BindingFlags.Static))
        {
            var layout = new NativeLayout((RuntimeType)field.FieldType, field.GetCustomAttribute<MarshalAsAttribute>(),
                declared.CharSet == CharSet.Unicode);
            int boundary = declared.Pack == 0 ? layout.alignment : Math.Min(layout.alignment, declared.Pack);
            int offset = type.IsExplicitLayout
                ? start + field.GetCustomAttribute<FieldOffsetAttribute>()!.Value
                : (end + boundary - 1) & -boundary;
            placed.Add((field, offset, layout));
            (end, largest) = (Math.Max(end, checked(offset + layout.Size)), Math.Max(largest, boundary));
        }
        if (IsPlainBytes) return (type.Facts().Size, largest);
        int padded = Math.Max(1, (end + largest - 1) & -largest);
        return (declared.Size != 0 ? Math.Max(end, declared.Size) : padded, largest);
    }

    /// <summary>
    /// The managed value is the native one. That covers fixed buffers and inline arrays, whose fields do not span them.
    /// </summary>
    bool IsPlainBytes => fields is null
        ? element is null && !type.IsReference() && type != typeof(bool) && Size == type.Facts().Size
        : type.IsValueType && fields.TrueForAll(static entry => entry.Layout.IsPlainBytes);

    public void Write(object? value, byte* native)
    {
        if (IsPlainBytes)
            Values.Write(type, ref *native, value is Pointer pointer ? (nint)Pointer.Unbox(pointer) : value);
        else if (value is null) NativeMemory.Clear(native, (nuint)Size);
        else if (fields is not null)
            foreach (var (field, offset, layout) in fields) layout.Write(field.GetValue(value), native + offset);
        else if (value is bool or char)
            Buffer.Memmove(ref *native, ref ((object)Convert.ToInt32(value)).GetRawData(), (nuint)Size);
        else if (isPointerToText)
            *(nint*)native = element!.Size == 1
                ? Marshal.StringToCoTaskMemUTF8((string)value)
                : Marshal.StringToCoTaskMemUni((string)value);
        else if (value is string text) WriteText(text, new(native, Size));
        else WriteArray((Array)value, native);
    }

    /// <summary>Frees the text that <see cref="Write"/> allocated.</summary>
    public void Release(byte* native)
    {
        if (isPointerToText) Marshal.FreeCoTaskMem(*(nint*)native);
        else if (fields is not null) foreach (var (_, offset, layout) in fields) layout.Release(native + offset);
        else for (int offset = 0; element is not null && offset < Size; offset += element.Size)
            element.Release(native + offset);
    }

    public void ReadInto(object target, byte* native)
    {
        if (IsPlainBytes || fields is null) Values.Write(type, ref target.GetRawData(), Read(native));
        else foreach (var (field, offset, layout) in fields) field.SetValue(target, layout.Read(native + offset));
    }

    object? Read(byte* native)
    {
        if (IsPlainBytes) return Values.Read(type, ref *native);
        if (type == typeof(bool)) return new ReadOnlySpan<byte>(native, Size).ContainsAnyExcept((byte)0);
        if (type == typeof(char)) return (char)*native;
        if (fields is not null)
        {
            object value = Native.NewObject(type.m_handle);
            ReadInto(value, native);
            return value;
        }
        if (isPointerToText)
            return element!.Size == 1
                ? Marshal.PtrToStringUTF8(*(nint*)native)
                : Marshal.PtrToStringUni(*(nint*)native);
        if (type == typeof(string)) return TextEncoding.GetString(native, Size).Split('\0', 2)[0];
        var array = Array.CreateInstanceFromArrayType(type, Size / element!.Size);
        for (int i = 0; i < array.Length; i++) array.SetValue(element.Read(native + i * element.Size), i);
        return array;
    }

    Encoding TextEncoding => element!.Size == 1 ? Encoding.UTF8 : Encoding.Unicode;

    /// <summary>Cuts the text so that a zero follows it.</summary>
    void WriteText(string text, Span<byte> native)
    {
        byte[] bytes = TextEncoding.GetBytes(text);
        native.Clear();
        bytes.AsSpan(0, Math.Clamp(Size - element!.Size, 0, bytes.Length)).CopyTo(native);
    }

    void WriteArray(Array array, byte* native)
    {
        if (array.Length < Size / element!.Size)
            throw new ArgumentException(
                "Type could not be marshaled because the length of an embedded array instance "
                + "does not match the declared length in the layout.");
        for (int i = 0; i < Size / element.Size; i++) element.Write(array.GetValue(i), native + i * element.Size);
    }

    static ArgumentException CannotMarshal(Type type) =>
        new(
            $"Type '{type}' cannot be marshaled as an unmanaged structure; "
            + "no meaningful size or offset can be computed.");
}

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
        type.IsPointer ? nint.Size : NativeLayout.Of(type).Size;

    public static nint OffsetOf(nint field) => NativeLayout.Of(Native.FieldOwner(field)).OffsetOf(field);

    public static void StructureToPtr(object structure, nint ptr, bool freeOld)
    {
        ArgumentNullException.ThrowIfNull(ptr);
        ArgumentNullException.ThrowIfNull(structure);
        NativeLayout layout = NativeLayout.Of(Intrinsics.TypeOf(structure));
        if (freeOld) layout.Release((byte*)ptr);
        layout.Write(structure, (byte*)ptr);
    }

    public static void PtrToStructureHelper(nint ptr, object structure, bool allowValueTypes)
    {
        if (!allowValueTypes && structure is ValueType)
            throw new ArgumentException(SR.Argument_StructMustNotBeValueClass, nameof(structure));
        NativeLayout.Of(Intrinsics.TypeOf(structure)).ReadInto(structure, (byte*)ptr);
    }

    public static void DestroyStructure(nint ptr, Type structuretype)
    {
        ArgumentNullException.ThrowIfNull(ptr);
        ArgumentNullException.ThrowIfNull(structuretype);
        NativeLayout.Of((RuntimeType)structuretype).Release((byte*)ptr);
    }
}
