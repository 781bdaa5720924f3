namespace Cilica.Devices;

/// <summary>
/// Ends a program that has hung. Its stacks go into a <see cref="CrashRecord"/>, and it is started again. If the kernel has
/// hung too, the board's own watchdog resets it.
/// </summary>
public static class Watchdog
{
    /// <summary>From now on, <see cref="Feed"/> must be called at least this often. It may be from a millisecond to a day.</summary>
    public static void Start(TimeSpan timeout)
    {
        Host.Require("The watchdog");
        ArgumentOutOfRangeException.ThrowIfLessThan(timeout, TimeSpan.FromMilliseconds(1));
        ArgumentOutOfRangeException.ThrowIfGreaterThan(timeout, TimeSpan.FromDays(1));
        Kernel.SetWatchdog((ulong)timeout.Ticks * TimeSpan.NanosecondsPerTick);
    }

    /// <exception cref="InvalidOperationException">The watchdog is not running.</exception>
    public static void Feed()
    {
        Host.Require("The watchdog");
        if (Kernel.FeedWatchdog() == 0)
            throw new InvalidOperationException("The watchdog has not been started.");
    }

    public static void Stop()
    {
        Host.Require("The watchdog");
        Kernel.SetWatchdog(0);
    }
}
