//! Jumps, branches and switches: decided where they can be, left out where they never ran, and otherwise weighed.

use super::Builder;
use super::control::{RUNS_BEFORE_TRUST, TRIPS};
use super::paths::Join;
use crate::fold::Test;
use crate::ir::{GuardKind, Op, Value};
use cilica_base::{Fallible, Map, Vec};
use cilica_lower::{CountId, Label, Op as Operation, Reg};

/// A branch must have gone one way this often before the other is left out.
pub(super) const RUNS_BEFORE_SPECULATING: u32 = 40;
/// How many decided branches in a row a path skips.
const THREADED_BRANCHES: usize = 4;
/// The most operations that are built again for each path of a result, and the most such paths.
const LONGEST_TAIL: usize = 4;
const MOST_THREADED_PATHS: usize = 6;

impl Builder<'_, '_> {
    pub(super) fn jump(&mut self, label: Label) -> Fallible<()> {
        let label = self.skip_decided_branches(label);
        match self.current.code.ops[label.0 as usize] {
            // Returning from each path by itself lets a caller's branch on the result be decided there.
            Operation::Return { value } if !self.callers.is_empty() && self.current.result_address.is_none() => {
                self.ret(value)
            }
            _ => self.suspend().map_or(Ok(()), |path| self.send(path, self.callers.len(), label)),
        }
    }

    fn skip_decided_branches(&self, mut label: Label) -> Label {
        let held =
            |register: Reg| Some(self.current.registers[usize::from(register.0)]).filter(|&value| value != Value::NONE);
        let constant = |register| self.graph.constant(held(register)?);
        let flow = self.current.flow;
        for _ in 0..THREADED_BRANCHES {
            let target = match self.current.code.ops[label.0 as usize] {
                Operation::BranchZero { when_zero, value, target, .. } => {
                    let is_set = || held(value).filter(|&value| self.type_info(value).not_null).map(|_| false);
                    constant(value)
                        .map(|constant| constant == 0)
                        .or_else(is_set)
                        .map(|is_zero| Some(target).filter(|_| is_zero == when_zero))
                }
                Operation::Switch { value, targets } => {
                    constant(value).map(|index| targets.get(index as u32 as usize).copied())
                }
                _ => None,
            };
            match target {
                Some(target) if flow.loop_headed_by(flow.block_at(label)).is_none() => {
                    label = target.unwrap_or(Label(label.0 + 1))
                }
                _ => break,
            }
        }
        label
    }

    pub(super) fn branch(&mut self, test: Test, target: Label, count: CountId) -> Fallible<()> {
        let next = Label(self.current.at.0 + 1);
        let test = test.simplified(&mut self.graph)?;
        if let Some(holds) = self.decide(test).or((target == next).then_some(true)) {
            return self.jump(if holds { target } else { next });
        }
        let [taken, not_taken] = [0, 1].map(|offset| self.current.code.counts[count.0 as usize + offset].get());
        if taken.min(not_taken) == 0
            && taken.max(not_taken) >= RUNS_BEFORE_SPECULATING
            && self.may_speculate(GuardKind::BranchNotTaken)
        {
            let (expected, label) = if taken == 0 { (test.negated(&self.graph), next) } else { (test, target) };
            self.guard_branch(expected, label == target)?;
            return self.jump(label);
        }
        let frequencies = self.edge_frequencies([target, next], [taken, not_taken]);
        for (path, label) in self.fork(test, frequencies)?.into_iter().zip([target, next]) {
            path.map_or(Ok(()), |path| self.send(path, self.callers.len(), label))?;
        }
        Ok(())
    }

    /// Where the guard fails, a comparison that the branch tests has a known result. So its state needs no register for that.
    fn guard_branch(&mut self, expected: Test, is_taken: bool) -> Fallible<()> {
        let held = |register: Reg| self.current.registers[usize::from(register.0)];
        match self.current.code.ops[self.current.at.0 as usize] {
            Operation::BranchZero { when_zero, value: register, .. }
                if held(register) != Value::NONE && matches!(self.graph.op(held(register)), Op::Compare(_)) =>
            {
                let comparison = held(register);
                let on_failure = self.graph.number(self.graph.ty(comparison), (when_zero == is_taken).into())?;
                self.set(register, on_failure);
                self.current.state_at = None;
                self.guard(expected, GuardKind::BranchNotTaken)?;
                self.set(register, comparison);
                self.current.state_at = None;
                Ok(())
            }
            _ => self.guard(expected, GuardKind::BranchNotTaken),
        }
    }

