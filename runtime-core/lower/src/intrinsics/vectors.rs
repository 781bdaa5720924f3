//! `Vector64`, `Vector128` and `Vector`, and their generic types, which share their methods' names.
//!
//! The library writes the rest of them, and the wider vectors, in terms of these or lane by lane.

use super::acceleration;
use super::pointers;
use crate::VectorOperator::{self, *};
use crate::import::{Importer, Test, Value};
use crate::stop::Lowered;
use crate::{Condition, Op, Reg, VectorOp};
use cilica_types::{Definition, Kind, Layout, Method, Scalar, Storage, Ty, Typed};

pub fn is_vector_class(class: &Definition) -> bool {
    acceleration::is_vector_class(class.namespace, class.name)
}

fn outermost_class(method: Method) -> Option<&'static Definition> {
    core::iter::successors(method.owner.definition(), |class| class.enclosing).last()
}

/// Whether the caller is told that SSE2 and SSSE3 exist.
pub fn sees_sse(caller: Method) -> bool {
    caller.module.is_core_library() && outermost_class(caller).is_some_and(|class| acceleration::uses_sse(class.name))
}

/// What `IsHardwareAccelerated` of a class tells a caller.
pub fn is_accelerated(class: &Definition, caller: Method) -> bool {
    let is_portable = |user: &Definition| acceleration::sees_acceleration(user.namespace, user.name);
    is_vector_class(class)
        && (caller.module.packed.is_user()
            || caller.module.is_overlay()
            || outermost_class(caller).is_some_and(is_portable))
}

/// A vector type that has an operator's lanes.
#[derive(Clone, Copy)]
struct Shape {
    lane: Scalar,
    layout: &'static Layout,
}

fn shape_of(ty: Ty) -> Lowered<Option<Shape>> {
    let (Some(class), &[element]) = (ty.definition(), ty.arguments()) else { return Ok(None) };
    let is_number =
        element.is_primitive() && !element.definition().is_some_and(|it| matches!(it.name, "Boolean" | "Char"));
    if !is_vector_class(class) || !is_number {
        return Ok(None);
    }
    let (Storage::Scalar(mut lane), Storage::Struct(layout)) = (element.storage()?, ty.storage()?) else {
        return Ok(None);
    };
    if element.definition().is_some_and(|it| matches!(it.name, "UIntPtr" | "UInt64")) {
        lane = Scalar::U64;
    }
    Ok(Some(Shape { lane, layout }))
}

fn integer(size: u32, is_signed: bool) -> Scalar {
    use Scalar::*;
    (if is_signed { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] })[size.ilog2() as usize]
}

struct Expansion<'i, 'a> {
    importer: &'i mut Importer<'a>,
    parameters: &'static [Typed],
    shape: Shape,
}

pub fn expand(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let signature = method.signature()?;
    let mut types = signature.parameters.iter().chain(&signature.result).map(|typed| typed.ty).chain([method.owner]);
    let Some(shape) = types.find_map(|ty| shape_of(ty).transpose()).transpose()?.filter(|_| !signature.has_this) else {
        return Ok(false);
    };
    let result = signature.result.map(|typed| shape_of(typed.ty)).transpose()?.flatten();
    let mut expansion = Expansion { importer, parameters: signature.parameters, shape };
    let value = match method.name {
        "get_Count" | "get_ElementCount" => Some(Value::int((shape.layout.size / shape.lane.size()) as i32)),
        "get_IsSupported" => Some(Value::bit(true)),
        "Load" | "LoadUnsafe" => Some(expansion.load()?),
        "Store" | "StoreUnsafe" => return expansion.store(),
        "Create" => expansion.create()?,
        name if name.starts_with("As") => {
            let is_same = result.is_some_and(|it| it.layout.size == shape.layout.size) && expansion.takes_vectors(1)?;
            return Ok(is_same);
        }
        name => expansion.compute(name, result)?,
    };
    value.map_or(Ok(false), |value| importer.push(value).map(|()| true))
}

impl Expansion<'_, '_> {
    fn is_vector(&self, typed: Typed) -> Lowered<bool> {
        Ok(shape_of(typed.ty)?.is_some_and(|it| it.layout.size == self.shape.layout.size))
    }

