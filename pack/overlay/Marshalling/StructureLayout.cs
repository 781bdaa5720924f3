using System.Runtime.InteropServices;
using static System.Runtime.InteropServices.UnmanagedType;

namespace Cilica;

/// <summary>The fields of a struct, or of an instance of a class, whose layout is sequential or explicit.</summary>
sealed unsafe class StructureLayout(List<StructureLayout.Member> members, int size, int alignment, bool isBlittable)
    : NativeLayout(size, alignment)
{
    public sealed record Member(nint Field, int ManagedOffset, int NativeOffset, NativeLayout Layout);

    /// <summary>The types whose layouts this thread is working out.</summary>
    [ThreadStatic] static List<RuntimeType>? unfinished;

    readonly List<Member> members = members;

    public override bool IsBlittable => isBlittable;

    public override bool HoldsSafeHandle { get; } = members.Exists(static member => member.Layout.HoldsSafeHandle);

    /// <summary>
    /// For a field that cannot be marshalled, throws a <see cref="TypeLoadException"/> with a type name.
    /// </summary>
    public static StructureLayout Of(RuntimeType type)
    {
        if (type.State().NativeLayout is StructureLayout known) return known;
        if ((unfinished ??= []).Contains(type))
            throw new TypeLoadException($"Cannot marshal the type '{type}': its native layout holds itself.");
        unfinished.Add(type);
        try
        {
            return (StructureLayout)(type.State().NativeLayout = Build(type));
        }
        finally
        {
            unfinished.Remove(type);
        }
    }

    public int OffsetOf(nint field) => members.Find(member => member.Field == field)!.NativeOffset;

    public override void Write(ref byte managed, byte* native)
    {
        if (isBlittable) SpanHelpers.Memmove(ref *native, ref managed, (nuint)Size);
        else foreach (var (_, from, to, layout) in members)
            layout.Write(ref Unsafe.Add(ref managed, from), native + to);
    }

    public override void Read(ref byte managed, byte* native)
    {
        if (isBlittable) SpanHelpers.Memmove(ref managed, ref *native, (nuint)Size);
        else foreach (var (_, to, from, layout) in members)
            layout.Read(ref Unsafe.Add(ref managed, to), native + from);
    }

    public override void Release(byte* native)
    {
        foreach (Member member in members) member.Layout.Release(native + member.NativeOffset);
    }

    /// <summary>Whether C can use an instance of a class where it lies.</summary>
    public bool MatchesInstance =>
        members.TrueForAll(static member => member.Layout.IsBlittable && member.ManagedOffset == member.NativeOffset);

    static StructureLayout Build(RuntimeType type)
    {
        RuntimeHelpers.EnsureSufficientExecutionStack();
        StructLayoutAttribute declared = type.StructLayoutAttribute!;
        StructureLayout? parent = type.Parent() is { IsAutoLayout: false } above ? Of(above) : null;
        List<Member> members = [.. parent?.members ?? []];
        int start = members.Count == 0 ? 0 : parent!.Size, end = start;
        int largest = Math.Max(parent?.Alignment ?? 1, IntrinsicAlignment(type));
        foreach (RtFieldInfo field in type.GetFields(Members.Declared & ~BindingFlags.Static))
        {
            NativeLayout layout = OfField(field, declared.CharSet == CharSet.Unicode)
                ?? throw CannotMarshal(field);
            if (InlineArrayLength(type) is { } length)
                layout = new ElementsLayout(layout, type.Facts().Size / length, length);
            int boundary = declared.Pack == 0 ? layout.Alignment : Math.Min(layout.Alignment, declared.Pack);
            int offset = type.IsExplicitLayout
                ? start + field.GetCustomAttribute<FieldOffsetAttribute>()!.Value
                : RoundUp(end, boundary);
            members.Add(new(field.m_fieldHandle, Native.FieldOffset(field.m_fieldHandle), offset, layout));
            (end, largest) = (Math.Max(end, checked(offset + layout.Size)), Math.Max(largest, boundary));
        }
        // A fixed buffer's one field does not span it, so a blittable struct takes its size from the managed side.
        if (type.IsValueType && members.TrueForAll(static member => member.Layout.IsBlittable))
            return new(members, type.Facts().Size, largest, isBlittable: true);
        int size = declared.Size != 0 ? Math.Max(end, start + declared.Size) : Math.Max(1, RoundUp(end, largest));
        return new(members, size, largest, isBlittable: false);
    }

    static NativeLayout? OfField(RtFieldInfo field, bool isUnicode)
    {
        var type = (RuntimeType)field.FieldType;
        MarshalAsAttribute? how = field.GetCustomAttribute<MarshalAsAttribute>();
        if (how is { Value: ByValTStr, SizeConst: > 0 } && type == typeof(string))
            return new InlineTextLayout(how.SizeConst, isUnicode);
        if (how is { Value: ByValArray, SizeConst: > 0 } && type.IsArray
            && OfElement(type, how, isUnicode) is { } element)
            return new EmbeddedArrayLayout(type, how.SizeConst, new(element, type.Part().Facts().Size, how.SizeConst));
        if (how is null && HandleLayout.IsHandle(type)) return new HandleLayout(type, isField: true);
        if (how?.Value is null or Struct && type.IsReference() && !type.IsAutoLayout)
            return new EmbeddedClassLayout(type, Of(type));
        return OfValue(type, how?.Value ?? 0, isUnicode);
    }

    static int? InlineArrayLength(RuntimeType type)
    {
        const string Namespace = "System.Runtime.CompilerServices";
        Row attribute = type.Definition().FindAttribute(Namespace, nameof(InlineArrayAttribute));
        if (attribute.IsNil || !type.IsValueType) return null;
        BlobReader arguments = attribute.Blob(Column.AttributeValue);
        arguments.UInt16();
        return arguments.Int32();
    }

    /// <summary>These are aligned more strictly than their fields.</summary>
    static int IntrinsicAlignment(RuntimeType type) =>
        type == typeof(Int128) || type == typeof(UInt128)
        || type.IsGenericType && type.GetGenericTypeDefinition() == typeof(System.Runtime.Intrinsics.Vector128<>)
            ? 16
            : 1;

    static TypeLoadException CannotMarshal(RtFieldInfo field) =>
        new($"Cannot marshal field '{field.Name}' of type '{field.DeclaringType}': "
            + $"'{field.FieldType}' has no such native form.") { _className = field.DeclaringType!.FullName! };

    static int RoundUp(int offset, int boundary) => checked(offset + boundary - 1) & -boundary;
}

/// <summary>A field of a class type, whose own fields lie inside the native structure.</summary>
sealed unsafe class EmbeddedClassLayout(RuntimeType type, StructureLayout fields)
    : NativeLayout(fields.Size, fields.Alignment)
{
    public override bool HoldsSafeHandle => fields.HoldsSafeHandle;

    public override void Write(ref byte managed, byte* native)
    {
        if (As<object?>(ref managed) is { } instance) fields.Write(ref instance.GetRawData(), native);
    }

    public override void Read(ref byte managed, byte* native) =>
        fields.Read(ref (As<object>(ref managed) = Native.NewObject(type.m_handle)).GetRawData(), native);

    public override void Release(byte* native) => fields.Release(native);
}
