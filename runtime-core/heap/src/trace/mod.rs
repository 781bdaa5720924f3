//! Finding the live objects.

mod marker;
mod remembered;
mod roots;

pub(crate) use marker::Marker;
pub(crate) use remembered::DirtyCards;
pub use roots::Roots;