    fn takes_vectors(&self, count: usize) -> Lowered<bool> {
        self.parameters.iter().try_fold(self.parameters.len() == count, |all, &typed| Ok(all && self.is_vector(typed)?))
    }

    fn operands<const N: usize>(&mut self) -> Lowered<[Value; N]> {
        let mut operands = [Value::NULL; N];
        for (operand, parameter) in operands.iter_mut().zip(self.parameters).rev() {
            *operand = self.importer.pop_as(parameter.storage)?;
        }
        Ok(operands)
    }

    /// Where the operator takes a vector, a number stands for a vector of itself.
    fn on(&mut self, lane: Scalar, operator: VectorOperator, values: &[Value]) -> Lowered<Value> {
        let (op, mut operands) = (VectorOp { operator, lane, is_half: self.shape.layout.size == 8 }, [Reg(0); 3]);
        for (index, (operand, &value)) in operands.iter_mut().zip(values).enumerate() {
            let value = if op.takes_vector(index) && value.layout().is_none() {
                self.on(lane, Splat, &[value])?
            } else {
                value
            };
            *operand = self.importer.register(value)?;
        }
        match op.scalar_result() {
            Some(scalar) => self.importer.compute(scalar.kind(), |to| Op::Vector { op, to, operands }),
            None => self.importer.compute_struct(self.shape.layout, |to| Op::Vector { op, to, operands }),
        }
    }

    fn apply(&mut self, operator: VectorOperator, values: &[Value]) -> Lowered<Value> {
        self.on(self.shape.lane, operator, values)
    }

    fn plain<const N: usize>(&mut self, lane: Scalar, operator: VectorOperator) -> Lowered<Value> {
        let operands = self.operands::<N>()?;
        self.on(lane, operator, &operands)
    }

