//! Gives out spill slots, and adds the moves that join the pieces of a bundle and feed the phis.

use super::assign::{Piece, Split};
use super::bundles::{Bundles, operand, position};
use crate::machine::{BlockId, Function, Moment, Move, Place, Role, Span, VReg};
use cilica_a64::Reg;
use cilica_base::{Arena, Fallible, Vec};
use cilica_jit::ir::Type;

pub fn resolve(
    function: &mut Function<'_>,
    bundles: &Bundles<'_>,
    split: Split<'_>,
    arena: &Arena<'_>,
) -> Fallible<()> {
    let Split { bundles: split, mut pieces } = split;
    let start = |bundle: VReg| u64::from(bundles.ranges(bundle)[0].from) << 32 | u64::from(bundle.0);
    pieces.sort_unstable_by_key(|(piece, _)| (piece.bundle, piece.span.from));
    let mut order = Vec::collect(arena, split.iter().map(|&bundle| start(bundle)))?;
    order.sort_unstable();

    let mut slots = Slots { slots: Vec::new(arena), next: 0 };
    let mut moves = Vec::new(arena);
    for bundle in order.iter().map(|&key| VReg(key as u32)) {
        let rest = &pieces[pieces.partition_point(|(piece, _)| piece.bundle < bundle)..];
        let pieces = &rest[..rest.partition_point(|(piece, _)| piece.bundle == bundle)];
        let whole = Whole { bundles, bundle, pieces };
        if function.constant(bundle).is_none() && !whole.is_always_in_registers() {
            let word = slots.take(function, bundle, bundles.ranges(bundle))?;
            let home = Place::Spill(word);
            if function.vregs[bundle].ty == Type::I64 {
                function.live_spills.extend(whole.spilled_across().map(|insts| (insts, word)))?;
            }
            for &packed in bundles.uses(bundle) {
                let vreg = function.operands[operand(packed)].vreg;
                function.vregs[vreg].home = Some(home);
            }
        }
        moves.clear();
        whole.find_moves(function, &mut moves)?;
        whole.place_stores(function, &mut moves);
        function.moves.extend(moves.iter().map(|&(moment, step, _)| (moment, step)))?;
    }
    feed_phis(function)?;
    function.moves.sort_unstable_by_key(|&(moment, _)| moment);
    Ok(())
}

struct Slot {
    word: u32,
    words: u32,
    free_from: u32,
}

/// Bundles ask in the order in which they start, and share a slot if one ends before the other begins.
struct Slots<'s> {
    slots: Vec<'s, Slot>,
    next: usize,
}

impl Slots<'_> {
    fn take(&mut self, function: &mut Function<'_>, bundle: VReg, ranges: &[Span]) -> Fallible<u32> {
        const PROBES: usize = 16;
        let words = if function.vregs[bundle].ty == Type::V128 { 2 } else { 1 };
        let (from, to) = (ranges[0].from & !1, ranges[ranges.len() - 1].to);
        for _ in 0..PROBES.min(self.slots.len()) {
            self.next = (self.next + 1) % self.slots.len();
            let slot = &mut self.slots[self.next];
            if slot.words == words && slot.free_from <= from {
                slot.free_from = to;
                return Ok(slot.word);
            }
        }
        let word = function.spill_words.next_multiple_of(words);
        function.spill_words = word + words;
        self.slots.push(Slot { word, words, free_from: to })?;
        Ok(word)
    }
}

/// A move, and how often it runs.
type Weighted = (Moment, Move, f32);

/// A bundle with its pieces in order.
struct Whole<'w> {
    bundles: &'w Bundles<'w>,
    bundle: VReg,
    pieces: &'w [(Piece, Reg)],
}

