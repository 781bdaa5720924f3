//! Lays out the frame, builds it and takes it down.
//!
//! SP equals x29 unless `localloc` has lowered it or a call's arguments are being stored. Memory below SP is never used,
//! so an interrupt may run on the same stack.

use super::moves::Base;
use super::{Deferred, Emitted, Emitter, compare, thread_field};
use crate::machine::{Function, Known, Operand};
use crate::registers::{IP0, IP1, RELOADS};
use crate::{Error, Frame, UNCHECKED_STACK_BYTES};
use cilica_a64::inst::{self, Access, AddSub, Address, Bitmask, Logical, Select, Test};
use cilica_a64::{Condition, Reg, Width};
use cilica_base::layout::ThreadHeader;
use cilica_base::{Arena, Entity};
use cilica_jit::ir::Graph;
use core::mem::offset_of;

/// SP may drop by this much before it is checked.
const LARGEST_UNCHECKED: u32 = UNCHECKED_STACK_BYTES / 3;
const LARGEST_FRAME: u64 = 1 << 30;
/// Slots up to this size come first, where offsets are short.
const LARGEST_NEAR_SLOT: u32 = 128;

pub(super) struct Layout<'s> {
    pub frame: Frame,
    /// Otherwise only slow paths build it.
    pub always_built: bool,
    spills: u32,
    /// Where SP is kept, for landing pads, if `localloc` moves it.
    stack_pointer: Option<u32>,
    slots: &'s [u32],
}

impl<'s> Layout<'s> {
    pub fn new(graph: &Graph<'_>, function: &Function<'_>, arena: &'s Arena<'s>) -> Result<Self, Error> {
        let mut end = u64::from(Frame::RECORD_BYTES + function.saved.count_ones() * 8);
        let mut reserve = |bytes: u64, alignment: u32| {
            let start = end.next_multiple_of(alignment.clamp(1, 16).into());
            end = start + bytes;
            start as u32
        };
        let spills = reserve(u64::from(function.spill_words) * 8, 8);
        let stack_pointer = function.has_localloc.then(|| reserve(8, 8));
        let slots = arena.filled(graph.slots.len(), 0)?;
        for near in [true, false] {
            for (slot, offset) in graph.slots.rows().iter().zip(slots.iter_mut()) {
                if slot.size > 0 && near == (slot.size <= LARGEST_NEAR_SLOT) {
                    // Whole words, because a struct that travels in registers is stored from them whole.
                    *offset = reserve(u64::from(slot.size).next_multiple_of(8), slot.alignment.max(8));
                }
            }
        }
        let original_pc = function.deoptimizes_lazily.then(|| reserve(8, 8));
        if end + u64::from(graph.stack_bytes) > LARGEST_FRAME {
            return Err(Error::Unsupported("a frame of more than 1 GiB"));
        }
        let frame = Frame {
            size: end.next_multiple_of(16) as u32,
            stack_bytes: graph.stack_bytes,
            saved: function.saved,
            original_pc,
            environment: graph.environment.map(|slot| slots[slot.index()]),
            has_localloc: function.has_localloc,
        };
        let holds_anything = end > u64::from(Frame::RECORD_BYTES + original_pc.map_or(0, |_| 8));
        Ok(Self { frame, always_built: function.needs_frame || holds_anything, spills, stack_pointer, slots })
    }

    pub fn spill(&self, word: u32) -> Base {
        (Reg::FP, (self.spills + word * 8).into())
    }

    pub fn offset_of_area(&self, area: super::live_slots::Area) -> u32 {
        self.offset_of(area.start).expect("an area is in the frame")
    }

    pub fn offset_of(&self, address: Known) -> Option<u32> {
        match address {
            Known::Slot(slot, offset) => Some(self.slots[slot.index()] + offset),
            Known::Incoming(offset) => Some(self.frame.size + offset),
            Known::Bits(_) | Known::Table(_) | Known::JumpTable(_) => None,
        }
    }
}

impl Emitter<'_, '_> {
    pub(super) fn entry(&mut self) -> Emitted {
        if !self.layout.always_built {
            return Ok(());
        }
        self.check_room(None, self.layout.frame.size)?;
        self.push_record(self.layout.frame.size)?;
        self.transfer_saved(false)?;
        for index in 0..self.live_slots.uninitialized.len() {
            let area = self.live_slots.uninitialized[index];
            self.zero((Reg::FP, self.layout.offset_of_area(area).into()), area.size)?;
        }
        self.layout
            .stack_pointer
            .map_or(Ok(()), |slot| self.transfer(false, Access::U64, &[Reg::FP], (Reg::FP, slot.into())))
    }

