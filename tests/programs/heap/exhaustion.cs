// Whatever runs out, the exception can be caught, and the program goes on once it has let go.
// Stock .NET cannot be made this small, so the expected output is the rule itself.
// test options: --memory 40m
// test only tiered interp jit one-core aot: the others would take minutes over a full machine, or cannot be made small
// test always jit: it compiles while memory is short
using System.Runtime.InteropServices;

class Program
{
    static int freed;

    static void Main()
    {
        Handles();
        Threads();
        NativeMemoryBehindFinalizers();
        PressureBringsCollections();
        Console.WriteLine($"recovered: {Enumerable.Range(0, 1000).Select(_ => new byte[12_000]).ToList().Count}");
    }

    static void Threads()
    {
        var (release, threads) = (new ManualResetEventSlim(), new List<Thread>());
        int failures = 0;
        while (failures < 3)
        {
            var thread = new Thread(release.Wait);
            try
            {
                thread.Start();
                threads.Add(thread);
            }
            catch (OutOfMemoryException error)
            {
                Console.WriteLine($"threads: {error.GetType().Name} {++failures}, after more than ten: {threads.Count > 10}");
            }
        }
        release.Set();
        threads.ForEach(thread => thread.Join());
    }

    static void Handles()
    {
        var (handles, count) = (new GCHandle[900_000], 0);
        try
        {
            for (; ; count++) handles[count] = GCHandle.Alloc(handles);
        }
        catch (OutOfMemoryException error)
        {
            Console.WriteLine($"handles: {error.GetType().Name}, after more than 100,000: {count > 100_000}");
        }
        while (count > 0) handles[--count].Free();
    }

    // Nothing tells the collector what these hold, and their finalizers are slower than the program.
    static void NativeMemoryBehindFinalizers()
    {
        for (int i = 0; i < 100; i++) _ = new Block(Marshal.AllocHGlobal(1 << 20));
        Console.WriteLine($"finalizers made room: {Volatile.Read(ref freed) > 50}");
    }

    static void PressureBringsCollections()
    {
        int before = GC.CollectionCount(2);
        for (int i = 0; i < 10; i++) GC.AddMemoryPressure(100 << 20);
        Console.WriteLine($"pressure brought a collection: {GC.CollectionCount(2) > before}");
        for (int i = 0; i < 10; i++) GC.RemoveMemoryPressure(100 << 20);
    }

    class Block(nint memory)
    {
        ~Block()
        {
            Thread.Sleep(2);
            Marshal.FreeHGlobal(memory);
            Interlocked.Increment(ref freed);
        }
    }
}
