//! The exceptions that the runtime itself raises.

use crate::{Method, Module};
use cilica_base::OutOfMemory;
pub use cilica_interface::Fault;
use cilica_metadata::{AssemblyRef, TypeDef};
use core::fmt;

/// Why a type, a member or a method's code cannot be had.
///
/// The target makes no unaligned access, so it calls `memcpy` for what follows a tag of one byte. The enums that loading
/// and lowering copy most have a whole word for a tag instead.
#[derive(Clone, Copy, Debug)]
#[repr(usize)]
pub enum LoadError {
    /// With the exception's default message.
    Plain(Fault),
    Described(Fault, &'static &'static str),
    Damaged(cilica_metadata::Error),
    /// Only the program's own code can say which assembly this is. Loading runs none, so it gives up, and is tried again
    /// once the runtime has asked. So it is with the next two.
    AssemblyWanted(Module, AssemblyRef),
    /// A `TypeBuilder` has yet to create the type.
    TypeWanted(Module, TypeDef),
    /// A dynamic method has yet to be given its IL.
    BodyWanted(Method),
}

pub type Loaded<T> = Result<T, LoadError>;

impl LoadError {
    pub fn fault(self) -> Fault {
        match self {
            Self::Plain(fault) | Self::Described(fault, _) => fault,
            Self::Damaged(_) => Fault::BadImageFormat,
            Self::AssemblyWanted(..) => Fault::FileNotFound,
            Self::TypeWanted(..) => Fault::TypeLoad,
            Self::BodyWanted(_) => Fault::InvalidOperation,
        }
    }

    /// Whether the program's own code may remove the cause.
    pub fn is_question(self) -> bool {
        matches!(self, Self::AssemblyWanted(..) | Self::TypeWanted(..) | Self::BodyWanted(_))
    }

    /// Whether another try may succeed, so that the failure must not be remembered.
    pub fn is_transient(self) -> bool {
        self.is_question() || self.fault() == Fault::OutOfMemory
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
            Self::AssemblyWanted(module, row) => {
                let name = module.assembly.row(*row).and_then(|row| row.name()).unwrap_or_default();
                write!(f, "Could not load file or assembly '{name}'.")
            }
            Self::TypeWanted(module, row) => match module.assembly.type_name((*row).into()) {
                Ok(name) => {
                    write!(f, "Could not load type '{name}' from assembly '{module}'. It has not been created.")
                }
                Err(error) => error.fmt(f),
            },
            Self::BodyWanted(method) => write!(f, "Method '{}' does not have a method body.", method.name),
        }
    }
}

impl core::error::Error for LoadError {}
