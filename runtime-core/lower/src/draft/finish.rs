//! Lays a draft out, and moves it to permanent memory.

use super::{Chunk, Draft, DraftCall, Step};
use crate::{Call, Code, Count, DebugInfo, Handler, Label, Op, Reg, Seen, Target};
use cilica_base::{Fallible, Permanent, Vec};
use cilica_types::{Method, Signature};

static NOTHING_SEEN: Seen = Seen::new();

impl<'a> Draft<'a> {
    pub fn finish(
        mut self,
        memory: &Permanent,
        method: Method,
        signature: &'static Signature,
        environment: Option<Reg>,
        debug: Option<&'static DebugInfo>,
    ) -> Fallible<&'static Code> {
        let places = self.steps.arena().filled(self.labels as usize, Label(u32::MAX))?;
        let order = self.lay_out(places)?;
        let place = |label: Label| places[label.0 as usize];
        let step = |index: usize| &self.steps[order[index] as usize];

        let ops = memory.try_slice_with(order.len(), |index| -> Fallible<Op> {
            Ok(match step(index).0 {
                Step::Op(mut op) => {
                    if let Op::Jump { target } | Op::Branch { target, .. } | Op::BranchZero { target, .. } = &mut op {
                        *target = place(*target);
                    }
                    op
                }
                Step::Call(&mut DraftCall { target, signature, arguments, result, frame }) => {
                    let arguments = memory.copy(arguments)?;
                    let seen =
                        if let Target::Direct(_) = target { &NOTHING_SEEN } else { &*memory.alloc(Seen::new())? };
                    Op::Call(memory.alloc(Call {
                        target,
                        signature,
                        arguments,
                        result,
                        frame,
                        seen,
                        plan: Default::default(),
                    })?)
                }
                Step::Switch(value, table) => {
                    let targets = &*memory.slice_with(table.len(), |case| place(table[case]))?;
                    Op::Switch { value, targets: memory.alloc(targets)? }
                }
                Step::Label(_) => unreachable!("the layout holds no labels"),
            })
        })?;
        let handler = |index: usize| Handler { entry: place(self.handlers[index].entry), ..self.handlers[index] };
        let position = |index: usize| match index.checked_sub(order.len()) {
            None => step(index).1.il_offset,
            Some(index) => step(index).1.handler.map_or(u32::MAX, |handler| handler.0.into()),
        };
        let registers = &self.registers;
        Ok(memory.alloc(Code {
            method,
            signature,
            registers: memory.slice_with(registers.all.len(), |index| registers.all[index].kind)?,
            homes: memory.copy(&registers.homes)?,
            homes_size: registers.homes_size.next_multiple_of(16),
            ops,
            positions: memory.slice_with(order.len() * if self.handlers.is_empty() { 1 } else { 2 }, position)?,
            handlers: memory.slice_with(self.handlers.len(), handler)?,
            environment,
            counts: memory.slice_with(self.counts as usize, |_| Count::default())?,
            debug,
        })?)
    }

    /// Places the labels, and returns the steps that become operations. A jump to the next operation is left out.
    fn lay_out(&mut self, places: &mut [Label]) -> Fallible<Vec<'a, u32>> {
        self.end_chunk();
        cilica_base::sort_short_by_key(&mut self.chunks, |chunk| chunk.order);
        let mut order = Vec::with_capacity(self.steps.arena(), self.steps.len())?;
        let mut latest_jump = None;
        let kept = self.chunks.iter().take_while(|chunk| chunk.order != Chunk::DISCARDED);
        for index in kept.flat_map(|chunk| chunk.start..chunk.end) {
            match self.steps[index as usize].0 {
                Step::Label(label) => {
                    if latest_jump.take() == Some(label) {
                        order.pop();
                    }
                    places[label.0 as usize] = Label(order.len() as u32);
                    continue;
                }
                Step::Op(Op::Jump { target }) => latest_jump = Some(target),
                _ => latest_jump = None,
            }
            order.push(index)?;
        }
        Ok(order)
    }
}
