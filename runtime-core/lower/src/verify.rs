//! Checks the promises that register code makes to the tiers:
//!
//! - Control stays inside the code, and only an exception reaches a handler's entry.
//! - Operands have the kinds that their operations need, and no operation assigns a home's register.
//! - No path reads a register before writing it.
//! - Every cycle of jumps passes a loop head.
//! - A call that releases its frame is unprotected, and followed by the return of its result.

use crate::import::is_same_class;
use crate::{BinaryOp, Call, Code, Frame, Label, Liveness, Op, Reg, Target, UnaryOp, VectorOperator};
use cilica_base::{Arena, Fallible, Vec};
use cilica_types::{Kind, Storage, Typed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Violation {
    pub at: Label,
    pub rule: &'static str,
}

/// The first promise that `code` breaks.
pub fn verify<'a>(code: &Code, arena: &'a Arena<'a>) -> Fallible<Option<Violation>> {
    let labels = (0..code.ops.len() as u32).map(Label);
    if let Some(violation) = labels.clone().find_map(|at| Some(Violation { at, rule: broken_rule(code, at)? })) {
        return Ok(Some(violation));
    }
    let is_given = |register: Reg| usize::from(register.0) < code.signature.parameters.len() || is_home(code, register);
    if !Liveness::compute(code, arena)?.at_block(code, Label(0)).iter().all(is_given) {
        return Ok(Some(Violation { at: Label(0), rule: "a register is read before it is written" }));
    }
    Ok(unpolled_cycle(code, arena)?.map(|at| Violation { at, rule: "a cycle passes no loop head" }))
}

fn is_home(code: &Code, register: Reg) -> bool {
    code.homes.binary_search_by_key(&register, |home| home.register).is_ok()
}

fn broken_rule(code: &Code, at: Label) -> Option<&'static str> {
    let op = &code.ops[at.0 as usize];
    let is_entry = |label: Label| code.ops.get(label.0 as usize).map(|op| matches!(op, Op::Caught { .. }));
    if code.successors(at).any(|next| is_entry(next) != Some(false)) {
        Some("control leaves the code or enters a handler")
    } else if code.landing(at).is_some_and(|landing| is_entry(landing) != Some(true)) {
        Some("a handler does not start by taking its exception")
    } else if op.def().is_some_and(|to| is_home(code, to)) {
        Some("a home's register is assigned")
    } else if !has_right_kinds(code, op) {
        Some("an operand has the wrong kind")
    } else if let Op::Call(&Call { frame: Frame::Tail | Frame::Jmp, result, .. }) = *op {
        let is_returned = matches!(code.ops[at.0 as usize + 1], Op::Return { value } if value == result);
        (!is_returned || code.landing(at).is_some()).then_some("a tail call's frame is still needed")
    } else {
        None
    }
}

fn kind_of(typed: Typed) -> Kind {
    if let Storage::Scalar(scalar) = typed.storage { scalar.kind() } else { Kind::Ref }
}

