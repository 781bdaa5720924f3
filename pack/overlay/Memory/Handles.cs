// GC handles. A handle is the address of a slot, which the library's own code reads.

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
    public static void InternalSet(nint handle, object? value) => Target(handle) = value;

    public static object? InternalCompareExchange(nint handle, object? value, object? expected) =>
        Interlocked.CompareExchange(ref Target(handle), value, expected);

    internal static ref object? Target(nint handle) => ref Unsafe.AsRef<object?>((void*)handle);
}

[Overrides(typeof(DependentHandle))]
static class DependentHandleOverrides
{
    public static void Constructor(ref DependentHandle self, object? target, object? dependent) =>
        self._handle = Native.NewHandle(HandleKind.Dependent, target, dependent);

    public static void InternalSetDependent(nint handle, object? dependent) => Dependent(handle) = dependent;
    public static void InternalSetTargetToNull(nint handle) => GCHandleOverrides.Target(handle) = null;

    public static object? InternalGetDependent(nint handle)
    {
        InternalGetTargetAndDependent(handle, out object? dependent);
        return dependent;
    }

    public static object? InternalGetTargetAndDependent(nint handle, out object? dependent)
    {
        object? target = GCHandleOverrides.Target(handle);
        dependent = target is null ? null : Dependent(handle);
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
