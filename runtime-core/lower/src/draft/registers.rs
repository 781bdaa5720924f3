//! Registers and homes, and the reuse of temporary ones, which keeps the interpreter's frames small.

use crate::homes::holds_pointers;
use crate::stop::{Lowered, require};
use crate::{Home, Reg};
use cilica_base::{Arena, Vec};
use cilica_types::{Kind, Layout, Storage};

const MAX_HOMES_SIZE: u32 = 1 << 28;
const POOL_SIZE: usize = u64::BITS as usize;

#[derive(Clone, Copy)]
pub(super) struct Register {
    pub kind: Kind,
    is_home: bool,
    /// The temporary's bit in the pool's masks, or 0.
    bit: u64,
}

pub struct RegisterFile<'a> {
    pub(super) all: Vec<'a, Register>,
    pub(super) homes: Vec<'a, Home>,
    pub(super) homes_size: u32,
    /// The temporaries that are reused. A home is reused only for its own layout, so that it stays easy to promote.
    pool: Vec<'a, (Reg, Option<&'static Layout>)>,
    pooled_by_kind: [u64; 5],
    pooled_homes: u64,
    busy: u64,
}

impl<'a> RegisterFile<'a> {
    pub(super) fn new(arena: &'a Arena<'a>) -> Lowered<Self> {
        Ok(Self {
            all: Vec::with_capacity(arena, 16)?,
            homes: Vec::new(arena),
            homes_size: 0,
            pool: Vec::with_capacity(arena, 8)?,
            pooled_by_kind: [0; 5],
            pooled_homes: 0,
            busy: 0,
        })
    }

    #[inline]
    fn get(&self, register: Reg) -> &Register {
        &self.all[usize::from(register.0)]
    }

    #[inline]
    pub fn kind(&self, register: Reg) -> Kind {
        self.get(register).kind
    }

    #[inline]
    pub fn is_home(&self, register: Reg) -> bool {
        self.get(register).is_home
    }

    #[inline]
    pub fn is_temporary(&self, register: Reg) -> bool {
        self.get(register).bit != 0
    }

    pub fn fresh(&mut self, kind: Kind) -> Lowered<Reg> {
        require!(self.all.len() < usize::from(u16::MAX), "the method needs more than 65,535 registers");
        self.all.push(Register { kind, is_home: false, bit: 0 })?;
        Ok(Reg(self.all.len() as u16 - 1))
    }

    pub fn fresh_home(&mut self, storage: Storage) -> Lowered<Reg> {
        self.fresh_untyped_home(storage.size(), storage.alignment(), holds_pointers(storage))
    }

    /// Homes take whole words, so that code may move them a word at a time.
    pub fn fresh_untyped_home(&mut self, size: u32, alignment: u32, holds_references: bool) -> Lowered<Reg> {
        let offset = self.homes_size.next_multiple_of(alignment.clamp(8, 16));
        require!(size <= MAX_HOMES_SIZE.saturating_sub(offset), "the method's variables take more than 256 MiB");
        let register = self.fresh(Kind::Ref)?;
        self.all[usize::from(register.0)].is_home = true;
        self.homes.push(Home { register, offset, size, holds_references })?;
        self.homes_size = offset + size.next_multiple_of(8);
        Ok(register)
    }

    /// Frees every temporary.
    #[inline]
    pub fn release_all(&mut self) {
        self.busy = 0;
    }

    #[inline]
    pub fn hold(&mut self, register: Reg) {
        self.busy |= self.get(register).bit;
    }

    /// A register that is the caller's until the next [`RegisterFile::release_all`].
    #[inline]
    pub fn temporary(&mut self, kind: Kind) -> Lowered<Reg> {
        match self.pooled_by_kind[kind as usize] & !self.busy {
            0 => self.new_temporary(kind),
            free => Ok(self.take(free.trailing_zeros() as usize)),
        }
    }

    fn new_temporary(&mut self, kind: Kind) -> Lowered<Reg> {
        let register = self.fresh(kind)?;
        self.pooled_by_kind[kind as usize] |= self.add_to_pool(register, None)?;
        Ok(register)
    }

    pub fn temporary_home(&mut self, layout: &'static Layout) -> Lowered<Reg> {
        let mut free = self.pooled_homes & !self.busy;
        while free != 0 {
            let slot = free.trailing_zeros() as usize;
            if self.pool[slot].1.is_some_and(|other| core::ptr::eq(other, layout)) {
                return Ok(self.take(slot));
            }
            free &= free - 1;
        }
        let register = self.fresh_home(Storage::Struct(layout))?;
        // Homes leave room in the pool for scalars, which are needed far more often.
        if self.pooled_homes.count_ones() < u64::BITS / 2 {
            self.pooled_homes |= self.add_to_pool(register, Some(layout))?;
        }
        Ok(register)
    }

    #[inline]
    fn take(&mut self, slot: usize) -> Reg {
        self.busy |= 1 << slot;
        self.pool[slot].0
    }

    /// Returns the register's bit, or 0 if the pool is full and the register will never be reused.
    fn add_to_pool(&mut self, register: Reg, layout: Option<&'static Layout>) -> Lowered<u64> {
        if self.pool.len() == POOL_SIZE {
            return Ok(0);
        }
        let bit = 1 << self.pool.len();
        self.pool.push((register, layout))?;
        self.all[usize::from(register.0)].bit = bit;
        self.busy |= bit;
        Ok(bit)
    }
}
