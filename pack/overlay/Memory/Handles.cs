// GC handles. A handle is the address of a slot.
//
// The collector clears weak handles while the program runs, so a handle may have to be settled before it is used. No poll
// may come between that test and the use. So each method has its own copy of the test, with no call after it.

using System.Runtime;
using System.Runtime.InteropServices;
using System.Threading;

namespace Cilica;

[Overrides(typeof(GCHandle))]
static unsafe class GCHandleOverrides
{
    public static nint InternalAlloc(object? value, GCHandleType type) =>
        Native.NewHandle((HandleKind)type, value, null);

    public static void InternalFree(nint handle) => Native.FreeHandle(handle);

    public static object? InternalGet(nint handle)
    {
        while (Volatile.Read(ref **(ulong**)(handle + Layout.HandleWindow)) > Volatile.Read(ref *(ulong*)(handle + Layout.HandleSettled)))
            Native.SettleHandle(handle);
        return Unsafe.AsRef<object?>((void*)handle);
    }

    public static void InternalSet(nint handle, object? value)
    {
        while (Volatile.Read(ref **(ulong**)(handle + Layout.HandleWindow)) > Volatile.Read(ref *(ulong*)(handle + Layout.HandleSettled)))
            Native.SettleHandle(handle);
        Unsafe.AsRef<object?>((void*)handle) = value;
    }

    public static object? InternalCompareExchange(nint handle, object? value, object? expected) =>
        Native.ExchangeTarget(handle, value, expected);

    /// <summary>Only for a strong handle, or for one whose target the caller holds.</summary>
    internal static ref object? Target(nint handle) => ref Unsafe.AsRef<object?>((void*)handle);
}

[Overrides(typeof(DependentHandle))]
static class DependentHandleOverrides
{
    public static void Constructor(ref DependentHandle self, object? target, object? dependent) =>
        self._handle = Native.NewHandle(HandleKind.Dependent, target, dependent);

    public static object? InternalGetTarget(nint handle) => GCHandleOverrides.InternalGet(handle);
    public static void InternalSetTargetToNull(nint handle) => GCHandleOverrides.InternalSet(handle, null);

    public static void InternalSetDependent(nint handle, object? dependent)
    {
        object? target = InternalGetTarget(handle);
        if (target is not null) Dependent(handle) = dependent;
        GC.KeepAlive(target);
    }

    public static object? InternalGetDependent(nint handle)
    {
        InternalGetTargetAndDependent(handle, out object? dependent);
        return dependent;
    }

    public static object? InternalGetTargetAndDependent(nint handle, out object? dependent)
    {
        object? target = InternalGetTarget(handle);
        dependent = target is null ? null : Dependent(handle);
        GC.KeepAlive(target);
        return target;
    }

    public static void Dispose(ref DependentHandle self) =>
        Native.FreeHandle(Interlocked.Exchange(ref self._handle, 0));

    static ref object? Dependent(nint handle) => ref GCHandleOverrides.Target(handle + Layout.HandleDependent);
}

[Overrides(typeof(WeakReference<>))]
static class WeakReferenceOverrides<T> where T : class?
{
    // CoreCLR's collector frees this handle itself, so the stock finalizer is empty.
    public static void Finalize(WeakReference<T> self)
    {
        const nint Tags = 3;
        nint handle = self._taggedHandle & ~Tags;
        self._taggedHandle &= 1;
        if (handle != 0) Native.FreeHandle(handle);
    }
}

[Overrides(typeof(ComAwareWeakReference))]
static class ComAwareWeakReferenceOverrides
{
    public static bool PossiblyComObject(object target) => false;
}
