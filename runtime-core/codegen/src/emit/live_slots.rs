//! Where the frame's slots, and its stack arguments, hold references that may still be read.
//!
//! A slot that only loads, stores and copies name is live from a write to the last read. Once its address is in a register
//! anything may read it, so it is live wherever its activation is on the inline chain.

use crate::machine::{BlockId, Function, Kind, Known, Operand, Role, Span};
use crate::select::kept_state;
use cilica_a64::Reg;
use cilica_base::{Arena, ArenaKind, Entity, Fallible, Vec};
use cilica_jit::ir::{Graph, Location, Op, Value};
use cilica_lower::Op as Operation;

/// A bit for each area. Those past the last bit are taken to be live everywhere.
type Set = u128;

const RESULT_BUFFER: Reg = Reg::x(8);

/// Memory in the frame that may hold references.
#[derive(Clone, Copy)]
pub(super) struct Area {
    pub start: Known,
    pub size: u32,
}

#[derive(Clone, Copy)]
enum Use {
    Read,
    Write { size: u32 },
    Escape,
}

pub(super) struct LiveSlots<'s> {
    /// Runs of instructions, each with an area that is live at all the sites among them.
    pub ranges: Vec<'s, (Span, Area)>,
    /// The slots that a collection could scan before the code has written them.
    pub uninitialized: Vec<'s, Area>,
}

struct Analysis<'s> {
    graph: &'s Graph<'s>,
    function: &'s Function<'s>,
    areas: Vec<'s, Area>,
    /// For each slot, its index among the areas.
    indices: &'s [Option<u8>],
    escaped: Set,
}

/// The words of one area that a run of stores has written.
#[derive(Default)]
struct Written {
    area: usize,
    words: u64,
}

impl<'s> LiveSlots<'s> {
    pub fn compute(graph: &'s Graph<'s>, function: &'s Function<'s>, arena: &'s Arena<'s>) -> Fallible<Self> {
        let mut result = Self { ranges: Vec::new(arena), uninitialized: Vec::new(arena) };
        if graph.stack_bytes == 0 && graph.slots.rows().iter().all(|slot| slot.size == 0 || slot.scanned_in.is_none()) {
            return Ok(result);
        }
        let arena = &arena.sibling(ArenaKind::Scratch);
        let mut areas = Vec::new(arena);
        if graph.stack_bytes != 0 {
            areas.push(Area { start: Known::Incoming(0), size: graph.stack_bytes })?;
        }
        // A slot that only frame states name has been promoted, and is not written until the frame deoptimizes.
        let is_scanned = arena.filled(graph.slots.len(), false)?;
        for constant in function.constants.rows() {
            if let Known::Slot(slot, _) = constant.value {
                is_scanned[slot.index()] = graph.slots[slot].scanned_in.is_some();
            }
        }
        if areas.is_empty() && !is_scanned.contains(&true) {
            return Ok(result);
        }
        let indices = arena.filled(graph.slots.len(), None)?;
        for slot in graph.slots.keys().filter(|slot| is_scanned[slot.index()]) {
            let area = Area { start: Known::Slot(slot, 0), size: graph.slots[slot].size.next_multiple_of(8) };
            if areas.len() < Set::BITS as usize {
                indices[slot.index()] = Some(areas.len() as u8);
                areas.push(area)?;
            } else {
                result.ranges.push((Span { from: 0, to: u32::MAX }, area))?;
                result.uninitialized.push(area)?;
            }
        }

        let mut analysis = Analysis { graph, function, areas, indices, escaped: 0 };
        let live_in = analysis.solve(arena)?;
        analysis.find_ranges(live_in, arena, &mut result.ranges)?;
        let uninitialized = (live_in[0] | analysis.escaped) & !analysis.written_on_entry();
        let uninitialized = members(uninitialized).map(|index| analysis.areas[index]);
        result.uninitialized.extend(uninitialized.filter(|area| matches!(area.start, Known::Slot(..))))?;
        Ok(result)
    }
}

fn members(mut set: Set) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let index = set.trailing_zeros();
        set &= set.checked_sub(1)?;
        Some(index as usize)
    })
}

fn node_of(kind: Kind) -> Option<Value> {
    if let Kind::Exit(_, node) | Kind::Node(node) | Kind::Call(node) = kind { Some(node) } else { None }
}

