// A Modbus RTU client on the second UART, which then hears a GPS receiver on the same line.
using System.IO.Ports;

Console.WriteLine($"ports: {string.Join(' ', SerialPort.GetPortNames())}");
Fails(() => new SerialPort("/dev/ttyAMA0").Open());
using var port = new SerialPort("/dev/ttyAMA1", 19_200, Parity.Even) { NewLine = "\r\n" };
Fails(() => port.ReadByte());
port.Open();
Fails(() => new SerialPort(port.PortName).Open());
Fails(() => port.BaudRate = 40_000_000);

Console.WriteLine($"written: {Convert.ToHexString(await Exchange([17, 6, 0, 1, 0xF5, 0x0A], 8))}");
Console.WriteLine($"read: {Convert.ToHexString(await Exchange([17, 3, 0, 0, 0, 3], 11))}");
Console.WriteLine($"the most that one read gives: {(await Exchange([17, 3, 0, 0, 0, 125], 255)).Length}");

// The peer sends half a sentence, and the rest when it is asked again.
using var arrived = new SemaphoreSlim(0);
port.DataReceived += (_, _) => arrived.Release();
port.Write("$PART1\r\n");
while (port.BytesToRead < 6)
    arrived.Wait();
port.ReadTimeout = 50;
Fails(() => port.ReadLine());
port.ReadTimeout = SerialPort.InfiniteTimeout;
port.WriteLine("$PART2");
Console.WriteLine(port.ReadLine());

using var impatience = new CancellationTokenSource(50);
Fails(() => port.BaseStream.ReadExactlyAsync(new byte[1], impatience.Token).AsTask().GetAwaiter().GetResult());
port.Close();
port.Open();
Console.WriteLine($"open again, with {port.BytesToRead} bytes");

async Task<byte[]> Exchange(byte[] request, int length)
{
    port.Write([.. request, .. BitConverter.GetBytes(Crc(request))], 0, request.Length + 2);
    var reply = new byte[length];
    await port.BaseStream.ReadExactlyAsync(reply);
    return Crc(reply) == 0 ? reply[..^2] : throw new InvalidDataException(Convert.ToHexString(reply));
}

static ushort Crc(byte[] bytes)
{
    int crc = 0xFFFF;
    foreach (byte value in bytes)
    {
        crc ^= value;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1) * 0xA001;
    }
    return (ushort)crc;
}

static void Fails(Action action)
{
    try
    {
        action();
        Console.WriteLine("no failure");
    }
    catch (Exception failure)
    {
        Console.WriteLine(failure is OperationCanceledException ? "cancelled" : failure.GetType().Name);
    }
}
