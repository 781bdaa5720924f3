using System.Runtime.InteropServices;

namespace Cilica;

/// <summary>Reads and writes variables whose type is known only at run time.</summary>
static unsafe class Values
{
    /// <summary>The value as reflection hands it out.</summary>
    public static object? Read(RuntimeType type, ref byte variable)
    {
        if (type.Has(Trait.ValueType)) return Box(type, ref variable);
        if (type.IsReference()) return Unsafe.As<byte, object?>(ref variable);
        nint address = Unsafe.As<byte, nint>(ref variable);
        return type.IsPointer ? Pointer.Box((void*)address, type) : address;
    }

    /// <summary>
    /// Stores a value that the caller has checked. Null stands for the default, and a pointer comes as a boxed integer.
    /// </summary>
    public static void Write(RuntimeType type, ref byte variable, object? value)
    {
        if (type.IsReference())
        {
            Unsafe.As<byte, object?>(ref variable) = value;
        }
        else if (value is null)
        {
            Clear(ref variable, (nuint)type.Facts().Size, type.Has(Trait.References));
        }
        else if (type.Has(Trait.Nullable) && (object)Intrinsics.TypeOf(value) != type)
        {
            Write(type.Part(), ref NullableValue(type, ref variable), value);
            variable = 1;
        }
        else
        {
            Move(ref variable, ref value.GetRawData(), (nuint)type.Facts().Size, type.Has(Trait.References));
        }
    }

    public static object? Box(RuntimeType type, ref byte value)
    {
        if (type.Has(Trait.Nullable)) return value == 0 ? null : Box(type.Part(), ref NullableValue(type, ref value));
        object box = Native.NewObject(type.m_handle);
        Move(ref box.GetRawData(), ref value, (nuint)type.Facts().Size, type.Has(Trait.References));
        return box;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static void Move(ref byte destination, ref byte source, nuint size, bool hasReferences)
    {
        if (hasReferences)
            Buffer.BulkMoveWithWriteBarrier(ref destination, ref source, size);
        else
            SpanHelpers.Memmove(ref destination, ref source, size);
    }

    public static void Clear(ref byte destination, nuint size, bool hasReferences)
    {
        if (hasReferences)
            SpanHelpers.ClearWithReferences(ref Unsafe.As<byte, nint>(ref destination), size / (nuint)nint.Size);
        else
            SpanHelpers.ClearWithoutReferences(ref destination, size);
    }

    public static ReadOnlySpan<byte> Bytes(object box) =>
        MemoryMarshal.CreateReadOnlySpan(ref box.GetRawData(), Intrinsics.TypeOf(box).Facts().Size);

    static ref byte NullableValue(RuntimeType type, ref byte nullable) =>
        ref Unsafe.Add(ref nullable, type.State().InstanceFields[1].Offset);
}
