namespace Cilica;

/// <summary>Functions of the runtime, bound by name. Only primitives, pointers, refs and object references cross.</summary>
static unsafe partial class Native
{
    /// <summary>Writes as UTF-8 to stream 0 (output) or 1 (error).</summary>
    [MethodImpl(MethodImplOptions.InternalCall)] public static extern void WriteText(int stream, ref char text, int length, bool endLine);
    /// <summary>Ends the program at once: no handler runs.</summary>
    [MethodImpl(MethodImplOptions.InternalCall)] public static extern void Exit(int status);
    /// <summary><c>Type.Method(parameters)</c>, as a stack trace shows it.</summary>
    [MethodImpl(MethodImplOptions.InternalCall)] public static extern string DescribeFrame(nint method, int ilOffset);
    /// <summary>An array of any rank. Lower bounds may be null.</summary>
    [MethodImpl(MethodImplOptions.InternalCall)] public static extern Array NewArray(nint arrayType, int* lengths, int* lowerBounds);
    /// <summary>Fills in a delegate as its constructor does.</summary>
    [MethodImpl(MethodImplOptions.InternalCall)] public static extern void BindDelegate(Delegate self, object? target, nint method);
}
