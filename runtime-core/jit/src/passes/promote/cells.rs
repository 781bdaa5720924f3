//! Finds the roots that do not escape, and cuts them into cells.

use crate::ir::{Graph, Op, Type, Value, Width};
use cilica_base::layout::FIELDS_OFFSET;
use cilica_base::{Arena, Fallible, Map, Vec, entity};
use core::ops::Range;

entity!(pub(super) Root, "root");

/// A larger root would make frame states and phis dearer than the memory that it saves.
const LARGEST_ROOT: u32 = 256;

#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub offset: u32,
    /// A narrow cell's value has unspecified upper bits.
    pub width: Width,
}

pub(super) struct RootData {
    /// The slot's address, or the allocation.
    pub base: Value,
    bytes: Range<u32>,
    escapes: bool,
    pub cells: Range<u32>,
}

pub(super) struct Cells<'s> {
    /// The slots come first, under their own numbers.
    pub roots: Vec<'s, RootData>,
    allocations: Map<'s, Value, Root>,
    pub cells: Vec<'s, Cell>,
    /// A promoted cell held the address of a root that is left, which may therefore be free now.
    pub held_addresses: bool,
}

/// A place where an access begins or ends, and the type of one that begins there.
type Cut = (Root, u32, Option<Width>);

/// The bytes of its base that an instruction reads or writes.
#[inline]
pub(super) fn touched(graph: &Graph<'_>, inst: Value) -> Option<Range<i64>> {
    let (offset, size) = match graph.op(inst) {
        Op::Load(access) | Op::Store(access) | Op::StoreRef(access) => (access.offset, access.width.size()),
        Op::Zero { size } => (0, size),
        _ => return None,
    };
    let within = if let Op::Slot(_, within) = graph.op(graph.arg(inst, 0)) { within } else { 0 };
    let start = i64::from(within) + i64::from(offset);
    Some(start..start + i64::from(size))
}

impl<'s> Cells<'s> {
    pub fn find(graph: &mut Graph<'_>, scratch: &'s Arena<'s>) -> Fallible<Option<Self>> {
        let root = |base, bytes: Range<u32>| RootData { base, escapes: bytes.end > LARGEST_ROOT, bytes, cells: 0..0 };
        let roots = Vec::collect(scratch, graph.slots.rows().iter().map(|slot| root(Value::NONE, 0..slot.size)))?;
        let mut this = Self { roots, allocations: Map::new(scratch), cells: Vec::new(scratch), held_addresses: false };
        let blocks = || graph.order.iter().map(|&block| &graph.blocks[block]);
        for &inst in blocks().flat_map(|data| data.insts.iter()) {
            if let Op::Allocate { size } = graph.op(inst) {
                this.allocations.insert(inst, Root(this.roots.len() as u32))?;
                this.roots.push(root(inst, FIELDS_OFFSET..size))?;
            }
        }
        if this.roots.is_empty() {
            return Ok(None);
        }
        graph.environment.into_iter().for_each(|slot| this.roots[slot.0 as usize].escapes = true);

        let (mut cuts, mut holders) = (Vec::new(scratch), Vec::new(scratch));
        for &inst in blocks().flat_map(|data| data.phis.iter().chain(data.insts.iter())) {
            for (index, &arg) in graph.args(inst).iter().enumerate() {
                let Some(root) = this.candidate(graph, arg).filter(|_| !matches!(graph.op(inst), Op::Invoke)) else {
                    continue;
                };
                if index == 0 && this.roots[root.0 as usize].escapes {
                    continue;
                }
                if index > 0 || !this.note_access(graph, inst, root, &mut cuts)? {
                    this.roots[root.0 as usize].escapes = true;
                    holders.extend(touched(graph, inst).and_then(|_| this.candidate(graph, graph.arg(inst, 0))))?;
                }
            }
        }
        cuts.retain(|&(root, ..)| !this.roots[root.0 as usize].escapes);
        cilica_base::sort_short_by_key(&mut cuts, |&cut| cut);
        for cuts in cuts.chunk_by(|one, other| one.0 == other.0) {
            this.cut(cuts)?;
        }
        for (root, slot) in this.roots.iter_mut().zip(graph.slots.keys()).filter(|(root, _)| !root.cells.is_empty()) {
            root.base = graph.intern(Op::Slot(slot, 0), Type::I64)?;
        }
        this.held_addresses = holders.iter().any(|root| !this.roots[root.0 as usize].escapes);
        let frees_an_object = this.roots[graph.slots.len()..].iter().any(|root| !root.escapes);
        Ok((frees_an_object || !this.cells.is_empty()).then_some(this))
    }

