//! How much a step may do.

/// It counts units of work, each about that of following one reference: 25 instructions.
#[derive(Clone, Copy)]
pub(crate) struct Budget(isize);

impl Budget {
    pub const UNLIMITED: Self = Self(isize::MAX);

    pub fn new(units: usize) -> Self {
        Self(units.min(isize::MAX as usize) as isize)
    }

    #[inline]
    pub fn spend(&mut self, units: usize) {
        self.0 -= units as isize;
    }

    #[inline]
    pub fn is_spent(self) -> bool {
        self.0 <= 0
    }

    pub fn spent_since(self, earlier: Self) -> usize {
        earlier.0.abs_diff(self.0)
    }
}
