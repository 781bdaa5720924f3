// Says why it was started, and then takes its arguments as steps. The first one is its name.
using Cilica.Devices;

Console.WriteLine($"Up is {args[0]}: {Startup.Reason}{(Updates.IsOnTrial ? ", on trial" : "")}.");
if (Startup.ReadCrashes() is [CrashRecord last, ..])
    Console.WriteLine($"{args[0]} reads crash {last.Number}: {last.Cause}, {last.WasRolledBack}, {last.Trace.Split('\n')[0]}");

foreach (string step in args[1..])
{
    Console.WriteLine($"{args[0]} will {step}");
    switch (step.Split('='))
    {
        case ["throw"]:
            throw new InvalidOperationException("the gutter is full");
        case ["confirm"]:
            Updates.Confirm();
            break;
        case ["feed", string times]:
            Watchdog.Start(TimeSpan.FromSeconds(2));
            for (int time = 0; time < int.Parse(times); time++, Thread.Sleep(100))
                Watchdog.Feed();
            break;
        case ["unwatch"]:
            Watchdog.Stop();
            Thread.Sleep(3000);
            break;
        case ["hang"]:
            Hang();
            break;
        case ["wait"]:
            Thread.Sleep(Timeout.Infinite);
            break;
        case ["install", string how, string path] when Startup.Reason == StartReason.PowerOn:
            await Install(how, File.ReadAllBytes(path));
            break;
        case ["fault"] when Startup.Reason == StartReason.PowerOn:
            // QEMU's Pi has no Ethernet here, and the kernel makes this write with interrupts masked.
            WriteRegisters(0xFD58_0000, [(0, 0)]);
            break;
        case ["restart"] when Startup.Reason == StartReason.PowerOn:
            Startup.Restart();
            break;
    }
}

[System.Runtime.InteropServices.DllImport("cilica", EntryPoint = "write_registers")]
static extern bool WriteRegisters(ulong start, ReadOnlySpan<(uint Offset, uint Value)> writes);

static void Hang()
{
    while (true) { }
}

static async Task Install(string how, byte[] image)
{
    if (how == "damaged")
        image[image.Length / 2] ^= 1;
    try
    {
        await Updates.InstallAsync(new MemoryStream(how == "truncated" ? image[..^1000] : image));
        Console.WriteLine($"{how}: installed");
    }
    catch (Exception refusal) when (refusal is InvalidDataException or PlatformNotSupportedException)
    {
        Console.WriteLine($"{how}: {refusal.Message}");
    }
}
