//! Why an image was refused.

use core::fmt;

use super::format::VERSION;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageError {
    Magic,
    Version { found: u32 },
    Interface,
    Truncated { expected: usize, found: usize },
    Damaged(&'static str),
}

impl fmt::Display for ImageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Magic => f.write_str("not a program image: it does not start with the magic number"),
            Self::Version { found } => {
                write!(f, "the image has format version {found}, and this release reads version {VERSION}")
            }
            Self::Interface => f.write_str(
                "the image was packed for another release of the runtime; \
                 update it with `cilica pack OLD_IMAGE -o NEW_IMAGE`",
            ),
            Self::Truncated { expected, found } => {
                write!(f, "the image is truncated: it has {found} bytes of at least {expected}")
            }
            Self::Damaged(cause) => write!(f, "the image is damaged: {cause}"),
        }
    }
}

impl core::error::Error for ImageError {}
