// Events, semaphores and mutexes, behind the functions with which the library would reach CoreCLR's.

using System.Runtime.InteropServices;
using System.Threading;
using Microsoft.Win32.SafeHandles;

namespace Cilica;

/// <summary>What a wait handle stands for. The spin lock of <see cref="WaitHandles"/> guards all of them.</summary>
abstract class Waitable
{
    public WaitQueue Waiters;

    /// <summary>With no thread, whether any waiter could have it.</summary>
    public abstract bool IsAvailableTo(ThreadWaitInfo? waitInfo);

    /// <summary>Gives whether its last owner had abandoned it.</summary>
    public abstract bool Take(ThreadWaitInfo waitInfo);

    /// <summary>False if it is full, or is not the thread's to release.</summary>
    public abstract bool Signal(ThreadWaitInfo waitInfo);

    public virtual void Close() { }

    /// <summary>A wait handle's value is a GC handle.</summary>
    public static Waitable Of(nint handle) =>
        handle is not (0 or -1) && GCHandleOverrides.Target(handle) is Waitable waitable ? waitable : throw InvalidHandle();

    public static T Of<T>(SafeWaitHandle handle) where T : Waitable
    {
        bool isHeld = false;
        handle.DangerousAddRef(ref isHeld);
        object? target = handle.IsInvalid ? null : GCHandleOverrides.Target(handle.DangerousGetHandle());
        handle.DangerousRelease();
        return target as T ?? throw InvalidHandle();
    }

    public SafeWaitHandle Open()
    {
        var handle = new SafeWaitHandle();
        Marshal.InitHandle(handle, Native.NewHandle(HandleKind.Strong, this, null));
        return handle;
    }

    static InvalidOperationException InvalidHandle() => new("The handle is invalid.");
}

sealed class EventState(bool isSet, bool isManual) : Waitable
{
    public bool IsSet = isSet;

    public override bool IsAvailableTo(ThreadWaitInfo? waitInfo) => IsSet;
    public override bool Signal(ThreadWaitInfo waitInfo) => IsSet = true;

    public override bool Take(ThreadWaitInfo waitInfo)
    {
        IsSet = isManual;
        return false;
    }
}

sealed class SemaphoreState(int count, int maximum) : Waitable
{
    public int Count = count;

    public override bool IsAvailableTo(ThreadWaitInfo? waitInfo) => Count > 0;
    public override bool Signal(ThreadWaitInfo waitInfo) => Add(1);

    public override bool Take(ThreadWaitInfo waitInfo)
    {
        Count--;
        return false;
    }

    public bool Add(int amount)
    {
        if (amount > maximum - Count) return false;
        Count += amount;
        return true;
    }
}

sealed class MutexState(string? name) : Waitable
{
    /// <summary>There is one process, so a name is only a way for its threads to find the same mutex.</summary>
    public static readonly Dictionary<string, MutexState> Named = [];

    /// <summary>Its neighbours in the list of those that its owner holds.</summary>
    MutexState? nextOwned, previousOwned;
    ThreadWaitInfo? owner;
    int holds;
    /// <summary>Counted for a named one, under the lock of <see cref="Named"/>.</summary>
    int handles = 1;
    bool isAbandoned;

    /// <summary>Counts one more handle to it.</summary>
    public static MutexState? Share(string name)
    {
        lock (Named)
        {
            if (Named.TryGetValue(name, out MutexState? mutex)) mutex.handles++;
            return mutex;
        }
    }

    public override void Close()
    {
        if (name is null) return;
        lock (Named)
            if (--handles == 0) Named.Remove(name);
    }

    public override bool IsAvailableTo(ThreadWaitInfo? waitInfo) => owner is null || owner == waitInfo;

