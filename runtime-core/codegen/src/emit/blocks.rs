//! Control flow between blocks, and the moves on its edges.

use super::{Deferred, Emitted, Emitter};
use crate::machine::{BlockId, Function, Kind, Moment};
use cilica_a64::Label;
use cilica_a64::inst::Test;
use cilica_base::{Arena, Entity, Fallible};
use cilica_jit::ir::Op;

/// A block of at most this many instructions, which ends by branching or returning, is repeated in place of a jump to
/// it. That is also what moves a loop's test to its end.
const LONGEST_REPEATED: usize = 6;

/// The end of a loop's body is repeated too, with the test that follows it, for a path that runs this often.
const LONGEST_REPEATED_LATCH: usize = 4;
const FREQUENCY_TO_REPEAT_LATCH: f32 = 4.0;

fn has_moves(function: &Function<'_>, from: BlockId, to: BlockId) -> bool {
    !function.moves_at(Moment::edge(from, to)).is_empty()
}

/// Whether the moves of an edge are made at the start of the block that it leads to.
fn moves_on_arrival(function: &Function<'_>, from: BlockId, to: BlockId) -> bool {
    function.blocks[to].preds.len() == 1 && function.blocks[from].succs.len() > 1
}

fn moves_on_the_way(function: &Function<'_>, from: BlockId, to: BlockId) -> bool {
    !moves_on_arrival(function, from, to) && has_moves(function, from, to)
}

pub(super) fn destinations<'s>(function: &Function<'_>, arena: &'s Arena<'s>) -> Fallible<&'s [BlockId]> {
    let destinations = arena.slice_with(function.blocks.len(), BlockId::from_index)?;
    for id in (1..function.blocks.len()).rev().map(BlockId::from_index) {
        let block = &function.blocks[id];
        if let (1, &[succ]) = (block.insts().len(), block.succs)
            && (succ > id || function.blocks[succ].insts().len() > 1)
            && function.phis(id).all(|(phi, _)| !phi.spills)
            && !has_moves(function, id, succ)
            && !(moves_on_arrival(function, block.preds[0], id) && has_moves(function, block.preds[0], id))
        {
            destinations[id.index()] = destinations[succ.index()];
        }
    }
    Ok(destinations)
}

impl Emitter<'_, '_> {
    /// The label at which an edge to the block arrives. The blocks' labels are the first.
    fn label_of(&self, block: BlockId) -> Label {
        Label(self.destinations[block.index()].0)
    }

    pub(super) fn blocks(&mut self) -> Emitted {
        let (function, destinations) = (self.function, self.destinations);
        function.blocks.keys().try_for_each(|_| self.code.label().map(drop))?;
        self.graph.tables.keys().try_for_each(|_| self.code.label().map(drop))?;
        self.last_switch = None;
        self.entry()?;
        let mut blocks = function.blocks.keys().filter(|&block| destinations[block.index()] == block).peekable();
        while let Some(block) = blocks.next() {
            self.next = blocks.peek().copied();
            self.code.bind(self.label_of(block));
            self.block(block, 2)?;
        }
        Ok(())
    }

    /// `repeats` is how many blocks in a row may be repeated after it.
    fn block(&mut self, id: BlockId, repeats: u8) -> Emitted {
        let block = &self.function.blocks[id];
        if let &[pred] = block.preds
            && moves_on_arrival(self.function, pred, id)
        {
            self.moves_at(Moment::edge(pred, id))?;
        }
        let mut test = None;
        for inst in block.insts() {
            test = self.instruction(inst)?;
        }
        match (test, block.succs) {
            (Some(test), &[taken, other]) => self.branch(id, test, taken, other, repeats),
            (_, &[succ, ..]) if !self.ends_with(id, |op| matches!(op, Op::Switch(_))) => self.follow(id, succ, repeats),
            _ => Ok(()),
        }
    }

