//! Takes the poll out of an innermost counted loop, without letting a thread go long between polls.
//!
//! A loop that is sure to end soon needs none. Any other that walks memory or has a constant limit is *strip-mined*: it runs to a nearer limit
//! with no poll, inside a new loop that polls and moves that limit on. The inner loop can then be unrolled or vectorized.

use super::{Body, Counted};
use crate::fold::{self, Test};
use crate::ir::{Block, Graph, Op, PointData, Type, Value};
use crate::passes::induction::Counter;
use cilica_base::{Arena, Fallible, Vec};
use cilica_lower::{BinaryOp, Condition};

/// About how many instructions may run between two polls.
const MOST_WORK: u64 = 1 << 16;
/// With fewer trips than this, polling on each costs less than setting up a strip.
const TRIPS_TO_STRIP: f32 = 4.0;
/// How often the loop around the strips is taken to go round again.
const REPEAT_SHARE: f32 = 0.001;

impl Body<'_, '_, '_> {
    fn insts(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|&block| self.graph.blocks[block].insts.iter().copied())
    }

    /// A power of two.
    fn most_trips(&self) -> u64 {
        1 << (MOST_WORK / self.insts().count() as u64).max(1).ilog2()
    }

    /// Whether the test ends the loop once the counter has gone far enough in the direction of its step.
    fn has_direction(&self, Counted { counter, test, .. }: Counted) -> bool {
        matches!(
            (test.condition, self.graph.constant(counter.step)),
            (Condition::Less | Condition::LessOrEqual | Condition::LessUnsigned, None | Some(1..))
                | (Condition::Greater | Condition::GreaterOrEqual, None | Some(..0))
        )
    }

    fn walks_memory(&self, counted: Counted) -> bool {
        let graph = &*self.graph;
        let terms = |sum: Value| match graph.op(sum) {
            Op::Binary(BinaryOp::Add | BinaryOp::Subtract) => [graph.arg(sum, 0), graph.arg(sum, 1)],
            _ => [sum; 2],
        };
        let follows_counter = |index| terms(index).into_iter().flat_map(terms).any(|term| term == counted.counter.phi);
        self.insts()
            .filter(|&inst| matches!(graph.op(inst), Op::Load(_) | Op::Store(_) | Op::StoreRef(_)))
            .any(|inst| graph.element_of(graph.arg(inst, 0)).is_some_and(|(_, index)| follows_counter(index)))
    }

    /// Gives the loop as it is afterwards.
    pub(super) fn remove_poll(&mut self, counted: Counted, scratch: &Arena<'_>) -> Fallible<Counted> {
        let Counted { counter, test, .. } = counted;
        let Some(poll) = self.only_poll().filter(|_| self.has_direction(counted)) else { return Ok(counted) };
        let [start, step, limit] = [counter.start, counter.step, test.right].map(|value| self.graph.constant(value));
        let is_short = |((start, limit), step): ((i64, i64), i64)| {
            let is_ordered = test.condition != Condition::LessUnsigned || start.min(limit) >= 0;
            is_ordered && start.abs_diff(limit) / step.unsigned_abs() <= self.most_trips()
        };
        if start.zip(limit).zip(step).is_some_and(is_short) {
            self.delete(poll);
            return Ok(counted);
        }
        let trips = self.graph.blocks[self.header].frequency / self.graph.blocks[self.preheader].frequency;
        let is_tight = limit.is_some() || self.walks_memory(counted);
        if trips < TRIPS_TO_STRIP || !is_tight || !self.can_move(poll, counted) {
            return Ok(counted);
        }
        if step.is_none() {
            // A step of zero would never reach the end of a strip, so a guard rules it out.
            self.checkpoint = self.checkpoint_before_hoisted_work();
            if self.checkpoint.is_none() {
                return Ok(counted);
            }
            let zero = self.graph.number(self.graph.ty(counter.step), 0)?;
            self.require(Test::new(Condition::NotEqual, counter.step, zero))?;
        }
        self.strip_mine(counted, poll, scratch)
    }

    fn only_poll(&self) -> Option<Value> {
        let mut polls = self.insts().filter(|&inst| self.graph.op(inst) == Op::Poll);
        polls.next().filter(|_| polls.next().is_none())
    }

    fn delete(&mut self, poll: Value) {
        self.blocks.iter().for_each(|&block| self.graph.blocks[block].insts.retain(|&inst| inst != poll));
        self.changed = true;
    }

    fn checkpoint_before_hoisted_work(&self) -> Option<PointData> {
        let mut earlier = self.graph.blocks[self.preheader].insts.iter().rev().skip(1);
        let last = *earlier.find(|&&inst| !can_repeat(self.graph.op(inst)))?;
        self.graph.point(last).filter(|_| self.graph.op(last) == Op::Checkpoint).map(|point| self.graph.points[point])
    }

    /// Whether the loop can be entered afresh from the block that tests, where the poll needs its frame state.
    fn can_move(&self, poll: Value, counted: Counted) -> bool {
        let (graph, header) = (&*self.graph, &self.graph.blocks[self.header]);
        let can_all_repeat = |insts: &[Value]| insts.iter().all(|&inst| inst == poll || can_repeat(graph.op(inst)));
        // A header that tests runs again for the trip that starts a strip.
        if header.preds.len() != 2 || !counted.tests_last && !can_all_repeat(&header.insts[..header.insts.len() - 1]) {
            return false;
        }
        let Some(state) = graph.state(poll) else { return true };
        let home = &graph.blocks[self.homes[poll]];
        let starts_trip = self.homes[poll] == self.header || !counted.tests_last && *home.preds == [self.header];
        let is_known = |value| {
            self.is_invariant(value)
                || if counted.tests_last { header.phis.contains(&value) } else { self.homes[value] == self.header }
        };
        let before = home.insts.split(|&inst| inst == poll).next().unwrap_or_default();
        starts_trip && can_all_repeat(before) && graph.state_values(state).all(is_known)
    }

    fn strip_mine(&mut self, counted: Counted, poll: Value, scratch: &Arena<'_>) -> Fallible<Counted> {
        let Counted { counter, test, block: tester, tests_last } = counted;
        let ty = self.graph.ty(counter.phi);
        let shift = self.graph.number(Type::I32, self.most_trips().ilog2().into())?;
        let span = self.ahead(Op::Binary(BinaryOp::ShiftLeft), ty, &[counter.step, shift])?;
        self.delete(poll);
        let (graph, header, preheader) = (&mut *self.graph, self.header, self.preheader);
        let (entry, outside) = (graph.pred_index(header, preheader), graph.blocks[preheader].frequency);
        let (outer, strip_end, again) =
            (graph.add_block(outside)?, graph.add_block(outside)?, graph.add_block(outside * REPEAT_SHARE)?);

        // For each phi of the loop, the value with which the next strip starts.
        let resumed = |&phi: &Value| (phi, if tests_last { graph.arg(phi, 1 - entry) } else { phi });
        let resumed = Vec::collect(scratch, graph.blocks[header].phis.iter().map(resumed))?;
        let tested = if tests_last { counter.next } else { counter.phi };

        graph.blocks[preheader].insts.pop();
        let first_limit = strip_limit(graph, preheader, Test { left: counter.start, ..test }, span)?;
        graph.terminate(preheader, Op::Jump, &[], &[outer])?;

        let moved = graph.append(again, Op::Poll, Type::Void, &[])?;
        if let Some(point) = graph.point(poll).map(|point| graph.points[point]) {
            let state =
                point.state.map(|state| if tests_last { restated(graph, state, &resumed, scratch) } else { Ok(state) });
            let point = graph.points.push(PointData { state: state.transpose()?, ..point })?;
            graph.set_point(moved, Some(point));
        }
        let next_limit = strip_limit(graph, again, Test { left: tested, ..test }, span)?;
        graph.terminate(again, Op::Jump, &[], &[outer])?;

        let limit = graph.add_phi(outer, ty, &[first_limit, next_limit])?;
        for &(phi, resumed) in resumed.iter() {
            graph.args_mut(phi)[entry] = graph.add_phi(outer, graph.ty(phi), &[graph.arg(phi, entry), resumed])?;
        }
        graph.terminate(outer, Op::Jump, &[], &[header])?;
        graph.blocks[header].preds.swap_remove(entry);

        let [first, second] = [0, 1].map(|side| graph.blocks[tester].succs[side]);
        let (stay, exit) = if graph.is_in_loop(first, self.id) { (first, second) } else { (second, first) };
        let branch = graph.terminator(tester);
        graph.set_op(branch, Op::Branch(test.condition));
        graph.set_args(branch, &[tested, limit])?;
        graph.blocks[tester].succs.copy_from_slice(&[stay, strip_end]);
        graph.blocks[strip_end].preds.push(tester)?;
        graph.terminate(strip_end, Op::Branch(test.condition), &[tested, test.right], &[again, exit])?;
        graph.blocks[exit].preds.pop();
        graph.replace_predecessor(exit, tester, strip_end);
        self.preheader = outer;
        let counter = Counter { start: graph.arg(counter.phi, entry), ..counter };
        Ok(Counted { counter, test: Test { right: limit, ..test }, ..counted })
    }
}

