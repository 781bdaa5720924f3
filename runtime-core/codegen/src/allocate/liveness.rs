//! Live ranges, found by walking back from each use to the definition. The cost is that of the answer: there are no
//! sets of all values for each block.

use crate::machine::{BlockId, Extent, Function, Kind, Role, Span, VReg};
use cilica_base::{Arena, Entity, Fallible, Vec};

/// For each value, ascending ranges that do not touch.
pub struct Ranges<'s> {
    pub pool: Vec<'s, Span>,
    /// Indices into the pool.
    pub of: &'s mut [Span],
}

impl Ranges<'_> {
    pub fn get(&self, vreg: VReg) -> &[Span] {
        &self.pool[self.of[vreg.index()].indices()]
    }

    /// Adds to the list that starts at `first` and ends the pool.
    pub fn append(&mut self, first: usize, range: Span) -> Fallible<()> {
        match self.pool[first..].last_mut() {
            Some(last) if last.to >= range.from => last.to = range.to,
            _ => self.pool.push(range)?,
        }
        Ok(())
    }
}

pub fn compute<'s>(function: &Function<'_>, arena: &'s Arena<'s>) -> Fallible<Ranges<'s>> {
    let count = function.vregs.len();
    let of = arena.filled(count, Span::default())?;
    // The pool starts with each value's range in the block that defines it.
    let mut pool = Vec::with_capacity(arena, count + count / 2)?;
    pool.resize(count, Span::default())?;
    let mut distant = scan(function, &mut pool, arena)?;
    for (index, range) in pool.iter().enumerate().filter(|(_, range)| !range.is_empty()) {
        debug_assert!(range.to as usize <= function.insts.len() * 2);
        of[index] = Span { from: index as u32, to: index as u32 + 1 };
    }

    let mut ranges = Ranges { pool, of };
    let mut walk = Walk { function, ends: arena.filled(function.blocks.len(), 0)?, reached: Vec::new(arena) };
    distant.sort_unstable();
    for uses in distant.chunk_by(|left, right| left >> 32 == right >> 32) {
        walk.extend(&mut ranges, VReg((uses[0] >> 32) as u32), uses)?;
    }
    Ok(ranges)
}

/// Finds the ranges that stay in one block, and lists the other uses, each as its value over the position after it.
fn scan<'s>(function: &Function<'_>, local: &mut [Span], arena: &'s Arena<'s>) -> Fallible<Vec<'s, u64>> {
    let mut distant = Vec::with_capacity(arena, function.operands.len() / 3)?;
    let mut note = |vreg: VReg, end: u32| distant.push(u64::from(vreg.0) << 32 | u64::from(end));
    for (inst, position) in function.insts.iter().zip((0u32..).step_by(2)) {
        let block = &function.blocks[inst.block];
        if let Kind::Label = inst.kind {
            for (phi, arguments) in function.phis(inst.block) {
                local[phi.vreg.index()] = Span { from: position, to: position + 2 };
                for (argument, &pred) in arguments.iter().zip(block.preds) {
                    if argument.register().is_none() && function.constant(argument.vreg).is_none() {
                        note(argument.vreg, function.blocks[pred].positions.to)?;
                    }
                }
            }
            continue;
        }
        for operand in function.operands[inst.operands()].iter().filter(|operand| operand.register().is_none()) {
            let range = &mut local[operand.vreg.index()];
            let end = match operand.role {
                Role::Use | Role::Any => position + 1,
                Role::LateUse | Role::State => position + 2,
                Role::Def | Role::AnyDef => {
                    *range = Span { from: position + 1, to: position + 2 };
                    continue;
                }
                Role::Phi | Role::Incoming => continue,
            };
            let here = Span { from: position, to: end };
            match function.constant(operand.vreg).map(|constant| constant.extent) {
                None if range.from >= block.positions.from => range.to = range.to.max(end),
                None => note(operand.vreg, end)?,
                Some(Extent::Nowhere) => {}
                Some(Extent::Block(_)) => *range = range.joined(here),
                Some(Extent::Loop(index)) => *range = function.loops[index as usize].positions,
            }
        }
    }
    Ok(distant)
}

struct Walk<'s, 'f> {
    function: &'f Function<'f>,
    /// How far the value lives in each block, or zero.
    ends: &'s mut [u32],
    reached: Vec<'s, u64>,
}

impl Walk<'_, '_> {
    fn reach(&mut self, block: BlockId, end: u32) -> Fallible<()> {
        let known = &mut self.ends[block.index()];
        let is_new = *known == 0;
        *known = end.max(*known);
        if is_new { self.reached.push(block.0.into()) } else { Ok(()) }
    }

    /// A long-lived value reaches most blocks between its first and its last, and then listing beats sorting.
    fn sort_reached(&mut self) {
        let bounds = |(first, last): (u64, u64), &block: &u64| (first.min(block), last.max(block));
        let (first, last) = self.reached.iter().fold((self.reached[0], self.reached[0]), bounds);
        if last - first > 4 * self.reached.len() as u64 {
            return self.reached.sort_unstable();
        }
        let in_order = (first..last + 1).filter(|&block| self.ends[block as usize] != 0);
        self.reached.iter_mut().zip(in_order).for_each(|(place, block)| *place = block);
    }

    fn extend(&mut self, ranges: &mut Ranges<'_>, vreg: VReg, uses: &[u64]) -> Fallible<()> {
        let function = self.function;
        let definition = ranges.pool[vreg.index()];
        self.reached.clear();
        self.reach(function.block_at(definition.from), definition.to)?;
        for end in uses.iter().map(|&packed| packed as u32) {
            self.reach(function.block_at(end - 1), end)?;
        }
        let mut next = 1;
        while let Some(&block) = self.reached.get(next) {
            for &pred in function.blocks[BlockId(block as u32)].preds {
                self.reach(pred, function.blocks[pred].positions.to)?;
            }
            next += 1;
        }

        if let [block] = self.reached[..] {
            ranges.pool[vreg.index()].to = core::mem::take(&mut self.ends[block as usize]);
            return Ok(());
        }
        self.sort_reached();
        let first = ranges.pool.len();
        for &block in self.reached.iter() {
            let positions = function.blocks[BlockId(block as u32)].positions;
            let from = if positions.contains(definition.from) { definition.from } else { positions.from };
            ranges.append(first, Span { from, to: core::mem::take(&mut self.ends[block as usize]) })?;
        }
        ranges.of[vreg.index()] = Span { from: first as u32, to: ranges.pool.len() as u32 };
        Ok(())
    }
}