    /// Takes `size` bytes, with the frame record at their bottom.
    pub(super) fn push_record(&mut self, size: u32) -> Emitted {
        let mut address = Address::PreIndex(Reg::SP, -(size as i32));
        if !Access::U64.pair_reaches(size.into()) {
            self.add(Reg::SP, (Reg::SP, -i64::from(size)))?;
            address = Address::Offset(Reg::SP, 0);
        }
        self.put(inst::store_pair(Access::U64, Reg::FP, Reg::LR, address))?;
        self.add(Reg::FP, (Reg::SP, 0))
    }

    pub(super) fn pop_record(&mut self, size: u32) -> Emitted {
        if Access::U64.pair_reaches(size.into()) {
            return self.put(inst::load_pair(Access::U64, Reg::FP, Reg::LR, Address::PostIndex(Reg::SP, size as i32)));
        }
        self.put(inst::load_pair(Access::U64, Reg::FP, Reg::LR, Address::Offset(Reg::SP, 0)))?;
        self.add(Reg::SP, (Reg::SP, size.into()))
    }

    pub(super) fn transfer_saved(&mut self, load: bool) -> Emitted {
        let mut saved = self.layout.frame.saved_registers().peekable();
        while let Some((first, offset)) = saved.next() {
            let at = (Reg::FP, offset.into());
            match saved.next_if(|(second, _)| second.is_vector() == first.is_vector()) {
                Some((second, _)) => self.transfer(load, Access::U64, &[first, second], at)?,
                None => self.transfer(load, Access::U64, &[first], at)?,
            }
        }
        Ok(())
    }

    /// Leaves everything as the caller expects it after the return.
    pub(super) fn epilogue(&mut self) -> Emitted {
        let Frame { size, stack_bytes, .. } = self.layout.frame;
        if !self.layout.always_built {
            return self.add(Reg::SP, (Reg::SP, stack_bytes.into()));
        }
        self.transfer_saved(true)?;
        if self.function.has_localloc {
            self.add(Reg::SP, (Reg::FP, 0))?;
        }
        self.pop_record(size + stack_bytes)
    }

    pub(super) fn reset_stack_pointer(&mut self) -> Emitted {
        let Some(slot) = self.layout.stack_pointer else { return self.add(Reg::SP, (Reg::FP, 0)) };
        self.transfer(true, Access::U64, &[IP1], (Reg::FP, slot.into()))?;
        self.add(Reg::SP, (IP1, 0))
    }

    /// Makes sure that SP may drop by `bytes`.
    pub(super) fn check_room(&mut self, inst: Option<usize>, bytes: u32) -> Emitted {
        if bytes <= LARGEST_UNCHECKED {
            return Ok(());
        }
        self.number(IP0, bytes.into())?;
        self.check_room_for(inst, IP0)
    }

    /// Leaves in the first reload register the lowest address of `bytes` more bytes, once it is known to be in the stack.
    fn check_room_for(&mut self, inst: Option<usize>, bytes: Reg) -> Emitted {
        let lowest = RELOADS[0];
        self.put_all(&[
            inst::add_sub_extended(AddSub::Subs, Width::W64, lowest, Reg::SP, bytes, inst::Extend::Uxtx, 0),
            inst::select(Select::Csel, Width::W64, lowest, lowest, Reg::ZERO, Condition::Hs),
            inst::load(Access::U64, IP0, thread_field(offset_of!(ThreadHeader, stack_limit))),
            compare(lowest, IP0),
        ])?;
        let resume = self.code.label()?;
        let slow = self.defer(Deferred::CheckStack { inst: inst.map(|inst| inst as u32), resume })?;
        self.code.branch_if(Test::Flags(Condition::Ls), slow)?;
        self.code.bind(resume);
        Ok(())
    }

    pub(super) fn localloc(&mut self, inst: usize, size: Reg, zeroed: bool, result: Operand) -> Emitted {
        const ALIGNED: Bitmask = Bitmask::new(Width::W64, !15).expect("the mask is one run");
        let ([block, pointer, _], cursor) = (RELOADS, IP1);
        self.check_room_for(Some(inst), size)?;
        self.put(inst::logical_immediate(Logical::And, Width::W64, block, block, ALIGNED))?;
        // An empty block is null.
        self.put_all(&[
            compare(Reg::SP, block),
            inst::select(Select::Csel, Width::W64, pointer, block, Reg::ZERO, Condition::Ne),
        ])?;
        if zeroed {
            self.add(cursor, (Reg::SP, 0))?;
        }
        self.add(Reg::SP, (block, 0))?;
        if zeroed {
            self.code.put_relative(inst::B, 2)?;
            self.put(inst::store_pair(Access::U64, Reg::ZERO, Reg::ZERO, Address::PreIndex(cursor, -16)))?;
            self.put(compare(cursor, block))?;
            self.code.put_relative(inst::branch_if(Test::Flags(Condition::Hi)), -2)?;
        }
        self.layout
            .stack_pointer
            .map_or(Ok(()), |slot| self.transfer(false, Access::U64, &[block], (Reg::FP, slot.into())))?;
        self.deliver(pointer, result)
    }
}
