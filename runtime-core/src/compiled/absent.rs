//! What stands in for `compiled` where the runtime only interprets.

use crate::Error;
use crate::api::{Bank, HostFunction};
use crate::exec::exceptions::{Outcome, Unwind};
use crate::exec::methods::MethodState;
use crate::gc::scan::Callee;
use crate::interp::Completion;
use crate::stack::{Frame, ManagedFrame};
use crate::state::thread::Thread;
use crate::state::vm::Vm;
use crate::support::arguments::Arguments;
use cilica_base::{MemStatTable, Mode, Options, Permanent, Platform};
use cilica_heap::Roots;
use cilica_lower::{Count, Label};
use cilica_metadata::image::Image;
use cilica_types::{Class, Method};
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

#[expect(clippy::extra_unused_type_parameters, reason = "only compiled code has an entry for each closure")]
pub(crate) fn host_entry<F: HostFunction<M>, M>() -> Option<usize> {
    None
}

impl ThreadTier {
    pub fn new(_: &Vm) -> Self {
        Self
    }
}

impl Thread {
    #[inline]
    pub(crate) fn is_precompiled(&self, _: Method) -> Result<bool, Unwind> {
        Ok(false)
    }

    #[inline]
    pub(crate) fn has_machine_code(&self, _: Method, _: &'static MethodState) -> Result<bool, Unwind> {
        Ok(false)
    }

    pub(crate) unsafe fn call_compiled(&self, method: Method, _: Arguments<'_>, _: *mut u8) -> Result<u64, Unwind> {
        unreachable!("{method} has no machine code")
    }

    #[inline]
    pub(crate) unsafe fn try_call_in_registers(
        &self,
        _: Method,
        _: &[Bank],
        _: &[u64],
        _: Bank,
    ) -> Option<Outcome<u64>> {
        None
    }

    pub(crate) unsafe fn at_hot_loop(&self, frame: &Frame, count: &Count) -> OsrOutcome {
        count.set(0);
        OsrOutcome::Continue(Label(frame.at().0 + 1))
    }

    #[inline]
    pub(crate) fn admit_class(&self, _: &'static Class) -> Outcome<()> {
        Ok(())
    }

    pub(crate) unsafe fn scan_segment(&self, _: *mut Context, _: usize, _: Callee, _: &mut Roots<'_, '_>) -> usize {
        unreachable!("there are no compiled frames")
    }

    pub(crate) unsafe fn walk_segment<B>(
        &self,
        _: *mut Context,
        _: impl FnMut(ManagedFrame) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        unreachable!("there are no compiled frames")
    }
}
