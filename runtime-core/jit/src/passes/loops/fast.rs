//! Puts a fast copy before a counted loop: with its checks made ahead, unrolled or vectorized, and with the addresses of
//! later trips as constant offsets from the first's.
//!
//! The copy has one way out, into the original, which makes the trips that remain, and all of them if a test ahead
//! fails. So every exception is still thrown by the original, and nothing after the loop needs a new phi.

use super::plan::{Plan, Role};
use super::predicate::Bounds;
use super::{Body, Counted};
use crate::fold::{self, Test};
use crate::ir::{Block, Graph, Op, Type, Value};
use cilica_base::{Arena, Fallible, Vec};
use cilica_lower::{BinaryOp, Condition};

/// A profiled loop is unrolled if it goes round this often, and any loop is vectorized if it may go round this often.
const TRIPS_TO_UNROLL: f32 = 16.0;
const TRIPS_TO_VECTORIZE: f32 = 7.9;
/// For each number of copies, the most instructions that unrolling makes of a trip, and the trips that it needs.
const UNROLLINGS: [(usize, usize, f32); 3] = [(8, 104, 31.0), (4, 64, 0.0), (2, 64, 0.0)];
/// A step that is not constant must be at most this, so that a few of them cannot wrap.
const LARGEST_STEP: i64 = 1 << 20;
/// The original's share of the trips, once the copy takes the rest.
const REMAINING_SHARE: f32 = 0.1;

/// What stands for each value of the original.
pub(super) struct Copies<'s>(Vec<'s, (Value, Value)>);

impl<'s> Copies<'s> {
    pub fn duplicate(&self, scratch: &'s Arena<'s>) -> Fallible<Self> {
        Vec::collect(scratch, self.0.iter().copied()).map(Self)
    }

    pub fn of(&self, value: Value) -> Value {
        self.0.iter().find(|row| row.0 == value).map_or(value, |row| row.1)
    }

    pub fn set(&mut self, original: Value, copy: Value) -> Fallible<()> {
        match self.0.iter_mut().find(|row| row.0 == original) {
            Some(row) => row.1 = copy,
            None => self.0.push((original, copy))?,
        }
        Ok(())
    }

    pub fn args(&self, graph: &Graph<'_>, inst: Value) -> fold::Draft {
        let mut args = [Value::NONE; 4];
        args.iter_mut().zip(graph.args(inst)).for_each(|(copy, &arg)| *copy = self.of(arg));
        fold::Draft::new(graph.op(inst), &args[..graph.args(inst).len()])
    }
}

/// The copy, while its body is filled.
pub(super) struct FastLoop<'p, 's> {
    pub plan: &'p Plan<'s>,
    pub copies: Copies<'s>,
    pub block: Block,
    /// For each phi of the original: itself, its values on entry and on the back edge, and the copy's phi.
    pub phis: Vec<'s, [Value; 4]>,
}

impl FastLoop<'_, '_> {
    pub fn emit(&self, graph: &mut Graph<'_>, op: Op, ty: Type, args: &[Value]) -> Fallible<Value> {
        fold::make(graph, (op, ty, args), |graph, value| graph.blocks[self.block].insts.push(value))
    }

    pub fn plus(&self, graph: &mut Graph<'_>, value: Value, constant: i64) -> Fallible<Value> {
        let ty = graph.ty(value);
        let constant = graph.number(ty, constant)?;
        self.emit(graph, Op::Binary(BinaryOp::Add), ty, &[value, constant])
    }
}

