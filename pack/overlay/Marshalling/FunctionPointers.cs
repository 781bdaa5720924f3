// Unmanaged function pointers. That of a method is its descriptor. That of a delegate is an odd number, which is never
// used again, so a call that comes after the delegate was collected is always caught.

namespace Cilica;

static unsafe class FunctionPointers
{
    const int DelegateTag = 1, Spacing = 16, FirstSweep = 64;

    static readonly ConditionalWeakTable<Delegate, StrongBox<nint>> byDelegate = [];
    /// <summary>It tracks resurrection, since a finalizer may still call back. Its lock guards the rest.</summary>
    static readonly Dictionary<nint, WeakReference<Delegate>> byPointer = [];
    static nint lastPointer = DelegateTag;
    static int nextSweep = FirstSweep;

    public static nint Of(Delegate target)
    {
        RuntimeType type = Intrinsics.TypeOf(target);
        if (type.IsGenericType) throw new ArgumentException(SR.Argument_NeedNonGenericType, "delegate");
        if (target._methodPtr == Native.UnmanagedInvoker(type.m_handle)) return target._methodPtrAux;
        return byDelegate.GetValue(target, Register).Value;
    }

    /// <summary>As on .NET, the pointer of a delegate gives that very delegate, whatever type is asked for.</summary>
    public static Delegate ToDelegate(nint pointer, RuntimeType type)
    {
        if ((pointer & DelegateTag) != 0) return Find(pointer);
        if (type.IsAbstract) throw new ArgumentException(SR.Arg_MustBeDelegate, "t");
        var created = (Delegate)Native.NewObject(type.m_handle);
        (created._target, created._methodPtrAux) = (created, pointer);
        created._methodPtr = Native.UnmanagedInvoker(type.m_handle);
        return created;
    }

    /// <summary>Each argument is the address of a native value.</summary>
    public static void Call(nint pointer, void** arguments, byte* result)
    {
        if ((pointer & DelegateTag) == 0)
        {
            Native.Call(pointer, arguments, result);
            return;
        }
        Delegate target = Find(pointer);
        CallSignature.Of(Intrinsics.TypeOf(target)).CallManaged(target, arguments, result);
    }

    static StrongBox<nint> Register(Delegate target)
    {
        lock (byPointer)
        {
            if (byPointer.Count >= nextSweep) ForgetCollected();
            byPointer.Add(lastPointer += Spacing, new(target, trackResurrection: true));
            return new(lastPointer);
        }
    }

    static void ForgetCollected()
    {
        foreach (var (pointer, weak) in byPointer)
            if (!weak.TryGetTarget(out _)) byPointer.Remove(pointer);
        nextSweep = Math.Max(FirstSweep, 2 * byPointer.Count);
    }

    static Delegate Find(nint pointer)
    {
        Delegate? target = null;
        lock (byPointer)
            if (byPointer.TryGetValue(pointer, out WeakReference<Delegate>? weak)) weak.TryGetTarget(out target);
        if (target is null) Environment.FailFast("A callback was made on a garbage collected delegate.");
        return target;
    }
}

// Each is generic in its result, which also keeps it out of the precompiled code of programs that make no such call.
static unsafe partial class Hooks
{
    /// <summary>A call to a delegate's pointer, with arguments that are native already.</summary>
    public static partial T CallUnconverted<T>(nint pointer, void** arguments)
    {
        byte* result = stackalloc byte[CallSignature.RoomFor(Unsafe.SizeOf<T>())];
        FunctionPointers.Call(pointer, arguments, result);
        return Unsafe.ReadUnaligned<T>(result);
    }

    /// <summary>The descriptors of the parameters' types are followed by the result's, or by 0.</summary>
    public static partial T CallMarshalled<T>(nint pointer, void** arguments, nint* types, int count) =>
        CallSignature.Of(new ReadOnlySpan<nint>(types, count), types[count]).CallNative<T>(pointer, arguments);

    /// <summary>The call of a delegate that was made from a pointer.</summary>
    public static partial T CallForDelegate<T>(Delegate self, void** arguments) =>
        CallSignature.Of(Intrinsics.TypeOf(self)).CallNative<T>(self._methodPtrAux, arguments);
}
