// Instructions of processor time for files on a disk, so waiting for the disk does not count.
// bench --disk new -X jit.background=false

byte[] block = new byte[64 << 10], line = [.. Enumerable.Repeat((byte)'x', 99), (byte)'\n'];
string text = new('x', 99);

foreach (int mebibytes in (int[])[2, 20])
{
    long length = mebibytes << 20;
    using FileStream file = File.Create($"{mebibytes}.bin", 0);
    for (int index = 0; index < 3000; index++) file.Read(block);
    Report($"write {mebibytes} MiB", length, "byte", () =>
    {
        while (file.Position < length) file.Write(block);
        file.Flush(flushToDisk: true);
    });
    foreach (int size in (int[])[4096, block.Length])
        Report($"read {mebibytes} MiB, cached, {size} at a time", length, "byte", warm: true, work: () =>
        {
            file.Position = 0;
            while (file.Read(block, 0, size) > 0) { }
        });
    var random = new Random(1);
    Report($"read 100 bytes anywhere in {mebibytes} MiB", 20_000, "read", warm: true, work: () =>
    {
        for (int index = 0; index < 20_000; index++) RandomAccess.Read(file.SafeFileHandle, block.AsSpan(0, 100), random.NextInt64(length));
    });
}

using (FileStream file = File.Create("bytes.log", 0))
    Report("append a 100-byte line, unbuffered", 20_000, "line", warm: true, work: () =>
    {
        for (int index = 0; index < 20_000; index++) file.Write(line);
    });
using (var writer = new StreamWriter("text.log") { AutoFlush = true })
    Report("append a 100-byte line, StreamWriter with AutoFlush", 20_000, "line", warm: true, work: () =>
    {
        for (int index = 0; index < 20_000; index++) writer.WriteLine(text);
    });

// The first round only warms up.
foreach (int count in (int[])[3000, 1000, 10_000])
{
    string folder = Directory.CreateDirectory($"{count}").FullName;
    string[] paths = [.. Enumerable.Range(0, count).Select(index => $"{folder}/Reading number {index}.json")];
    foreach (var (what, work) in (ValueTuple<string, Action>[])[
        ("create", () => Array.ForEach(paths, path => File.WriteAllBytes(path, line))),
        ("open and read", () => Array.ForEach(paths, path => File.ReadAllBytes(path))),
        ("list", () => Directory.GetFiles(folder)),
        ("delete", () => Array.ForEach(paths, File.Delete))])
        if (count == 3000) work(); else Report($"{what}, in a folder of {count}", count, "file", work);
}

static void Report(string what, long count, string unit, Action work, bool warm = false)
{
    TimeSpan warmUp = TimeSpan.FromMilliseconds(100);
    // Small jobs too must run often enough to be compiled.
    for (TimeSpan end = Environment.CpuUsage.TotalTime + warmUp; warm && Environment.CpuUsage.TotalTime < end;) work();
    TimeSpan before = Environment.CpuUsage.TotalTime;
    work();
    Console.WriteLine($"{what}: {(Environment.CpuUsage.TotalTime - before).TotalNanoseconds / count:#,0.##} a {unit}");
}
