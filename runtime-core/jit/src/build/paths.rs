//! Control that has left one block and not yet reached the next.

use super::Builder;
use super::pointer_facts::PathFacts;
use crate::fold::Test;
use crate::ir::{Block, Op, Type, Value};
use cilica_base::Fallible;

#[derive(Clone, Copy)]
pub(super) struct Path<'s> {
    pub from: Block,
    /// Which successor of `from` it is, or `None` if that block has no terminator yet and can simply go on.
    pub exit: Option<u32>,
    pub frequency: f32,
    pub path_facts: PathFacts,
    pub values: &'s [Value],
    next: Join,
}

/// The paths that lead to one place, as a list. Each carries the same number of values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Join(u32);

impl Join {
    pub const EMPTY: Self = Self(u32::MAX);
}

impl<'s> Builder<'_, 's> {
    pub(super) fn frequency(&self) -> f32 {
        self.graph.blocks[self.block].frequency
    }

    pub(super) fn path(&self, exit: Option<u32>, frequency: f32) -> Path<'s> {
        Path { from: self.block, exit, frequency, path_facts: self.path_facts, values: &[], next: Join::EMPTY }
    }

    pub(super) fn paths_of(&self, join: Join) -> impl Iterator<Item = &Path<'s>> {
        core::iter::successors(self.paths.get(join.0 as usize), |path| self.paths.get(path.next.0 as usize))
    }

    pub(super) fn pop_path(&self, join: &mut Join) -> Option<Path<'s>> {
        let path = *self.paths.get(join.0 as usize)?;
        *join = path.next;
        Some(path)
    }

    pub(super) fn push_path(&mut self, next: Join, path: Path<'s>) -> Fallible<Join> {
        self.paths.push(Path { next, ..path })?;
        Ok(Join(self.paths.len() as u32 - 1))
    }

    /// Ends the current block with successors that are filled in as its paths arrive.
    pub(super) fn end_block(&mut self, op: Op, args: &[Value], exits: usize) -> Fallible<Value> {
        self.graph.blocks[self.block].succs = self.graph.arena.filled(exits, Block::NONE)?;
        self.graph.append(self.block, op, Type::Void, args)
    }

    /// Leaves the current block, if it can be reached, to be taken up later.
    pub(super) fn suspend(&mut self) -> Option<Path<'s>> {
        core::mem::take(&mut self.reachable).then(|| self.path(None, self.frequency()))
    }

    /// Goes on building what nothing reaches, so that an expansion need not ask after each step.
    fn go_nowhere(&mut self) -> Fallible<()> {
        self.reachable = false;
        self.block = self.graph.add_block(0.0)?;
        self.available.clear();
        Ok(())
    }

    /// The paths on which the test holds and fails. A test that is decided has only one.
    pub(super) fn fork(&mut self, test: Test, frequencies: [f32; 2]) -> Fallible<[Option<Path<'s>>; 2]> {
        if !self.reachable {
            return Ok([None; 2]);
        }
        let test = test.simplified(&mut self.graph)?;
        if let Some(holds) = self.decide(test) {
            let path = self.suspend();
            return Ok(if holds { [path, None] } else { [None, path] });
        }
        self.end_block(Op::Branch(test.condition), &test.args(), 2)?;
        self.reachable = false;
        let mut paths = [self.path(Some(0), frequencies[0]), self.path(Some(1), frequencies[1])];
        paths[0].path_facts = self.refined_by(test)?;
        paths[1].path_facts = self.refined_by(test.negated(&self.graph))?;
        Ok(paths.map(Some))
    }

    /// Sends control to the join, with the values, if the test holds, as it does with this probability.
    pub(super) fn leave_if(&mut self, test: Test, probability: f32, join: &mut Join, values: &[Value]) -> Fallible<()> {
        let frequency = self.frequency();
        let [leaving, staying] = self.fork(test, [frequency * probability, frequency * (1.0 - probability)])?;
        self.arrive(leaving, join, values)?;
        staying.map_or(Ok(()), |path| self.resume(path))?;
        if staying.is_none() { self.go_nowhere() } else { Ok(()) }
    }

    pub(super) fn leave(&mut self, join: &mut Join, values: &[Value]) -> Fallible<()> {
        let path = self.suspend();
        self.arrive(path, join, values)
    }

    fn arrive(&mut self, path: Option<Path<'s>>, join: &mut Join, values: &[Value]) -> Fallible<()> {
        if let Some(path) = path {
            *join = self.push_path(*join, Path { values: self.scratch.copy(values)?, ..path })?;
        }
        Ok(())
    }

    /// Makes the path an edge to the block.
    pub(super) fn link(&mut self, path: &Path<'_>, to: Block) -> Fallible<()> {
        match path.exit {
            None => self.graph.terminate(path.from, Op::Jump, &[], &[to]).map(drop),
            Some(exit) => {
                self.graph.blocks[path.from].succs[exit as usize] = to;
                self.graph.blocks[to].preds.push(path.from)
            }
        }
    }

    pub(super) fn resume(&mut self, path: Path<'_>) -> Fallible<()> {
        if path.from != self.block {
            self.available.clear();
        }
        self.block = path.from;
        if path.exit.is_some() {
            self.block = self.graph.add_block(path.frequency)?;
            self.link(&path, self.block)?;
        }
        (self.reachable, self.path_facts) = (true, path.path_facts);
        Ok(())
    }

    /// Goes on where the paths meet, and gives their values there. With no path, nothing is reachable.
    pub(super) fn merge(&mut self, mut join: Join) -> Fallible<Option<&'s [Value]>> {
        let all = join;
        let Some(first) = self.pop_path(&mut join) else { return Ok(None) };
        if join == Join::EMPTY {
            self.resume(first)?;
            return Ok(Some(first.values));
        }
        self.block = self.graph.add_block(self.paths_of(all).map(|path| path.frequency).sum())?;
        self.available.clear();
        (self.reachable, self.path_facts) = (true, first.path_facts);
        // The list has the latest path first, and predecessors are wanted in the order of their making.
        let mut rest = all;
        while let Some(path) = self.pop_path(&mut rest) {
            self.link(&path, self.block)?;
            self.path_facts = self.pointer_facts.common(self.path_facts, path.path_facts);
        }
        self.graph.blocks[self.block].preds.reverse();

        let values = self.scratch.copy(first.values)?;
        for (index, value) in values.iter_mut().enumerate() {
            if self.paths_of(join).any(|path| path.values[index] != *value) {
                let start = self.gather(all, index)?;
                self.operands[start..].reverse();
                *value = self.graph.add_phi(self.block, self.graph.ty(*value), &self.operands[start..])?;
                self.operands.truncate(start);
            }
        }
        Ok(Some(values))
    }

    /// As [`Builder::merge`], in the middle of an operation's expansion, which goes on in any case.
    pub(super) fn rejoin(&mut self, join: Join) -> Fallible<Option<Value>> {
        match self.merge(join)? {
            Some(values) => Ok(values.first().copied()),
            None => self.go_nowhere().map(|()| None),
        }
    }

    /// Pushes one of the values of each path as operands, and returns where they start.
    pub(super) fn gather(&mut self, mut join: Join, index: usize) -> Fallible<usize> {
        let start = self.operands.len();
        while let Some(path) = self.pop_path(&mut join) {
            self.operands.push(path.values[index])?;
        }
        Ok(start)
    }

    /// Builds a loop over one value: `body` gets it and gives the next, and must leave by itself.
    pub(super) fn repeat(
        &mut self,
        first: Value,
        body: impl FnOnce(&mut Self, Value) -> Fallible<Value>,
    ) -> Fallible<()> {
        if !self.reachable {
            return Ok(());
        }
        let header = self.graph.add_block(self.frequency())?;
        self.graph.terminate(self.block, Op::Jump, &[], &[header])?;
        self.block = header;
        let phi = self.graph.add_phi(header, self.graph.ty(first), &[first])?;
        let next = body(self, phi)?;
        if let Some(path) = self.suspend() {
            self.link(&path, header)?;
            self.graph.set_args(phi, &[first, next])?;
        }
        Ok(())
    }
}
