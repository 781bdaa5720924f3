//! One file for each class of instruction: its encoders, and the forms in which it prints.

mod arithmetic;
mod atomic;
mod bitfield;
mod branch;
mod constant;
mod float;
mod lane;
mod logical;
mod memory;
mod select;
mod vector;

pub use arithmetic::*;
pub use atomic::*;
pub use bitfield::*;
pub use branch::*;
pub use constant::*;
pub use float::*;
pub use lane::*;
pub use logical::*;
pub use memory::*;
pub use select::*;
pub use vector::*;

/// A word `w` with `w & mask == bits` prints by the template; [`crate::print`] explains its fields. The first form
/// that matches wins, so aliases come first.
pub(crate) struct Form(pub u32, pub u32, pub &'static str);

pub(crate) const CLASSES: [&[Form]; 13] = [
    arithmetic::FORMS,
    atomic::FORMS,
    bitfield::FORMS,
    branch::FORMS,
    constant::FORMS,
    float::FORMS,
    logical::FORMS,
    memory::FORMS,
    select::FORMS,
    lane::FORMS,
    vector::FORMS,
    VectorBinary::FORMS,
    VectorUnary::FORMS,
];
