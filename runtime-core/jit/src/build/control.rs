//! Walking the blocks of register code: merges, loops and the entries of handlers.

use super::flow::LoopData;
use super::paths::{Join, Path};
use super::pointer_facts::TypeInfo;
use super::{Builder, Target};
use crate::ir::{GuardKind, Op, Type, Value};
use cilica_base::Fallible;
use cilica_lower::{Label, Op as Operation, Reg};

/// How often a loop is taken to go round if its profile does not say, and the most that a profile counts for.
pub(super) const TRIPS: f32 = 8.0;
const MOST_TRIPS: f32 = 32.0;
/// With fewer runs than this, the shape of the code says more than its profile.
pub(super) const RUNS_BEFORE_TRUST: u32 = 8;

impl<'s> Builder<'_, 's> {
    /// Builds the current activation's code, starting where control is now.
    pub(super) fn walk(&mut self) -> Fallible<()> {
        let flow = self.current.flow;
        (self.current.entry_frequency, self.current.entry_facts) = (self.frequency(), self.path_facts);
        if flow.loop_headed_by(flow.order[0]).is_some() {
            self.jump(flow.start(flow.order[0]))?;
        }
        for &block in flow.order {
            if self.reachable || self.start_block(block)? {
                self.walk_block(block)?;
            }
        }
        if flow.has_loops() { flow.order.iter().try_for_each(|&block| self.close_loop(block)) } else { Ok(()) }
    }

    fn walk_block(&mut self, block: u32) -> Fallible<()> {
        let ops = self.current.flow.ops(block);
        self.current.block = block;
        for at in ops.clone() {
            self.current.at = Label(at);
            self.operation(&self.current.code.ops[at as usize])?;
            if !self.reachable {
                return Ok(());
            }
        }
        self.jump(Label(ops.end))
    }

    /// Returns whether the block is to be built.
    fn start_block(&mut self, block: u32) -> Fallible<bool> {
        let flow = self.current.flow;
        let arrivals = core::mem::replace(&mut self.current.targets[block as usize].arrivals, Join::EMPTY);
        (self.current.block, self.current.at, self.current.state_at) = (block, flow.start(block), None);
        if let Some(values) = self.merge(arrivals)? {
            flow.liveness.carried(block).zip(values).for_each(|(register, &value)| self.set(register, value));
            let outer = flow.loops_around(block).find_map(|data| self.current.targets[data.header as usize].header);
            let most = outer.map_or(self.current.entry_frequency, |header| self.graph.blocks[header].frequency);
            self.graph.blocks[self.block].frequency = self.frequency().min(most);
        }
        match flow.loop_headed_by(block) {
            Some(data) if self.reachable || flow.is_irreducible => self.open_loop(data).map(|()| true),
            _ => Ok(self.reachable),
        }
    }

    fn open_loop(&mut self, data: &LoopData<'_>) -> Fallible<()> {
        let flow = self.current.flow;
        let is_handler = matches!(self.current.code.ops[self.current.at.0 as usize], Operation::Caught { .. });
        if self.reachable && !is_handler && self.may_speculate(GuardKind::HoistedCheck) {
            self.stop(Op::Checkpoint)?;
        }
        let (entry, trips) = (self.suspend(), self.expected_trips(data.header));
        let header = self.graph.add_block(entry.map_or(self.current.entry_frequency, |path| path.frequency) * trips)?;
        entry.iter().try_for_each(|path| self.link(path, header))?;
        for register in flow.liveness.carried(data.header) {
            if flow.is_irreducible || data.assigned.contains(register) {
                let ty = self.current.code.registers[usize::from(register.0)].into();
                let first = entry.map(|_| self.get(register)).transpose()?;
                let phi = self.graph.add_phi(header, ty, first.as_slice())?;
                self.set(register, phi);
            }
        }
        if flow.is_irreducible {
            self.path_facts = self.current.entry_facts;
        }
        (self.block, self.reachable, self.current.state_at) = (header, true, None);
        self.current.targets[data.header as usize] = Target { arrivals: Join::EMPTY, header: Some(header), trips };
        self.available.clear();
        Ok(())
    }

    /// From the first test of the loop that can leave it.
    fn expected_trips(&self, header: u32) -> f32 {
        let (flow, code) = (self.current.flow, self.current.code);
        let blocks =
            core::iter::successors(Some(header), |&block| Some(block + 1).filter(|&next| (next as usize) < flow.len()));
        let mut tests =
            blocks.take(2).filter(|&block| flow.loops_around(block).next().is_some_and(|data| data.header == header));
        let counts = tests.find_map(|block| {
            let end = flow.ops(block).end;
            let (Operation::Branch { target, count, .. } | Operation::BranchZero { target, count, .. }) =
                code.ops[end as usize - 1]
            else {
                return None;
            };
            let leaving =
                [target, Label(end)].into_iter().position(|label| flow.leaves_loop(block, flow.block_at(label)))?;
            Some([leaving, 1 - leaving].map(|side| code.counts[count.0 as usize + side].get() as f32))
        });
        match counts {
            Some([left, stayed]) if left + stayed >= RUNS_BEFORE_TRUST as f32 => {
                (1.0 + stayed / left.max(1.0)).clamp(1.5, MOST_TRIPS)
            }
            _ => TRIPS,
        }
    }

    fn close_loop(&mut self, block: u32) -> Fallible<()> {
        let (flow, target) = (self.current.flow, self.current.targets[block as usize]);
        let (Some(header), Some(data)) = (target.header, flow.loop_headed_by(block)) else { return Ok(()) };
        let mut rest = target.arrivals;
        while let Some(path) = self.pop_path(&mut rest) {
            self.link(&path, header)?;
        }
        let carried = flow.liveness.carried(block).enumerate();
        for (position, (index, _)) in
            carried.filter(|&(_, it)| flow.is_irreducible || data.assigned.contains(it)).enumerate()
        {
            let (phi, start) = (self.graph.blocks[header].phis[position], self.operands.len());
            self.operands.extend(self.graph.args(phi).iter().copied())?;
            self.gather(target.arrivals, index)?;
            self.graph.set_args(phi, &self.operands[start..])?;
            self.operands.truncate(start);
        }
        Ok(())
    }

    /// Leads a path to a label of the activation at this depth, with the registers as they are.
    pub(super) fn send(&mut self, path: Path<'s>, depth: usize, label: Label) -> Fallible<()> {
        let flow = self.activation(depth).flow;
        let block = flow.block_at(label);
        let start = self.operands.len();
        flow.liveness.carried(block).try_for_each(|register| {
            let value = self.get_at(depth, register)?;
            self.operands.push(value)
        })?;
        let (earlier, mut path) = (self.activation(depth).targets[block as usize].arrivals, path);
        path.values = self.scratch.copy(&self.operands[start..])?;
        self.operands.truncate(start);
        self.activation(depth).targets[block as usize].arrivals = self.push_path(earlier, path)?;
        Ok(())
    }

    pub(super) fn caught(&mut self, registers: [Reg; 2]) -> Fallible<()> {
        let (thread, null) = (self.graph.intern(Op::Thread, Type::I64)?, self.word(0)?);
        for (register, access) in registers.into_iter().zip(super::objects::IN_FLIGHT) {
            let value = self.load(thread, access)?;
            self.set(register, value);
        }
        let exception = self.get(registers[0])?;
        self.never_null(exception, TypeInfo::NOT_NULL)?;
        self.store(thread, super::objects::IN_FLIGHT[0], null, false)
    }

    pub(super) fn resume_exception(&mut self, values: [Value; 2]) -> Fallible<()> {
        let Some((depth, entry)) = self.handler() else {
            return self.call_helper(crate::ir::Helper::Resume, Type::Void, &values).map(drop);
        };
        let thread = self.graph.intern(Op::Thread, Type::I64)?;
        for (value, access) in values.into_iter().zip(super::objects::IN_FLIGHT) {
            self.store(thread, access, value, false)?;
        }
        self.suspend().map_or(Ok(()), |path| self.send(path, depth, entry))
    }
}
