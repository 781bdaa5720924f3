// What a program can ask about its surroundings: variables, clocks, entropy and the machine.

using System.Collections;
using System.Runtime.InteropServices;

namespace Cilica;

[Overrides(typeof(Environment))]
static class EnvironmentOverrides
{
    /// <summary>It stays null while there are none. A look-up needs no lock, but a change and a copy do.</summary>
    static Hashtable? variables;
    static volatile bool hasAskedHost;

    static Hashtable? Variables
    {
        get
        {
            if (!hasAskedHost && SystemService.IsPresent && SystemService.Variables(default) is > 0 and var length)
                ReadVariables((int)length);
            hasAskedHost = true;
            return variables;
        }
    }

    static void ReadVariables(int length)
    {
        char[] text = new char[length];
        SystemService.Variables(text);
        Hashtable table = [];
        foreach (string pair in new string(text).Split('\0'))
            if (pair.IndexOf('=') is > 0 and var split) table[pair[..split]] = pair[(split + 1)..];
        System.Threading.Interlocked.CompareExchange(ref variables, table, null);
    }

    public static string? GetEnvironmentVariableCore(string name) => Variables is { } all ? (string?)all[name] : null;

    public static string? GetEnvironmentVariableCore_NoArrayPool(string name) => GetEnvironmentVariableCore(name);

    public static IDictionary GetEnvironmentVariables()
    {
        if (Variables is not { } all) return new Hashtable();
        lock (all) return new Hashtable(all);
    }

    public static void SetEnvironmentVariableCore(string name, string? value)
    {
        if (Variables is null) System.Threading.Interlocked.CompareExchange(ref variables, new(), null);
        lock (variables!)
            if (value is null) variables.Remove(name); else variables[name] = value;
    }

    public static string[] GetCommandLineArgs() =>
        [Modules.Get(Native.MainModule()).ScopeName, .. Process.Arguments ?? []];

    public static int get_ExitCode() => Process.ExitCode;

    public static void set_ExitCode(int value) => Process.ExitCode = value;

    public static void Exit(int status)
    {
        Process.ExitCode = status;
        Native.Exit(Process.Finish());
    }

    public static void FailFast(
        ref System.Threading.StackCrawlMark caller, string? message, Exception? error, string? source)
    {
        string report = $"Process terminated. {source}\n{message}\n{Traces.Format(Native.CurrentTrace())}";
        Process.Abort(error is null ? report : $"{report}\n{error}");
    }

    public static string get_StackTrace() => Traces.Format(Native.CurrentTrace());

    public static int GetProcessId() => 1;

    public static string? GetProcessPath() =>
        Assembly.GetEntryAssembly()?.Location is { Length: > 0 } path ? path : null;

    public static int GetSystemPageSize() => 4096;

    public static long get_WorkingSet() =>
        Native.HeapFigure(HeapFigure.Committed) + Native.HeapFigure(HeapFigure.TypesAndCode);

    public static OperatingSystem GetOSVersion() => new(PlatformID.Other, new Version(0, 0, 0, 0));
}

[Overrides(typeof(RuntimeInformation))]
static class RuntimeInformationOverrides
{
    public static Architecture get_ProcessArchitecture() => Architecture.Arm64;
    public static Architecture get_OSArchitecture() => Architecture.Arm64;
    public static string get_OSDescription() => "Cilica";
}

[Overrides(typeof(Interop.Sys))]
static unsafe class ClockAndEntropyOverrides
{
    public static long GetTimestamp() => Native.MonotonicNanoseconds();

    public static long GetLowResolutionTimestamp() => Native.MonotonicNanoseconds() / 1_000_000;

    /// <summary>A machine with no calendar starts at 1970, as Linux does on one.</summary>
    public static long GetSystemTimeAsTicks() =>
        (Native.UtcNanoseconds() is >= 0 and var now ? now : Native.MonotonicNanoseconds()) / 100;

    public static void GetNonCryptographicallySecureRandomBytes(byte* buffer, int length) =>
        Native.FillRandom(buffer, length);

    /// <summary>In the core library only <see cref="Guid"/> asks for these.</summary>
    public static int GetCryptographicallySecureRandomBytes(byte* buffer, int length)
    {
        Native.FillRandom(buffer, length);
        return 0;
    }
}
