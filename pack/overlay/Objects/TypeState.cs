using System.Threading;
using static System.Reflection.CorElementType;

namespace Cilica;

/// <summary>An instance field.</summary>
readonly struct FieldSlot(RuntimeType type, int offset)
{
    public readonly RuntimeType Type = type;
    public readonly int Offset = offset;

    public object? Read(object owner) => Values.Read(Type, ref Unsafe.Add(ref owner.GetRawData(), Offset));
}

/// <summary>
/// What the overlay has worked out about a type. Threads that race to fill a field compute equal values.
/// </summary>
sealed class TypeState(RuntimeType type)
{
    FieldSlot[]? instanceFields;
    RuntimeType? element;
    nint multicastInvoker;
    /// <summary>1 for yes, -1 for no, and 0 until it is known.</summary>
    int comparesByBits;

    public RuntimeType.RuntimeTypeCache? Members;
    public nint[]? VirtualSlots;
    public NativeLayout? NativeLayout;
    /// <summary>Of a delegate type.</summary>
    public RuntimeMethodInfo? InvokeMethod;

    /// <summary>What the type is an array of or points at, or its first generic argument.</summary>
    public RuntimeType FirstPart => element ??= Native.TypePart(type.m_handle, 0)!;

    public nint MulticastInvoker =>
        multicastInvoker != 0 ? multicastInvoker : multicastInvoker = Native.MulticastInvoker(type.m_handle);

    /// <summary>Those that the type itself declares.</summary>
    public FieldSlot[] InstanceFields => instanceFields ??= ListInstanceFields();

    /// <summary>The struct is all integers, with no padding.</summary>
    public bool ComparesByBits =>
        (comparesByBits != 0 ? comparesByBits : comparesByBits = IsPackedIntegers() ? 1 : -1) > 0;

    FieldSlot[] ListInstanceFields()
    {
        Rows fields = type.Definition().List(Column.TypeFields);
        int count = 0;
        foreach (Row row in fields) count += IsStatic(row) ? 0 : 1;
        var slots = new FieldSlot[count];
        count = 0;
        foreach (Row row in fields)
        {
            if (IsStatic(row)) continue;
            nint field = Native.MemberOf(type.m_handle, row.Token);
            slots[count++] = new(Native.FieldType(field), type.Has(Trait.Open) ? 0 : Native.FieldOffset(field));
        }
        return slots;

        static bool IsStatic(Row field) => (field[Column.FieldFlags] & (int)FieldAttributes.Static) != 0;
    }

    bool IsPackedIntegers()
    {
        if (type.Definition().HasAttribute("System.Runtime.CompilerServices", nameof(InlineArrayAttribute)))
            throw new NotSupportedException(
                "Calling built-in Equals() or GetHashCode() on type marked as InlineArray is invalid.");
        int size = 0;
        foreach (FieldSlot field in InstanceFields)
        {
            CorElementType kind = field.Type.Facts().Primitive;
            if (kind is not (>= ELEMENT_TYPE_BOOLEAN and <= ELEMENT_TYPE_U8 or ELEMENT_TYPE_I or ELEMENT_TYPE_U
                or ELEMENT_TYPE_PTR))
                return false;
            size += field.Type.Facts().Size;
        }
        return size == type.Facts().Size && !type.IsExplicitLayout;
    }
}

static class TypeStates
{
    // CoreCLR keeps a collectible type alive through this field. Here the collector traces `m_handle` instead.
    public static TypeState State(this RuntimeType type) => Unsafe.As<TypeState>(type.m_keepalive ?? Create(type));

    static object Create(RuntimeType type)
    {
        Interlocked.CompareExchange(ref type.m_keepalive, new TypeState(type), null);
        return type.m_keepalive;
    }
}
