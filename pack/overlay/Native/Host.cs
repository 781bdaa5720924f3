// The console, clocks, entropy and the program's configuration.

using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilica;

/// <summary>
/// Functions of the runtime, bound by name. Only primitives, pointers, refs and object references cross.
/// </summary>
static unsafe partial class Native
{
    /// <summary>Writes as UTF-8 to stream 0 (output) or 1 (error).</summary>
    [MethodImpl(InternalCall)] public static extern void WriteText(int stream, ref char text, int length, bool endLine);
    [MethodImpl(InternalCall)] public static extern void WriteBytes(int stream, ref byte bytes, int length);
    /// <summary>Waits for input, and gives 0 at its end.</summary>
    [MethodImpl(InternalCall)] public static extern int ReadBytes(ref byte buffer, int length);
    /// <summary>Ends the program at once: no handler runs.</summary>
    [MethodImpl(InternalCall)] public static extern void Exit(int status);
    [MethodImpl(InternalCall)] public static extern long MonotonicNanoseconds();
    /// <summary>Since 1970, or negative if the machine does not know the date.</summary>
    [MethodImpl(InternalCall)] public static extern long UtcNanoseconds();
    /// <summary>What the program's threads have used, or negative if the machine keeps no count.</summary>
    [MethodImpl(InternalCall)] public static extern long CpuNanoseconds();
    [MethodImpl(InternalCall)] public static extern long JitFigure(JitFigure which, bool isOfThisThread);
    [MethodImpl(InternalCall)] public static extern void FillRandom(byte* buffer, int length);
    /// <summary>The image's section of properties, which may be empty.</summary>
    [MethodImpl(InternalCall)] public static extern byte* Configuration(out int length);
}
