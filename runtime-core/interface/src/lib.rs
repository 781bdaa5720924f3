//! What the runtime and the C# overlay expect of each other, declared once.
//!
//! The packer writes the overlay's side from these declarations, and the C# compiler holds the rest of the overlay to it.
//! The runtime binds its functions to them, and the Rust compiler checks the types. An image records their [`HASH`].
//!
//! The numbers of metadata tables and columns are not here: they are ECMA-335's, and neither side may change them.

#![no_std]
#![forbid(unsafe_code)]

mod declaration;
mod enums;
mod hash;
pub mod hooks;
pub mod layout;
pub mod natives;
pub mod types;

pub use declaration::{Constant, Declared, Enum, Function, Signature};
pub use enums::*;
pub use hash::{HASH, Hash};
