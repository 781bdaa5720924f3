//! Value numbering down the dominator tree. On the way it folds again, removes the loads whose values are at hand, and
//! settles the checks and branches that earlier ones decide.

use super::induction::bound_counters;
use crate::analysis::{Available, Dominators, Effects, Facts, Range, find_loops};
use crate::fold::{Draft, Folded, Test, fold};
use crate::ir::{Block, Graph, Loop, Op, Type, Value};
use cilica_base::{Arena, Fallible, Table, Vec, hash_of};
use cilica_lower::BinaryOp;
use cilica_types::{Fault, Scalar};

struct Numbering<'g, 'a, 's> {
    graph: &'g mut Graph<'a>,
    scratch: &'s Arena<'s>,
    dominators: Dominators<'s>,
    loop_effects: Table<'s, Loop, Effects>,
    facts: Facts<'s>,
    /// Open addressing. An entry whose block is not a dominator is never wanted again, and is overwritten.
    known: &'s mut [(Value, Block)],
    /// What is available at the end of each block that was found reachable.
    exits: Table<'s, Block, Option<&'s [Value]>>,
    available: Available,
}

pub(crate) fn number_values<'s>(graph: &mut Graph<'_>, scratch: &'s Arena<'s>) -> Fallible<()> {
    let dominators = Dominators::new(graph, scratch)?;
    find_loops(graph, &dominators, scratch)?;
    let insts: usize = graph.order.iter().map(|&block| graph.blocks[block].insts.len()).sum();
    let mut pass = Numbering {
        loop_effects: Effects::of_loops(graph, scratch)?,
        facts: Facts::new(scratch, graph.value_count())?,
        known: scratch.filled((insts + 1).next_power_of_two(), (Value::NONE, Block::NONE))?,
        exits: Table::filled(scratch, graph.blocks.len(), None)?,
        available: Available::NOTHING,
        graph,
        scratch,
        dominators,
    };
    let mut open: Vec<(Block, u32)> = Vec::new(scratch);
    for &block in pass.dominators.preorder {
        while let Some(&(_, mark)) = open.last().filter(|&&(above, _)| !pass.dominators.dominates(above, block)) {
            pass.facts.forget_since(mark);
            open.pop();
        }
        open.push((block, pass.facts.mark()))?;
        if pass.enter(block)? {
            pass.visit(block)?;
        }
    }
    Ok(())
}

