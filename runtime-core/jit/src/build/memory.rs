//! Loads, stores and copies. A small struct is copied scalar by scalar, which is what lets its home be promoted.

use super::Builder;
use super::pointer_facts::{Origin, TypeInfo};
use crate::fold::{Draft, Folded, Test, fold};
use crate::ir::{Access, Address, Alias, Helper, Op, SlotData, Type, Value, Width};
use cilica_base::layout::LENGTH_OFFSET;
use cilica_base::{Fallible, Vec};
use cilica_lower::{BinaryOp, Condition, Place, Symbol};
use cilica_types::{Fault, Known, Layout, Scalar};

/// The most bytes that are copied word by word in line.
const SMALL_COPY: u32 = 64;
/// Between places that cannot be promoted, more scalars than this are better copied as a block.
const FEW_SCALARS: usize = 4;

/// Stands for eight bytes of any kind. No array holds it otherwise.
const RAW_WORD: Scalar = Scalar::Interior;

/// Covers a range with the widest integers, from its start.
pub(super) fn chunks(mut offset: u32, end: u32) -> impl Iterator<Item = (u32, Scalar)> + Clone {
    core::iter::from_fn(move || {
        let scalar =
            [RAW_WORD, Scalar::I32, Scalar::U16, Scalar::U8].into_iter().find(|it| offset + it.size() <= end)?;
        offset += scalar.size();
        Some((offset - scalar.size(), scalar))
    })
}

fn typed_access(offset: u32, scalar: Scalar, alias: Alias) -> Access {
    let alias = match (alias, scalar) {
        (Alias::Element(Alias::ANY_ELEMENT), _) => alias,
        (Alias::Element(_), Scalar::Object) => Alias::Element(Alias::REFERENCES),
        // A raw word may be a struct's reference.
        (Alias::Element(_), RAW_WORD) => Alias::Element(Alias::ANY_ELEMENT),
        _ => alias,
    };
    Access::new(offset as i32, scalar.into(), alias)
}

impl Builder<'_, '_> {
    pub(super) fn new_slot(&mut self, size: u32, holds_references: bool) -> Fallible<Value> {
        let alignment = if size.is_multiple_of(16) { 16 } else { 8 };
        let scanned_in = holds_references.then_some(self.current.scope);
        let slot = self.graph.slots.push(SlotData { size: size.max(1), alignment, scanned_in })?;
        self.graph.intern(Op::Slot(slot, 0), Type::I64)
    }

    pub(super) fn load(&mut self, base: Value, access: Access) -> Fallible<Value> {
        let ty = access.width.ty();
        let draft = match fold(&mut self.graph, Draft::new(Op::Load(access), &[base]), ty)? {
            Folded::Value(value) => return Ok(value),
            Folded::Draft(draft) => draft,
        };
        let known = match draft.op {
            Op::Load(access) => self.available.find(&self.graph, draft.args()[0], access),
            _ => None,
        };
        match (known, access.width.narrow()) {
            (Some(value), Some(narrow)) => self.pure(Op::Extend(narrow), ty, &[value]),
            (Some(value), None) => Ok(value),
            (None, _) => self.effect(draft.op, ty, draft.args()),
        }
    }

    pub(super) fn store(&mut self, base: Value, access: Access, value: Value, is_reference: bool) -> Fallible<()> {
        let op = if is_reference { Op::StoreRef(access) } else { Op::Store(access) };
        if let Folded::Draft(draft) = fold(&mut self.graph, Draft::new(op, &[base, value]), Type::Void)? {
            self.effect(draft.op, Type::Void, draft.args())?;
        }
        Ok(())
    }

    /// The memory that an address points into.
    pub(super) fn alias_of(&self, address: Value) -> Alias {
        match (self.graph.op(address), self.graph.address(self.graph.split_offset(address).0)) {
            (Op::Slot(..) | Op::Incoming(_), _) => Alias::Frame,
            (_, Some(Address::Symbol(Symbol::Statics(_)))) => Alias::Static,
            _ => self.pointer_facts.origin(address).alias.unwrap_or(Alias::Unknown),
        }
    }

    fn checked_access(&mut self, address: Value, offset: u32, access: cilica_lower::Access) -> Fallible<Access> {
        if access.null_check {
            self.null_check(address)?;
        }
        let alias = match access.place {
            Place::Unknown => self.alias_of(address),
            Place::Field => Alias::Field,
            Place::Element => match self.alias_of(address) {
                alias @ Alias::Element(_) => alias,
                _ => Alias::Element(Alias::ANY_ELEMENT),
            },
            Place::Static | Place::ReadonlyStatic => Alias::Static,
            Place::Invariant => Alias::Invariant,
        };
        Ok(Access { ordered: access.volatile, ..typed_access(offset, access.scalar, alias) })
    }

