// Feature switches. Lowering folds a getter that returns a constant, so the code behind it is never loaded.

using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Globalization;

namespace Cilica;

[Overrides(typeof(GlobalizationMode))]
static class GlobalizationSwitches
{
    public static bool get_Invariant() => true;
    public static bool get_InvariantNoLoad() => true;
    public static bool get_PredefinedCulturesOnly() => true;
}

[Overrides(typeof(TimeZoneInfo))]
static class TimeZoneSwitches
{
    public static bool get_Invariant() => true;
}

[Overrides(typeof(RuntimeFeature))]
static class RuntimeFeatureSwitches
{
    public static bool get_IsDynamicCodeSupported() => false;
    public static bool get_IsDynamicCodeCompiled() => false;
}

[Overrides(typeof(LocalAppContextSwitches))]
static class InvokeSwitches
{
    public static bool get_ForceInterpretedInvoke() => true;
    public static bool get_ForceEmitInvoke() => false;
}

[Overrides(typeof(System.Reflection.Metadata.MetadataUpdater))]
static class HotReloadSwitches
{
    public static bool get_IsSupported() => false;
}

[Overrides(typeof(EventSource))]
static class EventSourceSwitches
{
    public static bool get_IsSupported() => false;
    public static bool IsEnabled(EventSource self) => false;
    public static bool IsEnabled(EventSource self, EventLevel level, EventKeywords keywords) => false;

    public static bool IsEnabled(EventSource self, EventLevel level, EventKeywords keywords, EventChannel channel) =>
        false;
}

/// <summary>No managed debugger can attach.</summary>
[Overrides(typeof(Debugger))]
static class DebuggerSwitches
{
    public static bool get_IsAttached() => false;
    public static bool IsLogging() => false;
    public static bool Launch() => false;
    public static void Break() { }
    public static void Log(int level, string? category, string? message) { }
    public static void NotifyOfCrossThreadDependency() { }
}
