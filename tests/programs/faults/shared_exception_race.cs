// Several tasks await one failed task, and each logs what it caught.
var failed = Task.FromException(new InvalidOperationException("no sensor"));
await Task.WhenAll(Enumerable.Range(0, 4).Select(_ => Task.Run(LogFailures)));
Console.WriteLine("done");

async Task LogFailures()
{
    for (int i = 0; i < 2000; i++)
    {
        try { await failed; }
        catch (InvalidOperationException error) { if (i % 20 == 0) error.ToString(); }
    }
}
