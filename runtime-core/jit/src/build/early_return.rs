//! Partial inlining: a callee that often returns at its first test has that test made by its caller.
//!
//! What comes before the test changes nothing, so where the test fails the call is made as usual, and repeats it.

use super::Builder;
use super::control::RUNS_BEFORE_TRUST;
use super::paths::Join;
use crate::fold::Test;
use cilica_base::Fallible;
use cilica_lower::{BinaryOp, Call, Code, Condition, Label, Op as Operation};
use cilica_types::Method;

/// The most operations before the test, and between it and the return.
const LONGEST_RUN: u32 = 4;
/// A call that is saved pays for about five tests that are repeated.
const LEAST_SHARE: f32 = 0.25;
/// The share of a recursive method's calls that is taken to meet its base case, if there is no profile.
const BASE_CASE_SHARE: f32 = 0.5;

pub(super) struct EarlyReturn {
    code: &'static Code,
    test: Label,
    /// Where the way to the return starts.
    exit: Label,
    share: f32,
}

fn only_computes(op: &Operation) -> bool {
    matches!(
        op,
        Operation::Const { .. }
            | Operation::Move { .. }
            | Operation::Compare { .. }
            | Operation::Binary { op: BinaryOp::Add | BinaryOp::Subtract | BinaryOp::And, .. }
    )
}

fn only_reads(op: &Operation) -> bool {
    match op {
        Operation::Load { access, .. } => !access.volatile,
        op => only_computes(op) || matches!(op, Operation::Length { .. } | Operation::NullCheck { .. }),
    }
}

/// The operations that run from a label on, for as long as they only compute, and the first that does more.
fn way_out(code: &'static Code, start: Label) -> impl Iterator<Item = &'static Operation> {
    let after = move |at: &Label| match code.ops[at.0 as usize] {
        Operation::Jump { target } => Some(target),
        ref op => only_computes(op).then_some(Label(at.0 + 1)),
    };
    core::iter::successors(Some(start), after).take(LONGEST_RUN as usize + 1).map(|at| &code.ops[at.0 as usize])
}

impl EarlyReturn {
    fn find(code: &'static Code, is_recursive: bool) -> Option<Self> {
        let at = code.ops.iter().take(LONGEST_RUN as usize + 1).position(|op| !only_reads(op))?;
        let (Operation::Branch { target, count, .. } | Operation::BranchZero { target, count, .. }) = code.ops[at]
        else {
            return None;
        };
        let sides = [target, Label(at as u32 + 1)];
        let side =
            sides.iter().position(|&side| matches!(way_out(code, side).last(), Some(Operation::Return { .. })))?;
        let [left, stayed] = [side, 1 - side].map(|side| code.counts[count.0 as usize + side].get() as f32);
        let share = match () {
            () if left + stayed >= RUNS_BEFORE_TRUST as f32 => left / (left + stayed + 0.1),
            () if is_recursive => BASE_CASE_SHARE,
            () => 0.0,
        };
        let is_plain = code.homes.is_empty() && code.handlers.is_empty() && target.0 as usize != at + 1;
        (is_plain && share >= LEAST_SHARE).then_some(Self { code, test: Label(at as u32), exit: sides[side], share })
    }
}

impl Builder<'_, '_> {
    pub(super) fn early_return(&self, call: &Call, method: Method) -> Option<EarlyReturn> {
        let own = self.callers.iter().chain([&self.current]).map(|it| it.code).find(|code| code.method == method);
        let code = own.or_else(|| self.runtime.interpreted_code(method))?;
        EarlyReturn::find(code, own.is_some()).filter(|_| self.may_inline_part(call, code))
    }

    /// Control stays with the calls that go further.
    pub(super) fn inline_early_return(
        &mut self,
        call: &'static Call,
        early: EarlyReturn,
        done: &mut Join,
    ) -> Fallible<()> {
        let EarlyReturn { code, test, exit, share } = early;
        let mut further = None;
        self.within_callee(call, code, done, |this| {
            for at in 0..test.0 {
                this.current.at = Label(at);
                this.operation(&code.ops[at as usize])?;
            }
            this.current.at = test;
            let taken = match code.ops[test.0 as usize] {
                Operation::Branch { condition, left, right, .. } => {
                    Test::new(condition, this.get(left)?, this.get(right)?)
                }
                Operation::BranchZero { when_zero, value, .. } => {
                    let value = this.get(value)?;
                    this.against(value, if when_zero { Condition::Equal } else { Condition::NotEqual }, 0)?
                }
                _ => unreachable!("the test is a branch"),
            };
            let leaves = if exit.0 == test.0 + 1 { taken.negated(&this.graph) } else { taken };
            let [leaving, staying] = this.fork(leaves, [share, 1.0 - share].map(|part| part * this.frequency()))?;
            further = staying;
            let Some(path) = leaving else { return Ok(()) };
            this.resume(path)?;
            way_out(code, exit).filter(|op| !matches!(op, Operation::Jump { .. })).try_for_each(|op| this.operation(op))
        })?;
        further.map_or(Ok(()), |path| self.resume(path))
    }
}
