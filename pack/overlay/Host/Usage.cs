// What the program has used of the processor and of the compiler.

extern alias System_Diagnostics_DiagnosticSource;

using System.Runtime;
using Metrics = System_Diagnostics_DiagnosticSource::System.Diagnostics.Metrics;

namespace Cilica;

[Overrides(typeof(JitInfo))]
static class JitInfoOverrides
{
    public static long GetCompiledMethodCount(bool currentThread) => Native.JitFigure(JitFigure.Methods, currentThread);
    public static long GetCompiledILBytes(bool currentThread) => Native.JitFigure(JitFigure.IlBytes, currentThread);

    public static long GetCompilationTimeInTicks(bool currentThread) =>
        Native.JitFigure(JitFigure.Nanoseconds, currentThread) / TimeSpan.NanosecondsPerTick;
}

[Overrides(typeof(Environment))]
[Overrides(typeof(AppDomain))]
static class CpuUsageOverrides
{
    public static TimeSpan get_MonitoringTotalProcessorTime(AppDomain self) => Environment.CpuUsage.UserTime;

    /// <summary>The program and the kernel run in one mode, so all of it counts as user time.</summary>
    public static Environment.ProcessCpuUsage get_CpuUsage() =>
        Native.CpuNanoseconds() is >= 0 and var used
            ? new() { UserTime = new(used / TimeSpan.NanosecondsPerTick) }
            : throw Unsupported.Because("The platform keeps no count of CPU time.");
}

[Overrides(typeof(Metrics.RuntimeMetrics))]
static class RuntimeMetricsOverrides
{
    /// <summary>
    /// Without a count there is no measurement, so that the meter's other instruments can still be read.
    /// </summary>
    public static IEnumerable<Metrics.Measurement<double>> GetCpuTime()
    {
        if (Native.CpuNanoseconds() < 0) yield break;
        Environment.ProcessCpuUsage usage = Environment.CpuUsage;
        yield return new(usage.UserTime.TotalSeconds, new KeyValuePair<string, object?>("cpu.mode", "user"));
        yield return new(usage.PrivilegedTime.TotalSeconds, new KeyValuePair<string, object?>("cpu.mode", "system"));
    }
}
