//! Comparisons, and the branches, checks and selections that they are fused with.

use super::{Selected, Selector, V, X, width_of};
use crate::Error;
use crate::machine::{Kind, Role, VReg};
use cilica_a64::Condition::{self as Flags, *};
use cilica_a64::inst::{self, AddSub, Logical, Select, Shift, Test};
use cilica_jit::ir::{Op, Type, Value};
use cilica_lower::{BinaryOp, Condition, UnaryOp};

const LONGEST_CHAIN: usize = 5;

/// A test, and the register that it reads unless it reads the flags.
type Tested = (Test, Option<VReg>);

/// The flags after comparing integers, and after comparing floats, where a NaN sets C and V.
fn flags_of(condition: Condition) -> (Flags, Flags) {
    match condition {
        Condition::Equal => (Eq, Eq),
        Condition::NotEqual => (Ne, Ne),
        Condition::Less => (Lt, Mi),
        Condition::LessOrEqual => (Le, Ls),
        Condition::Greater => (Gt, Gt),
        Condition::GreaterOrEqual => (Ge, Ge),
        Condition::LessUnsigned => (Lo, Lt),
        Condition::LessOrEqualUnsigned => (Ls, Le),
        Condition::GreaterUnsigned => (Hi, Hi),
        Condition::GreaterOrEqualUnsigned => (Hs, Hs),
    }
}

impl Selector<'_, '_> {
    /// The operands of a node's comparison of integers, with the one that folds best second.
    fn ordered(&self, node: Value, condition: Condition) -> (Flags, Value, Value) {
        let (left, right, flags) = (self.graph.arg(node, 0), self.graph.arg(node, 1), flags_of(condition).0);
        let (flags, left, right) =
            if self.folds_better(left, right) { (flags.swapped(), right, left) } else { (flags, left, right) };
        match (flags, self.integer(right)) {
            (Hi, Some(0)) => (Ne, left, right),
            (Ls, Some(0)) => (Eq, left, right),
            _ => (flags, left, right),
        }
    }

    /// Compares a node's first two arguments, and gives the flags under which the condition holds.
    fn set_flags(&mut self, node: Value, condition: Condition) -> Selected<Flags> {
        self.compare_operands(node, condition, true)
    }

    fn compare_operands(&mut self, node: Value, condition: Condition, may_chain: bool) -> Selected<Flags> {
        let (left, right) = (self.graph.arg(node, 0), self.graph.arg(node, 1));
        let width = width_of(self.graph.ty(left));
        if self.graph.ty(left).is_float() {
            let left = (self.register(left)?, 5);
            if self.graph.constant(right) == Some(0) {
                self.effect(inst::fcmp_zero(width, V), &[left])?;
            } else {
                let right = (self.register(right)?, 16);
                self.effect(inst::fcmp(width, V, V), &[left, right])?;
            }
            return Ok(flags_of(condition).1);
        }
        let (flags, left, right) = self.ordered(node, condition);
        match (flags, self.integer(right), self.folded(left, BinaryOp::And)) {
            (Eq | Ne, Some(0), _) if may_chain && self.is_foldable(left) && self.is_chain(left) => {
                return self.chain(left).map(|holds| if flags == Ne { holds } else { holds.inverted() });
            }
            (Eq | Ne, Some(0), Some((left, right))) => self.logical(Logical::Ands, width, VReg::ZERO, left, right)?,
            _ => self.add_sub(AddSub::Subs, width, VReg::ZERO, left, right)?,
        }
        Ok(flags)
    }

