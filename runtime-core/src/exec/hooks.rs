//! The overlay's methods that the runtime calls.

use super::calls::{invoke, invoke_across};
use crate::stack::Activation;
use crate::state::Thread;
use crate::support::Outcome;
use cilica_base::OnceRef;
use cilica_types::{Loaded, Method, MethodData};
use core::sync::atomic::{AtomicBool, AtomicUsize};

macro_rules! hooks {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Each is the static method of `Cilica.Hooks` with its name.
        #[derive(Clone, Copy)]
        pub(crate) enum Hook {
            $($(#[$doc])* $name,)*
        }

        const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

hooks! {
    /// (entry point, shape, arguments) -> status
    RunMain,
    /// (fault, detail) -> exception
    CreateFault,
    /// (type name, inner exception) -> exception
    WrapTypeInitializer,
    /// (object) -> exception
    WrapThrown,
    /// (exception)
    FirstChance,
    /// (exception, 1 for its message, 2 for its inner exceptions, 3 for its trace) -> string
    DescribeException,
    /// (the word that `Native.StartThread` was given)
    RunThread,
    /// ()
    RunFinalizers,
}

/// What has been found by name so far.
pub(crate) struct Hooks {
    methods: [OnceRef<MethodData>; NAMES.len()],
    /// Of `Exception._stackTrace`.
    pub trace_offset: AtomicUsize,
    /// The program has subscribed to `AppDomain.FirstChanceException`.
    pub reports_first_chances: AtomicBool,
}

impl Default for Hooks {
    fn default() -> Self {
        Self {
            methods: [const { OnceRef::new() }; NAMES.len()],
            trace_offset: AtomicUsize::new(0),
            reports_first_chances: AtomicBool::new(false),
        }
    }
}

fn hook_method(thread: &Thread, hook: Hook) -> Loaded<Method> {
    thread.vm.hooks.methods[hook as usize].get_or_try(|| {
        let hooks = thread.vm.universe.overlay()?.find_definition("Cilica", "Hooks")?.ty()?;
        hooks.find_method(NAMES[hook as usize], None)
    })
}

pub(crate) fn call_hook(thread: &Thread, hook: Hook, arguments: &[u64]) -> Outcome<u64> {
    // SAFETY: each hook's callers pass what its declaration above lists, and none returns a struct.
    unsafe { invoke(thread, hook_method(thread, hook)?, arguments, core::ptr::null_mut()) }
}

/// Calls one of the hooks that are a thread's whole life. Only its last argument may be a reference.
pub(crate) fn enter_hook(thread: &Thread, hook: Hook, arguments: &[u64]) -> Outcome<u64> {
    let entry = Activation::Entry(arguments.last().map_or(0, |&last| last as usize));
    // SAFETY: as above, and the code that starts a thread keeps no reference of its own.
    unsafe { invoke_across(thread, entry, hook_method(thread, hook)?, arguments, core::ptr::null_mut()) }
}