    fn ends_with(&self, block: BlockId, is_wanted: impl Fn(Op) -> bool) -> bool {
        let last = &self.function.insts[self.function.blocks[block].insts().end - 1];
        matches!(last.kind, Kind::Node(node) if is_wanted(self.graph.op(node)))
    }

    /// Takes an edge from here.
    pub(super) fn follow(&mut self, from: BlockId, to: BlockId, repeats: u8) -> Emitted {
        if !moves_on_arrival(self.function, from, to) {
            self.moves_at(Moment::edge(from, to))?;
        }
        let destination = self.destinations[to.index()];
        let is_hot = self.function.blocks[from].positions.from < self.function.cold_start;
        if Some(destination) == self.next {
            Ok(())
        } else if repeats > 0 && is_hot && self.is_worth_repeating(destination) {
            self.block(destination, 0)
        } else if repeats > 1 && is_hot && self.is_latch_worth_repeating(from, destination) {
            self.block(destination, 1)
        } else {
            Ok(self.code.jump(self.label_of(to))?)
        }
    }

    fn is_worth_repeating(&self, id: BlockId) -> bool {
        let block = &self.function.blocks[id];
        let Some((last, rest)) = self.function.insts[block.insts()].split_last() else { return false };
        let short_return = self.function.saved.count_ones() <= 4 && self.ends_with(id, |op| op == Op::Return);
        rest.len() <= LONGEST_REPEATED
            && block.positions.from < self.function.cold_start
            && rest.iter().all(|inst| self.is_short(inst.kind))
            && (matches!(last.kind, Kind::Branch(_)) || short_return || self.can_repeat_switch(id))
    }

    fn is_short(&self, kind: Kind) -> bool {
        match kind {
            Kind::Node(node) => self.graph.op(node) == Op::Poll,
            _ => !matches!(kind, Kind::Call(_)),
        }
    }

    fn is_latch_worth_repeating(&self, from: BlockId, id: BlockId) -> bool {
        let (block, frequency) = (&self.function.blocks[id], self.function.blocks[from].frequency);
        let insts = &self.function.insts[block.insts()];
        frequency >= FREQUENCY_TO_REPEAT_LATCH.max(block.frequency / 3.0)
            && insts.len() <= LONGEST_REPEATED_LATCH + 1
            && insts.iter().all(|inst| self.is_short(inst.kind))
            && matches!(*block.succs, [header] if header < id && self.is_worth_repeating(self.destinations[header.index()]))
    }

    /// Where to branch in order to take an edge.
    pub(super) fn target(&mut self, from: BlockId, to: BlockId) -> Fallible<Label> {
        if moves_on_the_way(self.function, from, to) {
            self.defer(Deferred::Edge { from, to })
        } else {
            Ok(self.label_of(to))
        }
    }

    fn branch(&mut self, from: BlockId, test: Test, taken: BlockId, other: BlockId, repeats: u8) -> Emitted {
        // One edge is a conditional branch, and the other follows it. Each costs a jump unless it is served well.
        let function = self.function;
        let share = |to: BlockId| match function.blocks[to].preds.len() {
            1 => function.blocks[to].frequency,
            _ => {
                let rival = &function.blocks[if to == taken { other } else { taken }];
                let rest = function.blocks[from].frequency - if rival.preds.len() == 1 { rival.frequency } else { 0.0 };
                rest.min(function.blocks[to].frequency)
            }
        };
        let cost = |branched: BlockId, following: BlockId| {
            let falls = Some(self.destinations[following.index()]) == self.next;
            let detour = if moves_on_the_way(function, from, branched) { share(branched) * 1.5 } else { 0.0 };
            detour + if falls { 0.0 } else { share(following).max(f32::MIN_POSITIVE) }
        };
        let (test, branched, following) = if cost(taken, other) <= cost(other, taken) {
            (test, taken, other)
        } else {
            (test.inverted(), other, taken)
        };
        let label = self.target(from, branched)?;
        self.code.branch_if(test, label)?;
        self.follow(from, following, repeats)
    }
}
