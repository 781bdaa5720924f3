//! Making and reading managed objects from Rust.

use crate::exec::exceptions::Outcome;
use crate::state::thread::Thread;
use crate::state::vm::Vm;
use cilica_base::Fallible;
use cilica_base::layout::{ELEMENTS_OFFSET, Shape};
use cilica_heap::Object;
use cilica_lower::Symbol;
use cilica_metadata::UserString;
use cilica_types::{Class, Fault, FieldPlace, Known, Literal, LoadError, Loaded, Ty};
use core::fmt::{self, Write};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{AcqRel, Acquire};

/// `Array.MaxLength`.
const MAX_ARRAY_LENGTH: i64 = 0x7FFF_FFC7;
const MAX_STRING_LENGTH: i64 = 0x3FFF_FFDF;

pub(crate) trait ObjectExt: Copy {
    /// Not for the objects that hold statics, which have only a shape.
    fn class(self) -> &'static Class;

    /// The reference field at this offset.
    fn reference(self, offset: u32) -> Option<Object>;

    /// # Safety
    /// The object is an array or a string of `T`, which is no reference, and nothing else uses the elements meanwhile.
    unsafe fn elements<'a, T>(self) -> &'a mut [T];
}

impl ObjectExt for Object {
    #[inline]
    fn class(self) -> &'static Class {
        // SAFETY: the header points at a class.
        unsafe { self.field::<&Class>(0).read() }
    }

    #[inline]
    fn reference(self, offset: u32) -> Option<Object> {
        // SAFETY: the object's holder keeps what it refers to alive.
        unsafe { Object::from_address(reference_slot(self, offset).load(Acquire)) }
    }

    #[inline]
    unsafe fn elements<'a, T>(self) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        unsafe {
            core::slice::from_raw_parts_mut(self.field(self.class().elements_offset() as usize), self.length() as usize)
        }
    }
}

#[inline]
fn reference_slot<'a>(object: Object, offset: u32) -> &'a AtomicUsize {
    let shape = object.shape();
    let is_element = shape.element_references == [0]
        && (shape.elements_offset() as usize..object.size()).contains(&(offset as usize));
    debug_assert!(is_element || shape.references.contains(&offset));
    // SAFETY: offsets come from the object's own layout.
    unsafe { AtomicUsize::from_ptr(object.field(offset as usize)) }
}

/// Prints UTF-16 text.
pub(crate) struct Utf16<'a>(pub &'a [u16]);

