//! The context that the runtime may change, because compiled code is waiting for it.

use super::context::Context;
use crate::compiled::code::address::CodeAddress;
use crate::stack::Segment;
use core::marker::PhantomData;

/// The context that `stubs::enter_runtime` has just stored, and will load again.
///
/// Holding one proves that it is complete, and that it belongs to the calling thread's innermost activation record. So
/// its frames may be popped and deoptimized.
#[derive(Clone, Copy)]
pub(crate) struct InnermostContext<'c>(*mut Context, PhantomData<&'c ()>);

impl<'c> InnermostContext<'c> {
    /// # Safety
    /// `stubs::enter_runtime` stored the context on this thread, and its record stays the innermost during `'c`.
    #[inline]
    pub unsafe fn new(context: *mut Context) -> Self {
        Self(context, PhantomData)
    }

    /// Lends the registers. `work` must not poll, because an invalidation patches the context then.
    #[inline(always)]
    pub fn with<T>(self, work: impl FnOnce(&mut Context) -> T) -> T {
        // SAFETY: the context is complete, and others use it only while this thread is stopped.
        work(unsafe { &mut *self.0 })
    }

    #[inline]
    pub fn return_address(self) -> CodeAddress {
        self.with(|context| CodeAddress::after_call(context))
    }

    /// Its frames as they are now. A popped frame's memory stays until compiled code goes on.
    #[inline]
    pub fn segment(self) -> Segment<'c> {
        // SAFETY: the record stays linked, and the thread is the calling one.
        unsafe { Segment::new(self.0) }
    }
}
