//! Turns a branch round a little arithmetic into selects, unless it nearly always goes one way.

use crate::fold::{self, Test};
use crate::ir::{Block, Graph, Op, Value};
use cilica_base::Fallible;
use cilica_lower::BinaryOp;

/// The most instructions, of both arms and the selects together, that replace a branch.
const MOST_WORK: usize = 4;
/// The share of the runs that the rarer arm must have for its work to be done on all of them.
const LEAST_SHARE: f32 = 0.2;

/// Returns whether anything changed.
pub(crate) fn convert_branches(graph: &mut Graph<'_>) -> Fallible<bool> {
    let mut changed = false;
    for position in 0..graph.order.len() {
        changed |= convert(graph, graph.order[position])?;
    }
    Ok(changed)
}

/// Where an arm of a branch leads, its last block, and how much it computes.
fn arm(graph: &Graph<'_>, branch: Block, succ: Block) -> Option<(Block, Block, usize)> {
    let data = &graph.blocks[succ];
    if data.preds.len() > 1 || !data.phis.is_empty() {
        return Some((succ, branch, 0));
    }
    let is_cheap = |&inst: &Value| match graph.op(inst) {
        Op::Binary(BinaryOp::Divide | BinaryOp::DivideUnsigned | BinaryOp::Remainder | BinaryOp::RemainderUnsigned) => {
            false
        }
        op => op == Op::Jump || op.is_pure() && graph.ty(inst).is_integer(),
    };
    (data.insts.len() <= MOST_WORK && data.insts.iter().all(is_cheap))
        .then(|| (data.succs[0], succ, data.insts.len() - 1))
}

fn convert(graph: &mut Graph<'_>, block: Block) -> Fallible<bool> {
    let (Some(test), &mut [first, second]) =
        (Test::of(graph, graph.terminator(block)), &mut *graph.blocks[block].succs)
    else {
        return Ok(false);
    };
    let (Some((join, then, then_work)), Some((other, otherwise, other_work))) =
        (arm(graph, block, first), arm(graph, block, second))
    else {
        return Ok(false);
    };
    if join != other || join == block || graph.blocks[join].preds.len() < 2 {
        return Ok(false);
    }
    let (kept, dropped) = (graph.pred_index(join, then), graph.pred_index(join, otherwise));
    let selects =
        graph.blocks[join].phis.iter().filter(|&&phi| graph.arg(phi, kept) != graph.arg(phi, dropped)).count();
    let share = graph.blocks[if then == block { otherwise } else { then }].frequency / graph.blocks[block].frequency;
    let work = then_work + other_work + selects;
    if work > MOST_WORK || work > 1 && !(LEAST_SHARE..=1.0 - LEAST_SHARE).contains(&share) {
        return Ok(false);
    }

    for arm in [then, otherwise].into_iter().filter(|&arm| arm != block) {
        while let &[inst, _, ..] = &*graph.blocks[arm].insts {
            graph.blocks[arm].insts.remove(0);
            graph.insert_before_terminator(block, inst)?;
        }
    }
    for position in 0..graph.blocks[join].phis.len() {
        let phi = graph.blocks[join].phis[position];
        let args = [test.left, test.right, graph.arg(phi, kept), graph.arg(phi, dropped)];
        let place = |graph: &mut Graph<'_>, value| graph.insert_before_terminator(block, value);
        graph.args_mut(phi)[kept] = fold::make(graph, (Op::Select(test.condition), graph.ty(phi), &args), place)?;
    }
    graph.keep_successor(block, 0)?;
    graph.blocks[block].succs[0] = join;
    graph.blocks[join].preds[kept] = block;
    graph.remove_predecessor(join, dropped);
    Ok(true)
}
