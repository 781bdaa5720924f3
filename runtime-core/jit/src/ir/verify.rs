//! Checks a tidy graph: its edges, the shape of its blocks, the types of operands, and that definitions dominate uses.

use super::{Block, Graph, Op, Type, Value};
use crate::analysis::Dominators;
use cilica_base::{Arena, Fallible, Table};
use cilica_lower::BinaryOp;
use core::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Violation {
    pub block: Block,
    pub value: Option<Value>,
    pub rule: &'static str,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.block)?;
        if let Some(value) = self.value {
            write!(f, ", {value}")?;
        }
        write!(f, ": {}", self.rule)
    }
}

type Verdict = Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

pub fn verify(graph: &Graph<'_>, scratch: &Arena<'_>) -> Fallible<Result<(), Violation>> {
    let mut places = Table::filled(scratch, graph.value_count(), (Block::NONE, 0))?;
    for &block in graph.order.iter() {
        if let Err(rule) = check_edges(graph, block) {
            return Ok(Err(Violation { block, value: None, rule }));
        }
        for (position, &value) in graph.blocks[block].phis.iter().chain(graph.blocks[block].insts.iter()).enumerate() {
            if core::mem::replace(&mut places[value], (block, position as u32)).0 != Block::NONE {
                return Ok(Err(Violation { block, value: Some(value), rule: "a node is listed twice" }));
            }
        }
    }
    let verifier = Verifier { graph, dominators: Dominators::new(graph, scratch)?, places };
    Ok(graph.order.iter().try_for_each(|&block| {
        let data = &graph.blocks[block];
        data.phis.iter().chain(data.insts.iter()).try_for_each(|&value| {
            let verdict = verifier.check_uses(value).and_then(|()| verifier.check_position(value));
            verdict.and_then(|()| check_types(graph, value)).map_err(|rule| Violation {
                block,
                value: Some(value),
                rule,
            })
        })
    }))
}

fn check_edges(graph: &Graph<'_>, block: Block) -> Verdict {
    let data = &graph.blocks[block];
    require((block == Block::ENTRY) == data.preds.is_empty(), "the entry alone has no predecessor")?;
    require(data.preds.iter().all(|&pred| graph.has_edge(pred, block)), "a predecessor has no edge to the block")?;
    for &succ in data.succs.iter() {
        let edges = graph.blocks[succ].preds.iter().filter(|&&pred| pred == block).count();
        let listed = data.succs.iter().filter(|&&other| other == succ).count();
        require(edges == 1 && listed == 1, "two blocks are joined by one edge, listed at both ends")?;
    }
    let fits = match graph.op(*data.insts.last().ok_or("the block is empty")?) {
        Op::Jump => data.succs.len() == 1,
        Op::Branch(_) | Op::Invoke => data.succs.len() == 2,
        Op::Switch(table) => graph.tables[table].iter().all(|&index| (index as usize) < data.succs.len()),
        op => op.is_terminator() && data.succs.is_empty(),
    };
    require(fits, "the successors do not suit the terminator")
}

struct Verifier<'g, 'a, 's> {
    graph: &'g Graph<'a>,
    dominators: Dominators<'s>,
    places: Table<'s, Value, (Block, u32)>,
}

