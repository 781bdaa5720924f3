// A thread that has appended to a chain, and now sleeps, refers to none of it.
// test options: -X gc.heap_limit=32m
// test always jit: the sleeper's frames are compiled

var done = new ManualResetEventSlim();
new Thread(() =>
{
    Node.Append(1000);
    done.Set();
    Thread.Sleep(Timeout.Infinite);
}) { IsBackground = true }.Start();
done.Wait();
Node.Append(500_000);
Console.WriteLine("ok");

class Node
{
    static Node? tail;

    public Node? Next;
    public byte[] Data = new byte[100];

    public static void Append(int count)
    {
        tail ??= new Node();
        for (int i = 0; i < count; i++)
            tail = tail.Next = new Node();
    }
}
