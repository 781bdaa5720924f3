// RuntimeType over the runtime's descriptors. Its `m_handle` is the descriptor's address.

using System.Threading;
using static System.Reflection.CorElementType;

namespace Cilica;

static class Types
{
    /// <summary>The TypeDef or GenericParam row. It is nil for an array, a pointer and the like.</summary>
    public static Row Definition(this RuntimeType type) =>
        new(Native.TypeModule(type.m_handle), Native.TypeToken(type.m_handle));

    public static RuntimeType Type(this RuntimeTypeHandle handle) => handle.GetRuntimeTypeChecked()!;

    public static RuntimeType? Parent(this RuntimeType type) => Native.BaseType(type.m_handle);

    public static bool IsParameter(this RuntimeType type) => type.Facts().Form is ELEMENT_TYPE_VAR or ELEMENT_TYPE_MVAR;

    public static RuntimeType[] Arguments(this RuntimeType type) => type.Has(Trait.Generic) ? type.Parts() : [];

    public static RuntimeType[] Parts(this RuntimeType type)
    {
        int count = 0;
        while (Native.TypePart(type.m_handle, count) is not null) count++;
        var parts = new RuntimeType[count];
        for (int i = 0; i < count; i++) parts[i] = Native.TypePart(type.m_handle, i)!;
        return parts;
    }

    /// <summary>The generic definition, and for any other type itself.</summary>
    public static RuntimeType Typical(this RuntimeType type) =>
        type.Has(Trait.Generic) ? type.Definition().ToType() : type;

    public static RuntimeType ToType(this Row row) => Native.ResolveType(row.Module, row.Token, null, null);

    /// <summary>The type, unless .NET would not load it.</summary>
    public static RuntimeType Validated(this RuntimeType type)
    {
        Native.ValidateType(type.m_handle);
        return type;
    }

    /// <summary>A copy in which the caller may store any <see cref="Type"/>.</summary>
    public static Type[] Widen(this RuntimeType[] types)
    {
        var copy = new Type[types.Length];
        for (int i = 0; i < types.Length; i++) copy[i] = types[i];
        return copy;
    }
}

[Overrides(typeof(RuntimeType))]
static class RuntimeTypeOverrides
{
    public static CorElementType GetCorElementType(RuntimeType self) => self.Facts().Form;

    public static bool IsValueTypeImpl(RuntimeType self) =>
        self.Has(Trait.ValueType) || self.IsParameter() && self.IsSubclassOf(typeof(ValueType));

    public static bool get_IsEnum(RuntimeType self) =>
        self.Has(Trait.Enum) || self.IsParameter() && self.IsSubclassOf(typeof(Enum));

    public static bool get_IsActualValueType(RuntimeType self) => self.Has(Trait.ValueType);
    public static bool get_IsActualEnum(RuntimeType self) => self.Has(Trait.Enum);
    public static bool get_IsActualInterface(RuntimeType self) => self.Has(Trait.Interface);
    public static bool get_IsByRefLike(RuntimeType self) => self.Has(Trait.ByRefLike);
    public static bool get_IsNullableOfT(RuntimeType self) => self.Has(Trait.Nullable);
    public static bool IsDelegate(RuntimeType self) => self.Has(Trait.Delegate);
    public static bool get_IsGenericType(RuntimeType self) => self.Has(Trait.Generic);
    public static bool get_IsGenericTypeDefinition(RuntimeType self) => self.Has(Trait.GenericDefinition);

    public static bool get_IsConstructedGenericType(RuntimeType self) =>
        self.Has(Trait.Generic) && !self.Has(Trait.GenericDefinition);

    public static bool get_IsCollectible(RuntimeType self) => self.Has(Trait.Collectible);
    public static RuntimeType? GetParentType(RuntimeType self) => self.Parent();

    public static bool IsInstanceOfType(RuntimeType self, object? value) =>
        value is not null && (RuntimeTypeHandle.CanCastTo(Intrinsics.TypeOf(value), self) || Claims(value, self));

