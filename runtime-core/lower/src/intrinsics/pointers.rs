//! The methods of `Unsafe`. Their results may point anywhere, whatever was known of their arguments.

use super::argument;
use crate::import::{Fact, Importer, Source, Value, scalar_of};
use crate::stop::Lowered;
use crate::{BinaryOp, Condition, Place, UnaryOp};
use cilica_types::{Kind, Method, Scalar, Storage};

/// An access this far past null still counts as one through null.
const NULL_PAGE_SIZE: u64 = 4096;

pub fn pop_untyped(importer: &mut Importer<'_>) -> Lowered<Value> {
    let pointer = importer.pop_pointer()?;
    Ok(pointer.with(if pointer.is_never_null() { Fact::Address(Place::Unknown) } else { Fact::None }))
}

fn push_result(importer: &mut Importer<'_>, method: Method, pointer: Value) -> Lowered<bool> {
    let is_unmanaged = matches!(method.signature()?.result.map(|it| it.storage), Some(Storage::Scalar(Scalar::I64)));
    importer.push(Value { kind: if is_unmanaged { Kind::I64 } else { Kind::Ref }, ..pointer }).map(|()| true)
}

pub fn reinterpret(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let pointer = pop_untyped(importer)?;
    push_result(importer, method, pointer)
}

/// Moves a pointer by a number of elements of `size` bytes.
pub fn advance(importer: &mut Importer<'_>, method: Method, size: u32, is_backwards: bool) -> Lowered<bool> {
    let mut count = importer.pop_integer()?;
    if is_backwards {
        count = importer.widen_to_native(count, true).and_then(|count| importer.unary(UnaryOp::Negate, count))?;
    }
    let pointer = pop_untyped(importer)?;
    let start = if let Source::Offset(_, offset) = pointer.source { offset } else { 0 };
    let near =
        count.bits().filter(|&count| count < NULL_PAGE_SIZE).map(|count| u64::from(start) + count * u64::from(size));
    let moved = match near {
        Some(offset @ ..NULL_PAGE_SIZE) => {
            Value { source: Source::offset(importer.locate(pointer)?.base, offset as u32), ..pointer }
        }
        _ => {
            let base = importer.register(pointer)?;
            Value::register(Kind::Ref, importer.add_scaled(base, count, scalar_of(count.kind, true), size)?)
        }
    };
    push_result(importer, method, moved)
}

pub fn distance(importer: &mut Importer<'_>, _: Method) -> Lowered<bool> {
    let (target, origin) = (importer.pop_pointer()?, importer.pop_pointer()?);
    let raw = |pointer| Value { kind: Kind::I64, ..pointer };
    let bytes = importer.binary(BinaryOp::Subtract, raw(target), raw(origin))?;
    importer.push(bytes).map(|()| true)
}

pub fn compare(importer: &mut Importer<'_>, condition: Condition) -> Lowered<bool> {
    importer.compare(condition).map(|()| true)
}

pub fn read(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let pointer = pop_untyped(importer)?;
    importer.push(pointer)?;
    importer.load_indirect(argument(method)?.storage()?, None).map(|()| true)
}

pub fn write(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let storage = argument(method)?.storage()?;
    let (value, pointer) = (importer.pop_for_store(storage)?, pop_untyped(importer)?);
    let location = importer.locate(pointer)?;
    importer.store(location, storage, value).map(|()| true)
}
