// Building an attribute from its blob (ECMA-335 II.23.3). The library finds and filters the attributes.

namespace Cilica;

unsafe struct AttributeReader(RuntimeModule module, nint start, nint end)
{
    const byte SystemType = 0x50, Boxed = 0x51, Enum = 0x55;

    public BlobReader Blob = new((byte*)start, (int)(end - start));

    /// <summary>The type that precedes a named or boxed argument.</summary>
    public RuntimeType Type() => Blob.Byte() switch
    {
        SystemType => (RuntimeType)typeof(Type),
        Boxed => (RuntimeType)typeof(object),
        Enum => NamedType() ?? throw new CustomAttributeFormatException(),
        (byte)CorElementType.ELEMENT_TYPE_SZARRAY => (RuntimeType)Nested().Type().MakeArrayType(),
        var simple => SignatureReader.Simple((CorElementType)simple) ?? throw new CustomAttributeFormatException(),
    };

    public object? Value(RuntimeType type)
    {
        if (type == typeof(string)) return Blob.Text();
        if (type == typeof(Type)) return NamedType();
        if (type == typeof(object)) return Nested().Value(Type());
        if (RuntimeHelpers.IsPrimitiveType(type.Facts().Primitive))
            return Values.Box(type, ref *Blob.Take(type.Facts().Size));
        if (!type.IsSZArray) throw new CustomAttributeFormatException();

        int length = Blob.Int32();
        if (length == -1) return null;
        if ((uint)length > Blob.Remaining) throw new CustomAttributeFormatException();
        var array = Array.CreateInstanceFromArrayType(type, length);
        for (int i = 0; i < length; i++) array.SetValue(Value(type.Part()), i);
        return array;
    }

    RuntimeType? NamedType() =>
        Blob.Text() is { } name ? TypeNameResolver.GetTypeReferencedByCustomAttribute(name, module) : null;

    [System.Diagnostics.CodeAnalysis.UnscopedRef]
    ref AttributeReader Nested()
    {
        RuntimeHelpers.EnsureSufficientExecutionStack();
        return ref this;
    }
}

[Overrides(typeof(CustomAttribute))]
static unsafe class AttributeOverrides
{
    const int Prolog = 1;
    const byte Property = 0x54;

    public static object CreateCustomAttributeInstance(
        RuntimeModule module, RuntimeType type, IRuntimeMethodInfo method, ref nint blob, nint end, out int namedCount)
    {
        var constructor = (RuntimeConstructorInfo)RuntimeType.GetMethodBase(type, method)!;
        var reader = new AttributeReader(module, blob, end);
        if (reader.Blob.UInt16() != Prolog) throw new CustomAttributeFormatException();
        RuntimeType[] parameters = constructor.ArgumentTypes;
        var arguments = new object?[parameters.Length];
        for (int i = 0; i < arguments.Length; i++) arguments[i] = reader.Value(parameters[i]);
        namedCount = reader.Blob.Remaining == 0 ? 0 : reader.Blob.UInt16();
        blob = (nint)reader.Blob.Position;
        return constructor.Invoke(BindingFlags.DoNotWrapExceptions, null, arguments, null);
    }

    public static void GetPropertyOrFieldData(
        RuntimeModule module, ref nint blob, nint end, out string? name, out bool isProperty, out RuntimeType type,
        out object? value)
    {
        var reader = new AttributeReader(module, blob, end);
        isProperty = reader.Blob.Byte() == Property;
        type = reader.Type();
        name = reader.Blob.Text();
        value = reader.Value(type);
        blob = (nint)reader.Blob.Position;
    }

    public static bool ParseAttributeUsageAttribute(
        ConstArray blob, out AttributeTargets targets, out bool allowMultiple, out bool inherited)
    {
        var reader = new BlobReader((byte*)blob.Signature, blob.Length);
        bool isValid = reader.UInt16() == Prolog;
        (targets, allowMultiple, inherited) = ((AttributeTargets)reader.Int32(), false, true);
        for (int named = reader.UInt16(); named > 0; named--)
        {
            // Both properties are of type bool.
            reader.Take(2);
            (reader.Text() == nameof(AttributeUsageAttribute.Inherited) ? ref inherited : ref allowMultiple) =
                reader.Byte() != 0;
        }
        return isValid;
    }
}

[Overrides(typeof(RuntimeMethodHandle))]
static class AttributeAccessOverrides
{
    // The runtime checks no access anywhere: compilers have.
    public static Interop.BOOL IsCAVisibleFromDecoratedType(QCallTypeHandle attribute,
        RuntimeMethodHandleInternal constructor, QCallTypeHandle source, QCallModule module) =>
        Interop.BOOL.TRUE;
}
