//! Copying and zeroing memory of a known size.
//!
//! A size that is not a multiple of the piece ends with a piece that overlaps the one before. Memory with references
//! has a size and an address that are multiples of 8, so none of them is ever torn.

use super::moves::Base;
use super::{Emitted, Emitter};
use crate::registers::{IP1, RELOADS, VECTOR_RELOADS};
use cilica_a64::inst::{self, Access, AddSub, Address, Imm12, Test};
use cilica_a64::{Condition, Reg, Width};

const LONGEST_UNROLLED: u32 = 128;
const PAIR: [Reg; 2] = [VECTOR_RELOADS[1], VECTOR_RELOADS[2]];
const PAIR_BYTES: i32 = 32;

/// The pieces that cover `size` bytes, after the first `done`: the offset, the access, and 1 or 2 registers.
fn pieces(mut done: u32, size: u32, widest: Access) -> impl Iterator<Item = (i64, Access, usize)> {
    core::iter::from_fn(move || {
        let left = size.checked_sub(done).filter(|&left| left > 0)?;
        let count = if left >= 2 * widest.bytes() { 2 } else { 1 };
        let log2 = left.next_power_of_two().ilog2().min(size.ilog2()).min(widest.log2_bytes());
        let access = [Access::U8, Access::U16, Access::U32, Access::U64, Access::U128][log2 as usize];
        let start = done.min(size - access.bytes() * count);
        done = start + access.bytes() * count;
        Some((start.into(), access, count as usize))
    })
}

impl Emitter<'_, '_> {
    /// The source's register may be the second reload register, and the destination's the first.
    pub(super) fn copy(&mut self, mut to: Base, mut from: Base, size: u32) -> Emitted {
        let mut done = 0;
        if size > LONGEST_UNROLLED {
            let [target, source, _] = RELOADS;
            self.add(target, to)?;
            self.add(source, from)?;
            done = self.repeat(
                size,
                &[
                    inst::load_pair(Access::U128, PAIR[0], PAIR[1], Address::PostIndex(source, PAIR_BYTES)),
                    inst::store_pair(Access::U128, PAIR[0], PAIR[1], Address::PostIndex(target, PAIR_BYTES)),
                ],
            )?;
            (to, from) = ((target, -i64::from(done)), (source, -i64::from(done)));
        }
        for (offset, access, count) in pieces(done, size, Access::U128) {
            let registers = if access == Access::U128 { &PAIR[..count] } else { &[IP1] };
            self.transfer(true, access, registers, (from.0, from.1 + offset))?;
            self.transfer(false, access, registers, (to.0, to.1 + offset))?;
        }
        Ok(())
    }

    pub(super) fn zero(&mut self, mut to: Base, size: u32) -> Emitted {
        let (mut done, zeros) = (0, [PAIR[0]; 2]);
        let widest = if size > 48 { Access::U128 } else { Access::U64 };
        if widest == Access::U128 {
            self.put(inst::vector_zero(zeros[0]))?;
        }
        if size > 2 * LONGEST_UNROLLED {
            let target = RELOADS[0];
            self.add(target, to)?;
            done = self.repeat(
                size,
                &[inst::store_pair(widest, zeros[0], zeros[1], Address::PostIndex(target, PAIR_BYTES))],
            )?;
            to = (target, -i64::from(done));
        }
        for (offset, access, count) in pieces(done, size, widest) {
            let registers = if access == Access::U128 { zeros } else { [Reg::ZERO; 2] };
            self.transfer(false, access, &registers[..count], (to.0, to.1 + offset))?;
        }
        Ok(())
    }

    /// Runs `body`, which deals with [`PAIR_BYTES`], twice a round for as many rounds as fit. Gives the bytes done.
    fn repeat(&mut self, size: u32, body: &[u32]) -> Emitted<u32> {
        let round = 2 * PAIR_BYTES as u32;
        self.number(IP1, (size / round).into())?;
        self.put_all(body)?;
        self.put_all(body)?;
        self.count_down(2 * body.len())?;
        Ok(size / round * round)
    }

    /// Goes back over `length` instructions until [`IP1`] reaches zero.
    fn count_down(&mut self, length: usize) -> Emitted {
        self.put(inst::add_sub_immediate(AddSub::Subs, Width::W32, IP1, IP1, Imm12::byte(1)))?;
        Ok(self.code.put_relative(inst::branch_if(Test::Flags(Condition::Ne)), -1 - length as i8)?)
    }

    /// Moves the top `bytes` of the stack, a multiple of 16, up to end at `end`. SP follows them.
    pub(super) fn lift_stack_top(&mut self, end: Reg, bytes: u32) -> Emitted {
        let source = RELOADS[1];
        let step = [
            inst::load(Access::U128, PAIR[0], Address::PreIndex(source, -16)),
            inst::store(Access::U128, PAIR[0], Address::PreIndex(end, -16)),
        ];
        self.add(source, (Reg::SP, bytes.into()))?;
        if bytes <= LONGEST_UNROLLED / 2 {
            (0..bytes / 16).try_for_each(|_| self.put_all(&step))?;
        } else {
            self.number(IP1, (bytes / 16).into())?;
            self.put_all(&step)?;
            self.count_down(step.len())?;
        }
        self.add(Reg::SP, (end, 0))
    }
}
