// Checks a Raspberry Pi 4, and prints what failed. The status is the number of failures.
//
// Plug in an Ethernet cable that leads to a DHCP server, and join these pins of the header with four wires:
//   11 and 13 (GPIO 17 and 27)    19 and 21 (SPI's MOSI and MISO)    7 and 29 (UART 3)    12 and 16 (PWM and GPIO 23)
// Arguments name the checks to run. `watchdog` runs only when it is named, and restarts the program.
using System.Diagnostics;
using System.IO.Ports;
using System.Net.NetworkInformation;
using System.Net.Sockets;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Security.Cryptography;
using Cilica.Devices;

(string Name, Func<string> Run)[] checks =
[
    ("cores", Cores), ("caches", Caches), ("code", Code), ("memory", Memory), ("clock", Clock), ("card", Card),
    ("ethernet", Ethernet), ("entropy", Entropy), ("pins", Pins), ("edges", Edges), ("spi", Spi), ("uart", Uart), ("pwm", Pwm),
    ("watchdog", Dog),
];
if (args.Except(checks.Select(check => check.Name)).FirstOrDefault() is string unknown)
{
    Console.Error.WriteLine($"There is no check named {unknown}.");
    return 2;
}

var failed = new List<string>();
foreach (var (name, run) in checks.Where(check => args.Length == 0 ? check.Name != "watchdog" : args.Contains(check.Name)))
{
    // The name comes first, so that a check which stops the board is known.
    Console.Write($"{name,-9} ");
    try
    {
        Console.WriteLine($"ok      {run()}");
    }
    catch (Exception failure)
    {
        Console.WriteLine($"FAILED  {failure.Message}");
        failed.Add(name);
    }
}
Console.WriteLine(failed.Count == 0 ? "Everything passed." : $"Failed: {string.Join(", ", failed)}.");
return failed.Count;

static void Require(bool holds, string otherwise)
{
    if (!holds)
        throw new InvalidOperationException(otherwise);
}

static void OnFourThreads(Action<int> work)
{
    Thread[] threads = [.. Enumerable.Range(0, 4).Select(index => new Thread(() => work(index)))];
    Array.ForEach(threads, thread => thread.Start());
    Array.ForEach(threads, thread => thread.Join());
}

static string Cores()
{
    int seen = 0;
    var clock = Stopwatch.StartNew();
    OnFourThreads(_ =>
    {
        while (Volatile.Read(ref seen) != 0b1111 && clock.Elapsed.TotalSeconds < 10)
            Interlocked.Or(ref seen, 1 << Thread.GetCurrentProcessorId());
    });
    Require(seen == 0b1111, $"threads ran on {BitOperations.PopCount((uint)seen)} of 4 cores");
    return "threads ran on all 4";
}

// The cores' data caches must agree: no increment is lost, and an object is never seen before its contents.
static string Caches()
{
    const int Rounds = 200_000;
    int count = 0, stale = 0;
    int[] published = [0, ~0];
    OnFourThreads(_ =>
    {
        for (int round = 0; round < Rounds; round++)
        {
            int value = Interlocked.Increment(ref count);
            Volatile.Write(ref published, [value, ~value]);
            if (Volatile.Read(ref published) is var pair && pair[0] != ~pair[1])
                Interlocked.Increment(ref stale);
        }
    });
    Require(count == 4 * Rounds && stale == 0, $"{4 * Rounds - count} increments were lost, and {stale} objects were seen unfinished");
    return $"{count} shared writes agreed";
}

// The instruction caches must see new code: each depth is another method, compiled on one core and run on all.
static string Code()
{
    int wrong = 0;
    OnFourThreads(_ =>
    {
        for (int round = 0; round < 20_000; round++)
        {
            if (Nested<byte>.Sum(40, round) != 41 * round + 820)
                Interlocked.Increment(ref wrong);
        }
    });
    long compiled = System.Runtime.JitInfo.GetCompiledMethodCount();
    Require(wrong == 0, $"{wrong} results of freshly compiled code were wrong");
    return $"fresh code ran on every thread, of {compiled} compiled methods";
}

static string Memory()
{
    var words = new ulong[8 << 20];
    foreach (ulong pattern in new[] { 0x9E37_79B9_7F4A_7C15, ~0x9E37_79B9_7F4A_7C15 })
    {
        for (int index = 0; index < words.Length; index++)
            words[index] = (ulong)index * pattern;
        for (int index = 0; index < words.Length; index++)
        {
            if (words[index] != (ulong)index * pattern)
                Require(false, $"word {index} of 64 MiB lost its value");
        }
    }
    return $"64 MiB of {GC.GetGCMemoryInfo().TotalAvailableMemoryBytes >> 20} MiB held two patterns";
}

// The cores' timer is held against the chip's other one, which counts microseconds.
static string Clock()
{
    var timer = new MappedRegisters(0xFE00_3000, 8);
    double ratio = 0;
    // Being preempted between the two readings spoils a try.
    for (int attempt = 0; attempt < 5 && Math.Abs(ratio - 1) > 0.01; attempt++)
    {
        var (start, before) = (Stopwatch.GetTimestamp(), timer[4]);
        Thread.Sleep(500);
        var (elapsed, counted) = (Stopwatch.GetElapsedTime(start), timer[4] - before);
        Require(elapsed.TotalMilliseconds >= 499, $"a sleep of 500 ms took {elapsed.TotalMilliseconds:F0} ms");
        ratio = elapsed.TotalMicroseconds / counted;
    }
    Require(Math.Abs(ratio - 1) <= 0.01, $"the cores' timer runs at {ratio:F3} times the rate of the system timer");
    return $"the two timers agree to {Math.Abs(ratio - 1):P2}; the date is {DateTime.UtcNow:yyyy-MM-dd}";
}

