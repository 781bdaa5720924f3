// Delegates keep CoreCLR's fields, with method descriptors as their pointers. Invoke is `_methodPtr(_target, ...)`.
// One that is static, open or multicast is its own `_target`, and has `_methodPtrAux` set.

namespace Cilica;

static class Delegates
{
    public static void Bind(Delegate self, object? target, nint method) => Native.BindDelegate(self, target, method);

    /// <summary>The method that a delegate with one target calls.</summary>
    public static nint Callee(Delegate single) =>
        Native.DeclaredMethod(single._methodPtrAux != 0 ? single._methodPtrAux : single._methodPtr);
}

[Overrides(typeof(Delegate))]
static class DelegateOverrides
{
    public static bool InternalEqualMethodHandles(Delegate left, Delegate right) =>
        Delegates.Callee(left) == Delegates.Callee(right);

    public static object? DynamicInvokeImpl(Delegate self, object?[]? arguments) =>
        DelegateBinding.InvokeMethod(Intrinsics.TypeOf(self)).Invoke(self, BindingFlags.Default, null, arguments, null);
}

[Overrides(typeof(MulticastDelegate))]
static class MulticastDelegateOverrides
{
    public static MulticastDelegate NewMulticastDelegate(
        MulticastDelegate self, object[] list, int count, bool isMulticast)
    {
        RuntimeType type = Intrinsics.TypeOf(self);
        var combined = Unsafe.As<MulticastDelegate>(Native.NewObject(type.m_handle));
        combined._target = combined;
        combined._methodPtr = combined._methodPtrAux = type.State().MulticastInvoker;
        combined._invocationList = list;
        combined._invocationCount = count;
        return combined;
    }

    public static bool InvocationListLogicallyNull(MulticastDelegate self) => self._invocationList is null;

    public static MethodInfo GetMethodImpl(MulticastDelegate self)
    {
        if (self._invocationList is object[] list) return ((Delegate)list[self._invocationCount - 1]).Method;
        return (MethodInfo)(self._methodBase ??= Members.Reflect(Delegates.Callee(self)));
    }
}
