//! Counters: the phis of a loop's header that only ever step one way.

use crate::analysis::{Dominators, Facts, Range};
use crate::fold::Test;
use crate::ir::{Block, Graph, Loop, Op, Value};
use cilica_base::Fallible;
use cilica_lower::{BinaryOp, Condition};

/// How far up from a latch the test that bounds a counter is looked for.
const BLOCKS_SEARCHED: usize = 6;

/// A phi that is `start` on entry and `next`, which is itself plus `step`, on every back edge.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub phi: Value,
    pub start: Value,
    pub next: Value,
    pub step: Value,
}

impl Counter {
    pub fn of(graph: &mut Graph<'_>, id: Loop, phi: Value) -> Option<Self> {
        if graph.op(phi) != Op::Phi || !graph.ty(phi).is_integer() {
            return None;
        }
        graph.resolve_args(phi);
        let (mut start, mut next) = (None, None);
        for (&pred, &input) in graph.blocks[graph.loops[id].header].preds.iter().zip(graph.args(phi)) {
            let role = if graph.is_in_loop(pred, id) { &mut next } else { &mut start };
            if role.replace(input).is_some_and(|other| other != input) {
                return None;
            }
        }
        let next = next.filter(|&next| graph.op(next) == Op::Binary(BinaryOp::Add))?;
        graph.resolve_args(next);
        (graph.arg(next, 0) == phi).then_some(Self { phi, start: start?, next, step: graph.arg(next, 1) })
    }
}

/// The test under which a block that branches stays in the loop.
pub(super) fn staying_test(graph: &Graph<'_>, id: Loop, block: Block) -> Option<Test> {
    let test = Test::of(graph, graph.terminator(block))?;
    match [0, 1].map(|side| graph.is_in_loop(graph.blocks[block].succs[side], id)) {
        [true, false] => Some(test),
        [false, true] => Some(test.negated(graph)),
        _ => None,
    }
}

/// Learns, at the end of a loop's header, that counters which cannot wrap never pass back over their start.
pub(super) fn bound_counters(
    graph: &mut Graph<'_>,
    dominators: &Dominators<'_>,
    facts: &mut Facts<'_>,
    id: Loop,
) -> Fallible<()> {
    let header = graph.loops[id].header;
    for position in 0..graph.blocks[header].phis.len() {
        let Some(counter) = Counter::of(graph, id, graph.blocks[header].phis[position]) else { continue };
        let step = facts.range(graph, counter.step);
        let latches = || graph.blocks[header].preds.iter().filter(|&&pred| graph.is_in_loop(pred, id));
        let is_bounded = |&latch: &Block| {
            let upwards =
                core::iter::successors(Some(latch), |&block| (block != header).then(|| dominators.parent(block)));
            let tests =
                upwards.take(BLOCKS_SEARCHED).chain([header]).filter_map(|block| staying_test(graph, id, block));
            tests
                .flat_map(|test| [test, test.swapped()])
                .any(|test| prevents_wrapping(graph, facts, counter, step, test))
        };
        if latches().all(is_bounded) {
            let condition = if step.min >= 0 { Condition::GreaterOrEqual } else { Condition::LessOrEqual };
            facts.learn(graph, Test::new(condition, counter.phi, counter.start))?;
        }
    }
    Ok(())
}

/// Whether a step cannot wrap on any trip round the loop on which the test holds.
fn prevents_wrapping(graph: &Graph<'_>, facts: &Facts<'_>, counter: Counter, step: Range, test: Test) -> bool {
    if test.left != counter.phi && test.left != counter.next {
        return false;
    }
    let ty = graph.ty(counter.phi);
    let (whole, limit) = (Range::of_type(ty), facts.range(graph, test.right));
    let mut before = match test.condition {
        Condition::Less if step.min >= 0 => Range { max: limit.max.saturating_sub(1), ..whole },
        Condition::LessUnsigned if step.min >= 0 && limit.min >= 0 => Range { max: limit.max - 1, ..whole },
        Condition::LessOrEqual if step.min >= 0 => Range { max: limit.max, ..whole },
        Condition::Greater if step.max < 0 => Range { min: limit.min.saturating_add(1), ..whole },
        Condition::GreaterOrEqual if step.max < 0 => Range { min: limit.min, ..whole },
        _ => return false,
    };
    // A test of the next value bounds every trip but the first.
    if test.left == counter.next {
        let start = facts.range(graph, counter.start);
        before = Range { min: before.min.min(start.min), max: before.max.max(start.max) };
    }
    before.combine(BinaryOp::Add, step, ty).is_some()
}
