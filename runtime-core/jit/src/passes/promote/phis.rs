//! Puts a cell's phis on the iterated dominance frontier of its stores, but only where a load could see them.

use super::cells::Cells;
use crate::analysis::Dominators;
use crate::ir::{Block, Graph, Op, Value};
use cilica_base::{Arena, Fallible, Table, Vec};

const END: u32 = u32::MAX;

/// Many short lists in one array.
pub(super) struct Lists<'s, T> {
    heads: &'s mut [u32],
    links: Vec<'s, (T, u32)>,
}

impl<'s, T: Copy> Lists<'s, T> {
    fn new(scratch: &'s Arena<'s>, count: usize) -> Fallible<Self> {
        Ok(Self { heads: scratch.filled(count, END)?, links: Vec::new(scratch) })
    }

    fn push(&mut self, list: u32, item: T) -> Fallible<()> {
        self.links.push((item, core::mem::replace(&mut self.heads[list as usize], self.links.len() as u32)))
    }

    /// The latest first.
    pub fn of(&self, list: u32) -> impl Iterator<Item = T> {
        let first = self.links.get(self.heads[list as usize] as usize);
        core::iter::successors(first, |link| self.links.get(link.1 as usize)).map(|link| link.0)
    }
}

#[derive(Clone, Copy)]
struct Usage {
    /// A block that writes the cell before it reads it, and dominates every other access; or else the entry.
    scope: Block,
    /// Some block reads the value that it was entered with.
    crosses_blocks: bool,
}

/// Gives each block's new phis, with their cells. Their arguments are left for the renaming.
pub(super) fn place_phis<'s>(
    graph: &mut Graph<'_>,
    cells: &Cells<'_>,
    dominators: &Dominators<'_>,
    scratch: &'s Arena<'s>,
) -> Fallible<Lists<'s, (u32, Value)>> {
    let mut phis = Lists::new(scratch, graph.blocks.len())?;
    if graph.order.iter().all(|&block| graph.blocks[block].preds.len() < 2) {
        return Ok(phis);
    }
    let (usages, writers) = find_usages(graph, cells, dominators, scratch)?;
    let frontiers = find_frontiers(graph, dominators, scratch)?;
    let (mut placed, mut pending) = (Table::filled(scratch, graph.blocks.len(), END)?, Vec::new(scratch));
    let mut blanks = Vec::new(scratch);
    for (usage, cell) in usages.iter().zip(0..).filter(|(usage, _)| usage.crosses_blocks) {
        pending.extend(writers.of(cell))?;
        while let Some(writer) = pending.pop() {
            for block in
                frontiers.of(writer.0).filter(|&block| block != usage.scope && dominators.dominates(usage.scope, block))
            {
                if core::mem::replace(&mut placed[block], cell) != cell {
                    let ty = cells.cells[cell as usize].width.ty();
                    blanks.clear();
                    blanks.resize(graph.blocks[block].preds.len(), Value::NONE)?;
                    phis.push(block.0, (cell, graph.add_phi(block, ty, &blanks)?))?;
                    pending.push(block)?;
                }
            }
        }
    }
    Ok(phis)
}

fn find_usages<'s>(
    graph: &Graph<'_>,
    cells: &Cells<'_>,
    dominators: &Dominators<'_>,
    scratch: &'s Arena<'s>,
) -> Fallible<(&'s [Usage], Lists<'s, Block>)> {
    let usages = scratch.filled(cells.cells.len(), Usage { scope: Block::NONE, crosses_blocks: false })?;
    let mut writers = Lists::new(scratch, cells.cells.len())?;
    for &block in dominators.preorder {
        let mut note = |writers: &Lists<'_, Block>, cell: u32, is_write: bool| {
            let usage = &mut usages[cell as usize];
            let is_written_here = writers.of(cell).next() == Some(block);
            usage.crosses_blocks |= !is_write && !is_written_here;
            usage.scope = match usage.scope {
                Block::NONE if is_write => block,
                scope if scope != Block::NONE && dominators.dominates(scope, block) => scope,
                _ => Block::ENTRY,
            };
            is_write && !is_written_here
        };
        for &inst in graph.blocks[block].insts.iter() {
            if let Some(state) = graph.state(inst) {
                graph.for_each_exposed(state, |value| {
                    for cell in cells.root_of(graph, value).map_or(0..0, |root| root.cells.clone()) {
                        note(&writers, cell, false);
                    }
                });
            }
            for cell in cells.cells_of(graph, inst).unwrap_or(0..0) {
                if note(&writers, cell, !matches!(graph.op(inst), Op::Load(_))) {
                    writers.push(cell, block)?;
                }
            }
        }
    }
    Ok((usages, writers))
}

fn find_frontiers<'s>(
    graph: &Graph<'_>,
    dominators: &Dominators<'_>,
    scratch: &'s Arena<'s>,
) -> Fallible<Lists<'s, Block>> {
    let mut frontiers = Lists::new(scratch, graph.blocks.len())?;
    for &block in graph.order.iter().filter(|&&block| graph.blocks[block].preds.len() > 1) {
        for mut runner in graph.blocks[block].preds.iter().copied() {
            while runner != dominators.parent(block) && frontiers.of(runner.0).next() != Some(block) {
                frontiers.push(runner.0, block)?;
                runner = dominators.parent(runner);
            }
        }
    }
    Ok(frontiers)
}
