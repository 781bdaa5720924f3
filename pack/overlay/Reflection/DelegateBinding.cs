// CreateDelegate: whether a method fits a delegate type (ECMA-335 II.14.6), and in which shape.

using static System.DelegateBindingFlags;

namespace Cilica;

[Overrides(typeof(Delegate))]
static class DelegateBinding
{
    public static bool BindToMethodInfo(
        Delegate self, object? target, IRuntimeMethodInfo method, RuntimeType owner, DelegateBindingFlags flags)
    {
        var callee = (RuntimeMethodInfo)method;
        if (callee.IsGenericMethodDefinition) throw new ArgumentException(SR.Arg_DlgtTargMeth);
        RuntimeMethodInfo invoke = InvokeMethod(Intrinsics.TypeOf(self));
        RuntimeType[] given = invoke.ArgumentTypes;
        RuntimeType[] wanted = callee.IsStatic
            ? callee.ArgumentTypes
            : [owner.IsValueType ? (RuntimeType)owner.MakeByRefType() : owner, .. callee.ArgumentTypes];

        int bound = wanted.Length - given.Length;
        bool isClosed = bound == 1, isRelaxed = flags.HasFlag(RelaxedSignature);
        if (bound is not (0 or 1) || flags.HasFlag(isClosed ? OpenDelegateOnly : ClosedDelegateOnly)) return false;
        if (flags.HasFlag(callee.IsStatic ? InstanceMethodOnly : StaticMethodOnly) || !isClosed && target is not null)
            return false;
        if (isClosed && callee.IsStatic && !wanted[0].IsReference()) return false;
        if (isClosed && target is null && flags.HasFlag(NeverCloseOverNull)) return false;
        if (target is not null && !CanHold(callee.IsStatic ? wanted[0] : owner, target)) return false;
        for (int i = 0; i < given.Length; i++)
            if (!Fits(given[i], wanted[bound + i], isRelaxed)) return false;
        if (!Fits((RuntimeType)callee.ReturnType, (RuntimeType)invoke.ReturnType, isRelaxed)) return false;
        if (!isClosed && callee is { IsVirtual: true, IsStatic: false, IsGenericMethod: true } && !owner.IsValueType)
            throw new NotSupportedException();
        if (callee.ContainsGenericParameters) throw new InvalidOperationException(Members.NotInstantiated);

        if (isClosed)
        {
            self._target = target!;
            self._methodPtr = callee.IsStatic || target is null
                ? callee.m_handle
                : Native.FindImplementation(target, callee.m_handle);
        }
        else
        {
            Native.BindDelegate(self, null, callee.m_handle);
        }
        return true;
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
        (RuntimeMethodInfo)Members.Reflect(Members.Named(delegateType, "Invoke"));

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
