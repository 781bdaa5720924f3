//! .NET's memory model and the collector's barrier.
//!
//! Storing a reference where another thread may find it releases everything written before, the object's header and
//! fields among them. Readers need nothing, because they reach those through the reference. The card is marked after the
//! store, with no poll in between. An `Interlocked` operation is a full fence, which an acquire and a release are not.

use super::{Emitted, Emitter, Registers, thread_field};
use crate::machine::Operand;
use crate::registers::{IP0, IP1, RELOADS};
use cilica_a64::inst::{self, Access, AddSub, Address, Barrier, Extend, Logical, Shift, Surround, Test};
use cilica_a64::{Condition, Reg, Width};
use cilica_base::layout::{CARD_SHIFT, CardTable, SUMMARY_SHIFT, ThreadHeader};
use cilica_lower::{AtomicOp, Fence};
use cilica_types::Scalar;
use core::mem::offset_of;

const _: () = assert!(offset_of!(CardTable, base) == 0 && offset_of!(CardTable, mask) == 8);

impl Emitter<'_, '_> {
    pub(super) fn store_reference(&mut self, slot: Reg, reference: Reg) -> Emitted {
        self.put(inst::stlr(Access::U64, reference, slot))?;
        self.mark_card(slot, [IP0, IP1])
    }

    /// A card that is dirty already is only read, so cores that write near each other share its cache line.
    fn mark_card(&mut self, slot: Reg, [base, index]: [Reg; 2]) -> Emitted {
        let table = thread_field(offset_of!(ThreadHeader, cards));
        let byte = Address::Indexed { base, index, extend: Extend::Uxtx, scaled: false };
        self.put_all(&[
            inst::load_pair(Access::U64, base, index, table),
            inst::logical_shifted(Logical::And, Width::W64, index, index, slot, Shift::Lsr, CARD_SHIFT as u8),
            inst::load(Access::U8, base, byte),
        ])?;
        let dirty_it = [
            inst::load(Access::U64, base, table),
            inst::store(Access::U8, Reg::ZERO, byte),
            inst::logical_shifted(Logical::Orn, Width::W64, index, Reg::ZERO, index, Shift::Lsr, SUMMARY_SHIFT as u8),
            inst::store(Access::U8, Reg::ZERO, byte),
        ];
        self.code.put_relative(inst::branch_if(Test::Zero(Width::W32, base)), 1 + dirty_it.len() as i8)?;
        self.put_all(&dirty_it)
    }

    pub(super) fn fence(&mut self, fence: Fence) -> Emitted {
        // The barrier for stores alone would let earlier loads pass.
        self.put(inst::dmb(if fence == Fence::Acquire { Barrier::Loads } else { Barrier::Full }))
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, scalar: Scalar, registers: Registers, result: Operand) -> Emitted {
        let [address, value, expected, _] = registers;
        let (old, status, spare) = (IP0, IP1, RELOADS[2]);
        let access = [Access::U8, Access::U16, Access::U32, Access::U64][scalar.size().ilog2() as usize];
        let width = if access == Access::U64 { Width::W64 } else { Width::W32 };
        if scalar.is_float() {
            return Err(crate::Error::Unsupported("an atomic operation on a float"));
        }

        self.put(inst::ldaxr(access, old, address))?;
        let retry = self.code.offset() - 4;
        match op {
            AtomicOp::Exchange => {}
            AtomicOp::CompareExchange => {
                self.put(match access {
                    Access::U8 => {
                        inst::add_sub_extended(AddSub::Subs, width, Reg::ZERO, old, expected, Extend::Uxtb, 0)
                    }
                    Access::U16 => {
                        inst::add_sub_extended(AddSub::Subs, width, Reg::ZERO, old, expected, Extend::Uxth, 0)
                    }
                    _ => inst::add_sub(AddSub::Subs, width, Reg::ZERO, old, expected),
                })?;
                self.code.put_relative(inst::branch_if(Test::Flags(Condition::Ne)), 3)?;
            }
            AtomicOp::Add => self.put(inst::add_sub(AddSub::Add, width, spare, old, value))?,
            AtomicOp::And => self.put(inst::logical(Logical::And, width, spare, old, value))?,
            AtomicOp::Or => self.put(inst::logical(Logical::Orr, width, spare, old, value))?,
        }
        let new = if matches!(op, AtomicOp::Exchange | AtomicOp::CompareExchange) { value } else { spare };
        self.put(inst::stlxr(access, status, new, address))?;
        let back = ((self.code.offset() - retry) / 4) as i8;
        self.code.put_relative(inst::branch_if(Test::NotZero(Width::W32, status)), -back)?;
        self.put(inst::dmb(Barrier::Full))?;

        match scalar {
            Scalar::Object => self.mark_card(address, [spare, IP1])?,
            Scalar::I8 | Scalar::I16 => {
                self.put(inst::extract_field(Surround::Sign, width, old, old, 0, scalar.size() as u8 * 8))?
            }
            _ => {}
        }
        // A far spill slot would need the register that holds the old value.
        let held = result.register().unwrap_or(spare);
        self.put(inst::mov(Width::W64, held, old))?;
        self.deliver(held, result)
    }
}