impl Body<'_, '_, '_> {
    pub(super) fn add_fast_loop<'s>(&mut self, counted: Counted, eager: bool, scratch: &'s Arena<'s>) -> Fallible<()> {
        let trips = self.graph.blocks[self.header].frequency / self.graph.blocks[self.preheader].frequency;
        if trips < TRIPS_TO_VECTORIZE {
            return Ok(());
        }
        let (plan, is_whole) = self.plan(counted, scratch)?;
        let step = plan.stride(counted.counter.phi).filter(|&step| match counted.test.condition {
            Condition::Less | Condition::LessOrEqual | Condition::LessUnsigned => step > 0,
            Condition::Greater | Condition::GreaterOrEqual => step < 0,
            _ => false,
        });
        let has_variable_step = self.graph.constant(counted.counter.step).is_none()
            && matches!(counted.test.condition, Condition::Less | Condition::LessOrEqual);
        let is_long = trips >= TRIPS_TO_UNROLL;
        let lane = step.filter(|_| is_whole).and_then(|_| self.lane_size(&plan));
        let copies = match lane {
            Some(lane) => super::vectorize::trips_per_round(lane, is_long),
            None if step.is_some() && (eager || is_long) || has_variable_step && is_long => {
                let size = plan.repeated().count();
                let suits = |&(copies, most, least_trips): &_| copies * size <= most && trips >= least_trips;
                UNROLLINGS.into_iter().find(suits).map_or(1, |(copies, ..)| copies as i64)
            }
            None => 1,
        };
        if is_whole && (copies > 1 || eager && step.is_some() && plan.removes_checks()) {
            self.build(counted, &plan, (copies, lane), scratch)?;
        }
        self.forget(&plan);
        Ok(())
    }

    pub(super) fn branch_ahead(&mut self, test: Test, fallback: Block) -> Fallible<()> {
        let next = self.graph.add_block(self.graph.blocks[self.preheader].frequency)?;
        self.graph.blocks[self.preheader].insts.pop();
        self.graph.terminate(self.preheader, Op::Branch(test.condition), &test.args(), &[next, fallback])?;
        self.preheader = next;
        self.graph.append(next, Op::Jump, Type::Void, &[]).map(drop)
    }

    fn build<'s>(
        &mut self,
        counted: Counted,
        plan: &Plan<'s>,
        (trips, lane): (i64, Option<u32>),
        scratch: &'s Arena<'s>,
    ) -> Fallible<()> {
        let (entry, outside) =
            (self.graph.pred_index(self.header, self.preheader), self.graph.blocks[self.preheader].frequency);
        let inside = self.graph.blocks[self.header].frequency;
        let (fallback, header, block) =
            (self.graph.add_block(outside)?, self.graph.add_block(inside)?, self.graph.add_block(inside)?);
        let originals = self.graph.blocks[self.header].phis.iter();
        let phis = Vec::collect(
            scratch,
            originals.map(|&phi| [phi, self.graph.arg(phi, entry), self.graph.arg(phi, 1 - entry), Value::NONE]),
        )?;
        let mut fast = FastLoop { plan, copies: Copies(Vec::new(scratch)), block, phis };
        self.fallback = Some(fallback);
        let limit = self.test_ahead(counted, &mut fast, trips)?;
        if let Some(lane) = lane {
            self.require_apart(&mut fast, trips * i64::from(lane))?;
        }

        self.graph.blocks[self.preheader].insts.pop();
        self.graph.terminate(self.preheader, Op::Jump, &[], &[header])?;
        for [original, start, _, phi] in fast.phis.iter_mut() {
            let first = if lane.is_some() && plan.stride(*original).is_none() {
                self.graph.number(Type::V128, 0)?
            } else {
                *start
            };
            *phi = self.graph.add_phi(header, self.graph.ty(first), &[first, first])?;
            fast.copies.set(*original, *phi)?;
        }
        let done = self.graph.add_block(outside)?;
        self.graph.terminate(
            header,
            Op::Branch(counted.test.condition),
            &[fast.copies.of(counted.counter.phi), limit],
            &[block, done],
        )?;
        match lane {
            Some(lane) => self.emit_vectors(&mut fast, lane, trips, scratch)?,
            None => self.emit_unrolled(&mut fast, trips, scratch)?,
        }
        for index in 0..fast.phis.len() {
            let [original, _, _, phi] = fast.phis[index];
            self.graph.args_mut(phi)[1] = match plan.stride(original) {
                Some(step) => fast.plus(self.graph, phi, step * trips)?,
                None => fast.copies.of(original),
            };
        }
        self.graph.terminate(block, Op::Jump, &[], &[header])?;

        fast.block = done;
        let mut inputs = Vec::new(scratch);
        for &[original, start, _, phi] in fast.phis.iter() {
            inputs.clear();
            inputs.resize(self.graph.blocks[fallback].preds.len(), start)?;
            inputs.push(if self.graph.ty(phi) == self.graph.ty(original) {
                phi
            } else {
                self.total(&fast, start, phi)?
            })?;
            self.graph.args_mut(original)[entry] = self.graph.add_phi(fallback, self.graph.ty(original), &inputs)?;
        }
        self.graph.terminate(done, Op::Jump, &[], &[fallback])?;
        self.graph.terminate(fallback, Op::Jump, &[], &[self.header])?;
        self.graph.blocks[self.header].preds.swap_remove(entry);
        self.blocks.iter().for_each(|&block| self.graph.blocks[block].frequency *= REMAINING_SHARE);
        self.changed = true;
        Ok(())
    }

    /// Makes the tests and the invariants, and gives the limit that leaves room for this many trips.
    fn test_ahead(&mut self, counted: Counted, fast: &mut FastLoop<'_, '_>, trips: i64) -> Fallible<Value> {
        let Counted { counter, test, tests_last, .. } = counted;
        self.require(Test { left: counter.start, ..test })?;
        // A loop that tests last must be left a trip to make.
        let (ty, steps) = (self.graph.ty(counter.phi), trips - i64::from(!tests_last));
        let is_variable = fast.plan.stride(counter.phi).is_none();
        if is_variable {
            let (less_one, largest) = (self.plus(counter.step, -1)?, self.graph.number(ty, LARGEST_STEP)?);
            self.require(Test::new(Condition::LessUnsigned, less_one, largest))?;
        }
        let count = self.graph.number(ty, steps)?;
        let margin = self.ahead(Op::Binary(BinaryOp::Multiply), ty, &[counter.step, count])?;
        let limit = self.ahead(Op::Binary(BinaryOp::Subtract), ty, &[test.right, margin])?;
        let is_far_from_wrapping = test.condition != Condition::LessUnsigned
            && self.graph.constant(counter.start).is_some_and(|start| start.unsigned_abs() < 1 << 30);
        if steps != 0 && !is_far_from_wrapping {
            self.require(Test { left: limit, ..test })?;
        }
        let mut extremes = None;
        for &(inst, role) in fast.plan.steps.iter() {
            match role {
                Role::Ahead => {
                    let draft = fast.copies.args(self.graph, inst);
                    fast.copies.set(inst, self.ahead(draft.op, self.graph.ty(inst), draft.args())?)?;
                }
                Role::Required(test) => {
                    self.require(Test::new(test.condition, fast.copies.of(test.left), fast.copies.of(test.right)))?
                }
                Role::Bounded(bounds) => {
                    let (term, length) =
                        (bounds.term.map(|(op, term)| (op, fast.copies.of(term))), fast.copies.of(bounds.length));
                    self.require_bounds(counted, &mut extremes, Bounds { term, length, ..bounds })?;
                }
                Role::Repeated => {}
            }
        }
        Ok(limit)
    }

    fn emit_unrolled<'s>(&mut self, fast: &mut FastLoop<'_, 's>, trips: i64, scratch: &'s Arena<'s>) -> Fallible<()> {
        let (graph, plan) = (&mut *self.graph, fast.plan);
        let (mut first_bases, mut nexts) = (Copies(Vec::new(scratch)), Vec::new(scratch));
        for trip in 0..trips {
            for inst in plan.repeated() {
                if trip > 0 && graph.op(inst) == Op::Poll {
                    continue;
                }
                let draft = fast.copies.args(graph, inst);
                let mut args = [Value::NONE; 4];
                args[..draft.args().len()].copy_from_slice(draft.args());
                if matches!(draft.op, Op::Load(_) | Op::Store(_) | Op::StoreRef(_))
                    && let Some(stride) = plan.stride(graph.arg(inst, 0))
                {
                    if trip == 0 {
                        first_bases.set(inst, args[0])?;
                    }
                    args[0] = fast.plus(graph, first_bases.of(inst), stride * trip)?;
                }
                let copy = fast.emit(graph, draft.op, graph.ty(inst), &args[..draft.args().len()])?;
                if let Some(point) = graph.point(inst).filter(|_| graph.op(copy) == draft.op) {
                    let point = graph.points.push(graph.points[point])?;
                    graph.set_point(copy, Some(point));
                }
                fast.copies.set(inst, copy)?;
            }
            nexts.clear();
            for &[original, _, next, phi] in fast.phis.iter() {
                let stepped = plan.stride(original).map(|step| fast.plus(graph, phi, step * (trip + 1))).transpose()?;
                nexts.push((original, stepped.unwrap_or(fast.copies.of(next))))?;
            }
            nexts.iter().try_for_each(|&(original, value)| fast.copies.set(original, value))?;
        }
        Ok(())
    }
}
