//! Coalescing. A bundle is a set of values that phis connect and that are never live together, named by one of them.

use super::liveness::Ranges;
use crate::machine::{Function, Kind, Role, Span, VReg};
use cilica_base::{Arena, Entity, Fallible, Vec};

/// Joining costs time and memory in proportion to the ranges, so it stops here.
const MOST_RANGES: usize = 64;

/// An operand, by its position over its index, so that uses sort as numbers.
pub type Use = u64;

pub fn position(packed: Use) -> u32 {
    (packed >> 32) as u32
}

pub fn operand(packed: Use) -> usize {
    packed as u32 as usize
}

pub struct Bundles<'s> {
    ranges: Ranges<'s>,
    /// The bundle of each value.
    pub leader: &'s mut [VReg],
    uses: &'s [Use],
    /// Where the uses of each bundle start, and then where they all end.
    use_starts: &'s [u32],
}

impl<'s> Bundles<'s> {
    pub fn new(function: &Function<'_>, ranges: Ranges<'s>, arena: &'s Arena<'s>) -> Fallible<Self> {
        let leader = arena.slice_with(function.vregs.len(), VReg::from_index)?;
        let mut bundles = Self { ranges, leader, uses: &[], use_starts: &[] };
        bundles.coalesce(function, arena)?;
        bundles.list_uses(function, arena)?;
        Ok(bundles)
    }

    /// Empty unless the value names a bundle.
    pub fn ranges(&self, bundle: VReg) -> &[Span] {
        self.ranges.get(bundle)
    }

    pub fn ranges_within(&self, bundle: VReg, span: Span) -> impl Iterator<Item = Span> {
        let ranges = self.ranges(bundle);
        let rest = ranges[ranges.partition_point(|range| range.to <= span.from)..].iter();
        rest.take_while(move |range| range.from < span.to).map(move |range| range.clipped(span))
    }

    /// The whole instructions over which the bundle lives within `span`.
    pub fn hull(&self, bundle: VReg, span: Span) -> Span {
        let Span { from, to } = self.ranges_within(bundle, span).fold(Span::default(), Span::joined);
        Span { from: from & !1, to: to.next_multiple_of(2) }
    }

    pub fn uses(&self, bundle: VReg) -> &'s [Use] {
        &self.uses[self.use_starts[bundle.index()] as usize..self.use_starts[bundle.index() + 1] as usize]
    }

    pub fn uses_within(&self, bundle: VReg, span: Span) -> &'s [Use] {
        let uses = self.uses(bundle);
        let before = |limit| uses.partition_point(|&packed| position(packed) < limit);
        &uses[before(span.from)..before(span.to)]
    }

    fn find(&mut self, mut vreg: VReg) -> VReg {
        while self.leader[vreg.index()] != vreg {
            self.leader[vreg.index()] = self.leader[self.leader[vreg.index()].index()];
            vreg = self.leader[vreg.index()];
        }
        vreg
    }

    /// Tries the copies that would run most often first.
    fn coalesce(&mut self, function: &Function<'_>, arena: &Arena<'_>) -> Fallible<()> {
        let (mut copies, mut order) = (Vec::new(arena), Vec::new(arena));
        for id in function.blocks.keys() {
            let block = &function.blocks[id];
            for (phi, arguments) in function.phis(id) {
                for (argument, &pred) in arguments.iter().zip(block.preds) {
                    if argument.register().is_none() && function.constant(argument.vreg).is_none() {
                        let frequency = block.frequency.min(function.blocks[pred].frequency);
                        order.push(u64::from(!frequency.to_bits()) << 32 | copies.len() as u64)?;
                        copies.push((phi.vreg, argument.vreg))?;
                    }
                }
            }
        }
        order.sort_unstable();
        for &key in order.iter() {
            let (phi, argument) = copies[key as u32 as usize];
            let (phi, argument) = (self.find(phi), self.find(argument));
            if phi != argument {
                self.join(phi, argument)?;
            }
        }
        (0..self.leader.len()).for_each(|index| self.leader[index] = self.find(VReg::from_index(index)));
        Ok(())
    }

    fn join(&mut self, kept: VReg, other: VReg) -> Fallible<()> {
        let ranges = &mut self.ranges;
        let (mut left, mut right) = (ranges.of[kept.index()].indices(), ranges.of[other.index()].indices());
        if left.len() + right.len() > MOST_RANGES {
            return Ok(());
        }
        let (first, mut end) = (ranges.pool.len(), 0);
        loop {
            let take_left =
                right.is_empty() || (!left.is_empty() && ranges.pool[left.start].from < ranges.pool[right.start].from);
            let Some(index) = (if take_left { left.next() } else { right.next() }) else { break };
            let range = ranges.pool[index];
            if range.from < end {
                ranges.pool.truncate(first);
                return Ok(());
            }
            end = range.to;
            ranges.append(first, range)?;
        }
        ranges.of[kept.index()] = Span { from: first as u32, to: ranges.pool.len() as u32 };
        ranges.of[other.index()] = Span::default();
        self.leader[other.index()] = kept;
        Ok(())
    }

    /// A counting sort of the operands by bundle.
    fn list_uses(&mut self, function: &Function<'_>, arena: &'s Arena<'s>) -> Fallible<()> {
        let starts = arena.filled(self.leader.len() + 2, 0u32)?;
        function.operands.iter().for_each(|operand| starts[self.leader[operand.vreg.index()].index() + 2] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);

        let uses = arena.filled(function.operands.len(), 0)?;
        for (inst, position) in function.insts.iter().zip((0u32..).step_by(2)) {
            let preds = if let Kind::Label = inst.kind { function.blocks[inst.block].preds } else { &[] };
            let mut ends = preds.iter().map(|&pred| function.blocks[pred].positions.to - 1).cycle();
            for index in inst.operands() {
                let operand = function.operands[index];
                let position = if operand.role == Role::Incoming { ends.next().unwrap_or(position) } else { position };
                let next = &mut starts[self.leader[operand.vreg.index()].index() + 1];
                uses[*next as usize] = u64::from(position) << 32 | index as u64;
                *next += 1;
            }
        }
        for bundle in starts.windows(2) {
            let uses = &mut uses[bundle[0] as usize..bundle[1] as usize];
            if !uses.is_sorted() {
                uses.sort_unstable();
            }
        }
        (self.uses, self.use_starts) = (uses, starts);
        Ok(())
    }
}
