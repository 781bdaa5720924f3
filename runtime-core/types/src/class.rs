//! What an object's header points at: all that the collector, casts and virtual calls read.

use crate::{Form, Known, Layout, Loaded, Method, SecondarySupers, Storage, SuperCache, Ty, TypeData};
use cilica_base::OnceRef;
use cilica_base::layout::{ELEMENTS_OFFSET, FIELDS_OFFSET, STRING_CHARS_OFFSET, Shape};
use core::sync::atomic::AtomicUsize;

/// The class library keeps an element's size in 16 bits.
const MAX_ELEMENT_SIZE: u32 = u16::MAX as u32;

/// The methods of the vtable follow it directly.
#[repr(C)]
pub struct Class {
    pub shape: Shape,
    pub ty: Ty,
    /// An array's element type.
    pub element: Option<Ty>,
    /// The class and its superclasses, each at its depth below `Object`.
    pub display: [Option<Ty>; Class::DISPLAY_SIZE],
    pub secondary: SecondarySupers,
    /// The targets found so far for calls that have no vtable slot, chained by [`Class::bucket_of`].
    pub buckets: [OnceRef<DispatchEntry>; Class::BUCKETS],
    pub has_finalizer: bool,
    /// See [`TypeData::casts_dynamically`]. Every bit of such a class's secondary bitmap is set, so a clear bit still
    /// proves that an object lacks an interface.
    pub casts_dynamically: bool,
    /// It starts as zero, and the runtime gives it its meaning.
    pub state: AtomicUsize,
    pub vtable: &'static [Method],
    pub cache: SuperCache,
}

/// A chain ends in an entry with no key, so that a look-up needs no test for an empty bucket.
#[repr(C)]
pub struct DispatchEntry {
    pub key: Option<Method>,
    pub target: Option<Method>,
    pub next: Option<&'static DispatchEntry>,
}

static END_OF_CHAIN: DispatchEntry = DispatchEntry { key: None, target: None, next: None };

identity!(Class, |class| class.ty.hash);

impl core::fmt::Display for Class {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        self.ty.fmt(f)
    }
}

impl Class {
    pub const DISPLAY_SIZE: usize = 8;
    pub const BUCKETS: usize = 16;
    pub const VTABLE_OFFSET: usize = size_of::<Self>();

    #[inline]
    pub fn bucket_of(key: Method) -> usize {
        key.hash as usize % Self::BUCKETS
    }

    /// Where an array's elements or a string's characters begin.
    #[inline]
    pub fn elements_offset(&self) -> u32 {
        if self.element.is_some() { self.shape.elements_offset() } else { STRING_CHARS_OFFSET }
    }
}

impl TypeData {
    /// The class of this type's objects or boxes.
    #[inline]
    pub fn class(&'static self) -> Loaded<&'static Class> {
        self.class.get_or_try(|| self.build_class())
    }

    #[inline(never)]
    fn build_class(&'static self) -> Loaded<&'static Class> {
        let memory = self.universe.memory;
        // What can fail comes before what takes memory, since a failure is met again each time.
        let (vtable, interfaces) = (self.vtable()?, self.interfaces()?);
        let shape = self.shape()?;
        let ancestors = self.ancestors()?;
        let display = core::array::from_fn(|depth| ancestors.get(depth).copied());
        let deep_ancestors = ancestors.get(Class::DISPLAY_SIZE..).unwrap_or_default();
        let mut secondary = SecondarySupers::new(memory, deep_ancestors, interfaces)?;
        let casts_dynamically = self.casts_dynamically()?;
        if casts_dynamically {
            secondary.bitmap = u64::MAX;
        }

        let scratch = memory.scratch();
        let methods = scratch.copy(vtable)?;
        for method in methods.iter_mut() {
            *method = method.for_boxed_receiver()?;
        }
        let is_finalizer = |method: &Method| method.name == "Finalize" && !method.owner.is(Known::Object);
        let has_finalizer = methods.iter().take(self.universe.known(Known::Object)?.vtable()?.len()).any(is_finalizer);
        Ok(memory.alloc_with_tail(methods, |vtable| Class {
            shape,
            ty: self,
            element: self.array_element(),
            display,
            secondary,
            buckets: core::array::from_fn(|_| OnceRef::holding(&END_OF_CHAIN)),
            has_finalizer,
            casts_dynamically,
            state: AtomicUsize::new(0),
            vtable,
            cache: SuperCache::default(),
        })?)
    }

    /// How this array holds its elements.
    pub(crate) fn element_storage(&self, element: Ty) -> Loaded<Storage> {
        let storage = element.storage()?;
        if storage.has_interior_pointers() || element.is(Known::Void) {
            return Err(self.load_error("the heap cannot hold its elements"));
        }
        if storage.size() > MAX_ELEMENT_SIZE {
            return Err(self.load_error("its elements take more than 65,535 bytes each"));
        }
        Ok(storage)
    }

    fn shape(&'static self) -> Loaded<Shape> {
        let padded =
            |size: u32, references: &[u32]| if references.is_empty() { size } else { size + Shape::END_PADDING };
        let fixed = |base_size, references| Shape { base_size, element_size: 0, references, element_references: &[] };
        let array = |element: Ty, elements_offset| {
            let storage = self.element_storage(element)?;
            Ok(Shape {
                base_size: padded(elements_offset, storage.references()),
                element_size: storage.size(),
                references: &[],
                element_references: storage.references(),
            })
        };
        match self.form {
            Form::Vector(element) => array(element, ELEMENTS_OFFSET),
            Form::Array { element, rank } => array(element, ELEMENTS_OFFSET + 8 * u32::from(rank)),
            // The base size covers the terminating NUL.
            _ if self.is(Known::String) => Ok(Shape { element_size: 2, ..fixed(STRING_CHARS_OFFSET + 2, &[]) }),
            _ if self.is_value_type() => {
                let storage: Storage = self.storage()?;
                let offsets = storage.references();
                let references =
                    self.universe.memory.slice_with(offsets.len(), |index| FIELDS_OFFSET + offsets[index])?;
                Ok(fixed(padded(FIELDS_OFFSET + storage.size(), references), references))
            }
            _ if self.is_reference_type() => {
                let Layout { size, references, has_buffer, .. } = *self.layout()?;
                Ok(fixed(if has_buffer { padded(size, references) } else { size }, references))
            }
            _ => Err(self.load_error("it can have no instances")),
        }
    }
}