impl Whole<'_> {
    fn is_always_in_registers(&self) -> bool {
        let length = |range: Span| range.to - range.from;
        let covered = self.pieces.iter().flat_map(|(piece, _)| self.bundles.ranges_within(self.bundle, piece.span));
        covered.map(length).sum::<u32>() == self.bundles.ranges(self.bundle).iter().copied().map(length).sum()
    }

    /// The runs of instructions across which the value lives with no register.
    fn spilled_across(&self) -> impl Iterator<Item = Span> {
        let spans = || self.pieces.iter().map(|(piece, _)| piece.span);
        let starts = core::iter::once(0).chain(spans().map(|span| span.to));
        let ends = spans().map(|span| span.from).chain([u32::MAX]);
        let gaps = starts.zip(ends).map(|(from, to)| Span { from, to });
        let positions = gaps.flat_map(|gap| self.bundles.ranges_within(self.bundle, gap));
        positions.map(|span| Span { from: span.from.div_ceil(2), to: span.to / 2 }).filter(|insts| !insts.is_empty())
    }

    fn place_at(&self, function: &Function<'_>, position: u32) -> Place {
        match self.pieces.get(self.pieces.partition_point(|(piece, _)| piece.span.to <= position)) {
            Some(&(piece, register)) if piece.span.contains(position) => Place::Register(register),
            _ => function.home(self.bundle),
        }
    }

    /// The piece around a position, or else the gap between two.
    fn stretch_around(&self, position: u32) -> Span {
        let next = self.pieces.partition_point(|(piece, _)| piece.span.to <= position);
        let from = self.pieces[..next].last().map_or(0, |(piece, _)| piece.span.to);
        match self.pieces.get(next) {
            Some((piece, _)) if piece.span.contains(position) => piece.span,
            later => Span { from, to: later.map_or(u32::MAX, |(piece, _)| piece.span.from) },
        }
    }

    fn find_moves(&self, function: &Function<'_>, moves: &mut Vec<'_, Weighted>) -> Fallible<()> {
        let ty = function.vregs[self.bundle].ty;
        let mut connect = |moment, before, after, frequency| {
            let (from, to) = (self.place_at(function, before), self.place_at(function, after));
            let needless = from == to || matches!(to, Place::Constant(_));
            if needless { Ok(()) } else { moves.push((moment, Move { from, to, ty }, frequency)) }
        };

        let mut previous = 0;
        for boundary in self.pieces.iter().flat_map(|(piece, _)| [piece.span.from, piece.span.to]) {
            let live =
                self.bundles.ranges_within(self.bundle, Span { from: boundary, to: boundary + 1 }).next().is_some();
            if live && core::mem::replace(&mut previous, boundary) != boundary {
                let block = &function.blocks[function.block_at(boundary)];
                if boundary != block.positions.from {
                    connect(Moment::before(boundary as usize / 2), boundary - 1, boundary, block.frequency)?;
                }
            }
        }
        if self.pieces.is_empty() {
            return Ok(());
        }

        let is_phi = |&&packed: &&u64| function.operands[operand(packed)].role == Role::Phi;
        let mut phis = self.bundles.uses(self.bundle).iter().filter(is_phi).map(|&packed| position(packed)).peekable();
        let mut stretch = Span::default();
        for range in self.bundles.ranges(self.bundle) {
            for id in (function.block_at(range.from).0..=function.block_at(range.to - 1).0).map(BlockId) {
                let block = &function.blocks[id];
                if !range.contains(block.positions.from) || phis.next_if_eq(&block.positions.from).is_some() {
                    continue;
                }
                if !stretch.contains(block.positions.from) {
                    stretch = self.stretch_around(block.positions.from);
                }
                for &pred in block.preds {
                    let before = &function.blocks[pred];
                    if stretch.contains(before.positions.to - 1) {
                        continue;
                    }
                    let frequency = before.frequency.min(block.frequency);
                    connect(Moment::edge(pred, id), before.positions.to - 1, block.positions.from, frequency)?;
                }
            }
        }
        Ok(())
    }

    /// A value that is defined once need be stored only there.
    fn place_stores(&self, function: &mut Function<'_>, moves: &mut Vec<'_, Weighted>) {
        let is_store = |(_, step, _): &Weighted| matches!(step.to, Place::Spill(_));
        if !moves.iter().any(is_store) {
            return;
        }
        let uses = self.bundles.uses(self.bundle).iter();
        let mut definitions = uses.filter(|&&packed| function.operands[operand(packed)].role.writes());
        let (Some(&only), None) = (definitions.next(), definitions.next()) else { return };

        let frequency = function.blocks[function.block_at(position(only))].frequency;
        let definition = &mut function.operands[operand(only)];
        let stores: f32 = moves.iter().filter(|step| is_store(step)).map(|&(.., frequency)| frequency).sum();
        if definition.register().is_none() || frequency <= stores {
            definition.spills = definition.register().is_some();
            moves.retain(|step| !is_store(step));
        }
    }
}

fn feed_phis(function: &mut Function<'_>) -> Fallible<()> {
    for id in function.blocks.keys() {
        let block = function.blocks[id];
        for first in function.insts[block.insts().start].operands().step_by(block.preds.len() + 1) {
            let phi = function.operands[first];
            let (to, ty) = (function.place(phi), function.vregs[phi.vreg].ty);
            for (index, &pred) in block.preds.iter().enumerate() {
                let from = function.place(function.operands[first + 1 + index]);
                if from != to {
                    function.moves.push((Moment::edge(pred, id), Move { from, to, ty }))?;
                }
            }
        }
    }
    Ok(())
}
