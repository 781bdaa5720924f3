// Monitors for a program with one thread: a lock is never contended, so it is enough to remember which are held.

using System.Threading;

namespace Cilica;

[Overrides(typeof(Monitor))]
static class MonitorOverrides
{
    /// <summary>One entry for each time that a lock was entered, in order.</summary>
    static object?[] held = new object?[8];
    static int count;

    public static bool TryEnter_FastPath(object gate)
    {
        if (count == held.Length) Array.Resize(ref held, 2 * count);
        held[count++] = gate;
        return true;
    }

    public static Monitor.EnterHelperResult TryEnter_FastPath_WithTimeout(object gate, int timeout)
    {
        TryEnter_FastPath(gate);
        return Monitor.EnterHelperResult.Entered;
    }

    public static void Exit(object obj)
    {
        held[Require(obj)] = held[--count];
        held[count] = null;
    }

    public static bool IsEnteredNative(object gate) => Find(gate) >= 0;

    public static void Pulse(object obj) => Require(obj);

    public static void PulseAll(object obj) => Require(obj);

    public static bool Wait(object obj, int millisecondsTimeout)
    {
        Require(obj);
        Thread.Sleep(millisecondsTimeout);
        return false;
    }

    static int Require(object obj)
    {
        ArgumentNullException.ThrowIfNull(obj);
        return Find(obj) is >= 0 and var index ? index : throw new SynchronizationLockException();
    }

    static int Find(object gate)
    {
        int index = count - 1;
        while (index >= 0 && held[index] != gate) index--;
        return index;
    }
}
