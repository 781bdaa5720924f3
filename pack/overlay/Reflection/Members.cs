// Members. The library's own classes describe them, over handles that are the runtime's descriptors.

namespace Cilica;

static class Members
{
    public const BindingFlags Declared = BindingFlags.DeclaredOnly | BindingFlags.Public | BindingFlags.NonPublic
        | BindingFlags.Static | BindingFlags.Instance;

    public const string NotInstantiated = "Could not execute the method because either the method itself or the "
        + "containing type is not fully instantiated.";

    public static Row MethodRow(nint method) =>
        new(Native.TypeModule(Native.MethodOwner(method).m_handle), Native.MethodToken(method));

    public static Row FieldRow(nint field) =>
        new(Native.TypeModule(Native.FieldOwner(field).m_handle), Native.FieldToken(field));

    public static MethodAttributes Flags(nint method) =>
        MethodRow(method) is { IsNil: false } row ? (MethodAttributes)row[Column.MethodFlags]
        : IsDynamic(method) ? MethodAttributes.Public | MethodAttributes.Static
        : ArrayMethods.Flags(method);

    public static bool IsDynamic(nint method) => Native.HasDynamicCode() && Native.IsDynamicMethod(method);

    /// <summary>Null unless the method or field can be unloaded.</summary>
    public static LoaderAllocator? Allocator(nint member) =>
        Native.HasDynamicCode() ? Native.LoaderOf(member)?.Allocator : null;

    public static bool IsPublic(nint method) =>
        (Flags(method) & MethodAttributes.MemberAccessMask) == MethodAttributes.Public;

    public static IRuntimeMethodInfo Info(nint method) => Hooks.MethodHandle(method).m_value;

    public static MethodBase Reflect(nint method) =>
        RuntimeType.GetMethodBase(null, new RuntimeMethodHandleInternal(method))!;

    /// <summary>The method as it is declared, with no generic arguments for it or its type.</summary>
    public static nint Typical(nint method) =>
        ArrayMethods.IsArrayMethod(method) || IsDynamic(method)
            ? method
            : Native.MemberOf(Native.MethodOwner(method).Typical().m_handle, Native.MethodToken(method));

    public static Rows Parameters(nint method) => MethodRow(method).Referrers(Table.GenericParam, Column.GenericOwner);

    /// <summary>The method's generic arguments or, if it is a definition, its parameters.</summary>
    public static RuntimeType[] Arguments(nint method) =>
        Parameters(method).Select(row => Native.MethodArgument(method, row[Column.GenericPosition]) ?? row.ToType());

    /// <summary>The methods that a type declares.</summary>
    public static Rows Methods(RuntimeType type) =>
        type.Definition() is { Table: Table.TypeDef, IsNil: false } row ? row.List(Column.TypeMethods) : default;

    /// <summary>The first of them with this name, or 0.</summary>
    public static nint Named(RuntimeType type, string name)
    {
        foreach (Row method in Methods(type))
            if (method.Holds(Column.MethodName, name)) return Native.MemberOf(type.m_handle, method.Token);
        return 0;
    }

    /// <summary>The constructor with no parameters, or 0.</summary>
    public static nint DefaultConstructor(RuntimeType type)
    {
        foreach (Row method in Methods(type))
        {
            if (!method.Holds(Column.MethodName, ".ctor")) continue;
            var signature = new SignatureReader(method.Module, method.Blob(Column.MethodSignature), null, null);
            if (signature.Header(out _) == 0) return Native.MemberOf(type.m_handle, method.Token);
        }
        return 0;
    }
}

[Overrides(typeof(RuntimeTypeHandle))]
static class MemberListOverrides
{
    public static RuntimeMethodHandleInternal GetFirstIntroducedMethod(RuntimeType type)
    {
        if (type.IsArray) return new(ArrayMethods.Next(type, ArrayMethod.None));
        Rows methods = Members.Methods(type);
        return new(methods.MoveNext() ? Native.MemberOf(type.m_handle, methods.Current.Token) : 0);
    }

    public static void GetNextIntroducedMethod(ref RuntimeMethodHandleInternal method)
    {
        RuntimeType type = Native.MethodOwner(method.m_handle);
        Rows later = Members.Methods(type).After(Native.MethodToken(method.m_handle));
        method = new(type.IsArray ? ArrayMethods.Next(type, Native.ArrayMethodKind(method.m_handle))
            : later.MoveNext() ? Native.MemberOf(type.m_handle, later.Current.Token) : 0);
    }

    /// <summary>
    /// Instance fields and then static ones, but no constants. If the buffer is too short, only counts them.
    /// </summary>
    public static bool GetFields(RuntimeType type, Span<nint> buffer, out int count)
    {
        count = 0;
        if (type.Definition() is not { Table: Table.TypeDef, IsNil: false } definition) return true;
        const FieldAttributes Kinds = FieldAttributes.Static | FieldAttributes.Literal;
        foreach (FieldAttributes kind in (ReadOnlySpan<FieldAttributes>)[0, FieldAttributes.Static])
            foreach (Row field in definition.List(Column.TypeFields))
                if (((FieldAttributes)field[Column.FieldFlags] & Kinds) == kind && count++ < buffer.Length)
                    buffer[count - 1] = Native.MemberOf(type.m_handle, field.Token);
        return count <= buffer.Length;
    }

