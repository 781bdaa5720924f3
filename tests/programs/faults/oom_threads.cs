// Each thread fills the heap, catches the exception and lets go.
// To compare with stock .NET, give that a limit too: DOTNET_GCHeapHardLimit=4000000.
// test options: -X gc.heap_limit=2m
// test long -X gc.heap_limit=8m: gc.collections > 0
// test skip gc-stress jit-gc-stress all-stress aot-only-gc-stress: verifying a heap that is always full takes minutes
using System.Runtime.CompilerServices;

int caught = 0;
var threads = Enumerable.Range(0, 4).Select(_ => new Thread(() =>
{
    for (int i = 0; i < 10; i++)
    {
        try { Node.Fill(); }
        catch (OutOfMemoryException) { Interlocked.Increment(ref caught); }
    }
})).ToList();
threads.ForEach(thread => thread.Start());
threads.ForEach(thread => thread.Join());
Console.WriteLine("caught " + caught);

record Node(Node? Next, byte[] Data)
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Fill()
    {
        for (Node? head = null; ;)
            head = new Node(head, new byte[50]);
    }
}
