//! Finding the live objects.

mod dependents;
mod marker;
mod remembered;
mod roots;
mod stack;

pub(crate) use dependents::Waiters;
pub(crate) use marker::Marker;
pub use roots::{Roots, ScanStamp};
