//! One case for each operation of register code.

use super::Builder;
use crate::fold::Test;
use crate::ir::{Helper, Op, Type};
use cilica_base::Fallible;
use cilica_lower::{AtomicOp, BinaryOp, Condition, Op as Operation};
use cilica_types::{Kind, Scalar};

impl Builder<'_, '_> {
    pub(super) fn operation(&mut self, operation: &'static Operation) -> Fallible<()> {
        /// Reads the registers, and then does the work with their values under the same names.
        macro_rules! with {
            ($($register:ident),* => $work:expr) => {{
                $(let $register = self.get($register)?;)*
                $work
            }};
        }
        let kinds = self.current.code.registers;
        let ty = |register: cilica_lower::Reg| Type::from(kinds[usize::from(register.0)]);
        let (to, value) = match *operation {
            Operation::Const { to, bits } => (to, self.graph.number(ty(to), bits as i64)),
            Operation::Symbol { to, symbol: &symbol } => (to, self.symbol(symbol)),
            Operation::Move { to, from } => (to, self.get(from)),
            Operation::Unary { op, to, value, .. } => (to, with!(value => self.pure(Op::Unary(op), ty(to), &[value]))),
            Operation::Binary { op: BinaryOp::Add, to, left, right, .. } if kinds[usize::from(left.0)] == Kind::Ref => {
                (to, with!(left, right => self.add_scaled(left, right, Scalar::I64, 1, true)))
            }
            Operation::Binary { op, to, left, right, .. } => {
                (to, with!(left, right => self.arithmetic(op, left, right)))
            }
            Operation::FusedMultiplyAdd { to, left, right, addend, .. } => {
                (to, with!(left, right, addend => self.pure(Op::FusedMultiplyAdd, ty(to), &[left, right, addend])))
            }
            Operation::Compare { condition, to, left, right, .. } => {
                (to, with!(left, right => self.compare(Test::new(condition, left, right))))
            }
            Operation::Convert { conversion, to, value } => (to, with!(value => self.convert(conversion, value))),
            Operation::AddOffset { to, base, offset } => (to, with!(base => self.field_address(base, offset))),
            Operation::AddScaled { to, base, index, index_type, scale } => {
                let is_managed = kinds[usize::from(base.0)] == Kind::Ref;
                (to, with!(base, index => self.add_scaled(base, index, index_type, scale, is_managed)))
            }
            Operation::Load { to, address, offset, access } => {
                (to, with!(address => self.read(address, offset, access)))
            }
            Operation::Atomic { op, scalar, to, address, value, expected } => {
                let (count, expected) = if op == AtomicOp::CompareExchange { (3, expected) } else { (2, value) };
                let op = Op::Atomic(op, scalar);
                (to, with!(address, value, expected => self.effect(op, ty(to), &[address, value, expected][..count])))
            }
            Operation::Localloc { to, size, zeroed } => {
                let block = with!(size => self.effect(Op::Localloc { zeroed }, Type::I64, &[size]))?;
                self.mark(block, None)?;
                (to, Ok(block))
            }
            Operation::Length { to, object } => (to, with!(object => self.length(object))),
            Operation::ElementAddress { to, array, index, first, size, .. } => {
                (to, with!(array, index => self.element_address(array, index, first, size)))
            }
            Operation::New { to, ty } => (to, self.new_object(ty)),
            Operation::NewArray { to, ty, length } => (to, with!(length => self.new_array(ty, length))),
            Operation::ClassOf { to, object } => {
                (to, with!(object => self.null_check(object).and_then(|()| self.class_of(object))))
            }
            Operation::TypeObjectOf { to, object } => (to, with!(object => self.type_object_of(object))),
            Operation::Unbox { to, object, ty } => (to, with!(object => self.unbox(object, ty))),
            Operation::FindMethod { to, object, dispatch } => {
                (to, with!(object => self.null_check(object).and_then(|()| self.find_method(object, *dispatch))))
            }
            Operation::ThreadStatics { to, ty } => (to, self.thread_statics(ty)),

            Operation::Store { address, offset, value, access } => {
                return with!(address, value => self.write(address, offset, value, access));
            }
            Operation::Copy { destination, source, layout } => {
                return with!(destination, source => self.copy_struct(destination, source, layout));
            }
            Operation::Zero { destination, size } => return with!(destination => self.zero(destination, size)),
            Operation::MoveBytes { destination, source, size } => {
                return with!(destination, source, size => self.move_bytes(destination, source, size));
            }
            Operation::FillBytes { destination, value, size } => {
                return with!(destination, value, size => self.fill_bytes(destination, value, size));
            }
            Operation::Vector { op, to, operands } => return self.vector(op, to, operands),
            Operation::Fence(fence) => return self.effect(Op::Fence(fence), Type::Void, &[]).map(drop),
            Operation::Statement => return Ok(()),
            Operation::KeepAlive { value } => {
                return with!(value => self.effect(Op::KeepAlive, Type::Void, &[value]).map(drop));
            }
            Operation::NullCheck { value } => return with!(value => self.null_check(value)),
            Operation::Check { condition, left, right, fault, .. } => {
                return with!(left, right => self.check(Test::new(condition, left, right), fault));
            }
            Operation::CheckStore { array, value } => return with!(array, value => self.check_store(array, value)),
            Operation::IsInstance { to, object, test } => {
                return with!(object => self.is_instance(to, object, test));
            }
            Operation::CheckCast { object, ty } => return with!(object => self.check_cast(object, ty)),
            Operation::InitClass { ty } => return self.init_class(ty),

            Operation::Call(call) => return self.call(call),
            Operation::Return { value } => return self.ret(value),
            Operation::LoopHead { .. } if self.current.flow.loops_around(self.current.block).next().is_none() => {
                return Ok(());
            }
            Operation::LoopHead { .. } => return self.poll(Op::Poll),
            Operation::Jump { target } => return self.jump(target),
            Operation::Branch { condition, left, right, target, count, .. } => {
                return with!(left, right => self.branch(Test::new(condition, left, right), target, count));
            }
            Operation::BranchZero { when_zero, value, target, count, .. } => {
                let test = with!(value => self.against(value, if when_zero { Condition::Equal } else { Condition::NotEqual }, 0))?;
                return self.branch(test, target, count);
            }
            Operation::Switch { value, targets } => return with!(value => self.switch(value, targets)),
            Operation::Throw { exception } => {
                return with!(exception => self.call_helper(Helper::Throw, Type::Void, &[exception]).map(drop));
            }
            Operation::Rethrow { exception } => {
                return with!(exception => self.call_helper(Helper::Rethrow, Type::Void, &[exception]).map(drop));
            }
            Operation::Caught { exception, declined } => return self.caught([exception, declined]),
            Operation::Resume { exception, declined } => {
                return with!(exception, declined => self.resume_exception([exception, declined]));
            }
            Operation::Fail(error) => return self.fail(error),
        };
        self.set(to, value?);
        Ok(())
    }
}
