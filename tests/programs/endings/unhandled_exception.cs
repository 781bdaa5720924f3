// An exception that nothing catches prints its type, message, inner exception and trace.
// test status: 134
// test stderr: Unhandled exception. System.InvalidOperationException: the valve is stuck
// test stderr:  ---> System.TimeoutException: no answer
// test stderr:    at Valve.Open(Int32 percent)
// test stderr:    at Valve.Main()
// test always interp jit: each tier builds its own part of a trace
using System.Runtime.CompilerServices;

static class Valve
{
    static void Main()
    {
        Console.WriteLine("opening");
        Open(50);
        Console.WriteLine("open");
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Open(int percent) => throw new InvalidOperationException("the valve is stuck", new TimeoutException("no answer"));
}
