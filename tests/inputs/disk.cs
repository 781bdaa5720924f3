// Does to the files what each argument says, and prints what it finds.
using System.Security.Cryptography;
using Cilica.Devices;

foreach (string[] words in args.Select(argument => argument.Split('|')))
{
    try
    {
        switch (words)
        {
            case ["write", var path, var text]: File.WriteAllText(path, text); break;
            case ["read", var path]: Console.WriteLine(File.ReadAllText(path)); break;
            case ["list", var path]: Console.WriteLine(string.Join(' ', Directory.GetFileSystemEntries(path).Order())); break;
            case ["delete", var path]: File.Delete(path); break;
            case ["move", var from, var to]: Directory.Move(from, to); break;
            case ["fill", var path]:
                using (FileStream file = File.Create(path, 0))
                    while (true) file.Write(new byte[100_000]);
            case ["leave", var path, var text]: File.OpenHandle(path, FileMode.Create, FileAccess.Write).Keep(text); break;
            case ["churn", var path]:
                Console.WriteLine("churning");
                for (int count = 0; ; count++)
                {
                    File.WriteAllText(path + ".new", $"{count} {new string('.', count % 9000)} {count}");
                    File.Move(path + ".new", path, overwrite: true);
                    if (count % 3 == 0) File.Open(path, FileMode.Open).Sync();
                    if (count == 30) Console.WriteLine("churned");
                }
            case ["whole", var path]: Console.WriteLine(File.ReadAllText(path).Split(' ') is [var first, _, var last] && first == last); break;
            case ["clock", var year]: Clock.Set(new(int.Parse(year), 1, 1, 0, 0, 0, TimeSpan.Zero)); break;
            case ["year"]: Console.WriteLine(DateTime.UtcNow.Year); break;
            case ["random"]: Console.WriteLine($"{Guid.NewGuid().Version} {RandomNumberGenerator.GetHexString(32)}"); break;
            case ["guid"]: Console.WriteLine(Guid.NewGuid().Version); break;
            case ["variable", var name]: Console.WriteLine(Environment.GetEnvironmentVariable(name)); break;
            case ["listen"]: Console.CancelKeyPress += (_, press) => { press.Cancel = true; Console.WriteLine("not yet"); }; break;
            case ["wait"]:
                Console.WriteLine("waiting");
                Thread.Sleep(3000);
                Console.WriteLine("waited");
                Thread.Sleep(Timeout.Infinite);
                break;
            case ["crash"]: Environment.FailFast("asked to"); break;
            default: throw new ArgumentException(words[0]);
        }
    }
    catch (Exception error) when (error is IOException or CryptographicException)
    {
        Console.WriteLine(error.Message);
    }
}

static class Handles
{
    static readonly List<object> kept = [];

    public static void Keep(this Microsoft.Win32.SafeHandles.SafeFileHandle handle, string text)
    {
        RandomAccess.Write(handle, System.Text.Encoding.UTF8.GetBytes(text), 0);
        kept.Add(handle);
    }

    public static void Sync(this FileStream file)
    {
        using (file) file.Flush(flushToDisk: true);
    }
}
