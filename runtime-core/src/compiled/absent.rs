//! What stands in for `compiled` where the runtime only interprets.

use crate::exec::MethodState;
use crate::gc::Callee;
use crate::stack::{InnermostFrame, ManagedFrame, Segment};
use crate::state::{Thread, Vm};
use crate::support::{Bank, Completion, Error, Invocation, Outcome, Unwind};
use crate::threads::Stopped;
use cilica_base::{MemStatTable, Mode, Options, Permanent, Platform};
use cilica_heap::Roots;
use cilica_lower::{Call, Count, Label, Reg};
use cilica_metadata::image::Image;
use cilica_types::{Class, Loader, Method};
use core::mem::MaybeUninit;
use core::ops::ControlFlow;

pub(crate) struct Jit;

#[derive(Default)]
pub(crate) struct MethodTier {}

pub(crate) struct ThreadTier;

pub(crate) enum Context {}

#[expect(dead_code, reason = "only compiled code takes a loop over")]
pub(crate) enum OsrOutcome {
    Finished(Completion),
    Continue(Label),
    Unwind(Unwind),
}

impl Jit {
    pub fn new(_: &'static dyn Platform, _: &Permanent, _: &Image<'static>, options: &Options) -> Result<Self, Error> {
        match options.mode {
            Mode::Aot | Mode::AotOnly => {
                Err(Error::unsupported("precompiled code needs AArch64 and the feature `aot`"))
            }
            _ => Ok(Self),
        }
    }

    pub fn table_address(&self) -> usize {
        0
    }

    pub fn is_available(&self) -> bool {
        false
    }

    pub fn precompiled_runs_alone(&self) -> Option<bool> {
        None
    }

    pub fn first_entry() -> usize {
        0
    }

    pub fn method_at(&self, _: usize) -> Option<Method> {
        None
    }

    pub fn statistics(&self) -> MemStatTable {
        MemStatTable::default()
    }

    pub fn set_buffer(&self, _: &'static mut [MaybeUninit<u8>]) {}

    pub fn report_at_exit(_: &Vm) {}
}

impl ThreadTier {
    pub fn new(_: &Vm) -> Self {
        Self
    }
}

#[inline]
pub(crate) fn is_precompiled(_: &Thread, _: Method) -> Result<bool, Unwind> {
    Ok(false)
}

#[inline]
pub(crate) fn code_to_profile(
    _: &Vm,
    _: Method,
    _: Method,
) -> Option<(&'static MethodState, &'static cilica_lower::Code)> {
    None
}

#[inline]
pub(crate) fn has_entry(_: Method) -> bool {
    false
}

#[inline]
pub(crate) fn has_machine_code(_: &Thread, _: Method, state: &'static MethodState) -> Result<bool, Unwind> {
    state.calls.set(0);
    Ok(false)
}

pub(crate) fn call_compiled(_: &Thread, invocation: &Invocation<'_>) -> Result<u64, Unwind> {
    unreachable!("{} has no machine code", invocation.method())
}

#[inline]
pub(crate) unsafe fn try_call_in_registers(
    _: &Thread,
    _: Method,
    _: &[Bank],
    _: &[u64],
    _: Bank,
) -> Option<Outcome<u64>> {
    None
}

#[inline]
pub(crate) unsafe fn try_call_from_frame(
    _: &Thread,
    _: InnermostFrame<'_>,
    _: &Call,
    _: Method,
) -> Option<Result<(), Unwind>> {
    None
}

pub(crate) fn call_threshold(_: &Vm) -> u32 {
    u32::MAX
}

pub(crate) fn at_hot_loop(_: &Thread, frame: InnermostFrame<'_>, count: &Count) -> OsrOutcome {
    count.set(0);
    OsrOutcome::Continue(Label(frame.at().0 + 1))
}

#[inline]
pub(crate) fn is_admitted(_: &Class) -> bool {
    true
}

#[inline]
pub(crate) fn admit_class(_: &Thread, _: &'static Class) -> Outcome<()> {
    Ok(())
}

pub(crate) fn forget_unloaded(_: &Vm, _: &Stopped, _: &mut dyn Iterator<Item = Loader>) {}

pub(crate) fn invalidate_where(_: &Vm, _: &Stopped, _: &dyn Fn(Method) -> bool, _: &dyn Fn(Method) -> bool) -> u32 {
    0
}

pub(crate) fn register_value(_: &Vm, _: Segment<'_>, _: usize, _: usize, _: Reg) -> Option<u64> {
    None
}

pub(crate) fn code_cache_bytes(_: &Vm) -> usize {
    0
}

pub(crate) fn scan_segment(_: &Thread, _: Segment<'_>, _: usize, _: Callee, _: &mut Roots<'_, '_>) -> usize {
    unreachable!("there are no compiled frames")
}

pub(crate) fn walk_segment<B>(
    _: &Thread,
    _: Segment<'_>,
    _: impl FnMut(ManagedFrame) -> ControlFlow<B>,
) -> ControlFlow<B> {
    unreachable!("there are no compiled frames")
}