// A later run reads what this one wrote, which is then on the card and not in a cache.
static string Card()
{
    const string Path = "/selftest.bin";
    var drive = new DriveInfo("/");
    Require(drive.DriveType != DriveType.Ram, "there is no data partition, or the card did not answer");
    var bytes = new byte[1 << 20];
    new Random(1).NextBytes(bytes);
    bool isRerun = File.Exists(Path);
    bool wasKept = !isRerun || File.ReadAllBytes(Path).SequenceEqual(bytes);
    var clock = Stopwatch.StartNew();
    using (FileStream file = File.Create(Path))
    {
        file.Write(bytes);
        file.Flush(flushToDisk: true);
    }
    Require(wasKept, "the file of the last run has changed");
    return $"wrote 1 MiB in {clock.ElapsedMilliseconds} ms; " + (isRerun ? "the last run's was whole" : "reset the board to have it read back");
}

static string Ethernet()
{
    static NetworkInterface? Find() => NetworkInterface.GetAllNetworkInterfaces().FirstOrDefault(it => it.NetworkInterfaceType == NetworkInterfaceType.Ethernet);
    static string? Address() => Find()?.GetIPProperties().UnicastAddresses.FirstOrDefault(it => it.Address.AddressFamily == AddressFamily.InterNetwork)?.Address.ToString();
    Require(Find() is not null, "the controller was not found");
    for (int second = 0; second < 30 && Address() is null; second++)
        Thread.Sleep(1000);
    Require(Find()!.OperationalStatus == OperationalStatus.Up, "there is no link: check the cable");
    Require(Address() is not null, "the link is up, but DHCP gave no address in 30 s");
    return $"{Find()!.GetPhysicalAddress()} has the address {Address()}";
}

// No test of the output can tell a generator's quality. The first bytes must differ from one boot to the next.
static string Entropy() => $"the kernel has a seed; these differ at each boot: {RandomNumberGenerator.GetHexString(16)}";

static string Pins()
{
    using var pins = new GpioController();
    foreach (var (from, to) in new[] { (17, 27), (27, 17) })
    {
        foreach (bool level in new[] { true, false })
        {
            // The input is pulled the other way, so only the wire can give it the level.
            pins.OpenPin(to, level ? PinMode.InputPullDown : PinMode.InputPullUp);
            pins.OpenPin(from, PinMode.Output, level);
            Thread.Sleep(1);
            Require(pins.Read(to) == level, $"GPIO {to} does not follow GPIO {from}: check the wire from pin 11 to 13");
            pins.ClosePin(from);
        }
    }
    return "GPIO 17 and 27 follow each other";
}

static string Edges()
{
    using var pins = new GpioController();
    pins.OpenPin(27, PinMode.InputPullDown);
    GpioPin output = pins.OpenPin(17, PinMode.Output, PinValue.Low);
    ValueTask<WaitForEventResult> edge = pins.WaitForEventAsync(27, PinEventTypes.Rising, TimeSpan.FromSeconds(2));
    output.Write(PinValue.High);
    Require(!edge.AsTask().Result.TimedOut, "GPIO 27 raised no interrupt");
    return "GPIO 27 raised its interrupt";
}

static string Spi()
{
    using var spi = SpiDevice.Create(new SpiConnectionSettings(0) { ClockFrequency = 1_000_000 });
    byte[] sent = [.. Enumerable.Range(0, 256).Select(value => (byte)value)], received = new byte[256];
    spi.TransferFullDuplex(sent, received);
    Require(received.SequenceEqual(sent), "the bytes did not come back: check the wire from pin 19 to 21");
    return "256 bytes came back at 1 MHz";
}

static string Uart()
{
    using var port = new SerialPort("/dev/ttyAMA3", 115_200) { ReadTimeout = 2000 };
    string sent = string.Concat(Enumerable.Range(0, 300));
    port.Open();
    port.WriteLine(sent);
    Thread.Sleep(500);
    Require(port.ReadExisting().EndsWith(sent + "\n"), "the bytes did not come back: check the wire from pin 7 to 29");
    return $"{sent.Length} bytes came back at 115200 baud";
}

static string Pwm()
{
    using var pwm = PwmChannel.Create(0, 0, frequency: 100, dutyCyclePercentage: 0.25);
    using var pins = new GpioController();
    GpioPin input = pins.OpenPin(23, PinMode.InputPullDown);
    pwm.Start();
    var (samples, highs, rises, wasHigh) = (0, 0, 0, true);
    for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < 1000; samples++, Delay.Microseconds(50))
    {
        bool isHigh = (bool)input.Read();
        (highs, rises, wasHigh) = (highs + (isHigh ? 1 : 0), rises + (isHigh && !wasHigh ? 1 : 0), isHigh);
    }
    string seen = $"{rises} Hz, high for {100 * highs / samples}%";
    Require(rises is >= 95 and <= 105 && 100 * highs / samples is >= 22 and <= 28, $"{seen}, not 100 Hz and 25%: check the wire from pin 12 to 16");
    return seen;
}

static string Dog()
{
    if (Startup.Reason == StartReason.Watchdog)
        return "it ended the last run";
    // Longer than the hardware's own period, so the board resets if the kernel fails to feed that.
    Require(Startup.Reason != StartReason.Reset, "the board was reset while the last run fed the watchdog");
    Watchdog.Start(TimeSpan.FromSeconds(2));
    for (int second = 0; second < 20; second++, Thread.Sleep(1000))
        Watchdog.Feed();
    Thread.Sleep(10_000);
    throw new InvalidOperationException("it did not end a program that had stopped feeding it");
}

struct Nested<T>
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Sum(int depth, int value) => depth + value + (depth == 0 ? 0 : Nested<Nested<T>>.Sum(depth - 1, value));
}