impl fmt::Display for Utf16<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        char::decode_utf16(self.0.iter().copied())
            .try_for_each(|unit| f.write_char(unit.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}

impl Thread {
    #[inline]
    fn allocate(&self, class: &'static Class, length: u32) -> Outcome<Object> {
        self.admit_class(class)?;
        self.allocate_shape(&class.shape, length).or_else(|_| self.allocate_after_finalizers(&class.shape, length))
    }

    #[inline]
    fn allocate_shape(&self, shape: &'static Shape, length: u32) -> Fallible<Object> {
        // SAFETY: the region is this thread's.
        unsafe { self.vm.heap.allocate(&self.header.region, shape, length, self) }
    }

    #[cold]
    fn allocate_after_finalizers(&self, shape: &'static Shape, length: u32) -> Outcome<Object> {
        self.retry_after_finalizers(&mut || Ok(self.allocate_shape(shape, length)?))
    }

    /// An object that the program did not ask for here, and so could not expect to fail.
    pub(crate) fn new_essential(&self, class: &'static Class, length: u32) -> Outcome<Object> {
        self.admit_class(class)?;
        Ok(self.allocate_essential(&class.shape, length)?)
    }

    fn allocate_essential(&self, shape: &'static Shape, length: u32) -> Fallible<Object> {
        self.allocate_shape(shape, length).or_else(|_| self.vm.heap.allocate_essential(shape, length))
    }

    /// A zeroed instance or box.
    #[inline]
    pub(crate) fn new_object(&self, class: &'static Class) -> Outcome<Object> {
        let object = self.allocate(class, 0)?;
        if class.has_finalizer {
            self.register_finalizer(object)?;
        }
        Ok(object)
    }

    #[inline(never)]
    pub(crate) fn register_finalizer(&self, object: Object) -> Outcome<()> {
        // From here on the Rust frames hold the object, whatever a caller has said.
        let only_root = self.only_root.take();
        let outcome = self.with_room(|| Ok(self.vm.heap.register_finalizer(object)?));
        self.only_root.set(only_root);
        outcome
    }

    /// A zeroed string, or an array whose bounds, if it has any, are still to be written.
    #[inline]
    pub(crate) fn new_array(&self, class: &'static Class, length: i64) -> Outcome<Object> {
        let is_string = class.element.is_none();
        if (0..=if is_string { MAX_STRING_LENGTH } else { MAX_ARRAY_LENGTH }).contains(&length) {
            return self.allocate(class, length as u32);
        }
        Err(match length {
            _ if is_string => Fault::OutOfMemory.into(),
            0..=0x7FFF_FFFF => {
                LoadError::Described(Fault::OutOfMemory, &"Array dimensions exceeded supported range.").into()
            }
            _ => Fault::Overflow.into(),
        })
    }

    pub(crate) fn new_string(&self, text: &str) -> Outcome<Object> {
        let string =
            self.new_array(self.vm.universe.known(Known::String)?.class()?, text.encode_utf16().count() as i64)?;
        // SAFETY: the string is new.
        unsafe { string.elements() }.iter_mut().zip(text.encode_utf16()).for_each(|(slot, unit)| *slot = unit);
        Ok(string)
    }

    pub(crate) fn format_string(&self, text: fmt::Arguments<'_>) -> Outcome<Object> {
        self.new_string(self.vm.memory.scratch().format(text)?)
    }

    #[inline]
    pub(crate) fn set_reference(&self, object: Object, offset: u32, value: Option<Object>) {
        self.vm.heap.store(reference_slot(object, offset), value);
    }

    /// Stores into a vector of references, with no check of the value's type.
    pub(crate) fn set_element(&self, vector: Object, index: usize, value: Option<Object>) {
        assert!(index < vector.length() as usize);
        self.set_reference(vector, ELEMENTS_OFFSET + 8 * index as u32, value);
    }

    /// Moves whole words, some of them references, between places that may overlap and may be in the heap.
    ///
    /// # Safety
    /// Both ranges are valid and 8-aligned.
    #[inline]
    pub(crate) unsafe fn move_references(&self, destination: *mut u8, source: *const u8, size: usize) {
        use core::sync::atomic::Ordering::{Relaxed, Release};
        let (to, from) = (destination.cast::<usize>(), source.cast::<usize>().cast_mut());
        core::sync::atomic::fence(Release);
        // SAFETY: the caller's promise. Word by word, so that no thread sees half a reference.
        unsafe {
            let copy = |word| {
                AtomicUsize::from_ptr(to.add(word)).store(AtomicUsize::from_ptr(from.add(word)).load(Relaxed), Relaxed)
            };
            if to < from {
                (0..size / 8).for_each(copy)
            } else {
                (0..size / 8).rev().for_each(copy)
            }
            self.header.cards.get().mark_range(destination as usize, size);
        }
    }

    /// This thread's copy of a type's thread-static fields.
    #[inline]
    pub(crate) fn thread_statics(&self, ty: Ty) -> Outcome<Object> {
        let index = ty.state.thread_statics.load(Acquire);
        let table = self.statics_table().filter(|table| index < table.length() as usize);
        match table.and_then(|table| table.reference(ELEMENTS_OFFSET + 8 * index as u32)) {
            Some(statics) => Ok(statics),
            None => self.add_thread_statics(ty),
        }
    }

    #[inline]
    fn statics_table(&self) -> Option<Object> {
        // SAFETY: the header holds null or the table, and is a root.
        unsafe { Object::from_address(self.header.statics.get()) }
    }

    /// Index 0 stays empty, for the types that have no index yet.
    #[cold]
    fn add_thread_statics(&self, ty: Ty) -> Outcome<Object> {
        let index = publish(&ty.state.thread_statics, || Ok(self.vm.thread_static_types.fetch_add(1, AcqRel) + 1))?;
        let table = match self.statics_table() {
            Some(table) if index < table.length() as usize => table,
            old => {
                let table = self
                    .new_essential(self.vm.universe.known(Known::Object)?.vector()?.class()?, 2 * index as u32 + 8)?;
                for kept in 0..old.map_or(0, Object::length) {
                    self.set_element(
                        table,
                        kept as usize,
                        old.and_then(|old| old.reference(ELEMENTS_OFFSET + 8 * kept)),
                    );
                }
                self.header.statics.set(table.address());
                table
            }
        };
        let statics = self.allocate_essential(&ty.statics()?.thread_shape, 0)?;
        self.set_element(table, index, Some(statics));
        Ok(statics)
    }
}

/// The word's value, made first if it is still zero. Of threads that race, all get the first one's.
#[inline]
pub(crate) fn publish(word: &AtomicUsize, make: impl FnOnce() -> Loaded<usize>) -> Loaded<usize> {
    match word.load(Acquire) {
        0 => {
            let made = make()?;
            Ok(word.compare_exchange(0, made, AcqRel, Acquire).err().unwrap_or(made))
        }
        value => Ok(value),
    }
}

#[inline]
fn immortal(word: &AtomicUsize, make: impl FnOnce() -> Loaded<Object>) -> Loaded<Object> {
    let address = publish(word, || make().map(Object::address))?;
    // SAFETY: the word is not zero, and holds an object that never dies.
    Ok(unsafe { Object::from_address(address).unwrap_unchecked() })
}

/// The objects that never die. Making one never collects and runs no managed code, so the compiler may ask for them.
impl Vm {
    #[inline]
    pub(crate) fn literal(&self, literal: Literal) -> Loaded<Object> {
        immortal(&literal.object, || {
            let units = literal.text.units();
            let string =
                self.heap.allocate_immortal(&self.universe.known(Known::String)?.class()?.shape, units.len() as u32)?;
            // SAFETY: the string is new.
            unsafe { string.elements() }.iter_mut().zip(units).for_each(|(slot, unit)| *slot = unit);
            Ok(string)
        })
    }

    #[inline]
    pub(crate) fn type_object(&self, ty: Ty) -> Loaded<Object> {
        immortal(&ty.state.object, || {
            let object = self.heap.allocate_immortal(&self.universe.known(Known::RuntimeType)?.class()?.shape, 0)?;
            // SAFETY: the object is new, and that field is a native integer.
            unsafe { object.field::<Ty>(self.handle_offset()?).write(ty) };
            Ok(object)
        })
    }

    /// # Safety
    /// The object is a `RuntimeType`.
    pub(crate) unsafe fn type_of_type_object(&self, object: Object) -> Loaded<Ty> {
        // SAFETY: `type_object` made it.
        Ok(unsafe { object.field::<Ty>(self.handle_offset()?).read() })
    }

    fn handle_offset(&self) -> Loaded<usize> {
        let find =
            || self.universe.known(Known::RuntimeType)?.find_field("m_handle")?.offset().map(|offset| offset as usize);
        publish(&self.hooks.handle_offset, find)
    }

    #[inline]
    pub(crate) fn statics(&self, ty: Ty) -> Loaded<Object> {
        immortal(&ty.state.statics, || {
            let statics = self.heap.allocate_immortal(&ty.statics()?.shape, 0)?;
            // `String.Empty` is the one static field that no constructor sets.
            if ty.is(Known::String)
                && let FieldPlace::Static(offset) = ty.find_field("Empty")?.place()?
            {
                let empty = self.literal(self.universe.literal(UserString(&[]))?)?;
                self.heap.store(reference_slot(statics, offset), Some(empty));
            }
            Ok(statics)
        })
    }

    #[inline]
    pub(crate) fn address_of(&self, symbol: Symbol) -> Loaded<usize> {
        Ok(match symbol {
            Symbol::String(literal) => self.literal(literal)?.address(),
            Symbol::TypeObject(ty) => self.type_object(ty)?.address(),
            Symbol::Statics(ty) => self.statics(ty)?.address(),
            Symbol::Type(ty) => core::ptr::from_ref(ty) as usize,
            Symbol::Class(ty) => core::ptr::from_ref(ty.class()?) as usize,
            Symbol::Method(method) => core::ptr::from_ref(method) as usize,
            Symbol::Field(field) => core::ptr::from_ref(field) as usize,
            Symbol::Data(field) => field.data_address()?,
        })
    }
}
