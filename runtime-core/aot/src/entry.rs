//! What a word of the table of addresses stands for. An entry names others by how far before it they are.

use crate::Words;
use cilica_types::{Accessor, Fault};

#[derive(Clone, Copy)]
pub enum Entry<'a> {
    /// A TypeDef row of the image's assembly `module`.
    Named {
        module: u32,
        row: u32,
        arguments: Words<'a>,
    },
    Parameter {
        module: u32,
        row: u32,
    },
    Vector(u32),
    Array {
        element: u32,
        rank: u8,
    },
    Pointer(u32),
    ByRef(u32),
    FunctionPointer {
        unmanaged: bool,
        signature: Words<'a>,
    },
    Class(u32),
    TypeObject(u32),
    Statics(u32),
    Method {
        owner: u32,
        row: u32,
        role: Role,
        arguments: Words<'a>,
    },
    Field {
        owner: u32,
        row: u32,
    },
    /// The initial data of a field.
    Data(u32),
    /// In UTF-16.
    String(&'a [u8]),
    /// With a message in UTF-8, or an empty one for the default.
    Error {
        fault: Fault,
        message: &'a [u8],
    },
    /// The two words of a stub's veneer: what it passes to the runtime, and where it branches.
    StubRequest(u32),
    StubTarget(u32),
}

/// A method's role, as a word.
#[derive(Clone, Copy)]
pub struct Role(u32);

macro_rules! roles {
    ($($code:literal $($payload:ident)? => $role:tt;)*) => {
        impl Role {
            #[allow(unused_parens)]
            pub fn of(role: cilica_types::Role) -> Self {
                use cilica_types::Role::*;
                Self(match role {
                    $($role => $code $(| u32::from($payload) << 8)?,)*
                })
            }

            #[allow(unused_parens)]
            pub fn decode(self) -> Option<cilica_types::Role> {
                use cilica_types::Role::*;
                Some(match self.0 & 0xFF {
                    $($code => {
                        $(let $payload = (self.0 >> 8).try_into().ok()?;)?
                        $role
                    })*
                    _ => return None,
                })
            }
        }
    };
}

use Accessor as Array;

roles! {
    0 => Declared;
    1 => Unbox;
    2 => DropTarget;
    3 => Multicast;
    4 => Boxing;
    5 clause => (Filter(clause));
    6 => (Accessor(Array::Get));
    7 => (Accessor(Array::Set));
    8 => (Accessor(Array::Address));
    9 parameters => (Accessor(Array::Constructor { parameters }));
    10 => Unmanaged;
}

/// The first word of [`Entry::Class`].
pub(crate) const CLASS: u32 = 7;

impl<'a> Entry<'a> {
    /// Gives the entry's bytes, in pieces, padded to whole words.
    pub fn encode(self, mut put: impl FnMut(&[u8])) {
        let (head, tail): (&[u32], &[u8]) = match self {
            Self::Named { module, row, arguments } => (&[0, module, row], arguments.0.as_flattened()),
            Self::Parameter { module, row } => (&[1, module, row], &[]),
            Self::Vector(element) => (&[2, element], &[]),
            Self::Array { element, rank } => (&[3, element, rank.into()], &[]),
            Self::Pointer(element) => (&[4, element], &[]),
            Self::ByRef(element) => (&[5, element], &[]),
            Self::FunctionPointer { unmanaged, signature } => (&[6, unmanaged.into()], signature.0.as_flattened()),
            Self::Class(ty) => (&[CLASS, ty], &[]),
            Self::TypeObject(ty) => (&[8, ty], &[]),
            Self::Statics(ty) => (&[9, ty], &[]),
            Self::Method { owner, row, role, arguments } => (&[10, owner, row, role.0], arguments.0.as_flattened()),
            Self::Field { owner, row } => (&[11, owner, row], &[]),
            Self::Data(field) => (&[12, field], &[]),
            Self::String(text) => (&[13, text.len() as u32], text),
            Self::Error { fault, message } => (&[14, fault as u32, message.len() as u32], message),
            Self::StubRequest(stub) => (&[15, stub], &[]),
            Self::StubTarget(stub) => (&[16, stub], &[]),
        };
        head.iter().for_each(|word| put(&word.to_le_bytes()));
        put(tail);
        put(&[0; 3][..tail.len().wrapping_neg() % 4]);
    }

    /// The word of an encoded entry that holds an assembly's index, if it has one.
    pub fn module_word(words: &mut [u32]) -> Option<&mut u32> {
        if let [0 | 1, module, ..] = words { Some(module) } else { None }
    }

    #[inline]
    pub(crate) fn decode(words: Words<'a>) -> Option<Self> {
        let at = |index| words.get(index);
        let from = |index: usize| words.0.get(index..).map(Words);
        let text = |index: usize| from(index + 1)?.0.as_flattened().get(..at(index)? as usize);
        Some(match at(0)? {
            0 => Self::Named { module: at(1)?, row: at(2)?, arguments: from(3)? },
            1 => Self::Parameter { module: at(1)?, row: at(2)? },
            2 => Self::Vector(at(1)?),
            3 => Self::Array { element: at(1)?, rank: at(2)?.try_into().ok()? },
            4 => Self::Pointer(at(1)?),
            5 => Self::ByRef(at(1)?),
            6 => Self::FunctionPointer { unmanaged: at(1)? != 0, signature: from(2)? },
            CLASS => Self::Class(at(1)?),
            8 => Self::TypeObject(at(1)?),
            9 => Self::Statics(at(1)?),
            10 => Self::Method { owner: at(1)?, row: at(2)?, role: Role(at(3)?), arguments: from(4)? },
            11 => Self::Field { owner: at(1)?, row: at(2)? },
            12 => Self::Data(at(1)?),
            13 => Self::String(text(1)?),
            14 => Self::Error { fault: *Fault::ALL.get(at(1)? as usize)?, message: text(2)? },
            15 => Self::StubRequest(at(1)?),
            16 => Self::StubTarget(at(1)?),
            _ => return None,
        })
    }
}
