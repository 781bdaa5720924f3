// Finalizers free 100 KB of native memory each, and one object is live at a time.
// test options: -X gc.heap_limit=32m
// test always jit: the program outruns the finalizer thread
using System.Runtime.InteropServices;

class Buffer
{
    const int Size = 100_000;
    static object? last;
    readonly nint memory = Marshal.AllocHGlobal(Size);

    Buffer() => GC.AddMemoryPressure(Size);

    ~Buffer()
    {
        Marshal.FreeHGlobal(memory);
        GC.RemoveMemoryPressure(Size);
    }

    static void Main()
    {
        for (int i = 0; i < 2000; i++)
            last = new Buffer();
        Console.WriteLine("ok");
    }
}
