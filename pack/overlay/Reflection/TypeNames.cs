using static System.Reflection.CorElementType;

namespace Cilica;

/// <summary>A type's <c>Name</c>, <c>ToString</c>, <c>FullName</c> and <c>AssemblyQualifiedName</c>.</summary>
static class TypeNames
{
    const TypeNameFormatFlags Qualified = TypeNameFormatFlags.FormatNamespace | TypeNameFormatFlags.FormatFullInst
        | TypeNameFormatFlags.FormatAssembly;

    public static string Format(RuntimeType type, TypeNameFormatFlags format)
    {
        if ((format & TypeNameFormatFlags.FormatAssembly) != 0) return Qualify(type, format);
        return type.Facts().Form switch
        {
            ELEMENT_TYPE_VAR or ELEMENT_TYPE_MVAR => type.Definition().Text(Column.GenericName),
            ELEMENT_TYPE_SZARRAY => Format(type.Part(), format) + "[]",
            ELEMENT_TYPE_ARRAY =>
                Format(type.Part(), format) + "["
                    + (type.Facts().Rank == 1 ? "*" : new string(',', type.Facts().Rank - 1)) + "]",
            ELEMENT_TYPE_PTR => Format(type.Part(), format) + "*",
            ELEMENT_TYPE_BYREF => Format(type.Part(), format) + "&",
            ELEMENT_TYPE_FNPTR =>
                format == 0 ? "" : Format(type.Part(), format) + "(" + Join(type.Parts(), 1, ", ", format) + ")",
            _ => format == 0
                ? Escape(type.Definition().Text(Column.TypeName))
                : Path(type.Definition()) + Instantiation(type, format),
        };
    }

    /// <summary>Generic arguments, in brackets.</summary>
    public static string List(RuntimeType[] types, TypeNameFormatFlags format) =>
        (format & TypeNameFormatFlags.FormatFullInst) != 0
        ? "[[" + Join(types, 0, "],[", Qualified) + "]]"
        : "[" + Join(types, 0, ",", format) + "]";

    /// <summary>The name of a definition, with its namespace and the types around it.</summary>
    public static string Path(Row definition)
    {
        string path = "";
        for (int depth = 0; !definition.IsNil && depth < Modules.MaxNesting; definition = definition.Enclosing, depth++)
            path = Escape(Dotted(definition)) + (depth == 0 ? "" : "+") + path;
        return path;
    }

    public static string Dotted(Row definition) => definition.Text(Column.TypeNamespace) is { Length: > 0 } space
        ? space + "." + definition.Text(Column.TypeName)
        : definition.Text(Column.TypeName);

    /// <summary>.NET looks names up as C strings.</summary>
    public static string UpToNul(string name) => name.IndexOf('\0') is >= 0 and var end ? name[..end] : name;

    static string Qualify(RuntimeType type, TypeNameFormatFlags format) =>
        Format(type, format & ~TypeNameFormatFlags.FormatAssembly) + ", " + type.Assembly.FullName;

    static string Instantiation(RuntimeType type, TypeNameFormatFlags format) =>
        !type.Has(Trait.Generic)
            || type.Has(Trait.GenericDefinition) && (format & TypeNameFormatFlags.FormatFullInst) != 0
            ? ""
            : List(type.Parts(), format);

    static string Join(RuntimeType[] types, int first, string separator, TypeNameFormatFlags format)
    {
        string text = "";
        for (int i = first; i < types.Length; i++) text += (i == first ? "" : separator) + Format(types[i], format);
        return text;
    }

    static string Escape(string name)
    {
        for (int i = name.Length - 1; i >= 0; i--)
            if (name[i] is ',' or '+' or '&' or '*' or '[' or ']' or '\\') name = name.Insert(i, "\\");
        return name;
    }
}
