//! Why some bytes are not an assembly.

use crate::Table;
use core::fmt;

pub type Result<T> = core::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    NotPe,
    NotManaged,
    /// The named part ends early.
    Truncated(Part),
    /// The named part holds a value that the format does not allow.
    Malformed(Part),
    UnmappedAddress(u32),
    NoSuchRow(Table, u32),
    UnknownTable(u8),
    /// The tables are reached through pointer tables, as a debugger leaves them after an edit.
    Unoptimized,
    SignatureTooDeep,
    UnknownOpcode(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    PeHeader,
    Section,
    CliHeader,
    MetadataRoot,
    Tables,
    CodedIndex,
    String,
    UserString,
    Blob,
    Guid,
    Signature,
    MethodBody,
    Instruction,
    Resource,
}

impl Part {
    fn description(self) -> &'static str {
        match self {
            Self::PeHeader => "the PE header",
            Self::Section => "a PE section",
            Self::CliHeader => "the CLI header",
            Self::MetadataRoot => "the metadata root",
            Self::Tables => "the metadata table stream",
            Self::CodedIndex => "a coded index",
            Self::String => "a name",
            Self::UserString => "a string literal",
            Self::Blob => "a blob",
            Self::Guid => "a GUID",
            Self::Signature => "a signature",
            Self::MethodBody => "a method body",
            Self::Instruction => "an instruction",
            Self::Resource => "an embedded resource",
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NotPe => f.write_str("not a .NET assembly: it has no PE header"),
            Self::NotManaged => f.write_str("not a .NET assembly: it is native code, with no CLI header"),
            Self::Truncated(part) => write!(f, "{} is truncated", part.description()),
            Self::Malformed(part) => write!(f, "{} is malformed", part.description()),
            Self::UnmappedAddress(rva) => write!(f, "address {rva:#x} lies in no section"),
            Self::NoSuchRow(table, row) => write!(f, "the {table:?} table has no row {row}"),
            Self::UnknownTable(number) => write!(f, "metadata table {number:#x} is unknown"),
            Self::Unoptimized => f.write_str("edit-and-continue metadata is not supported"),
            Self::SignatureTooDeep => write!(f, "a signature nests more than {} deep", crate::MAX_SIGNATURE_DEPTH),
            Self::UnknownOpcode(code) => write!(f, "opcode {code:#x} is unknown"),
        }
    }
}

impl core::error::Error for Error {}
