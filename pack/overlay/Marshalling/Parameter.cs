using System.Runtime.InteropServices;
using System.Text;

namespace Cilica;

/// <summary>
/// One parameter of a call between managed code and C, or its result. This class copies the value, and its subclasses
/// pass a pointer. In each method, <c>managed</c> and <c>native</c> are where the two forms of the argument are.
/// </summary>
unsafe class Parameter(RuntimeType type, NativeLayout layout)
{
    public readonly RuntimeType Type = type;
    public readonly NativeLayout Layout = layout;

    public virtual int NativeSize => Layout.Size;

    /// <summary>Before a call to C.</summary>
    public virtual void Send(ref byte managed, byte* native) => Layout.Write(ref managed, native);

    /// <summary>After it has returned.</summary>
    public virtual void TakeBack(ref byte managed, byte* native) { }

    /// <summary>After it has ended, in whatever way.</summary>
    public virtual void Release(ref byte managed, byte* native) => Layout.Release(native);

    /// <summary>Before a call from C. Only an array has a <paramref name="length"/>.</summary>
    public virtual void Receive(ref byte managed, byte* native, int length) => Layout.Read(ref managed, native);

    /// <summary>After it has returned.</summary>
    public virtual void GiveBack(ref byte managed, byte* native) { }

    /// <summary>What the parameter's attributes say. Position 0 is the result.</summary>
    sealed class Declaration(int position)
    {
        public readonly int Position = position;
        public Direction Direction;
        public MarshalAsAttribute? How;
        public bool IsUnicode;
        public int? LengthParameter;

        public UnmanagedType Form => How?.Value ?? 0;
    }

    public static Parameter Of(RuntimeType type, int position) => Of(type, new Declaration(position));

    public static Parameter Of(ParameterInfo info, bool isUnicode)
    {
        var row = new Row(Native.TypeModule(((RuntimeType)info.Member.DeclaringType!).m_handle), info.MetadataToken);
        BlobReader? blob = info.Attributes.HasFlag(ParameterAttributes.HasFieldMarshal)
            ? row.Referrer(Table.FieldMarshal, Column.MarshalParent).Blob(Column.MarshalType)
            : null;
        MarshalAsAttribute? how = blob is null ? null : NativeLayout.ReadMarshalAs(blob.Value);
        bool hasLengthParameter = how is { Value: UnmanagedType.LPArray } && NamesLengthParameter(blob!.Value);
        return Of((RuntimeType)info.ParameterType, new Declaration(info.Position + 1)
        {
            Direction = (Direction)info.Attributes & Direction.Both,
            How = how,
            IsUnicode = isUnicode,
            LengthParameter = hasLengthParameter ? how!.SizeParamIndex : null,
        });
    }

    /// <summary>In an assembly that disables marshalling, every value is passed as it is.</summary>
    public static Parameter Unconverted(RuntimeType type) =>
        type.IsByRef || type.IsReference() || type.Has(Trait.References)
            ? throw new MarshalDirectiveException($"Cannot marshal '{type}' when runtime marshalling is disabled.")
            : new(type, new BlittableLayout(type.Facts().Size));

    static Parameter Of(RuntimeType type, Declaration declared)
    {
        if (declared.Position != 0 && PassedByPointer(type, declared) is { } parameter) return parameter;
        if (ValueLayout(type, declared) is { } layout) return new(type, layout);
        string subject = declared.Position == 0 ? "return value" : $"parameter #{declared.Position}";
        throw new MarshalDirectiveException($"Cannot marshal '{subject}': '{type}' has no such native form.");
    }

    static NativeLayout? ValueLayout(RuntimeType type, Declaration declared)
    {
        if (type == typeof(HandleRef)) return declared.Position == 0 ? null : new HandleRefLayout();
        if (HandleLayout.IsHandle(type)) return new HandleLayout(type, isField: false);
        if (IsLayoutClass(type) && declared.Form is 0 or UnmanagedType.LPStruct) return new ClassPointerLayout(type);
        return type.IsByRefLike ? null : NativeLayout.OfValue(type, declared.Form, declared.IsUnicode);
    }

    static Parameter? PassedByPointer(RuntimeType type, Declaration declared)
    {
        Direction usual = type.IsByRef || type == typeof(StringBuilder) ? Direction.Both : Direction.In;
        Direction direction = declared.Direction != 0 ? declared.Direction : usual;
        UnmanagedType form = declared.Form;
        if (type.IsByRef && ValueLayout(type.Part(), declared) is { } layout)
            return new VariableParameter(type, layout, direction);
        if (type.IsSZArray && form is 0 or UnmanagedType.LPArray
            && NativeLayout.OfElement(type, declared.How, declared.IsUnicode) is { } element)
            return new ArrayParameter(type, element, direction)
            {
                FixedLength = declared.How?.SizeConst ?? 0,
                LengthParameter = declared.LengthParameter,
            };
        if (type == typeof(StringBuilder))
        {
            bool isUnicode = form == 0 ? declared.IsUnicode : form is UnmanagedType.LPWStr or UnmanagedType.LPTStr;
            return new BuilderParameter(type, isUnicode, direction);
        }
        if (type == typeof(Guid) && form == UnmanagedType.LPStruct) return new GuidPointerParameter(type);
        return IsLayoutClass(type) && form is 0 or UnmanagedType.LPStruct
            ? new ClassParameter(type, StructureLayout.Of(type), direction)
            : null;
    }

    static bool IsLayoutClass(RuntimeType type) => type.IsReference() && !type.IsAutoLayout;

    /// <summary>
    /// The attribute gives 0 both for the first parameter and for none, which only its blob tells apart.
    /// </summary>
    static bool NamesLengthParameter(BlobReader blob)
    {
        // The two types, the parameter, the constant, and whether the parameter counts.
        int numbers = 0, last = 0;
        for (; blob.Remaining > 0; numbers++) last = blob.Compressed();
        return numbers is 3 or 4 || numbers > 4 && (last & 1) != 0;
    }
}

/// <summary>Which way the data behind a pointer is copied, as <see cref="ParameterAttributes"/> numbers that.</summary>
[Flags]
enum Direction { In = 1, Out = 2, Both = In | Out }

sealed unsafe class HandleRefLayout() : NativeLayout(nint.Size)
{
    public override void Write(ref byte managed, byte* native) => *(nint*)native = As<HandleRef>(ref managed).Handle;

    public override void Read(ref byte managed, byte* native) =>
        throw new MarshalDirectiveException("HandleRefs cannot be marshaled from unmanaged to managed.");
}

/// <summary>An instance that is returned, or passed by reference: C gets a copy, which the receiver frees.</summary>
sealed unsafe class ClassPointerLayout(RuntimeType type) : PointerLayout<object>
{
    readonly StructureLayout fields = StructureLayout.Of(type);

    protected override nint ToNative(object value)
    {
        byte* copy = (byte*)NativeMemory.AllocZeroed((nuint)fields.Size);
        fields.Write(ref value.GetRawData(), copy);
        return (nint)copy;
    }

    protected override object ToManaged(nint pointer)
    {
        object value = Native.NewObject(type.m_handle);
        fields.Read(ref value.GetRawData(), (byte*)pointer);
        return value;
    }

    protected override void Free(nint pointer)
    {
        fields.Release((byte*)pointer);
        NativeMemory.Free((void*)pointer);
    }
}
