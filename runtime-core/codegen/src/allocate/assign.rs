//! Gives registers to bundles, and splits those that find none.

use super::bundles::{Bundles, Use, operand, position};
use super::occupancy::Occupancy;
use super::queue::Queue;
use crate::machine::{Function, Kind, Known, Operand, Role, Span, VReg};
use crate::registers::{CALLEE_SAVED, allocatable, bit, surviving_calls};
use cilica_a64::Reg;
use cilica_base::{Arena, Entity, Fallible, Vec};

/// The loads and stores, for each call of the function, that make it worth saving one more register.
const COST_OF_SAVING: f32 = 1.0;
const COST_OF_SAVING_FOR_A_CONSTANT: f32 = 3.0;

/// The part of a bundle that lies within some whole instructions.
#[derive(Clone, Copy)]
pub struct Piece {
    pub bundle: VReg,
    pub span: Span,
}

/// The constants, and the bundles that do not stay in one register, with those of their pieces that have one.
pub struct Split<'s> {
    pub bundles: Vec<'s, VReg>,
    pub pieces: Vec<'s, (Piece, Reg)>,
}

struct Assigner<'s, 'f, 'a> {
    function: &'f mut Function<'a>,
    bundles: &'f Bundles<'s>,
    occupancy: Occupancy<'s>,
    /// The register that each bundle was last given.
    latest: &'s mut [Option<Reg>],
    /// An entry of the queue is a priority over a bundle or, counting on from there, over one of these.
    waiting: Vec<'s, Piece>,
    queue: Queue<'s>,
    split: Split<'s>,
}

pub fn assign<'s>(function: &mut Function<'_>, bundles: &Bundles<'s>, arena: &'s Arena<'s>) -> Fallible<Split<'s>> {
    let count = function.vregs.len();
    let mut keys = Vec::with_capacity(arena, count)?;
    for bundle in function.vregs.keys().filter(|&bundle| !bundles.ranges(bundle).is_empty()) {
        let length = bundles.ranges(bundle).iter().map(|range| range.to - range.from).sum();
        keys.push(priority(function, bundles.uses(bundle), length) | u64::from(bundle.0))?;
    }
    let mut assigner = Assigner {
        occupancy: Occupancy::new(function, arena)?,
        latest: arena.filled(count, None)?,
        waiting: Vec::new(arena),
        queue: Queue::new(keys, arena),
        split: Split { bundles: Vec::new(arena), pieces: Vec::new(arena) },
        function,
        bundles,
    };
    while let Some(key) = assigner.queue.pop() {
        match (key as u32 as usize).checked_sub(count) {
            None => assigner.place_bundle(VReg(key as u32))?,
            Some(index) => assigner.place_piece(assigner.waiting[index])?,
        }
    }
    let live = live_registers(assigner.function, &assigner.occupancy)?;
    // A number is no root, though it may look like one: an address that was rounded down points into some other object.
    for &(Piece { bundle, span }, register) in assigner.split.pieces.iter() {
        if assigner.function.constant(bundle).is_some_and(|constant| matches!(constant.value, Known::Bits(_))) {
            for Span { from, to } in bundles.ranges_within(bundle, span) {
                (from.div_ceil(2)..to / 2).for_each(|inst| live[inst as usize] &= !(bit(register) as u32));
            }
        }
    }
    assigner.function.live_registers = live;
    Ok(assigner.split)
}

/// An argument that dies at an instruction is left out, and so is a result, whose register holds nothing yet.
fn live_registers<'a>(function: &Function<'a>, occupancy: &Occupancy<'_>) -> Fallible<&'a mut [u32]> {
    let live_across = |inst: usize| {
        if !matches!(function.insts[inst].kind, Kind::Exit(..) | Kind::Node(_) | Kind::Call(_)) {
            return 0;
        }
        let results = function.operands_of(inst).iter().filter(|operand| operand.role.writes());
        let written = results.filter_map(|result| result.register()).fold(0, |set, register| set | bit(register));
        (occupancy.taken_across(inst) & !written) as u32
    };
    function.arena.slice_with(function.insts.len(), live_across)
}

fn frequency(function: &Function<'_>, packed: Use) -> f32 {
    function.blocks[function.block_at(position(packed))].frequency
}

/// The instructions that a register saves at a use.
fn benefit(function: &Function<'_>, packed: Use) -> f32 {
    let share = match function.operands[operand(packed)].role {
        Role::Use | Role::LateUse | Role::Def => 1.0,
        Role::Phi | Role::Incoming => 0.5,
        // These need a move instead, unless the hint is met.
        Role::Any | Role::AnyDef => 0.25,
        Role::State => return 0.0,
    };
    share * frequency(function, packed)
}

