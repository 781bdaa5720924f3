// What AssemblyBuilder and TypeBuilder ask of CoreCLR: the rows that define assemblies, types and members (ECMA-335 II.22).

using System.Reflection.Emit;
using System.Runtime.Loader;

namespace Cilica;

[Overrides(typeof(RuntimeAssemblyBuilder))]
static unsafe class AssemblyBuilderOverrides
{
    public static RuntimeAssembly CreateDynamicAssembly(AssemblyLoadContext given, AssemblyName name, AssemblyBuilderAccess access)
    {
        if (string.IsNullOrEmpty(name.Name)) throw new ArgumentException("AssemblyName.Name cannot be null or an empty string.");
        LoadContext? context = LoadContext.Of(given);
        Loader? loader = context?.Loader;
        if (access == AssemblyBuilderAccess.RunAndCollect) (loader = Native.NewLoader()).Owner = context;
        var module = new EmittedModule(Native.NewModule(loader, name.Name));
        Guid id;
        Native.FillRandom((byte*)&id, sizeof(Guid));
        module.Add(Table.Module, 0, 0, module.Text("RefEmit_InMemoryManifestModule"), module.Blob(new(&id, sizeof(Guid))));
        Version version = name.Version ?? new();
        module.Add(Table.Assembly, 0, (int)System.Configuration.Assemblies.AssemblyHashAlgorithm.SHA1, version.Major,
            version.Minor, Math.Max(version.Build, 0), Math.Max(version.Revision, 0), (int)name.RawFlags,
            module.Blob(name.RawPublicKey), module.Text(name.Name));
        Native.CompleteType(module.Number, module.Add(Table.TypeDef, 0, 0, module.Text("<Module>")));

        RuntimeAssembly assembly = Modules.Get(module.Number).m_runtimeAssembly;
        AssemblyState.Attach(assembly, context).Emitted = module;
        GC.KeepAlive(loader);
        AssemblyLoadContext.OnAssemblyLoad(assembly);
        return assembly;
    }
}

[Overrides(typeof(RuntimeTypeBuilder))]
static unsafe class TypeBuilderOverrides
{
    public static int DefineType(
        QCallModule handle, string fullName, int parent, TypeAttributes flags, int enclosing, int[]? interfaces)
    {
        EmittedModule module = EmittedModule.Of(handle);
        var (name, space) = module.TypeName(fullName);
        int type = module.Add(Table.TypeDef, 0, (int)flags, name, space, parent);
        if (!module[enclosing].IsNil) module.Add(Table.NestedClass, type, type, enclosing);
        foreach (int implemented in interfaces ?? [])
            if (implemented != 0) AddInterfaceImpl(handle, type, implemented);
        return type;
    }

    public static void SetParentType(QCallModule module, int type, int parent) =>
        EmittedModule.Of(module).Set(type, Column.TypeExtends, parent);

    public static void AddInterfaceImpl(QCallModule module, int type, int implemented) =>
        EmittedModule.Of(module).Add(Table.InterfaceImpl, type, type, implemented);

    public static int DefineGenericParam(
        QCallModule handle, string name, int owner, GenericParameterAttributes flags, int position, int[] constraints)
    {
        EmittedModule module = EmittedModule.Of(handle);
        int parameter = module.Add(Table.GenericParam, owner, position, (int)flags, owner, module.Text(name));
        foreach (int constraint in constraints)
            if (constraint != 0) module.Add(Table.GenericParamConstraint, parameter, parameter, constraint);
        return parameter;
    }

    public static void SetClassLayout(QCallModule module, int type, PackingSize packing, int size) =>
        EmittedModule.Of(module).Put(Table.ClassLayout, Column.LayoutParent, type, (int)packing, size, type);

    public static void TermCreateClass(QCallModule handle, int type, ObjectHandleOnStack result)
    {
        EmittedModule module = EmittedModule.Of(handle);
        module.MarkCreated(Owner(type));
        result.Set(module[Owner(type)].ToType().Validated());
    }

    public static int DefineField(QCallModule handle, int type, string name, byte[] signature, int length, FieldAttributes flags)
    {
        EmittedModule module = EmittedModule.Of(handle);
        if (name == "value__") flags |= FieldAttributes.SpecialName | FieldAttributes.RTSpecialName;
        return module.Add(Table.Field, Owner(type), (int)flags, module.Text(name), module.Blob(signature.AsSpan(0, length)));
    }

    public static void SetFieldLayoutOffset(QCallModule module, int field, int offset) =>
        EmittedModule.Of(module).Put(Table.FieldLayout, Column.OffsetField, field, offset, field);

    /// <summary>A string ends with a zero, and a null pointer stands for a null reference.</summary>
    public static void SetConstantValue(QCallModule handle, int owner, int type, void* value)
    {
        EmittedModule module = EmittedModule.Of(handle);
        ReadOnlySpan<byte> bytes = value is null ? "\0\0\0\0"u8
            : type == (int)CorElementType.ELEMENT_TYPE_STRING ? new(value, sizeof(char) * string.wcslen((char*)value))
            : new(value, SignatureReader.Simple((CorElementType)type)!.Facts().Size);
        module.Put(Table.Constant, Column.ConstantParent, owner, type, owner, module.Blob(bytes));
        // A parameter and a property have the same flag, and all three have their flags first.
        module.AddFlags(owner, Column.FieldFlags,
            module[owner].Table == Table.Field ? (int)FieldAttributes.HasDefault : (int)ParameterAttributes.HasDefault);
    }

