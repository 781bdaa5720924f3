//! What each operation reads, writes and leads to.

use crate::{AtomicOp, BinaryOp, Code, Condition, Label, Op, Reg, Target};
use cilica_types::{Kind, Storage};

impl Op {
    /// Visits the registers that the operation reads.
    #[inline]
    pub fn for_each_use(&self, mut visit: impl FnMut(Reg)) {
        let mut all = |registers: &[Reg]| registers.iter().copied().for_each(&mut visit);
        match *self {
            Op::Const { .. }
            | Op::Symbol { .. }
            | Op::Fence(_)
            | Op::Statement
            | Op::New { .. }
            | Op::InitClass { .. }
            | Op::ThreadStatics { .. }
            | Op::LoopHead { .. }
            | Op::Jump { .. }
            | Op::Caught { .. }
            | Op::Fail(_) => {}
            Op::Move { from: only, .. }
            | Op::Unary { value: only, .. }
            | Op::Convert { value: only, .. }
            | Op::AddOffset { base: only, .. }
            | Op::Load { address: only, .. }
            | Op::Zero { destination: only, .. }
            | Op::Localloc { size: only, .. }
            | Op::KeepAlive { value: only }
            | Op::NullCheck { value: only }
            | Op::Length { object: only, .. }
            | Op::NewArray { length: only, .. }
            | Op::ClassOf { object: only, .. }
            | Op::TypeObjectOf { object: only, .. }
            | Op::IsInstance { object: only, .. }
            | Op::CheckCast { object: only, .. }
            | Op::Unbox { object: only, .. }
            | Op::FindMethod { object: only, .. }
            | Op::BranchZero { value: only, .. }
            | Op::Switch { value: only, .. }
            | Op::Throw { exception: only }
            | Op::Rethrow { exception: only } => all(&[only]),
            Op::Binary { left, right, .. }
            | Op::Compare { left, right, .. }
            | Op::Check { left, right, .. }
            | Op::Branch { left, right, .. } => all(&[left, right]),
            Op::FusedMultiplyAdd { left, right, addend, .. } => all(&[left, right, addend]),
            Op::Vector { op, to, operands } => {
                all(&operands[..op.arity()]);
                all(op.scalar_result().is_none().then_some(to).as_slice());
            }
            Op::AddScaled { base, index, .. } | Op::ElementAddress { array: base, index, .. } => all(&[base, index]),
            Op::Store { address, value, .. } | Op::CheckStore { array: address, value } => all(&[address, value]),
            Op::Copy { destination, source, .. } => all(&[destination, source]),
            Op::MoveBytes { destination, source, size } => all(&[destination, source, size]),
            Op::FillBytes { destination, value, size } => all(&[destination, value, size]),
            Op::Atomic { op: AtomicOp::CompareExchange, address, value, expected, .. } => {
                all(&[address, value, expected])
            }
            Op::Atomic { address, value, .. } => all(&[address, value]),
            Op::Resume { exception, declined } => all(&[exception, declined]),
            Op::Return { value } => all(value.as_slice()),
            Op::Call(call) => {
                if let Target::Indirect(method) = call.target {
                    all(&[method]);
                }
                all(call.arguments);
                all(call.result.filter(|_| self.def().is_none()).as_slice());
            }
        }
    }

    /// The register that the operation assigns. [`Op::Caught`] assigns a second one: see [`Op::for_each_def`].
    #[inline]
    pub fn def(&self) -> Option<Reg> {
        match *self {
            Op::Call(call) => {
                call.result.filter(|_| matches!(call.signature.result.map(|it| it.storage), Some(Storage::Scalar(_))))
            }
            Op::Caught { exception, .. } => Some(exception),
            mut op => op.destination().copied(),
        }
    }

    #[inline]
    pub fn for_each_def(&self, mut visit: impl FnMut(Reg)) {
        self.def().into_iter().for_each(&mut visit);
        if let Op::Caught { declined, .. } = *self {
            visit(declined);
        }
    }

    /// The `to` field.
    #[inline]
    pub(crate) fn destination(&mut self) -> Option<&mut Reg> {
        match self {
            Op::Const { to, .. }
            | Op::Symbol { to, .. }
            | Op::Move { to, .. }
            | Op::Unary { to, .. }
            | Op::Binary { to, .. }
            | Op::FusedMultiplyAdd { to, .. }
            | Op::Compare { to, .. }
            | Op::Convert { to, .. }
            | Op::AddOffset { to, .. }
            | Op::AddScaled { to, .. }
            | Op::Load { to, .. }
            | Op::Atomic { to, .. }
            | Op::Localloc { to, .. }
            | Op::Length { to, .. }
            | Op::ElementAddress { to, .. }
            | Op::New { to, .. }
            | Op::NewArray { to, .. }
            | Op::ClassOf { to, .. }
            | Op::TypeObjectOf { to, .. }
            | Op::IsInstance { to, .. }
            | Op::Unbox { to, .. }
            | Op::FindMethod { to, .. }
            | Op::ThreadStatics { to, .. } => Some(to),
            Op::Vector { op, to, .. } if op.scalar_result().is_some() => Some(to),
            _ => None,
        }
    }