    /// The parts of an `And` or `Or` whose last term compares integers: the rest, that term, and whether it is an `And`.
    fn link(&self, value: Value) -> Option<(Value, Value, bool)> {
        let Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)) = self.graph.op(value) else { return None };
        let is_term =
            |term| matches!(self.graph.op(term), Op::Compare(_)) && self.graph.ty(self.graph.arg(term, 0)).is_integer();
        let (left, right) = (self.graph.arg(value, 0), self.graph.arg(value, 1));
        let (rest, term) = if is_term(right) { (left, right) } else { (right, left) };
        (is_term(term) && self.is_foldable(term) && self.is_foldable(rest)).then_some((rest, term, op == BinaryOp::And))
    }

    /// The value, then the rest of it without its last term, and so on.
    fn links(&self, value: Value) -> impl Iterator<Item = Value> {
        core::iter::successors(Some(value), |&value| Some(self.link(value)?.0)).take(LONGEST_CHAIN)
    }

    /// Whether the value is several comparisons, joined so that conditional compares can do them.
    pub(super) fn is_chain(&self, value: Value) -> bool {
        self.links(value).skip(1).last().is_some_and(|first| matches!(self.graph.op(first), Op::Compare(_)))
    }

    /// Gives the flags under which the chain is true.
    pub(super) fn chain(&mut self, value: Value) -> Selected<Flags> {
        let (mut links, count) = ([value; LONGEST_CHAIN], self.links(value).count());
        links.iter_mut().zip(self.links(value)).for_each(|(place, link)| *place = link);
        let condition_of =
            |this: &Self, node| if let Op::Compare(it) = this.graph.op(node) { it } else { unreachable!() };
        let mut holds = self.compare_operands(links[count - 1], condition_of(self, links[count - 1]), false)?;
        for &link in links[..count - 1].iter().rev() {
            let (_, term, is_and) = self.link(link).expect("it was followed");
            let (flags, left, right) = self.ordered(term, condition_of(self, term));
            let (goes_on, otherwise) = if is_and { (holds, flags.inverted()) } else { (holds.inverted(), flags) };
            let (width, otherwise, left) =
                (width_of(self.graph.ty(left)), otherwise.satisfying_flags(), (self.register(left)?, 5));
            if let Some(small @ -31..=31) = self.integer(right) {
                self.effect(inst::ccmp_immediate(width, X, small as i8, otherwise, goes_on), &[left])?;
            } else {
                let right = (self.register(right)?, 16);
                self.effect(inst::ccmp(width, X, X, otherwise, goes_on), &[left, right])?;
            }
            holds = flags;
        }
        Ok(holds)
    }

    /// A value with a mask of one bit, as the source of the bit and its number there.
    fn single_bit(&self, masked: Value) -> Option<(Value, u8)> {
        let (source, mask) = self.operands_of(masked, BinaryOp::And).filter(|_| self.is_local(masked))?;
        let width = width_of(self.graph.ty(masked));
        let bit = Some(self.integer(mask)? as u64 & width.mask()).filter(|mask| mask.is_power_of_two())?.ilog2() as u8;
        Some(match self.shifted(source) {
            Some((inner, Shift::Lsr | Shift::Asr, by)) if u32::from(bit + by) < width.bits() => (inner, bit + by),
            _ => (source, bit),
        })
    }

    fn test(&mut self, node: Value, condition: Condition) -> Selected<Tested> {
        let ty = self.graph.ty(self.graph.arg(node, 0));
        if ty.is_integer() {
            let ((flags, left, right), width) = (self.ordered(node, condition), width_of(ty));
            let direct = match (flags, self.integer(right)) {
                (Eq | Ne, Some(0)) if self.is_foldable(left) && self.is_chain(left) => None,
                (Eq | Ne, Some(0)) => match self.single_bit(left) {
                    Some((source, bit)) => Some((Test::BitClear(X, bit), source)),
                    None if self.folded(left, BinaryOp::And).is_some() => None,
                    None => Some((Test::Zero(width, X), left)),
                },
                (Ge | Lt, Some(0)) | (Gt | Le, Some(-1)) => Some((Test::BitClear(X, width.bits() as u8 - 1), left)),
                _ => None,
            };
            if let Some((test, source)) = direct {
                let test = if matches!(flags, Ne | Lt | Le) { test.inverted() } else { test };
                return Ok((test, Some(self.register(source)?)));
            }
        }
        Ok((Test::Flags(self.set_flags(node, condition)?), None))
    }

    pub(super) fn branch(&mut self, node: Value, condition: Condition) -> Selected {
        let (test, tested) = self.test(node, condition)?;
        tested.map_or(Ok(()), |vreg| self.operand(Role::Use, vreg))?;
        self.finish(Kind::Branch(test))
    }

    pub(super) fn exit_unless(&mut self, node: Value, condition: Condition) -> Selected {
        let (test, tested) = self.test(node, condition)?;
        self.exit_if(node, (test.inverted(), tested))
    }

    pub(super) fn exit_if(&mut self, node: Value, (test, tested): Tested) -> Selected {
        tested.map_or(Ok(()), |vreg| self.operand(Role::Use, vreg))?;
        self.state(node)?;
        self.finish(Kind::Exit(test, node))
    }

    pub(super) fn compare(&mut self, value: Value, condition: Condition) -> Selected {
        let flags = self.set_flags(value, condition)?;
        self.define(value, inst::cset(X, flags), &[])
    }

    /// A value as something that a selection does to its second operand. `None` stands for zero.
    fn altered(&self, value: Value) -> Option<(Select, Option<Value>)> {
        match self.graph.op(value) {
            Op::Const(1) => Some((Select::Csinc, None)),
            Op::Const(-1) => Some((Select::Csinv, None)),
            Op::Unary(UnaryOp::Negate) => Some((Select::Csneg, Some(self.folded_unary(value, UnaryOp::Negate)?))),
            Op::Unary(UnaryOp::Not) => Some((Select::Csinv, Some(self.folded_unary(value, UnaryOp::Not)?))),
            _ => {
                let (inner, one) = self.folded(value, BinaryOp::Add)?;
                (self.integer(one) == Some(1)).then_some((Select::Csinc, Some(inner)))
            }
        }
    }

    pub(super) fn choose(&mut self, value: Value, condition: Condition) -> Selected {
        let (ty, flags) = (self.graph.ty(value), self.set_flags(value, condition)?);
        let (holds, fails) = (self.graph.arg(value, 2), self.graph.arg(value, 3));
        if ty == Type::V128 {
            return Err(Error::Unsupported("selecting a vector by the flags"));
        } else if ty.is_float() {
            return self.define(value, inst::fcsel(width_of(ty), V, V, V, flags), &[holds, fails]);
        }
        let (flags, first, (op, second)) = match (self.altered(holds), self.altered(fails)) {
            (_, Some(second)) => (flags, holds, second),
            (Some(second), None) => (flags.inverted(), fails, second),
            (None, None) => (flags, holds, (Select::Csel, Some(fails))),
        };
        let sources = [self.register_or_zero(first)?, second.map_or(Ok(VReg::ZERO), |it| self.register_or_zero(it))?];
        let result = self.register(value)?;
        self.word(inst::select(op, width_of(ty), X, X, X, flags), result, &sources)
    }
}
