//! Takes work out of loops, from the innermost outwards.

mod fast;
mod hoist;
mod plan;
mod polls;
mod predicate;
mod vectorize;

use super::induction::{Counter, staying_test};
use crate::analysis::{Dominators, Effects, find_loops};
use crate::fold::{self, Test};
use crate::ir::{Block, Graph, GuardKind, Loop, Op, PointData, Type, Value};
use cilica_base::{Arena, Fallible, Table, Vec};

/// One loop, while it is worked on.
struct Body<'g, 'a, 's> {
    graph: &'g mut Graph<'a>,
    dominators: &'g Dominators<'s>,
    /// The block of each value that is in one.
    homes: &'g mut Table<'s, Value, Block>,
    id: Loop,
    header: Block,
    preheader: Block,
    /// Those that are in no inner loop, each after its dominators.
    blocks: &'g [Block],
    effects: Effects,
    /// Where a guard before the loop goes back to, if the loop may speculate.
    checkpoint: Option<PointData>,
    /// While a fast copy of the loop is made: where control goes, in place of deoptimizing, if a test ahead of it fails.
    fallback: Option<Block>,
    changed: bool,
}

/// A loop that ends by comparing a counter with an invariant limit.
#[derive(Clone, Copy)]
struct Counted {
    counter: Counter,
    /// It holds on every trip, and has the counter on the left.
    test: Test,
    /// The block that makes the test.
    block: Block,
    /// The test comes last and is of the next value, so it holds on the first trip only if that is required.
    tests_last: bool,
}

/// The loops inside a loop.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Inner {
    Nothing,
    /// Only the builder's own short searches of a class's tables, which never had a poll.
    Probes,
    Loops,
}

/// This and [`add_fast_loops`] return whether anything changed.
pub(crate) fn lighten_loops<'s>(graph: &mut Graph<'_>, scratch: &'s Arena<'s>) -> Fallible<bool> {
    let mut barriers = Table::filled(scratch, graph.blocks.len(), hoist::Barrier::Invariant)?;
    for_each_loop(graph, scratch, |body, _| {
        body.hoist(&mut barriers)?;
        body.counted().map_or(Ok(()), |counted| body.predicate(counted))
    })
}

/// Code that is `eager` has no profile to wait for.
pub(crate) fn add_fast_loops<'s>(graph: &mut Graph<'_>, scratch: &'s Arena<'s>, eager: bool) -> Fallible<bool> {
    for_each_loop(graph, scratch, |body, inner| {
        let Some(counted) = body.counted().filter(|_| inner != Inner::Loops) else { return Ok(()) };
        let counted = body.remove_poll(counted, scratch)?;
        if inner == Inner::Nothing { body.add_fast_loop(counted, eager, scratch) } else { Ok(()) }
    })
}

fn for_each_loop<'s>(
    graph: &mut Graph<'_>,
    scratch: &'s Arena<'s>,
    mut work: impl FnMut(&mut Body<'_, '_, 's>, Inner) -> Fallible<()>,
) -> Fallible<bool> {
    let dominators = Dominators::new(graph, scratch)?;
    find_loops(graph, &dominators, scratch)?;
    let effects = Effects::of_loops(graph, scratch)?;
    let mut homes = Table::filled(scratch, graph.value_count(), Block::NONE)?;
    for &block in graph.order.iter() {
        let data = &graph.blocks[block];
        data.phis.iter().chain(data.insts.iter()).for_each(|&value| homes[value] = block);
    }
    let in_loops = dominators
        .preorder
        .iter()
        .zip(0u32..)
        .filter_map(|(&block, rank)| Some((graph.blocks[block].innermost_loop?, rank)));
    let mut by_loop = Vec::collect(scratch, in_loops)?;
    by_loop.sort_unstable();
    let mut blocks = &*scratch.slice_with(by_loop.len(), |index| dominators.preorder[by_loop[index].1 as usize])?;

    let mut inner = Table::filled(scratch, graph.loops.len(), Inner::Nothing)?;
    let mut changed = false;
    for own in by_loop.chunk_by(|one, other| one.0 == other.0) {
        let (id, own_blocks) = (own[0].0, blocks.split_off(..own.len()).unwrap_or_default());
        let header = graph.loops[id].header;
        if let Some(parent) = graph.loops[id].parent {
            let mut insts = own_blocks.iter().flat_map(|&block| graph.blocks[block].insts.iter());
            let is_probe = inner[id] == Inner::Nothing && insts.all(|&inst| graph.op(inst) != Op::Poll);
            inner[parent] = inner[parent].max(if is_probe { Inner::Probes } else { Inner::Loops });
        }
        let mut entries = graph.blocks[header].preds.iter().filter(|&&pred| !graph.is_in_loop(pred, id));
        let (Some(&preheader), None) = (entries.next(), entries.next()) else { continue };
        if graph.blocks[preheader].succs.len() != 1 || graph.blocks[header].frequency == 0.0 {
            continue;
        }
        let checkpoint =
            graph.blocks[preheader].insts.iter().rev().nth(1).filter(|&&inst| graph.op(inst) == Op::Checkpoint);
        let checkpoint = checkpoint.and_then(|&inst| Some(graph.points[graph.point(inst)?]));
        let (dominators, homes, effects) = (&dominators, &mut homes, effects[id]);
        let mut body = Body {
            graph,
            dominators,
            homes,
            id,
            header,
            preheader,
            blocks: own_blocks,
            effects,
            checkpoint,
            fallback: None,
            changed,
        };
        work(&mut body, inner[id])?;
        changed = body.changed;
    }
    Ok(changed)
}

