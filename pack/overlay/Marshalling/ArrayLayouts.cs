// Elements that follow each other in C.

using System.Runtime.InteropServices;

namespace Cilica;

/// <summary>
/// The fields of an inline array, or the data of an array. They are <c>stride</c> apart on the managed side.
/// </summary>
sealed unsafe class ElementsLayout(NativeLayout element, int stride, int count)
    : NativeLayout(checked(element.Size * count), element.Alignment)
{
    public override bool IsBlittable => element.IsBlittable;
    public override bool HoldsSafeHandle => element.HoldsSafeHandle;

    public override void Write(ref byte managed, byte* native)
    {
        if (IsBlittable) SpanHelpers.Memmove(ref *native, ref managed, (nuint)Size);
        else for (nint i = 0; i < count; i++)
            element.Write(ref Unsafe.Add(ref managed, i * stride), native + i * element.Size);
    }

    public override void Read(ref byte managed, byte* native)
    {
        if (IsBlittable) SpanHelpers.Memmove(ref managed, ref *native, (nuint)Size);
        else for (nint i = 0; i < count; i++)
            element.Read(ref Unsafe.Add(ref managed, i * stride), native + i * element.Size);
    }

    public override void Release(byte* native)
    {
        for (nint i = 0; !IsBlittable && i < count; i++) element.Release(native + i * element.Size);
    }
}

/// <summary>An array field marked <c>ByValArray</c>.</summary>
sealed unsafe class EmbeddedArrayLayout(RuntimeType type, int length, ElementsLayout elements)
    : NativeLayout(elements.Size, elements.Alignment)
{
    public override void Write(ref byte managed, byte* native)
    {
        if (As<Array?>(ref managed) is not { } array) return;
        if (array.Length < length) throw new ArgumentException(SR.Argument_WrongSizeArrayInNativeStruct);
        elements.Write(ref MemoryMarshal.GetArrayDataReference(array), native);
    }

    public override void Read(ref byte managed, byte* native)
    {
        // Only the total is declared, so an array of several dimensions comes back as one row.
        int[] lengths = [.. new int[type.GetArrayRank() - 1], length];
        lengths.AsSpan(..^1).Fill(1);
        var array = Array.CreateInstanceFromArrayType(type, lengths);
        elements.Read(ref MemoryMarshal.GetArrayDataReference(array), native);
        As<Array>(ref managed) = array;
    }

    public override void Release(byte* native) => elements.Release(native);
}