impl Verifier<'_, '_, '_> {
    fn is_available(&self, value: Value, block: Block, position: u32) -> bool {
        let (home, defined_at) = self.places[value];
        self.graph.op(value).floats()
            || if home == block {
                defined_at < position
            } else {
                home != Block::NONE && self.dominators.dominates(home, block)
            }
    }

    fn check_uses(&self, value: Value) -> Verdict {
        let (graph, (block, position)) = (self.graph, self.places[value]);
        let (args, preds) = (graph.args(value), &graph.blocks[block].preds);
        require(!args.contains(&Value::NONE), "an argument is missing")?;
        if graph.op(value) == Op::Phi {
            require(args.len() == preds.len(), "a phi has one argument for each predecessor")?;
            let reaches = |(&arg, &pred)| match graph.landing(pred) {
                Some((thrower, landing)) if landing == block => self.is_available(arg, pred, self.places[thrower].1),
                _ => self.is_available(arg, pred, u32::MAX),
            };
            return require(args.iter().zip(preds.iter()).all(reaches), "a phi's argument does not reach its edge");
        }
        require(
            args.iter().all(|&arg| self.is_available(arg, block, position)),
            "a definition must dominate its uses",
        )?;
        let mut held = graph.state(value).into_iter().flat_map(|state| graph.state_values(state));
        require(held.all(|arg| self.is_available(arg, block, position)), "a frame state holds an undefined value")
    }

    fn check_position(&self, value: Value) -> Verdict {
        let (graph, (block, position)) = (self.graph, self.places[value]);
        let (op, data) = (graph.op(value), &graph.blocks[block]);
        require(!op.floats() && op != Op::Forward, "this node belongs in no block")?;
        require((op == Op::Phi) == ((position as usize) < data.phis.len()), "phis are listed apart")?;
        require(op.is_terminator() == (value == graph.terminator(block)), "only the last instruction is a terminator")?;
        let before = data.insts[..(position as usize).saturating_sub(data.phis.len())].iter().rev();
        let mut before_results = before.clone().filter(|&&other| !matches!(graph.op(other), Op::Result(_)));
        match op {
            Op::Param(_) => {
                let first = before.clone().all(|&other| matches!(graph.op(other), Op::Param(_)));
                require(block == Block::ENTRY && first, "parameters come first")
            }
            Op::Result(_) | Op::Invoke => {
                let source = graph.arg(value, 0);
                require(before_results.next() == Some(&source), "this must directly follow its argument")?;
                require(graph.op(source).can_throw(), "the argument is no call or check")
            }
            Op::Guard(..) | Op::Deoptimize(_) => require(graph.state(value).is_some(), "a guard needs a frame state"),
            _ => require(!op.can_throw() || graph.point(value).is_some(), "what can throw needs its origin"),
        }
    }
}

fn check_types(graph: &Graph<'_>, value: Value) -> Verdict {
    use BinaryOp::{RotateRight, ShiftLeft, ShiftRight, ShiftRightUnsigned};
    let (ty, args) = (graph.ty(value), graph.args(value));
    let takes = |types: &[Type]| args.iter().map(|&arg| graph.ty(arg)).eq(types.iter().copied());
    let first = args.first().map_or(Type::Void, |&arg| graph.ty(arg));
    let fits = match graph.op(value) {
        Op::Phi => args.iter().all(|&arg| graph.ty(arg) == ty),
        Op::Binary(ShiftLeft | ShiftRight | ShiftRightUnsigned | RotateRight) => takes(&[ty, Type::I32]),
        Op::Binary(_) | Op::Checked(_) => takes(&[ty, ty]),
        Op::FusedMultiplyAdd => takes(&[ty, ty, ty]) && ty.is_float(),
        Op::Vector(op) => args.len() == op.arity(),
        Op::Extend(_) => takes(&[Type::I32]) && ty.is_integer(),
        Op::Truncate => takes(&[Type::I64]) && ty == Type::I32,
        Op::Convert(conversion) => takes(&[conversion.from.kind().into()]) && ty == conversion.to.kind().into(),
        Op::Compare(_) | Op::Check(..) | Op::Guard(..) | Op::Branch(_) => takes(&[first, first]),
        Op::Select(_) => takes(&[first, first, ty, ty]),
        Op::Load(access) => takes(&[Type::I64]) && ty == access.width.ty(),
        Op::Store(access) | Op::StoreRef(access) => takes(&[Type::I64, access.width.ty()]),
        Op::Copy { .. } | Op::AllocateArray { .. } => takes(&[Type::I64, Type::I64]),
        Op::Zero { .. } | Op::Localloc { .. } | Op::Allocate { .. } => takes(&[Type::I64]),
        Op::Switch(_) => takes(&[Type::I32]),
        Op::Return => args.len() == graph.result_locations.len(),
        _ => true,
    };
    require(fits, "the operands do not suit the operation")
}
