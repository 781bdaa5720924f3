//! The final order of blocks: the likelier successor next, the hot blocks of each loop together, and cold blocks last.

use crate::analysis::{Dominators, find_loops};
use crate::ir::{Block, Graph, Op};
use cilica_base::{Arena, Fallible, Table, Vec};

/// A block is cold if it runs less often than this for each run of its loop's header, or of the entry.
const COLD_SHARE: f32 = 0.002;

pub(crate) fn lay_out(graph: &mut Graph<'_>, scratch: &Arena<'_>) -> Fallible<()> {
    if graph.order.len() == 1 {
        graph.loops.rows_mut().clear();
        graph.blocks[Block::ENTRY].innermost_loop = None;
        return Ok(());
    }
    let dominators = Dominators::new(graph, scratch)?;
    find_loops(graph, &dominators, scratch)?;
    let mut ranks = Table::filled(scratch, graph.blocks.len(), 0)?;
    graph.order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank as u32);
    mark_cold(graph, &ranks);

    // A block is ready once its hot predecessors, but for those of back edges, are placed.
    let mut waiting = Table::filled(scratch, graph.blocks.len(), 0)?;
    for &block in graph.order.iter() {
        waiting[block] =
            graph.blocks[block].preds.iter().filter(|&&pred| is_hot_forward(graph, &ranks, pred, block)).count() as u32;
    }
    let (mut placed, mut ready) =
        (Vec::with_capacity(scratch, graph.order.len())?, Vec::collect(scratch, [Block::ENTRY])?);
    while let Some(block) = ready.pop() {
        placed.push(block)?;
        let depth = |block| graph.loops_around(block).count();
        let start = ready.len();
        for &succ in graph.blocks[block].succs.iter().rev().filter(|&&succ| is_hot_forward(graph, &ranks, block, succ))
        {
            waiting[succ] -= 1;
            if waiting[succ] == 0 && !graph.blocks[succ].cold {
                ready.push(succ)?;
            }
        }
        if let [one, other] = &mut ready[start..]
            && graph.blocks[*one].frequency > graph.blocks[*other].frequency
        {
            core::mem::swap(one, other);
        }
        // What leaves a loop waits below all that is still to come of that loop.
        for index in start..ready.len() {
            let outside = depth(ready[index]) - usize::from(graph.loop_headed_by(ready[index]).is_some());
            let inside = |&&other: &&Block| depth(other) - usize::from(graph.loop_headed_by(other).is_some()) > outside;
            let passed = ready[..index].iter().rev().take_while(inside).count();
            ready[index - passed..=index].rotate_right(1);
        }
    }
    placed.extend(graph.order.iter().copied().filter(|&block| graph.blocks[block].cold))?;
    graph.order.copy_from_slice(&placed);
    Ok(())
}

fn is_hot_forward(graph: &Graph<'_>, ranks: &Table<'_, Block, u32>, from: Block, to: Block) -> bool {
    !graph.blocks[from].cold && ranks[from] < ranks[to]
}

fn mark_cold(graph: &mut Graph<'_>, ranks: &Table<'_, Block, u32>) {
    for position in 1..graph.order.len() {
        let block = graph.order[position];
        let data = &graph.blocks[block];
        let outer = graph.loops_around(block).map(|id| graph.loops[id].header).find(|&header| header != block);
        let is_rare = data.frequency < COLD_SHARE * graph.blocks[outer.unwrap_or(Block::ENTRY)].frequency.min(1.0);
        let is_final = matches!(graph.op(graph.terminator(block)), Op::Unreachable | Op::Deoptimize(_));
        let is_reached = data.preds.iter().any(|&pred| is_hot_forward(graph, ranks, pred, block));
        graph.blocks[block].cold = is_rare || is_final || !is_reached;
    }
}
