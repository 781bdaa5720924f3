//! Operands whose work an instruction can do itself.

use super::{Selector, width_of};
use cilica_a64::inst::{Extend, Shift};
use cilica_base::Entity;
use cilica_jit::ir::{Op, Type, Value};
use cilica_lower::{BinaryOp, UnaryOp};
use cilica_types::Scalar;

pub(super) fn shift_of(op: BinaryOp) -> Option<Shift> {
    match op {
        BinaryOp::ShiftLeft => Some(Shift::Lsl),
        BinaryOp::ShiftRightUnsigned => Some(Shift::Lsr),
        BinaryOp::ShiftRight => Some(Shift::Asr),
        BinaryOp::RotateRight => Some(Shift::Ror),
        _ => None,
    }
}

impl Selector<'_, '_> {
    /// Whether computing the value here would not pull it into a loop.
    pub(super) fn is_local(&self, value: Value) -> bool {
        self.facts[value.index()].loop_tag == self.loop_tag(self.block)
    }

    /// Whether folding the value into its user makes it go away.
    pub(super) fn is_foldable(&self, value: Value) -> bool {
        self.facts[value.index()].uses == 1 && self.is_local(value)
    }

    pub(super) fn operands_of(&self, value: Value, op: BinaryOp) -> Option<(Value, Value)> {
        (self.graph.op(value) == Op::Binary(op)).then(|| (self.graph.arg(value, 0), self.graph.arg(value, 1)))
    }

    pub(super) fn folded(&self, value: Value, op: BinaryOp) -> Option<(Value, Value)> {
        self.operands_of(value, op).filter(|_| self.is_foldable(value))
    }

    pub(super) fn folded_unary(&self, value: Value, op: UnaryOp) -> Option<Value> {
        (self.graph.op(value) == Op::Unary(op) && self.is_foldable(value)).then(|| self.graph.arg(value, 0))
    }

    /// A shift by a constant. The small ones that scale an index are shared by design, and fold into every user.
    pub(super) fn shifted(&self, value: Value) -> Option<(Value, Shift, u8)> {
        let Op::Binary(op) = self.graph.op(value) else { return None };
        let shift = shift_of(op)?;
        let amount = self.integer(self.graph.arg(value, 1))? as u8 % width_of(self.graph.ty(value)).bits() as u8;
        let scales = shift == Shift::Lsl && amount <= 4 && self.is_local(value);
        (scales || self.is_foldable(value)).then(|| (self.graph.arg(value, 0), shift, amount))
    }

    /// An extension that would otherwise take an instruction.
    pub(super) fn extended(&self, value: Value) -> Option<(Value, Extend)> {
        let Op::Extend(from) = self.graph.op(value) else { return None };
        let extend = match from {
            _ if self.original(value) != value || !self.is_local(value) => return None,
            Scalar::U8 => Extend::Uxtb,
            Scalar::U16 => Extend::Uxth,
            Scalar::U32 => Extend::Uxtw,
            Scalar::I8 => Extend::Sxtb,
            Scalar::I16 => Extend::Sxth,
            Scalar::I32 => Extend::Sxtw,
            _ => return None,
        };
        Some((self.graph.arg(value, 0), extend))
    }

    /// An extension, then perhaps a small shift to the left.
    pub(super) fn extended_and_scaled(&self, value: Value) -> Option<(Value, Extend, u8)> {
        let (inner, amount) = match self.shifted(value) {
            Some((inner, Shift::Lsl, amount @ ..=4)) => (inner, amount),
            _ => (value, 0),
        };
        self.extended(inner).map(|(source, extend)| (source, extend, amount))
    }

    /// Whether the code selected for an `I32` ends by writing a W register.
    pub(super) fn clears_upper_half(&self, value: Value) -> bool {
        self.graph.ty(value) == Type::I32
            && matches!(
                self.graph.op(value),
                Op::Binary(_)
                    | Op::Unary(_)
                    | Op::Load(_)
                    | Op::Compare(_)
                    | Op::Select(_)
                    | Op::Extend(Scalar::U8 | Scalar::U16 | Scalar::I8 | Scalar::I16)
            )
    }
}
