// Stack traces. The runtime records one as pairs of a method and an IL offset, in an array that never changes.
// A pair with no method marks where an exception was captured and thrown again. An exception's trace grows without
// being copied: it may be an object[] of an earlier trace, the array that follows it, and the loaders of its methods.

using System.Diagnostics;
using System.Runtime.ExceptionServices;
using System.Text;

namespace Cilica;

static class Traces
{
    /// <summary>An exception's trace as one array. It is empty if the exception has not been thrown.</summary>
    public static nint[] Of(Exception error)
    {
        // Read once: another thread's throw may clear it, even just after the library has checked that there is one.
        object? trace = error._stackTrace, rest;
        int length = 0;
        for (rest = trace; rest is object[] pair; rest = pair[0]) length += ((nint[])pair[1]).Length;
        nint[] first = (nint[]?)rest ?? [];
        if (length == 0) return first;

        var whole = new nint[length += first.Length];
        for (rest = trace; rest is object[] pair; rest = pair[0])
        {
            var later = (nint[])pair[1];
            Array.Copy(later, 0, whole, length -= later.Length, later.Length);
        }
        Array.Copy(first, whole, first.Length);
        return whole;
    }

    /// <summary>The text that <see cref="StackTrace"/> would give, with far less reflection.</summary>
    public static string Format(nint[] trace)
    {
        var text = new StringBuilder();
        for (int i = 0; i < trace.Length; i += 2)
        {
            if (trace[i] == 0)
            {
                if (i > 0 && !IsStateMachineStep(trace[i - 2]))
                    text.Append(SR.Exception_EndStackTraceFromPreviousThrow).Append('\n');
            }
            else if (!IsHidden(trace[i]))
            {
                text.Append("   at ").Append(Describe(trace[i], (int)trace[i + 1])).Append('\n');
            }
        }
        return text.ToString(0, Math.Max(text.Length - 1, 0));
    }

    /// <summary>Frames of the overlay and of the runtime's stubs, which .NET would not have.</summary>
    public static bool IsPlumbing(nint method) =>
        Members.MethodRow(method) is var row && (row.IsNil ? !Members.IsDynamic(method) : row.Module == Modules.Overlay);

    /// <summary>
    /// The method that called into the core library, or one further out. It is 0 past the end of the stack.
    /// </summary>
    public static nint Caller(int skipped)
    {
        nint[] trace = Native.CurrentTrace();
        for (int i = 0; i < trace.Length; i += 2)
            if (!IsPlumbing(trace[i]) && Members.MethodRow(trace[i]).Module != Modules.CoreLibrary && skipped-- == 0)
                return trace[i];
        return 0;
    }

    static bool IsHidden(nint method)
    {
        if (IsPlumbing(method)) return true;
        Row row = Members.MethodRow(method);
        if (row.IsNil) return false;
        return (row[Column.MethodImplFlags] & (int)MethodImplAttributes.AggressiveInlining) != 0
            || row.HasAttribute("System.Diagnostics", nameof(StackTraceHiddenAttribute))
            || Native.MethodOwner(method).Definition().HasAttribute("System.Diagnostics",
                nameof(StackTraceHiddenAttribute));
    }

    static bool IsStateMachineStep(nint method) =>
        method != 0 && Native.MethodOwner(method).IsAssignable((RuntimeType)typeof(IAsyncStateMachine));

    /// <summary>A step of an async method or an iterator goes by the name of that method.</summary>
    static string Describe(nint method, int ilOffset)
    {
        string frame = Native.DescribeFrame(method, ilOffset);
        bool isStep = Members.MethodRow(method) is { IsNil: false } row
            && row.Holds(Column.MethodName, nameof(IAsyncStateMachine.MoveNext))
            && Native.MethodOwner(method).Definition().HasAttribute("System.Runtime.CompilerServices",
                nameof(CompilerGeneratedAttribute));
        return isStep ? DescribeStep(method, frame) : frame;
    }

    static string DescribeStep(nint method, string frame)
    {
        MethodBase source = Members.Reflect(Members.Typical(method));
        if (!StackTrace.TryResolveStateMachineMethod(ref source, out _)
            && source.MetadataToken == Native.MethodToken(method))
            return frame;
        string name = Native.DescribeFrame(source.MethodHandle.Value, -1),
        place = frame[(frame.IndexOf("()", StringComparison.Ordinal) + 2)..];
        return IsStateMachineStep(method) ? name + place : $"{name}+MoveNext(){place}";
    }
}

[Overrides(typeof(Exception))]
static class ExceptionOverrides
{
    public static bool IsImmutableAgileException(Exception error) => false;

    public static string GetStackTrace(Exception self) => Traces.Format(Traces.Of(self));

    public static MethodBase? GetExceptionMethodFromStackTrace(Exception self)
    {
        nint[] trace = Traces.Of(self);
        for (int i = 0; i < trace.Length; i += 2)
            if (trace[i] != 0 && !Traces.IsPlumbing(trace[i])) return Members.Reflect(Members.Typical(trace[i]));
        return null;
    }

    public static Exception.DispatchState CaptureDispatchState(Exception self) =>
        new(self._stackTrace, self._remoteStackTraceString, 0, null);
}

[Overrides(typeof(ExceptionDispatchInfo))]
static class ExceptionDispatchInfoOverrides
{
    public static void Throw(ExceptionDispatchInfo self)
    {
        Exception error = self._exception;
        error._stackTrace = self._dispatchState.StackTrace is { } trace ? new object[] { trace, new nint[2] } : null;
        error._stackTraceString = null;
        error._remoteStackTraceString = self._dispatchState.RemoteStackTrace;
        Intrinsics.Rethrow(error);
    }
}

[Overrides(typeof(StackFrameHelper))]
static class StackFrameHelperOverrides
{
    public static void InitializeSourceInfo(StackFrameHelper self, bool needsFiles, Exception? error)
    {
        nint[] trace = error is null ? Native.CurrentTrace() : Traces.Of(error);
        int capacity = trace.Length / 2, count = 0;
        self.dynamicMethods = error?._stackTrace;
        self.rgMethodHandle = new nint[capacity];
        self.rgiOffset = self.rgiILOffset = new int[capacity];
        self.rgiLastFrameFromForeignExceptionStackTrace = new bool[capacity];
        (self.rgFilename, self.rgiLineNumber, self.rgiColumnNumber) =
            (new string?[capacity], new int[capacity], new int[capacity]);
        for (int i = 0; i < trace.Length; i += 2)
        {
            if (trace[i] == 0 && count > 0) self.rgiLastFrameFromForeignExceptionStackTrace[count - 1] = true;
            if (trace[i] == 0 || Traces.IsPlumbing(trace[i])) continue;
            self.rgMethodHandle[count] = trace[i];
            if (needsFiles)
                self.rgFilename[count] =
                    Native.LocateSource(trace[i], (int)trace[i + 1], out self.rgiLineNumber[count]);
            self.rgiILOffset[count++] = (int)trace[i + 1];
        }
        self.iFrameCount = count;
    }
}

[Overrides(typeof(AppDomain))]
static class FirstChanceOverrides
{
    public static void add_FirstChanceException(AppDomain self, EventHandler<FirstChanceExceptionEventArgs>? handler)
    {
        lock (self) Handlers += handler;
        Native.ReportFirstChances();
    }

    public static void remove_FirstChanceException(AppDomain self, EventHandler<FirstChanceExceptionEventArgs>? handler)
    {
        lock (self) Handlers -= handler;
    }

    internal static EventHandler<FirstChanceExceptionEventArgs>? Handlers;
}
