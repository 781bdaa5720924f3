//! Why the runtime could not do what its host asked.

use cilica_base::OutOfMemory;
use cilica_metadata::image::ImageError;
use cilica_types::{Fault, LoadError};
use core::fmt::{self, Display, Write};

const CAPACITY: usize = 1536;
/// Where each part must end, so that a long one leaves room for the rest.
const PART_LIMITS: [usize; 4] = [256, 768, 1024, CAPACITY];
const ELLIPSIS: &str = "...";

/// What the guest sees of a host's error that names no exception.
pub(crate) const DEFAULT_EXCEPTION: &str = "System.Runtime.InteropServices.ExternalException";

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Managed code threw, or a host function is about to make it.
    Exception,
    /// The program has exited, crashed or been terminated, and the runtime runs no more code.
    Ended,
    /// The platform, or a limit, refused memory to the runtime itself.
    OutOfMemory,
    /// An image or an assembly is damaged, or is for another release.
    BadImage,
    /// No assembly, type or method has that name.
    NotFound,
    /// The method exists, but not with those types.
    WrongSignature,
    /// This build or this platform cannot do it.
    Unsupported,
    /// The host broke a rule of this interface, such as by giving one runtime's function to another.
    Misuse,
}

#[derive(Clone, Copy)]
pub(crate) enum Part {
    ExceptionType,
    Message,
    InnerExceptions,
    Trace,
}

/// Tells which exception of which thread an error was made from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    pub object: usize,
    pub serial: u32,
}

/// A failure, or a managed exception with its type, message and stack trace.
///
/// It borrows nothing and needs no allocator, as it holds 1.5 KiB of text in place. What is longer ends in `...`, and
/// [`Context::exception`](crate::Context::exception) has the whole.
#[derive(Clone, Copy)]
pub struct Error {
    kind: ErrorKind,
    status: i32,
    pub(crate) origin: Origin,
    /// Where each [`Part`] ends in the text.
    ends: [u16; PART_LIMITS.len()],
    text: [u8; CAPACITY],
}

impl Error {
    /// For a host function to return. The guest sees an `ExternalException` with this message.
    pub fn new(message: impl Display) -> Self {
        Self::exception(DEFAULT_EXCEPTION, message)
    }

