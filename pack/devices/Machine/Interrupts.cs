using System.Diagnostics;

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
        bool isEndless = timeout == Timeout.InfiniteTimeSpan;
        ArgumentOutOfRangeException.ThrowIfLessThan(isEndless ? TimeSpan.Zero : timeout, TimeSpan.Zero, nameof(timeout));
        long start = Stopwatch.GetTimestamp();
        TimeSpan left = timeout;
        do
        {
            int result = Host.WaitForInterrupt(id, isEndless ? -1 : (long)left.TotalNanoseconds);
            if (result != 0)
                return result > 0 ? true : throw new InvalidOperationException($"Interrupt {id} cannot be waited for.");
            left = timeout - Stopwatch.GetElapsedTime(start);
        }
        while (isEndless || left > TimeSpan.Zero);
        return false;
    }
}
