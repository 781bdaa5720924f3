//! What an object's header points at: all that the collector, casts and virtual calls read.

use crate::{
    DynamicCode, Form, Known, Layout, Loaded, Loader, Method, MethodData, SecondarySupers, Storage, SuperCache, Ty,
    TypeData, WeakReferrer,
};
use cilica_base::layout::{ELEMENTS_OFFSET, FIELDS_OFFSET, STRING_CHARS_OFFSET, Shape};
use cilica_base::{Fallible, OnceRef};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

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
    is_weak_referrer: AtomicBool,
    /// It starts as zero, and the runtime gives it its meaning.
    pub state: AtomicUsize,
    /// A slot that has not been asked for holds a method that [stands for it](MethodData::empty_slot).
    pub(crate) vtable: &'static [OnceRef<MethodData>],
    pub cache: SuperCache,
}

/// A chain ends in an entry with no key, so that a look-up needs no test for an empty bucket.
#[repr(C)]
pub struct DispatchEntry {
    pub key: Option<Method>,
    pub target: Option<Method>,
    pub next: OnceRef<DispatchEntry>,
}

static END_OF_CHAIN: DispatchEntry = DispatchEntry { key: None, target: None, next: OnceRef::new() };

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

    /// Call this before the buckets or the cache take a descriptor of `loader`.
    #[inline]
    pub fn refer_weakly(&'static self, loader: Loader) -> Fallible<()> {
        self.ty.loader.refer_weakly(loader, self, &self.is_weak_referrer)
    }
}

impl WeakReferrer for Class {
    fn forget_dead(&self) {
        for cell in [&self.cache.ty, &self.cache.refused] {
            if cell.get().is_some_and(|ty| ty.loader.is_dead()) {
                cell.clear();
            }
        }
        for mut link in &self.buckets {
            while let Some(entry) = link.get() {
                let is_dead = [entry.key, entry.target].iter().flatten().any(|method| method.loader.is_dead());
                match entry.next.get() {
                    Some(next) if is_dead => link.replace(next),
                    _ => link = &entry.next,
                }
            }
        }
    }
}

impl TypeData {
    /// The class of this type's objects or boxes.
    #[inline]
    pub fn class(&'static self) -> Loaded<&'static Class> {
        self.class.get_or_try(|| self.build_class())
    }

    /// The class, if it has been needed.
    #[inline(always)]
    pub fn built_class(&self) -> Option<&'static Class> {
        self.class.get()
    }

    #[inline(never)]
    fn build_class(&'static self) -> Loaded<&'static Class> {
        let memory = self.loader.memory;
        // What can fail comes before what takes memory, since a failure is met again each time.
        let (slots, interfaces) = (self.universe.empty_slots(self.slot_count()?)?, self.interfaces()?);
        let has_finalizer = self.overrides_finalize()?;
        let shape = self.shape()?;
        let ancestors = self.ancestors()?;
        let display = core::array::from_fn(|depth| ancestors.get(depth).copied());
        let deep_ancestors = ancestors.get(Class::DISPLAY_SIZE..).unwrap_or_default();
        let mut secondary = SecondarySupers::new(memory, deep_ancestors, interfaces)?;
        let casts_dynamically = self.casts_dynamically()?;
        if casts_dynamically {
            secondary.bitmap = u64::MAX;
        }

        Ok(memory.alloc_with_tail(
            slots,
            |&method| OnceRef::holding(method),
            |vtable| Class {
                shape,
                ty: self,
                element: self.array_element(),
                display,
                secondary,
                buckets: core::array::from_fn(|_| OnceRef::holding(&END_OF_CHAIN)),
                has_finalizer,
                casts_dynamically,
                is_weak_referrer: AtomicBool::new(false),
                state: AtomicUsize::new(0),
                vtable,
                cache: SuperCache::default(),
            },
        )?)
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

    /// The offsets that the collector traces: the references, a word that points at a descriptor, and the header of an
    /// object whose shape can be unloaded.
    pub(crate) fn traced(&self, references: &'static [u32], descriptor: Option<u32>) -> Fallible<&'static [u32]> {
        let added = || self.loader.is_collectible().then_some(0).into_iter().chain(descriptor);
        if added().next().is_none() {
            return Ok(references);
        }
        let mut all = added().chain(references.iter().copied());
        Ok(self.loader.memory.slice_with(added().count() + references.len(), |_| all.next().unwrap_or(0))?)
    }

    /// The field in which an object of this class holds a descriptor, if that must keep the descriptor's loader alive.
    fn descriptor_offset(&'static self) -> Loaded<Option<u32>> {
        let universe = self.universe;
        let name = match self.known() {
            _ if universe.dynamic_code() == DynamicCode::Unsupported => return Ok(None),
            Some(Known::RuntimeType) => "m_handle",
            Some(Known::MethodInfoStub) => "m_value",
            Some(Known::FieldInfoStub) => "m_fieldHandle",
            _ if self.is_delegate() => {
                let offset = &universe.delegate_pointer_offset;
                if offset.load(Relaxed) == 0 {
                    offset.store(universe.known(Known::Delegate)?.find_field("_methodPtr")?.offset()?, Relaxed);
                }
                return Ok(Some(offset.load(Relaxed)));
            }
            _ => return Ok(None),
        };
        self.find_field(name)?.offset().map(Some)
    }

    fn shape(&'static self) -> Loaded<Shape> {
        let padded =
            |size: u32, references: &[u32]| if references.is_empty() { size } else { size + Shape::END_PADDING };
        let fixed = |base_size, references| Shape { base_size, element_size: 0, references, element_references: &[] };
        let array = |element: Ty, elements_offset| {
            let storage = self.element_storage(element)?;
            let references = self.traced(&[], None)?;
            Ok(Shape {
                base_size: padded(elements_offset, references).max(padded(elements_offset, storage.references())),
                element_size: storage.size(),
                references,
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
                    self.loader.memory.slice_with(offsets.len(), |index| FIELDS_OFFSET + offsets[index])?;
                let references = self.traced(references, None)?;
                Ok(fixed(padded(FIELDS_OFFSET + storage.size(), references), references))
            }
            _ if self.is_reference_type() => {
                let Layout { size, references, has_buffer, .. } = *self.layout()?;
                let references = self.traced(references, self.descriptor_offset()?)?;
                Ok(fixed(if has_buffer { padded(size, references) } else { size }, references))
            }
            _ => Err(self.load_error("it can have no instances")),
        }
    }
}
