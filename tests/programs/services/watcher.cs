// FileSystemWatcher gives Linux's events, in its order.
// test run --env WORK=/data --disk new: interp.methods > 0
using System.Collections.Concurrent;

string parent = Environment.GetEnvironmentVariable("WORK") ?? Path.GetTempPath();
string root = Directory.CreateDirectory(Path.Combine(parent, Path.GetRandomFileName())).FullName;
Directory.SetCurrentDirectory(root);
Directory.CreateDirectory("inner");
var events = new BlockingCollection<string>();
using (var watcher = new FileSystemWatcher(root) { IncludeSubdirectories = true })
{
    watcher.Created += Note;
    watcher.Changed += Note;
    watcher.Deleted += Note;
    watcher.Renamed += (_, change) => events.Add($"Renamed {change.OldName} to {change.Name}");
    watcher.EnableRaisingEvents = true;

    Step(2, () => File.AppendAllText("a.txt", "one"));
    Step(1, () => File.SetLastWriteTimeUtc("a.txt", DateTime.UtcNow));
    Step(1, () => File.Move("a.txt", "inner/b é.txt"));
    Step(1, () => Directory.CreateDirectory("inner/deep"));
    Step(1, () => Directory.Move("inner", "outer"));
    Step(1, () => File.AppendAllText("outer/b é.txt", "two"));
    Step(1, () => File.Delete("outer/b é.txt"));
    Step(1, () => Directory.Delete("outer/deep"));
}
File.WriteAllText("unseen", "");
Directory.SetCurrentDirectory("/");
Directory.Delete(root, recursive: true);
Console.WriteLine($"{events.Count} more");

// One that is still waiting must not keep the program from ending.
GC.KeepAlive(new FileSystemWatcher(Path.GetTempPath()) { EnableRaisingEvents = true });

void Note(object sender, FileSystemEventArgs change) => events.Add($"{change.ChangeType} {change.Name}");

void Step(int count, Action action)
{
    action();
    Console.WriteLine(string.Join(", ", Enumerable.Range(0, count).Select(_ => events.Take())));
}
