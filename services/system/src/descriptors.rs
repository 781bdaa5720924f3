//! The one table of descriptors. It says whose each is, and that service keeps the rest.

use crate::{Errno, Result};
use alloc::{collections::BinaryHeap, vec::Vec};
use core::cmp::Reverse;

/// Those below are the standard streams.
const FIRST: i32 = 3;
/// How many a program may have open.
const LIMIT: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DescriptorKind {
    File = 1,
    Socket = 2,
}

#[derive(Default)]
pub(crate) struct Descriptors {
    kinds: Vec<Option<DescriptorKind>>,
    vacant: BinaryHeap<Reverse<usize>>,
}

impl Descriptors {
    /// The lowest that is free, as on Linux.
    pub fn open(&mut self, kind: DescriptorKind) -> Result<i32> {
        if self.vacant.is_empty() {
            if self.kinds.len() == LIMIT {
                return Err(Errno::TOO_MANY_OPEN);
            }
            self.kinds.try_reserve(1)?;
            self.vacant.try_reserve(self.kinds.len() + 1)?;
            self.vacant.push(Reverse(self.kinds.len()));
            self.kinds.push(None);
        }
        let Reverse(index) = self.vacant.pop().expect("one is vacant");
        self.kinds[index] = Some(kind);
        Ok(FIRST + index as i32)
    }

    pub fn kind(&self, descriptor: i32) -> Result<DescriptorKind> {
        self.kinds.get(descriptor.wrapping_sub(FIRST) as usize).copied().flatten().ok_or(Errno::BAD_DESCRIPTOR)
    }

    pub fn close(&mut self, descriptor: i32) {
        if self.kind(descriptor).is_ok() {
            let index = (descriptor - FIRST) as usize;
            self.kinds[index] = None;
            self.vacant.push(Reverse(index));
        }
    }
}
