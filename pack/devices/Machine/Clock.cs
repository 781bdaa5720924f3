using System.Runtime.InteropServices;

namespace Cilica.Devices;

/// <summary>The calendar clock, which <see cref="DateTime.UtcNow"/> reads.</summary>
public static class Clock
{
    [DllImport("cilica.clock", EntryPoint = "set")]
    static extern long SetNanoseconds(ulong nanoseconds);

    /// <summary>
    /// Sets the date and time, from 1970 to 2106. With a disk, the clock starts no earlier than this after a reset.
    /// </summary>
    /// <exception cref="IOException">The clock was set, but the disk could not store the time.</exception>
    public static void Set(DateTimeOffset time)
    {
        Host.Require("The clock");
        ArgumentOutOfRangeException.ThrowIfLessThan(time, DateTimeOffset.UnixEpoch);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(time, DateTimeOffset.FromUnixTimeSeconds(uint.MaxValue));
        long result = SetNanoseconds((ulong)(time - DateTimeOffset.UnixEpoch).Ticks * TimeSpan.NanosecondsPerTick);
        if (result < 0) throw new IOException(Marshal.GetPInvokeErrorMessage((int)-result), (int)-result);
    }
}
