//! Rust's rule against aliasing, checked among the arguments of one call.

use crate::api::arguments::MAX_ARGUMENTS;
use core::cell::Cell;

/// What a parameter's type lets the host do with the guest's memory.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Access {
    /// `&[T]`, `&str` or a string's handle, whose bytes must not change.
    #[default]
    Shared,
    /// `&Cell<T>`, whose bytes may change only through other cells.
    Cell,
    /// An array's handle, which copies its elements and lends none.
    Copied,
    /// `&mut [T]`.
    Unique,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Borrow {
    pub start: usize,
    pub end: usize,
    pub access: Access,
    /// Among the guest's arguments, from 1.
    pub position: u8,
}

impl Borrow {
    fn conflicts_with(self, other: Self) -> bool {
        let overlaps = self.start.max(other.start) < self.end.min(other.end);
        let clash = matches!(
            (self.access, other.access),
            (Access::Unique, _) | (_, Access::Unique) | (Access::Shared, Access::Cell) | (Access::Cell, Access::Shared)
        );
        overlaps && clash
    }
}

#[derive(Default)]
pub(super) struct Borrows {
    list: [Cell<Borrow>; MAX_ARGUMENTS],
    count: Cell<usize>,
}

impl Borrows {
    /// The error is an earlier borrow that forbids this one.
    pub fn add(&self, borrow: Borrow) -> Result<(), Borrow> {
        let count = self.count.get();
        if let Some(earlier) = self.list[..count].iter().map(Cell::get).find(|other| other.conflicts_with(borrow)) {
            return Err(earlier);
        }
        self.list[count].set(borrow);
        self.count.set(count + 1);
        Ok(())
    }
}
