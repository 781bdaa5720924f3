//! What stands in for `compiled` where the runtime only interprets.

use crate::arguments::Arguments;
use crate::exceptions::{Outcome, Unwind};
use crate::interp::{Completion, Frame};
use crate::methods::MethodState;
use crate::stack::ManagedFrame;
use crate::thread::Thread;
use crate::vm::Vm;
use cilica_base::{Options, Platform};
use cilica_lower::{Count, Label};
use cilica_types::{Class, Method};
use core::ops::ControlFlow;

pub(crate) struct Jit;

#[derive(Default)]
pub(crate) struct MethodTier {}

pub(crate) struct ThreadTier;

pub(crate) enum Context {}

#[expect(dead_code, reason = "only compiled code takes a loop over")]
pub(crate) enum Takeover {
    Finished(Completion),
    Continue(Label),
    Unwind(Unwind),
}

impl Jit {
    pub fn new(_: &'static dyn Platform, _: &Options) -> Self {
        Self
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

    pub fn report_at_exit(_: &Vm) {}
}

impl ThreadTier {
    pub fn new(_: &Vm) -> Self {
        Self
    }
}

impl Thread {
    #[inline]
    pub(crate) fn has_machine_code(&self, _: Method, _: &'static MethodState) -> Result<bool, Unwind> {
        Ok(false)
    }

    pub(crate) unsafe fn call_compiled(&self, method: Method, _: Arguments<'_>, _: *mut u8) -> Result<u64, Unwind> {
        unreachable!("{method} has no machine code")
    }

    pub(crate) unsafe fn at_hot_loop(&self, frame: &Frame, count: &Count) -> Takeover {
        count.set(0);
        Takeover::Continue(Label(frame.at().0 + 1))
    }

    #[inline]
    pub(crate) fn admit_class(&self, _: &'static Class) -> Outcome<()> {
        Ok(())
    }

    pub(crate) unsafe fn walk_segment<B>(
        &self,
        _: *mut Context,
        _: impl FnMut(ManagedFrame) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        unreachable!("there are no compiled frames")
    }
}