impl<'s> Analysis<'s> {
    /// The area that an address points into, and how far.
    fn locate(&self, address: Known) -> Option<(usize, u32)> {
        match address {
            Known::Slot(slot, offset) => Some((self.indices[slot.index()]?.into(), offset)),
            Known::Incoming(offset) if self.graph.stack_bytes != 0 => Some((0, offset)),
            _ => None,
        }
    }

    fn lands(&self, inst: usize) -> bool {
        let block = &self.function.blocks[self.function.insts[inst].block];
        block.lands && block.insts().end == inst + 1
    }

    fn state(&self, inst: usize) -> Option<Value> {
        kept_state(self.graph, node_of(self.function.insts[inst].kind)?, self.lands(inst))
    }

    /// What an instruction does with the address in its `nth` operand, and at what further offset.
    fn use_of(&self, inst: usize, nth: usize, operand: Operand) -> (Use, i32) {
        let (graph, kind) = (self.graph, self.function.insts[inst].kind);
        if let (Kind::Transfer { load, access, offset }, 0) = (kind, nth) {
            let size = access.bytes() * (self.function.insts[inst].operand_count - 1);
            return (if load { Use::Read } else { Use::Write { size } }, offset);
        }
        let Some(node) = node_of(kind).filter(|_| operand.role == Role::Any) else { return (Use::Escape, 0) };
        let usage = match (graph.op(node), nth) {
            (Op::Copy { size } | Op::Zero { size }, 0) => Use::Write { size },
            (Op::Copy { .. } | Op::KeepAlive, _) => Use::Read,
            (Op::Call(call) | Op::TailCall(call), _) => match graph.calls[call].locations.get(nth) {
                Some(Location::Block { .. }) => Use::Read,
                _ if operand.hint() == Some(RESULT_BUFFER) => self.use_as_result(inst, node),
                _ => Use::Escape,
            },
            _ => Use::Escape,
        };
        (usage, 0)
    }

    /// A callee writes its result last, and keeps no pointer to it. Deoptimization may collect before it has read it.
    fn use_as_result(&self, inst: usize, call: Value) -> Use {
        let graph = self.graph;
        let Some(point) = graph.point(call).map(|point| graph.points[point]) else { return Use::Escape };
        match graph.scopes[point.scope].code.ops[point.label.0 as usize] {
            Operation::Call(_) if self.lands(inst) => Use::Write { size: 0 },
            Operation::Call(call) => Use::Write { size: call.signature.result.map_or(0, |it| it.storage.size()) },
            _ => Use::Escape,
        }
    }

    /// Turns what is live after an instruction into what is live before it. Gives what is live while it runs.
    fn step_back(&mut self, inst: usize, live: &mut Set, written: &mut Written) -> Set {
        let (mut read, mut results) = (0, 0);
        for (nth, &operand) in self.function.operands_of(inst).iter().enumerate() {
            let address = self.function.constant(operand.vreg).map(|constant| constant.value);
            let Some((area, offset)) = address.and_then(|address| self.locate(address)) else { continue };
            match self.use_of(inst, nth, operand) {
                (Use::Read, _) => read |= 1 << area,
                (Use::Escape, _) => {
                    read |= 1 << area;
                    self.escaped |= 1 << area;
                }
                (Use::Write { size }, further) => {
                    results |= 1 << area;
                    if written.add(area, offset.wrapping_add_signed(further), size, self.areas[area].size) {
                        *live &= !(1 << area);
                    }
                }
            }
        }
        let mut during = *live;
        if let Some(state) = self.state(inst) {
            self.graph.for_each_exposed(state, |value| {
                let address = match self.graph.op(value) {
                    Op::Slot(slot, offset) => Known::Slot(slot, offset),
                    Op::Incoming(offset) => Known::Incoming(offset),
                    _ => return,
                };
                during |= self.locate(address).map_or(0, |(area, _)| 1 << area);
            });
            read |= during & !*live;
            during |= results;
        }
        if read >> written.area & 1 != 0 {
            written.words = 0;
        }
        *live |= read;
        during
    }

    /// Walks a block backwards from what is live at its end, and gives what is live at its start.
    fn walk(
        &mut self,
        block: BlockId,
        mut live: Set,
        mut visit: impl FnMut(usize, Set) -> Fallible<()>,
    ) -> Fallible<Set> {
        let mut written = Written::default();
        for inst in self.function.blocks[block].insts().rev() {
            visit(inst, self.step_back(inst, &mut live, &mut written))?;
        }
        Ok(live)
    }

