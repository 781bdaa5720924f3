namespace Cilica;

/// <summary>
/// A row of a module's metadata. Reading one that does not exist throws <see cref="BadImageFormatException"/>.
/// </summary>
readonly unsafe struct Row(int module, int token)
{
    public readonly int Module = module, Token = token;

    public Row(int module, Table table, int number) : this(module, (int)table << 24 | number) { }

    public Table Table => (Table)(Token >>> 24);
    public int Number => Token & 0xFFFFFF;
    public bool IsNil => Number == 0;

    public int this[int column] => Native.Cell(Module, Token, column);

    /// <summary>The row that a cell points at.</summary>
    public Row Follow(int column) => new(Module, this[column]);

    /// <summary>A name in UTF-8, which a zero follows.</summary>
    public byte* Utf8(int column) => Native.ModuleBytes(Module, Region.Strings, this[column], out _);

    public string Text(int column) =>
        Native.DecodeUtf8(Native.ModuleBytes(Module, Region.Strings, this[column], out int length), length);

    public BlobReader Blob(int column) =>
        new(Native.ModuleBytes(Module, Region.Blobs, this[column], out int length), length);

    /// <summary>Whether a name is this ASCII text.</summary>
    public bool Holds(int column, string text)
    {
        byte* name = Utf8(column);
        foreach (char unit in text)
            if (*name++ != unit) return false;
        return *name == 0;
    }

    /// <summary>
    /// The run of rows that a column starts, and that the same column of the next row ends. In an emitted module the
    /// column is nil, and each row knows its owner.
    /// </summary>
    public Rows List(int column)
    {
        Row first = Follow(column);
        if (first.IsNil) return Rows.PointingAt(this, first.Table, Column.Parent);
        int end = Number < Native.RowCount(Module, Table)
            ? new Row(Module, Token + 1).Follow(column).Number
            : Native.RowCount(Module, first.Table) + 1;
        return Rows.Run(first, end - first.Number);
    }

    /// <summary>The rows of a table whose column points at this one.</summary>
    public Rows Referrers(Table table, int column) => Rows.PointingAt(this, table, column);

    /// <summary>The first of them, or a nil row.</summary>
    public Row Referrer(Table table, int column) =>
        new(Module, Native.FindRow(Module, (int)table << 24, column, Token));

    /// <summary>The row of a table whose list holds this one.</summary>
    public Row Owner(Table table, int column) => new(Module, Native.ListOwner(Module, table, column, Token));

    /// <summary>The type around a nested type, or a nil row.</summary>
    public Row Enclosing =>
        Referrer(Table.NestedClass, Column.NestedType) is { IsNil: false } nesting
            ? nesting.Follow(Column.NestedEnclosing)
            : default;

    /// <summary>Looks for an attribute by name, and loads no type.</summary>
    public bool HasAttribute(string @namespace, string name) => !FindAttribute(@namespace, name).IsNil;

    /// <summary>The first such attribute's row, or a nil one.</summary>
    public Row FindAttribute(string @namespace, string name)
    {
        foreach (Row attribute in Referrers(Table.CustomAttribute, Column.AttributeParent))
        {
            Row constructor = attribute.Follow(Column.AttributeConstructor);
            Row type = constructor.Table == Table.Method
                ? constructor.Owner(Table.TypeDef, Column.TypeMethods)
                : constructor.Follow(Column.MemberRefParent);
            if (type.Table is Table.TypeDef or Table.TypeRef && type.Holds(Column.TypeName, name)
                && type.Holds(Column.TypeNamespace, @namespace))
                return attribute;
        }
        return default;
    }
}

/// <summary>A run of rows, or a search, for <c>foreach</c>.</summary>
struct Rows
{
    int module, token, last, column, target;

    public static Rows Run(Row first, int count) =>
        new() { module = first.Module, token = first.Token - 1, last = first.Token + count - 1 };

    public static Rows All(int module, Table table) => Run(new(module, table, 1), Native.RowCount(module, table));

    public static Rows PointingAt(Row row, Table table, int column) =>
        new() { module = row.Module, token = (int)table << 24, column = column, target = row.Token };

    public readonly Row Current => new(module, token);

    public readonly Rows GetEnumerator() => this;

    public bool MoveNext() =>
        target == 0 ? token++ < last : (token = Native.FindRow(module, token, column, target)) != 0;

    /// <summary>Those that follow one of them.</summary>
    public readonly Rows After(int row) => this with { token = row };

    public readonly int Count()
    {
        int count = 0;
        foreach (Row _ in this) count++;
        return count;
    }

    public readonly T[] Select<T>(Func<Row, T> convert)
    {
        var results = new T[Count()];
        int index = 0;
        foreach (Row row in this) results[index++] = convert(row);
        return results;
    }
}
