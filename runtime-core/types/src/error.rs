//! The exceptions that the runtime itself raises.

use cilica_base::OutOfMemory;
use core::fmt;

/// Each is named for its exception. The overlay's `CreateFault` numbers them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    NullReference,
    IndexOutOfRange,
    DivideByZero,
    Overflow,
    Arithmetic,
    InvalidCast,
    ArrayTypeMismatch,
    OutOfMemory,
    InvalidProgram,
    TypeLoad,
    MissingMethod,
    MissingField,
    BadImageFormat,
    FileNotFound,
    PlatformNotSupported,
    EntryPointNotFound,
    AmbiguousImplementation,
    Argument,
    DllNotFound,
    MarshalDirective,
    InvalidOperation,
    NotSupported,
    AmbiguousMatch,
}

impl Fault {
    /// In the order of their numbers.
    pub const ALL: &[Self] = &[
        Self::NullReference,
        Self::IndexOutOfRange,
        Self::DivideByZero,
        Self::Overflow,
        Self::Arithmetic,
        Self::InvalidCast,
        Self::ArrayTypeMismatch,
        Self::OutOfMemory,
        Self::InvalidProgram,
        Self::TypeLoad,
        Self::MissingMethod,
        Self::MissingField,
        Self::BadImageFormat,
        Self::FileNotFound,
        Self::PlatformNotSupported,
        Self::EntryPointNotFound,
        Self::AmbiguousImplementation,
        Self::Argument,
        Self::DllNotFound,
        Self::MarshalDirective,
        Self::InvalidOperation,
        Self::NotSupported,
        Self::AmbiguousMatch,
    ];
}

/// Why a type, a member or a method's code cannot be had.
#[derive(Clone, Copy, Debug)]
pub enum LoadError {
    /// With the exception's default message.
    Plain(Fault),
    Described(Fault, &'static &'static str),
    Damaged(cilica_metadata::Error),
}

pub type Loaded<T> = Result<T, LoadError>;

impl LoadError {
    pub fn fault(self) -> Fault {
        match self {
            Self::Plain(fault) | Self::Described(fault, _) => fault,
            Self::Damaged(_) => Fault::BadImageFormat,
        }
    }
}

impl From<OutOfMemory> for LoadError {
    fn from(_: OutOfMemory) -> Self {
        Self::Plain(Fault::OutOfMemory)
    }
}

impl From<cilica_metadata::Error> for LoadError {
    fn from(error: cilica_metadata::Error) -> Self {
        Self::Damaged(error)
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(fault) => write!(f, "{fault:?}"),
            Self::Described(_, message) => f.write_str(message),
            Self::Damaged(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for LoadError {}