/// By the hottest use, to within a factor of four, and then by benefit for the length.
fn priority(function: &Function<'_>, uses: &[Use], length: u32) -> u64 {
    let benefits = uses.iter().map(|&packed| benefit(function, packed));
    let (hottest, total) = benefits.fold((0f32, 0f32), |(hottest, total), one| (hottest.max(one), total + one));
    let density = total / (length + 8) as f32;
    u64::from(hottest.to_bits() & 0x7F00_0000 | density.to_bits() >> 7) << 32
}

impl Assigner<'_, '_, '_> {
    fn place_bundle(&mut self, bundle: VReg) -> Fallible<()> {
        let (ranges, uses) = (self.bundles.ranges(bundle), self.bundles.uses(bundle));
        let span = Span { from: ranges[0].from & !1, to: ranges[ranges.len() - 1].to.next_multiple_of(2) };
        let piece = Piece { bundle, span };
        let chosen = self.choose(piece, uses, self.free_over(bundle, ranges.iter().copied()));
        if let Some(register) = chosen {
            self.grant(bundle, ranges.iter().copied(), uses, register);
        }
        if chosen.is_none() || self.function.constant(bundle).is_some() {
            self.split.bundles.push(bundle)?;
            return match chosen {
                Some(register) => self.split.pieces.push((piece, register)),
                None => self.divide(piece, uses),
            };
        }
        Ok(())
    }

    fn place_piece(&mut self, piece: Piece) -> Fallible<()> {
        let uses = self.bundles.uses_within(piece.bundle, piece.span);
        match self.choose(piece, uses, self.free_within(piece.bundle, piece.span)) {
            Some(register) => self.grant_piece(piece, register),
            None => self.divide(piece, uses),
        }
    }

    fn free_over(&self, bundle: VReg, ranges: impl Iterator<Item = Span>) -> u64 {
        let ty = self.function.vregs[bundle].ty;
        ranges.fold(allocatable(ty), |free, range| {
            let surviving = if self.occupancy.crosses_call(range) { surviving_calls(ty) } else { !0 };
            free & surviving & !self.occupancy.taken(range)
        })
    }

    fn free_within(&self, bundle: VReg, span: Span) -> u64 {
        self.free_over(bundle, self.bundles.ranges_within(bundle, span))
    }

    /// The registers that need no more saving than the function does already.
    fn gratis(&self) -> u64 {
        // Registers are saved in pairs, in ascending order, so an odd one out can take the next along.
        let partner = |saved: u64| if saved.count_ones() % 2 == 1 { saved << 1 & CALLEE_SAVED } else { 0 };
        let saved = self.function.saved;
        !CALLEE_SAVED | saved | partner(saved & u64::from(u32::MAX)) | partner(saved >> 32 << 32)
    }

    fn choose(&self, piece: Piece, uses: &[Use], free: u64) -> Option<Reg> {
        if free & self.gratis() != 0 {
            return Some(self.choose_gratis(piece.bundle, uses, free & self.gratis()));
        } else if free == 0 {
            return None;
        }
        let hot = Span { from: piece.span.from, to: self.function.cold_start };
        if !hot.is_empty() && piece.span.to > hot.to && self.free_within(piece.bundle, hot) & self.gratis() != 0 {
            return None;
        }
        let constant = self.function.constant(piece.bundle).is_some();
        let cost = if constant { COST_OF_SAVING_FOR_A_CONSTANT } else { COST_OF_SAVING };
        let benefit: f32 = uses.iter().map(|&packed| benefit(self.function, packed)).sum();
        (benefit >= cost).then(|| Reg::from_index(free.trailing_zeros() as u8))
    }

    fn choose_gratis(&self, bundle: VReg, uses: &[Use], free: u64) -> Reg {
        let mut best =
            self.latest[bundle.index()].filter(|&latest| free & bit(latest) != 0).map(|latest| (latest, 0.0));
        for &packed in uses {
            if let Some(hint) = self.hint(operand(packed)).filter(|&hint| free & bit(hint) != 0) {
                let weight = frequency(self.function, packed);
                best = best.filter(|&(_, most)| most >= weight).or(Some((hint, weight)));
            }
        }
        // Counting down leaves the argument registers to those that are hinted at them.
        let unhinted = (free & !CALLEE_SAVED).checked_ilog2().unwrap_or(free.trailing_zeros());
        best.map_or(Reg::from_index(unhinted as u8), |(register, _)| register)
    }

    /// What would spare a move at this operand. Across a phi that is whatever the other side got.
    fn hint(&self, index: usize) -> Option<Reg> {
        const NEARBY: usize = 8;
        let operands = &self.function.operands;
        match operands[index].role {
            Role::Phi => {
                let arguments = operands[index + 1..].iter().take(NEARBY).take_while(|it| it.role == Role::Incoming);
                arguments.filter_map(|argument| argument.register()).last()
            }
            Role::Incoming => operands[..index].iter().rev().take(NEARBY).find(|it| it.role == Role::Phi)?.register(),
            Role::Def if operands[index].field() == Operand::TIED => operands[index - 1].register(),
            Role::Use if operands[index].field() == Operand::TIED => operands[index + 1].register(),
            _ => operands[index].hint(),
        }
    }

    fn grant(&mut self, bundle: VReg, ranges: impl Iterator<Item = Span>, uses: &[Use], register: Reg) {
        ranges.for_each(|range| self.occupancy.take(range, bit(register)));
        uses.iter().for_each(|&packed| self.function.operands[operand(packed)].assign(register));
        self.function.saved |= bit(register) & CALLEE_SAVED;
        self.latest[bundle.index()] = Some(register);
    }

    fn grant_piece(&mut self, piece: Piece, register: Reg) -> Fallible<()> {
        let (Piece { bundle, span }, bundles) = (piece, self.bundles);
        self.grant(bundle, bundles.ranges_within(bundle, span), bundles.uses_within(bundle, span), register);
        self.split.pieces.push((piece, register))
    }

    fn enqueue(&mut self, bundle: VReg, span: Span) -> Fallible<()> {
        let span = self.bundles.hull(bundle, span);
        if span.is_empty() {
            return Ok(());
        }
        let length = self.bundles.ranges_within(bundle, span).map(|range| range.to - range.from).sum();
        let index = self.function.vregs.len() + self.waiting.len();
        self.waiting.push(Piece { bundle, span })?;
        self.queue.push(priority(self.function, self.bundles.uses_within(bundle, span), length) | index as u64)
    }

    /// Every piece that goes back into the queue is shorter than this one.
    fn divide(&mut self, Piece { bundle, span }: Piece, uses: &[Use]) -> Fallible<()> {
        let cold_start = self.function.cold_start;
        if span.from < cold_start && cold_start < span.to {
            self.enqueue(bundle, Span { to: cold_start, ..span })?;
            return self.enqueue(bundle, Span { from: cold_start, ..span });
        }
        let mut rest = span;
        for &packed in uses {
            if rest.contains(position(packed))
                && benefit(self.function, packed) > 0.0
                && let Some(inner) = self.loop_inside(span, position(packed))
            {
                let inner = inner.clipped(rest);
                if rest.from < inner.from {
                    self.enqueue(bundle, Span { from: rest.from, to: inner.from })?;
                }
                self.enqueue(bundle, inner)?;
                rest.from = inner.to;
            }
        }
        match rest {
            _ if rest == span => self.serve_runs(bundle, uses),
            _ if rest.is_empty() => Ok(()),
            _ => self.enqueue(bundle, rest),
        }
    }

    /// The outermost loop around `position` that `span` reaches out of.
    fn loop_inside(&self, span: Span, position: u32) -> Option<Span> {
        let function = &*self.function;
        let innermost = function.blocks[function.block_at(position)].innermost_loop;
        let around = core::iter::successors(innermost, |&index| function.loops[index as usize].parent);
        let around = around.map(|index| function.loops[index as usize].positions);
        around.take_while(|&inner| inner.contains(position) && span.clipped(inner) != span).last()
    }

    /// Keeps the value in a register from one use to the next for as long as one is free.
    fn serve_runs(&mut self, bundle: VReg, uses: &[Use]) -> Fallible<()> {
        let (mut run, mut free, mut served) = (Span::default(), 0, 0);
        for &packed in uses {
            if self.function.operands[operand(packed)].role == Role::State {
                continue;
            }
            let here = Span { from: position(packed) & !1, to: (position(packed) & !1) + 2 };
            if here.to > run.to {
                let further =
                    if free == 0 { 0 } else { free & self.free_within(bundle, Span { from: run.to, to: here.to }) };
                if further == 0 {
                    self.serve_run(Piece { bundle, span: run }, free, served)?;
                    (run, free, served) = (here, self.free_within(bundle, here) & self.gratis(), 0);
                } else {
                    (run.to, free) = (here.to, further);
                }
            }
            served += 1;
        }
        self.serve_run(Piece { bundle, span: run }, free, served)
    }

    fn serve_run(&mut self, piece: Piece, free: u64, served: u32) -> Fallible<()> {
        if free == 0 || served < 2 {
            return Ok(());
        }
        let register = self.choose_gratis(piece.bundle, self.bundles.uses_within(piece.bundle, piece.span), free);
        self.grant_piece(piece, register)
    }
}