impl Numbering<'_, '_, '_> {
    /// Takes in what the edges to a block bring, and returns whether any of them is left.
    fn enter(&mut self, block: Block) -> Fallible<bool> {
        let graph = &*self.graph;
        let (mut arrivals, mut only, mut is_open_ended) = (0, 0, false);
        for (index, &pred) in graph.blocks[block].preds.iter().enumerate() {
            match self.exits[pred] {
                Some(exit) if graph.has_edge(pred, block) => {
                    if arrivals == 0 {
                        self.available = Available::from_slice(exit);
                    } else {
                        self.available.retain(|inst| exit.contains(&inst));
                    }
                    (arrivals, only) = (arrivals + 1, index);
                }
                None if !self.dominators.dominates(block, pred) => {
                    is_open_ended |= self.dominators.precedes(block, pred)
                }
                _ => {}
            }
        }
        if is_open_ended || block == Block::ENTRY {
            self.available.clear();
        } else if let Some(id) = graph.loop_headed_by(block) {
            self.available.retain(|inst| !self.loop_effects[id].reach(graph, inst));
        } else if arrivals == 1 {
            self.enter_from(block, only)?;
        }
        Ok(arrivals > 0 || is_open_ended || block == Block::ENTRY)
    }

    fn enter_from(&mut self, block: Block, index: usize) -> Fallible<()> {
        let graph = &mut *self.graph;
        for position in 0..graph.blocks[block].phis.len() {
            let phi = graph.blocks[block].phis[position];
            graph.forward(phi, graph.arg(phi, index));
        }
        let pred = graph.blocks[block].preds[index];
        let (terminator, is_first) = (graph.terminator(pred), graph.blocks[pred].succs[0] == block);
        let test = match graph.op(terminator) {
            Op::Branch(_) => Test::of(graph, terminator).map(|test| if is_first { test } else { test.negated(graph) }),
            Op::Invoke if is_first => Test::of(graph, graph.arg(terminator, 0)),
            _ => None,
        };
        test.map_or(Ok(()), |test| self.facts.learn(graph, test))
    }

    fn visit(&mut self, block: Block) -> Fallible<()> {
        // What an instruction proves or computes does not hold where it lands.
        let thrower = self.graph.landing(block).map(|(inst, _)| inst);
        let mut unseen_store = None;
        for position in 0..self.graph.blocks[block].insts.len() {
            let inst = self.graph.blocks[block].insts[position];
            let op = self.graph.op(inst);
            if matches!(op, Op::Invoke) {
                break;
            }
            self.graph.resolve_args(inst);
            match op {
                Op::Check(..) | Op::Guard(..) => self.check(inst, thrower != Some(inst))?,
                Op::Branch(_) => self.branch(block, inst)?,
                Op::Switch(_) => self.switch(block, inst)?,
                Op::Load(_) | Op::Store(_) | Op::StoreRef(_) | Op::Checked(_) => {
                    self.value(block, inst, thrower != Some(inst))?
                }
                _ if op.is_pure() => self.value(block, inst, true)?,
                _ => self.available.note(self.graph, inst),
            }
            unseen_store = self.drop_overwritten(unseen_store, inst);
        }
        if let Some(id) = self.graph.loop_headed_by(block) {
            bound_counters(self.graph, &self.dominators, &mut self.facts, id)?;
        }
        self.exits[block] = Some(self.scratch.copy(self.available.as_slice())?);
        Ok(())
    }

    /// Removes a store that this instruction overwrites before anything could see it, and gives the next such candidate.
    fn drop_overwritten(&mut self, earlier: Option<Value>, inst: Value) -> Option<Value> {
        match self.graph.op(inst) {
            op @ Op::Store(access) if !access.ordered => {
                if let Some(store) = earlier
                    .filter(|&store| self.graph.arg(store, 0) == self.graph.arg(inst, 0) && self.graph.op(store) == op)
                {
                    self.available.retain(|other| other != store);
                    self.graph.remove(store);
                }
                Some(inst)
            }
            op => earlier.filter(|_| op.is_pure() || matches!(op, Op::Forward)),
        }
    }

    /// Simplifies the test of an instruction in place, and gives it with its truth if that is known.
    fn test(&mut self, inst: Value) -> Fallible<(Test, Option<bool>)> {
        let test =
            Test::of(self.graph, inst).expect("only instructions with a test come here").simplified(self.graph)?;
        test.replace_in(self.graph, inst);
        Ok((test, test.decide(self.graph).or_else(|| self.facts.decide(self.graph, test))))
    }

    fn check(&mut self, inst: Value, holds_after: bool) -> Fallible<()> {
        let (test, truth) = self.test(inst)?;
        let is_null_check =
            matches!(self.graph.op(inst), Op::Check(cilica_lower::Condition::NotEqual, Fault::NullReference));
        if truth == Some(true) || is_null_check && self.facts.is_valid_address(self.graph, test.left) {
            self.graph.remove(inst);
        } else if holds_after {
            self.facts.learn(self.graph, test)?;
        }
        Ok(())
    }

    fn branch(&mut self, block: Block, inst: Value) -> Fallible<()> {
        self.test(inst)?.1.map_or(Ok(()), |holds| self.graph.keep_successor(block, usize::from(!holds)))
    }

    fn switch(&mut self, block: Block, inst: Value) -> Fallible<()> {
        let (Op::Switch(table), Some(index)) = (self.graph.op(inst), self.graph.constant(self.graph.arg(inst, 0)))
        else {
            return Ok(());
        };
        self.graph
            .keep_successor(block, self.graph.tables[table].get(index as u32 as usize).map_or(0, |&exit| exit as usize))
    }

    fn value(&mut self, block: Block, inst: Value, is_shared: bool) -> Fallible<()> {
        let (ty, mut draft) = (self.graph.ty(inst), Draft::new(self.graph.op(inst), self.graph.args(inst)));
        let original = draft;
        loop {
            let refined = match fold(self.graph, draft, ty)? {
                Folded::Draft(folded) => {
                    draft = folded;
                    self.refine(draft, ty)?
                }
                value => Some(value),
            };
            match refined {
                Some(Folded::Value(value)) => {
                    self.graph.forward(inst, value);
                    return Ok(());
                }
                Some(Folded::Draft(simpler)) => draft = simpler,
                None => break,
            }
        }
        if draft.args().iter().ne(original.args()) || draft.op != original.op {
            self.graph.set_op(inst, draft.op);
            self.graph.set_args(inst, draft.args())?;
            if !draft.op.can_throw() {
                self.graph.set_point(inst, None);
            }
        }
        match draft.op {
            Op::Load(access) if access.alias.is_invariant() => self.share(block, inst, draft, true),
            Op::Load(_) | Op::Store(_) | Op::StoreRef(_) => self.available.note(self.graph, inst),
            _ => self.share(block, inst, draft, is_shared),
        }
        Ok(())
    }

    /// What is simpler because of where the instruction stands.
    fn refine(&mut self, draft: Draft, ty: Type) -> Fallible<Option<Folded>> {
        let (graph, args) = (&*self.graph, draft.args());
        let range = |index: usize| self.facts.range(graph, args[index]);
        let instead = |op| Some(Folded::Draft(Draft::new(op, args)));
        let truth = |condition| self.facts.decide(graph, Test::new(condition, args[0], args[1]));
        Ok(match draft.op {
            Op::Load(access) => self.available.find(graph, args[0], access).map(|value| match access.width.narrow() {
                Some(narrow) => Folded::Draft(Draft::new(Op::Extend(narrow), &[value])),
                None => Folded::Value(value),
            }),
            Op::Extend(Scalar::I32) if range(0).min >= 0 => instead(Op::Extend(Scalar::U32)),
            Op::Extend(scalar) if ty == Type::I32 && Range::of_scalar(scalar).contains(range(0)) => {
                Some(Folded::Value(args[0]))
            }
            Op::Binary(op @ (BinaryOp::Divide | BinaryOp::Remainder))
                if ty.is_integer() && range(1).min >= 0 && range(0).min >= 0 =>
            {
                instead(Op::Binary(if op == BinaryOp::Divide {
                    BinaryOp::DivideUnsigned
                } else {
                    BinaryOp::RemainderUnsigned
                }))
            }
            Op::Checked(op) => {
                let plain = match op {
                    BinaryOp::AddChecked => BinaryOp::Add,
                    BinaryOp::SubtractChecked => BinaryOp::Subtract,
                    BinaryOp::MultiplyChecked => BinaryOp::Multiply,
                    _ => return Ok(None),
                };
                range(0).combine(plain, range(1), ty).and_then(|_| instead(Op::Binary(plain)))
            }
            Op::Select(condition) => truth(condition).map(|holds| Folded::Value(args[if holds { 2 } else { 3 }])),
            Op::Compare(condition) => match truth(condition) {
                Some(holds) => Some(Folded::Value(self.graph.number(ty, holds.into())?)),
                None => None,
            },
            _ => None,
        })
    }

    /// Replaces the instruction by an equal one that dominates it, or else offers it to later ones.
    fn share(&mut self, block: Block, inst: Value, draft: Draft, offer: bool) {
        let mask = self.known.len() - 1;
        let mut index =
            hash_of(&(core::mem::discriminant(&draft.op), draft.args()[0], draft.args()[draft.args().len() - 1]))
                as usize
                & mask;
        while let (other, home) = self.known[index]
            && other != Value::NONE
        {
            if self.graph.args(other).iter().eq(draft.args())
                && self.graph.op(other) == draft.op
                && self.graph.ty(other) == self.graph.ty(inst)
            {
                if self.dominators.dominates(home, block) {
                    return self.graph.forward(inst, other);
                }
                break;
            }
            index = (index + 1) & mask;
        }
        if offer {
            self.known[index] = (inst, block);
        }
    }
}