    /// Whether control may go on at the operation's handler. A symbol or a poll never does.
    #[inline]
    pub fn can_throw(&self) -> bool {
        match *self {
            Op::Binary { op, kind, .. } => op.can_throw(kind),
            Op::Convert { conversion, .. } => conversion.checked,
            Op::Load { access, .. } | Op::Store { access, .. } => access.null_check,
            Op::NullCheck { .. }
            | Op::Check { .. }
            | Op::Length { .. }
            | Op::ElementAddress { .. }
            | Op::CheckStore { .. }
            | Op::New { .. }
            | Op::NewArray { .. }
            | Op::ClassOf { .. }
            | Op::TypeObjectOf { .. }
            | Op::IsInstance { .. }
            | Op::CheckCast { .. }
            | Op::Unbox { .. }
            | Op::FindMethod { .. }
            | Op::InitClass { .. }
            | Op::ThreadStatics { .. }
            | Op::Call(_)
            | Op::Throw { .. }
            | Op::Rethrow { .. }
            | Op::Resume { .. }
            | Op::Fail(_) => true,
            _ => false,
        }
    }

    /// Whether the next operation can follow this one.
    #[inline]
    pub fn falls_through(&self) -> bool {
        !matches!(
            self,
            Op::Return { .. }
                | Op::Jump { .. }
                | Op::Throw { .. }
                | Op::Rethrow { .. }
                | Op::Resume { .. }
                | Op::Fail(_)
        )
    }

    /// Where the operation can jump to.
    #[inline]
    pub fn targets(&self) -> &[Label] {
        match self {
            Op::Jump { target } | Op::Branch { target, .. } | Op::BranchZero { target, .. } => {
                core::slice::from_ref(target)
            }
            Op::Switch { targets, .. } => targets,
            _ => &[],
        }
    }
}

impl Code {
    /// Where control can go from an operation that does not throw: its targets, then the next operation.
    pub fn successors(&self, at: Label) -> impl Iterator<Item = Label> + use<> {
        let op: &'static Op = &self.ops[at.0 as usize];
        op.targets().iter().copied().chain(op.falls_through().then_some(Label(at.0 + 1)))
    }

    /// Where control goes if the operation throws, unless that is out of the method or it cannot throw.
    #[inline]
    pub fn landing(&self, at: Label) -> Option<Label> {
        let handler = self.position(at).handler.filter(|_| self.ops[at.0 as usize].can_throw())?;
        Some(self.handlers[handler.0 as usize].entry)
    }
}

impl BinaryOp {
    pub fn can_throw(self, kind: Kind) -> bool {
        use BinaryOp::*;
        match self {
            Divide | DivideUnsigned | Remainder | RemainderUnsigned => !matches!(kind, Kind::F32 | Kind::F64),
            AddChecked | SubtractChecked | MultiplyChecked => true,
            AddCheckedUnsigned | SubtractCheckedUnsigned | MultiplyCheckedUnsigned => true,
            _ => false,
        }
    }
}

impl Condition {
    /// The condition that holds exactly when this one does not.
    pub fn negated(self, kind: Kind) -> Self {
        use Condition::*;
        let (on_integers, on_floats) = match self {
            Equal => (NotEqual, NotEqual),
            NotEqual => (Equal, Equal),
            Less => (GreaterOrEqual, GreaterOrEqualUnsigned),
            LessOrEqual => (Greater, GreaterUnsigned),
            Greater => (LessOrEqual, LessOrEqualUnsigned),
            GreaterOrEqual => (Less, LessUnsigned),
            LessUnsigned => (GreaterOrEqualUnsigned, GreaterOrEqual),
            LessOrEqualUnsigned => (GreaterUnsigned, Greater),
            GreaterUnsigned => (LessOrEqualUnsigned, LessOrEqual),
            GreaterOrEqualUnsigned => (LessUnsigned, Less),
        };
        if matches!(kind, Kind::F32 | Kind::F64) { on_floats } else { on_integers }
    }

    /// The same condition, for exchanged operands.
    pub fn swapped(self) -> Self {
        use Condition::*;
        match self {
            Equal | NotEqual => self,
            Less => Greater,
            LessOrEqual => GreaterOrEqual,
            Greater => Less,
            GreaterOrEqual => LessOrEqual,
            LessUnsigned => GreaterUnsigned,
            LessOrEqualUnsigned => GreaterOrEqualUnsigned,
            GreaterUnsigned => LessUnsigned,
            GreaterOrEqualUnsigned => LessOrEqualUnsigned,
        }
    }
}
