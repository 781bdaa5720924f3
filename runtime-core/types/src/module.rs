//! A loaded assembly, and the definitions that its names and tokens stand for.

use crate::emitted::{EmittedMetadata, EmittedRow};
use crate::row_cells::RowCells;
use crate::{Definition, Fault, Form, LoadError, Loaded, Loader, MethodData, Ty, Universe, Visibility, hash_name};
use cilica_base::OnceRef;
use cilica_metadata::image::{Image, PackedAssembly, TypeEntry};
use cilica_metadata::{
    Assembly, AssemblyRef, Element, Error, ExportedType, Handle, MemberRef, Part, RowId, Table, Token, TypeDef, TypeRef,
};
use core::fmt;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

/// How many enclosing types and forwarders may lie between a name and its definition.
pub(crate) const MAX_INDIRECTIONS: u32 = 64;

pub type Module = &'static ModuleData;

pub struct ModuleData {
    pub universe: &'static Universe,
    /// Its index in the image, or after those among the plug-ins.
    pub index: u32,
    pub assembly: Assembly<'static>,
    pub packed: PackedAssembly<'static>,
    pub hash: u32,
    pub loader: Loader,
    pub visibility: Visibility,
    /// It is a user's, from a `Debug` build.
    pub is_built_for_debugging: bool,
    /// A plug-in's portable PDB.
    pub(crate) symbols: Option<&'static [u8]>,
    /// If `AssemblyBuilder` made it. The next four are then empty.
    pub(crate) emitted: Option<&'static EmittedMetadata>,
    pub(crate) definitions: RowCells<Definition>,
    pub(crate) references: RowCells<Definition>,
    /// For each AssemblyRef of a user's assembly.
    pub(crate) bindings: &'static [Binding],
    /// For each MemberRef met so far that names a method, that method in its type's definition.
    pub(crate) method_references: RowCells<MethodData>,
    /// For each section of the file, the copy that the program writes to, once it needs one.
    pub(crate) section_copies: &'static [OnceRef<&'static [AtomicU64]>],
}

/// What the program has answered when it was asked for an assembly.
#[derive(Default)]
pub(crate) struct Binding {
    module: OnceRef<ModuleData>,
    has_failed: AtomicBool,
}

identity!(ModuleData, |module| module.hash);

impl fmt::Display for ModuleData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.packed.name())
    }
}

impl ModuleData {
    /// One of the image's.
    pub(crate) fn load(universe: &'static Universe, index: u32, packed: PackedAssembly<'static>) -> Loaded<Module> {
        let assembly = Assembly::parse(packed.bytes())
            .map_err(|error| universe.error(Fault::BadImageFormat, format_args!("{}: {error}", packed.name())))?;
        Ok(universe.memory.alloc(Self::new(universe, universe.loader, index, packed, assembly)?)?)
    }

    #[inline(always)]
    pub(crate) fn new(
        universe: &'static Universe,
        loader: Loader,
        index: u32,
        packed: PackedAssembly<'static>,
        assembly: Assembly<'static>,
    ) -> Loaded<Self> {
        let (memory, rows) = (loader.memory, |table| assembly.row_count(table) as usize);
        let binding_count = if packed.is_user() { rows(Table::AssemblyRef) } else { 0 };
        Ok(Self {
            universe,
            index,
            packed,
            hash: hash_name(packed.name().bytes()),
            loader,
            visibility: Visibility::Listed,
            is_built_for_debugging: packed.is_user() && assembly.is_built_for_debugging(),
            symbols: None,
            emitted: None,
            definitions: RowCells::new(memory, rows(Table::TypeDef))?,
            references: RowCells::new(memory, rows(Table::TypeRef))?,
            bindings: memory.slice_with(binding_count, |_| Binding::default())?,
            method_references: RowCells::new(memory, rows(Table::MemberRef))?,
            section_copies: memory.slice_with(assembly.pe().sections().count(), |_| OnceRef::new())?,
            assembly,
        })
    }

