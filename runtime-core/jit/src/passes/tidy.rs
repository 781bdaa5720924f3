//! Brings a graph back to its normal form after a pass: no stale edges, unreachable blocks, trivial phis, needless jumps,
//! forwarded values or dead code, and the blocks in reverse postorder.

use crate::analysis::reverse_postorder;
use crate::ir::{Block, Graph, Op, Value};
use cilica_base::{Arena, Fallible, Table, Vec};

/// Each round follows back edges once more. What is left after these is only an extra move.
const PHI_ROUNDS: usize = 8;

pub(crate) fn tidy(graph: &mut Graph<'_>, scratch: &Arena<'_>) -> Fallible<()> {
    prune_edges(graph, scratch)?;
    remove_trivial_phis(graph);
    merge_blocks(graph)?;
    remove_dead_code(graph, scratch)
}

fn prune_edges(graph: &mut Graph<'_>, scratch: &Arena<'_>) -> Fallible<()> {
    for block in graph.blocks.keys() {
        let data = &graph.blocks[block];
        if data.succs.len() == 2 && graph.landing(block).is_some_and(|(inst, _)| !graph.op(inst).can_throw()) {
            graph.keep_successor(block, 0)?;
        }
    }
    let succs = |block| &graph.blocks[Block(block)].succs;
    let order = reverse_postorder(
        scratch,
        graph.blocks.len(),
        0,
        |block| succs(block).len(),
        |block, nth| succs(block)[nth].0,
    )?;
    let mut is_reached = Table::filled(scratch, graph.blocks.len(), false)?;
    order.iter().for_each(|&block| is_reached[Block(block)] = true);
    graph.order.clear();
    graph.order.extend(order.iter().map(|&block| Block(block)))?;

    for block in order.iter().map(|&block| Block(block)) {
        // A block with one predecessor was reached through it.
        if graph.blocks[block].preds.len() > 1 {
            for index in (0..graph.blocks[block].preds.len()).rev() {
                let pred = graph.blocks[block].preds[index];
                if !is_reached[pred] || !graph.has_edge(pred, block) {
                    graph.remove_predecessor(block, index);
                }
            }
        }
    }
    Ok(())
}

/// The one value, other than itself, that all the arguments of a phi have.
fn only_input(graph: &mut Graph<'_>, phi: Value) -> Option<Value> {
    graph.resolve_args(phi);
    let mut inputs = graph.args(phi).iter().filter(|&&input| input != phi);
    let first = *inputs.next()?;
    inputs.all(|&input| input == first).then_some(first)
}

fn remove_trivial_phis(graph: &mut Graph<'_>) {
    for _ in 0..PHI_ROUNDS {
        let mut changed = false;
        for position in 0..graph.order.len() {
            let block = graph.order[position];
            for index in 0..graph.blocks[block].phis.len() {
                let phi = graph.blocks[block].phis[index];
                if let Some(input) = if matches!(graph.op(phi), Op::Phi) { only_input(graph, phi) } else { None } {
                    graph.forward(phi, input);
                    changed = true;
                }
            }
        }
        if !changed {
            break;
        }
    }
}

fn merge_blocks(graph: &mut Graph<'_>) -> Fallible<()> {
    let mut kept = 0;
    for position in 0..graph.order.len() {
        let block = graph.order[position];
        if graph.blocks[block].insts.is_empty() {
            continue;
        }
        while let &mut [next] = graph.blocks[block].succs
            && graph.blocks[next].preds.len() == 1
        {
            let moved = graph.take_insts(next);
            let data = &mut graph.blocks[block];
            data.insts.pop();
            data.insts.extend(moved.iter().copied())?;
            let succs = core::mem::take(&mut graph.blocks[next].succs);
            succs.iter().for_each(|&succ| graph.replace_predecessor(succ, next, block));
            graph.blocks[block].succs = succs;
        }
        graph.order[kept] = block;
        kept += 1;
    }
    graph.order.truncate(kept);
    Ok(())
}

#[inline(always)]
fn mark_operands(
    graph: &mut Graph<'_>,
    value: Value,
    is_live: &mut Table<'_, Value, bool>,
    pending: &mut Vec<'_, Value>,
) -> Fallible<()> {
    graph.resolve_args(value);
    let mut mark = |used: Value| if core::mem::replace(&mut is_live[used], true) { Ok(()) } else { pending.push(used) };
    for &used in graph.args(value) {
        mark(used)?;
    }
    graph.state(value).map_or(Ok(()), mark)
}

fn remove_dead_code(graph: &mut Graph<'_>, scratch: &Arena<'_>) -> Fallible<()> {
    let mut is_live = Table::filled(scratch, graph.value_count(), false)?;
    let mut pending = Vec::new(scratch);
    for position in (0..graph.order.len()).rev() {
        let block = graph.order[position];
        for index in (0..graph.blocks[block].insts.len()).rev() {
            let root = graph.blocks[block].insts[index];
            if graph.op(root).is_removable() || core::mem::replace(&mut is_live[root], true) {
                continue;
            }
            mark_operands(graph, root, &mut is_live, &mut pending)?;
            while let Some(value) = pending.pop() {
                mark_operands(graph, value, &mut is_live, &mut pending)?;
            }
        }
    }
    for &block in graph.order.iter() {
        let data = &mut graph.blocks[block];
        data.phis.retain(|&phi| is_live[phi]);
        data.insts.retain(|&inst| is_live[inst]);
    }
    Ok(())
}
