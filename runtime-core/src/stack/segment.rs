//! A run of compiled frames, as a walk may hold it.

use crate::seam::Context;
use core::marker::PhantomData;

/// The compiled frames from a saved context up to the next activation record.
///
/// Holding one proves that they stay on the stack during `'s`, and that none of them returns. So the functions that
/// walk, scan and patch them are safe.
#[derive(Clone, Copy)]
pub(crate) struct Segment<'s> {
    #[cfg_attr(not(compiled_code), expect(dead_code))]
    context: *mut Context,
    lifetime: PhantomData<&'s ()>,
}

impl Segment<'_> {
    /// # Safety
    /// The context is that of an `Activation::Compiled` which stays linked while the result is used. Its thread is the
    /// calling one or is stopped.
    #[inline]
    pub unsafe fn new(context: *mut Context) -> Self {
        Self { context, lifetime: PhantomData }
    }

    /// Only its x19 to x30 are sure to be there.
    #[cfg(compiled_code)]
    #[inline]
    pub fn context(self) -> *mut Context {
        self.context
    }
}
