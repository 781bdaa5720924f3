// Feature switches. Lowering folds a getter that returns a constant, so the code behind it is never loaded.

using System.Diagnostics;
using System.Diagnostics.CodeAnalysis;
using System.Globalization;

namespace Cilica;

static class FeatureSwitches
{
    // `pack` binds the getter of each switch that the program's configuration sets, here or in the library, to one of
    // these.
    public static bool On() => true;
    public static bool Off() => false;

    [FeatureSwitchDefinition("System.Runtime.CompilerServices.RuntimeFeature.IsDynamicCodeSupported")]
    public static bool IsDynamicCodeSupported => Native.HasDynamicCode();

    [FeatureSwitchDefinition("System.Runtime.CompilerServices.RuntimeFeature.IsDynamicCodeSupported")]
    public static bool IsDynamicCodeCompiled => Native.CompilesDynamicCode();

    [FeatureSwitchDefinition("Switch.System.Reflection.ForceInterpretedInvoke")]
    public static bool ForceInterpretedInvoke => false;

    [FeatureSwitchDefinition("System.Globalization.PredefinedCulturesOnly")]
    public static bool PredefinedCulturesOnly => true;

    [FeatureSwitchDefinition("System.Resources.UseSystemResourceKeys")]
    public static bool UseSystemResourceKeys => false;

    [FeatureSwitchDefinition("System.TimeZoneInfo.Invariant")]
    public static bool InvariantTimeZone => false;
}

[Overrides(typeof(GlobalizationMode))]
static class GlobalizationSwitches
{
    public static bool get_Invariant() => true;
    public static bool get_InvariantNoLoad() => true;
    public static bool get_PredefinedCulturesOnly() => FeatureSwitches.PredefinedCulturesOnly;
}

[Overrides(typeof(RuntimeFeature))]
static class RuntimeFeatureSwitches
{
    public static bool get_IsDynamicCodeSupported() => FeatureSwitches.IsDynamicCodeSupported;
    public static bool get_IsDynamicCodeCompiled() => FeatureSwitches.IsDynamicCodeCompiled;
}

[Overrides(typeof(LocalAppContextSwitches))]
static class InvokeSwitches
{
    public static bool get_ForceInterpretedInvoke() => FeatureSwitches.ForceInterpretedInvoke;
    public static bool get_ForceEmitInvoke() => false;
}

[Overrides(typeof(System.Reflection.Metadata.MetadataUpdater))]
static class HotReloadSwitches
{
    public static bool get_IsSupported() => false;
}

/// <summary>A debugger can attach, but the program cannot start one or log to it.</summary>
[Overrides(typeof(Debugger))]
static class DebuggerSwitches
{
    public static bool get_IsAttached() => Native.IsDebuggerAttached();
    public static bool IsLogging() => false;
    public static bool Launch() => false;
    public static void Break() => Native.StopInDebugger(null);
    public static void Log(int level, string? category, string? message) { }
    public static void NotifyOfCrossThreadDependency() { }
}