    static bool Claims(object value, RuntimeType type) =>
        type.Has(Trait.Interface) && value is System.Runtime.InteropServices.IDynamicInterfaceCastable castable
        && value is not ValueType && castable.IsInterfaceImplemented(new(type), throwIfNotImplemented: false);

    public static Guid get_GUID(RuntimeType self) =>
        self.GetCustomAttribute<System.Runtime.InteropServices.GuidAttribute>() is { } declared
            ? new(declared.Value)
            : throw new PlatformNotSupportedException("Type.GUID is supported only for a type with a GuidAttribute.");

    public static RuntimeType.RuntimeTypeCache get_Cache(RuntimeType self)
    {
        ref RuntimeType.RuntimeTypeCache? cache = ref self.State().Members;
        if (cache is null) Interlocked.CompareExchange(ref cache, new(self), null);
        return cache;
    }

    public static void ClearCache(RuntimeType self) => self.State().Members = null;
}

[Overrides(typeof(RuntimeType.RuntimeTypeCache))]
static class TypeCacheOverrides
{
    // The stock one makes the module's object, which a program that only prints a type's name does not need.
    public static void Constructor(RuntimeType.RuntimeTypeCache self, RuntimeType type)
    {
        self.m_runtimeType = type;
        self.m_isGlobal = type.Definition() is { Table: Table.TypeDef, Number: 1 };
    }

    public static RuntimeType GetGenericTypeDefinition(RuntimeType.RuntimeTypeCache self) =>
        self._genericTypeDefinition ??= self.m_runtimeType.Typical();
}

[Overrides(typeof(RuntimeTypeHandle))]
static unsafe class TypeHandleOverrides
{
    const int MaxRank = 32;

    public static RuntimeType GetRuntimeTypeFromHandle(nint handle) => Native.TypeObject(handle);
    public static RuntimeModule GetModule(RuntimeType type) => Modules.Get(Native.TypeModule(type.m_handle));
    public static RuntimeAssembly GetAssembly(RuntimeType type) => GetModule(type).m_runtimeAssembly;
    public static int GetToken(RuntimeType type) => Native.TypeToken(type.m_handle);
    public static int GetArrayRank(RuntimeType type) => type.Facts().Rank;

    public static RuntimeType? GetElementType(RuntimeType type) =>
        RuntimeTypeHandle.HasElementType(type) ? type.Part() : null;

    public static bool IsGenericVariable(RuntimeType type) => type.IsParameter();
    public static int GetGenericVariableIndex(RuntimeType type) => type.Definition()[Column.GenericPosition];
    public static bool ContainsGenericVariables(RuntimeType type) => type.Has(Trait.Open);
    public static bool IsUnmanagedFunctionPointer(RuntimeType type) => type.Has(Trait.UnmanagedCall);
    public static Type[] GetArgumentTypesFromFunctionPointer(RuntimeType type) => type.Parts().Widen();

    public static RuntimeType[]? GetInstantiationInternal(ref RuntimeTypeHandle self) =>
        self.Type().Has(Trait.Generic) ? self.Type().Parts() : null;

    public static Type[]? GetInstantiationPublic(ref RuntimeTypeHandle self) =>
        GetInstantiationInternal(ref self)?.Widen();

    public static MdUtf8String GetUtf8Name(RuntimeType type) => new(type.Definition().Utf8(Column.TypeName));

    public static string ConstructName(ref RuntimeTypeHandle self, TypeNameFormatFlags format) =>
        TypeNames.Format(self.Type(), format);

    // A reference to the type has already made the assembly depend on it.
    public static void RegisterCollectibleTypeDependency(RuntimeType type, RuntimeAssembly? assembly) { }

