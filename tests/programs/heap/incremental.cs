// Threads rearrange old objects, and use weak references, while collections that take many steps go on around them.
// test run --cores 4: gc.full_collections > 2, gc.background_steps > 0, gc.stalls == 0
// test long --cores 1: gc.full_collections > 2, gc.background_steps == 0, gc.long_stops == 0
// test only tiered jit aot-only: it needs a large heap, which takes too long under stress and in the interpreter
using System.Runtime.CompilerServices;

const int Threads = 3, Trees = 60, Depth = 9, Rounds = 400;

var notes = new ConditionalWeakTable<Node, Node>();
var workers = new Thread[Threads];
var faults = new int[Threads];
for (int number = 0; number < Threads; number++)
{
    int own = number;
    (workers[own] = new Thread(() => faults[own] = Work(new Random(own)))).Start();
}
Array.ForEach(workers, worker => worker.Join());
Console.WriteLine($"faults: {string.Join(' ', faults)}");
GCMemoryInfo background = GC.GetGCMemoryInfo(GCKind.Background);
Console.WriteLine($"a background collection is reported as one: {background.Index == 0 || background is { Concurrent: true, Generation: 2 }}");

int Work(Random random)
{
    var trees = new Node[Trees];
    var weak = new WeakReference<Node>[Trees];
    int faults = 0;
    for (int round = -Trees; round < Rounds; round++)
    {
        int index = round < 0 ? round + Trees : random.Next(Trees);
        WeakReference<Node>? earlier = weak[index];
        weak[index] = new(trees[index] = new Node(Depth));
        notes.Add(trees[index], new Node(2));
        if (round < 0) continue;
        // The only reference to a subtree moves from one tree to another, of which marking may have passed either.
        (Node one, Node other) = (trees[random.Next(Trees)], trees[random.Next(Trees)]);
        (one.Left, other.Right) = (other.Right, one.Left);
        // A tree that was dropped is gone, or comes back whole.
        if (earlier!.TryGetTarget(out Node? revived)) (trees[index].Left, revived.Left) = (revived.Left, null);
        int checkedIndex = random.Next(Trees);
        bool isWhole = weak[checkedIndex].TryGetTarget(out Node? tree) && tree == trees[checkedIndex] && tree.Count() == (2 << Depth) - 1
            && notes.TryGetValue(tree, out Node? note) && note.Count() == 7;
        faults += isWhole ? 0 : 1;
    }
    return faults;
}

sealed class Node
{
    public Node? Left, Right;
    readonly long depth;

    public Node(int depth)
    {
        this.depth = depth;
        if (depth > 0) (Left, Right) = (new(depth - 1), new(depth - 1));
    }

    public int Count() => depth == 0 ? 1 : Left!.depth == depth - 1 && Right!.depth == depth - 1 ? 1 + Left.Count() + Right.Count() : 0;
}
