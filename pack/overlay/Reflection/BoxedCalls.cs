// Delegates of any type over a Func<object[], object>, for the interpreter of expression trees. The library would emit
// a method for each type. Here lowering writes a stub that calls these hooks.

namespace Cilica;

/// <summary>A call through such a stub.</summary>
sealed class BoxedCall(int count)
{
    public readonly object?[] Arguments = new object?[count];
    public object? Result;
}

static partial class Hooks
{
    public static partial BoxedCall NewArguments(int count) => new(count);

    public static partial BoxedCall PackValue<T>(BoxedCall call, T value, int index)
    {
        call.Arguments[index] = value;
        return call;
    }

    public static partial BoxedCall PackVariable<T>(BoxedCall call, ref T variable, int index) =>
        PackValue(call, variable, index);

    public static partial BoxedCall CallWithArguments(BoxedCall call, Func<object?[], object?> handler)
    {
        call.Result = handler(call.Arguments);
        return call;
    }

    public static partial BoxedCall UnpackVariable<T>(BoxedCall call, ref T variable, int index)
    {
        variable = (T)call.Arguments[index]!;
        return call;
    }

    public static partial T UnpackResult<T>(BoxedCall call) => (T)call.Result!;
}

[Overrides("System.Dynamic.Utils.DelegateHelpers")]
static class BoxedDelegateOverrides
{
    public static Delegate CreateObjectArrayDelegate(Type delegateType, Func<object?[], object?> handler)
    {
        nint type = ((RuntimeType)delegateType).m_handle;
        var created = (Delegate)Native.NewObject(type);
        created._target = handler;
        created._methodPtr = Native.BoxingInvoker(type);
        return created;
    }
}
