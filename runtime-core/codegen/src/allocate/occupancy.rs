//! Which registers are taken at each position.

use crate::machine::{Function, Kind, Span};
use cilica_base::{Arena, Fallible};

/// Each level summarizes this many cells of the one below, so a range of any length touches few cells.
const FAN: usize = 16;

#[derive(Clone, Copy, Default)]
struct Cell {
    /// Taken at every position below.
    throughout: u64,
    /// Taken at some position below.
    somewhere: u64,
}

pub struct Occupancy<'s> {
    positions: &'s mut [u64],
    levels: &'s mut [&'s mut [Cell]],
    /// For each instruction, the number of calls before it.
    calls: &'s [u32],
}

/// Splits cells into those before, in and after whole groups, the middle counted in groups.
fn grouped(Span { from, to }: Span) -> (Span, Span, Span) {
    let fan = FAN as u32;
    let whole = Span { from: from.div_ceil(fan), to: to / fan };
    match whole.is_empty() {
        true => (Span { from, to }, Span::default(), Span::default()),
        false => (Span { from, to: whole.from * fan }, whole, Span { from: whole.to * fan, to }),
    }
}

impl<'s> Occupancy<'s> {
    pub fn new(function: &Function<'_>, arena: &'s Arena<'s>) -> Fallible<Self> {
        let count = function.insts.len() * 2;
        let levels = arena.slice_with(count.ilog(FAN) as usize, |_| <&mut [Cell]>::default())?;
        let mut cells = count;
        for level in levels.iter_mut() {
            cells = cells.div_ceil(FAN);
            *level = arena.filled(cells, Cell::default())?;
        }
        let calls = arena.filled(function.insts.len() + 1, 0)?;
        for (index, inst) in function.insts.iter().enumerate() {
            calls[index + 1] = calls[index] + u32::from(matches!(inst.kind, Kind::Call(_)));
        }
        Ok(Self { positions: arena.filled(count, 0)?, levels, calls })
    }

    pub fn crosses_call(&self, range: Span) -> bool {
        self.calls[range.from.div_ceil(2) as usize] < self.calls[range.to as usize / 2]
    }

    pub fn taken(&self, range: Span) -> u64 {
        let (before, mut whole, after) = grouped(range);
        let edges = self.positions[before.indices()].iter().chain(&self.positions[after.indices()]);
        let mut taken = edges.fold(0, |taken, position| taken | position);
        let (mut first, mut last) = (range.from as usize, range.to as usize - 1);
        for level in self.levels.iter() {
            (first, last) = (first / FAN, last / FAN);
            taken |= level[first].throughout | level[last].throughout;
            if !whole.is_empty() {
                let (before, above, after) = grouped(whole);
                taken =
                    before.indices().chain(after.indices()).fold(taken, |taken, cell| taken | level[cell].somewhere);
                whole = above;
            }
        }
        taken
    }

    /// The registers that are taken both before and after an instruction writes its results.
    pub fn taken_across(&self, inst: usize) -> u64 {
        let (mut cell, mut taken) = (2 * inst, self.positions[2 * inst] & self.positions[2 * inst + 1]);
        for level in self.levels.iter() {
            cell /= FAN;
            taken |= level[cell].throughout;
        }
        taken
    }

    pub fn take(&mut self, range: Span, registers: u64) {
        let (before, mut whole, after) = grouped(range);
        self.positions[before.indices()].iter_mut().for_each(|position| *position |= registers);
        self.positions[after.indices()].iter_mut().for_each(|position| *position |= registers);
        let (mut first, mut last) = (range.from as usize, range.to as usize - 1);
        for level in self.levels.iter_mut() {
            (first, last) = (first / FAN, last / FAN);
            level[first].somewhere |= registers;
            level[last].somewhere |= registers;
            if !whole.is_empty() {
                let (before, above, after) = grouped(whole);
                for cell in before.indices().chain(after.indices()) {
                    level[cell].throughout |= registers;
                    level[cell].somewhere |= registers;
                }
                whole = above;
            }
        }
    }
}
