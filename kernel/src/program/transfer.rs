//! Builds a new program image from the host's bytes and from parts of the present one, which stays whole meanwhile.

use crate::memory::Block;
use cilica_wire::{MAX_PAYLOAD, checksum};

type Outcome = Result<(), &'static str>;

const NOT_BEGUN: &str = "no transfer has begun";
const OUTSIDE: &str = "the bytes lie outside the image";

pub struct Images {
    present: Block,
    incoming: Option<Block>,
}

fn span(offset: u32, length: usize) -> core::ops::Range<usize> {
    offset as usize..offset as usize + length
}

impl Images {
    pub fn new(present: Block) -> Self {
        Self { present, incoming: None }
    }

    pub fn present(&self) -> &[u8] {
        self.present.bytes()
    }

    /// Abandons any earlier transfer.
    pub fn begin(&mut self, length: u32) -> Outcome {
        self.incoming = None;
        let block = Block::new(length as usize).ok_or("the board has no memory for an image of that size")?;
        self.incoming.insert(block).bytes_mut().fill(0);
        Ok(())
    }

    pub fn read(&self, offset: u32, length: u32) -> &[u8] {
        let rest = self.present().get(offset as usize..).unwrap_or_default();
        &rest[..rest.len().min(length as usize).min(MAX_PAYLOAD)]
    }

    pub fn copy(&mut self, from: u32, to: u32, length: u32, expected: u32) -> Outcome {
        let bytes = self.present.bytes().get(span(from, length as usize)).ok_or(OUTSIDE)?;
        if checksum(bytes) != expected {
            return Err("the board's copy has changed");
        }
        store(&mut self.incoming, to, bytes)
    }

    pub fn write(&mut self, to: u32, bytes: &[u8]) -> Outcome {
        store(&mut self.incoming, to, bytes)
    }

    pub fn commit(&mut self, expected: u32) -> Outcome {
        let incoming = self.incoming.take().ok_or(NOT_BEGUN)?;
        if checksum(incoming.bytes()) != expected {
            return Err("the image arrived with another checksum than was sent");
        }
        self.present = incoming;
        Ok(())
    }
}

fn store(incoming: &mut Option<Block>, to: u32, bytes: &[u8]) -> Outcome {
    let image = incoming.as_mut().ok_or(NOT_BEGUN)?.bytes_mut();
    image.get_mut(span(to, bytes.len())).ok_or(OUTSIDE)?.copy_from_slice(bytes);
    Ok(())
}
