//! What each CIL instruction becomes.

use super::arithmetic::scalar_of_primitive;
use super::{Flow, Importer, Value};
use crate::stop::{Lowered, require};
use crate::{BinaryOp, Condition, Op, UnaryOp};
use cilica_metadata::cil::{Instruction, Opcode};
use cilica_types::{Fault, Kind, LoadError, Storage};

impl Importer<'_> {
    /// Reads the next instruction, and notes its prefixes.
    #[inline]
    pub(super) fn read_instruction(&mut self) -> Lowered<Instruction> {
        loop {
            let instruction = Instruction::decode(self.code, self.next)?;
            self.next = instruction.next;
            match instruction.opcode {
                Opcode::Constrained => self.prefixes.constrained = Some(instruction.token()),
                Opcode::Readonly => self.prefixes.is_readonly = true,
                Opcode::Tail => self.prefixes.is_tail = true,
                Opcode::Volatile => self.prefixes.is_volatile = true,
                Opcode::Unaligned => self.prefixes.is_unaligned = true,
                // A check that may be skipped may also be made.
                Opcode::No => {}
                _ => return Ok(instruction),
            }
            require!(self.next < self.block_end, "a prefix is parted from its instruction");
        }
    }

    #[inline]
    pub(super) fn instruction(&mut self, instruction: Instruction) -> Lowered<Flow> {
        use Opcode::*;
        let Instruction { opcode, operand, .. } = instruction;
        let is_call = matches!(opcode, Call | Callvirt | Calli);
        require!(is_call || !self.prefixes.is_tail, "tail. is not followed by a call");
        match opcode {
            Brfalse | Brtrue => {
                let value = self.pop_pending()?;
                let test = self.zero_test(value, opcode == Brfalse)?;
                self.branch(test, operand)
            }
            Beq => self.compare_and_branch(Condition::Equal, true, operand),
            Bge => self.compare_and_branch(Condition::GreaterOrEqual, true, operand),
            Bgt => self.compare_and_branch(Condition::Greater, true, operand),
            Ble => self.compare_and_branch(Condition::LessOrEqual, true, operand),
            Blt => self.compare_and_branch(Condition::Less, true, operand),
            BneUn => self.compare_and_branch(Condition::NotEqual, false, operand),
            BgeUn => self.compare_and_branch(Condition::GreaterOrEqualUnsigned, false, operand),
            BgtUn => self.compare_and_branch(Condition::GreaterUnsigned, false, operand),
            BleUn => self.compare_and_branch(Condition::LessOrEqualUnsigned, false, operand),
            BltUn => self.compare_and_branch(Condition::LessUnsigned, false, operand),
            Switch => self.switch(instruction),
            Call | Callvirt => self.call_instruction(instruction.token(), opcode == Callvirt),
            Calli => self.call_indirect(instruction.token()),
            Br => self.jump(operand).map(|()| Flow::Ends),
            Jmp => self.jump_to_method(instruction.token()).map(|()| Flow::Ends),
            Ret => self.return_from_method().map(|()| Flow::Ends),
            Leave => self.leave(operand).map(|()| Flow::Ends),
            Endfinally => self.end_cleanup().map(|()| Flow::Ends),
            Endfilter => self.end_filter().map(|()| Flow::Ends),
            Rethrow => self.rethrow().map(|()| Flow::Ends),
            Throw => {
                let value = self.pop_object()?;
                let exception = self.register(value)?;
                self.emit(Op::Throw { exception }).map(|()| Flow::Ends)
            }
            _ => self.straight_instruction(instruction).map(|()| Flow::Continues),
        }
    }

    fn compare_and_branch(&mut self, condition: Condition, is_signed: bool, target: i64) -> Lowered<Flow> {
        let test = self.pop_test(condition, is_signed)?;
        self.branch(test, target)
    }

    /// An instruction that the next one always follows.
    #[inline]
    fn straight_instruction(&mut self, instruction: Instruction) -> Lowered {
        use Opcode::*;
        let (Instruction { opcode, operand, .. }, token) = (instruction, instruction.token());
        let named = || Storage::Scalar(scalar_of_primitive(instruction.primitive()));
        match opcode {
            Nop => Ok(()),
            Ldarg => self.load_variable(self.parameter(operand)?),
            Ldarga => self.load_variable_address(self.parameter(operand)?),
            Starg => self.store_variable(self.parameter(operand)?),
            Ldloc => self.load_variable(self.local(operand)?),
            Ldloca => self.load_variable_address(self.local(operand)?),
            Stloc => self.store_variable(self.local(operand)?),

            Ldnull => self.push(Value::NULL),
            LdcI4 => self.push(Value::int(operand as i32)),
            LdcI8 => self.push(Value::constant(Kind::I64, operand as u64)),
            LdcR4 => self.push(Value::constant(Kind::F32, (operand as u32).into())),
            LdcR8 => self.push(Value::constant(Kind::F64, operand as u64)),
            Ldstr => self.load_string(token),
            Ldtoken => self.load_token(token),
            Sizeof => self.push(Value::int(self.resolve_type(token)?.storage()?.size() as i32)),
            Dup => self.duplicate(),
            Pop => self.discard(1),

            Newobj => self.new_object(token),
            Ldftn => self.load_function(token),
            Ldvirtftn => self.load_virtual_function(token),

            Ceq => self.compare(Condition::Equal),
            Cgt => self.compare(Condition::Greater),
            CgtUn => self.compare(Condition::GreaterUnsigned),
            Clt => self.compare(Condition::Less),
            CltUn => self.compare(Condition::LessUnsigned),
            Add => self.binary_instruction(BinaryOp::Add),
            Sub => self.binary_instruction(BinaryOp::Subtract),
            Mul => self.binary_instruction(BinaryOp::Multiply),
            Div => self.binary_instruction(BinaryOp::Divide),
            DivUn => self.binary_instruction(BinaryOp::DivideUnsigned),
            Rem => self.binary_instruction(BinaryOp::Remainder),
            RemUn => self.binary_instruction(BinaryOp::RemainderUnsigned),
            And => self.binary_instruction(BinaryOp::And),
            Or => self.binary_instruction(BinaryOp::Or),
            Xor => self.binary_instruction(BinaryOp::Xor),
            Shl => self.binary_instruction(BinaryOp::ShiftLeft),
            Shr => self.binary_instruction(BinaryOp::ShiftRight),
            ShrUn => self.binary_instruction(BinaryOp::ShiftRightUnsigned),
            AddOvf => self.binary_instruction(BinaryOp::AddChecked),
            AddOvfUn => self.binary_instruction(BinaryOp::AddCheckedUnsigned),
            SubOvf => self.binary_instruction(BinaryOp::SubtractChecked),
            SubOvfUn => self.binary_instruction(BinaryOp::SubtractCheckedUnsigned),
            MulOvf => self.binary_instruction(BinaryOp::MultiplyChecked),
            MulOvfUn => self.binary_instruction(BinaryOp::MultiplyCheckedUnsigned),
            Neg => self.unary_instruction(UnaryOp::Negate),
            Not => self.unary_instruction(UnaryOp::Not),
            Ckfinite => self.check_finite(),
            Conv | ConvOvf | ConvOvfUn => {
                self.convert_instruction(instruction.primitive(), opcode != Conv, opcode == ConvOvfUn)
            }
            ConvRUn => self.convert_unsigned_to_float(),

            Ldind => self.load_indirect(named(), None),
            Stind => self.store_indirect(named()),
            Ldobj => self.resolve_type(token).and_then(|ty| self.load_indirect(ty.storage()?, Some(ty))),
            Stobj => self.store_indirect(self.resolve_type(token)?.storage()?),
            Cpobj => {
                let storage = self.resolve_type(token)?.storage()?;
                self.load_indirect(storage, None).and_then(|()| self.store_indirect(storage))
            }
            Initobj => self.zero_indirect(self.resolve_type(token)?.storage()?),
            Cpblk => self.copy_block(),
            Initblk => self.fill_block(),
            Localloc => self.allocate_locally(),
            Ldfld | Ldsfld => self.load_field(self.resolve_field(token)?, opcode == Ldfld),
            Ldflda | Ldsflda => self.load_field_address(self.resolve_field(token)?, opcode == Ldflda),
            Stfld | Stsfld => self.store_field(self.resolve_field(token)?, opcode == Stfld),

            Castclass => self.cast(self.resolve_type(token)?),
            Isinst => self.test_instance(self.resolve_type(token)?),
            Box => self.box_value(self.resolve_type(token)?),
            Unbox => self.unbox_address(self.resolve_type(token)?),
            UnboxAny => self.unbox_value(self.resolve_type(token)?),

            Newarr => self.new_vector(self.resolve_type(token)?),
            Ldlen => self.load_length(),
            Ldelema => self.load_element_address(self.resolve_type(token)?),
            Ldelem => self.load_element(named()),
            Stelem => self.store_element(named()),
            LdelemAny => self.load_element(self.resolve_type(token)?.storage()?),
            StelemAny => self.store_element(self.resolve_type(token)?.storage()?),

            Mkrefany => self.make_typed_reference(self.resolve_type(token)?),
            Refanyval => self.typed_reference_target(self.resolve_type(token)?),
            Refanytype => self.typed_reference_type(),
            Arglist => {
                Err(LoadError::Described(Fault::PlatformNotSupported, &"Vararg calling convention not supported.")
                    .into())
            }
            _ => unreachable!("the opcode is a prefix or transfers control"),
        }
    }

    fn duplicate(&mut self) -> Lowered {
        let value = self.pop()?;
        self.push(value)?;
        self.push(value)
    }
}