    pub(super) fn read(&mut self, address: Value, offset: u32, access: cilica_lower::Access) -> Fallible<Value> {
        if access.place == Place::ReadonlyStatic
            && let Some(Address::Symbol(Symbol::Statics(owner))) = self.graph.address(address)
            && self.runtime.is_initialized(owner)
            && let Some(bits) = self.runtime.read_static(owner, offset, access.scalar)
        {
            return match (access.scalar, bits as usize) {
                (Scalar::Object, object @ 1..) => {
                    self.graph.intern_address(Address::Object(object, self.runtime.describe_object(object).0))
                }
                (scalar, _) => {
                    self.graph.number(scalar.kind().into(), cilica_lower::evaluate::normalize(scalar, bits) as i64)
                }
            };
        }
        let access = self.checked_access(address, offset, access)?;
        self.load(address, access)
    }

    pub(super) fn write(
        &mut self,
        address: Value,
        offset: u32,
        value: Value,
        source: cilica_lower::Access,
    ) -> Fallible<()> {
        let access = self.checked_access(address, offset, source)?;
        self.store(address, access, value, source.scalar == Scalar::Object)
    }

    /// Notes where a pointer that was just derived from `base` points.
    fn derive(&mut self, pointer: Value, base: Value, alias: Alias) -> Fallible<Value> {
        if pointer != base && !self.graph.op(pointer).floats() && pointer.0 as usize + 1 == self.graph.value_count() {
            let base = self.pointer_facts.origin(base).base.unwrap_or(base);
            self.pointer_facts
                .set_origin(pointer, Origin { type_info: TypeInfo::default(), alias: Some(alias), base: Some(base) })?;
        }
        Ok(pointer)
    }

    pub(super) fn field_address(&mut self, base: Value, offset: u32) -> Fallible<Value> {
        // The class library reaches the elements of arrays and strings as if they were fields.
        let has_only_fields = |ty: cilica_types::Ty| {
            ty.definition().is_some()
                && !ty.is_interface()
                && !matches!(ty.known(), Some(Known::Object | Known::Array | Known::String))
        };
        let type_info = self.type_info(base);
        let alias = if type_info.ty.is_some_and(has_only_fields) { Alias::Field } else { self.alias_of(base) };
        let pointer = self.with_constant(BinaryOp::Add, base, offset.into())?;
        self.derive(pointer, base, alias)
    }

    pub(super) fn scaled(&mut self, base: Value, index: Value, index_type: Scalar, scale: u32) -> Fallible<Value> {
        let index =
            if index_type.size() == 8 { index } else { self.pure(Op::Extend(index_type), Type::I64, &[index])? };
        let distance = self.with_constant(BinaryOp::Multiply, index, scale.into())?;
        self.binary(BinaryOp::Add, base, distance)
    }

    /// An unmanaged pointer may be written as null plus an address, so it is the sum that is checked for null.
    pub(super) fn add_scaled(
        &mut self,
        base: Value,
        index: Value,
        index_type: Scalar,
        scale: u32,
        is_managed: bool,
    ) -> Fallible<Value> {
        let pointer = self.scaled(base, index, index_type, scale)?;
        if is_managed && self.graph.constant(base).is_none() {
            self.derive(pointer, base, Alias::Unknown)
        } else {
            Ok(pointer)
        }
    }

    pub(super) fn length(&mut self, object: Value) -> Fallible<Value> {
        let known = match self.graph.address(object) {
            Some(Address::Object(address, _)) => self.runtime.describe_object(address).1,
            Some(Address::Symbol(Symbol::String(literal))) => Some(literal.text.0.len() as u32),
            _ => None,
        };
        if let Some(length) = known {
            return self.int(length.into());
        }
        self.null_check(object)?;
        self.load(object, Access::new(LENGTH_OFFSET as i32, Width::I32, Alias::Length))
    }

