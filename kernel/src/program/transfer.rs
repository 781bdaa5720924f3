//! Builds a new program image from the host's patch and from parts of the present one, which runs on meanwhile.

use crate::memory::Block;
use alloc::vec::Vec;
use cilica_verify::crc32;
use cilica_wire::{MAX_PAYLOAD, patch};

type Outcome<T = ()> = Result<T, &'static str>;

pub const NOT_BEGUN: &str = "no transfer has begun";
const OUTSIDE: &str = "the bytes lie outside the image";

pub struct Transfer {
    image: Block,
    /// With its dictionary's size.
    patch: Option<(Block, u32)>,
}

fn span(offset: u32, length: usize) -> core::ops::Range<usize> {
    offset as usize..offset as usize + length
}

/// As much of these bytes as there is, and as a message takes.
pub fn read(bytes: &[u8], offset: u32, length: u32) -> Vec<u8> {
    let rest = bytes.get(offset as usize..).unwrap_or_default();
    rest[..rest.len().min(length as usize).min(MAX_PAYLOAD)].into()
}

pub fn hash_blocks(present: &[u8], offset: u32, size: u32, count: u32) -> Vec<u8> {
    let blocks = present.get(offset as usize..).unwrap_or_default().chunks_exact(size.max(1) as usize);
    blocks
        .take((count as usize).min(MAX_PAYLOAD / 4))
        .flat_map(|block| patch::block_hash(block).to_le_bytes())
        .collect()
}

impl Transfer {
    /// Gives nothing if there is no memory.
    pub fn new(length: u32) -> Option<Self> {
        let mut image = Block::new(length as usize)?;
        image.bytes_mut().fill(0);
        Some(Self { image, patch: None })
    }

    pub fn copy(&mut self, present: &[u8], from: u32, to: u32, length: u32, expected: u32) -> Outcome {
        let bytes = present.get(span(from, length as usize)).ok_or(OUTSIDE)?;
        if crc32(bytes) != expected {
            return Err("the board's copy has changed");
        }
        self.image.bytes_mut().get_mut(span(to, bytes.len())).ok_or(OUTSIDE)?.copy_from_slice(bytes);
        Ok(())
    }

    /// Gives nothing if there is no memory.
    pub fn begin_patch(&mut self, length: u32, dictionary: u32) -> Option<()> {
        self.patch = None;
        // The decoder's own memory, which it doubles as it goes.
        Block::new(length as usize + 2 * patch::dictionary_size(dictionary as usize) as usize)?;
        self.patch = Some((Block::new(length as usize)?, dictionary));
        Some(())
    }

    pub fn write(&mut self, to: u32, bytes: &[u8]) -> Outcome {
        let (patch, _) = self.patch.as_mut().ok_or(NOT_BEGUN)?;
        patch.bytes_mut().get_mut(span(to, bytes.len())).ok_or(OUTSIDE)?.copy_from_slice(bytes);
        Ok(())
    }

    pub fn finish(mut self, expected: u32) -> Outcome<Block> {
        let (packed, dictionary) = self.patch.ok_or(NOT_BEGUN)?;
        patch::apply(packed.bytes(), dictionary, self.image.bytes_mut())
            .ok_or("the patch is damaged, or the board has no memory to unpack it")?;
        if crc32(self.image.bytes()) != expected {
            return Err("the image arrived with another checksum than was sent");
        }
        Ok(self.image)
    }
}
