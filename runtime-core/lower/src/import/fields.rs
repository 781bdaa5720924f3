//! Instance and static fields, and the static constructors that guard the latter.

use super::value::is_pointer;
use super::{Fact, Importer, Location, Value};
use crate::stop::{Lowered, require};
use crate::{Op, Place, Symbol};
use cilica_metadata::flags::type_def;
use cilica_metadata::{Token, UserString};
use cilica_types::{Fault, Field, FieldPlace, Kind, Known, Method, Ty};

impl Importer<'_> {
    pub(super) fn resolve_field(&self, token: Token) -> Lowered<Field> {
        Ok(self.scope.resolve_field(token, self.context)?)
    }

    /// `has_owner` says that the instruction takes an object, which it ignores if the field is static.
    pub fn load_field(&mut self, field: Field, has_owner: bool) -> Lowered {
        let typed = field.ty.typed()?;
        if field.is_static() {
            self.discard(has_owner.into())?;
            if field.owner.is(Known::String) && field.name == "Empty" {
                return self.load_literal(UserString(&[]));
            }
            let location = self.static_location(field)?;
            let value = self.load_typed(location, typed)?;
            return self.push(value);
        }
        require!(has_owner, "ldsfld names an instance field");
        let owner = self.pop()?;
        if owner.layout().is_none() && !is_pointer(owner.kind) && field.owner.is_value_type() {
            // The one field of a primitive or an enum, read from its value.
            let value = self.coerce(owner, typed.storage)?;
            return self.push(value);
        }
        let location = self.field_location(owner, field)?;
        let value = self.load_typed(location, typed)?;
        self.push(match (owner.fact, value.layout()) {
            (Fact::Struct { is_exposed, .. }, Some(layout)) => value.with(Fact::Struct { layout, is_exposed }),
            _ => value,
        })
    }

    pub(super) fn load_field_address(&mut self, field: Field, has_owner: bool) -> Lowered {
        let location = if field.is_static() {
            self.discard(has_owner.into())?;
            self.static_location(field)?
        } else {
            require!(has_owner, "ldsflda names an instance field");
            let mut owner = self.pop()?;
            if let Some(layout) = owner.layout() {
                let home = self.spill(cilica_types::Storage::Struct(layout), owner)?;
                owner = Value::in_home(layout, home.base);
            }
            self.field_location(owner, field)?
        };
        let is_readonly = location.place == Place::ReadonlyStatic;
        let address = self.address_of(if is_readonly { location.touching(Place::Static) } else { location })?;
        self.push(address)
    }

    pub(super) fn store_field(&mut self, field: Field, has_owner: bool) -> Lowered {
        let storage = field.ty.storage()?;
        if field.is_static() {
            self.initialize(field.owner)?;
            let value = self.pop_for_store(storage)?;
            self.discard(has_owner.into())?;
            let location = self.static_location(field)?.touching(Place::Static);
            return self.store(location, storage, value);
        }
        require!(has_owner, "stsfld names an instance field");
        let (value, owner) = (self.pop_for_store(storage)?, self.pop_pointer()?);
        let location = self.field_location(owner, field)?;
        self.store(location, storage, value)
    }

    fn field_location(&mut self, owner: Value, field: Field) -> Lowered<Location> {
        let offset = field.offset()?;
        let owner = match owner.layout() {
            Some(layout) => {
                let fits = field.owner.is_value_type() && offset + field.ty.storage()?.size() <= layout.size;
                require!(fits, "a struct has no such field");
                owner
            }
            None => self.coerce(owner, cilica_types::Storage::Scalar(cilica_types::Scalar::Interior))?,
        };
        let location = self.locate(owner)?;
        let place = match location.place {
            _ if overlays_other_memory(field.owner) => Place::Unknown,
            _ if !field.owner.is_value_type() && location.offset == 0 => Place::Field,
            place => place,
        };
        Ok(location.plus(offset).touching(place))
    }

    fn static_location(&mut self, field: Field) -> Lowered<Location> {
        let ty = field.owner;
        require!(!ty.is_open, "a static field belongs to a generic type without arguments");
        self.initialize(ty)?;
        let is_constant = field.is_readonly() && !(self.method.owner == ty && self.method.name == ".cctor");
        let (base, offset, place) = match field.place()? {
            FieldPlace::Static(offset) if is_constant => {
                (Value::symbol(Symbol::Statics(ty)), offset, Place::ReadonlyStatic)
            }
            FieldPlace::Static(offset) => (Value::symbol(Symbol::Statics(ty)), offset, Place::Static),
            FieldPlace::ThreadStatic(offset) => {
                (self.compute(Kind::Ref, |to| Op::ThreadStatics { to, ty })?, offset, Place::Static)
            }
            FieldPlace::Data(_) => (Value::symbol(Symbol::Data(field)), 0, Place::Unknown),
            FieldPlace::Instance(_) | FieldPlace::Literal => {
                return Err(self
                    .universe
                    .error(Fault::MissingField, format_args!("Field not found: '{field}'."))
                    .into());
            }
        };
        Ok(Location { base: self.register(base)?, offset, place, may_be_null: false })
    }

    /// Runs a static constructor, unless it is sure to have started. Whether it has by now is not asked: precompiled code
    /// relies on a method being lowered alike every time.
    fn initialize(&mut self, ty: Ty) -> Lowered {
        let has_started = self.method.owner == ty && (self.method.name == ".cctor" || starts_initializer(self.method));
        if has_started || self.initialized == Some(ty) || ty.initializer()?.is_none() {
            return Ok(());
        }
        self.initialized = Some(ty);
        self.before_memory_write()?;
        self.emit(Op::InitClass { ty })
    }

    pub(super) fn initialize_owner(&mut self) -> Lowered {
        if must_initialize_owner(self.method)? { self.emit(Op::InitClass { ty: self.method.owner }) } else { Ok(()) }
    }
}

/// Whether calling the method is one of the events that run its type's static constructor (ECMA-335 I.8.9.5).
fn starts_initializer(method: Method) -> bool {
    let is_precise = method.owner.definition().is_some_and(|definition| !definition.is_before_field_init());
    let has_no_object = method.is_static() || method.owner.is_value_type() || method.owner.is_interface();
    is_precise && method.name != ".cctor" && (has_no_object || method.name == ".ctor")
}

pub fn must_initialize_owner(method: Method) -> Lowered<bool> {
    Ok(starts_initializer(method) && method.owner.initializer()?.is_some())
}

/// Whether a type's fields may share bytes with other fields or with elements.
fn overlays_other_memory(ty: Ty) -> bool {
    ty.definition().is_some_and(|definition| {
        definition.flags & type_def::LAYOUT_MASK == type_def::EXPLICIT_LAYOUT
            || definition.known == Some(Known::String)
            || matches!(definition.name, "RawData" | "RawArrayData")
    })
}
