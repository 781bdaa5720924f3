//! Boxes, casts, literals, handles and typed references.

use super::{Fact, Importer, Location, Pending, Source, Value};
use crate::stop::{Lowered, invalid, require};
use crate::{Condition, Count, InstanceTest, Op, Place, Symbol};
use cilica_base::layout::FIELDS_OFFSET;
use cilica_interface::hooks::LoweredHook;
use cilica_metadata::{Handle, Token, UserString};
use cilica_types::{Fault, Kind, Known, Literal, LoadError, Scalar, Storage, Ty};

/// A `TypedReference` is an address, then a type's descriptor.
const REFERENCED_TYPE_OFFSET: u32 = 8;

impl Importer<'_> {
    pub(super) fn load_string(&mut self, token: Token) -> Lowered {
        let Handle::UserString(offset) = token.handle() else { return Err(invalid!("ldstr names no string")) };
        self.push_literal(self.scope.literal(offset)?)
    }

    pub(super) fn load_literal(&mut self, text: UserString<'static>) -> Lowered {
        self.push_literal(self.universe.literal(text)?)
    }

    fn push_literal(&mut self, literal: Literal) -> Lowered {
        self.push(Value::symbol(Symbol::String(literal)).with(Fact::Exact(self.known(Known::String)?)))
    }

    pub(super) fn load_token(&mut self, token: Token) -> Lowered {
        let symbol = match token.handle() {
            Handle::TypeDef(_) | Handle::TypeRef(_) | Handle::TypeSpec(_) => {
                Symbol::TypeObject(self.resolve_type(token)?)
            }
            _ if self.scope.names_field(token)? => Symbol::Field(self.resolve_field(token)?),
            _ => Symbol::Method(self.scope.resolve_method(token, self.context)?),
        };
        self.push(Value { pending: Pending::Handle, ..Value::symbol(symbol) })
    }

    pub(super) fn wrap_handle(&mut self, handle: Value) -> Lowered<Value> {
        let content = Value { pending: Pending::None, ..handle };
        match handle.source {
            Source::Symbol(Symbol::Method(_)) => self.call_hook(LoweredHook::MethodHandle, &[], &[content])?,
            Source::Symbol(Symbol::Field(_)) => self.call_hook(LoweredHook::FieldHandle, &[], &[content])?,
            _ => return self.new_struct(self.known(Known::RuntimeTypeHandle)?, &[(Scalar::Object, content)]),
        }
        self.pop_pending()
    }

    /// A struct whose fields are these, each at the start of a word.
    pub fn new_struct(&mut self, ty: Ty, fields: &[(Scalar, Value)]) -> Lowered<Value> {
        let layout = ty.layout()?;
        let home = self.draft.registers.temporary_home(layout)?;
        for (index, &(scalar, value)) in (0..).zip(fields) {
            self.store(Location::in_frame(home, 8 * index), Storage::Scalar(scalar), value)?;
        }
        Ok(Value::in_home(layout, home))
    }

    pub(super) fn box_value(&mut self, ty: Ty) -> Lowered {
        let value = self.pop_as(ty.storage()?)?;
        self.push(if ty.is_value_type() { Value { pending: Pending::Box(ty), ..value } } else { value })
    }

    pub(super) fn allocate_box(&mut self, ty: Ty, content: Value) -> Lowered<Value> {
        if let Some(inner) = ty.nullable_value() {
            self.call_hook(LoweredHook::BoxNullable, &[inner], &[content])?;
            return self.pop_pending();
        }
        if is_byref_like(ty)? {
            return Err(LoadError::Plain(Fault::InvalidProgram).into());
        }
        let (boxed, location) = self.allocate(ty)?;
        // The prefix belongs to the instruction that needs the box.
        let prefixes = core::mem::take(&mut self.prefixes);
        self.store(location.plus(FIELDS_OFFSET), ty.storage()?, content)?;
        self.prefixes = prefixes;
        Ok(boxed)
    }

    /// A zeroed object, and its header's location.
    pub(super) fn allocate(&mut self, ty: Ty) -> Lowered<(Value, Location)> {
        let object = self.compute(Kind::Ref, |to| Op::New { to, ty })?.with(Fact::Exact(ty));
        let place = if ty.is_value_type() { Place::Unknown } else { Place::Field };
        Ok((object, self.locate(object)?.touching(place)))
    }

    /// The flag of a `Nullable<T>` that waits to be boxed.
    pub(super) fn has_value(&mut self, nullable: Value) -> Lowered<Value> {
        let location = self.locate(Value { pending: Pending::None, ..nullable })?;
        self.load_scalar(location, Scalar::U8)
    }

    /// Whether the value, unless it is null, is an instance of `ty`; or `None` if only running can tell.
    fn known_instance_test(value: Value, ty: Ty) -> Lowered<Option<bool>> {
        let exact = match value.pending {
            Pending::Box(boxed) => Some(boxed.nullable_value().unwrap_or(boxed)),
            _ => value.exact_type(),
        };
        Ok(match (exact, value.fact) {
            (Some(exact), _) => exact.fixed_instance_test(ty)?,
            (None, Fact::Declared(declared)) if declared == ty => Some(true),
            _ => (value.kind == Kind::Ref && value.bits() == Some(0)).then_some(true),
        })
    }

    pub(super) fn test_instance(&mut self, ty: Ty) -> Lowered {
        let ty = ty.nullable_value().unwrap_or(ty);
        match Self::known_instance_test(self.peek(0)?, ty)? {
            Some(true) => Ok(()),
            Some(false) => self.replace(1, Value::NULL),
            None => {
                let object = self.pop_object().and_then(|object| self.register(object))?;
                let test = InstanceTest { ty, objects: Count::default(), nulls: Count::default() };
                let test = &*self.method.loader.memory.alloc(test)?;
                let result = self.compute(Kind::Ref, |to| Op::IsInstance { to, object, test })?;
                self.push(result.with(Fact::Declared(ty)))
            }
        }
    }

    pub(super) fn cast(&mut self, ty: Ty) -> Lowered {
        let ty = ty.nullable_value().unwrap_or(ty);
        if Self::known_instance_test(self.peek(0)?, ty)? == Some(true) {
            return Ok(());
        }
        let object = self.pop_object().and_then(|object| self.register(object))?;
        self.emit(Op::CheckCast { object, ty })?;
        self.push(Value::register(Kind::Ref, object).with(Fact::Declared(ty)))
    }

    pub fn unbox_address(&mut self, ty: Ty) -> Lowered {
        require!(ty.is_value_type(), "unbox names a reference type");
        let address = if ty.nullable_value().is_some() {
            self.unbox_value(ty)?;
            let value = self.pop()?;
            self.spill(ty.storage()?, value).and_then(|home| self.address_of(home))?
        } else {
            let object = self.pop_object().and_then(|object| self.register(object))?;
            self.compute(Kind::Ref, |to| Op::Unbox { to, object, ty })?.with(Fact::Address(Place::Unknown))
        };
        self.push(address)
    }

    pub(super) fn unbox_value(&mut self, ty: Ty) -> Lowered {
        if !ty.is_value_type() {
            return self.cast(ty);
        }
        let top = self.peek(0)?;
        // Boxing a `Nullable<T>` without a value would have zeroed the rest of it, but nothing reads that.
        if matches!(top.pending, Pending::Box(boxed) if boxed.underlying()? == ty.underlying()?) {
            return self.replace(1, Value { pending: Pending::None, ..top });
        }
        if let Some(inner) = ty.nullable_value() {
            return self.call_hook(LoweredHook::UnboxNullable, &[inner], &[]);
        }
        self.unbox_address(ty)?;
        self.load_indirect(ty.storage()?, None)
    }

    pub(super) fn make_typed_reference(&mut self, ty: Ty) -> Lowered {
        let fields = [(Scalar::Interior, self.pop_pointer()?), (Scalar::I64, Value::symbol(Symbol::Type(ty)))];
        let reference = self.new_struct(self.known(Known::TypedReference)?, &fields)?;
        self.push(reference)
    }

    /// The location of the reference, and the descriptor in it.
    fn pop_typed_reference(&mut self) -> Lowered<(Location, Value)> {
        let reference = self.pop_as(self.known(Known::TypedReference)?.storage()?)?;
        let location = self.locate(reference)?;
        Ok((location, self.load_scalar(location.plus(REFERENCED_TYPE_OFFSET), Scalar::I64)?))
    }

    pub(super) fn typed_reference_target(&mut self, ty: Ty) -> Lowered {
        let (location, actual) = self.pop_typed_reference()?;
        self.check(Condition::Equal, actual, Value::symbol(Symbol::Type(ty)), Fault::InvalidCast)?;
        let address = self.load_scalar(location, Scalar::Interior)?;
        self.push(address)
    }

    pub(super) fn typed_reference_type(&mut self) -> Lowered {
        let (_, descriptor) = self.pop_typed_reference()?;
        self.push(descriptor)?;
        self.call(self.known(Known::RuntimeTypeHandle)?.find_method("FromIntPtr", Some(1))?)
    }
}

pub fn is_byref_like(ty: Ty) -> Lowered<bool> {
    match ty.definition() {
        Some(definition) if ty.is_value_type() && !ty.is_primitive() => Ok(definition.is_byref_like()?),
        _ => Ok(false),
    }
}
