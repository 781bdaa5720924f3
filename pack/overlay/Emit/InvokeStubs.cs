// The library calls a method by reflection through the runtime once, and from then on through a dynamic method. Here that
// waits, so that a program which makes a few such calls as it starts does not load the emitter. It does not wait so long
// that the way through the runtime gets compiled in vain.

using static System.Reflection.InvokerEmitUtil;
using static System.Reflection.MethodBase;

namespace Cilica;

[Overrides(typeof(MethodInvokerCommon))]
static class InvokeStrategyOverrides
{
    const int CallsBeforeEmitting = 32;
    /// <summary>The calls are counted in the bits of the strategy that lie above its flags.</summary>
    const int OneCall = 1 << 8;
    /// <summary>The calls come by way of one of the first two methods, which will emit a stub for them.</summary>
    const InvokerStrategy AwaitsFasterStub = InvokerStrategy.HasBeenInvoked_ObjSpanArgs;

    public static void DetermineStrategy_ObjSpanArgs(ref InvokerStrategy strategy, ref InvokeFunc_ObjSpanArgs? stub,
        MethodBase method, bool needsByRef, bool backwardsCompat)
    {
        if (RuntimeFeature.IsDynamicCodeSupported && !needsByRef)
        {
            strategy |= AwaitsFasterStub;
            if (!IsDue(ref strategy)) return;
            stub = CreateInvokeDelegate_ObjSpanArgs(method, backwardsCompat);
        }
        strategy |= InvokerStrategy.StrategyDetermined_ObjSpanArgs;
    }

    public static void DetermineStrategy_Obj4Args(ref InvokerStrategy strategy, ref InvokeFunc_Obj4Args? stub,
        MethodBase method, bool needsByRef, bool backwardsCompat)
    {
        if (RuntimeFeature.IsDynamicCodeSupported && !needsByRef)
        {
            strategy |= AwaitsFasterStub;
            if (!IsDue(ref strategy)) return;
            stub = CreateInvokeDelegate_Obj4Args(method, backwardsCompat);
        }
        strategy |= InvokerStrategy.StrategyDetermined_Obj4Args;
    }

    public static void DetermineStrategy_RefArgs(
        ref InvokerStrategy strategy, ref InvokeFunc_RefArgs? stub, MethodBase method, bool backwardsCompat)
    {
        if (RuntimeFeature.IsDynamicCodeSupported)
        {
            if ((strategy & AwaitsFasterStub) != 0 || !IsDue(ref strategy)) return;
            stub = CreateInvokeDelegate_RefArgs(method, backwardsCompat);
        }
        strategy |= InvokerStrategy.StrategyDetermined_RefArgs;
    }

    static bool IsDue(ref InvokerStrategy strategy) => (int)(strategy += OneCall) >= CallsBeforeEmitting * OneCall;
}

[Overrides(typeof(System.StubHelpers.StubHelpers))]
static class InvokeStubHelperOverrides
{
    /// <summary>A stub calls this only to keep CoreCLR from inlining. Inlined methods stay in traces here.</summary>
    public static nint NextCallReturnAddress() => 0;
}
