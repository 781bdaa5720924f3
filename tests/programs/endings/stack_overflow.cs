// Runaway recursion ends the program, and no handler sees it.
// test status: 134
// test stderr: Stack overflow
// test stderr: at Runaway.Ping(Int32
// test stderr: at Runaway.Pong(Int32
// test skip gc-stress jit-gc-stress all-stress aot-only-gc-stress: it may end before the first collection
// test always interp jit: each tier checks the stack in its own way
using System.Runtime.CompilerServices;

static class Runaway
{
    static void Main()
    {
        Console.WriteLine("descending");
        try
        {
            Console.WriteLine(Ping(0));
        }
        catch (Exception)
        {
            Console.WriteLine("caught");
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Ping(int depth) => Pong(depth + 1) ^ depth;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Pong(int depth) => Ping(depth + 1) ^ depth;
}
