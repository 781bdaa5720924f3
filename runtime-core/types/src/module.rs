//! A loaded assembly, and the definitions that its names and tokens stand for.

use crate::{Definition, Fault, Form, LoadError, Loaded, MethodData, Ty, Universe, hash_name};
use cilica_base::OnceRef;
use cilica_metadata::image::{Image, PackedAssembly, TypeEntry};
use cilica_metadata::{Assembly, Element, Error, ExportedType, Handle, Part, RowId, Table, Token, TypeDef, TypeRef};
use core::fmt;
use core::sync::atomic::AtomicU64;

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
    definitions: &'static [OnceRef<Definition>],
    references: &'static [OnceRef<Definition>],
    /// For each MemberRef met so far that names a method, that method in its type's definition.
    pub(crate) method_references: &'static [OnceRef<MethodData>],
    /// For each section of the file, the copy that the program writes to, once it needs one.
    pub(crate) section_copies: &'static [OnceRef<&'static [AtomicU64]>],
}

identity!(ModuleData, |module| module.hash);

impl fmt::Display for ModuleData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.packed.name())
    }
}

pub(crate) fn cell<T, R: RowId>(cells: &[T], row: R) -> Loaded<&T> {
    Ok(cells.get((row.number() as usize).wrapping_sub(1)).ok_or(Error::NoSuchRow(R::TABLE, row.number()))?)
}

impl ModuleData {
    pub(crate) fn load(universe: &'static Universe, index: u32, packed: PackedAssembly<'static>) -> Loaded<Module> {
        let memory = universe.memory;
        let assembly = Assembly::parse(packed.bytes())
            .map_err(|error| universe.error(Fault::BadImageFormat, format_args!("{}: {error}", packed.name())))?;
        let rows = |table| assembly.row_count(table) as usize;
        let definitions = memory.slice_with(rows(Table::TypeDef), |_| OnceRef::new())?;
        let references = memory.slice_with(rows(Table::TypeRef), |_| OnceRef::new())?;
        let method_references = memory.slice_with(rows(Table::MemberRef), |_| OnceRef::new())?;
        let section_copies = memory.slice_with(assembly.pe().sections().count(), |_| OnceRef::new())?;
        let hash = hash_name(packed.name().bytes());
        Ok(memory.alloc(Self {
            universe,
            index,
            assembly,
            packed,
            hash,
            definitions,
            references,
            method_references,
            section_copies,
        })?)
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
        cell(self.definitions, row)?.get_or_try(|| Definition::load(self, row, depth))
    }

    /// The type for a row of the GenericParam table.
    pub fn parameter(&'static self, row: u32) -> Loaded<Ty> {
        self.universe.intern(Form::Parameter { module: self, row })
    }

    /// A top-level type, here or wherever this assembly forwards it.
    pub fn find_definition(&'static self, namespace: &str, name: &str) -> Loaded<&'static Definition> {
        let mut module = self;
        for _ in 0..MAX_INDIRECTIONS {
            match module.packed.find_type(namespace, name) {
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
            Some::<cilica_metadata::AssemblyRef>(reference) => {
                self.universe.find_module(self.assembly.row(reference)?.name()?)
            }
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
                cell(self.references, row)?.get_or_try(|| self.follow(row, depth))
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
