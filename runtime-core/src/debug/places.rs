//! From a variable to its parts, and reading and writing each. Every thread is stopped throughout.

use super::Answer;
use crate::objects::{self, ObjectExt};
use crate::state::{Thread, Vm};
use crate::support::FromBits;
use cilica_base::layout::{ELEMENTS_OFFSET, FIELDS_OFFSET};
use cilica_heap::Object;
use cilica_lower::evaluate::normalize;
use cilica_metadata::RowId;
use cilica_metadata::flags::field;
use cilica_types::{Field, FieldPlace, Form, Known, Scalar, Storage, Ty};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Acquire;

const NULL: &str = "the reference is null";
const READ_ONLY: Option<&str> = Some("it is read-only");
const OTHER_TYPE: &str = "the value has another type";

/// Where a value is. Each is made only for a place that holds a value of its variable's type.
#[derive(Clone, Copy)]
pub(super) enum Holder {
    /// Of an interpreted frame.
    Register(*mut u64),
    Memory(usize),
    Copy(u64),
}

impl Holder {
    /// The first `size` bytes, of which there are at most 8.
    pub fn read(self, size: u32) -> u64 {
        let mut bytes = [0; 8];
        let source = match &self {
            Self::Register(word) => word.cast_const().cast(),
            Self::Memory(address) => *address as *const u8,
            Self::Copy(bits) => core::ptr::from_ref(bits).cast(),
        };
        // SAFETY: the place holds a value of that size.
        unsafe { bytes.as_mut_ptr().copy_from(source, size as usize) };
        u64::from_le_bytes(bytes)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub ty: Ty,
    pub holder: Holder,
    /// Why it cannot be assigned, if it cannot.
    pub why_fixed: Option<&'static str>,
}

impl Variable {
    pub fn holding(object: Object) -> Answer<Self> {
        let ty = object.class().ty.universe.known(Known::Object)?;
        Ok(Self { ty, holder: Holder::Copy(object.address() as u64), why_fixed: READ_ONLY })
    }

    /// `thread` matters only to a thread-static field.
    pub fn of_static(vm: &Vm, field: Field, thread: Option<&Thread>) -> Answer<Self> {
        let (owner, why_fixed) = (field.owner, READ_ONLY.filter(|_| field.is_readonly()).or(why_fixed(field)));
        let (holder, offset) = match field.place()? {
            FieldPlace::Literal => return Self::of_constant(field),
            _ if owner.is_open => return Err("the type lacks its generic arguments".into()),
            _ if owner.state.initialization.load(Acquire) == 0 && owner.initializer()?.is_some() => {
                return Err("the static constructor has not run yet".into());
            }
            FieldPlace::Static(offset) => (objects::statics_of(vm, owner)?, offset),
            FieldPlace::ThreadStatic(offset) => {
                let own = thread.and_then(|thread| objects::existing_thread_statics(thread, owner));
                (own.ok_or("the thread has not used it yet")?, offset)
            }
            FieldPlace::Instance(_) | FieldPlace::Data(_) => return Err("it is no static variable".into()),
        };
        Ok(Self { ty: field.ty, holder: Holder::Memory(holder.address() + offset as usize), why_fixed })
    }

    fn of_constant(field: Field) -> Answer<Self> {
        let bytes = field.module.assembly.constant_of(field.row.token()).and_then(|row| row.value().ok());
        let bytes = bytes.filter(|_| field.ty.is_primitive() || field.ty.is_enum()).ok_or("it is a constant")?;
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Ok(Self { ty: field.ty, holder: Holder::Copy(bits), why_fixed: READ_ONLY })
    }

    /// What it refers to, if it is a reference that is not null.
    pub fn object(self) -> Option<Object> {
        // SAFETY: the place holds a reference, which the collector has kept.
        self.ty.is_reference_type().then(|| unsafe { Option::<Object>::from_bits(self.holder.read(8)) })?
    }

    /// The variable that a `ref` stands for, and any other itself.
    pub fn followed(self) -> Answer<Self> {
        let Form::ByRef(ty) = self.ty.form else { return Ok(self) };
        match self.holder.read(8) {
            0 => Err(NULL.into()),
            address => Ok(Self { ty, holder: Holder::Memory(address as usize), ..self }),
        }
    }

    /// The value in the box that it refers to, and any other variable itself.
    pub fn unboxed(self) -> Self {
        let boxed = self.object().filter(|object| object.class().ty.is_value_type());
        boxed.map_or(self, |object| Self::inside(object, object.class().ty, FIELDS_OFFSET as usize))
    }

    fn inside(object: Object, ty: Ty, offset: usize) -> Self {
        Self { ty, holder: Holder::Memory(object.address() + offset), why_fixed: None }
    }

