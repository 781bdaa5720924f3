using System.Diagnostics.CodeAnalysis;

namespace Cilica.Devices;

/// <summary>Why the program was started.</summary>
public enum StartReason
{
    /// <summary>The board was turned on, or nothing is known of what came before.</summary>
    PowerOn,
    /// <summary>The board was reset while a program ran, by its button or its own watchdog.</summary>
    Reset,
    /// <summary>It came over the serial line, and lasts until a reset.</summary>
    Deployed,
    /// <summary>It is an update, and its trial has begun.</summary>
    Updated,
    /// <summary>An update failed, and this is the program from before it.</summary>
    RolledBack,
    /// <summary>The last run ended with a status other than 0.</summary>
    Crashed,
    /// <summary>The last run did not feed the <see cref="Devices.Watchdog"/>.</summary>
    Watchdog,
    /// <summary>The last run asked for it, or ended well on a card that always restarts.</summary>
    Restarted,
}

/// <summary>What came before this run of the program.</summary>
public static class Startup
{
    public static StartReason Reason
    {
        get
        {
            Host.Require(nameof(Startup));
            return (StartReason)Kernel.StartReason();
        }
    }

    /// <summary>The last eight crashes, the newest first.</summary>
    public static IReadOnlyList<CrashRecord> ReadCrashes()
    {
        Host.Require(nameof(Startup));
        var (records, buffer) = (new List<CrashRecord>(), new byte[CrashRecord.MaxSize]);
        for (long next = uint.MaxValue; next >= 0 && Kernel.ReadCrash((uint)next, buffer) > 0; next = records[^1].Number - 1)
            records.Add(new CrashRecord(buffer));
        return records;
    }

    /// <summary>
    /// Stops every thread where it is, closes the program's files and sockets, and starts it again, or the update that it has
    /// installed. No <c>finally</c> block or exit handler runs.
    /// </summary>
    [DoesNotReturn]
    public static void Restart()
    {
        Host.Require(nameof(Startup));
        Kernel.Restart();
        while (true)
            Thread.Sleep(Timeout.Infinite);
    }
}
