// A long operation holds up neither the collector nor other threads, nor does making a key delay the program's end.
// test only tiered: it tests the service
// test run --cores 1: gc.collections >= 6
using System.Security.Cryptography;

Overlap("PBKDF2", round => Rfc2898DeriveBytes.Pbkdf2("a"u8, "b"u8, 20_000 << round, HashAlgorithmName.SHA1, 20)).Join();
Overlap("RSA", _ => RSA.Create(8192).ExportParameters(false));

// Returns once three collections and three other threads have begun and ended within one operation.
static Thread Overlap(string name, Action<int> operation)
{
    int progress = 0;
    bool isSeen = false;
    var worker = new Thread(() =>
    {
        for (int round = 0; !Volatile.Read(ref isSeen); round++)
        {
            Interlocked.Increment(ref progress);
            operation(round);
            Interlocked.Increment(ref progress);
        }
    }) { IsBackground = true };
    worker.Start();
    while (!isSeen)
    {
        int before = Volatile.Read(ref progress);
        for (int count = 0; count < 3; count++)
        {
            var other = new Thread(() => { Thread.Sleep(5); GC.Collect(); });
            other.Start();
            other.Join();
        }
        Volatile.Write(ref isSeen, before % 2 == 1 && before == Volatile.Read(ref progress));
    }
    Console.WriteLine($"{name} held up nothing");
    return worker;
}
