//! The records that mark where one kind of frame calls another.

use super::interpreted::Frame;
use super::registers::SavedRegisters;
use crate::seam::Context;
use crate::state::Thread;
use core::cell::Cell;

/// Machine code builds a `Compiled` one too, as a zero and the pointer.
#[derive(Clone, Copy)]
#[repr(usize)]
pub(crate) enum Activation {
    /// Compiled code has called the runtime or the host. Its frames reach from this context to the next record. Only the
    /// context's x19 to x30 are sure to be there.
    #[cfg_attr(not(compiled_code), expect(dead_code))]
    Compiled(*mut Context),
    /// The interpreter keeps its innermost frame here, from which the others follow.
    Interpreted(*const Cell<*const Frame>),
    /// Rust code has called managed code, and takes any exception that comes out of it.
    Boundary(*const SavedRegisters),
    /// A boundary at which a thread's life begins. The Rust code outside it holds no reference but this one, or null.
    Entry(usize),
    /// The thread is stopped for the collector, and nothing below the record matters to that.
    Stopped(*const SavedRegisters),
    /// A native method is running, or the host has entered the runtime.
    Native,
}

impl Activation {
    /// # Safety
    /// The record stays linked during `'f`, and its thread is the calling one or is stopped.
    #[inline]
    pub unsafe fn innermost_frame<'f>(self) -> Option<&'f Frame> {
        // SAFETY: the cell and its frame outlive the record.
        if let Self::Interpreted(cell) = self { Some(unsafe { &*(*cell).get() }) } else { None }
    }
}

#[repr(C)]
pub(crate) struct Link {
    outer: *const Link,
    pub activation: Activation,
}

#[inline(always)]
pub(crate) fn with_activation<T>(thread: &Thread, activation: Activation, work: impl FnOnce() -> T) -> T {
    let link = Link { activation, outer: thread.top.get() };
    thread.top.set(&link);
    let result = work();
    thread.top.set(link.outer);
    result
}

/// The records from the innermost out.
pub(crate) fn links(thread: &Thread) -> impl Iterator<Item = &Link> {
    // SAFETY: a record stays linked, and in place, until the frame that holds it returns.
    unsafe { core::iter::successors(thread.top.get().as_ref(), |link| link.outer.as_ref()) }
}

#[cfg(compiled_code)]
pub(crate) fn activations(thread: &Thread) -> impl Iterator<Item = Activation> {
    links(thread).map(|link| link.activation)
}

/// Runs `work`, during which the collector takes `root` in place of the innermost Rust frames.
///
/// # Safety
/// `work` runs no managed code. Whenever it stops, the Rust code that the innermost managed frame has called, and a
/// tail call, need no reference but `root`, which may be null.
#[inline(always)]
pub(crate) unsafe fn holding_only<T>(thread: &Thread, root: usize, work: impl FnOnce() -> T) -> T {
    let outer = thread.only_root.replace(Some(root));
    let result = work();
    thread.only_root.set(outer);
    result
}

/// Keeps the locals of `work` below the caller's frame.
#[inline(never)]
pub(crate) fn out_of_line<T>(thread: &Thread, work: impl FnOnce(&Thread) -> T) -> T {
    work(thread)
}