fn has_right_kinds(code: &Code, op: &Op) -> bool {
    use Kind::{F32, F64, I32, I64, Ref};
    let actual = |register: Reg| code.registers[usize::from(register.0)];
    let are = |kind: Kind, registers: &[Reg]| registers.iter().all(|&register| is_same_class(actual(register), kind));
    let fits = |register: Option<Reg>, typed: Option<Typed>| {
        register.is_some() == typed.is_some() && typed.is_none_or(|typed| are(kind_of(typed), register.as_slice()))
    };
    match *op {
        Op::Const { to, bits } => bits >> 32 == 0 || !matches!(actual(to), I32 | F32),
        Op::Move { to, from } => are(actual(to), &[from]),
        Op::Unary { op: UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::PopCount, kind, to, value } => {
            are(kind, &[value]) && are(I32, &[to])
        }
        Op::Unary { op: UnaryOp::Reinterpret, kind, to, value } => {
            are(kind, &[value]) && matches!((kind, actual(to)), (I32, F32) | (F32, I32) | (I64, F64) | (F64, I64 | Ref))
        }
        Op::Unary { kind, to, value, .. } => are(kind, &[to, value]),
        Op::Binary { op, kind, to, left, right } => {
            use BinaryOp::{RotateRight, ShiftLeft, ShiftRight, ShiftRightUnsigned};
            let is_shift = matches!(op, ShiftLeft | ShiftRight | ShiftRightUnsigned | RotateRight);
            are(kind, &[to, left]) && are(if is_shift { I32 } else { kind }, &[right])
        }
        Op::FusedMultiplyAdd { kind, to, left, right, addend } => are(kind, &[to, left, right, addend]),
        Op::Vector { op, to, operands } => {
            let scalar = if matches!(op.operator, VectorOperator::ShiftLeft | VectorOperator::ShiftRight) {
                I32
            } else {
                op.lane.kind()
            };
            let fits = |(index, &operand)| are(if op.takes_vector(index) { Ref } else { scalar }, &[operand]);
            operands[..op.arity()].iter().enumerate().all(fits)
                && op.scalar_result().map_or(is_home(code, to), |scalar| are(scalar.kind(), &[to]))
        }
        Op::Compare { kind, to, left, right, .. } => are(kind, &[left, right]) && are(I32, &[to]),
        Op::Check { kind, left, right, .. } | Op::Branch { kind, left, right, .. } => are(kind, &[left, right]),
        Op::BranchZero { kind, value, .. } => are(kind, &[value]) && !matches!(kind, F32 | F64),
        Op::Switch { value, .. } => are(I32, &[value]),
        Op::Convert { conversion, to, value } => {
            are(conversion.from.kind(), &[value]) && are(conversion.to.kind(), &[to])
        }
        Op::AddScaled { to, base, index, index_type, .. } => are(Ref, &[to, base]) && are(index_type.kind(), &[index]),
        Op::ElementAddress { to, array, index, index_kind, .. } => are(Ref, &[to, array]) && are(index_kind, &[index]),
        Op::Load { to: value, address, access, .. } | Op::Store { address, value, access, .. } => {
            are(Ref, &[address]) && are(access.scalar.kind(), &[value])
        }
        Op::FillBytes { destination, value, size } => are(Ref, &[destination, size]) && are(I32, &[value]),
        Op::Atomic { scalar, to, address, value, expected, .. } => {
            are(Ref, &[address]) && are(scalar.kind(), &[to, value, expected])
        }
        Op::Length { to, object } => are(I32, &[to]) && are(Ref, &[object]),
        Op::Return { value } => fits(value, code.signature.result),
        Op::Call(&Call { target, signature, arguments, result, .. }) => {
            !matches!(target, Target::Indirect(pointer) if !are(I64, &[pointer]))
                && arguments.len() == signature.parameters.len()
                && arguments
                    .iter()
                    .zip(signature.parameters)
                    .all(|(&register, &typed)| fits(Some(register), Some(typed)))
                && fits(result, signature.result)
        }
        _ => {
            let mut are_all_words = true;
            op.for_each_use(|register| are_all_words &= are(Ref, &[register]));
            op.for_each_def(|register| are_all_words &= are(Ref, &[register]));
            are_all_words
        }
    }
}

/// Peels off the operations that nothing left leads to, with the edges out of loop heads cut. Any that remain are in or
/// after a cycle.
fn unpolled_cycle<'a>(code: &Code, arena: &'a Arena<'a>) -> Fallible<Option<Label>> {
    let successors =
        |at: Label| code.successors(at).filter(move |_| !matches!(code.ops[at.0 as usize], Op::LoopHead { .. }));
    let (labels, edges_in) = ((0..code.ops.len() as u32).map(Label), arena.filled(code.ops.len(), 0_u32)?);
    labels.clone().flat_map(successors).for_each(|next| edges_in[next.0 as usize] += 1);
    let mut free = Vec::collect(arena, labels.clone().filter(|at| edges_in[at.0 as usize] == 0))?;
    while let Some(at) = free.pop() {
        for next in successors(at) {
            edges_in[next.0 as usize] -= 1;
            free.extend((edges_in[next.0 as usize] == 0).then_some(next))?;
        }
    }
    Ok(labels.into_iter().find(|at| edges_in[at.0 as usize] != 0))
}
