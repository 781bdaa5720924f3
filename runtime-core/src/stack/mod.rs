//! A thread's stack, as the collector, exceptions and traces see it.
//!
//! Rust frames, interpreted frames and compiled frames share one machine stack. Wherever one kind calls another, the
//! code that does so links an [`Activation`] into the thread, in its own frame, and unlinks it before it returns. So the
//! records are in the stack's order, each lies below everything that its caller owns, and no unwinding ever skips one.

mod growth;
mod interpreted;
mod names;
mod registers;
mod tail_call;

pub(crate) use growth::{StackExtent, StackRequest};
pub(crate) use interpreted::{Block, Frame};
pub(crate) use names::FrameName;
pub(crate) use registers::SavedRegisters;
pub(crate) use tail_call::TailCall;

use crate::state::thread::Thread;
use cilica_lower::{Code, Label, Position};
use core::ops::ControlFlow;

/// Machine code builds a `Compiled` one too, as a zero and the pointer.
#[derive(Clone, Copy)]
#[repr(usize)]
pub(crate) enum Activation {
    /// Compiled code has called the runtime or the host. Its frames reach from this context to the next record. Only the
    /// context's x19 to x30 are sure to be there.
    #[cfg_attr(not(compiled_code), expect(dead_code))]
    Compiled(*mut crate::compiled::Context),
    Interpreted(*const Frame),
    /// Rust code has called managed code, and takes any exception that comes out of it.
    Boundary(*const SavedRegisters),
    /// A boundary at which a thread's life begins. The Rust code outside it holds no reference but this one, or null.
    Entry(usize),
    /// The thread is stopped for the collector, and nothing below the record matters to that.
    Stopped(*const SavedRegisters),
    /// A native method is running, or the host has entered the runtime.
    Native,
}

#[repr(C)]
pub(crate) struct Link {
    outer: *const Link,
    pub activation: Activation,
}

/// One method's activation, whichever tier runs it and whether or not it was inlined.
#[derive(Clone, Copy)]
pub(crate) struct ManagedFrame {
    pub code: &'static Code,
    /// The operation that it is in.
    pub at: Label,
    /// The address of [`Code::environment`], if the method has one.
    pub environment: usize,
}

impl ManagedFrame {
    pub fn position(&self) -> Position {
        self.code.positions[self.at.0 as usize]
    }
}

/// How far a walk goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    ToBoundary,
    WholeStack,
}

impl Thread {
    #[inline(always)]
    pub(crate) fn with_activation<T>(&self, activation: Activation, work: impl FnOnce() -> T) -> T {
        let link = Link { activation, outer: self.top.get() };
        self.top.set(&link);
        let result = work();
        self.top.set(link.outer);
        result
    }

    /// The records from the innermost out.
    pub(crate) fn links(&self) -> impl Iterator<Item = &Link> {
        // SAFETY: a record stays linked, and in place, until the frame that holds it returns.
        unsafe { core::iter::successors(self.top.get().as_ref(), |link| link.outer.as_ref()) }
    }

    #[cfg(compiled_code)]
    pub(crate) fn activations(&self) -> impl Iterator<Item = Activation> {
        self.links().map(|link| link.activation)
    }

    /// Visits managed frames from the innermost out. `visit` may run managed code.
    pub(crate) fn walk<B>(
        &self,
        reach: Reach,
        mut visit: impl FnMut(ManagedFrame) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        for link in self.links() {
            match link.activation {
                // SAFETY: the frame outlives its record.
                Activation::Interpreted(frame) => match unsafe { &*frame } {
                    frame if frame.is_taken_over.get() => {}
                    frame => visit(frame.describe())?,
                },
                // SAFETY: the context is this thread's.
                Activation::Compiled(context) => unsafe { self.walk_segment(context, &mut visit) }?,
                Activation::Boundary(_) | Activation::Entry(_) if reach == Reach::ToBoundary => break,
                Activation::Boundary(_) | Activation::Entry(_) | Activation::Stopped(_) | Activation::Native => {}
            }
        }
        ControlFlow::Continue(())
    }

    pub(crate) fn each_frame(&self, reach: Reach, mut visit: impl FnMut(ManagedFrame)) {
        let _ = self.walk(reach, |frame| {
            visit(frame);
            ControlFlow::<()>::Continue(())
        });
    }
}

/// An address in the caller's frame.
#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let marker = core::mem::MaybeUninit::<u8>::uninit();
    core::hint::black_box(marker.as_ptr() as usize)
}
