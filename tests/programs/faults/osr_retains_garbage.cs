// Only the newest node is reachable, though the loop changes tier while a local holds the first.
// test options: -X gc.heap_limit=32m

var node = new Node();
for (int i = 0; i < 500_000; i++)
    node = node.Next = new Node();
Console.WriteLine(GC.GetTotalMemory(true) < 1 << 20 ? "under 1 MB retained" : "more retained");

class Node
{
    public Node? Next;
    public byte[] Data = new byte[100];
}
