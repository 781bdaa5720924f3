// The equality and hash of a struct that declares neither, and what enums need.

namespace Cilica;

[Overrides(typeof(ValueType))]
static class ValueTypeOverrides
{
    public static bool Equals(ValueType self, object? other)
    {
        if (other is null || Intrinsics.ClassOf(self) != Intrinsics.ClassOf(other)) return false;
        TypeState state = Intrinsics.TypeOf(self).State();
        if (state.ComparesByBits) return Values.Bytes(self).SequenceEqual(Values.Bytes(other));
        foreach (FieldSlot field in state.InstanceFields)
            if (!object.Equals(field.Read(self), field.Read(other))) return false;
        return true;
    }

    /// <summary>As on .NET, a struct that is not compared by bits hashes its first field that is not null.</summary>
    public static int GetHashCode(ValueType self)
    {
        RuntimeType type = Intrinsics.TypeOf(self);
        var hash = new HashCode();
        hash.Add(RuntimeHelpers.GetHashCode(type));
        if (type.State().ComparesByBits)
        {
            hash.AddBytes(Values.Bytes(self));
            return hash.ToHashCode();
        }
        foreach (FieldSlot field in type.State().InstanceFields)
        {
            if (field.Read(self) is not { } value) continue;
            hash.Add(value.GetHashCode());
            break;
        }
        return hash.ToHashCode();
    }
}

[Overrides(typeof(Enum))]
static class EnumOverrides
{
    public static CorElementType InternalGetCorElementType(RuntimeType type) => type.Facts().Primitive;

    public static CorElementType InternalGetCorElementType(Enum self) => Intrinsics.TypeOf(self).Facts().Primitive;

    public static RuntimeType InternalGetUnderlyingType(RuntimeType type) => type.State().InstanceFields[0].Type;

    // It fills a table of underlying types that nothing reads any more.
    public static void StaticConstructor() { }
}

[Overrides(typeof(Enum.EnumInfo<>))]
static unsafe class EnumInfoOverrides<T> where T : struct, System.Numerics.INumber<T>
{
    public static Enum.EnumInfo<T> Create(RuntimeType type, bool getNames)
    {
        Row definition = type.Definition();
        Rows fields = definition.List(Column.TypeFields);
        int count = 0;
        foreach (Row field in fields) count += IsLiteral(field) ? 1 : 0;

        var (values, names) = (new T[count], new string[count]);
        count = 0;
        foreach (Row field in fields)
        {
            if (!IsLiteral(field)) continue;
            BlobReader constant = field.Referrer(Table.Constant, Column.ConstantParent).Blob(Column.ConstantValue);
            values[count] = Unsafe.ReadUnaligned<T>(constant.Take(Unsafe.SizeOf<T>()));
            names[count++] = field.Text(Column.FieldName);
        }
        return new(definition.HasAttribute("System", "FlagsAttribute"), values, names);
    }

    static bool IsLiteral(Row field) => (field[Column.FieldFlags] & (int)FieldAttributes.Literal) != 0;
}