    fn compute(&mut self, name: &str, result: Option<Shape>) -> Lowered<Option<Value>> {
        let (lane, is_whole) = (self.shape.lane, self.shape.layout.size == 16);
        let (is_float, is_long) = (lane.is_float(), lane.kind() == Kind::I64);
        let (signed, unsigned) = (integer(lane.size(), true), integer(lane.size(), false));
        for &parameter in self.parameters {
            let is_number = matches!(parameter.storage, Storage::Scalar(_)) && parameter.ty.is_primitive();
            if !is_number && !self.is_vector(parameter)? {
                return Ok(None);
            }
        }
        if name == "ShuffleNative" && is_whole && lane.size() == 1 && sees_sse(self.importer.method) {
            // Such a caller counts on an index being taken modulo 16, unless its top bit is set.
            let [vector, indices] = self.operands()?;
            let indices = self.on(Scalar::U8, And, &[indices, Value::int(0x8F)])?;
            return self.on(Scalar::U8, ShuffleBytes, &[vector, indices]).map(Some);
        }
        let name = name.trim_end_matches("Native");
        Ok(Some(match (name, self.parameters.len()) {
            ("op_Addition" | "Add", 2) => self.plain::<2>(lane, Add)?,
            ("op_Subtraction" | "Subtract", 2) => self.plain::<2>(lane, Subtract)?,
            ("op_Multiply" | "Multiply", 2) if !is_long => self.plain::<2>(lane, Multiply)?,
            ("op_Division" | "Divide", 2) if is_float => self.plain::<2>(lane, Divide)?,
            ("AddSaturate", 2) if !is_float => self.plain::<2>(lane, AddSaturating)?,
            ("SubtractSaturate", 2) if !is_float => self.plain::<2>(lane, SubtractSaturating)?,
            ("op_BitwiseAnd" | "BitwiseAnd", 2) => self.plain::<2>(lane, And)?,
            ("op_BitwiseOr" | "BitwiseOr", 2) => self.plain::<2>(lane, Or)?,
            ("op_ExclusiveOr" | "Xor", 2) => self.plain::<2>(lane, Xor)?,
            ("AndNot", 2) => self.plain::<2>(lane, AndNot)?,
            ("op_OnesComplement" | "OnesComplement", 1) => self.plain::<1>(lane, Not)?,
            ("op_UnaryNegation" | "Negate", 1) => self.plain::<1>(lane, Negate)?,
            ("Abs", 1) if is_float || lane.is_signed() => self.plain::<1>(lane, Abs)?,
            ("Abs", 1) => self.operands::<1>()?[0],
            ("Sqrt" | "SquareRoot", 1) if is_float => self.plain::<1>(lane, Sqrt)?,
            ("Floor", 1) if is_float => self.plain::<1>(lane, Floor)?,
            ("Ceiling", 1) if is_float => self.plain::<1>(lane, Ceiling)?,
            ("Truncate", 1) if is_float => self.plain::<1>(lane, Truncate)?,
            ("Round", 1) if is_float => self.plain::<1>(lane, RoundToEven)?,
            ("Min" | "Max", 2) if !is_long => self.plain::<2>(lane, if name == "Min" { Min } else { Max })?,
            ("Min" | "Max", 2) => {
                let [a, b] = self.operands()?;
                let is_greater = self.apply(Greater, &[a, b])?;
                self.apply(Select, &if name == "Min" { [is_greater, b, a] } else { [is_greater, a, b] })?
            }
            ("ConditionalSelect", 3) => self.plain::<3>(lane, Select)?,
            ("FusedMultiplyAdd" | "MultiplyAddEstimate", 3) if is_float => {
                let [left, right, addend] = self.operands()?;
                self.apply(FusedMultiplyAdd, &[addend, left, right])?
            }
            ("op_LeftShift" | "ShiftLeft", 2) if !self.takes_vectors(2)? => self.plain::<2>(unsigned, ShiftLeft)?,
            ("op_UnsignedRightShift" | "ShiftRightLogical", 2) => self.plain::<2>(unsigned, ShiftRight)?,
            ("op_RightShift" | "ShiftRightArithmetic", 2) => {
                self.plain::<2>(if is_float { signed } else { lane }, ShiftRight)?
            }
            ("ConvertToSingle" | "ConvertToDouble", 1) => self.plain::<1>(lane, ToFloat)?,
            ("ConvertToInt32" | "ConvertToInt64", 1) => self.plain::<1>(signed, FromFloat)?,
            ("ConvertToUInt32" | "ConvertToUInt64", 1) => self.plain::<1>(unsigned, FromFloat)?,
            ("WidenLower", 1) if is_whole && lane.size() < 8 => self.plain::<1>(lane, WidenLower)?,
            ("WidenUpper", 1) if is_whole && lane.size() < 8 => self.plain::<1>(lane, WidenUpper)?,
            ("Narrow", 2) if is_whole && result.is_some_and(|it| it.lane.size() * 2 == lane.size()) => {
                self.plain::<2>(lane, Narrow)?
            }
            ("Shuffle", 2) if is_whole => self.shuffle()?,
            ("Sum", 1) => self.plain::<1>(lane, Sum)?,
            ("ExtractMostSignificantBits", 1) => self.plain::<1>(signed, SignBits)?,
            ("op_Equality", 2) => return self.comparison("EqualsAll", false),
            ("op_Inequality", 2) => return self.comparison("EqualsAll", true),
            (_, 2) if self.takes_vectors(2)? => return self.comparison(name, false),
            _ => return Ok(None),
        }))
    }

    /// A comparison of lanes, or whether it holds of all or of any of them.
    fn comparison(&mut self, name: &str, is_negated: bool) -> Lowered<Option<Value>> {
        let (all, any) = (name.strip_suffix("All"), name.strip_suffix("Any"));
        let (operator, is_swapped) = match all.or(any).unwrap_or(name) {
            "Equals" => (Equal, false),
            "GreaterThan" => (Greater, false),
            "GreaterThanOrEqual" => (GreaterOrEqual, false),
            "LessThan" => (Greater, true),
            "LessThanOrEqual" => (GreaterOrEqual, true),
            _ => return Ok(None),
        };
        let [a, b] = self.operands()?;
        let operands = if is_swapped { [b, a] } else { [a, b] };
        let witnesses = match (all, any) {
            (None, None) => return self.apply(operator, &operands).map(Some),
            (None, Some(_)) => self.apply(operator, &operands)?,
            _ if operator == Equal && !self.shape.lane.is_float() => self.apply(Xor, &operands)?,
            _ => {
                let holds = self.apply(operator, &operands)?;
                self.apply(Not, &[holds])?
            }
        };
        let bits = self.apply(AnyBits, &[witnesses])?;
        let condition = if all.is_some() != is_negated { Condition::Equal } else { Condition::NotEqual };
        self.importer.outcome(Test::Open(condition, bits, Value::constant(Kind::I64, 0))).map(Some)
    }

