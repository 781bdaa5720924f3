// Events, semaphores and mutexes, behind the functions with which the library would reach CoreCLR's.

using System.Runtime.InteropServices;
using System.Threading;
using Microsoft.Win32.SafeHandles;

namespace Cilica;

/// <summary>What a wait handle stands for. The latch of <see cref="WaitHandles"/> guards all of them.</summary>
abstract class Waitable
{
    public WaitQueue Waiters;

    /// <summary>With no strand, whether any waiter could have it.</summary>
    public abstract bool IsAvailableTo(Strand? strand);

    /// <summary>Gives whether its last owner had abandoned it.</summary>
    public abstract bool Take(Strand strand);

    /// <summary>False if it is full, or is not the strand's to release.</summary>
    public abstract bool Signal(Strand strand);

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

    public override bool IsAvailableTo(Strand? strand) => IsSet;
    public override bool Signal(Strand strand) => IsSet = true;

    public override bool Take(Strand strand)
    {
        IsSet = isManual;
        return false;
    }
}

sealed class SemaphoreState(int count, int maximum) : Waitable
{
    public int Count = count;

    public override bool IsAvailableTo(Strand? strand) => Count > 0;
    public override bool Signal(Strand strand) => Add(1);

    public override bool Take(Strand strand)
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
    static MutexState? firstNamed;

    readonly string? name = name;
    MutexState? nextNamed, nextOwned;
    Strand? owner;
    int holds, handles = 1;
    bool isAbandoned;

    /// <summary>Counts one more handle to it.</summary>
    public static MutexState? Share(string name)
    {
        MutexState? mutex = firstNamed;
        while (mutex is not null && mutex.name != name) mutex = mutex.nextNamed;
        if (mutex is not null) mutex.handles++;
        return mutex;
    }

    public void Publish() => (nextNamed, firstNamed) = (firstNamed, this);

    public override void Close()
    {
        if (--handles > 0 || name is null) return;
        ref MutexState? link = ref firstNamed;
        while (link != this) link = ref link!.nextNamed;
        link = nextNamed;
    }

    public override bool IsAvailableTo(Strand? strand) => owner is null || owner == strand;

    public override bool Take(Strand strand)
    {
        if (holds++ == 0) (owner, nextOwned, strand.OwnedMutexes) = (strand, strand.OwnedMutexes, this);
        bool wasAbandoned = isAbandoned;
        isAbandoned = false;
        return wasAbandoned;
    }

    public override bool Signal(Strand strand)
    {
        if (owner != strand) return false;
        if (--holds > 0) return true;
        ref MutexState? link = ref strand.OwnedMutexes;
        while (link != this) link = ref link!.nextOwned;
        (link, owner) = (nextOwned, null);
        return true;
    }

    public void Abandon(Strand strand)
    {
        (holds, isAbandoned) = (1, true);
        Signal(strand);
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
        using (WaitHandles.Latch.Hold()) state.IsSet = false;
        return true;
    }

    public static bool ReleaseSemaphore(SafeWaitHandle handle, int count, out int previous)
    {
        SemaphoreState state = Waitable.Of<SemaphoreState>(handle);
        using var held = WaitHandles.Latch.Hold();
        previous = state.Count;
        if (!state.Add(count)) return false;
        WaitHandles.ServeWaiters(state);
        return true;
    }

    public static bool CloseHandle(nint handle)
    {
        Waitable waitable = Waitable.Of(handle);
        using (WaitHandles.Latch.Hold()) waitable.Close();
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
        (Strand self, name) = (Strand.Current, name is null or "" ? null : name);
        var fresh = new MutexState(name);
        MutexState? existing;
        using (WaitHandles.Latch.Hold())
        {
            existing = name is null ? null : MutexState.Share(name);
            if (existing is null && name is not null) fresh.Publish();
            if (existing is null && initiallyOwned) fresh.Take(self);
        }
        Marshal.SetLastPInvokeError(existing is null ? 0 : AlreadyExists);
        return (existing ?? fresh).Open();
    }

    public static SafeWaitHandle OpenMutexCore(string name, bool currentUserOnly, out int errorCode, out string? errorDetails)
    {
        MutexState? existing;
        using (WaitHandles.Latch.Hold()) existing = MutexState.Share(name);
        (errorCode, errorDetails) = (existing is null ? NotFound : 0, null);
        return existing?.Open() ?? new SafeWaitHandle();
    }

    public static string? GetErrorDetails(byte* errors) => null;
}
