//! The blocks and loops of one method's register code.

use super::liveness::Liveness;
use crate::analysis::reverse_postorder;
use cilica_base::{Arena, Fallible, Vec};
use cilica_lower::{Code, Label, Op, Registers};
use core::ops::Range;

const NONE: u32 = u32::MAX;

/// Blocks are numbered as they lie in the code. An operation that throws does not end one.
pub(super) struct Flow<'s> {
    blocks: Blocks<'s>,
    /// The reachable blocks in reverse postorder.
    pub order: &'s [u32],
    pub liveness: Liveness<'s>,
    loops: &'s [LoopData<'s>],
    /// By block. It is empty if there are no loops.
    innermost: &'s [u32],
    /// Some cycle has two entries, so a header's values may come from anywhere.
    pub is_irreducible: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Blocks<'s> {
    /// The end of the code follows the last.
    starts: &'s [u32],
}

pub(super) struct LoopData<'s> {
    pub header: u32,
    parent: u32,
    pub assigned: Registers<'s>,
}

impl<'s> Blocks<'s> {
    fn find(code: &Code, scratch: &'s Arena<'s>) -> Fallible<Self> {
        let mut starts = Vec::collect(scratch, [0, code.ops.len() as u32])?;
        for (op, at) in code.ops.iter().zip(0..) {
            if matches!(op, Op::Caught { .. } | Op::LoopHead { .. }) {
                starts.push(at)?;
            } else if !op.falls_through() || !op.targets().is_empty() {
                starts.extend(op.targets().iter().map(|target| target.0).chain([at + 1]))?;
            }
        }
        starts.sort_unstable();
        let mut previous = NONE;
        starts.retain(|&start| core::mem::replace(&mut previous, start) != start);
        Ok(Self { starts: starts.into_slice() })
    }

    pub fn len(self) -> usize {
        self.starts.len() - 1
    }

    pub fn at(self, label: Label) -> u32 {
        self.starts.partition_point(|&start| start <= label.0) as u32 - 1
    }

    pub fn ops(self, block: u32) -> Range<u32> {
        self.starts[block as usize]..self.starts[block as usize + 1]
    }
}

/// A list of blocks for each block.
struct Edges<'s> {
    ends: &'s [u32],
    blocks: &'s [u32],
}

impl<'s> Edges<'s> {
    fn of(&self, block: u32) -> &'s [u32] {
        &self.blocks[self.ends[block as usize] as usize..self.ends[block as usize + 1] as usize]
    }

    fn successors(code: &Code, blocks: Blocks<'_>, scratch: &'s Arena<'s>) -> Fallible<Self> {
        let (ends, mut all) = (scratch.filled(blocks.len() + 1, 0)?, Vec::new(scratch));
        for block in 0..blocks.len() as u32 {
            let ops = blocks.ops(block);
            all.extend(code.successors(Label(ops.end - 1)).map(|next| blocks.at(next)))?;
            // What falls through comes first, so that the order is the source's where it can be.
            all[ends[block as usize] as usize..].reverse();
            if !code.handlers.is_empty() {
                let mut previous = None;
                let landings = ops.filter_map(|at| code.landing(Label(at)));
                all.extend(
                    landings.filter(|&landing| previous.replace(landing) != Some(landing)).map(|at| blocks.at(at)),
                )?;
            }
            ends[block as usize + 1] = all.len() as u32;
        }
        Ok(Self { ends, blocks: all.into_slice() })
    }

    fn reversed(&self, reachable: &[u32], scratch: &'s Arena<'s>) -> Fallible<Self> {
        let (ends, blocks) = (scratch.filled(self.ends.len() + 1, 0)?, scratch.filled(self.blocks.len(), 0)?);
        let edges = || reachable.iter().flat_map(|&from| self.of(from).iter().map(move |&to| (from, to as usize)));
        edges().for_each(|(_, to)| ends[to + 2] += 1);
        (1..ends.len()).for_each(|index| ends[index] += ends[index - 1]);
        for (from, to) in edges() {
            blocks[ends[to + 1] as usize] = from;
            ends[to + 1] += 1;
        }
        Ok(Self { ends, blocks })
    }
}

