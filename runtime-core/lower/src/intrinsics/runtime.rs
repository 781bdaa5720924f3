//! Methods that know how strings, spans, arrays and objects are laid out.

use super::argument;
use crate::import::{Fact, Importer, Location, Pending, Source, Value};
use crate::stop::Lowered;
use crate::{Condition, Op, Place, Symbol};
use cilica_base::layout::{ELEMENTS_OFFSET, STRING_CHARS_OFFSET};
use cilica_interface::hooks::LoweredHook;
use cilica_metadata::flags::method::{ACCESS_MASK, PUBLIC};
use cilica_types::{Fault, Field, FieldPlace, Kind, Known, Method, Scalar, Storage};

/// A span is a managed pointer, then this.
const SPAN_LENGTH_OFFSET: u32 = 8;

pub fn class_of(importer: &mut Importer<'_>, _: Method) -> Lowered<bool> {
    let object = importer.pop_object().and_then(|object| importer.register(object))?;
    let class = importer.compute(Kind::I64, |to| Op::ClassOf { to, object })?;
    importer.push(class).map(|()| true)
}

pub fn target_type(importer: &mut Importer<'_>, _: Method) -> Lowered<bool> {
    importer.push(Value::symbol(Symbol::TypeObject(importer.method.owner))).map(|()| true)
}

/// The operations after it are unreachable, which is allowed.
pub fn rethrow(importer: &mut Importer<'_>, _: Method) -> Lowered<bool> {
    let exception = importer.pop_object().and_then(|object| importer.register(object))?;
    importer.emit(Op::Rethrow { exception }).map(|()| true)
}

/// `new T()`, without reflection. What must throw is left to the library's own code.
pub fn create_instance(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let &[ty] = method.arguments else { return Ok(false) };
    match ty.default_constructor()? {
        Some(constructor) if constructor.flags & ACCESS_MASK == PUBLIC && !ty.is_abstract() => {
            importer.call_hook(LoweredHook::Construct, &[ty], &[]).map(|()| true)
        }
        None if ty.is_value_type() => {
            let zero = match ty.storage()? {
                Storage::Scalar(scalar) => Value::constant(scalar.kind(), 0),
                Storage::Struct(layout) => {
                    let home = importer.draft.registers.temporary_home(layout)?;
                    importer.emit(Op::Zero { destination: home, size: layout.size })?;
                    Value::in_home(layout, home)
                }
            };
            importer.push(zero).map(|()| true)
        }
        _ => Ok(false),
    }
}

pub fn construct(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    importer.construct(argument(method)?.find_method(".ctor", Some(0))?).map(|()| true)
}

pub fn keep_alive(importer: &mut Importer<'_>, _: Method) -> Lowered<bool> {
    let value = importer.pop_object().and_then(|object| importer.register(object))?;
    importer.emit(Op::KeepAlive { value }).map(|()| true)
}

pub fn new_string(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    if method.signature()?.parameters.len() != 1 {
        return Ok(false);
    }
    let (ty, count) = (importer.known(Known::String)?, importer.pop_integer()?);
    let length = importer.widen_to_native(count, true).and_then(|count| importer.register(count))?;
    let string = importer.compute(Kind::Ref, |to| Op::NewArray { to, ty, length })?;
    importer.push(string.with(Fact::Exact(ty))).map(|()| true)
}

pub fn string_length(importer: &mut Importer<'_>, _: Method) -> Lowered<bool> {
    if let Source::Symbol(Symbol::String(literal)) = importer.peek(0)?.source {
        return importer.replace(1, Value::int(literal.text.units().len() as i32)).map(|()| true);
    }
    let length = importer.pop_length()?;
    importer.push(length).map(|()| true)
}

pub fn string_character(importer: &mut Importer<'_>, _: Method) -> Lowered<bool> {
    let (_, location) = importer.pop_element(STRING_CHARS_OFFSET, Scalar::U16.size())?;
    let character = importer.load_scalar(location, Scalar::U16)?;
    importer.push(character).map(|()| true)
}

pub fn span_element(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let &[element] = method.owner.arguments() else { return Ok(false) };
    let (index, span) = (importer.pop_as(Storage::Scalar(Scalar::I32))?, importer.pop_location()?);
    let index = Value::register(Kind::I32, importer.register(index)?);
    let length = importer.load_scalar(span.plus(SPAN_LENGTH_OFFSET), Scalar::I32)?;
    importer.check(Condition::LessUnsigned, index, length, Fault::IndexOutOfRange)?;
    let first = importer.load_scalar(Location { may_be_null: false, ..span }, Scalar::Interior)?;
    let first = importer.register(first)?;
    let address = importer.add_scaled(first, index, Scalar::U32, element.storage()?.size())?;
    importer.push(Value::address(address, 0, Place::Unknown)).map(|()| true)
}

/// The generic `GetArrayDataReference`.
pub fn vector_data(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    if method.arguments.is_empty() {
        return Ok(false);
    }
    let vector = importer.pop_location()?;
    let first = importer.address_of(vector.plus(ELEMENTS_OFFSET).touching(Place::Unknown))?;
    importer.push(first).map(|()| true)
}

pub fn holds_references(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let storage = argument(method)?.storage()?;
    importer.push(Value::bit(!storage.references().is_empty() || storage.has_interior_pointers())).map(|()| true)
}

pub fn is_bitwise_equatable(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let ty = argument(method)?;
    let is_integer = ty.is_value_type() && matches!(ty.storage()?, Storage::Scalar(scalar) if !scalar.is_float());
    importer.push(Value::bit(is_integer)).map(|()| true)
}

/// The field whose handle is on top of the stack, and the size of its initial data.
fn data_field(importer: &Importer<'_>) -> Lowered<Option<(Field, u64)>> {
    let Value { source: Source::Symbol(Symbol::Field(field)), pending: Pending::Handle, .. } = importer.peek(0)? else {
        return Ok(None);
    };
    Ok(if let FieldPlace::Data(bytes) = field.place()? { Some((field, bytes.len() as u64)) } else { None })
}

pub fn create_span(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    let element = argument(method)?;
    let Some((field, size)) = data_field(importer)?.filter(|_| element.is_primitive() || element.is_enum()) else {
        return Ok(false);
    };
    let length = Value::int((size / u64::from(element.storage()?.size())) as i32);
    let fields = [(Scalar::Interior, Value::symbol(Symbol::Data(field))), (Scalar::I32, length)];
    let span = importer.new_struct(importer.universe.known_of(Known::ReadOnlySpan, element)?, &fields)?;
    importer.replace(1, span).map(|()| true)
}

pub fn initialize_array(importer: &mut Importer<'_>, _: Method) -> Lowered<bool> {
    let (Some((field, available)), Fact::Vector(ty, length)) = (data_field(importer)?, importer.peek(1)?.fact) else {
        return Ok(false);
    };
    let Some(element) = ty.array_element().filter(|it| it.is_primitive() || it.is_enum()) else { return Ok(false) };
    let size = u64::from(length) * u64::from(element.storage()?.size());
    if size > available {
        return Ok(false);
    }
    importer.discard(1)?;
    let first = importer.pop_location().and_then(|vector| importer.address_of(vector.plus(ELEMENTS_OFFSET)))?;
    importer.stack.extend([first, Value::symbol(Symbol::Data(field)), Value::constant(Kind::I64, size)])?;
    importer.copy_block().map(|()| true)
}
