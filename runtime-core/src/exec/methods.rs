//! What runs when a method is called.

use super::questions::retry_with_answers;
use crate::gc;
use crate::seam::{self, FrameMap, Import, MethodTier, Native, Point, Threaded};
use crate::state::{Thread, Vm};
use crate::support::Outcome;
use cilica_base::OnceRef;
use cilica_lower::{Code, Count};
use cilica_types::{Fault, Loaded, Method};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// Methods of no more operations than this do not make a program large.
const TRIVIAL_SIZE: usize = 2;

#[derive(Clone, Copy)]
pub(crate) enum Body {
    Code(&'static Code),
    Native(&'static Native),
    Host(&'static Import),
}

/// What the runtime adds to a method once it is called or compiled.
pub(crate) struct MethodState {
    pub body: Body,
    /// Calls that found no machine code.
    pub calls: Count,
    /// The interpreter's entries into it, until it has threaded code.
    pub entries: Count,
    pub threaded: OnceRef<Threaded>,
    #[cfg_attr(not(compiled_code), expect(dead_code))]
    pub tier: MethodTier,
    /// Worked out when a collection first finds the method interpreted.
    pub frame_map: OnceRef<FrameMap>,
    /// One for each operation, once a debugger has watched the method.
    pub statement_points: OnceRef<&'static [Point]>,
}

impl MethodState {
    #[inline]
    pub fn of(method: Method) -> Option<&'static Self> {
        // SAFETY: only `prepare` sets the pointer, to memory of the method's loader.
        unsafe { method.state.load(Acquire).cast::<Self>().as_ref() }
    }
}

/// Lowers or binds the method if that has not been done.
#[inline]
pub(crate) fn method_state(vm: &Vm, method: Method) -> Loaded<&'static MethodState> {
    MethodState::of(method).map_or_else(|| prepare(vm, method), Ok)
}

#[inline(never)]
fn prepare(vm: &Vm, method: Method) -> Loaded<&'static MethodState> {
    let body = if cilica_lower::is_native(method) {
        let missing =
            || vm.universe.error(Fault::EntryPointNotFound, format_args!("The runtime has no native '{method}'."));
        let native = seam::find_native(method.name).ok_or_else(missing)?;
        native.leaf.inspect(|leaf| method.entry.store(leaf.0 as usize, Release));
        Body::Native(native)
    } else if cilica_lower::is_import(method) {
        Body::Host(method.loader.memory.alloc(Import::default())?)
    } else {
        let code = cilica_lower::lower(method)?;
        vm.counters.lower_methods.increment();
        vm.permanent_methods.fetch_add((code.size() > TRIVIAL_SIZE && !method.loader.is_collectible()).into(), Relaxed);
        log!(trace, "lowered {}", method);
        if let Some(filter) = &vm.options.lower_dump
            && filter.matches(vm.memory.scratch().format(format_args!("{}", method.owner))?, method.name)
        {
            vm.report(format_args!("{code}"));
        }
        Body::Code(code)
    };
    let state = method.loader.memory.alloc(MethodState {
        body,
        calls: Count::default(),
        entries: Count::default(),
        threaded: OnceRef::new(),
        tier: MethodTier::default(),
        frame_map: OnceRef::new(),
        statement_points: OnceRef::new(),
    })?;
    // A thread that loses a race goes on with the winner's.
    let _ = method.state.compare_exchange(core::ptr::null_mut(), core::ptr::from_mut(state).cast(), AcqRel, Acquire);
    method_state(vm, method)
}

/// As [`method_state`], at a safepoint, where garbage can give way to a method that needs the memory, and where the
/// program can be asked for what is missing.
#[inline]
pub(crate) fn method_state_at_safepoint(thread: &Thread, method: Method) -> Outcome<&'static MethodState> {
    MethodState::of(method).map_or_else(|| prepare_at_safepoint(thread, method), Ok)
}

#[inline(never)]
fn prepare_at_safepoint(thread: &Thread, method: Method) -> Outcome<&'static MethodState> {
    gc::restore_margin(thread);
    let mut attempt = || Ok(prepare(thread.vm, method)?);
    attempt().or_else(|abrupt| retry_with_answers(thread, abrupt, &mut attempt))
}
