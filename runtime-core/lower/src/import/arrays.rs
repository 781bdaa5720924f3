//! Vectors, and the accessors of other arrays.

use super::{Fact, Importer, Location, Value};
use crate::stop::{Lowered, invalid};
use crate::{BinaryOp, Condition, Op, Place, Reg, Symbol};
use cilica_base::layout::{ELEMENTS_OFFSET, Shape};
use cilica_interface::hooks::LoweredHook;
use cilica_metadata::Primitive;
use cilica_metadata::cil::Opcode;
use cilica_types::{Accessor, Class, Fault, Form, Kind, Known, Method, Scalar, Storage, Ty, TypeTest};
use core::mem::offset_of;

const INDEX: Storage = Storage::Scalar(Scalar::I32);

impl Importer<'_> {
    pub(super) fn new_vector(&mut self, element: Ty) -> Lowered {
        let (ty, count) = (element.vector()?, self.pop_integer()?);
        let count = self.widen_to_native(count, true)?;
        let length = self.register(count)?;
        let vector = self.compute(Kind::Ref, |to| Op::NewArray { to, ty, length })?;
        let known = count.bits().and_then(|count| u32::try_from(count).ok());
        self.push(vector.with(known.map_or(Fact::Exact(ty), |count| Fact::Vector(ty, count))))
    }

    pub fn pop_length(&mut self) -> Lowered<Value> {
        let object = self.pop_object()?;
        let object = self.register(object)?;
        self.compute(Kind::I32, |to| Op::Length { to, object })
    }

    pub(super) fn load_length(&mut self) -> Lowered {
        let length = self.pop_length()?;
        let is_narrowed =
            self.following().is_some_and(|it| it.opcode == Opcode::Conv && it.primitive() == Primitive::I32);
        let length = if is_narrowed { length } else { self.widen_to_native(length, false)? };
        self.push(length)
    }

    /// Pops an index and a vector or string, and checks both.
    pub fn pop_element(&mut self, first: u32, size: u32) -> Lowered<(Value, Location)> {
        let (position, owner) = (self.pop_integer()?, self.pop_object()?);
        let (array, index) = (self.register(owner)?, self.register(position)?);
        let base = self.draft.registers.temporary(Kind::Ref)?;
        self.emit(Op::ElementAddress { to: base, array, index, index_kind: position.kind, first: first as u8, size })?;
        Ok((owner, Location { base, offset: 0, place: Place::Element, may_be_null: false }))
    }

    pub(super) fn load_element(&mut self, storage: Storage) -> Lowered {
        let (array, location) = self.pop_element(ELEMENTS_OFFSET, storage.size())?;
        let value = self.load(location, storage)?;
        self.push(match (storage, element_type(array)) {
            (Storage::Scalar(Scalar::Object), Some(element)) => value.with(Fact::Declared(element)),
            _ => value,
        })
    }

    pub(super) fn store_element(&mut self, storage: Storage) -> Lowered {
        let value = self.pop_for_store(storage)?;
        let (array, location) = self.pop_element(ELEMENTS_OFFSET, storage.size())?;
        self.store_checked(array, location, storage, value)
    }

    fn store_checked(&mut self, array: Value, location: Location, storage: Storage, mut value: Value) -> Lowered {
        if matches!(storage, Storage::Scalar(Scalar::Object)) && !always_fits(array, value)? {
            let (array, register) = (self.register(array)?, self.register(value)?);
            self.emit(Op::CheckStore { array, value: register })?;
            value = Value::register(Kind::Ref, register);
        }
        self.store(location, storage, value)
    }

    pub(super) fn load_element_address(&mut self, element: Ty) -> Lowered {
        let (array, location) = self.pop_element(ELEMENTS_OFFSET, element.storage()?.size())?;
        self.push_element_address(array, element, location)
    }

    /// Code may store anything of type `element` through the address, so the array must hold just that type.
    fn push_element_address(&mut self, array: Value, element: Ty, location: Location) -> Lowered {
        if element.is_reference_type() && !self.prefixes.is_readonly && element.type_test()? != TypeTest::Exact {
            let actual = self.class_field(array, offset_of!(Class, element), Scalar::I64)?;
            self.check(Condition::Equal, actual, Value::symbol(Symbol::Type(element)), Fault::ArrayTypeMismatch)?;
        }
        let address = self.address_of(location)?;
        self.push(address)
    }

    fn class_field(&mut self, object: Value, offset: usize, scalar: Scalar) -> Lowered<Value> {
        let (object, base) = (self.register(object)?, self.draft.registers.temporary(Kind::I64)?);
        self.emit(Op::ClassOf { to: base, object })?;
        self.load_scalar(Location { base, offset: offset as u32, place: Place::Invariant, may_be_null: false }, scalar)
    }

    /// Expands a call of an array type's `Get`, `Set` or `Address`.
    pub fn access_array(&mut self, method: Method, accessor: Accessor) -> Lowered {
        let element = method.owner.array_element().ok_or(invalid!("an accessor belongs to no array"))?;
        let typed = element.typed()?;
        let value = if accessor == Accessor::Set { Some(self.pop_for_store(typed.storage)?) } else { None };
        let (array, location) = match method.owner.form {
            Form::Array { rank: 1, .. } => self.pop_element_of_either_form(typed.storage.size())?,
            Form::Array { rank, .. } => self.pop_element_of_rank(rank.into(), typed.storage.size())?,
            _ => self.pop_element(ELEMENTS_OFFSET, typed.storage.size())?,
        };
        match value {
            Some(value) => self.store_checked(array, location, typed.storage, value),
            None if accessor == Accessor::Address => self.push_element_address(array, element, location),
            None => self.load_typed(location, typed).and_then(|value| self.push(value)),
        }
    }

    fn pop_element_of_rank(&mut self, rank: u32, size: u32) -> Lowered<(Value, Location)> {
        let indexes = self.arena.filled(rank as usize, Value::NULL)?;
        for index in indexes.iter_mut().rev() {
            *index = self.pop_as(INDEX)?;
        }
        let array = self.pop_object()?;
        let base = self.locate(array).and_then(|location| self.checked_register(location))?;
        let bounds = Location { base, offset: ELEMENTS_OFFSET, place: Place::Invariant, may_be_null: false };
        let mut flat = None;
        for (dimension, &index) in (0..).zip(&*indexes) {
            let length = self.load_scalar(bounds.plus(4 * dimension), Scalar::I32)?;
            let lower_bound = self.load_scalar(bounds.plus(4 * (rank + dimension)), Scalar::I32)?;
            let mut position = self.binary(BinaryOp::Subtract, index, lower_bound)?;
            self.check(Condition::LessUnsigned, position, length, Fault::IndexOutOfRange)?;
            if let Some(outer) = flat {
                let row = self.binary(BinaryOp::Multiply, outer, length)?;
                position = self.binary(BinaryOp::Add, row, position)?;
            }
            flat = Some(position);
        }
        let base = self.add_scaled(base, flat.unwrap_or(Value::int(0)), Scalar::U32, size)?;
        Ok((array, Location { base, offset: ELEMENTS_OFFSET + 8 * rank, place: Place::Element, may_be_null: false }))
    }

    /// An array of rank one that starts at 0 is a vector, which has no bounds before its elements.
    fn pop_element_of_either_form(&mut self, size: u32) -> Lowered<(Value, Location)> {
        let (index, array) = (self.pop_as(INDEX)?, self.pop_object()?);
        let base_size =
            self.class_field(array, offset_of!(Class, shape) + offset_of!(Shape, base_size), Scalar::I32)?;
        let (base, of_a_vector) =
            (self.draft.registers.temporary(Kind::Ref)?, Value::int((ELEMENTS_OFFSET + Shape::END_PADDING) as i32));
        let done = self.draft.new_label();
        let find = |this: &mut Self, pop: fn(&mut Self, u32) -> Lowered<(Value, Location)>| {
            this.stack.extend([array, index])?;
            let address = pop(this, size).and_then(|(_, location)| this.address_of(location))?;
            this.write(base, address)
        };
        self.unless(Condition::Greater, base_size, of_a_vector, |this| {
            find(this, |this, size| this.pop_element(ELEMENTS_OFFSET, size))?;
            this.emit(Op::Jump { target: done })
        })?;
        find(self, |this, size| this.pop_element_of_rank(1, size))?;
        self.draft.bind(done)?;
        Ok((array, Location { base, offset: 0, place: Place::Element, may_be_null: false }))
    }

    pub fn add_scaled(&mut self, base: Reg, index: Value, index_type: Scalar, scale: u32) -> Lowered<Reg> {
        let (index, to) = (self.register(index)?, self.draft.registers.temporary(Kind::Ref)?);
        self.emit(Op::AddScaled { to, base, index, index_type, scale }).map(|()| to)
    }

    /// `newobj` of an array type, whose arguments are lengths or bounds.
    pub(super) fn construct_array(&mut self, ty: Ty, count: u32) -> Lowered {
        let arguments = Location::in_frame(self.draft.registers.fresh_untyped_home(4 * count.max(1), 4, false)?, 0);
        for index in (0..count).rev() {
            let argument = self.pop_as(INDEX)?;
            self.store(arguments.plus(4 * index), INDEX, argument)?;
        }
        let address = self.address_of(arguments)?;
        self.call_hook(
            LoweredHook::NewArray,
            &[],
            &[Value::symbol(Symbol::TypeObject(ty)), Value::int(count as i32), address],
        )?;
        let array = self.pop()?;
        self.push(array.with(Fact::Declared(ty)))
    }
}

fn element_type(array: Value) -> Option<Ty> {
    let (Fact::Declared(ty) | Fact::Exact(ty) | Fact::Vector(ty, _)) = array.fact else { return None };
    ty.array_element().filter(|element| element.is_reference_type())
}

/// Whether the store cannot be one that array covariance forbids.
fn always_fits(array: Value, value: Value) -> Lowered<bool> {
    let Some(element) = element_type(array) else { return Ok(value.bits() == Some(0)) };
    let is_same = matches!(value.fact, Fact::Declared(ty) | Fact::Exact(ty) | Fact::Vector(ty, _) if ty == element);
    Ok(value.bits() == Some(0)
        || array.exact_type().is_some() && (is_same || element.is(Known::Object))
        || is_same && element.type_test()? == TypeTest::Exact)
}
