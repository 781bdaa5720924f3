//! Register code as text, for `lower.dump` and for tests.

use crate::{Access, Call, Clause, Code, Frame, Op, Place, Reg, Symbol, Target};
use core::fmt::{self, Display, Formatter, Write};

impl Display for Reg {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

impl Display for Code {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.method)?;
        write!(f, "  registers")?;
        for (number, kind) in (0..).zip(self.registers) {
            match self.homes.binary_search_by_key(&Reg(number), |home| home.register) {
                Ok(home) => write!(f, " r{number}:home[{}]", self.homes[home].size)?,
                Err(_) => write!(f, " r{number}:{kind:?}")?,
            }
        }
        self.environment.map_or(Ok(()), |register| write!(f, "\n  environment {register}"))?;
        for (number, handler) in self.handlers.iter().enumerate() {
            match handler.clause {
                Clause::Catch(ty) => write!(f, "\n  h{number} catches {ty} at {}", handler.entry)?,
                Clause::Filter(_) => write!(f, "\n  h{number} filters at {}", handler.entry)?,
                Clause::Cleanup => write!(f, "\n  h{number} cleans up at {}", handler.entry)?,
            }
            handler.next.map_or(Ok(()), |next| write!(f, ", then {next}"))?;
        }
        for (index, (op, position)) in self.ops.iter().zip(self.positions()).enumerate() {
            write!(f, "\n{index:5}  IL_{:04x}  {op}", position.il_offset)?;
            position.handler.filter(|_| op.can_throw()).map_or(Ok(()), |handler| write!(f, " else {handler}"))?;
        }
        f.write_char('\n')
    }
}

impl Display for Symbol {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::String(literal) => {
                let mut text =
                    char::decode_utf16(literal.text.units()).map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER));
                f.write_char('"')?;
                text.try_for_each(|character| character.escape_debug().fmt(f))?;
                f.write_char('"')
            }
            Self::TypeObject(ty) => write!(f, "typeof {ty}"),
            Self::Statics(ty) => write!(f, "statics of {ty}"),
            Self::Type(ty) => write!(f, "type {ty}"),
            Self::Class(ty) => write!(f, "class {ty}"),
            Self::Method(method) => write!(f, "method {method}"),
            Self::Field(field) => write!(f, "field {field}"),
            Self::Data(field) => write!(f, "data of {field}"),
        }
    }
}

/// A `?` marks an address that is checked for null.
struct Memory(Reg, u32, Access);

impl Display for Memory {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(base, offset, Access { scalar, place, null_check, volatile }) = *self;
        let (prefix, mark) = (if volatile { "volatile " } else { "" }, if null_check { "?" } else { "" });
        write!(f, "{prefix}{scalar:?}[{base}{mark} + {offset}]")?;
        if place == Place::Unknown { Ok(()) } else { write!(f, " {place:?}") }
    }
}

