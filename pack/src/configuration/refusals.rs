//! The properties that CoreCLR itself would act on, or whose reader the overlay replaces.

use Honoured::*;

#[derive(Clone, Copy)]
enum Honoured {
    Always,
    /// As a switch with this value, which is how Cilica behaves anyway.
    If(bool),
    Never,
}

const NO_CULTURES: &str = "only the invariant culture exists";
const NO_HOOKS: &str = "start-up hooks are not run";
const OWN_COLLECTOR: &str = "Cilica has its own collector, which the `-X gc.*` options control";
const OWN_TIERS: &str = "Cilica has its own tiers, which `--mode` and the `-X jit.*` options control";

/// The first entry that matches decides. One that ends in `*` matches every name that starts so.
const PROPERTIES: &[(&str, Honoured, &str)] = &[
    ("STARTUP_HOOKS", Never, NO_HOOKS),
    ("Switch.System.Diagnostics.StackTrace.ShowILOffsets", If(false), "stack traces show no IL offsets"),
    (
        "Switch.System.Reflection.ForceEmitInvoke",
        If(false),
        "reflection emits code only for a method that it calls often",
    ),
    ("System.Diagnostics.Debugger.IsSupported", If(false), "the class library gives a debugger no help"),
    ("System.Diagnostics.Tracing.EventSource.IsSupported", If(false), "events are off"),
    ("System.GC.Concurrent", If(false), OWN_COLLECTOR),
    ("System.GC.HeapHardLimit*", Never, "limit the heap with `-X gc.heap_limit=SIZE`"),
    ("System.GC.RetainVM", If(false), OWN_COLLECTOR),
    ("System.GC.Server", If(false), OWN_COLLECTOR),
    ("System.GC.*", Never, OWN_COLLECTOR),
    ("System.Globalization.AppLocalIcu", Never, NO_CULTURES),
    ("System.Globalization.Invariant", If(true), NO_CULTURES),
    ("System.Globalization.UseNls", If(false), NO_CULTURES),
    ("System.Reflection.Metadata.MetadataUpdater.IsSupported", If(false), "there is no hot reload"),
    ("System.Runtime.InteropServices.BuiltInComInterop.IsSupported", If(false), "there is no COM"),
    ("System.Runtime.Tiered*", Never, OWN_TIERS),
    ("System.StartupHookProvider.IsSupported", If(false), NO_HOOKS),
    ("System.Threading.DefaultStackSize", Never, "limit stacks with `-X threads.stack_limit=SIZE`"),
    ("System.Threading.ThreadPool.MaxThreads", Always, ""),
    ("System.Threading.ThreadPool.MinThreads", Always, ""),
    ("System.Threading.ThreadPool.UseWindowsThreadPool", Always, ""),
    ("System.Threading.ThreadPool.*", Never, "Cilica's thread pool takes only a minimum and a maximum"),
];

/// Why a property has no effect, if so. `switch` is its value, if that is `true` or `false`.
pub fn reason(name: &str, switch: Option<bool>) -> Option<&'static str> {
    let matches = |pattern: &str| pattern.strip_suffix('*').map_or(name == pattern, |start| name.starts_with(start));
    let &(_, honoured, reason) = PROPERTIES.iter().find(|entry| matches(entry.0))?;
    match honoured {
        Always => None,
        If(value) if switch == Some(value) => None,
        If(_) | Never => Some(reason),
    }
}
