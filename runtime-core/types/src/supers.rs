//! The supertypes that a class's display does not hold, in a read-only hashed table.

use crate::Ty;
use cilica_base::{Fallible, Permanent, sort_short_by_key};

/// A class's interfaces and deep superclasses, sorted by hash and indexed by its top six bits, the slot.
///
/// A clear bit proves that a type is absent. Otherwise the first type of its slot is usually the one, and the scan
/// from there ends at the first larger hash, so it stays short with hundreds of types.
#[repr(C)]
pub struct SecondarySupers {
    pub bitmap: u64,
    /// For each slot, the index at which its types begin, or 255 if that is later. A Cortex-A72 has no
    /// scalar population count with which to derive it from the bitmap.
    pub starts: &'static [u8; 64],
    pub types: &'static [Ty],
}

impl SecondarySupers {
    #[inline]
    pub fn slot_of(ty: Ty) -> u32 {
        Self::slot_for(ty.hash)
    }

    #[inline]
    pub fn slot_for(hash: u32) -> u32 {
        hash >> 26
    }

    pub(crate) fn new(memory: &Permanent, classes: &[Ty], interfaces: &[Ty]) -> Fallible<Self> {
        let nth = |index: usize| *classes.get(index).unwrap_or_else(|| &interfaces[index - classes.len()]);
        let types = memory.slice_with(classes.len() + interfaces.len(), nth)?;
        if types.is_empty() {
            return Ok(Self { bitmap: 0, starts: &[0; 64], types });
        }
        sort_short_by_key(types, |ty| ty.hash);
        let (mut bitmap, starts) = (0, memory.alloc([0; 64])?);
        for (index, &ty) in types.iter().enumerate().rev() {
            bitmap |= 1 << Self::slot_of(ty);
            starts[Self::slot_of(ty) as usize] = index.min(u8::MAX.into()) as u8;
        }
        Ok(Self { bitmap, starts, types })
    }

    #[inline]
    pub fn contains(&self, ty: Ty) -> bool {
        let slot = Self::slot_of(ty);
        self.bitmap >> slot & 1 != 0
            && self.types[self.starts[slot as usize].into()..]
                .iter()
                .take_while(|other| other.hash <= ty.hash)
                .any(|&other| other == ty)
    }
}
