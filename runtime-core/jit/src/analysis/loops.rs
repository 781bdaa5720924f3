//! Natural loops. A cycle with several entries is none.

use super::Dominators;
use crate::ir::{Block, Graph, Loop, LoopData};
use cilica_base::{Arena, Fallible, Vec};

/// Fills in the graph's loops, and the innermost loop of each block.
pub(crate) fn find_loops(graph: &mut Graph<'_>, dominators: &Dominators<'_>, scratch: &Arena<'_>) -> Fallible<()> {
    graph.loops.rows_mut().clear();
    graph.blocks.rows_mut().iter_mut().for_each(|block| block.innermost_loop = None);
    let mut pending = Vec::new(scratch);
    for &header in dominators.preorder.iter().rev() {
        for &latch in graph.blocks[header].preds.iter().filter(|&&pred| dominators.dominates(header, pred)) {
            pending.push(latch)?;
        }
        if pending.is_empty() {
            continue;
        }
        let id = graph.loops.push(LoopData { header, parent: None })?;
        graph.blocks[header].innermost_loop = Some(id);
        while let Some(mut block) = pending.pop() {
            match graph.loops_around(block).last() {
                None => graph.blocks[block].innermost_loop = Some(id),
                Some(outermost) if outermost == id => continue,
                Some(inner) => {
                    graph.loops[inner].parent = Some(id);
                    block = graph.loops[inner].header;
                }
            }
            pending.extend(graph.blocks[block].preds.iter().copied())?;
        }
    }
    Ok(())
}

impl Graph<'_> {
    /// From the innermost outwards.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = Loop> {
        core::iter::successors(self.blocks[block].innermost_loop, |&id| self.loops[id].parent)
    }

    pub fn is_in_loop(&self, block: Block, id: Loop) -> bool {
        self.loops_around(block).find(|&other| other >= id) == Some(id)
    }

    pub fn loop_headed_by(&self, block: Block) -> Option<Loop> {
        self.blocks[block].innermost_loop.filter(|&id| self.loops[id].header == block)
    }
}
