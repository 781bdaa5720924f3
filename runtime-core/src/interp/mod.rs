//! The interpreter of register code. It starts every method, gathers the profile, and takes over from compiled code
//! whose speculation fails.
//!
//! `run.rs` executes any operation of register code. A method that runs more than a few times also gets `threaded` code,
//! which does the common cases several times as fast.
//!
//! Lowering has checked the code, so registers and labels are in range and operands have their kinds. Guests are trusted
//! with addresses, as CIL has pointers.

mod frames;
mod memory;
mod roots;
mod run;
mod space;
mod threaded;

#[cfg(compiled_code)]
pub(crate) use frames::with_frame;
pub(crate) use frames::{interpret, threaded_code};
pub(crate) use roots::{FrameMap, scan_frame};
#[cfg(compiled_code)]
pub(crate) use run::run;
#[cfg(compiled_code)]
pub(crate) use space::{Safepoint, with_space};
pub(crate) use threaded::{Instruction, Threaded, retranslate};
