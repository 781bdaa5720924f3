//! Why an image is refused.

use cilica_metadata::image::{ImageError, SectionKind};
use core::fmt;

/// Why an image is refused. It borrows the name of the damaged part from the image.
#[derive(Clone, Copy, Debug)]
pub struct Error<'i>(pub(crate) Cause<'i>);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Cause<'i> {
    Image(ImageError),
    DamagedHeader,
    DamagedSection { index: usize, kind: SectionKind, owner: Option<&'i str> },
    Unsigned,
    WronglySigned,
}

impl Error<'_> {
    /// Whether the image is whole, but was packed for a runtime with another interface.
    pub fn is_for_another_release(&self) -> bool {
        matches!(self.0, Cause::Image(ImageError::Interface))
    }
}

impl From<ImageError> for Error<'_> {
    fn from(error: ImageError) -> Self {
        Self(Cause::Image(error))
    }
}

impl fmt::Display for Error<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Cause::Image(error) => error.fmt(f),
            Cause::DamagedHeader => f.write_str("the image is damaged: its header does not match its checksum"),
            Cause::DamagedSection { index, kind, owner } => {
                let part = match kind {
                    SectionKind::ASSEMBLY => "the assembly",
                    SectionKind::SYMBOLS => "the symbols of",
                    SectionKind::PRECOMPILED | SectionKind::PRECOMPILED_LIBRARY => "the precompiled code of",
                    SectionKind::CONFIGURATION => "the configuration of",
                    SectionKind::CONTENT => "the content files of",
                    SectionKind::SYSTEM_FILES => "the system files of",
                    _ => "a part of",
                };
                // The name itself may be what is damaged.
                let owner = owner.unwrap_or("?");
                write!(f, "the image is damaged: section {index}, {part} {owner:.100}, does not match its checksum")
            }
            Cause::Unsigned => f.write_str("the image is not signed, and only signed images are taken"),
            Cause::WronglySigned => f.write_str("the image was signed with another key, or changed since"),
        }
    }
}

impl core::error::Error for Error<'_> {}
