// Tasks, streams, reflection and exceptions.
#nullable enable
using System;
using System.Buffers;
using System.Collections.Concurrent;
using System.ComponentModel;
using System.Diagnostics;
using System.IO;
using System.IO.Compression;
using System.Linq;
using System.Linq.Expressions;
using System.Reflection;
using System.Security.Cryptography;
using System.Threading;
using System.Threading.Channels;
using System.Threading.Tasks;

// What runs only once is left out of the list.
for (var pass = 0; pass < 4; pass++)
{
    using var source = CancellationTokenSource.CreateLinkedTokenSource(new CancellationTokenSource(60_000).Token);
    var (gate, signal, queue) = (new SemaphoreSlim(1), new TaskCompletionSource<int>(), new ConcurrentQueue<int>());
    var ambient = new AsyncLocal<string> { Value = "a" };
    await Task.WhenAll(Enumerable.Range(0, 4).Select(index => Task.Run(async () =>
    {
        await gate.WaitAsync(source.Token);
        await Task.Yield();
        await Task.Delay(1, source.Token).ContinueWith(_ => queue.Enqueue(index));
        lock (queue) signal.TrySetResult(gate.Release());
    })));
    Use(await await Task.WhenAny(signal.Task, Task.FromResult(1)), queue.TryDequeue(out _), Parallel.For(0, 9, _ => Use(ambient.Value)));
    foreach (var channel in new[] { Channel.CreateUnbounded<int>(), Channel.CreateBounded<int>(1) })
    {
        var reading = Task.Run(async () => { await foreach (var item in channel.Reader.ReadAllAsync()) Use(item); });
        for (var item = 0; item < 9; item++) await channel.Writer.WriteAsync(item);
        channel.Writer.Complete();
        await reading;
    }
    source.Token.Register(() => { }).Dispose();
    source.Cancel();

    var memory = new MemoryStream();
    using (var writer = new StreamWriter(new BufferedStream(new GZipStream(memory, CompressionLevel.Fastest))))
        for (var line = 0; line < 300; line++) writer.WriteLine("{0},é,{1}", line, Stopwatch.GetTimestamp());
    using (var reader = new StreamReader(new GZipStream(new MemoryStream(memory.ToArray()), CompressionMode.Decompress)))
        Use(reader.ReadLine(), await reader.ReadLineAsync(), new StringReader(reader.ReadToEnd()).ReadLine());
    var binary = new BinaryWriter(new MemoryStream());
    binary.Write(1);
    binary.Write(2.5);
    binary.Write("three");
    binary.Write(4L);
    binary.BaseStream.Position = 0;
    var fields = new BinaryReader(binary.BaseStream);
    Use(fields.ReadInt32(), fields.ReadDouble(), fields.ReadString(), fields.ReadInt64(), SHA256.HashData(memory.ToArray()), HMACSHA256.HashData([1], [2]));
    var path = Path.GetFullPath(Path.Combine(Path.GetTempPath(), "a", "..", Path.ChangeExtension("log", "txt")));
    File.WriteAllLines(path, ["a", "b"]);
    await File.AppendAllTextAsync(path, "c");
    Use(File.ReadAllLines(path), await File.ReadAllTextAsync(path), new FileInfo(path).Length, Directory.GetFiles(Path.GetDirectoryName(path)!, "*.txt"));
    ArrayPool<byte>.Shared.Return(ArrayPool<byte>.Shared.Rent(99));
    ArrayPool<char>.Shared.Return(ArrayPool<char>.Shared.Rent(99));

    for (var round = 0; round < 4; round++)
    {
        var (type, valve) = (typeof(Valve), Activator.CreateInstance(typeof(Valve)));
        foreach (var property in type.GetProperties())
        {
            property.SetValue(valve, property.GetValue(valve));
            Use(property.GetCustomAttribute<DescriptionAttribute>(), property.IsDefined(typeof(ObsoleteAttribute)), property.PropertyType.Name);
        }
        foreach (var field in type.GetFields(BindingFlags.Instance | BindingFlags.NonPublic)) field.SetValue(valve, field.GetValue(valve));
        Use(type.GetMethod("Turn")!.Invoke(valve, [1, "a"]), type.GetProperty("Name"), type.GetMethods().Select(method => method.GetParameters()).ToList());
        Use(type.GetConstructors()[0].Invoke(null), type.GetInterfaces(), type.FullName, typeof(Lazy<>).MakeGenericType(type).IsAssignableTo(typeof(object)));
        Expression<Func<Valve, string>> rule = it => it.Angle * 2 > round && it.Name != null ? it.Turn(it.Angle + 1, it.Name) : "shut";
        Use(rule.Compile()(new Valve()), rule.ToString());
        try
        {
            Use(int.Parse("x"));
        }
        catch (FormatException error)
        {
            Console.Error.WriteLine(error.Message.Length + error.ToString().Length);
        }
    }
}

static void Use(params ReadOnlySpan<object?> values)
{
}

public class Valve
{
    [Description("degrees")]
    public int Angle { get; set; } = 9;
    public string Name { get; set; } = "a";

    public string Turn(int by, string why) => why + by;
}