impl Body<'_, '_, '_> {
    fn is_invariant(&self, value: Value) -> bool {
        self.homes
            .rows()
            .get(value.0 as usize)
            .is_none_or(|&home| home == Block::NONE || !self.graph.is_in_loop(home, self.id))
    }

    fn counted(&mut self) -> Option<Counted> {
        let preds = &self.graph.blocks[self.header].preds;
        let latch = preds.iter().copied().find(|&pred| pred != self.preheader && preds.len() == 2);
        self.counted_by(self.header, false).or_else(|| self.counted_by(latch?, true))
    }

    fn counted_by(&mut self, block: Block, tests_last: bool) -> Option<Counted> {
        let test = staying_test(self.graph, self.id, block)
            .filter(|_| self.graph.blocks[block].innermost_loop == Some(self.id))?;
        [test, test.swapped()].into_iter().find_map(|test| {
            let phi = if tests_last { *self.graph.args(test.left).first()? } else { test.left };
            let is_own = self.homes.rows().get(phi.0 as usize) == Some(&self.header) && self.is_invariant(test.right);
            let counter = Counter::of(self.graph, self.id, Some(phi).filter(|_| is_own)?)?;
            let fits = self.is_invariant(counter.step) && (!tests_last || test.left == counter.next);
            fits.then_some(Counted { counter, test: Test { left: phi, ..test }, block, tests_last })
        })
    }

    /// Whether the block runs on most trips, and the loop makes enough of them to pay for work ahead of it.
    fn is_on_most_trips(&self, block: Block) -> bool {
        self.graph.blocks[block].frequency >= 0.3 * self.graph.blocks[self.header].frequency
    }

    fn place(&mut self, value: Value) -> Fallible<()> {
        let rows = self.graph.value_count();
        self.homes.rows_mut().resize(rows, Block::NONE)?;
        self.homes[value] = self.preheader;
        self.changed = true;
        self.graph.insert_before_terminator(self.preheader, value)
    }

    /// Computes something ahead of the loop.
    fn ahead(&mut self, op: Op, ty: Type, args: &[Value]) -> Fallible<Value> {
        let mut made = None;
        let value = fold::make(self.graph, (op, ty, args), |_, value| {
            made = Some(value);
            Ok(())
        })?;
        made.map_or(Ok(()), |value| self.place(value)).map(|()| value)
    }

    /// Lets the loop be entered only if the test holds.
    fn require(&mut self, test: Test) -> Fallible<()> {
        let test = test.simplified(self.graph)?;
        match (self.fallback, self.checkpoint) {
            _ if test.decide(self.graph) == Some(true) => Ok(()),
            (Some(fallback), _) => self.branch_ahead(test, fallback),
            (None, Some(checkpoint)) => {
                let guard =
                    self.graph.add(Op::Guard(test.condition, GuardKind::HoistedCheck), Type::Void, &test.args())?;
                let point = self.graph.points.push(checkpoint)?;
                self.graph.set_point(guard, Some(point));
                self.place(guard)
            }
            (None, None) => unreachable!("callers make sure of a way out"),
        }
    }
}