impl<'s> Flow<'s> {
    pub fn new(code: &'static Code, entry: Label, scratch: &'s Arena<'s>) -> Fallible<Self> {
        let blocks = Blocks::find(code, scratch)?;
        let succs = Edges::successors(code, blocks, scratch)?;
        let degree = |block| succs.of(block).len();
        let order =
            reverse_postorder(scratch, blocks.len(), blocks.at(entry), degree, |block, nth| succs.of(block)[nth])?;
        let ranks = scratch.filled(blocks.len(), NONE)?;
        order.iter().zip(0..).for_each(|(&block, rank)| ranks[block as usize] = rank);
        let retreats = |&from: &u32| succs.of(from).iter().any(|&to| ranks[to as usize] <= ranks[from as usize]);
        let has_cycles = order.iter().any(retreats);

        let liveness = Liveness::new(code, blocks, order, has_cycles, scratch)?;
        let mut flow = Self { blocks, order, liveness, loops: &[], innermost: &[], is_irreducible: false };
        if has_cycles {
            flow.find_loops(code, &succs.reversed(order, scratch)?, ranks, scratch)?;
        }
        Ok(flow)
    }

    /// Outer loops are found first, so an inner one overwrites them as the innermost of its blocks.
    fn find_loops(&mut self, code: &Code, preds: &Edges<'_>, ranks: &[u32], scratch: &'s Arena<'s>) -> Fallible<()> {
        let innermost = scratch.filled(self.len(), NONE)?;
        let (mut loops, mut pending) = (Vec::<LoopData>::new(scratch), Vec::new(scratch));
        for &header in self.order {
            let rank = ranks[header as usize];
            pending.extend(preds.of(header).iter().copied().filter(|&pred| ranks[pred as usize] >= rank))?;
            if pending.is_empty() {
                continue;
            }
            let (id, parent) = (loops.len() as u32, innermost[header as usize]);
            let assigned = scratch.filled(Registers::words(code), 0)?;
            pending.push(header)?;
            while let Some(block) = pending.pop() {
                if ranks[block as usize] < rank {
                    self.is_irreducible = true;
                } else if core::mem::replace(&mut innermost[block as usize], id) != id {
                    for at in self.blocks.ops(block) {
                        code.ops[at as usize].for_each_def(|register| Registers::insert(assigned, register));
                    }
                    if block != header {
                        pending.extend(preds.of(block).iter().copied())?;
                    }
                }
            }
            loops.push(LoopData { header, parent, assigned: Registers(assigned) })?;
        }
        (self.loops, self.innermost) = (loops.into_slice(), innermost);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn block_at(&self, label: Label) -> u32 {
        self.blocks.at(label)
    }

    pub fn start(&self, block: u32) -> Label {
        Label(self.blocks.ops(block).start)
    }

    pub fn ops(&self, block: u32) -> Range<u32> {
        self.blocks.ops(block)
    }

    pub fn has_loops(&self) -> bool {
        !self.loops.is_empty()
    }

    /// From the innermost outwards.
    pub fn loops_around(&self, block: u32) -> impl Iterator<Item = &'s LoopData<'s>> + use<'s> {
        let loops = self.loops;
        let first = self.innermost.get(block as usize).and_then(|&id| loops.get(id as usize));
        core::iter::successors(first, move |data| loops.get(data.parent as usize))
    }

    pub fn loop_headed_by(&self, block: u32) -> Option<&'s LoopData<'s>> {
        self.loops_around(block).next().filter(|data| data.header == block)
    }

    pub fn leaves_loop(&self, from: u32, to: u32) -> bool {
        self.loops_around(from)
            .next()
            .is_some_and(|inner| self.loops_around(to).all(|data| data.header != inner.header))
    }
}
