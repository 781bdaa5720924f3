// A trace that is recorded in many steps has each frame once and in order, and a filter sees it as far as its own frame.
// test always interp jit gc-stress: each tier is walked in its own way, and the walk allocates
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;

#nullable enable

static class Program
{
    const MethodImplOptions Kept = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

    static void Main()
    {
        foreach (int depth in new[] { 29, 30, 31, 32, 100 }) Show(() => Plain(depth, Fail));
        Show(() => Filters(2, () => Plain(40, () => Filters(1, Fail))));
        Show(() => Rethrows(3, () => Plain(40, Fail)));

        // Each throw of a captured exception starts from the trace that was captured.
        var captured = ExceptionDispatchInfo.Capture(Show(() => Plain(40, Fail))!);
        Show(() => Plain(2, captured.Throw));
        Show(() => Plain(5, captured.Throw));
    }

    [MethodImpl(Kept)] static void Fail() => throw new TimeoutException();

    [MethodImpl(Kept)]
    static void Plain(int depth, Action last)
    {
        if (depth == 1) last(); else Plain(depth - 1, last);
    }

    [MethodImpl(Kept)]
    static void Filters(int depth, Action last)
    {
        try { if (depth == 1) last(); else Filters(depth - 1, last); }
        catch (Exception error) when (Declines(error)) { }
    }

    [MethodImpl(Kept)]
    static void Rethrows(int depth, Action last)
    {
        try { if (depth == 1) last(); else Plain(1, () => Rethrows(depth - 1, last)); }
        catch (TimeoutException) { throw; }
    }

    static bool Declines(Exception error)
    {
        Console.WriteLine($"a filter sees {Describe(error)}");
        return false;
    }

    [MethodImpl(Kept)]
    static Exception? Show(Action action)
    {
        try { action(); }
        catch (TimeoutException error)
        {
            Console.WriteLine(Describe(error));
            return error;
        }
        return null;
    }

    /// <summary>Each run of frames of one of this program's named methods, with its length.</summary>
    static string Describe(Exception error)
    {
        string text = "", previous = "";
        int run = 0;
        foreach (StackFrame frame in new StackTrace(error).GetFrames())
        {
            string name = frame.GetMethod()!.Name;
            if (name is not (nameof(Fail) or nameof(Plain) or nameof(Filters) or nameof(Rethrows) or nameof(Show))) continue;
            if (name != previous && run > 0) (text, run) = ($"{text}{previous} x{run}, ", 0);
            (previous, run) = (name, run + 1);
        }
        return $"{text}{previous} x{run}";
    }
}