    public static bool CompareCanonicalHandles(RuntimeType left, RuntimeType right) => (object)left == right;
}

[Overrides(typeof(RuntimeMethodHandle))]
static unsafe class MethodHandleOverrides
{
    public static nint GetFunctionPointer(RuntimeMethodHandleInternal method) =>
        Members.Reflect(method.m_handle).ContainsGenericParameters
            ? throw new InvalidOperationException(Members.NotInstantiated)
            : method.m_handle;

    public static MethodAttributes GetAttributes(RuntimeMethodHandleInternal method) => Members.Flags(method.m_handle);

    public static RuntimeType GetDeclaringType(RuntimeMethodHandleInternal method) =>
        Native.MethodOwner(method.m_handle);

    public static int GetMethodDef(RuntimeMethodHandleInternal method) => Native.MethodToken(method.m_handle);

    public static int GetGenericParameterCount(RuntimeMethodHandleInternal method) =>
        Members.Parameters(method.m_handle).Count();

    public static bool HasMethodInstantiation(RuntimeMethodHandleInternal method) =>
        GetGenericParameterCount(method) > 0;

    public static bool IsGenericMethodDefinition(RuntimeMethodHandleInternal method) =>
        HasMethodInstantiation(method) && Native.MethodArgument(method.m_handle, 0) is null;

    public static IRuntimeMethodInfo GetTypicalMethodDefinition(IRuntimeMethodInfo method) =>
        Members.Info(Members.Typical(method.Value.m_handle));

    public static IRuntimeMethodInfo StripMethodInstantiation(IRuntimeMethodInfo method) =>
        Members.Info(GetMethodFromCanonical(method.Value, GetDeclaringType(method.Value)).m_handle);

    public static RuntimeType[]? GetMethodInstantiationInternal(RuntimeMethodHandleInternal method) =>
        HasMethodInstantiation(method) ? Members.Arguments(method.m_handle) : null;

    public static RuntimeType[]? GetMethodInstantiationInternal(IRuntimeMethodInfo method) =>
        GetMethodInstantiationInternal(method.Value);

    public static Type[]? GetMethodInstantiationPublic(IRuntimeMethodInfo method) =>
        GetMethodInstantiationInternal(method.Value)?.Widen();

    public static bool IsDynamicMethod(RuntimeMethodHandleInternal method) => Members.IsDynamic(method.m_handle);

    public static Interop.BOOL GetIsCollectible(RuntimeMethodHandleInternal method) =>
        Native.LoaderOf(method.m_handle) is null ? Interop.BOOL.FALSE : Interop.BOOL.TRUE;

    public static LoaderAllocator? GetLoaderAllocatorInternal(RuntimeMethodHandleInternal method) =>
        Members.Allocator(method.m_handle);

    public static MethodImplAttributes GetImplAttributes(IRuntimeMethodInfo method) =>
        Members.MethodRow(method.Value.m_handle) is { IsNil: false } row
            ? (MethodImplAttributes)row[Column.MethodImplFlags]
            : 0;

    public static void* GetUtf8NameInternal(RuntimeMethodHandleInternal method) =>
        Members.MethodRow(method.m_handle) is { IsNil: false } row
            ? row.Utf8(Column.MethodName)
            : ArrayMethods.Name(method.m_handle);

    public static bool IsConstructor(RuntimeMethodHandleInternal method) =>
        (GetAttributes(method) & MethodAttributes.RTSpecialName) != 0;

    public static string ConstructInstantiation(IRuntimeMethodInfo method, TypeNameFormatFlags format) =>
        TypeNames.List(Members.Arguments(method.Value.m_handle), format);

    public static RuntimeMethodHandleInternal GetMethodFromCanonical(RuntimeMethodHandleInternal method,
        RuntimeType owner) =>
        new(Native.MemberOf(owner.m_handle, Native.MethodToken(method.m_handle)));

    /// <summary>No code is shared among instantiations, so this has only to apply the method's own arguments.</summary>
    public static RuntimeMethodHandleInternal GetStubIfNeeded(
        RuntimeMethodHandleInternal method, RuntimeType owner, RuntimeType[]? arguments)
    {
        if (arguments is null) return method;
        RuntimeType[] parameters = Members.Parameters(method.m_handle).Select(Types.ToType);
        // Over its own parameters a method is its definition again, except where CoreCLR would share the owner's code.
        if (!parameters.AsSpan().SequenceEqual(arguments)) Constraints.Check(method.m_handle, owner, arguments);
        else if ((object)owner.Canonical() == owner) return method;
        return new(Native.InstantiateMethod(method.m_handle, arguments));
    }
}

[Overrides(typeof(MethodBase))]
static class CurrentMethodOverrides
{
    public static MethodBase? GetCurrentMethod() =>
        Traces.Caller(0) is not 0 and var method ? Members.Reflect(Members.Typical(method)) : null;
}
