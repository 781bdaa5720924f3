//! The constants that the image's reader and writer share. Numbers are little-endian 32-bit words.

pub const MAGIC: [u8; 8] = *b"CILICA\r\n";
pub const VERSION: u32 = 1;

/// A hash of what the overlay and the runtime expect of each other.
pub const INTERFACE: u64 = cilica_interface::HASH.get();

pub const HEADER_SIZE: usize = 72;
pub const SECTION_ENTRY_SIZE: usize = 48;
pub const SECTION_ALIGNMENT: usize = 4096;

/// Offsets in the header, which the directory follows.
pub mod header {
    pub const VERSION: usize = 8;
    pub const LENGTH: usize = 12;
    /// Two words.
    pub const INTERFACE: usize = 16;
    pub const SECTION_COUNT: usize = 24;
    pub const ASSEMBLY_COUNT: usize = 28;
    pub const MAIN: usize = 32;
    /// The BLAKE3 hash of the header's earlier bytes and the directory, and so of the whole image.
    pub const HASH: usize = 40;
}

/// Offsets in an entry of the directory.
pub mod section {
    pub const KIND: usize = 0;
    pub const OWNER: usize = 4;
    pub const OFFSET: usize = 8;
    pub const LENGTH: usize = 12;
    pub const HASH: usize = 16;
}

/// Offsets in an assembly's section. Each but `FLAGS` holds a part's offset in the section, then its length.
pub mod assembly {
    pub const FLAGS: usize = 0;
    pub const NAME: usize = 4;
    /// A power of two of slots, probed linearly from [`super::type_hash`]. A slot is three words: a TypeDef or
    /// ExportedType token (0 when empty), then the offsets in the file of its namespace and its name.
    pub const TYPES: usize = 12;
    /// Pairs of MethodDef rows, the target's and the overlay's, sorted.
    pub const OVERRIDES: usize = 20;
    pub const FILE: usize = 28;
    pub const HEADER_SIZE: usize = 36;

    /// The flag of an assembly that came from the user, and whose file is kept whole.
    pub const USER: u32 = 1;
    pub const TYPE_SLOT_SIZE: usize = 12;
    pub const FILE_ALIGNMENT: usize = 64;
}

const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;

const fn fnv(mut hash: u64, mut bytes: &[u8]) -> u64 {
    while let [byte, rest @ ..] = bytes {
        hash = (hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
        bytes = rest;
    }
    hash
}

pub fn type_hash(namespace: &str, name: &str) -> usize {
    let hash = fnv(fnv(FNV_BASIS, namespace.as_bytes()), name.as_bytes());
    (hash ^ hash >> 32) as u32 as usize
}

pub(super) fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}
