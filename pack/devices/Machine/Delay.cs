using System.Diagnostics;

namespace Cilica.Devices;

/// <summary>Waits that are too short for <see cref="Thread.Sleep(int)"/>.</summary>
public static class Delay
{
    /// <summary>Keeps the core busy for at least this long. Another thread or a collection can make it longer.</summary>
    public static void Microseconds(int microseconds)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(microseconds);
        long end = Stopwatch.GetTimestamp() + microseconds * Stopwatch.Frequency / 1_000_000;
        while (Stopwatch.GetTimestamp() < end) { }
    }
}