/// Whether doing it twice is the same as doing it once.
fn can_repeat(op: Op) -> bool {
    match op {
        Op::Forward | Op::Check(..) | Op::Guard(..) => true,
        Op::Load(access) => !access.ordered,
        op => op.is_pure(),
    }
}

/// The limit of a strip that starts at `test.left`: a `span` further on, unless that wraps or passes the loop's own.
fn strip_limit(graph: &mut Graph<'_>, block: Block, test: Test, span: Value) -> Fallible<Value> {
    let ty = graph.ty(test.left);
    let mut emit =
        |op, args: &[Value]| fold::make(graph, (op, ty, args), |graph, it| graph.blocks[block].insts.push(it));
    let far = emit(Op::Binary(BinaryOp::Add), &[test.left, span])?;
    let ahead = emit(Op::Select(test.condition), &[test.left, far, far, test.right])?;
    emit(Op::Select(test.condition), &[ahead, test.right, ahead, test.right])
}

/// A copy of a frame state, with other values in place of some.
fn restated(graph: &mut Graph<'_>, state: Value, changes: &[(Value, Value)], scratch: &Arena<'_>) -> Fallible<Value> {
    let (links, mut args) = (Vec::collect(scratch, graph.state_links(state))?, Vec::new(scratch));
    let mut copy = None;
    for &link in links.iter().rev() {
        let changed = |&arg: &Value| changes.iter().find(|change| change.0 == arg).map_or(arg, |change| change.1);
        args.clear();
        args.extend(graph.args(link)[..graph.shape(link).len()].iter().map(changed).chain(copy))?;
        copy = Some(graph.add(graph.op(link), Type::Void, &args)?);
    }
    Ok(copy.unwrap_or(state))
}
