//! An assembly's section: its file, the index of its type names and the overlay's bindings.

use super::format::assembly::{FILE, FLAGS, NAME, OVERRIDES, TYPE_SLOT_SIZE, TYPES, USER};
use super::format::{type_hash, word};

#[derive(Clone, Copy)]
pub struct PackedAssembly<'a> {
    name: &'a str,
    flags: u32,
    file: &'a [u8],
    types: &'a [[u8; TYPE_SLOT_SIZE]],
    overrides: &'a [[u8; 8]],
}

/// Where an assembly declares a top-level type. Rows count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeEntry {
    /// A row of TypeDef.
    Defined(u32),
    /// A row of ExportedType, which names the assembly to ask next.
    Forwarded(u32),
}

impl TypeEntry {
    const TYPE_DEF: u32 = 0x02;
    const EXPORTED_TYPE: u32 = 0x27;

    pub fn token(self) -> u32 {
        match self {
            Self::Defined(row) => Self::TYPE_DEF << 24 | row,
            Self::Forwarded(row) => Self::EXPORTED_TYPE << 24 | row,
        }
    }

    fn from_token(token: u32) -> Option<Self> {
        match (token >> 24, token & 0xff_ffff) {
            (Self::TYPE_DEF, row) => Some(Self::Defined(row)),
            (Self::EXPORTED_TYPE, row) => Some(Self::Forwarded(row)),
            _ => None,
        }
    }
}

fn part(section: &[u8], field: usize) -> Option<&[u8]> {
    section.get(word(section, field)? as usize..)?.get(..word(section, field + 4)? as usize)
}

impl<'a> PackedAssembly<'a> {
    /// Reads the contents of an assembly's section.
    pub fn parse(section: &'a [u8]) -> Option<Self> {
        Some(Self {
            name: core::str::from_utf8(Self::name_in(section)?).ok()?,
            flags: word(section, FLAGS)?,
            file: part(section, FILE)?,
            types: part(section, TYPES)?.as_chunks().0,
            overrides: part(section, OVERRIDES)?.as_chunks().0,
        })
    }

    /// A user's assembly that is in no image, with the slots that a [`super::TypeIndex`] filled.
    pub fn of_user(name: &'a str, file: &'a [u8], types: &'a [[u8; TYPE_SLOT_SIZE]]) -> Self {
        Self { name, flags: USER, file, types, overrides: &[] }
    }

    pub(super) fn name_in(section: &[u8]) -> Option<&[u8]> {
        part(section, NAME)
    }

    /// The simple name, such as `System.Linq`.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The PE file. It starts at a multiple of 64 in the image.
    pub fn bytes(&self) -> &'a [u8] {
        self.file
    }

    /// Whether the assembly is the user's, rather than the class library's or the overlay.
    pub fn is_user(&self) -> bool {
        self.flags & USER != 0
    }

    /// Looks up a type that is not nested.
    pub fn find_type(&self, namespace: &str, name: &str) -> Option<TypeEntry> {
        let start = type_hash(namespace, name);
        for probe in 0..self.types.len() {
            let slot = &self.types[start.wrapping_add(probe) & (self.types.len() - 1)];
            let entry = TypeEntry::from_token(word(slot, 0)?)?;
            if self.has_string(word(slot, 8)?, name) && self.has_string(word(slot, 4)?, namespace) {
                return Some(entry);
            }
        }
        None
    }

    fn has_string(&self, offset: u32, text: &str) -> bool {
        let stored = self.file.get(offset as usize..).and_then(|rest| rest.split_at_checked(text.len()));
        matches!(stored, Some((stored, [0, ..])) if stored == text.as_bytes())
    }

    /// The overlay's MethodDef row whose body replaces that of this assembly's `method_row`.
    pub fn override_of(&self, method_row: u32) -> Option<u32> {
        let index = self.overrides.binary_search_by_key(&Some(method_row), |pair| word(pair, 0)).ok()?;
        word(&self.overrides[index], 4)
    }
}