    /// For a host function to return. The guest sees an exception of the named class, such as
    /// `System.ArgumentException`, which needs the usual constructor from a message and an inner exception.
    pub fn exception(class: &str, message: impl Display) -> Self {
        Self::empty(ErrorKind::Exception).with(Part::ExceptionType, &class).with(Part::Message, &message)
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether memory ran out, for the runtime or, with an `OutOfMemoryException`, for the guest.
    pub fn is_out_of_memory(&self) -> bool {
        self.kind == ErrorKind::OutOfMemory || self.exception_type() == Some("System.OutOfMemoryException")
    }

    /// The exception's full class name, such as `System.DivideByZeroException`.
    pub fn exception_type(&self) -> Option<&str> {
        (self.kind == ErrorKind::Exception).then(|| self.part(Part::ExceptionType))
    }

    /// The exception's `Message`, or else what went wrong.
    pub fn message(&self) -> &str {
        self.part(Part::Message)
    }

    /// The exception's `StackTrace`: a line for each frame, innermost first. It is empty for other errors.
    pub fn trace(&self) -> &str {
        self.part(Part::Trace)
    }

    /// The status that the program ended with: its own, 134 after a crash, or 137 if it was terminated.
    pub fn exit_status(&self) -> Option<i32> {
        (self.kind == ErrorKind::Ended).then_some(self.status)
    }

    pub(crate) fn empty(kind: ErrorKind) -> Self {
        Self { kind, status: 0, origin: Origin::default(), ends: [0; _], text: [0; _] }
    }

    #[cold]
    pub(crate) fn of(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        Self::empty(kind).with(Part::Message, &message)
    }

    pub(crate) fn image(error: ImageError) -> Self {
        Self::of(ErrorKind::BadImage, format_args!("{error}"))
    }

    pub(crate) fn unsupported(what: &str) -> Self {
        Self::of(ErrorKind::Unsupported, format_args!("{what}"))
    }

    pub(crate) fn ended(status: i32) -> Self {
        Self { status, ..Self::of(ErrorKind::Ended, format_args!("the program has ended, with status {status}")) }
    }

    pub(crate) fn loading(error: LoadError) -> Self {
        Self::loading_with(error, &error)
    }

    pub(crate) fn loading_type(name: &str, error: LoadError) -> Self {
        Self::loading_with(error, &error.for_type_name(name))
    }

    fn loading_with(error: LoadError, message: &dyn Display) -> Self {
        let kind = match error.fault() {
            Fault::OutOfMemory => return OutOfMemory.into(),
            Fault::TypeLoad | Fault::MissingMethod | Fault::MissingField | Fault::FileNotFound => ErrorKind::NotFound,
            Fault::PlatformNotSupported => ErrorKind::Unsupported,
            _ => ErrorKind::BadImage,
        };
        Self::of(kind, format_args!("{message}"))
    }

    /// Parts are added in their order.
    pub(crate) fn with(mut self, part: Part, text: &dyn Display) -> Self {
        let room = &mut self.text[..PART_LIMITS[part as usize]];
        let mut writer = Truncating { used: self.ends[part as usize].into(), room };
        // It fails once the room is full.
        let _ = write!(writer, "{text}");
        self.ends[part as usize..].fill(writer.used as u16);
        self
    }

    fn part(&self, part: Part) -> &str {
        let start = (part as usize).checked_sub(1).map_or(0, |previous| self.ends[previous]);
        core::str::from_utf8(&self.text[start.into()..self.ends[part as usize].into()]).expect("only text is written")
    }
}

struct Truncating<'a> {
    room: &'a mut [u8],
    used: usize,
}

impl Write for Truncating<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let left = (self.room.len() - self.used).checked_sub(ELLIPSIS.len()).ok_or(fmt::Error)?;
        let fits = text.len() <= left;
        for piece in [&text[..text.floor_char_boundary(left)], if fits { "" } else { ELLIPSIS }] {
            self.room[self.used..][..piece.len()].copy_from_slice(piece.as_bytes());
            self.used += piece.len();
        }
        fits.then_some(()).ok_or(fmt::Error)
    }
}

#[doc(hidden)]
impl From<OutOfMemory> for Error {
    fn from(_: OutOfMemory) -> Self {
        Self::of(ErrorKind::OutOfMemory, format_args!("{OutOfMemory}"))
    }
}

/// As [`Error::new`].
impl From<&str> for Error {
    fn from(message: &str) -> Self {
        Self::new(message)
    }
}

/// As [`Error::new`].
#[cfg(feature = "std")]
impl From<std::string::String> for Error {
    fn from(message: std::string::String) -> Self {
        Self::new(message)
    }
}

/// An exception prints as .NET prints it: its class and message, its inner exceptions, and its trace.
impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.exception_type().map_or(Ok(()), |class| write!(f, "{class}: "))?;
        f.write_str(self.message())?;
        let more = [Part::InnerExceptions, Part::Trace].map(|part| self.part(part));
        more.iter().filter(|lines| !lines.is_empty()).try_for_each(|lines| write!(f, "\n{lines}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}

impl core::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_part_is_cut_between_characters_and_leaves_room_for_the_next() {
        for width in 0..3 {
            let error = Error::new(format_args!("{:width$}{:€<2000}", "", "")).with(Part::Trace, &"   at Main()");
            assert!(error.message().ends_with("€€...") && error.message().len() > 600);
            assert_eq!((error.exception_type(), error.trace()), (Some(DEFAULT_EXCEPTION), "   at Main()"));
        }
    }
}
