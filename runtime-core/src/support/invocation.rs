//! A call on its way from one tier to another.

use cilica_lower::Reg;
use cilica_types::Method;

/// A call's arguments, read where the caller has them.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a> {
    values: *const u64,
    /// Which of the values each argument is. Empty if they are in order.
    order: &'a [Reg],
}

impl<'a> Arguments<'a> {
    pub fn in_order(values: &'a [u64]) -> Self {
        Self { values: values.as_ptr(), order: &[] }
    }

    pub fn from_registers(registers: *const u64, order: &'a [Reg]) -> Self {
        Self { values: registers, order }
    }

    /// # Safety
    /// The call has this many arguments, and their holder still exists.
    #[inline]
    pub unsafe fn get(self, index: usize) -> u64 {
        // SAFETY: the index is one of the call's, so its value lies in the holder, which still exists.
        unsafe { self.values.add(self.order.get(index).map_or(index, |register| register.0.into())).read() }
    }
}

/// A method, arguments for it, and the place for its result.
///
/// Holding one proves that they fit together, so the functions that make the call in each tier are safe.
#[derive(Clone, Copy)]
pub(crate) struct Invocation<'a> {
    method: Method,
    arguments: Arguments<'a>,
    result: *mut u8,
}

impl<'a> Invocation<'a> {
    /// # Safety
    /// `arguments` fit the method's signature and, if it returns a struct, `result` has room for that. Both stay valid
    /// until the call has been made.
    #[inline]
    pub unsafe fn new(method: Method, arguments: Arguments<'a>, result: *mut u8) -> Self {
        Self { method, arguments, result }
    }

    #[inline]
    pub fn method(&self) -> Method {
        self.method
    }

    #[inline]
    pub fn arguments(&self) -> Arguments<'a> {
        self.arguments
    }

    #[inline]
    pub fn result(&self) -> *mut u8 {
        self.result
    }
}
