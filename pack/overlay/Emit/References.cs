// The rows by which an emitted module refers to types and members, its own and those of other modules.

using System.Reflection.Emit;
using static System.Reflection.CorElementType;

namespace Cilica;

[Overrides(typeof(RuntimeModuleBuilder))]
static unsafe class ModuleBuilderOverrides
{
    public static int GetTypeRef(QCallModule module, string escapedName, QCallModule home, int enclosing)
    {
        EmittedModule target = EmittedModule.Of(module);
        for (int at = 0; (at = escapedName.IndexOf('\\', at)) >= 0; at++) escapedName = escapedName.Remove(at, 1);
        var (name, space) = target.TypeName(escapedName);
        return target.Add(Table.TypeRef, 0, enclosing != 0 ? enclosing : target.Reference((int)home._module), name, space);
    }

    public static int GetMemberRef(QCallModule module, QCallModule home, int parent, int definition) =>
        Member(EmittedModule.Of(module), parent, new((int)home._module, definition));

    public static int GetMemberRefOfMethodInfo(QCallModule module, int parent, RuntimeMethodHandleInternal method) =>
        Members.MethodRow(method.m_handle) is { IsNil: false } row
            ? Member(EmittedModule.Of(module), parent, row)
            : throw new NotSupportedException("The method has no metadata to refer to.");

    public static int GetMemberRefOfFieldInfo(QCallModule module, int parent, QCallTypeHandle owner, int field) =>
        Member(EmittedModule.Of(module), parent, new(Native.TypeModule(owner._handle), field));

    [Overrides("GetMemberRefFromSignature")]
    [Overrides("GetArrayMethodToken")]
    public static int MemberWithSignature(QCallModule module, int parent, string name, byte[] signature, int length)
    {
        EmittedModule target = EmittedModule.Of(module);
        return target.Add(Table.MemberRef, 0, parent, target.Text(name), target.Blob(signature.AsSpan(0, length)));
    }

    public static int GetTokenFromTypeSpec(QCallModule module, byte[] signature, int length)
    {
        EmittedModule target = EmittedModule.Of(module);
        return target.Add(Table.TypeSpec, 0, target.Blob(signature.AsSpan(0, length)));
    }

    public static int GetStringConstant(QCallModule module, string text, int length)
    {
        fixed (char* units = text)
            return (int)Table.UserString << 24 | EmittedModule.Of(module).Blob(new(units, length * sizeof(char)));
    }

    public static void SetFieldRVAContent(QCallModule module, int field, byte[]? data, int length)
    {
        EmittedModule target = EmittedModule.Of(module);
        int address = target.Blob(data is null ? new byte[length] : data.AsSpan(0, length), isWritable: true);
        target.Put(Table.FieldRva, Column.OffsetField, field, address, field);
        target.AddFlags(field, Column.FieldFlags, (int)FieldAttributes.HasFieldRVA);
    }

    static int Member(EmittedModule target, int parent, Row definition)
    {
        bool isField = definition.Table == Table.Field;
        var copier = new SignatureCopier(target, definition.Module,
            definition.Blob(isField ? Column.FieldSignature : Column.MethodSignature));
        copier.Member();
        int name = target.Text(definition.Text(isField ? Column.FieldName : Column.MethodName));
        return target.Add(Table.MemberRef, 0, parent, name, target.Blob(copier.Copy.Written));
    }
}

/// <summary>Copies a signature into an emitted module, with tokens of that module.</summary>
struct SignatureCopier(EmittedModule target, int source, BlobReader original)
{
    BlobReader blob = original;
    public BlobWriter Copy = new(original.Remaining + 8);

    public void Member()
    {
        int convention = Byte();
        if ((convention & SignatureReader.Generic) != 0) Number();
        int parameters = (convention & SignatureReader.KindMask) == SignatureReader.Field ? 0 : Number();
        for (int index = 0; index <= parameters; index++) Type();
    }

    void Type()
    {
        RuntimeHelpers.EnsureSufficientExecutionStack();
        switch ((CorElementType)Byte())
        {
            case ELEMENT_TYPE_CLASS or ELEMENT_TYPE_VALUETYPE:
                Copy.TypeToken(Import(new(source, blob.TypeToken())));
                break;
            case ELEMENT_TYPE_CMOD_REQD or ELEMENT_TYPE_CMOD_OPT:
                Copy.TypeToken(Import(new(source, blob.TypeToken())));
                Type();
                break;
            case ELEMENT_TYPE_GENERICINST:
                Type();
                for (int count = Number(); count > 0; count--) Type();
                break;
            case ELEMENT_TYPE_VAR or ELEMENT_TYPE_MVAR:
                Number();
                break;
            case ELEMENT_TYPE_SZARRAY or ELEMENT_TYPE_PTR or ELEMENT_TYPE_BYREF or ELEMENT_TYPE_SENTINEL:
                Type();
                break;
            case ELEMENT_TYPE_ARRAY:
                // The element and the rank, and then the sizes and the lower bounds.
                Type();
                Number();
                for (int list = 0; list < 2; list++)
                    for (int count = Number(); count > 0; count--) Number();
                break;
            case ELEMENT_TYPE_FNPTR:
                Member();
                break;
        }
    }

    int Byte()
    {
        byte value = blob.Byte();
        Copy.Byte(value);
        return value;
    }

    /// <summary>Its bytes are copied as they are, since a signed one's width is part of its value.</summary>
    unsafe int Number()
    {
        byte* start = blob.Position;
        int value = blob.Compressed();
        Copy.Bytes(new(start, (int)(blob.Position - start)));
        return value;
    }

    readonly int Import(Row type)
    {
        if (type.Module == target.Number) return type.Token;
        if (type.Table == Table.TypeSpec)
        {
            var copier = new SignatureCopier(target, type.Module, type.Blob(Column.Signature));
            copier.Type();
            return target.Add(Table.TypeSpec, 0, target.Blob(copier.Copy.Written));
        }
        return Reference(type);
    }

    /// <summary>An emitted module's TypeRef is followed without loading its type, which may not be created yet.</summary>
    readonly int Reference(Row type)
    {
        EmittedModule? emitted = AssemblyState.Of(type.Module)?.Emitted;
        if (type.Table == Table.TypeRef && emitted is null) return Reference(type.ToType().Definition());
        Row outer = type.Table == Table.TypeDef ? type.Enclosing : type.Follow(Column.TypeRefScope);
        int scope = outer.IsNil ? target.Reference(type.Module)
            : outer.Table == Table.AssemblyRef ? target.Reference(emitted!.Referenced(outer))
            : Reference(outer);
        return target.Add(Table.TypeRef, 0, scope, target.Text(type.Text(Column.TypeName)),
            target.Text(type.Text(Column.TypeNamespace)));
    }
}