    fn edge_frequencies(&self, labels: [Label; 2], counts: [u32; 2]) -> [f32; 2] {
        let flow = self.current.flow;
        let blocks = labels.map(|label| flow.block_at(label));
        let leaves = blocks.map(|block| flow.leaves_loop(self.current.block, block));
        let is_profiled = counts[0].saturating_add(counts[1]) >= RUNS_BEFORE_TRUST;
        let doomed = [0, 1].map(|side| counts[side] == 0 && self.always_throws(blocks[side]));
        let weights = [0, 1].map(|side| match () {
            () if doomed[side] && !doomed[1 - side] => 0.0,
            () if is_profiled => counts[side] as f32 + 0.1,
            () if leaves[side] => 1.0,
            () => TRIPS - 1.0,
        });
        // A long loop is taken to be shorter than it is, so its exits must be taken to be likelier.
        let trips = flow
            .loops_around(self.current.block)
            .next()
            .map_or(TRIPS, |data| self.current.targets[data.header as usize].trips);
        let least = [0, 1].map(|side| if leaves[side] && !doomed[side] { 1.0 / trips.max(TRIPS) } else { 0.0 });
        [0, 1].map(|side| self.frequency() * (weights[side] / (weights[0] + weights[1])).max(least[side]))
    }

    fn always_throws(&self, block: u32) -> bool {
        let ops = self.current.flow.ops(block);
        let ends = self.current.code.ops[ops.start as usize..ops.end as usize].iter().rev().take(4);
        ends.into_iter().any(|op| match op {
            Operation::Throw { .. } | Operation::Rethrow { .. } | Operation::Fail(_) => true,
            Operation::Call(call) => super::callees::never_returns(call),
            _ => false,
        })
    }

    pub(super) fn switch(&mut self, value: Value, targets: &[Label]) -> Fallible<()> {
        let default = Label(self.current.at.0 + 1);
        if let Some(index) = self.graph.constant(value) {
            return self.jump(targets.get(index as u32 as usize).copied().unwrap_or(default));
        }
        let (mut labels, mut exits) = (Vec::collect(self.scratch, [default])?, Map::new(self.scratch));
        exits.insert(default, 0)?;
        let table = self.graph.arena.filled(targets.len(), 0)?;
        for (entry, &target) in table.iter_mut().zip(targets) {
            *entry = exits.get(&target).copied().unwrap_or(labels.len() as u32);
            if *entry as usize == labels.len() {
                labels.push(target)?;
                exits.insert(target, *entry)?;
            }
        }
        let table = self.graph.tables.push(table)?;
        self.end_block(Op::Switch(table), &[value], labels.len())?;
        self.reachable = false;
        let frequency = self.frequency() / labels.len() as f32;
        (0..)
            .zip(labels.iter())
            .try_for_each(|(exit, &label)| self.send(self.path(Some(exit), frequency), self.callers.len(), label))
    }

    /// Goes on after an expansion whose paths each give the result. A test or a return of it that follows is built on each
    /// path, where it is often decided.
    pub(super) fn deliver(&mut self, mut join: Join, result: Option<Reg>) -> Fallible<()> {
        let is_mixed = (2..=MOST_THREADED_PATHS).contains(&self.paths_of(join).take(MOST_THREADED_PATHS + 1).count());
        let has_constant = || self.paths_of(join).any(|path| self.graph.constant(path.values[0]).is_some());
        let tail = result.filter(|_| is_mixed && has_constant()).and_then(|register| self.short_tail(register));
        let (Some(register), Some(tail)) = (result, tail) else {
            if let (Some(&[value]), Some(register)) = (self.merge(join)?, result) {
                self.set(register, value);
            }
            return Ok(());
        };
        let first = self.current.at.0 + 1;
        let saved: [_; LONGEST_TAIL] = core::array::from_fn(|index| {
            tail.get(index)?.def().map(|register| (register, self.current.registers[usize::from(register.0)]))
        });
        while let Some(path) = self.pop_path(&mut join) {
            self.resume(path)?;
            saved.into_iter().flatten().for_each(|(register, value)| self.set(register, value));
            self.set(register, path.values[0]);
            self.current.state_at = None;
            for (operation, at) in tail.iter().zip(first..) {
                self.current.at = Label(at);
                self.operation(operation)?;
            }
        }
        Ok(())
    }

    /// The rest of the block, if it does no more than test or return the register.
    fn short_tail(&self, register: Reg) -> Option<&'static [Operation]> {
        let tail = &self.current.code.ops
            [self.current.at.0 as usize + 1..self.current.flow.ops(self.current.block).end as usize];
        let (last, others) = tail.split_last().filter(|_| tail.len() <= LONGEST_TAIL)?;
        let ends_well = match last {
            Operation::Return { .. } => !self.callers.is_empty(),
            last => matches!(last, Operation::Branch { .. } | Operation::BranchZero { .. }),
        };
        let mut is_read = false;
        tail.iter().for_each(|op| op.for_each_use(|used| is_read |= used == register));
        let is_light =
            |op: &Operation| matches!(op, Operation::Const { .. } | Operation::Move { .. } | Operation::Compare { .. });
        (ends_well && is_read && others.iter().all(is_light)).then_some(tail)
    }
}
