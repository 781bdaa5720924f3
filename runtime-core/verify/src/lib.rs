//! Checks a program image before it is run. It needs no allocator.
//!
//! ```
//! fn is_fit_to_run(image: &[u8], key: &[u8; 32]) -> bool {
//!     cilica_verify::verify(image).is_ok() && cilica_verify::verify_signature(image, key).is_ok()
//! }
//! assert!(!is_fit_to_run(b"CILICA\r\n", &[1; 32]));
//! ```

#![no_std]

#[doc(hidden)]
pub mod checksums;
mod crc32;
mod error;
mod signature;
#[cfg(test)]
mod tests;

use cilica_metadata::image::{Image, ImageError, SectionKind};

pub use crc32::crc32;
use error::Cause;
pub use error::Error;
pub use signature::{SIGNATURE_SIZE, signature, verify_signature};

/// Refuses an image that is truncated, has any damaged byte, or was packed for another release.
///
/// `bytes` may go on past the image's end. This finds accidents: only a signature stands against a deliberate change.
pub fn verify(bytes: &[u8]) -> Result<(), Error<'_>> {
    verify_sections(bytes, |_| true)
}

/// As [`verify`], in two steps, for a quicker start. The second covers the precompiled library, and is for the platform's
/// `map_code` to call: a runtime runs none of that code before, and a small program none at all.
pub fn verify_in_steps<'i>(bytes: &'i [u8]) -> Result<impl Fn() -> Result<(), Error<'i>> + Sync, Error<'i>> {
    verify_sections(bytes, |kind| kind != SectionKind::PRECOMPILED_LIBRARY)?;
    Ok(move || verify_sections(bytes, |kind| kind == SectionKind::PRECOMPILED_LIBRARY))
}

fn verify_sections(bytes: &[u8], wants: impl Fn(SectionKind) -> bool) -> Result<(), Error<'_>> {
    let image = Image::parse_any_interface(bytes)?;
    let has_checksums = checksums::check_sections(&image, wants)?;
    if !image.matches_runtime() {
        return Err(ImageError::Interface.into());
    }
    if has_checksums { Ok(()) } else { Err(Error(Cause::DamagedHeader)) }
}
