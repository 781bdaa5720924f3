//! `Interlocked` and `Volatile`.

use crate::import::{Fact, Importer, Value};
use crate::stop::Lowered;
use crate::{AtomicOp, BinaryOp, Op, evaluate};
use cilica_types::{Form, Method, Scalar, Storage, Ty};

/// The type that the first parameter refers to, if one register holds it.
fn target(method: Method) -> Lowered<Option<(Ty, Scalar)>> {
    let Some(Form::ByRef(ty)) = method.signature()?.parameters.first().map(|it| it.ty.form) else { return Ok(None) };
    Ok(if let Storage::Scalar(scalar) = ty.storage()? { Some((ty, scalar)) } else { None })
}

/// Gives the old value. The library's own code turns floats into integers, and refuses structs.
pub fn update(importer: &mut Importer<'_>, method: Method, op: AtomicOp) -> Lowered<bool> {
    let Some((ty, scalar)) = target(method)?.filter(|(_, scalar)| !scalar.is_float()) else { return Ok(false) };
    let mut operand = || importer.pop_as(Storage::Scalar(scalar)).and_then(|value| importer.register(value));
    let expected = operand()?;
    let value = if op == AtomicOp::CompareExchange { operand()? } else { expected };
    let address = importer.pop_location().and_then(|location| importer.checked_register(location))?;
    importer.before_memory_write()?;
    let old = importer.compute(scalar.kind(), |to| Op::Atomic { op, scalar, to, address, value, expected })?;
    importer.push(old.with(Fact::of(ty, scalar))).map(|()| true)
}

/// Gives the new value. Without a fixed `step`, the amount is an argument.
pub fn add(importer: &mut Importer<'_>, method: Method, step: Option<i64>) -> Lowered<bool> {
    let Some((_, scalar)) = target(method)? else { return Ok(false) };
    let amount = match step {
        Some(step) => Value::constant(scalar.kind(), evaluate::normalize(scalar, step as u64)),
        None => importer.pop_as(Storage::Scalar(scalar))?,
    };
    importer.push(amount)?;
    update(importer, method, AtomicOp::Add)?;
    let new = importer.pop().and_then(|old| importer.binary(BinaryOp::Add, old, amount))?;
    importer.push(new).map(|()| true)
}

pub fn read(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let Some((ty, scalar)) = target(method)? else { return Ok(false) };
    importer.prefixes.is_volatile = true;
    importer.load_indirect(Storage::Scalar(scalar), Some(ty)).map(|()| true)
}

pub fn write(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let Some((_, scalar)) = target(method)? else { return Ok(false) };
    importer.prefixes.is_volatile = true;
    importer.store_indirect(Storage::Scalar(scalar)).map(|()| true)
}