    /// What is kept for a row: in `cells`, or else with an emitted row.
    #[inline]
    fn cell<T: Sync, R: RowId>(
        &self,
        cells: &RowCells<T>,
        row: R,
        of_emitted: fn(&'static EmittedRow) -> &'static OnceRef<T>,
    ) -> Loaded<&'static OnceRef<T>> {
        let found = cells.cell(self.loader.memory, (row.number() as usize).wrapping_sub(1))?;
        found.map_or_else(|| self.emitted_row(row).map(of_emitted), Ok)
    }

    fn binding(&self, row: AssemblyRef) -> Loaded<&'static Binding> {
        let found = self.bindings.get((row.number() as usize).wrapping_sub(1));
        found.map_or_else(|| self.emitted_row(row).map(|record| &record.binding), Ok)
    }

    fn emitted_row<R: RowId>(&self, row: R) -> Loaded<&'static EmittedRow> {
        let found = self.emitted.and_then(|emitted| emitted.record(row.token()));
        Ok(found.ok_or(Error::NoSuchRow(R::TABLE, row.number()))?)
    }

    pub(crate) fn method_reference(&self, row: MemberRef) -> Loaded<&'static OnceRef<MethodData>> {
        self.cell(&self.method_references, row, |record| &record.method)
    }

    /// Records which assembly a reference stands for, or that the program knows of none. The first assembly stays.
    pub fn bind(&self, reference: AssemblyRef, target: Option<Module>) -> Loaded<()> {
        let binding = self.binding(reference)?;
        match target {
            Some(target) => self.loader.depend_on(target.loader).map(|()| _ = binding.module.set(target))?,
            None => binding.has_failed.store(true, Relaxed),
        }
        Ok(())
    }

    fn referenced_module(&'static self, reference: AssemblyRef) -> Loaded<Module> {
        let (universe, name) = (self.universe, self.assembly.row(reference)?.name()?);
        if !self.packed.is_user() {
            return universe.find_module(name);
        }
        let binding = self.binding(reference)?;
        binding.module.get_or_try(|| {
            let is_in_context = self.visibility == Visibility::InContext;
            match universe.find_assembly(name).filter(|&index| !is_in_context || index == Image::CORE_LIBRARY) {
                Some(index) => universe.module(index),
                None if universe.asks_for_assemblies.load(Relaxed) && !binding.has_failed.load(Relaxed) => {
                    Err(LoadError::AssemblyWanted(self, reference))
                }
                None if is_in_context => {
                    Err(universe.error(Fault::FileNotFound, format_args!("Could not load file or assembly '{name}'.")))
                }
                None => universe.find_module(name),
            }
        })
    }

    /// Where this assembly declares a type that is not nested.
    pub fn find_type(&self, namespace: &str, name: &str) -> Option<TypeEntry> {
        let emitted = || self.find_emitted_type(namespace, name).map(|row| TypeEntry::Defined(row.0));
        self.packed.find_type(namespace, name).or_else(emitted)
    }

    #[inline]
    pub fn is_core_library(&self) -> bool {
        self.index == Image::CORE_LIBRARY
    }

    #[inline]
    pub fn is_overlay(&self) -> bool {
        self.index == Image::OVERLAY
    }

    /// Whether its handlers see a thrown object that is no exception inside a `RuntimeWrappedException`.
    pub fn wraps_thrown_objects(&self) -> bool {
        let (owner, namespace) = (cilica_metadata::AssemblyDef(1).into(), "System.Runtime.CompilerServices");
        // The attribute's one property comes last.
        !self.packed.is_user()
            || matches!(self.assembly.find_attribute(owner, namespace, "RuntimeCompatibilityAttribute"),
                Ok(Some(arguments)) if arguments.rest().ends_with(b"WrapNonExceptionThrows\x01"))
    }

    /// `<Module>`, which holds the global members and the module initializer.
    pub fn global_type(&'static self) -> Loaded<Ty> {
        self.definition(TypeDef(1))?.ty()
    }

    pub fn definition(&'static self, row: TypeDef) -> Loaded<&'static Definition> {
        self.definition_within(row, 0)
    }

    /// Those of its types that load.
    pub fn definitions(&'static self) -> impl Iterator<Item = &'static Definition> {
        self.assembly.ids::<TypeDef>().filter_map(|row| self.definition(row).ok())
    }

    pub(crate) fn definition_within(&'static self, row: TypeDef, depth: u32) -> Loaded<&'static Definition> {
        self.cell(&self.definitions, row, |record| &record.definition)?.get_or_try(|| {
            if self.is_complete(row) {
                Definition::load(self, row, depth)
            } else {
                Err(LoadError::TypeWanted(self, row))
            }
        })
    }

    /// The type for a row of the GenericParam table.
    pub fn parameter(&'static self, row: u32) -> Loaded<Ty> {
        self.universe.intern(Form::Parameter { module: self, row })
    }

    /// A top-level type, here or wherever this assembly forwards it.
    pub fn find_definition(&'static self, namespace: &str, name: &str) -> Loaded<&'static Definition> {
        let mut module = self;
        for _ in 0..MAX_INDIRECTIONS {
            match module.find_type(namespace, name) {
                Some(TypeEntry::Defined(row)) => return module.definition(TypeDef(row)),
                Some(TypeEntry::Forwarded(row)) => {
                    module = module.scope(module.assembly.row(ExportedType(row))?.implementation()?)?;
                }
                None => break,
            }
        }
        Err(self.missing_type(cilica_metadata::TypeName { namespace, name }))
    }

    fn missing_type(&self, name: impl fmt::Display) -> LoadError {
        self.universe.error(Fault::TypeLoad, format_args!("Could not load type '{name}' from assembly '{self}'."))
    }

    fn scope(&'static self, token: Token) -> Loaded<Module> {
        match token.to() {
            Some(reference) => self.referenced_module(reference),
            None if token.is_nil() || token.tag() == Table::Module as u8 => Ok(self),
            None => {
                let message = format_args!("Assembly '{self}' has more than one module, which is not supported.");
                Err(self.universe.error(Fault::PlatformNotSupported, message))
            }
        }
    }

    /// The definition that a type token names or instantiates, or `None` for an array, a parameter and the like.
    pub fn definition_of(&'static self, mut token: Token) -> Loaded<Option<&'static Definition>> {
        if let Handle::TypeSpec(spec) = token.handle() {
            match self.assembly.row(spec)?.signature()?.plain_element()? {
                Element::Instance { definition: named, .. } | Element::Named { ty: named, .. } => token = named,
                _ => return Ok(None),
            }
        }
        self.named(token, 0).map(Some)
    }

    pub(crate) fn named(&'static self, token: Token, depth: u32) -> Loaded<&'static Definition> {
        match token.handle() {
            Handle::TypeDef(row) => self.definition(row),
            Handle::TypeRef(row) if depth < MAX_INDIRECTIONS => {
                self.cell(&self.references, row, |record| &record.definition)?.get_or_try(|| self.follow(row, depth))
            }
            _ => Err(Error::Malformed(Part::CodedIndex).into()),
        }
    }

    fn follow(&'static self, reference: TypeRef, depth: u32) -> Loaded<&'static Definition> {
        let row = self.assembly.row(reference)?;
        let (scope, namespace, name) = (row.scope()?, row.namespace()?, row.name()?);
        if scope.to::<TypeRef>().is_none() {
            return self.scope(scope)?.find_definition(namespace, name);
        }
        self.named(scope, depth + 1)?.find_nested(namespace, name)
    }
}

impl Definition {
    fn find_nested(&self, namespace: &str, name: &str) -> Loaded<&'static Definition> {
        let missing = || self.module.missing_type(format_args!("{self}+{name}"));
        self.module.definition(self.nested_row(namespace, name).ok_or_else(missing)?)
    }

    pub(crate) fn nested_row(&self, namespace: &str, name: &str) -> Option<TypeDef> {
        let assembly = &self.module.assembly;
        assembly.nested_types(self.row).find(|nested| assembly.type_is(nested.token(), namespace, name))
    }
}
