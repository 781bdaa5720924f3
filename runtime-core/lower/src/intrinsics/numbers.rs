//! Arithmetic that the processor has an instruction for, and enums without their boxes.

use crate::import::{Importer, Pending, Test, Value, scalar_of};
use crate::stop::Lowered;
use crate::{BinaryOp, Condition, Conversion, Op, UnaryOp};
use cilica_types::{Kind, Method, Scalar, Storage, Typed};

fn number(typed: Typed) -> Option<Scalar> {
    match typed.storage {
        Storage::Scalar(scalar) if typed.ty.is_value_type() => Some(scalar),
        _ => None,
    }
}

/// The type of the first parameter, if it is a number and there are `count` parameters.
fn operand_type(method: Method, count: usize) -> Lowered<Option<Scalar>> {
    let parameters = method.signature()?.parameters;
    Ok(parameters.first().copied().filter(|_| parameters.len() == count).and_then(number))
}

fn result_type(method: Method) -> Lowered<Option<Scalar>> {
    Ok(method.signature()?.result.and_then(number))
}

/// Expands a method of `N` operands of one type, if `accepts` that type.
fn expand_with<const N: usize>(
    importer: &mut Importer<'_>,
    method: Method,
    accepts: fn(Scalar) -> bool,
    compute: impl FnOnce(&mut Importer<'_>, Scalar, [Value; N]) -> Lowered<Value>,
) -> Lowered<bool> {
    let mut operands = [Value::NULL; N];
    let Some(scalar) = pop_operands(importer, method, accepts, &mut operands)? else { return Ok(false) };
    let result = compute(importer, scalar, operands)?;
    importer.push(result).map(|()| true)
}

#[inline(never)]
fn pop_operands(
    importer: &mut Importer<'_>,
    method: Method,
    accepts: fn(Scalar) -> bool,
    operands: &mut [Value],
) -> Lowered<Option<Scalar>> {
    let Some(scalar) = operand_type(method, operands.len())?.filter(|&scalar| accepts(scalar)) else { return Ok(None) };
    for operand in operands.iter_mut().rev() {
        *operand = Value { kind: scalar.kind(), ..importer.pop_as(Storage::Scalar(scalar))? };
    }
    Ok(Some(scalar))
}

fn is_integer(scalar: Scalar) -> bool {
    !scalar.is_float()
}

fn is_wide_integer(scalar: Scalar) -> bool {
    is_integer(scalar) && scalar.size() >= 4
}

pub fn on_float(importer: &mut Importer<'_>, method: Method, op: UnaryOp) -> Lowered<bool> {
    expand_with(importer, method, Scalar::is_float, |it, _, [value]| it.unary(op, value))
}

pub fn on_floats(importer: &mut Importer<'_>, method: Method, op: BinaryOp) -> Lowered<bool> {
    expand_with(importer, method, Scalar::is_float, |it, _, [left, right]| it.binary(op, left, right))
}

pub fn on_integer(importer: &mut Importer<'_>, method: Method, op: UnaryOp) -> Lowered<bool> {
    expand_with(importer, method, is_wide_integer, |it, _, [value]| it.unary(op, value))
}

pub fn fused_multiply_add(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    expand_with(importer, method, Scalar::is_float, |it, scalar, [a, b, c]| {
        let (kind, left, right, addend) = (scalar.kind(), it.register(a)?, it.register(b)?, it.register(c)?);
        it.compute(kind, |to| Op::FusedMultiplyAdd { kind, to, left, right, addend })
    })
}

pub fn reciprocal(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    expand_with(importer, method, Scalar::is_float, |it, to, [value]| {
        let one = it.convert(Value::int(1), Conversion { from: Scalar::I32, to, checked: false })?;
        it.binary(BinaryOp::Divide, one, value)
    })
}

pub fn float_to_integer(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let Some(to) = result_type(method)? else { return Ok(false) };
    expand_with(importer, method, Scalar::is_float, |it, from, [value]| {
        it.convert(value, Conversion { from, to, checked: false })
    })
}

/// Structs, and sizes that differ, are left to the library's own code.
pub fn bit_cast(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let size = operand_type(method, 1)?.map(Scalar::size);
    let Some(to) = result_type(method)?.filter(|to| Some(to.size()) == size) else { return Ok(false) };
    expand_with(
        importer,
        method,
        |_| true,
        |it, from, [value]| match from.is_float() == to.is_float() {
            true => it.coerce(value, Storage::Scalar(to)),
            false => it.unary(UnaryOp::Reinterpret, value),
        },
    )
}

pub fn log2(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    expand_with(importer, method, is_wide_integer, |it, scalar, [value]| {
        let nonzero = it.binary(BinaryOp::Or, value, Value::constant(value.kind, 1))?;
        let zeros = it.unary(UnaryOp::LeadingZeros, nonzero)?;
        it.binary(BinaryOp::Xor, zeros, Value::int(scalar.size() as i32 * 8 - 1))
    })
}

pub fn rotate(importer: &mut Importer<'_>, method: Method, is_left: bool) -> Lowered<bool> {
    let Some(scalar) = operand_type(method, 2)?.filter(|&it| is_wide_integer(it)) else { return Ok(false) };
    let (amount, value) = (importer.pop_as(Storage::Scalar(Scalar::I32))?, importer.pop_as(Storage::Scalar(scalar))?);
    let amount = if is_left { importer.unary(UnaryOp::Negate, amount)? } else { amount };
    let rotated = importer.binary(BinaryOp::RotateRight, value, amount)?;
    importer.push(rotated).map(|()| true)
}

/// `BigMul(a, b, out low)`, which gives the upper half.
pub fn wide_multiply(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let Some(scalar) = operand_type(method, 3)?.filter(|scalar| scalar.kind() == Kind::I64) else { return Ok(false) };
    let (storage, out) = (Storage::Scalar(scalar), importer.pop_location()?);
    let (right, left) = (importer.pop_as(storage)?, importer.pop_as(storage)?);
    let low = importer.binary(BinaryOp::Multiply, left, right)?;
    importer.store(out, storage, low)?;
    let op = if scalar.is_signed() { BinaryOp::MultiplyHigh } else { BinaryOp::MultiplyHighUnsigned };
    let high = importer.binary(op, left, right)?;
    importer.push(high).map(|()| true)
}

pub fn has_flag(importer: &mut Importer<'_>, _: Method) -> Lowered<bool> {
    let (flag, value) = (importer.peek(0)?, importer.peek(1)?);
    let is_integer = matches!(flag.kind, Kind::I32 | Kind::I64);
    if !matches!(flag.pending, Pending::Box(ty) if ty.is_enum()) || flag.pending != value.pending || !is_integer {
        return Ok(false);
    }
    let [flag, value] = [flag, value].map(|boxed| Value { pending: Pending::None, ..boxed });
    let common = importer.binary(BinaryOp::And, value, flag)?;
    importer.replace(2, common)?;
    importer.push(flag)?;
    importer.compare(Condition::Equal).map(|()| true)
}

pub fn enum_equals(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    expand_with(importer, method, is_integer, |it, _, [a, b]| it.outcome(Test::Open(Condition::Equal, a, b)))
}

/// Gives what the underlying type's `CompareTo` does: for a small one, the difference.
pub fn enum_compare(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    expand_with(importer, method, is_integer, |it, scalar, [a, b]| {
        if scalar.size() < 4 {
            return it.binary(BinaryOp::Subtract, a, b);
        }
        let less = if scalar == scalar_of(a.kind, true) { Condition::Less } else { Condition::LessUnsigned };
        let (above, below) = (it.outcome(Test::Open(less, b, a))?, it.outcome(Test::Open(less, a, b))?);
        it.binary(BinaryOp::Subtract, above, below)
    })
}
