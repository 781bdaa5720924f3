// System.IO, with Linux's results and messages: in /tmp, in RAM that stands for a disk, and on each board's disk.
// test run --env WORK=/data: interp.methods > 0
// test run --env WORK=/data --disk new: interp.methods > 0
// test run --env WORK=/data --disk new --board pi4: interp.methods > 0
using System.IO.MemoryMappedFiles;
using System.Text;
using Microsoft.Win32.SafeHandles;

string parent = Environment.GetEnvironmentVariable("WORK") ?? Path.GetTempPath();
string root = Directory.CreateDirectory(Path.Combine(parent, Path.GetRandomFileName())).FullName;
Directory.SetCurrentDirectory(root);

File.WriteAllText("a.txt", "one\n");
File.AppendAllLines("a.txt", ["two", "trois é"]);
Show("lines", () => string.Join('|', File.ReadLines("a.txt")) + new FileInfo("a.txt").Length);
Show("missing", () => File.ReadAllText("none"));
Show("missing folder", () => File.ReadAllText("none/file"));
Show("through a file", () => File.ReadAllText("a.txt/file"));
Show("new", () => File.Open("a.txt", FileMode.CreateNew));
Directory.CreateDirectory("d/e/f");
Show("folder as file", () => File.ReadAllText("d"));
Do("write a folder", () => File.WriteAllText("d", ""));
Do("delete a folder", () => File.Delete("d"));
Do("not empty", () => Directory.Delete("d"));
Do("file as folder", () => Directory.Delete("a.txt"));
Do("folder over file", () => Directory.CreateDirectory("a.txt"));
Do("into itself", () => Directory.Move("d", "d/e/g"));
Do("too long", () => File.WriteAllText(new string('x', 256), ""));

string[] names = [new string('n', 255), "Résumé 日本語 😀.txt", "12:30*?.log", "dot.", " space ", ".hidden", "lower.ext", "Mixed.Ext"];
foreach (string name in names) File.WriteAllText(Path.Combine("d/e", name), name);
Directory.Move("d/e", "moved");
Show("names", () => Directory.GetFiles("moved").Order(StringComparer.Ordinal).Select(File.ReadAllText).SequenceEqual(names.Order(StringComparer.Ordinal)));
Show("pattern", () => string.Join('|', Directory.GetFileSystemEntries(".", "*.?xt", SearchOption.AllDirectories).Order(StringComparer.Ordinal)));
Show("hidden", () => File.GetAttributes("moved/.hidden") + " " + File.GetAttributes("moved"));

using (var writer = File.Open("shared", FileMode.Create, FileAccess.Write, FileShare.None))
    Show("exclusive", () => File.ReadAllText("shared"));
using (var reader = File.OpenRead("shared"))
{
    Show("shared", () => File.ReadAllText("shared").Length);
    Show("exclusive later", () => File.Open("shared", FileMode.Open, FileAccess.Read, FileShare.None));
    Do("region", () => { reader.Lock(0, 10); reader.Unlock(0, 10); });
}

using (var open = new FileStream("a.txt", FileMode.Open, FileAccess.ReadWrite, FileShare.ReadWrite, 0))
{
    File.WriteAllText("b.txt", "new");
    File.Move("b.txt", "a.txt", overwrite: true);
    open.Write("ONE"u8);
    open.Position = 0;
    Show("replaced while open", () => new StreamReader(open).ReadLine() + " " + File.ReadAllText("a.txt"));
}
using (var open = File.Create("gone", 0))
{
    File.Delete("gone");
    open.Write(new byte[100_000]);
    Show("deleted while open", () => $"{open.Length} {File.Exists("gone")}");
}
using (File.Create("brief", 1, FileOptions.DeleteOnClose)) { }
Show("deleted on close", () => File.Exists("brief"));
File.WriteAllText("b.txt", "newer");
File.Replace("b.txt", "a.txt", "a.bak");
Show("replace", () => $"{File.ReadAllText("a.txt")} {File.ReadAllText("a.bak")} {File.Exists("b.txt")}");
Do("move over", () => File.Move("a.txt", "a.bak"));
Do("copy over", () => File.Copy("a.txt", "a.bak"));
File.Move("a.bak", "A.BAK");
Show("case", () => Path.GetFileName(Directory.GetFiles(".", "A.B*").Single()));