    public static int DefineMethod(QCallModule handle, int type, string name, byte[] signature, int length, MethodAttributes flags)
    {
        EmittedModule module = EmittedModule.Of(handle);
        if (name is ".ctor" or ".cctor") flags |= MethodAttributes.SpecialName | MethodAttributes.RTSpecialName;
        return module.Add(Table.Method, Owner(type), 0, 0, (int)flags, module.Text(name), module.Blob(signature.AsSpan(0, length)));
    }

    public static void SetMethodImpl(QCallModule module, int method, MethodImplAttributes flags) =>
        EmittedModule.Of(module).Set(method, Column.MethodImplFlags, (int)flags);

    public static int SetParamInfo(QCallModule handle, int method, int position, ParameterAttributes flags, string? name)
    {
        EmittedModule module = EmittedModule.Of(handle);
        foreach (Row known in module[method].List(Column.MethodParams))
        {
            if (known[Column.ParamSequence] != position) continue;
            module.Set(known.Token, Column.ParamFlags, (int)flags);
            module.Set(known.Token, Column.ParamName, module.Text(name));
            return known.Token;
        }
        return module.Add(Table.Param, method, (int)flags, position, module.Text(name));
    }

    /// <summary>No token moves, so there is nothing to fix up.</summary>
    public static void SetMethodIL(QCallModule handle, int method, bool initLocals, byte[]? code, int codeLength,
        byte[] locals, int localsLength, int maxStack, ExceptionHandler[]? clauses, int count, int[]? fixups, int fixupCount)
    {
        if (codeLength == 0) return;
        bool hasLocals = localsLength > 1 && locals[1] != 0;
        var body = BlobWriter.ForBody(code.AsSpan(0, codeLength), maxStack, initLocals,
            hasLocals ? GetTokenFromSig(handle, locals, localsLength) : 0, count > 0);
        if (count > 0) body.StartClauses(count);
        foreach (ExceptionHandler clause in clauses.AsSpan(0, count))
        {
            body.Int32((int)clause.m_kind);
            body.Int32(clause.m_tryStartOffset);
            body.Int32(clause.m_tryEndOffset - clause.m_tryStartOffset);
            body.Int32(clause.m_handlerStartOffset);
            body.Int32(clause.m_handlerEndOffset - clause.m_handlerStartOffset);
            body.Int32(clause.m_kind == ExceptionHandlingClauseOptions.Filter ? clause.m_filterOffset : clause.m_exceptionClass);
        }
        EmittedModule module = EmittedModule.Of(handle);
        module.Set(method, Column.MethodRva, module.Blob(body.Written));
    }

    public static int GetTokenFromSig(QCallModule handle, byte[] signature, int length)
    {
        EmittedModule module = EmittedModule.Of(handle);
        return module.Add(Table.StandAloneSig, 0, module.Blob(signature.AsSpan(0, length)));
    }

    public static int DefineMethodSpec(QCallModule handle, int method, byte[] arguments, int length)
    {
        EmittedModule module = EmittedModule.Of(handle);
        return module.Add(Table.MethodSpec, 0, method, module.Blob(arguments.AsSpan(0, length)));
    }

    public static void DefineMethodImpl(QCallModule module, int type, int body, int declaration) =>
        EmittedModule.Of(module).Add(Table.MethodImpl, type, type, body, declaration);

    public static void SetPInvokeData(QCallModule handle, string library, string name, int method, int flags)
    {
        EmittedModule module = EmittedModule.Of(handle);
        int scope = module.Add(Table.ModuleRef, 0, module.Text(library));
        module.Put(Table.ImplMap, Column.ImportMember, method, flags, method, module.Text(name), scope);
        module.AddFlags(method, Column.MethodFlags, (int)MethodAttributes.PinvokeImpl);
    }

    public static int DefineProperty(QCallModule handle, int type, string name, PropertyAttributes flags, byte[] signature, int length)
    {
        EmittedModule module = EmittedModule.Of(handle);
        return module.Add(Table.Property, Map(module, Table.PropertyMap, type), (int)flags, module.Text(name),
            module.Blob(signature.AsSpan(0, length)));
    }

    public static int DefineEvent(QCallModule handle, int type, string name, EventAttributes flags, int handlerType)
    {
        EmittedModule module = EmittedModule.Of(handle);
        return module.Add(Table.Event, Map(module, Table.EventMap, type), (int)flags, module.Text(name), handlerType);
    }

    public static void DefineMethodSemantics(QCallModule module, int member, MethodSemanticsAttributes role, int method) =>
        EmittedModule.Of(module).Add(Table.MethodSemantics, member, (int)role, method, member);

    public static void DefineCustomAttribute(QCallModule handle, int owner, int constructor, ReadOnlySpan<byte> arguments, int length)
    {
        EmittedModule module = EmittedModule.Of(handle);
        if (!PseudoAttributes.TryApply(handle, owner, module[constructor], arguments[..length]))
            module.Add(Table.CustomAttribute, owner, owner, constructor, module.Blob(arguments[..length]));
    }

    /// <summary>The library has a nil token for the type of the global members.</summary>
    static int Owner(int type) => (type & 0xFFFFFF) == 0 ? EmittedModule.GlobalType : type;

    static int Map(EmittedModule module, Table table, int type) =>
        module[type].Referrer(table, Column.MapParent) is { IsNil: false } map ? map.Token : module.Add(table, type, type);
}
