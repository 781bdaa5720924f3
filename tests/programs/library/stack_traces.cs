// The frames that a trace shows, across rethrows, iterators, async methods and the library's hidden helpers.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Threading.Tasks;

static class Program
{
    const MethodImplOptions Kept = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

    static void Main()
    {
        Exception first = Show(Plain);
        Console.WriteLine($"{first.TargetSite} {first.Source == typeof(Program).Assembly.GetName().Name} {new StackTrace(first).GetFrame(1).GetMethod().Name}");
        Show(Captured);
        Show(Iterates);
        Show(Waits);
        Console.WriteLine(new Exception().StackTrace is null);
        Where();
        AppDomain.CurrentDomain.FirstChanceException += (_, raised) => Console.WriteLine($"first chance: {raised.Exception.GetType().Name}");
        try { Plain(); }
        catch (InvalidOperationException error) { Console.WriteLine($"caught from line {new StackTrace(error, fNeedFileInfo: true).GetFrame(0).GetFileLineNumber()}"); }
    }

    [MethodImpl(Kept)]
    static Exception Show(Action action)
    {
        try { action(); }
        catch (Exception error)
        {
            foreach (string line in error.StackTrace.Split('\n')) Console.WriteLine(line.Split(" in ")[0]);
            Console.WriteLine();
            return error;
        }
        return null;
    }

    [MethodImpl(Kept)] static void Plain() => Nested<int>.Fail("text", [], out _);
    [MethodImpl(Kept), StackTraceHidden] static void Hidden() => Plain();

    [MethodImpl(Kept)]
    static void Captured()
    {
        ExceptionDispatchInfo captured = null;
        try { Hidden(); }
        catch (Exception error) { captured = ExceptionDispatchInfo.Capture(error); }
        captured.Throw();
    }

    static IEnumerable<int> Numbers(int count) { yield return count; Plain(); }
    [MethodImpl(Kept)] static void Iterates() { foreach (int _ in Numbers(1)) { } }

    static async Task Inner(int depth) { await Task.CompletedTask; Plain(); }
    static async Task Outer() => await Inner(1);
    [MethodImpl(Kept)] static void Waits() => Outer().GetAwaiter().GetResult();

    [MethodImpl(Kept)]
    static void Where() => Console.WriteLine($"{new StackFrame().GetMethod().Name} {string.Join('<', new StackTrace().GetFrames().Select(frame => frame.GetMethod().Name))}");

    class Nested<T>
    {
        [MethodImpl(Kept)] public static void Fail<TOther>(TOther other, List<T>[] lists, out int count) => throw new InvalidOperationException();
    }
}
