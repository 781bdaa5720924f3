namespace Cilica;

/// <summary>Operations that lowering expands in place, by name.</summary>
static class Intrinsics
{
    /// <summary>The object's header, which points at its class. Throws on null.</summary>
    [MethodImpl(MethodImplOptions.InternalCall)] public static extern nint ClassOf(object value);

    /// <summary>The type object of the object's class. Throws on null.</summary>
    [MethodImpl(MethodImplOptions.InternalCall)] public static extern RuntimeType TypeOf(object value);

    /// <summary>A string of <paramref name="length"/> zeros.</summary>
    [MethodImpl(MethodImplOptions.InternalCall)] public static extern string NewString(int length);

    /// <summary>A new instance, from the constructor without parameters.</summary>
    [MethodImpl(MethodImplOptions.InternalCall)] public static extern T New<T>();

    /// <summary>In an override, the type whose method it replaces.</summary>
    [MethodImpl(MethodImplOptions.InternalCall)] public static extern RuntimeType TargetType();

    /// <summary>Throws, and adds to the exception's trace instead of starting a new one.</summary>
    [MethodImpl(MethodImplOptions.InternalCall)] public static extern void Rethrow(Exception exception);
}
