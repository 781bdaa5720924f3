// Type descriptors. Lists are read by index until a null.

using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilica;

static unsafe partial class Native
{
    /// <summary>The bits of a <see cref="Facts"/>.</summary>
    [MethodImpl(InternalCall)] public static extern nint TypeFacts(nint type);
    [MethodImpl(InternalCall)] public static extern RuntimeType TypeObject(nint type);
    /// <summary>
    /// The module of the definition or generic parameter, which an element type's array or pointer shares.
    /// </summary>
    [MethodImpl(InternalCall)] public static extern int TypeModule(nint type);
    [MethodImpl(InternalCall)] public static extern int TypeToken(nint type);
    [MethodImpl(InternalCall)] public static extern RuntimeType? BaseType(nint type);
    /// <summary>A generic argument; a function pointer's result and then its parameters; or an element type.</summary>
    [MethodImpl(InternalCall)] public static extern RuntimeType? TypePart(nint type, int index);
    [MethodImpl(InternalCall)] public static extern RuntimeType? TypeInterface(nint type, int index);
    [MethodImpl(InternalCall)] public static extern bool IsAssignable(nint from, nint to);
    /// <summary>An array, pointer or reference type over one part, or a function pointer type over several.</summary>
    [MethodImpl(InternalCall)]
    public static extern RuntimeType ComposeType(CorElementType form, int rankOrUnmanaged, RuntimeType[] parts);
    /// <summary>The generic type that <paramref name="type"/> is an instance of, applied to other arguments.</summary>
    [MethodImpl(InternalCall)] public static extern RuntimeType InstantiateType(nint type, RuntimeType[] arguments);
    /// <summary>The type of a TypeDef, TypeRef, TypeSpec or GenericParam row.</summary>
    [MethodImpl(InternalCall)]
    public static extern RuntimeType ResolveType(
        int module, int token, RuntimeType[]? typeArguments, RuntimeType[]? methodArguments);
    /// <summary>Throws if .NET would not load the type.</summary>
    [MethodImpl(InternalCall)] public static extern void ValidateType(nint type);
    /// <summary>The first generic parameter of a TypeDef or a method that refuses its argument, or -1.</summary>
    [MethodImpl(InternalCall)]
    public static extern int ViolatedConstraint(
        int module, int token, RuntimeType[] typeArguments, RuntimeType[]? methodArguments);
    /// <summary>Runs the static constructor, if it has not run.</summary>
    [MethodImpl(InternalCall)] public static extern void InitializeType(nint type);
}