    #[inline]
    fn candidate(&self, graph: &Graph<'_>, value: Value) -> Option<Root> {
        match graph.op(value) {
            Op::Slot(slot, _) => Some(Root(slot.0)),
            Op::Allocate { .. } | Op::Virtual { .. } => self.allocations.get(&value).copied(),
            _ => None,
        }
    }

    /// The root that a value points into, if it is being promoted.
    #[inline]
    pub fn root_of(&self, graph: &Graph<'_>, value: Value) -> Option<&RootData> {
        Some(&self.roots[self.candidate(graph, value)?.0 as usize]).filter(|root| !root.escapes)
    }

    /// The cells that an instruction reads or writes. An allocation zeroes all of its own.
    #[inline]
    pub fn cells_of(&self, graph: &Graph<'_>, inst: Value) -> Option<Range<u32>> {
        if matches!(graph.op(inst), Op::Allocate { .. }) {
            return Some(self.root_of(graph, inst)?.cells.clone());
        }
        let (bytes, root) = (touched(graph, inst)?, self.root_of(graph, graph.arg(inst, 0))?);
        let cells = &self.cells[root.cells.start as usize..root.cells.end as usize];
        let first = cells.partition_point(|cell| i64::from(cell.offset + cell.width.size()) <= bytes.start);
        let end = cells.partition_point(|cell| i64::from(cell.offset) < bytes.end);
        Some(root.cells.start + first as u32..root.cells.start + end as u32)
    }

    /// Returns whether the instruction is an access that stays inside the root.
    fn note_access(&self, graph: &Graph<'_>, inst: Value, root: Root, cuts: &mut Vec<'_, Cut>) -> Fallible<bool> {
        let data = &self.roots[root.0 as usize];
        let is_inside =
            |bytes: &Range<i64>| bytes.start >= data.bytes.start.into() && bytes.end <= data.bytes.end.into();
        let Some(bytes) = touched(graph, inst).filter(is_inside) else { return Ok(false) };
        let width = match graph.op(inst) {
            Op::Load(access) | Op::Store(access) | Op::StoreRef(access) => Some(access.width),
            _ => None,
        };
        // Neighbouring accesses mostly repeat, and the sort is the pass's main cost.
        for cut in [(root, bytes.start as u32, width), (root, bytes.end as u32, None)] {
            if !cuts.iter().rev().take(8).any(|&other| other == cut) {
                cuts.push(cut)?;
            }
        }
        Ok(true)
    }

    /// Cuts one root. The cells cover every byte between the first cut and the last.
    fn cut(&mut self, cuts: &[Cut]) -> Fallible<()> {
        let (root, first) = (cuts[0].0.0 as usize, self.cells.len());
        let mut places = cuts.chunk_by(|one, other| one.1 == other.1).peekable();
        while let Some(here) = places.next() {
            // A vector is one cell, and what lies inside it are its lanes.
            if here.iter().any(|cut| cut.2 == Some(Width::V128)) {
                self.cells.push(Cell { offset: here[0].1, width: Width::V128 })?;
                while places.next_if(|inside| inside[0].1 < here[0].1 + 16).is_some() {}
                continue;
            }
            let Some(next) = places.peek() else { break };
            let (mut offset, end) = (here[0].1, next[0].1);
            let mut exact = here.iter().filter_map(|cut| cut.2).filter(|width| width.size() == end - offset);
            if let Some(width) = exact.next_back() {
                self.cells.push(Cell { offset, width })?;
                continue;
            }
            while offset < end {
                let fits = |width: &Width| offset.is_multiple_of(width.size()) && offset + width.size() <= end;
                let width = [Width::I64, Width::I32, Width::U16].into_iter().find(fits).unwrap_or(Width::U8);
                self.cells.push(Cell { offset, width })?;
                offset += width.size();
            }
        }
        for vector in self.cells[first..].iter().filter(|cell| cell.width == Width::V128) {
            self.roots[root].escapes |= cuts.iter().any(|&(_, start, width)| {
                let size = width.map_or(1, Width::size);
                start < vector.offset + 16
                    && vector.offset < start + size
                    && !start.abs_diff(vector.offset).is_multiple_of(size)
            });
        }
        if self.roots[root].escapes {
            self.cells.truncate(first);
        }
        self.roots[root].cells = first as u32..self.cells.len() as u32;
        Ok(())
    }
}
