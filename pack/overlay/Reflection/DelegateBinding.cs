// CreateDelegate: whether a method fits a delegate type (ECMA-335 II.14.6), and in which shape.

using System.Reflection.Emit;
using static System.DelegateBindingFlags;

namespace Cilica;

[Overrides(typeof(Delegate))]
static class DelegateBinding
{
    public static bool BindToMethodInfo(
        Delegate self, object? target, IRuntimeMethodInfo method, RuntimeType owner, DelegateBindingFlags flags)
    {
        if (Native.HasDynamicCode() && method is not RuntimeMethodInfo)
        {
            nint handle = method.Value.m_handle;
            DynamicMethod dynamic = DynamicMethods.ResolverOf(handle).m_method;
            if (Shape(self, target, null, dynamic._parameterTypes, dynamic._returnType, flags) is not { } closes)
                return false;
            Bind(self, target, handle, closes);
            return true;
        }

        var callee = (RuntimeMethodInfo)method;
        if (callee.IsGenericMethodDefinition) throw new ArgumentException(SR.Arg_DlgtTargMeth);
        RuntimeType? receiver = callee.IsStatic ? null : owner;
        if (Shape(self, target, receiver, callee.ArgumentTypes, (RuntimeType)callee.ReturnType, flags) is not { } isClosed)
            return false;
        if (!isClosed && callee is { IsVirtual: true, IsStatic: false, IsGenericMethod: true } && !owner.IsValueType)
            throw new NotSupportedException();
        if (callee.ContainsGenericParameters) throw new InvalidOperationException(Members.NotInstantiated);
        bool isDispatched = !callee.IsStatic && target is not null;
        Bind(self, target, isDispatched ? Native.FindImplementation(target!, callee.m_handle) : callee.m_handle, isClosed);
        return true;
    }

    /// <summary>
    /// Whether the delegate would be closed, or null if the method does not fit. A static one has no receiver.
    /// </summary>
    static bool? Shape(Delegate self, object? target, RuntimeType? receiver, RuntimeType[] parameters, RuntimeType result,
        DelegateBindingFlags flags)
    {
        RuntimeMethodInfo invoke = InvokeMethod(Intrinsics.TypeOf(self));
        RuntimeType[] given = invoke.ArgumentTypes;
        RuntimeType[] wanted = receiver is null
            ? parameters
            : [receiver.IsValueType ? (RuntimeType)receiver.MakeByRefType() : receiver, .. parameters];

        int bound = wanted.Length - given.Length;
        bool isClosed = bound == 1, isRelaxed = flags.HasFlag(RelaxedSignature), isStatic = receiver is null;
        if (bound is not (0 or 1) || flags.HasFlag(isClosed ? OpenDelegateOnly : ClosedDelegateOnly)) return null;
        if (flags.HasFlag(isStatic ? InstanceMethodOnly : StaticMethodOnly) || !isClosed && target is not null) return null;
        if (isClosed && isStatic && !wanted[0].IsReference()) return null;
        if (isClosed && target is null && flags.HasFlag(NeverCloseOverNull)) return null;
        if (target is not null && !CanHold(receiver ?? wanted[0], target)) return null;
        for (int i = 0; i < given.Length; i++)
            if (!Fits(given[i], wanted[bound + i], isRelaxed)) return null;
        return Fits(result, (RuntimeType)invoke.ReturnType, isRelaxed) ? isClosed : null;
    }

    static void Bind(Delegate self, object? target, nint method, bool isClosed)
    {
        if (isClosed) (self._target, self._methodPtr) = (target!, method);
        else Native.BindDelegate(self, null, method);
    }

    public static bool BindToMethodName(
        Delegate self, object? target, RuntimeType type, string name, DelegateBindingFlags flags)
    {
        var comparison = flags.HasFlag(CaselessMatching)
            ? StringComparison.OrdinalIgnoreCase
            : StringComparison.Ordinal;
        name = TypeNames.UpToNul(name);
        for (RuntimeType? owner = type; owner is not null; owner = owner.Parent())
            foreach (RuntimeMethodInfo method in owner.GetMethods(Members.Declared))
                if (method.Name.Equals(name, comparison) && !method.IsGenericMethod
                    && BindToMethodInfo(self, target, method, owner, flags))
                    return true;
        return false;
    }

    internal static RuntimeMethodInfo InvokeMethod(RuntimeType delegateType) =>
        delegateType.State().InvokeMethod ??= (RuntimeMethodInfo)Members.Reflect(Members.Named(delegateType, "Invoke"));

    /// <summary>No box holds a nullable, whose methods could not take it as <c>this</c>.</summary>
    static bool CanHold(RuntimeType type, object target) => !type.Has(Trait.Nullable) && type.IsInstanceOfType(target);

    /// <summary>Whether a value of one type can be passed as the other with no conversion.</summary>
    static bool Fits(RuntimeType from, RuntimeType to, bool isRelaxed)
    {
        if ((object)from == to) return true;
        if (from.IsReference()) return isRelaxed && to.IsReference() && from.IsAssignable(to);
        return (from.Has(Trait.Enum) || to.Has(Trait.Enum)) && from.Facts().Primitive == to.Facts().Primitive;
    }
}
