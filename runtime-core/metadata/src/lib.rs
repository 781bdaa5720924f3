//! Assemblies and program images, read in place.
//!
//! Nothing here allocates, and only the headers are read up front. Every other access checks its own bounds, so
//! damaged bytes give an [`Error`] where they are first used.
//!
//! ```
//! # use cilica_metadata::{Assembly, Result, TypeDef};
//! fn count_methods(file: &[u8], name: &str) -> Result<usize> {
//!     let assembly = Assembly::parse(file)?;
//!     let mut count = 0;
//!     for method in assembly.methods_of(TypeDef(2))? {
//!         count += usize::from(assembly.row(method)?.name()? == name);
//!     }
//!     Ok(count)
//! }
//! ```

#![no_std]
#![forbid(unsafe_code)]

mod assembly;
mod body;
pub mod cil;
mod emitted;
mod error;
pub mod flags;
mod heaps;
pub mod image;
mod pe;
mod queries;
mod reader;
mod rows;
mod schema;
mod scopes;
mod signature;
mod symbols;
mod untyped;
mod validate;

pub use assembly::{Assembly, Identity};
pub use body::{Body, Clause, ClauseKind};
pub use emitted::{Emitted, WideRow};
pub use error::{Error, Part, Result};
pub use heaps::UserString;
pub use pe::{Pe, Section};
pub use queries::{Members, TypeName};
pub use reader::Reader;
pub use rows::{Column, Row, RowId, Rows, Token};
pub use schema::*;
pub use scopes::{NamedLocal, Scopes};
pub use signature::{ArrayShape, Element, MAX_SIGNATURE_DEPTH, MethodHeader, Primitive, Signature};
pub use symbols::{FileName, SequencePoint, SourceLine, SourceSpan, Symbols};
