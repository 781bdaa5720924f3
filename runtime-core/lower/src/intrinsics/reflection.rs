//! Questions about `typeof(T)`, whose answers choose the branches of generic code.

use crate::import::{Fact, Importer, Pending, Source, Value};
use crate::stop::Lowered;
use crate::{Condition, Op, Place, Symbol};
use cilica_types::{Kind, Method, Ty};

/// The closed type whose `Type` object is `depth` below the top of the stack.
fn reflected(importer: &Importer<'_>, depth: usize) -> Lowered<Option<Ty>> {
    Ok(importer.peek(depth)?.reflected_type().filter(|ty| !ty.is_open))
}

fn type_object(ty: Ty) -> Value {
    Value::symbol(Symbol::TypeObject(ty))
}

pub fn type_of(importer: &mut Importer<'_>, _: Method) -> Lowered<bool> {
    if let Some(ty) = importer.peek(0)?.exact_type() {
        return importer.replace(1, type_object(ty)).map(|()| true);
    }
    let object = importer.pop_object().and_then(|object| importer.register(object))?;
    let found = importer.compute(Kind::Ref, |to| Op::TypeObjectOf { to, object })?;
    importer.push(found.with(Fact::Address(Place::Unknown))).map(|()| true)
}

pub fn from_handle(importer: &mut Importer<'_>, _: Method) -> Lowered<bool> {
    let Value { source: Source::Symbol(Symbol::TypeObject(ty)), pending: Pending::Handle, .. } = importer.peek(0)?
    else {
        return Ok(false);
    };
    importer.replace(1, type_object(ty)).map(|()| true)
}

pub fn to_handle(importer: &mut Importer<'_>, _: Method) -> Lowered<bool> {
    let Some(ty) = reflected(importer, 0)? else { return Ok(false) };
    importer.replace(1, Value { pending: Pending::Handle, ..type_object(ty) }).map(|()| true)
}

/// One of the runtime's own type objects equals only itself.
pub fn compare(importer: &mut Importer<'_>, condition: Condition) -> Lowered<bool> {
    let is_plain = |value: Value| value.reflected_type().is_some() || value.bits() == Some(0);
    if !is_plain(importer.peek(0)?) && !is_plain(importer.peek(1)?) {
        return Ok(false);
    }
    importer.compare(condition).map(|()| true)
}

pub fn test(importer: &mut Importer<'_>, question: fn(Ty) -> Lowered<bool>) -> Lowered<bool> {
    let Some(ty) = reflected(importer, 0)? else { return Ok(false) };
    importer.replace(1, Value::bit(question(ty)?)).map(|()| true)
}

/// The operands are at these depths.
pub fn is_assignable(importer: &mut Importer<'_>, from: usize, to: usize) -> Lowered<bool> {
    let Some((from, to)) = reflected(importer, from)?.zip(reflected(importer, to)?) else { return Ok(false) };
    let answer = from.is_assignable_to(to)? || to.nullable_value() == Some(from);
    importer.replace(2, Value::bit(answer)).map(|()| true)
}

pub fn enum_underlying_type(importer: &mut Importer<'_>, _: Method) -> Lowered<bool> {
    let Some(ty) = reflected(importer, 0)?.filter(|ty| ty.is_enum()) else { return Ok(false) };
    importer.replace(1, type_object(ty.underlying()?)).map(|()| true)
}
