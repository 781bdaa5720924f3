//! Types. There is one descriptor for each, so types compare by address.

use crate::{
    Category, Class, Context, Definition, Known, Layout, Loaded, Loader, Module, Scalar, Statics, Storage, Typed,
    Universe,
};
use cilica_base::OnceRef;
use core::sync::atomic::{AtomicBool, AtomicUsize};

pub type Ty = &'static TypeData;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A generic definition by itself is the definition applied to its own parameters.
    Named {
        definition: &'static Definition,
        arguments: &'static [Ty],
    },
    /// An array of one dimension that starts at 0.
    Vector(Ty),
    Array {
        element: Ty,
        rank: u8,
    },
    Pointer(Ty),
    ByRef(Ty),
    /// The result, then the parameters.
    FunctionPointer {
        signature: &'static [Ty],
        unmanaged: bool,
    },
    /// A row of a module's GenericParam table.
    Parameter {
        module: Module,
        row: u32,
    },
}

pub struct TypeData {
    pub state: TypeState,
    pub universe: &'static Universe,
    pub loader: Loader,
    pub form: Form,
    /// It follows from names alone, so it is the same on every run.
    pub hash: u32,
    /// How deeply other types nest in this one.
    pub nesting: u16,
    /// It mentions a generic parameter, and so has no layout.
    pub is_open: bool,
    pub(crate) is_validated: AtomicBool,
    pub(crate) ancestors: OnceRef<&'static [Ty]>,
    pub(crate) interfaces: OnceRef<&'static [Ty]>,
    pub(crate) layout: OnceRef<Layout>,
    pub(crate) statics: OnceRef<Statics>,
    pub(crate) class: OnceRef<Class>,
    pub(crate) vector: OnceRef<TypeData>,
}

/// What the running program adds to a type. Each word starts as zero, and the runtime gives it its meaning.
#[derive(Default)]
pub struct TypeState {
    /// The `RuntimeType` object.
    pub object: AtomicUsize,
    /// The object that holds the static fields.
    pub statics: AtomicUsize,
    /// [`TypeState::INITIALIZED`] once the static constructor has finished.
    pub initialization: AtomicUsize,
    /// The type's index among each thread's statics.
    pub thread_statics: AtomicUsize,
    /// In place of that, for a collectible type: each thread's copy of its fields.
    pub thread_holders: AtomicUsize,
    /// The classes with instances that derive from the type or implement it.
    pub subtypes: AtomicUsize,
}

impl TypeState {
    pub const INITIALIZED: usize = 1;
}

identity!(TypeData, |ty| ty.hash);

impl TypeData {
    pub(crate) fn new(
        universe: &'static Universe,
        loader: Loader,
        form: Form,
        hash: u32,
        nesting: u16,
        is_open: bool,
    ) -> Self {
        Self {
            state: TypeState::default(),
            universe,
            loader,
            form,
            hash,
            nesting,
            is_open,
            is_validated: AtomicBool::new(false),
            ancestors: OnceRef::new(),
            interfaces: OnceRef::new(),
            layout: OnceRef::new(),
            statics: OnceRef::new(),
            class: OnceRef::new(),
            vector: OnceRef::new(),
        }
    }

    #[inline]
    pub fn definition(&self) -> Option<&'static Definition> {
        match self.form {
            Form::Named { definition, .. } => Some(definition),
            _ => None,
        }
    }

    #[inline]
    pub fn arguments(&self) -> &'static [Ty] {
        match self.form {
            Form::Named { arguments, .. } => arguments,
            _ => &[],
        }
    }

    /// What the signatures of the type's members are read in.
    pub fn context(&self) -> Context<'static> {
        Context { types: self.arguments(), methods: &[] }
    }

    #[inline]
    pub fn known(&self) -> Option<Known> {
        self.definition()?.known
    }

    #[inline]
    pub fn is(&self, known: Known) -> bool {
        self.known() == Some(known)
    }

    #[inline]
    pub fn category(&self) -> Option<Category> {
        Some(self.definition()?.category)
    }

    #[inline]
    pub fn is_value_type(&self) -> bool {
        matches!(self.category(), Some(Category::Primitive(_) | Category::Enum | Category::Struct))
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self.category(), Some(Category::Primitive(_)))
    }

    pub fn is_enum(&self) -> bool {
        self.category() == Some(Category::Enum)
    }

    #[inline]
    pub fn is_interface(&self) -> bool {
        self.category() == Some(Category::Interface)
    }

    pub fn is_delegate(&self) -> bool {
        self.category() == Some(Category::Delegate)
    }

    /// Its values are object references.
    pub fn is_reference_type(&self) -> bool {
        matches!(self.category(), Some(Category::Class | Category::Interface | Category::Delegate)) || self.is_array()
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        self.array_element().is_some()
    }

    #[inline]
    pub fn array_element(&self) -> Option<Ty> {
        match self.form {
            Form::Vector(element) | Form::Array { element, .. } => Some(element),
            _ => None,
        }
    }

    /// The `T` of `Nullable<T>`.
    pub fn nullable_value(&self) -> Option<Ty> {
        self.arguments().first().copied().filter(|_| self.is(Known::Nullable))
    }

    pub fn is_abstract(&self) -> bool {
        self.definition().is_some_and(Definition::is_abstract)
    }

    /// No class derives from it.
    pub fn is_sealed(&self) -> bool {
        self.definition().is_none_or(Definition::is_sealed)
    }

    /// An enum's integer type, and otherwise the type itself.
    pub fn underlying(&'static self) -> Loaded<Ty> {
        match self.definition() {
            Some(definition) if definition.category == Category::Enum => definition.enum_underlying(),
            _ => Ok(self),
        }
    }

    /// How a variable of this type is held.
    #[inline]
    pub fn storage(&'static self) -> Loaded<Storage> {
        self.storage_within(0)
    }

    pub(crate) fn storage_within(&'static self, depth: u32) -> Loaded<Storage> {
        let scalar = match self.form {
            Form::Named { definition, .. } => match definition.category {
                Category::Class | Category::Interface | Category::Delegate => Scalar::Object,
                Category::Primitive(scalar) => scalar,
                Category::Enum => return definition.enum_underlying()?.storage_within(depth),
                Category::Struct => return self.layout_within(depth).map(Storage::Struct),
            },
            Form::Vector(_) | Form::Array { .. } => Scalar::Object,
            Form::Pointer(_) | Form::FunctionPointer { .. } => Scalar::I64,
            Form::ByRef(_) => Scalar::Interior,
            Form::Parameter { .. } => return Err(self.load_error("a generic parameter has no layout")),
        };
        Ok(Storage::Scalar(scalar))
    }

    pub fn typed(&'static self) -> Loaded<Typed> {
        Ok(Typed { ty: self, storage: self.storage()? })
    }

    pub fn vector(&'static self) -> Loaded<Ty> {
        self.vector.get_or_try(|| self.universe.intern(Form::Vector(self)))
    }

    pub fn array(&'static self, rank: u8) -> Loaded<Ty> {
        self.universe.intern(Form::Array { element: self, rank })
    }

    pub fn pointer(&'static self) -> Loaded<Ty> {
        self.universe.intern(Form::Pointer(self))
    }

    pub fn by_ref(&'static self) -> Loaded<Ty> {
        self.universe.intern(Form::ByRef(self))
    }

    #[cold]
    pub(crate) fn load_error(&self, cause: &str) -> crate::LoadError {
        self.universe.error(crate::Fault::TypeLoad, format_args!("Could not load type '{self}': {cause}."))
    }
}
