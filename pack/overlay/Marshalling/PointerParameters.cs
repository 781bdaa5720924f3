// Parameters that C sees as a pointer to the data. What a stack points into does not move, so blittable data is passed where it lies.

using System.Runtime.InteropServices;
using System.Text;

namespace Cilica;

/// <summary>The managed argument is a reference or a <c>ref</c>, and null is null on both sides.</summary>
abstract unsafe class PointerParameter(RuntimeType type, NativeLayout layout, Direction direction)
    : Parameter(type, layout)
{
    public override int NativeSize => nint.Size;

    protected virtual bool IsPassedInPlace => Layout.IsBlittable;

    /// <summary>The data behind an argument that is not null.</summary>
    protected abstract ref byte DataOf(ref byte managed);

    protected virtual NativeLayout LayoutOf(ref byte managed) => Layout;

    /// <summary>Makes the argument refer to new, empty data.</summary>
    protected abstract void Create(ref byte managed, int length);

    protected static bool IsNull(ref byte argument) => Unsafe.As<byte, nint>(ref argument) == 0;

    public override void Send(ref byte managed, byte* native)
    {
        if (IsNull(ref managed)) return;
        if (IsPassedInPlace)
        {
            *(void**)native = Unsafe.AsPointer(ref DataOf(ref managed));
            return;
        }
        NativeLayout layout = LayoutOf(ref managed);
        byte* copy = *(byte**)native = (byte*)NativeMemory.AllocZeroed((nuint)layout.Size);
        if (direction.HasFlag(Direction.In)) layout.Write(ref DataOf(ref managed), copy);
    }

    public override void TakeBack(ref byte managed, byte* native)
    {
        if (!IsNull(ref managed) && !IsPassedInPlace && direction.HasFlag(Direction.Out))
            LayoutOf(ref managed).Read(ref DataOf(ref managed), *(byte**)native);
    }

    public override void Release(ref byte managed, byte* native)
    {
        if (IsNull(ref managed) || IsPassedInPlace) return;
        LayoutOf(ref managed).Release(*(byte**)native);
        NativeMemory.Free(*(byte**)native);
    }

    public override void Receive(ref byte managed, byte* native, int length)
    {
        if (IsNull(ref *native)) return;
        Create(ref managed, length);
        if (direction.HasFlag(Direction.In)) LayoutOf(ref managed).Read(ref DataOf(ref managed), *(byte**)native);
    }

    public override void GiveBack(ref byte managed, byte* native)
    {
        if (IsNull(ref managed) || !direction.HasFlag(Direction.Out)) return;
        NativeLayout layout = LayoutOf(ref managed);
        if (direction.HasFlag(Direction.In)) layout.Release(*(byte**)native);
        NativeMemory.Clear(*(byte**)native, (nuint)layout.Size);
        layout.Write(ref DataOf(ref managed), *(byte**)native);
    }
}

/// <summary>A <c>ref</c>, <c>in</c> or <c>out</c> parameter.</summary>
sealed unsafe class VariableParameter(RuntimeType type, NativeLayout layout, Direction direction)
    : PointerParameter(type, layout, direction)
{
    protected override ref byte DataOf(ref byte managed) => ref *(byte*)Unsafe.As<byte, nint>(ref managed);

    protected override void Create(ref byte managed, int length)
    {
        RuntimeType variable = Type.Part();
        object home = variable.IsValueType ? Native.NewObject(variable.m_handle) : new StrongBox<object>();
        Unsafe.As<byte, nint>(ref managed) = (nint)Unsafe.AsPointer(ref home.GetRawData());
    }

    public override void Receive(ref byte managed, byte* native, int length)
    {
        if (IsPassedInPlace) Unsafe.As<byte, nint>(ref managed) = *(nint*)native;
        else base.Receive(ref managed, native, length);
    }

    public override void GiveBack(ref byte managed, byte* native)
    {
        if (!IsPassedInPlace) base.GiveBack(ref managed, native);
    }
}

