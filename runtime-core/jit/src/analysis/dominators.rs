//! The dominator tree, by the iteration of Cooper, Harvey and Kennedy.

use crate::ir::{Block, Graph};
use cilica_base::{Arena, Fallible, Table};

#[derive(Clone, Copy)]
struct Row {
    parent: Block,
    /// First the position in `Graph::order`, and in the end that in the preorder.
    rank: u32,
    /// The number of blocks that it dominates, itself included.
    size: u32,
}

pub(crate) struct Dominators<'s> {
    rows: Table<'s, Block, Row>,
    /// Children keep their order in the graph, so a block comes after all predecessors but those of back edges.
    pub preorder: &'s [Block],
}

impl<'s> Dominators<'s> {
    /// In the graph's order, each block must come after its dominators and after one of its predecessors.
    pub fn new(graph: &Graph<'_>, scratch: &'s Arena<'s>) -> Fallible<Self> {
        let mut rows = Table::filled(scratch, graph.blocks.len(), Row { parent: Block::NONE, rank: 0, size: 1 })?;
        for (rank, &block) in graph.order.iter().enumerate() {
            rows[block].rank = rank as u32;
        }
        rows[Block::ENTRY].parent = Block::ENTRY;
        while improve(graph, &mut rows) {}

        for &block in graph.order[1..].iter().rev() {
            let Row { parent, size, .. } = rows[block];
            rows[parent].size += size;
        }
        let preorder = scratch.filled(graph.order.len(), Block::ENTRY)?;
        let mut next_child = Table::filled(scratch, graph.blocks.len(), 1)?;
        for &block in &graph.order[1..] {
            let row: &mut Row = &mut rows[block];
            row.rank = next_child[row.parent];
            next_child[row.parent] += row.size;
            next_child[block] = row.rank + 1;
            preorder[row.rank as usize] = block;
        }
        Ok(Self { rows, preorder })
    }

    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.rows[below].rank.wrapping_sub(self.rows[above].rank) < self.rows[above].size
    }

    pub fn precedes(&self, earlier: Block, later: Block) -> bool {
        self.rows[earlier].rank < self.rows[later].rank
    }

    /// The entry is its own parent.
    #[inline]
    pub fn parent(&self, block: Block) -> Block {
        self.rows[block].parent
    }
}

/// Returns whether another round is needed: something changed, and a back edge may carry the change.
fn improve(graph: &Graph<'_>, rows: &mut Table<'_, Block, Row>) -> bool {
    let (mut changed, mut has_back_edge) = (false, false);
    for &block in &graph.order[1..] {
        let mut parent = Block::NONE;
        // Latest first, so that a long chain of predecessors is climbed once.
        for &pred in graph.blocks[block].preds.iter().rev() {
            has_back_edge |= rows[pred].rank >= rows[block].rank;
            if rows[pred].parent != Block::NONE {
                parent = if parent == Block::NONE { pred } else { common_ancestor(rows, parent, pred) };
            }
        }
        changed |= core::mem::replace(&mut rows[block].parent, parent) != parent;
    }
    changed && has_back_edge
}

fn common_ancestor(rows: &Table<'_, Block, Row>, mut left: Block, mut right: Block) -> Block {
    while left != right {
        if rows[left].rank > rows[right].rank { left = rows[left].parent } else { right = rows[right].parent }
    }
    left
}
