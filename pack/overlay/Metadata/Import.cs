// The library's reflection reads metadata through this interface. A scope is a module's number, and a result is an
// HRESULT.

namespace Cilica;

[Overrides(typeof(MetadataImport))]
static unsafe class ImportOverrides
{
    const int Ok = 0;

    public static nint GetMetadataImport(RuntimeModule module) => module.m_pData;

    public static void Enum(ref MetadataImport self, MetadataTokenType type, int parent, out MetadataEnumResult result)
    {
        int[] tokens = Children(new((int)self.m_metadataImport2, parent), (Table)((int)type >> 24));
        result = new() { _length = tokens.Length, _largeResult = tokens };
    }

    public static int GetDefaultValue(
        nint scope, int token, out long value, out char* text, out int length, out int type)
    {
        Row constant = new Row((int)scope, token).Referrer(Table.Constant, Column.ConstantParent);
        BlobReader bytes = constant.IsNil ? default : constant.Blob(Column.ConstantValue);
        type = constant.IsNil ? (int)CorElementType.ELEMENT_TYPE_VOID : (byte)constant[Column.ConstantType];
        bool isText = type == (int)CorElementType.ELEMENT_TYPE_STRING;
        text = isText ? (char*)bytes.Position : null;
        length = isText ? bytes.Remaining / sizeof(char) : bytes.Remaining;
        value = 0;
        for (int shift = 0; !isText && shift < 64 && bytes.Remaining > 0; shift += 8)
            value |= (long)bytes.Byte() << shift;
        return Ok;
    }

    public static int GetUserString(nint scope, int token, out char* text, out int length)
    {
        text = (char*)Native.ModuleBytes((int)scope, Region.UserStrings, new Row((int)scope, token).Number,
            out int size);
        length = size / sizeof(char);
        return Ok;
    }

    public static int GetName(nint scope, int token, out byte* name)
    {
        var row = new Row((int)scope, token);
        name = row.Utf8(row.Table switch
        {
            Table.Method => Column.MethodName,
            Table.Param => Column.ParamName,
            Table.GenericParam => Column.GenericName,
            Table.ModuleRef => Column.ModuleRefName,
            // Types, fields, properties, events, member references and modules.
            _ => Column.TypeName,
        });
        return Ok;
    }

    public static int GetNamespace(nint scope, int token, out byte* name)
    {
        var row = new Row((int)scope, token);
        name = row.Table == Table.TypeDef && !row.IsNil ? row.Utf8(Column.TypeNamespace) : null;
        return Ok;
    }

    public static int GetEventProps(nint scope, int token, out void* name, out int flags)
    {
        var row = new Row((int)scope, token);
        name = row.Utf8(Column.PropertyName);
        flags = row[Column.PropertyFlags];
        return Ok;
    }

    public static int GetPropertyProps(nint scope, int token, out void* name, out int flags, out ConstArray signature)
    {
        GetEventProps(scope, token, out name, out flags);
        return Blob(scope, token, Column.PropertySignature, out signature);
    }

    public static int GetFieldDefProps(nint scope, int token, out int flags) =>
        Cell(scope, token, Column.FieldFlags, out flags);

    public static int GetGenericParamProps(nint scope, int token, out int flags) =>
        Cell(scope, token, Column.GenericFlags, out flags);

    public static int GetParamDefProps(nint scope, int token, out int sequence, out int flags) =>
        Cell(scope, token, Column.ParamSequence, out sequence) | Cell(scope, token, Column.ParamFlags, out flags);

    public static int GetCustomAttributeProps(nint scope, int token, out int constructor, out ConstArray value) =>
        Cell(scope, token, Column.AttributeConstructor, out constructor)
            | Blob(scope, token, Column.AttributeValue, out value);

    public static int GetSigOfMethodDef(nint scope, int token, ref ConstArray signature) =>
        Blob(scope, token, Column.MethodSignature, out signature);

    public static int GetSigOfFieldDef(nint scope, int token, out ConstArray signature) =>
        Blob(scope, token, Column.FieldSignature, out signature);

    public static int GetMemberRefProps(nint scope, int token, out ConstArray signature) =>
        Blob(scope, token, Column.MemberRefSignature, out signature);

    public static int GetSignatureFromToken(nint scope, int token, ref ConstArray signature) =>
        Blob(scope, token, (Table)(token >> 24) switch
    {
        Table.Method => Column.MethodSignature,
        Table.Field => Column.FieldSignature,
        _ => Column.Signature,
    }, out signature);

    public static int GetParentToken(nint scope, int token, out int parent)
    {
        var row = new Row((int)scope, token);
        parent = (row.Table switch
        {
            Table.TypeDef => row.Enclosing is { IsNil: false } outer ? outer : new Row(row.Module, Table.TypeDef, 0),
            Table.Method => row.Owner(Table.TypeDef, Column.TypeMethods),
            Table.Field => row.Owner(Table.TypeDef, Column.TypeFields),
            Table.Param => row.Owner(Table.Method, Column.MethodParams),
            Table.Property => row.Owner(Table.PropertyMap, Column.MapList).Follow(Column.MapParent),
            Table.Event => row.Owner(Table.EventMap, Column.MapList).Follow(Column.MapParent),
            Table.GenericParam => row.Follow(Column.GenericOwner),
            Table.MemberRef or Table.MethodSpec or Table.CustomAttribute => row.Follow(Column.MemberRefParent),
            _ => throw new BadImageFormatException(),
        }).Token;
        return Ok;
    }