string temporary = Path.GetTempFileName();
File.WriteAllText(temporary, "from afar");
File.Move(temporary, "a.txt", overwrite: true);
Show("from /tmp", () => File.ReadAllText("a.txt") + " " + File.Exists(temporary));

using (SafeFileHandle handle = File.OpenHandle("random", FileMode.Create, FileAccess.ReadWrite, preallocationSize: 5000))
{
    RandomAccess.Write(handle, [Encoding.ASCII.GetBytes("ab"), Encoding.ASCII.GetBytes("cd")], 10_000);
    RandomAccess.SetLength(handle, 10_003);
    RandomAccess.SetLength(handle, 10_005);
    RandomAccess.FlushToDisk(handle);
    byte[] first = new byte[3], second = new byte[9];
    Show("scatter", () => $"{RandomAccess.Read(handle, [first, second], 9_998)} {Convert.ToHexString([.. first, .. second])}");
}
byte[] large = [.. Enumerable.Range(0, 300_000).Select(index => (byte)(index * 7))];
await File.WriteAllBytesAsync("large", large);
var when = new DateTime(2021, 3, 4, 5, 6, 8, DateTimeKind.Utc);
File.SetLastWriteTimeUtc("large", when);
File.Copy("large", "copy");
Console.WriteLine($"async: {(await File.ReadAllBytesAsync("copy")).SequenceEqual(large)} {File.GetLastWriteTimeUtc("copy"):O}");
Show("now", () => (DateTime.UtcNow - File.GetLastWriteTimeUtc("a.txt")).TotalMinutes is >= 0 and < 10);
new FileInfo("copy").IsReadOnly = true;
Show("read-only", () => File.GetAttributes("copy") + " " + File.GetUnixFileMode("copy"));
using (var map = MemoryMappedFile.CreateFromFile("large", FileMode.Open, null, 0, MemoryMappedFileAccess.Read))
using (var view = map.CreateViewAccessor(5000, 10, MemoryMappedFileAccess.Read))
    Show("mapped", () => view.ReadByte(1) == large[5001]);
Show("drive", () => new DriveInfo(root) is { IsReady: true, TotalSize: > 1_000_000 } drive && drive.AvailableFreeSpace < drive.TotalSize);

DirectoryInfo links = Directory.CreateTempSubdirectory("links-");
File.CreateSymbolicLink(links.FullName + "/file", Path.GetFullPath("a.txt"));
Directory.CreateSymbolicLink(links.FullName + "/self", ".");
File.CreateSymbolicLink(links.FullName + "/loop", "loop");
Show("link", () => File.ReadAllText(links.FullName + "/self/self/file") + " " + new FileInfo(links.FullName + "/file").LinkTarget);
Show("loop", () => File.ReadAllText(links.FullName + "/loop").Length);
Show("private", () => links.UnixFileMode);
links.Delete(recursive: true);

Directory.SetCurrentDirectory("/");
Directory.Delete(root, recursive: true);
Show("all gone", () => Directory.Exists(root) || links.Exists);

void Do(string what, Action action) => Show(what, () => { action(); return "done"; });

void Show(string what, Func<object> action)
{
    string text;
    try { text = action().ToString(); }
    catch (Exception error) { text = $"{error.GetType().Name} {error.HResult:X} {error.Message}"; }
    text = text.Replace(root, "ROOT").Replace(new string('x', 256), "LONG");
    if (text.IndexOf("links-") is >= 0 and var random) text = text.Remove(random, 12);
    Console.WriteLine($"{what}: {text}");
}
