// Seeded sequences of file operations on a few names, so that they collide. Each result, and the tree, must be Linux's.
// test run --env WORK=/data --disk new: interp.methods > 0
// test long --env WORK=/data --disk new --board pi4: interp.methods > 0
// test skip gc-stress jit-gc-stress all-stress deopt-stress: each of its many exceptions takes long under stress
string parent = Environment.GetEnvironmentVariable("WORK") ?? Path.GetTempPath();
string root = Directory.CreateDirectory(Path.Combine(parent, Path.GetRandomFileName())).FullName;
Directory.SetCurrentDirectory(root);
string[] names = ["a", "b.txt", "Long name with spaces.json", "ünï", new string('L', 200)];
var open = new FileStream[4];

for (int seed = 1; seed <= 6; seed++)
{
    var random = new Random(seed);
    string Name() => random.Next(3) switch { 0 => $"{names[random.Next(3)]}/{Name()}", _ => names[random.Next(names.Length)] };
    byte[] Bytes()
    {
        byte[] bytes = new byte[random.Next(random.Next(4) == 0 ? 20_000 : 600)];
        bytes.AsSpan().Fill((byte)random.Next(1, 256));
        return bytes;
    }

    for (int line = 0; line < 20; line++)
    {
        var results = new List<string>();
        for (int step = 0; step < 15; step++)
        {
            (string path, string other, int slot, int operation) = (Name(), Name(), random.Next(open.Length), random.Next(20));
            object result = "";
            try
            {
                switch (operation)
                {
                    case 0 or 1: File.WriteAllBytes(path, Bytes()); break;
                    case 2: File.AppendAllBytes(path, Bytes()); break;
                    case 3: result = Digest(File.ReadAllBytes(path)); break;
                    case 4: File.Delete(path); break;
                    case 5 or 6: Directory.CreateDirectory(path); break;
                    case 7: Directory.Delete(path, recursive: slot == 0); break;
                    case 8 or 9: File.Move(path, other, overwrite: slot < 3); break;
                    case 10: Directory.Move(path, other); break;
                    case 11: File.Copy(path, other, overwrite: slot < 2); break;
                    case 12: File.Replace(path, other, null); break;
                    case 13 or 14:
                        open[slot]?.Dispose();
                        open[slot] = null;
                        open[slot] = new(path, (FileMode)random.Next(1, 6), FileAccess.ReadWrite, (FileShare)random.Next(4), 0);
                        break;
                    case 15 or 16 when open[slot] is { } file: file.Position = random.Next(9000); file.Write(Bytes()); break;
                    case 17 when open[slot] is { } file: file.SetLength(random.Next(3) * random.Next(6000)); break;
                    case 18 when open[slot] is { } file:
                        byte[] all = new byte[file.Length];
                        file.Position = 0;
                        file.ReadExactly(all);
                        result = Digest(all);
                        break;
                    case 19 when open[slot] is { } file: file.Flush(flushToDisk: true); break;
                }
            }
            catch (Exception error) when (error is IOException or UnauthorizedAccessException)
            {
                result = error.GetType().Name[..4] + (error.HResult & 0xFF);
            }
            results.Add($"{operation}{(result is "" ? "" : ":")}{result}");
        }
        Console.WriteLine(string.Join(' ', results));
    }

    foreach (FileStream file in open) file?.Dispose();
    Array.Clear(open);
    foreach (string path in Directory.GetFileSystemEntries(".", "*", SearchOption.AllDirectories).Order(StringComparer.Ordinal))
        Console.WriteLine($"{path.Replace(names[^1], "L")} {(File.Exists(path) ? Digest(File.ReadAllBytes(path)) : "/")}");
}
// A disk keeps its files, for the check of the volume that follows.
if (parent == Path.GetTempPath()) Directory.Delete(root, recursive: true);

static string Digest(byte[] bytes)
{
    uint sum = 0;
    foreach (byte next in bytes) sum = sum * 31 + next;
    return $"{bytes.Length}#{sum % 997}";
}
