//! The set of everything that one runtime has loaded.

use crate::dynamic_casts::DynamicCastScan;
use crate::plug_ins::PlugIns;
use crate::{
    Definition, Fault, Form, Known, LoadError, Loaded, Loader, LoaderData, Method, Module, ModuleData, Ty, TypeData,
    Visibility, combine, hash_name,
};
use cilica_base::{OnceRef, Permanent};
use cilica_metadata::UserString;
use cilica_metadata::image::{Image, PackedAssembly, SectionKind};
use core::fmt;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize};

/// How deeply types may nest in each other's arguments and elements.
pub const MAX_TYPE_NESTING: u16 = 1024;

/// What `RuntimeFeature` says about code that is made at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DynamicCode {
    Unsupported,
    Interpreted,
    Compiled,
}

pub struct Universe {
    pub memory: &'static Permanent,
    /// The permanent one, whose memory that is.
    pub loader: Loader,
    pub image: Image<'static>,
    /// What a new method's entry points at.
    pub(crate) first_entry: usize,
    pub(crate) empty_slots: OnceRef<&'static [Method]>,
    modules: &'static [OnceRef<ModuleData>],
    pub(crate) plug_ins: PlugIns,
    known: [OnceRef<TypeData>; Known::COUNT],
    dynamic_code: AtomicU8,
    folds_dynamic_code: AtomicBool,
    /// The runtime answers [`LoadError::AssemblyWanted`].
    pub(crate) asks_for_assemblies: AtomicBool,
    /// Of `Delegate._methodPtr`, once it has been found.
    pub(crate) delegate_pointer_offset: AtomicU32,
    pub(crate) dynamic_cast_scan: DynamicCastScan,
}

pub type Literal = &'static LiteralData;

/// The text of a string literal. Equal texts share one, whichever modules they are in, except that one which was first
/// met in a collectible loader is that loader's own.
pub struct LiteralData {
    pub loader: Loader,
    pub text: UserString<'static>,
    /// The string object, or zero until the runtime makes it.
    pub object: AtomicUsize,
    hash: u32,
}

identity!(LiteralData, |literal| literal.hash);

impl fmt::Display for LiteralData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        for character in char::decode_utf16(self.text.units()) {
            write!(f, "{}", character.unwrap_or(char::REPLACEMENT_CHARACTER).escape_debug())?;
        }
        f.write_str("\"")
    }
}

