//! The overlay's methods that the runtime calls.

use super::calls::{invoke, invoke_across};
use crate::stack::Activation;
use crate::state::Thread;
use crate::support::{FromBits, Outcome, Represents, ToBits};
use cilica_base::OnceRef;
use cilica_interface::hooks::SIGNATURES;
use cilica_interface::{Declared, Function};
use cilica_types::{Loaded, Method, MethodData};
use core::sync::atomic::{AtomicBool, AtomicUsize};

const NAMES: [&str; SIGNATURES.len()] = {
    let (mut names, mut index) = ([""; _], 0);
    while index < names.len() {
        names[index] = SIGNATURES[index].name;
        index += 1;
    }
    names
};

/// A tuple of values that fit a hook's `Parameters`.
pub(crate) trait HookArguments<Parameters> {
    fn words(self) -> impl AsRef<[u64]>;
}

macro_rules! tuples {
    ($(($($value:ident $type:ident $declared:ident),*))*) => {$(
        impl<$($declared, $type: Represents<$declared> + ToBits),*> HookArguments<($(Declared<$declared>,)*)> for ($($type,)*) {
            #[inline]
            fn words(self) -> impl AsRef<[u64]> {
                let ($($value,)*) = self;
                [$($value.to_bits()),*]
            }
        }
    )*};
}

tuples! { () (a A X) (a A X, b B Y) (a A X, b B Y, c C Z) }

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

fn hook_method(thread: &Thread, index: usize) -> Loaded<Method> {
    thread.vm.hooks.methods[index].get_or_try(|| {
        let hooks = thread.vm.universe.overlay()?.find_definition("Cilica", "Hooks")?.ty()?;
        hooks.find_method(NAMES[index], None)
    })
}

/// `H` is one of `cilica_interface::hooks`.
#[inline]
pub(crate) fn call_hook<H: Function, R>(
    thread: &Thread,
    _: H,
    arguments: impl HookArguments<H::Parameters>,
) -> Outcome<R>
where
    R: Represents<H::Result> + FromBits,
{
    let method = hook_method(thread, H::INDEX)?;
    // SAFETY: the arguments and `R` fit the declaration, from which the method was compiled. No hook returns a struct.
    unsafe { invoke(thread, method, arguments.words().as_ref(), core::ptr::null_mut()).map(|bits| R::from_bits(bits)) }
}

/// Calls one of the hooks that are a thread's whole life. Only its last argument may be a reference.
#[inline]
pub(crate) fn enter_hook<H: Function>(
    thread: &Thread,
    _: H,
    arguments: impl HookArguments<H::Parameters>,
) -> Outcome<u64> {
    enter(thread, hook_method(thread, H::INDEX)?, arguments.words().as_ref())
}

fn enter(thread: &Thread, hook: Method, arguments: &[u64]) -> Outcome<u64> {
    let entry = Activation::Entry(arguments.last().map_or(0, |&last| last as usize));
    // SAFETY: `enter_hook` has checked the arguments, and the code that starts a thread keeps no reference of its own.
    unsafe { invoke_across(thread, entry, hook, arguments, core::ptr::null_mut()) }
}
