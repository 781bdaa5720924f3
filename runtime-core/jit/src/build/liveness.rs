//! Which registers may still be read.
//!
//! The bit of a home's register stands for the home's contents, so overwriting the whole home clears it. That keeps a
//! promoted struct out of the frame states that do not need it.

use super::flow::Blocks;
use cilica_base::{Arena, Fallible};
use cilica_lower::{Code, Label, Op, Reg, Registers};

pub(super) struct Liveness<'s> {
    code: &'static Code,
    blocks: Blocks<'s>,
    /// What is live at the start of each block.
    sets: &'s mut [u64],
    /// By register: the size of its home, or 0. It is empty if there are no homes.
    home_sizes: &'s [u32],
    /// The homes whose address may be held elsewhere than in their register.
    pub exposed: Registers<'s>,
}

impl<'s> Liveness<'s> {
    pub fn new(
        code: &'static Code,
        blocks: Blocks<'s>,
        order: &[u32],
        cycles: bool,
        scratch: &'s Arena<'s>,
    ) -> Fallible<Self> {
        let words = Registers::words(code);
        let home_sizes = scratch.filled(if code.homes.is_empty() { 0 } else { code.registers.len() }, 0)?;
        code.homes.iter().for_each(|home| home_sizes[usize::from(home.register.0)] = home.size.max(1));
        let sets = scratch.filled(blocks.len() * words, 0)?;
        let mut liveness = Self { code, blocks, sets, home_sizes, exposed: Registers(&[]) };
        let (exposed, live) = (scratch.filled(words, 0)?, scratch.filled(words, 0)?);
        if !code.homes.is_empty() {
            let mut expose = |register| {
                if liveness.is_home(register) {
                    Registers::insert(exposed, register);
                }
            };
            code.for_each_escaping_register(&mut expose);
        }
        liveness.exposed = Registers(exposed);

        // Nothing asks what is live at the start of a method that is one block.
        let mut changed = order.len() > 1 || cycles || order[0] != 0;
        while core::mem::take(&mut changed) {
            for &block in order.iter().rev() {
                liveness.at_end(block, live);
                blocks.ops(block).rev().for_each(|at| liveness.step_back(Label(at), live));
                let stored = &mut liveness.sets[block as usize * words..][..words];
                changed |= cycles && stored != live;
                stored.copy_from_slice(live);
            }
        }
        Ok(liveness)
    }

    #[inline]
    pub fn is_home(&self, register: Reg) -> bool {
        self.home_sizes.get(usize::from(register.0)).is_some_and(|&size| size != 0)
    }

    pub fn at_start(&self, block: u32) -> Registers<'_> {
        let words = Registers::words(self.code);
        Registers(&self.sets[block as usize * words..][..words])
    }

    /// The registers whose values an edge to the block carries.
    pub fn carried(&self, block: u32) -> impl Iterator<Item = Reg> {
        self.at_start(block).iter().filter(|&register| !self.is_home(register))
    }

    pub fn at_end(&self, block: u32, live: &mut [u64]) {
        live.fill(0);
        self.code.successors(Label(self.blocks.ops(block).end - 1)).for_each(|next| self.add(next, live));
    }

    fn add(&self, start: Label, live: &mut [u64]) {
        live.iter_mut().zip(self.at_start(self.blocks.at(start)).0).for_each(|(word, more)| *word |= more);
    }

    /// Turns what is live after an operation into what is live while it runs.
    #[inline]
    pub fn step_into(&self, at: Label, live: &mut [u64]) -> Option<Reg> {
        let op = &self.code.ops[at.0 as usize];
        op.for_each_def(|register| Registers::remove(live, register));
        let overwritten = if self.home_sizes.is_empty() { None } else { self.overwritten_home(op) };
        overwritten.into_iter().for_each(|home| Registers::remove(live, home));
        if let Some(landing) = self.code.landing(at) {
            self.add(landing, live);
        }
        overwritten
    }

    #[inline]
    pub fn step_back(&self, at: Label, live: &mut [u64]) {
        let mut overwritten = self.step_into(at, live);
        self.code.ops[at.0 as usize].for_each_use(|register| {
            // One of the uses of an overwritten home is as the destination.
            if overwritten.take_if(|&mut home| home == register).is_none() {
                Registers::insert(live, register);
            }
        });
    }

    fn overwritten_home(&self, op: &Op) -> Option<Reg> {
        let (register, size) = op.written_bytes()?;
        (1..=size).contains(&self.home_sizes[usize::from(register.0)]).then_some(register)
    }
}