    pub(super) fn element_address(&mut self, array: Value, mut index: Value, first: u8, size: u32) -> Fallible<Value> {
        let mut length = self.length(array)?;
        if matches!(self.graph.op(index), Op::Extend(Scalar::I32 | Scalar::U32)) {
            index = self.graph.arg(index, 0);
        }
        let index_type = if self.graph.ty(index) == Type::I64 { Scalar::U64 } else { Scalar::U32 };
        if index_type == Scalar::U64 {
            length = self.pure(Op::Extend(Scalar::U32), Type::I64, &[length])?;
        }
        self.check(Test::new(Condition::LessUnsigned, index, length), Fault::IndexOutOfRange)?;
        // An access can add either a scaled index or a constant. The constant suits a struct's several fields.
        let pointer = if matches!(size, 1 | 2 | 4 | 8) {
            let elements = self.with_constant(BinaryOp::Add, array, first.into())?;
            self.scaled(elements, index, index_type, size)?
        } else {
            let shifted = self.scaled(array, index, index_type, size)?;
            self.with_constant(BinaryOp::Add, shifted, first.into())?
        };
        self.derive(pointer, array, Alias::Element(size.clamp(1, 254) as u8))
    }

    pub(super) fn load_at(&mut self, address: Value, offset: u32, scalar: Scalar) -> Fallible<Value> {
        self.load(address, typed_access(offset, scalar, self.alias_of(address)))
    }

    pub(super) fn store_at(&mut self, address: Value, offset: u32, scalar: Scalar, value: Value) -> Fallible<()> {
        self.store(address, typed_access(offset, scalar, self.alias_of(address)), value, scalar == Scalar::Object)
    }

    /// Loads every part before it stores any, so the two places may overlap.
    fn copy_parts(
        &mut self,
        destination: Value,
        source: Value,
        parts: impl Iterator<Item = (u32, Scalar)> + Clone,
    ) -> Fallible<()> {
        let mut values = Vec::with_capacity(self.scratch, parts.clone().count())?;
        parts.clone().try_for_each(|(offset, scalar)| values.push(self.load_at(source, offset, scalar)?))?;
        parts
            .zip(values.iter())
            .try_for_each(|((offset, scalar), &value)| self.store_at(destination, offset, scalar, value))
    }

    pub(super) fn copy_struct(&mut self, destination: Value, source: Value, layout: &Layout) -> Fallible<()> {
        let is_promotable =
            |address| matches!(self.graph.op(self.graph.split_offset(address).0), Op::Slot(..) | Op::Allocate { .. });
        let needs_barrier = !layout.references.is_empty() && self.alias_of(destination) != Alias::Frame;
        let by_parts = is_promotable(destination) || is_promotable(source) || needs_barrier;
        match layout.scalars {
            _ if destination == source => Ok(()),
            _ if layout.is_vectors => self.copy_vectors(destination, source, layout.size),
            Some(scalars) if by_parts || scalars.len() <= FEW_SCALARS => {
                self.copy_parts(destination, source, scalars.iter().copied())
            }
            _ if by_parts && layout.size <= SMALL_COPY => {
                let typed = |(offset, scalar)| {
                    (offset, if layout.references.contains(&offset) { Scalar::Object } else { scalar })
                };
                self.copy_parts(destination, source, chunks(0, layout.size).map(typed))
            }
            _ if needs_barrier => {
                let size = self.word(layout.size.into())?;
                self.call_helper(Helper::MoveReferences, Type::Void, &[destination, source, size]).map(drop)
            }
            _ => self.effect(Op::Copy { size: layout.size }, Type::Void, &[destination, source]).map(drop),
        }
    }

    pub(super) fn zero(&mut self, destination: Value, size: u32) -> Fallible<()> {
        if size > SMALL_COPY / 2 || matches!(self.graph.op(destination), Op::Slot(..)) {
            return self.effect(Op::Zero { size }, Type::Void, &[destination]).map(drop);
        }
        chunks(0, size).try_for_each(|(offset, scalar)| {
            let zero = self.graph.number(scalar.kind().into(), 0)?;
            self.store_at(destination, offset, scalar, zero)
        })
    }

    fn small_size(&self, size: Value) -> Option<u32> {
        u32::try_from(self.graph.constant(size)?).ok().filter(|&size| size <= SMALL_COPY)
    }

    pub(super) fn move_bytes(&mut self, destination: Value, source: Value, size: Value) -> Fallible<()> {
        match self.small_size(size) {
            Some(size) => self.copy_parts(destination, source, chunks(0, size)),
            None => self.call_helper(Helper::MoveBytes, Type::Void, &[destination, source, size]).map(drop),
        }
    }

    pub(super) fn fill_bytes(&mut self, destination: Value, value: Value, size: Value) -> Fallible<()> {
        match self.small_size(size) {
            Some(size) if self.graph.constant(value) == Some(0) => self.zero(destination, size),
            _ => self.call_helper(Helper::FillBytes, Type::Void, &[destination, value, size]).map(drop),
        }
    }
}