sealed unsafe class ClassParameter(RuntimeType type, StructureLayout fields, Direction direction)
    : PointerParameter(type, fields, direction)
{
    // A declared size can be larger than the instance.
    protected override bool IsPassedInPlace { get; } = fields.MatchesInstance && type.StructLayoutAttribute!.Size == 0;

    protected override ref byte DataOf(ref byte managed) => ref Unsafe.As<byte, object>(ref managed).GetRawData();

    protected override void Create(ref byte managed, int length) =>
        Unsafe.As<byte, object>(ref managed) = Native.NewObject(Type.m_handle);
}

/// <summary>Its layout is that of one element.</summary>
sealed unsafe class ArrayParameter(RuntimeType type, NativeLayout element, Direction direction)
    : PointerParameter(type, element, direction)
{
    /// <summary>When C passes the array, its length is this plus the value of the parameter with that index.</summary>
    public int FixedLength;
    public int? LengthParameter;

    protected override ref byte DataOf(ref byte managed) =>
        ref MemoryMarshal.GetArrayDataReference(Unsafe.As<byte, Array>(ref managed));

    protected override NativeLayout LayoutOf(ref byte managed) =>
        new ElementsLayout(Layout, Type.Part().Facts().Size, Unsafe.As<byte, Array>(ref managed).Length);

    protected override void Create(ref byte managed, int length) =>
        Unsafe.As<byte, Array>(ref managed) = Array.CreateInstanceFromArrayType(Type, length);
}

/// <summary>A buffer for text, which has room for the builder's capacity.</summary>
sealed unsafe class BuilderParameter(RuntimeType type, bool isUnicode, Direction direction)
    : Parameter(type, new BlittableLayout(nint.Size))
{
    Encoding Encoding => isUnicode ? Encoding.Unicode : Encoding.UTF8;

    public override void Send(ref byte managed, byte* native)
    {
        if (Unsafe.As<byte, StringBuilder?>(ref managed) is not { } builder) return;
        int size = Encoding.GetMaxByteCount(builder.Capacity + 1);
        *(void**)native = NativeMemory.AllocZeroed((nuint)size);
        if (direction.HasFlag(Direction.In))
            Encoding.GetBytes(builder.ToString(), new Span<byte>(*(void**)native, size));
    }

    public override void TakeBack(ref byte managed, byte* native)
    {
        if (direction.HasFlag(Direction.Out))
            Unsafe.As<byte, StringBuilder?>(ref managed)?.Clear().Append(TextAt(native));
    }

    public override void Release(ref byte managed, byte* native) => NativeMemory.Free(*(void**)native);

    public override void Receive(ref byte managed, byte* native, int length)
    {
        if (*(nint*)native != 0)
            Unsafe.As<byte, StringBuilder>(ref managed) = new(direction.HasFlag(Direction.In) ? TextAt(native) : "");
    }

    public override void GiveBack(ref byte managed, byte* native)
    {
        if (Unsafe.As<byte, StringBuilder?>(ref managed) is not { } builder || !direction.HasFlag(Direction.Out))
            return;
        byte[] text = Encoding.GetBytes(builder.ToString() + '\0');
        text.CopyTo(new Span<byte>(*(void**)native, text.Length));
    }

    string? TextAt(byte* native) =>
        isUnicode ? Marshal.PtrToStringUni(*(nint*)native) : Marshal.PtrToStringUTF8(*(nint*)native);
}

/// <summary>A <see cref="Guid"/> marked <c>LPStruct</c>.</summary>
sealed unsafe class GuidPointerParameter(RuntimeType type) : Parameter(type, new BlittableLayout(nint.Size))
{
    public override void Send(ref byte managed, byte* native) => *(void**)native = Unsafe.AsPointer(ref managed);

    public override void Receive(ref byte managed, byte* native, int length) =>
        Unsafe.As<byte, Guid>(ref managed) = **(Guid**)native;
}
