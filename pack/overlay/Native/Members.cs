// Method and field descriptors.

using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilica;

static unsafe partial class Native
{
    /// <summary>The type's own method or field with this token.</summary>
    [MethodImpl(InternalCall)] public static extern nint MemberOf(nint type, int token);
    /// <summary>The method, or with <paramref name="isField"/> the field, that a token refers to.</summary>
    [MethodImpl(InternalCall)]
    public static extern nint ResolveMember(
        int module, int token, bool isField, RuntimeType[]? typeArguments, RuntimeType[]? methodArguments);

    /// <summary>The method that an unboxing stub stands for, and any other method itself.</summary>
    [MethodImpl(InternalCall)] public static extern nint DeclaredMethod(nint method);
    [MethodImpl(InternalCall)] public static extern RuntimeType MethodOwner(nint method);
    /// <summary>Nil for a method that the runtime wrote.</summary>
    [MethodImpl(InternalCall)] public static extern int MethodToken(nint method);
    [MethodImpl(InternalCall)] public static extern RuntimeType? MethodArgument(nint method, int index);
    [MethodImpl(InternalCall)] public static extern ArrayMethod ArrayMethodKind(nint method);
    [MethodImpl(InternalCall)] public static extern nint ArrayMethodOf(nint arrayType, ArrayMethod kind);
    [MethodImpl(InternalCall)] public static extern nint InstantiateMethod(nint method, RuntimeType[] arguments);
    /// <summary>What a virtual call reaches on the object.</summary>
    [MethodImpl(InternalCall)] public static extern nint FindImplementation(object target, nint method);
    /// <summary>What the type's interface map has for the method, or 0.</summary>
    [MethodImpl(InternalCall)] public static extern nint MappedMethod(nint type, nint method);
    /// <summary>Each argument, <c>this</c> included, is the address of its value.</summary>
    [MethodImpl(InternalCall)] public static extern void Call(nint method, void** arguments, void* result);
    /// <summary>Fills in a delegate as its constructor does.</summary>
    [MethodImpl(InternalCall)] public static extern void BindDelegate(Delegate self, object? target, nint method);
    /// <summary>The method that invokes each entry of a delegate's list.</summary>
    [MethodImpl(InternalCall)] public static extern nint MulticastInvoker(nint delegateType);
    /// <summary>The method that boxes a delegate's arguments and calls its target, a function over them.</summary>
    [MethodImpl(InternalCall)] public static extern nint BoxingInvoker(nint delegateType);
    /// <summary>The method that calls the unmanaged function pointer that a delegate was made from.</summary>
    [MethodImpl(InternalCall)] public static extern nint UnmanagedInvoker(nint delegateType);

    [MethodImpl(InternalCall)] public static extern RuntimeType FieldOwner(nint field);
    [MethodImpl(InternalCall)] public static extern int FieldToken(nint field);
    [MethodImpl(InternalCall)] public static extern RuntimeType FieldType(nint field);
    /// <summary>From the start of an instance's fields.</summary>
    [MethodImpl(InternalCall)] public static extern int FieldOffset(nint field);
    /// <summary>Where a static field is, for this thread. The static constructor does not run.</summary>
    [MethodImpl(InternalCall)] public static extern byte* StaticAddress(nint field);
}