    public static TypeAttributes GetAttributes(RuntimeType type) =>
        type.Definition() is { Table: Table.TypeDef, IsNil: false } row ? (TypeAttributes)row[Column.TypeFlags]
        : type.IsArray ? TypeAttributes.Public | TypeAttributes.Sealed | (TypeAttributes)0x2000
        : TypeAttributes.Public;

    /// <summary>Reflection lets a value stand for its nullable type.</summary>
    public static bool CanCastTo(RuntimeType type, RuntimeType target) =>
        target.Has(Trait.Nullable) && (object)type == target.Part() || type.IsAssignable(target);

    public static bool IsVisible(RuntimeType type)
    {
        if (type.IsParameter()) return true;
        foreach (RuntimeType part in type.Has(Trait.GenericDefinition) ? [] : type.Parts())
            if (!IsVisible(part)) return false;
        return type.Definition().IsNil || type.IsPublic || type.IsNestedPublic && IsVisible(GetDeclaringType(type)!);
    }

    public static RuntimeType? GetDeclaringType(RuntimeType type)
    {
        Row row = type.Definition();
        if (row.IsNil) return null;
        row = type.IsParameter() ? row.Follow(Column.GenericOwner) : row.Enclosing;
        return row.IsNil
            ? null
            : (row.Table == Table.Method ? row.Owner(Table.TypeDef, Column.TypeMethods) : row).ToType();
    }

    public static IRuntimeMethodInfo? GetDeclaringMethodForGenericParameter(RuntimeType type) =>
        type.Definition().Follow(Column.GenericOwner) is { Table: Table.Method } method
            ? Members.Info(Native.MemberOf(GetDeclaringType(type)!.m_handle, method.Token))
            : null;

    public static Type[] GetInterfaces(RuntimeType type)
    {
        List<Type> found = [];
        for (int i = 0; Native.TypeInterface(type.m_handle, i) is { } next; i++)
            // The library adds a vector's generic interfaces itself.
            if (!(type.IsArray && next.Has(Trait.Generic))) found.Add(next);
        return found.ToArray();
    }

    public static Type[] GetConstraints(ref RuntimeTypeHandle self)
    {
        IRuntimeMethodInfo? method = GetDeclaringMethodForGenericParameter(self.Type());
        RuntimeType[]? methodArguments = method is null ? null : Members.Arguments(method.Value.m_handle);
        return Constraints.Of(self.Type(), GetDeclaringType(self.Type())!.Arguments(), methodArguments).Widen();
    }

    public static RuntimeType Instantiate(ref RuntimeTypeHandle self, RuntimeType argument) =>
        Instantiate(ref self, new[] { argument });

    public static RuntimeType Instantiate(ref RuntimeTypeHandle self, Type[] given)
    {
        var arguments = new RuntimeType[given.Length];
        Array.Copy(given, arguments, given.Length);
        Constraints.Check(self.Type(), arguments);
        return Native.InstantiateType(self.Type().m_handle, arguments).Validated();
    }

    public static RuntimeType MakePointer(ref RuntimeTypeHandle self) => Compose(ELEMENT_TYPE_PTR, 0, self.Type());
    public static RuntimeType MakeByRef(ref RuntimeTypeHandle self) => Compose(ELEMENT_TYPE_BYREF, 0, self.Type());
    public static RuntimeType MakeSZArray(ref RuntimeTypeHandle self) => Compose(ELEMENT_TYPE_SZARRAY, 1, self.Type());

    public static RuntimeType MakeArray(ref RuntimeTypeHandle self, int rank) =>
        Compose(ELEMENT_TYPE_ARRAY, rank, self.Type());

    static RuntimeType Compose(CorElementType form, int rank, RuntimeType element)
    {
        if (element.IsByRef || rank > MaxRank || rank > 0 && (element.Has(Trait.ByRefLike) || element == typeof(void)))
            throw new TypeLoadException(
                $"Could not create {(rank > 0 ? $"an array of rank {rank}" : "a pointer")} over the type '{element}'.");
        return Native.ComposeType(form, rank, [element]).Validated();
    }
}
