namespace Cilica.Devices;

/// <summary>Device interrupts, by their numbers at the interrupt controller.</summary>
public static class Interrupts
{
    /// <summary>
    /// Sleeps until a device raises its interrupt, and tells whether it did so in time. The interrupt is enabled only
    /// during the wait, so quiet the device before waiting again.
    /// </summary>
    /// <exception cref="InvalidOperationException">It is no device's, is the console's, or has a waiter already.</exception>
    public static bool Wait(int id, TimeSpan timeout)
    {
        Host.Require(nameof(Interrupts));
        long nanoseconds = -1;
        if (timeout != Timeout.InfiniteTimeSpan)
        {
            ArgumentOutOfRangeException.ThrowIfLessThan(timeout, TimeSpan.Zero);
            nanoseconds = Math.Min(timeout.Ticks, long.MaxValue / TimeSpan.NanosecondsPerTick) * TimeSpan.NanosecondsPerTick;
        }
        int result = Host.WaitForInterrupt(id, nanoseconds);
        return result >= 0 ? result > 0 : throw new InvalidOperationException($"Interrupt {id} cannot be waited for.");
    }
}