    pub fn field(self, field: Field) -> Answer<Self> {
        let this = self.followed()?.unboxed();
        let (ty, start, outer) = match (this.object(), this.holder) {
            (Some(object), _) => (object.class().ty, object.address(), None),
            (None, Holder::Memory(address)) if this.ty.is_value_type() => (this.ty, address, this.why_fixed),
            _ => return Err(NULL.into()),
        };
        // Some of the overlay's fields hold what is no ordinary object.
        if !ty.ancestors()?.contains(&field.owner) || field.module.is_overlay() {
            return Err("the value has no such field".into());
        }
        let holder = Holder::Memory(start + field.offset()? as usize);
        Ok(Self { ty: field.ty, holder, why_fixed: outer.or(why_fixed(field)) })
    }

    pub fn element(self, index: u32) -> Answer<Self> {
        let this = self.followed()?;
        let (ty, start, length, why_fixed) =
            match (this.object().map(|object| (object, object.class())), this.ty.known()) {
                (Some((object, class)), _) if class.element.is_some() || class.ty.is(Known::String) => {
                    let ty = class.element.map_or_else(|| class.ty.universe.known(Known::Char), Ok)?;
                    let start = object.address() + class.elements_offset() as usize;
                    (ty, start, object.length(), READ_ONLY.filter(|_| class.element.is_none()))
                }
                (_, Some(span @ (Known::Span | Known::ReadOnlySpan))) => {
                    let part =
                        |name, size| Ok::<_, super::Refusal>(this.field(this.ty.find_field(name)?)?.holder.read(size));
                    let why_fixed = READ_ONLY.filter(|_| span == Known::ReadOnlySpan);
                    (this.ty.arguments()[0], part("_reference", 8)? as usize, part("_length", 4)? as u32, why_fixed)
                }
                _ => return Err("the value has no elements".into()),
            };
        if index >= length {
            return Err("the index is out of range".into());
        }
        Ok(Self { ty, holder: Holder::Memory(start + index as usize * ty.storage()?.size() as usize), why_fixed })
    }

    pub fn dimension(self, index: u32) -> Answer<Self> {
        let array = self.followed()?.object().ok_or(NULL)?;
        let ty = array.class().ty;
        if !matches!(ty.form, Form::Array { rank, .. } if index < rank.into()) {
            return Err("the value has no such dimension".into());
        }
        let length = Self::inside(array, ty.universe.known(Known::Int32)?, (ELEMENTS_OFFSET + 4 * index) as usize);
        Ok(Self { why_fixed: READ_ONLY, ..length })
    }

    /// Only a primitive or an enum, of exactly that type.
    pub fn assign_bits(self, ty: Ty, bits: u64) -> Answer<()> {
        let scalar = match self.ty.storage()? {
            Storage::Scalar(scalar) if ty == self.ty && (ty.is_primitive() || ty.is_enum()) => scalar,
            _ => return Err(OTHER_TYPE.into()),
        };
        // SAFETY: the place holds such a scalar, and a register is a whole word.
        unsafe {
            match self.assignable()? {
                Holder::Register(word) => word.write(normalize(scalar, bits)),
                Holder::Memory(to) => (to as *mut u8).copy_from(bits.to_le_bytes().as_ptr(), scalar.size() as usize),
                Holder::Copy(_) => {}
            }
        }
        Ok(())
    }

    pub fn assign_reference(self, vm: &Vm, value: Option<Object>) -> Answer<()> {
        let fits = value.map_or(Ok(true), |object| object.class().ty.is_assignable_to(self.ty))?;
        if !fits || !matches!(self.ty.storage()?, Storage::Scalar(Scalar::Object)) {
            return Err(OTHER_TYPE.into());
        }
        // SAFETY: the place holds a reference, and so is aligned.
        unsafe {
            match self.assignable()? {
                Holder::Register(word) => word.write(Object::address_or_null(value) as u64),
                Holder::Memory(to) => vm.heap.store(AtomicUsize::from_ptr(to as *mut usize), value),
                Holder::Copy(_) => {}
            }
        }
        Ok(())
    }

    /// A copy always has a reason why it is fixed.
    fn assignable(self) -> Answer<Holder> {
        self.why_fixed.map_or(Ok(self.holder), |reason| Err(reason.into()))
    }
}

/// The class library's unsafe code relies on its private fields.
fn why_fixed(field: Field) -> Option<&'static str> {
    let is_open = field.module.packed.is_user() || field.flags & field::ACCESS_MASK == field::PUBLIC;
    (!is_open).then_some("it is private to the class library")
}