impl Universe {
    pub fn new(memory: &'static Permanent, image: Image<'static>, first_entry: usize) -> Loaded<&'static Self> {
        let modules = memory.slice_with(image.assembly_count() as usize, |_| OnceRef::new())?;
        Ok(memory.alloc(Self {
            memory,
            loader: LoaderData::permanent(memory)?,
            image,
            first_entry,
            empty_slots: OnceRef::new(),
            modules,
            plug_ins: PlugIns::default(),
            known: [const { OnceRef::new() }; Known::COUNT],
            dynamic_code: AtomicU8::new(DynamicCode::Unsupported as u8),
            folds_dynamic_code: AtomicBool::new(true),
            asks_for_assemblies: AtomicBool::new(false),
            delegate_pointer_offset: AtomicU32::new(0),
            dynamic_cast_scan: DynamicCastScan::default(),
        })?)
    }

    /// Call this before anything is loaded. Until then dynamic code is unsupported.
    pub fn set_dynamic_code(&self, kind: DynamicCode) {
        self.dynamic_code.store(kind as u8, Relaxed);
    }

    pub fn dynamic_code(&self) -> DynamicCode {
        use DynamicCode::*;
        [Unsupported, Interpreted, Compiled][usize::from(self.dynamic_code.load(Relaxed))]
    }

    /// Makes code ask the runtime for that as it runs. Code that is compiled ahead of time for a runtime that may have a
    /// JIT must do so, and so must the runtime that lowers it again, since the two have to agree on every label.
    pub fn keep_dynamic_code_unfolded(&self) {
        self.folds_dynamic_code.store(false, Relaxed);
    }

    pub fn folded_dynamic_code(&self) -> Option<DynamicCode> {
        self.folds_dynamic_code.load(Relaxed).then(|| self.dynamic_code())
    }

    /// From now on a user's reference that no name resolves gives [`LoadError::AssemblyWanted`].
    pub fn ask_for_assemblies(&self) {
        self.asks_for_assemblies.store(true, Relaxed);
    }

    /// Each distinct message is kept for good, so it may name what metadata holds but no text that a caller makes up.
    #[cold]
    pub fn error(&self, fault: Fault, message: fmt::Arguments<'_>) -> LoadError {
        self.loader.error(fault, message)
    }

    /// `visit` must load no method.
    pub fn for_each_permanent_method(&self, visit: impl FnMut(crate::Method)) {
        self.loader.methods.for_each(visit);
    }

    /// How many assemblies the image holds, and the permanent plug-ins so far.
    pub fn module_count(&self) -> u32 {
        self.image.assembly_count() + self.plug_ins.permanent_count()
    }

    /// The assembly at this index, which need not be loaded.
    pub fn packed(&self, index: u32) -> Loaded<PackedAssembly<'static>> {
        let packed = self.plug_in(index).map_or_else(|| self.image.assembly(index), |plug_in| Ok(plug_in.packed));
        packed.map_err(|error| self.error(Fault::BadImageFormat, format_args!("{error}")))
    }

    /// The portable PDB of the assembly at this index.
    pub fn symbols(&self, index: u32) -> Option<&'static [u8]> {
        self.plug_in(index)
            .map_or_else(|| self.image.find_section(SectionKind::SYMBOLS, index), |plug_in| plug_in.symbols)
    }

    /// The index of the first listed assembly with this simple name, in any case.
    pub fn find_assembly(&self, name: &str) -> Option<u32> {
        let is_it = |module: &Module| {
            module.visibility == Visibility::Listed && module.packed.name().eq_ignore_ascii_case(name)
        };
        self.image.find_assembly(name).or_else(|| Some(self.plug_ins.permanent().find(is_it)?.index))
    }

    pub fn module(&'static self, index: u32) -> Loaded<Module> {
        match self.modules.get(index as usize) {
            Some(cell) => cell.get_or_try(|| ModuleData::load(self, index, self.packed(index)?)),
            None => self.plug_in(index).ok_or(LoadError::Plain(Fault::BadImageFormat)),
        }
    }

    pub fn core_library(&'static self) -> Loaded<Module> {
        self.module(Image::CORE_LIBRARY)
    }

    pub fn overlay(&'static self) -> Loaded<Module> {
        self.module(Image::OVERLAY)
    }

    pub fn find_module(&'static self, name: &str) -> Loaded<Module> {
        let index = self.find_assembly(name).ok_or_else(|| {
            let cause = "The program image does not hold it.";
            self.error(Fault::FileNotFound, format_args!("Could not load file or assembly '{name}'. {cause}"))
        })?;
        self.module(index)
    }

    /// A generic one is applied to its own parameters.
    #[inline]
    pub fn known(&'static self, known: Known) -> Loaded<Ty> {
        self.known[known as usize].get_or_try(|| {
            let (namespace, name) = known.path();
            self.core_library()?.find_definition(namespace, name)?.ty()
        })
    }

    /// A known generic type with its one argument.
    pub fn known_of(&'static self, known: Known, argument: Ty) -> Loaded<Ty> {
        self.known(known)?.definition().ok_or(LoadError::Plain(Fault::TypeLoad))?.instantiate(&[argument])
    }

    pub fn function_pointer(&'static self, signature: &[Ty], unmanaged: bool) -> Loaded<Ty> {
        self.intern_list(signature, |signature| Form::FunctionPointer { signature, unmanaged })
    }

    pub fn literal(&self, text: UserString<'static>) -> Loaded<Literal> {
        self.literal_in(self.loader, text)
    }

    /// The text lasts as long as `loader`.
    pub(crate) fn literal_in(&self, loader: Loader, text: UserString<'static>) -> Loaded<Literal> {
        let hash = hash_name(text.0.as_flattened().iter().copied());
        let is_equal = |literal: &LiteralData| literal.text == text;
        // Its own comes first, so that a loader's code sees one object for a text whatever is interned later.
        let find = || loader.literals.find(hash, is_equal).or_else(|| self.loader.literals.find(hash, is_equal));
        if let Some(known) = loader.is_collectible().then(find).flatten() {
            return Ok(known);
        }
        let create = || Ok(LiteralData { loader, text, object: AtomicUsize::new(0), hash });
        loader.literals.intern(loader.memory, hash, is_equal, create)
    }

    pub(crate) fn intern(&'static self, form: Form) -> Loaded<Ty> {
        self.intern_list(&[], |_| form)
    }

    /// Interns the form that `build` makes from a list, which is copied only if the type is new.
    pub(crate) fn intern_list(&'static self, list: &[Ty], build: impl Fn(&'static [Ty]) -> Form) -> Loaded<Ty> {
        let head = build(&[]);
        let (seed, element) = match head {
            Form::Named { definition, .. } => (definition.hash, None),
            Form::Vector(element) => (1, Some(element)),
            Form::Pointer(element) => (2, Some(element)),
            Form::ByRef(element) => (3, Some(element)),
            Form::FunctionPointer { unmanaged, .. } => (4 + u32::from(unmanaged), None),
            Form::Array { element, rank } => (8 + u32::from(rank), Some(element)),
            Form::Parameter { module, row } => (combine(module.hash, row), None),
        };
        let parts = || list.iter().copied().chain(element);
        let home = match head {
            Form::Named { definition: &Definition { module, .. }, .. } | Form::Parameter { module, .. } => {
                module.loader
            }
            _ => self.loader,
        };
        let (hash, loader) = parts()
            .fold((seed, home), |(hash, loader), part| (combine(hash, part.hash), loader.or_younger(part.loader)));
        let matches = |ty: &TypeData| match ty.form {
            Form::Named { arguments: held, .. } | Form::FunctionPointer { signature: held, .. } => {
                held == list && build(held) == ty.form
            }
            form => form == head,
        };
        loader.types.intern(loader.memory, hash, matches, || {
            let nesting = parts().map(|part| part.nesting + 1).max().unwrap_or(0);
            if nesting > MAX_TYPE_NESTING {
                let message = format_args!("Could not load a type that nests more than {MAX_TYPE_NESTING} deep.");
                return Err(self.error(Fault::TypeLoad, message));
            }
            let is_open = matches!(head, Form::Parameter { .. }) || parts().any(|part| part.is_open);
            if loader.is_collectible() {
                parts().map(|part| part.loader).chain([home]).try_for_each(|other| loader.depend_on(other))?;
            }
            Ok(TypeData::new(self, loader, build(loader.memory.copy(list)?), hash, nesting, is_open))
        })
    }

    pub fn find_literal(&self, text: UserString<'_>) -> Option<Literal> {
        self.loader.literals.find(hash_name(text.0.as_flattened().iter().copied()), |literal| literal.text == text)
    }

    /// As [`Universe::with_types`], a little slower, but with one copy of the code for all its callers.
    pub fn with_types_out_of_line<T>(
        &self,
        count: usize,
        mut each: impl FnMut(usize) -> Loaded<Ty>,
        finish: impl FnOnce(&[Ty]) -> Loaded<T>,
    ) -> Loaded<T> {
        let (mut finish, mut result) = (Some(finish), None);
        self.lend_types(count, &mut each, &mut |list| result = finish.take().map(|finish| finish(list)))?;
        result.expect("the list was lent")
    }

    #[inline(never)]
    fn lend_types(
        &self,
        count: usize,
        each: &mut dyn FnMut(usize) -> Loaded<Ty>,
        borrower: &mut dyn FnMut(&[Ty]),
    ) -> Loaded<()> {
        self.with_types(count, each, |list| {
            borrower(list);
            Ok(())
        })
    }

    /// Lends `finish` a list of `count` types, without keeping memory for it.
    pub fn with_types<T>(
        &self,
        count: usize,
        mut each: impl FnMut(usize) -> Loaded<Ty>,
        finish: impl FnOnce(&[Ty]) -> Loaded<T>,
    ) -> Loaded<T> {
        if count == 0 {
            return finish(&[]);
        }
        let first = each(0)?;
        let (mut inline, scratch) = ([first; 6], self.memory.scratch());
        let list = match inline.get_mut(..count) {
            Some(list) => list,
            None => scratch.filled(count, first)?,
        };
        for (index, ty) in list.iter_mut().enumerate().skip(1) {
            *ty = each(index)?;
        }
        finish(list)
    }
}
