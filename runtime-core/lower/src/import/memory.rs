//! Loads, stores and copies through addresses.

use super::regions::Role;
use super::{Fact, Importer, Source, Value};
use crate::stop::{Lowered, require};
use crate::{Access, Condition, Fence, Op, Place, Reg};
use cilica_types::{Kind, Scalar, Storage, Ty, Typed};

#[derive(Clone, Copy)]
#[repr(align(8))]
pub struct Location {
    pub base: Reg,
    pub offset: u32,
    pub place: Place,
    pub may_be_null: bool,
}

impl Location {
    pub fn in_frame(base: Reg, offset: u32) -> Self {
        Self { base, offset, place: Place::Unknown, may_be_null: false }
    }

    pub fn plus(self, offset: u32) -> Self {
        Self { offset: self.offset.wrapping_add(offset), ..self }
    }

    pub fn touching(self, place: Place) -> Self {
        Self { place, ..self }
    }
}

impl Importer<'_> {
    /// Where a pointer points, or where a struct is.
    #[inline]
    pub fn locate(&mut self, address: Value) -> Lowered<Location> {
        let (base, offset) = match address.source {
            Source::Offset(base, offset) => (base, offset),
            _ => (self.register(address)?, 0),
        };
        let place = if let Fact::Address(place) = address.fact { place } else { Place::Unknown };
        Ok(Location { base, offset, place, may_be_null: !address.is_never_null() && address.layout().is_none() })
    }

    pub fn pop_location(&mut self) -> Lowered<Location> {
        let address = self.pop_pointer()?;
        self.locate(address)
    }

    /// The location as a value, after a null check.
    pub fn address_of(&mut self, location: Location) -> Lowered<Value> {
        if location.may_be_null {
            self.emit(Op::NullCheck { value: location.base })?;
        }
        Ok(Value::address(location.base, location.offset, location.place))
    }

    /// The location in a register, after a null check.
    pub fn checked_register(&mut self, location: Location) -> Lowered<Reg> {
        let address = self.address_of(location)?;
        self.register(address)
    }

    fn access(&self, location: Location, scalar: Scalar) -> Access {
        // Acquiring and releasing need alignment. Without it, a fence orders a plain access.
        let volatile = self.prefixes.is_volatile && !self.prefixes.is_unaligned;
        Access { scalar, place: location.place, null_check: location.may_be_null, volatile }
    }

    pub fn load_scalar(&mut self, location: Location, scalar: Scalar) -> Lowered<Value> {
        let (access, Location { base: address, offset, .. }) = (self.access(location, scalar), location);
        if access.volatile {
            self.before_memory_write()?;
        }
        let value = self.compute(scalar.kind(), |to| Op::Load { to, address, offset, access })?;
        if !access.volatile {
            self.fence_if_volatile(Fence::Acquire)?;
        }
        Ok(value.with(Fact::of_scalar(scalar)))
    }

    /// A struct stays where it is for now.
    pub fn load(&mut self, location: Location, storage: Storage) -> Lowered<Value> {
        match storage {
            Storage::Scalar(scalar) => self.load_scalar(location, scalar),
            Storage::Struct(layout) => {
                let value = self.address_of(location)?.with(Fact::Struct { layout, is_exposed: true });
                if !self.prefixes.is_volatile {
                    return Ok(value);
                }
                let copy = self.copy_struct(value, layout)?;
                self.fence(Fence::Acquire).map(|()| copy)
            }
        }
    }

    pub fn load_typed(&mut self, location: Location, typed: Typed) -> Lowered<Value> {
        let value = self.load(location, typed.storage)?;
        Ok(if let Storage::Scalar(Scalar::Object) = typed.storage {
            value.with(Fact::Declared(typed.ty))
        } else {
            value
        })
    }

    /// Pops a value for [`Importer::store`], which itself truncates integers.
    pub fn pop_for_store(&mut self, storage: Storage) -> Lowered<Value> {
        self.pop_as(match storage {
            Storage::Scalar(scalar) if scalar.size() < 4 => Storage::Scalar(Scalar::I32),
            _ => storage,
        })
    }

    pub fn store(&mut self, location: Location, storage: Storage, value: Value) -> Lowered {
        self.before_memory_write()?;
        let source = self.register(value)?;
        match storage {
            Storage::Scalar(scalar) => {
                let access = self.access(location, scalar);
                if !access.volatile {
                    self.fence_if_volatile(Fence::Release)?;
                }
                self.emit(Op::Store { address: location.base, offset: location.offset, value: source, access })
            }
            Storage::Struct(layout) => {
                let destination = self.checked_register(location)?;
                self.fence_if_volatile(Fence::Release)?;
                self.emit(Op::Copy { destination, source, layout })
            }
        }
    }

    pub fn zero(&mut self, location: Location, storage: Storage) -> Lowered {
        match storage {
            Storage::Scalar(scalar) => self.store(location, storage, Value::constant(scalar.kind(), 0)),
            Storage::Struct(layout) => {
                self.before_memory_write()?;
                let destination = self.checked_register(location)?;
                self.emit(Op::Zero { destination, size: layout.size })
            }
        }
    }

    pub fn fence(&mut self, fence: Fence) -> Lowered {
        self.before_memory_write()?;
        self.emit(Op::Fence(fence))
    }

    fn fence_if_volatile(&mut self, fence: Fence) -> Lowered {
        if self.prefixes.is_volatile { self.fence(fence) } else { Ok(()) }
    }

    /// Puts a value in a home of its own, which lasts as long as the frame.
    pub fn spill(&mut self, storage: Storage, value: Value) -> Lowered<Location> {
        let location = Location::in_frame(self.draft.registers.fresh_home(storage)?, 0);
        self.store(location, storage, value).map(|()| location)
    }

    pub fn load_indirect(&mut self, storage: Storage, ty: Option<Ty>) -> Lowered {
        let location = self.pop_location()?;
        let value = match ty {
            Some(ty) => self.load_typed(location, Typed { ty, storage })?,
            None => self.load(location, storage)?,
        };
        self.push(value)
    }

    pub fn store_indirect(&mut self, storage: Storage) -> Lowered {
        let (value, location) = (self.pop_for_store(storage)?, self.pop_location()?);
        self.store(location, storage, value)
    }

    pub fn zero_indirect(&mut self, storage: Storage) -> Lowered {
        let location = self.pop_location()?;
        self.zero(location, storage)
    }

    /// An unsigned number of bytes.
    fn pop_size(&mut self) -> Lowered<Value> {
        let size = self.pop_integer()?;
        self.widen_to_native(size, false)
    }

    pub fn copy_block(&mut self) -> Lowered {
        let (size, source, destination) = (self.pop_size()?, self.pop_location()?, self.pop_location()?);
        self.unless_empty(size, |this, size| {
            let (destination, source) = (this.checked_register(destination)?, this.checked_register(source)?);
            this.emit(Op::MoveBytes { destination, source, size })
        })
    }

    pub fn fill_block(&mut self) -> Lowered {
        let (size, byte) = (self.pop_size()?, self.pop_as(Storage::Scalar(Scalar::I32))?);
        let destination = self.pop_location()?;
        self.unless_empty(size, |this, size| {
            let (destination, value) = (this.checked_register(destination)?, this.register(byte)?);
            this.emit(Op::FillBytes { destination, value, size })
        })
    }

    /// A block of no bytes may be at null.
    fn unless_empty(&mut self, size: Value, write: impl FnOnce(&mut Self, Reg) -> Lowered) -> Lowered {
        self.before_memory_write()?;
        self.fence_if_volatile(Fence::Full)?;
        let register = self.register(size)?;
        match size.bits() {
            Some(0) => {}
            Some(_) => write(self, register)?,
            None => self.unless(Condition::Equal, size, Value::constant(Kind::I64, 0), |this| write(this, register))?,
        }
        self.fence_if_volatile(Fence::Acquire)
    }

    pub(super) fn allocate_locally(&mut self) -> Lowered {
        let is_in_handler = self.regions.outwards(self.region).any(|(_, region)| region.role != Role::Protected);
        require!(!is_in_handler, "localloc is in a handler");
        let (size, zeroed) = (self.pop_size()?, self.variables.init_locals);
        require!(self.stack.is_empty(), "localloc finds other values on the stack");
        let size = self.register(size)?;
        let block = self.compute(Kind::I64, |to| Op::Localloc { to, size, zeroed })?;
        self.push(block)
    }
}
