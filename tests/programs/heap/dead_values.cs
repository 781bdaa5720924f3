// A value that will not be read again keeps nothing alive. Each case lets go of a chain's first node in its own way, and
// then grows the chain to three times the heap.
// test options: -X gc.heap_limit=4m -X jit.loop_threshold=200
// test always interp jit aot-only: each has its own maps of live values
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

Action[] cases =
[
    Cases.Local, Cases.Argument, Cases.StackArguments, Cases.StructLocal, Cases.StructResult, Cases.StructArgument,
    Cases.Spilled, Cases.InlinedEnumerator, Cases.Handler, Cases.Caught, Cases.AfterDeoptimizing, Cases.Waiters,
    Cases.Neighbours,
];
for (int i = 0; i < cases.Length; i++)
{
    cases[i]();
    Console.WriteLine($"case {i} kept nothing");
}

class Node
{
    public Node? Next;
    public byte[] Data = new byte[8000];
}

record struct Triple(Node First, long Second, long Third);

class Step
{
    public virtual int By() => 1;
}

class LongStep : Step
{
    public override int By() => 2;
}

static class Cases
{
    const int Length = 1500;
    static Node tail = new();
    static int seen;

    [MethodImpl(NoInlining)] static Node Head() => tail;
    [MethodImpl(NoInlining)] static Triple MakeTriple() => new() { First = tail, Second = 1, Third = 2 };
    [MethodImpl(NoInlining)] static void Use(Node node) => seen += node.Data.Length;
    [MethodImpl(NoInlining)] static void Use(Triple triple) => seen += (int)triple.Third;

    [MethodImpl(NoInlining)]
    static void Grow()
    {
        for (int i = 0; i < Length; i++)
            tail = tail.Next = new Node();
    }

    public static void Local()
    {
        Node head = Head();
        Use(head);
        Use(head);
        Grow();
        seen++;
    }

    public static void Argument()
    {
        Extend(Head());
        seen++;
    }

    [MethodImpl(NoInlining)]
    static void Extend(Node node)
    {
        for (int i = 0; i < Length; i++)
            tail = node = node.Next = new Node();
    }

    public static void StackArguments()
    {
        TakeMany(1, 2, 3, 4, 5, 6, 7, 8, Head());
        seen++;
    }

    [MethodImpl(NoInlining)]
    static void TakeMany(int a, int b, int c, int d, int e, int f, int g, int h, Node node)
    {
        Use(node);
        Grow();
        seen += a + b + c + d + e + f + g + h;
    }

    public static void StructLocal()
    {
        (Node, Node, Node) nodes = default;
        nodes.Item1 = nodes.Item2 = nodes.Item3 = Head();
        Use(nodes.Item1);
        Use(nodes.Item3);
        Grow();
        seen++;
    }

    public static void StructResult()
    {
        Use(MakeTriple());
        Grow();
        Use(MakeTriple());
    }

    public static void StructArgument()
    {
        TakeTriple(MakeTriple());
        seen++;
    }

    [MethodImpl(NoInlining)]
    static void TakeTriple(Triple triple)
    {
        Use(triple);
        Grow();
        seen++;
    }

    public static void Spilled()
    {
        Node a = Head(), b = Head(), c = Head(), d = Head(), e = Head(), f = Head();
        Node g = Head(), h = Head(), i = Head(), j = Head(), k = Head(), l = Head();
        Use(a); Use(b); Use(c); Use(d); Use(e); Use(f); Use(g); Use(h); Use(i); Use(j); Use(k); Use(l);
        Grow();
        seen++;
    }

    public static void InlinedEnumerator()
    {
        Visit();
        Grow();
        seen++;
    }

    [MethodImpl(AggressiveInlining)]
    static void Visit()
    {
        Triple triple = MakeTriple();
        Touch(ref triple);
    }

    [MethodImpl(NoInlining)] static void Touch(ref Triple triple) => triple.Second++;

    public static void Handler()
    {
        Node head = Head();
        try { Use(head); }
        finally { Use(head); }
        Grow();
        seen++;
    }

    public static void Caught()
    {
        try { throw new InvalidOperationException { Data = { ["head"] = Head() } }; }
        catch (InvalidOperationException) { seen++; }
        Grow();
        seen++;
    }

    public static void AfterDeoptimizing()
    {
        Node node = Head();
        var step = new Step();
        for (int i = 0; i < 2 * Length; i += step.By())
        {
            tail = node = node.Next = new Node();
            if (i == Length / 2) step = new LongStep();
        }
    }

    // A reference to an object is also a pointer to the end of the one before.
    public static void Neighbours()
    {
        Drop(new Node[] { Head() });
        var afterArray = new Step();
        Drop(new StrongBox<Node>(Head()));
        var afterObject = new Step();
        Grow();
        Drop(afterArray);
        Drop(afterObject);
    }

    [MethodImpl(NoInlining)] static void Drop(object value) => seen++;

    // One thread sleeps, one waits for a lock's pulse, one spins, and the pool's is idle.
    public static void Waiters()
    {
        object gate = new();
        bool isOver = false;
        using var started = new CountdownEvent(4);
        Action[] waits =
        [
            () => Thread.Sleep(Timeout.Infinite),
            () => { lock (gate) Monitor.Wait(gate); },
            () => { while (!Volatile.Read(ref isOver)) Thread.Yield(); },
        ];
        foreach (Action wait in waits)
            new Thread(() => { Local(Head()); started.Signal(); wait(); }) { IsBackground = true }.Start();
        ThreadPool.QueueUserWorkItem(_ => { Local(Head()); started.Signal(); });
        started.Wait();
        Grow();
        Volatile.Write(ref isOver, true);

        static void Local(Node node) { Use(node); Use(node); }
    }
}