    public override bool Take(ThreadWaitInfo waitInfo)
    {
        if (holds++ == 0)
        {
            (owner, nextOwned, waitInfo.OwnedMutexes) = (waitInfo, waitInfo.OwnedMutexes, this);
            if (nextOwned is not null) nextOwned.previousOwned = this;
        }
        bool wasAbandoned = isAbandoned;
        isAbandoned = false;
        return wasAbandoned;
    }

    public override bool Signal(ThreadWaitInfo waitInfo)
    {
        if (owner != waitInfo) return false;
        if (--holds > 0) return true;
        (previousOwned is null ? ref waitInfo.OwnedMutexes : ref previousOwned.nextOwned) = nextOwned;
        if (nextOwned is not null) nextOwned.previousOwned = previousOwned;
        (owner, nextOwned, previousOwned) = (null, null, null);
        return true;
    }

    public void Abandon(ThreadWaitInfo waitInfo)
    {
        (holds, isAbandoned) = (1, true);
        Signal(waitInfo);
    }
}

[Overrides(typeof(Interop.Kernel32))]
static class WaitableOverrides
{
    public static SafeWaitHandle CreateEventEx(nint security, string? name, uint flags, uint access)
    {
        const uint ManualReset = 1, InitiallySet = 2;
        Marshal.SetLastPInvokeError(0);
        return new EventState((flags & InitiallySet) != 0, (flags & ManualReset) != 0).Open();
    }

    public static SafeWaitHandle CreateSemaphoreEx(nint security, int count, int maximum, string? name, uint flags, uint access)
    {
        Marshal.SetLastPInvokeError(0);
        return new SemaphoreState(count, maximum).Open();
    }

    public static bool SetEvent(SafeWaitHandle handle) => WaitHandles.Signal(Waitable.Of<EventState>(handle));

    public static bool ReleaseMutex(SafeWaitHandle handle) => WaitHandles.Signal(Waitable.Of<MutexState>(handle));

    public static bool ResetEvent(SafeWaitHandle handle)
    {
        EventState state = Waitable.Of<EventState>(handle);
        using (WaitHandles.SpinLock.Hold()) state.IsSet = false;
        return true;
    }

    public static bool ReleaseSemaphore(SafeWaitHandle handle, int count, out int previous)
    {
        SemaphoreState state = Waitable.Of<SemaphoreState>(handle);
        using var held = WaitHandles.SpinLock.Hold();
        previous = state.Count;
        if (!state.Add(count)) return false;
        WaitHandles.ServeWaiters(state);
        return true;
    }

    public static bool CloseHandle(nint handle)
    {
        Waitable.Of(handle).Close();
        Native.FreeHandle(handle);
        return true;
    }
}

[Overrides(typeof(Mutex))]
static unsafe class MutexOverrides
{
    const int NotFound = 2, AlreadyExists = 183;

    public static SafeWaitHandle CreateMutex(bool initiallyOwned, string? name, bool currentUserOnly, byte* errors, uint errorsLength)
    {
        Marshal.SetLastPInvokeError(0);
        if (name is null or "") return Create(null, initiallyOwned).Open();
        lock (MutexState.Named)
        {
            MutexState? existing = MutexState.Share(name);
            if (existing is not null) Marshal.SetLastPInvokeError(AlreadyExists);
            return (existing ?? (MutexState.Named[name] = Create(name, initiallyOwned))).Open();
        }
    }

    static MutexState Create(string? name, bool initiallyOwned)
    {
        var (mutex, self) = (new MutexState(name), ThreadWaitInfo.Current);
        using var held = WaitHandles.SpinLock.Hold();
        if (initiallyOwned) mutex.Take(self);
        return mutex;
    }

    public static SafeWaitHandle OpenMutexCore(string name, bool currentUserOnly, out int errorCode, out string? errorDetails)
    {
        MutexState? existing = MutexState.Share(name);
        (errorCode, errorDetails) = (existing is null ? NotFound : 0, null);
        return existing?.Open() ?? new SafeWaitHandle();
    }

    public static string? GetErrorDetails(byte* errors) => null;
}
