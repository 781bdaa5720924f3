//! Which registers may still be read, counting paths through handlers.
//!
//! The bit of a home's register stands for the home's contents, so overwriting the whole home clears it.
//!
//! Only the sets at the starts of blocks are stored. A query walks back from the end of its block, and allocates nothing.

use crate::{Code, Label, Op, Reg};
use cilica_base::{Arena, Fallible, Vec};

/// A set of registers, one bit each.
#[derive(Clone, Copy)]
pub struct Registers<'a>(pub &'a [u64]);

impl<'a> Registers<'a> {
    /// The length of a set of `code`'s registers.
    #[inline]
    pub fn words(code: &Code) -> usize {
        code.registers.len().div_ceil(64)
    }

    #[inline]
    pub fn contains(self, register: Reg) -> bool {
        self.0[usize::from(register.0 / 64)] >> (register.0 % 64) & 1 != 0
    }

    #[inline]
    pub fn insert(words: &mut [u64], register: Reg) {
        words[usize::from(register.0 / 64)] |= 1 << (register.0 % 64);
    }

    #[inline]
    pub fn remove(words: &mut [u64], register: Reg) {
        words[usize::from(register.0 / 64)] &= !(1 << (register.0 % 64));
    }

    /// In ascending order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Reg> + use<'a> {
        self.0.iter().enumerate().filter(|&(_, &word)| word != 0).flat_map(|(index, &word)| {
            core::iter::successors(Some(word), |&rest| Some(rest & rest.wrapping_sub(1)))
                .take_while(|&rest| rest != 0)
                .map(move |rest| Reg((index * 64) as u16 + rest.trailing_zeros() as u16))
        })
    }
}

#[derive(Clone, Copy)]
pub struct Liveness<'a> {
    /// Where each block starts, ascending. Operations that can throw do not end one.
    pub block_starts: &'a [Label],
    /// The registers live at each block's start, [`Registers::words`] words each.
    pub sets: &'a [u64],
}

impl<'a> Liveness<'a> {
    pub fn compute(code: &Code, arena: &'a Arena<'a>) -> Fallible<Self> {
        let block_starts = block_starts(code, arena)?;
        let words = Registers::words(code);
        let (sets, live) = (arena.filled(block_starts.len() * words, 0)?, arena.filled(words, 0)?);
        let has_cycles = !code.handlers.is_empty()
            || code.ops.iter().zip(0..).any(|(op, at)| op.targets().iter().any(|target| target.0 <= at));
        loop {
            let mut changed = false;
            for (block, &start) in block_starts.iter().enumerate().rev() {
                Liveness { block_starts, sets }.before(code, start, live);
                let stored = &mut sets[block * words..][..words];
                changed |= stored != live;
                stored.copy_from_slice(live);
            }
            if !(changed && has_cycles) {
                return Ok(Self { block_starts, sets });
            }
        }
    }

    fn block_of(&self, at: Label) -> usize {
        self.block_starts.partition_point(|&start| start <= at) - 1
    }

    /// What is live at a jump's target, a handler's entry, or the operation after a branch.
    pub fn at_block(&self, code: &Code, start: Label) -> Registers<'a> {
        let words = Registers::words(code);
        Registers(&self.sets[self.block_of(start) * words..][..words])
    }

    /// What is live just before the operation runs. `buffer` has [`Registers::words`] words.
    pub fn before<'b>(&self, code: &Code, at: Label, buffer: &'b mut [u64]) -> Registers<'b> {
        self.after(code, at, buffer);
        self.step_back(code, at, buffer);
        Registers(buffer)
    }

    /// What is live while the operation runs, once it has read its operands.
    pub fn during<'b>(&self, code: &Code, at: Label, buffer: &'b mut [u64]) -> Registers<'b> {
        self.after(code, at, buffer);
        self.step_into(code, at, buffer);
        Registers(buffer)
    }

    fn after(&self, code: &Code, at: Label, live: &mut [u64]) {
        let end = self.block_starts.get(self.block_of(at) + 1).map_or(code.ops.len() as u32, |next| next.0);
        live.fill(0);
        code.successors(Label(end - 1)).for_each(|next| self.add_block(code, next, live));
        (at.0 + 1..end).rev().for_each(|index| self.step_back(code, Label(index), live));
    }

    /// Turns what is live after an operation into what is live while it runs. Gives the home that it overwrites.
    #[inline]
    fn step_into(&self, code: &Code, at: Label, live: &mut [u64]) -> Option<Reg> {
        let op = &code.ops[at.0 as usize];
        let is_whole_home = |&(register, size): &(Reg, u32)| code.home(register).is_some_and(|home| home.size <= size);
        let overwritten = op.written_bytes().filter(is_whole_home).map(|(register, _)| register);
        op.for_each_def(|register| Registers::remove(live, register));
        overwritten.inspect(|&home| Registers::remove(live, home));
        if let Some(landing) = code.landing(at) {
            self.add_block(code, landing, live);
        }
        overwritten
    }

    /// Turns what is live after an operation into what is live before it.
    #[inline]
    fn step_back(&self, code: &Code, at: Label, live: &mut [u64]) {
        let mut overwritten = self.step_into(code, at, live);
        code.ops[at.0 as usize].for_each_use(|register| {
            // One of the uses of an overwritten home is as the destination.
            if overwritten.take_if(|&mut home| home == register).is_none() {
                Registers::insert(live, register);
            }
        });
    }

    fn add_block(&self, code: &Code, start: Label, live: &mut [u64]) {
        live.iter_mut().zip(self.at_block(code, start).0).for_each(|(word, more)| *word |= more);
    }
}

fn block_starts<'a>(code: &Code, arena: &'a Arena<'a>) -> Fallible<&'a [Label]> {
    let is_start = arena.filled(code.ops.len() + 1, false)?;
    is_start[0] = true;
    for (index, op) in code.ops.iter().enumerate() {
        op.targets().iter().for_each(|target| is_start[target.0 as usize] = true);
        is_start[index] |= matches!(op, Op::Caught { .. } | Op::LoopHead { .. });
        is_start[index + 1] |= !op.falls_through() || !op.targets().is_empty();
    }
    let starts = (0..code.ops.len()).filter(|&index| is_start[index]).map(|index| Label(index as u32));
    Ok(Vec::collect(arena, starts)?.into_slice())
}