impl Display for Call {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self.frame {
            Frame::Keep => "call",
            Frame::Tail => "tail call",
            Frame::Jmp => "jmp",
        })?;
        match self.target {
            Target::Direct(method) => write!(f, " {method}"),
            Target::Virtual(dispatch) => write!(f, " virtual {}", dispatch.method),
            Target::Indirect(pointer) => write!(f, " {pointer}"),
        }?;
        write!(f, " {:?}", self.arguments)
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.def().map_or(Ok(()), |to| write!(f, "{to} = "))?;
        match *self {
            Op::Const { bits, .. } if bits < 0x1_0000 => write!(f, "{bits}"),
            Op::Const { bits, .. } => write!(f, "{bits:#x}"),
            Op::Symbol { symbol, .. } => symbol.fmt(f),
            Op::Move { from, .. } => from.fmt(f),
            Op::Unary { op, value, .. } => write!(f, "{op:?} {value}"),
            Op::Binary { op, left, right, .. } => write!(f, "{left} {op:?} {right}"),
            Op::FusedMultiplyAdd { left, right, addend, .. } => write!(f, "fused {left} * {right} + {addend}"),
            Op::Compare { condition, left, right, .. } => write!(f, "{left} {condition:?} {right}"),
            Op::Convert { conversion, value, .. } => {
                let checked = if conversion.checked { " checked" } else { "" };
                write!(f, "{value} from {:?} to {:?}{checked}", conversion.from, conversion.to)
            }
            Op::AddOffset { base, offset, .. } => write!(f, "{base} + {offset}"),
            Op::AddScaled { base, index, index_type, scale, .. } => {
                write!(f, "{base} + {index_type:?} {index} * {scale}")
            }
            Op::Load { address, offset, access, .. } => Memory(address, offset, access).fmt(f),
            Op::Store { address, offset, value, access } => write!(f, "{} = {value}", Memory(address, offset, access)),
            Op::Copy { destination, source, layout } => {
                write!(f, "copy {} bytes from {source} to {destination}", layout.size)
            }
            Op::Vector { op, to, operands } => {
                write!(f, "{:?} {}x{:?} {:?}", op.operator, op.lanes(), op.lane, &operands[..op.arity()])?;
                op.scalar_result().map_or_else(|| write!(f, " into {to:?}"), |_| Ok(()))
            }
            Op::Zero { destination, size } => write!(f, "zero {size} bytes at {destination}"),
            Op::MoveBytes { destination, source, size } => {
                write!(f, "move {size} bytes from {source} to {destination}")
            }
            Op::FillBytes { destination, value, size } => write!(f, "fill {size} bytes at {destination} with {value}"),
            Op::Atomic { op, scalar, address, value, expected, .. } => {
                write!(f, "atomic {op:?} {scalar:?}[{address}] with {value}")?;
                if op == crate::AtomicOp::CompareExchange { write!(f, " if {expected}") } else { Ok(()) }
            }
            Op::Fence(fence) => write!(f, "fence {fence:?}"),
            Op::Localloc { size, zeroed, .. } => write!(f, "localloc {size}{}", if zeroed { " zeroed" } else { "" }),
            Op::Statement => f.write_str("statement"),
            Op::KeepAlive { value } => write!(f, "keep {value} alive"),
            Op::NullCheck { value } => write!(f, "check {value} is not null"),
            Op::Check { condition, left, right, fault, .. } => {
                write!(f, "check {left} {condition:?} {right} or {fault:?}")
            }
            Op::Length { object, .. } => write!(f, "length of {object}"),
            Op::ElementAddress { array, index, size, .. } => write!(f, "element {index} of {array}, {size} bytes"),
            Op::CheckStore { array, value } => write!(f, "check {value} fits in {array}"),
            Op::New { ty, .. } => write!(f, "new {ty}"),
            Op::NewArray { ty, length, .. } => write!(f, "new {ty} of length {length}"),
            Op::ClassOf { object, .. } => write!(f, "class of {object}"),
            Op::TypeObjectOf { object, .. } => write!(f, "type object of {object}"),
            Op::IsInstance { object, test, .. } => write!(f, "{object} as {}", test.ty),
            Op::CheckCast { object, ty } => write!(f, "check {object} is {ty}"),
            Op::Unbox { object, ty, .. } => write!(f, "unbox {object} as {ty}"),
            Op::FindMethod { object, dispatch, .. } => write!(f, "find {} in {object}", dispatch.method),
            Op::InitClass { ty } => write!(f, "initialize {ty}"),
            Op::ThreadStatics { ty, .. } => write!(f, "thread statics of {ty}"),
            Op::Call(call) => match call.result.filter(|_| self.def().is_none()) {
                Some(home) => write!(f, "{call} into {home}"),
                None => call.fmt(f),
            },
            Op::Return { value: Some(value) } => write!(f, "return {value}"),
            Op::Return { value: None } => f.write_str("return"),
            Op::LoopHead { .. } => f.write_str("loop head"),
            Op::Jump { target } => write!(f, "jump {target}"),
            Op::Branch { condition, left, right, target, .. } => {
                write!(f, "if {left} {condition:?} {right} jump {target}")
            }
            Op::BranchZero { when_zero, value, target, .. } => {
                write!(f, "if {value} is {} jump {target}", if when_zero { "zero" } else { "not zero" })
            }
            Op::Switch { value, targets } => write!(f, "switch {value} {targets:?}"),
            Op::Throw { exception } => write!(f, "throw {exception}"),
            Op::Rethrow { exception } => write!(f, "rethrow {exception}"),
            Op::Caught { declined, .. } => write!(f, "caught, {declined} = declined"),
            Op::Resume { exception, declined } => write!(f, "resume {exception}, {declined}"),
            Op::Fail(error) => write!(f, "fail {:?}: {error}", error.fault()),
        }
    }
}