    /// Turns the index of each lane into those of its bytes. One past the end stays past the end.
    fn shuffle(&mut self) -> Lowered<Value> {
        let [vector, mut indices] = self.operands()?;
        let (size, lane) = (self.shape.lane.size(), integer(self.shape.lane.size(), false));
        let number = |bits: u64| Value::constant(lane.kind(), bits & u64::MAX >> (64 - 8 * size));
        if size == 8 {
            let (is_second, is_first) =
                (self.on(lane, Equal, &[indices, number(1)])?, self.on(lane, Equal, &[indices, number(0)])?);
            indices = self.on(lane, Select, &[is_first, number(0x0706_0504_0302_0100), number(!0)])?;
            indices = self.on(lane, Select, &[is_second, number(0x0F0E_0D0C_0B0A_0908), indices])?;
        } else if size > 1 {
            indices = self.on(lane, Min, &[indices, number((16 / size).into())])?;
            indices = self.on(lane, Multiply, &[indices, number(u64::from(size) * 0x0101_0101)])?;
            indices = self.on(lane, Add, &[indices, number(0x0302_0100)])?;
        }
        self.on(Scalar::U8, ShuffleBytes, &[vector, indices])
    }

    fn create(&mut self) -> Lowered<Option<Value>> {
        let (lane, count) = (self.shape.lane, self.parameters.len());
        let takes_lanes = self.parameters.iter().all(|it| it.ty.is_primitive() && it.storage.size() == lane.size());
        if takes_lanes && count == 1 {
            return self.plain::<1>(lane, Splat).map(Some);
        } else if !takes_lanes || count as u32 * lane.size() != 16 {
            return Ok(None);
        }
        let mut values = [Value::NULL; 16];
        for value in values[..count].iter_mut().rev() {
            *value = self.importer.pop_as(Storage::Scalar(lane))?;
        }
        let bits = 8 * lane.size();
        let pack =
            |packed: u128, value: &Value| Some(packed << bits | u128::from(value.bits()? & u64::MAX >> (64 - bits)));
        let packed = values[..count].iter().try_rfold(0, pack);
        let halves =
            packed.map(|packed| [packed as u64, (packed >> 64) as u64].map(|half| Value::constant(Kind::I64, half)));
        let (lane, values) = halves.as_ref().map_or((lane, &values[..count]), |halves| (Scalar::U64, halves));
        let first = self.on(lane, Splat, &values[..1])?;
        values[1..]
            .iter()
            .zip(1..)
            .try_fold(first, |vector, (&value, at)| self.on(lane, Insert(at), &[vector, value]))
            .map(Some)
    }

    /// Adds the offset in elements to the pointer below it, if there are `count` parameters.
    fn advance_if(&mut self, count: usize) -> Lowered {
        if self.parameters.len() == count {
            let (offset, pointer) = (self.importer.pop_integer()?, pointers::pop_untyped(self.importer)?);
            let base = self.importer.register(pointer)?;
            let moved = self.importer.add_scaled(base, offset, Scalar::U64, self.shape.lane.size())?;
            return self.importer.push(Value::register(Kind::Ref, moved));
        }
        let pointer = pointers::pop_untyped(self.importer)?;
        self.importer.push(pointer)
    }

    fn load(&mut self) -> Lowered<Value> {
        self.advance_if(2)?;
        let location = self.importer.pop_location()?;
        self.importer.load(location, Storage::Struct(self.shape.layout))
    }

    fn store(&mut self) -> Lowered<bool> {
        self.advance_if(3)?;
        let storage = Storage::Struct(self.shape.layout);
        let (location, vector) = (self.importer.pop_location()?, self.importer.pop_as(storage)?);
        self.importer.store(location, storage, vector).map(|()| true)
    }
}
