// Objects and the collector.

using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilica;

static unsafe partial class Native
{
    /// <summary>A zeroed instance or box. No constructor runs, not even the static one.</summary>
    [MethodImpl(InternalCall)] public static extern object NewObject(nint type);
    /// <summary>An array of any rank. The lower bounds may be null.</summary>
    [MethodImpl(InternalCall)] public static extern Array NewArray(nint type, int* lengths, int* lowerBounds);
    [MethodImpl(InternalCall)] public static extern object Clone(object original);
    [MethodImpl(InternalCall)] public static extern string DecodeUtf8(byte* text, int length);
    /// <summary>The literal with this text. If there is none: null, or with <paramref name="add"/> a new one.</summary>
    [MethodImpl(InternalCall)] public static extern string? Intern(string text, bool add);
    [MethodImpl(InternalCall)] public static extern void MoveBytes(ref byte destination, ref byte source, nuint size);
    [MethodImpl(InternalCall)] public static extern void ZeroBytes(ref byte destination, nuint size);
    /// <summary>Moves whole words, any of which may be a reference.</summary>
    [MethodImpl(InternalCall)]
    public static extern void MoveReferences(ref byte destination, ref byte source, nuint size);

    [MethodImpl(InternalCall)] public static extern void Collect();
    [MethodImpl(InternalCall)] public static extern bool IsOld(object value);
    [MethodImpl(InternalCall)] public static extern long HeapFigure(HeapFigure which);
    /// <summary>
    /// A slot that holds the target in its first word and, for a dependent handle, the dependent in its second.
    /// </summary>
    [MethodImpl(InternalCall)] public static extern nint NewHandle(HandleKind kind, object? target, object? dependent);
    [MethodImpl(InternalCall)] public static extern void FreeHandle(nint handle);
    [MethodImpl(InternalCall)] public static extern void SetFinalizable(object value, bool finalizable);
    /// <summary>An unreachable object whose finalizer has yet to run.</summary>
    [MethodImpl(InternalCall)] public static extern object? NextToFinalize();
}
