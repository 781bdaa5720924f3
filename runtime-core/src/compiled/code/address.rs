//! Addresses that control may go to.

use crate::compiled::frames::context::{Context, LR};
use cilica_types::Method;
use core::sync::atomic::Ordering::Acquire;

/// The address of an instruction of a function, of the deoptimization blob or of a stub.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct CodeAddress(usize);

impl CodeAddress {
    /// Only the owners of code memory make one from a number.
    #[inline]
    pub(super) fn new(address: usize) -> Self {
        Self(address)
    }

    #[inline]
    pub fn of_stub(stub: unsafe extern "C" fn()) -> Self {
        Self(stub as usize)
    }

    /// Where a call to the method goes now. It may be stale after the thread's next poll.
    #[inline]
    pub fn entry_of(method: Method) -> Self {
        Self(method.entry.load(Acquire))
    }

    /// Where the call that stored the context returns to.
    #[inline]
    pub fn after_call(context: &Context) -> Self {
        Self(context.x[LR] as usize)
    }

    /// The instruction at one of the offsets that the compiler gave for the function that starts here.
    #[inline]
    pub fn offset(self, bytes: u32) -> Self {
        Self(self.0 + bytes as usize)
    }

    #[inline]
    pub fn get(self) -> usize {
        self.0
    }
}
