using System.Runtime.InteropServices;

namespace Cilica.Devices;

/// <summary>The functions that the kernel registers.</summary>
static class Host
{
    internal const int Virt = 1, RaspberryPi4 = 2;

    /// <summary>Zero under a host that has no devices.</summary>
    internal static readonly int Board = FindBoard();

    [DllImport("cilica", EntryPoint = "board")]
    static extern int ReadBoard();

    [DllImport("cilica", EntryPoint = "is_emulated")]
    static extern bool IsEmulated();

    /// <summary>Zero unless the whole range lies among the board's devices.</summary>
    [DllImport("cilica", EntryPoint = "map_registers")]
    internal static extern ulong MapRegisters(ulong address, ulong length);

    /// <summary>With interrupts masked. False if there are more than 16, or one is at no register.</summary>
    [DllImport("cilica", EntryPoint = "write_registers")]
    internal static extern bool WriteRegisters(ulong start, ReadOnlySpan<(uint Offset, uint Value)> writes);

    /// <summary>1 if it came, 0 if not yet, and -1 if it cannot be waited for. A negative time has no end.</summary>
    [DllImport("cilica", EntryPoint = "wait_for_interrupt")]
    internal static extern int WaitForInterrupt(int id, long nanoseconds);

    static int FindBoard()
    {
        try
        {
            return ReadBoard();
        }
        catch (Exception absent) when (absent is DllNotFoundException or EntryPointNotFoundException)
        {
            return 0;
        }
    }

    internal static void Require(string device)
    {
        if (Board == 0)
            throw new PlatformNotSupportedException($"{device} needs Cilica's kernel.");
    }

    internal static MappedRegisters MapOnPi4(string device, ulong address) => Board == RaspberryPi4
        ? new MappedRegisters(address, 0x100)
        : throw new PlatformNotSupportedException($"This board has no {device}: it needs a Raspberry Pi 4.");

    /// <summary>For a device that QEMU's Pi lacks, where a read of its registers would end the program.</summary>
    internal static MappedRegisters MapOnRealPi4(string device, ulong address) => Board == RaspberryPi4 && IsEmulated()
        ? throw new PlatformNotSupportedException($"QEMU's Raspberry Pi 4 has no {device}.")
        : MapOnPi4(device, address);
}