    public static int GetScopeProps(nint scope, out Guid id)
    {
        id = *(Guid*)Native.ModuleBytes((int)scope, Region.Guids, new Row((int)scope, Table.Module, 1)[Column.ModuleId],
            out _);
        return Ok;
    }

    public static int GetClassLayout(nint scope, int token, out int packing, out int size)
    {
        Row layout = new Row((int)scope, token).Referrer(Table.ClassLayout, Column.LayoutParent);
        (packing, size) = layout.IsNil ? (0, 0) : (layout[Column.LayoutPacking], layout[Column.LayoutSize]);
        return Ok;
    }

    public static int GetFieldOffset(nint scope, int type, int field, out int offset, out bool found)
    {
        Row layout = new Row((int)scope, field).Referrer(Table.FieldLayout, Column.OffsetField);
        (found, offset) = layout.IsNil ? (false, 0) : (true, layout[Column.OffsetValue]);
        return Ok;
    }

    public static int GetFieldMarshal(nint scope, int token, out ConstArray marshal)
    {
        marshal = default;
        Row row = new Row((int)scope, token).Referrer(Table.FieldMarshal, Column.MarshalParent);
        return row.IsNil ? Ok : Blob(scope, row.Token, Column.MarshalType, out marshal);
    }

    /// <summary>Leaves out what describes COM arrays and custom marshalers, neither of which can run here.</summary>
    public static System.Runtime.InteropServices.MarshalAsAttribute GetMarshalAs(ConstArray marshal,
        RuntimeModule scope) =>
        NativeLayout.ReadMarshalAs(new((byte*)marshal.Signature, marshal.Length));

    public static int GetPInvokeMap(nint scope, int token, out int flags, out byte* name, out byte* library)
    {
        Row import = new Row((int)scope, token).Referrer(Table.ImplMap, Column.ImportMember);
        flags = import[Column.ImportFlags];
        name = import.Utf8(Column.ImportName);
        library = import.Follow(Column.ImportScope).Utf8(Column.ModuleRefName);
        return Ok;
    }

    public static bool IsValidToken(nint scope, int token) =>
        new Row((int)scope, token) is { IsNil: false } row && row.Table switch
        {
            Table.UserString => IsString(row),
            // .NET knows no tokens for these.
            Table.Constant or Table.FieldMarshal or Table.ClassLayout or Table.FieldLayout or Table.EventMap
                or Table.PropertyMap or Table.MethodSemantics or Table.ImplMap or Table.NestedClass
                or Table.GenericParam or Table.GenericParamConstraint => false,
            _ => row.Number <= Native.RowCount(row.Module, row.Table),
        };

    static bool IsString(Row row)
    {
        try
        {
            Native.ModuleBytes(row.Module, Region.UserStrings, row.Number, out _);
            return true;
        }
        catch (BadImageFormatException)
        {
            return false;
        }
    }

    static int[] Children(Row parent, Table kind)
    {
        if (kind == Table.ExportedType) return Tokens(Rows.All(parent.Module, kind));
        if (parent.IsNil) return [];
        return kind switch
        {
            Table.TypeDef =>
                parent.Referrers(Table.NestedClass, Column.NestedEnclosing)
                    .Select(static nesting => nesting[Column.NestedType]),
            Table.CustomAttribute => Tokens(parent.Referrers(kind, Column.AttributeParent)),
            Table.Param => Tokens(parent.List(Column.MethodParams)),
            Table.Field => Tokens(parent.List(Column.TypeFields)),
            Table.Property => Mapped(parent, Table.PropertyMap),
            Table.Event => Mapped(parent, Table.EventMap),
            _ => Accessors(parent),
        };

        static int[] Mapped(Row type, Table table) =>
            type.Referrer(table, Column.MapParent) is { IsNil: false } map ? Tokens(map.List(Column.MapList)) : [];
        static int[] Tokens(Rows rows) => rows.Select(static row => row.Token);
    }

    /// <summary>Pairs of a method of a property or an event, and what it does.</summary>
    static int[] Accessors(Row member)
    {
        Rows rows = member.Referrers(Table.MethodSemantics, Column.SemanticsOwner);
        var (pairs, next) = (new int[2 * rows.Count()], 0);
        foreach (Row row in rows)
        {
            pairs[next++] = row[Column.SemanticsMethod];
            pairs[next++] = row[Column.SemanticsKind];
        }
        return pairs;
    }

    static int Cell(nint scope, int token, int column, out int value)
    {
        value = new Row((int)scope, token)[column];
        return Ok;
    }

    static int Blob(nint scope, int token, int column, out ConstArray blob)
    {
        BlobReader bytes = new Row((int)scope, token).Blob(column);
        blob = new() { m_length = bytes.Remaining, m_constArray = (nint)bytes.Position };
        return Ok;
    }
}

[Overrides(typeof(MdUtf8String))]
static unsafe class Utf8NameOverrides
{
    public static string ToString(ref MdUtf8String self) =>
        Native.DecodeUtf8(self.m_pStringHeap, self.m_StringHeapByteLength);

    public static bool EqualsCaseInsensitive(void* left, void* right, int length) =>
        Native.DecodeUtf8((byte*)left, length).Equals(Native.DecodeUtf8((byte*)right, length),
            StringComparison.OrdinalIgnoreCase);
}
