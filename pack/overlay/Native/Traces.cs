// Stack traces. A trace is an array of pairs: a method and an IL offset.

using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilica;

static partial class Native
{
    /// <summary><c>Type.Method(parameters)</c>, as a stack trace shows it.</summary>
    [MethodImpl(InternalCall)] public static extern string DescribeFrame(nint method, int ilOffset);
    /// <summary>The source file and line, if the image has the method's symbols.</summary>
    [MethodImpl(InternalCall)] public static extern string? LocateSource(nint method, int ilOffset, out int line);
    /// <summary>From now on, each throw calls <see cref="Hooks.FirstChance"/>.</summary>
    [MethodImpl(InternalCall)] public static extern void ReportFirstChances();
    /// <summary>The calling thread's frames, innermost first.</summary>
    [MethodImpl(InternalCall)] public static extern nint[] CurrentTrace();
    /// <summary>Whether the calling thread may go this much deeper. If so, its stack has the memory.</summary>
    [MethodImpl(InternalCall)] public static extern bool HasStackRoom(int bytes);
}