    fn live_out(&self, block: BlockId, live_in: &[Set]) -> Set {
        self.function.blocks[block].succs.iter().fold(0, |live, next| live | live_in[next.index()])
    }

    /// What is live at the start of each block.
    fn solve(&mut self, arena: &'s Arena<'s>) -> Fallible<&'s [Set]> {
        let count = self.function.blocks.len();
        let live_in = arena.filled(count, 0)?;
        // What was live at each block's end when it was last walked.
        let walked_with = arena.filled(count, None)?;
        let mut changed = true;
        while core::mem::take(&mut changed) {
            for block in (0..count).rev().map(BlockId::from_index) {
                let live_out = self.live_out(block, live_in);
                if walked_with[block.index()].replace(live_out) != Some(live_out) {
                    live_in[block.index()] = self.walk(block, live_out, |_, _| Ok(()))?;
                    changed = true;
                }
            }
        }
        Ok(live_in)
    }

    /// For each scope, the escaped areas of the activations on its inline chain.
    fn escaped_by_scope(&self, arena: &'s Arena<'s>) -> Fallible<&'s [Set]> {
        let graph = self.graph;
        let sets = arena.filled(graph.scopes.len(), 0)?;
        for index in members(self.escaped) {
            let owner =
                if let Known::Slot(slot, _) = self.areas[index].start { graph.slots[slot].scanned_in } else { None };
            sets[owner.map_or(0, Entity::index)] |= 1 << index;
        }
        for scope in graph.scopes.keys() {
            sets[scope.index()] |= graph.scopes[scope].caller.map_or(0, |(caller, _)| sets[caller.index()]);
        }
        Ok(sets)
    }

    fn find_ranges(
        &mut self,
        live_in: &[Set],
        arena: &'s Arena<'s>,
        ranges: &mut Vec<'_, (Span, Area)>,
    ) -> Fallible<()> {
        let (graph, function, escaped) = (self.graph, self.function, self.escaped_by_scope(arena)?);
        let (areas, all_escaped) = (&*arena.copy(&self.areas)?, self.escaped);
        // The areas that are live at the last site that the walk has passed, and where their ranges end.
        let (mut open, ends) = (0, arena.filled(areas.len(), 0)?);
        let mut pass = |end: u32, live: Set| {
            members(live & !open).for_each(|area| ends[area] = end);
            let closed = members(core::mem::replace(&mut open, live) & !live);
            ranges.extend(closed.map(|area| (Span { from: end, to: ends[area] }, areas[area])))
        };
        for block in (0..function.blocks.len()).rev().map(BlockId::from_index) {
            self.walk(block, self.live_out(block, live_in), |inst, live| {
                let Some(node) = node_of(function.insts[inst].kind) else { return Ok(()) };
                match (graph.point(node), graph.op(node)) {
                    (Some(point), _) => pass(inst as u32 + 1, live | escaped[graph.points[point].scope.index()]),
                    (None, Op::StoreRef(_) | Op::Copy { .. } | Op::Zero { .. } | Op::Return) => Ok(()),
                    (None, _) => pass(inst as u32 + 1, live | all_escaped),
                }
            })?;
        }
        pass(0, 0)
    }

    /// The areas that the entry block overwrites before its first call.
    fn written_on_entry(&mut self) -> Set {
        let function = self.function;
        let insts = function.blocks[BlockId(0)].insts();
        let before_calls = insts.take_while(|&inst| !matches!(function.insts[inst].kind, Kind::Call(_))).count();
        let (mut live, mut written) = (Set::MAX, Written::default());
        (0..before_calls).rev().for_each(|inst| _ = self.step_back(inst, &mut live, &mut written));
        !live
    }
}

impl Written {
    /// Notes a write, and gives whether no old reference is left in the area. A word that is partly written holds none.
    fn add(&mut self, area: usize, offset: u32, size: u32, area_size: u32) -> bool {
        if core::mem::replace(&mut self.area, area) != area {
            self.words = 0;
        }
        let (first, end, count) = (offset / 8, offset.saturating_add(size).div_ceil(8), area_size / 8);
        if size == 0 || end > count || count >= u64::BITS {
            return first == 0 && end == count;
        }
        self.words |= (1 << end) - (1 << first);
        self.words == (1 << count) - 1
    }
}
