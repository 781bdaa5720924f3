//! An image's assemblies, and the definitions that their tokens refer to. What does not resolve is `None`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;

use cilica_metadata::image::{Image, PackedAssembly, SectionKind, TypeEntry};
use cilica_metadata::*;

use crate::names::{MethodType, full_name};

/// Bounds the walks that a damaged assembly could send in a circle.
const MAX_STEPS: usize = 128;

/// A row of the assembly with this index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct In<R>(pub u32, pub R);

pub type Method = In<MethodDef>;
pub type Type = In<TypeDef>;

pub struct World<'a> {
    image: Image<'a>,
    packed: Vec<PackedAssembly<'a>>,
    assemblies: Vec<Assembly<'a>>,
    types: Memo<In<Token>, Option<Type>>,
    methods: Memo<In<Token>, Option<Method>>,
    /// What each method always returns, as far as a search of some depth can tell.
    pub constants: Memo<(Method, u32), Option<i64>>,
}

/// Answers already worked out. Working one out may ask for others.
pub struct Memo<K, V>(RefCell<HashMap<K, V>>);

impl<K: Hash + Eq, V: Copy> Memo<K, V> {
    fn new() -> Self {
        Self(RefCell::default())
    }

    pub fn get(&self, key: K, find: impl FnOnce() -> V) -> V {
        if let Some(&known) = self.0.borrow().get(&key) {
            return known;
        }
        let found = find();
        self.0.borrow_mut().insert(key, found);
        found
    }
}

impl<'a> World<'a> {
    pub fn open(image: &Image<'a>) -> std::result::Result<Self, Box<dyn std::error::Error>> {
        let packed: Vec<_> =
            (0..image.assembly_count()).map(|index| image.assembly(index)).collect::<std::result::Result<_, _>>()?;
        let assemblies = packed.iter().map(|packed| Assembly::parse(packed.bytes())).collect::<Result<_>>()?;
        Ok(Self { image: *image, packed, assemblies, types: Memo::new(), methods: Memo::new(), constants: Memo::new() })
    }

    pub fn assembly(&self, index: u32) -> &Assembly<'a> {
        &self.assemblies[index as usize]
    }

    pub fn main(&self) -> u32 {
        self.image.main()
    }

    pub fn user_assemblies(&self) -> impl Iterator<Item = u32> {
        (0..self.image.assembly_count()).filter(|&index| self.is_user(index))
    }

    pub fn is_user(&self, assembly: u32) -> bool {
        self.packed[assembly as usize].is_user()
    }

    pub fn row<R: RowId>(&self, In(assembly, id): In<R>) -> Option<Row<'_, 'a, R>> {
        self.assembly(assembly).row(id).ok()
    }

    pub fn owner(&self, In(assembly, method): Method) -> Option<Type> {
        Some(In(assembly, self.assembly(assembly).method_owner(method).ok()?))
    }

    pub fn methods_of(&self, In(assembly, ty): Type) -> impl Iterator<Item = Method> + use<> {
        self.assembly(assembly).methods_of(ty).into_iter().flatten().map(move |method| In(assembly, method))
    }

    pub fn methods_named(&self, ty: Type, name: &str) -> impl Iterator<Item = Method> {
        self.methods_of(ty).filter(move |&method| self.row(method).is_some_and(|row| row.holds(MethodDef::name, name)))
    }

    /// The method whose body runs: the overlay's, if it has one for this.
    pub fn implementation(&self, method: Method) -> Method {
        self.packed[method.0 as usize].override_of(method.1.0).map_or(method, |row| In(Image::OVERLAY, MethodDef(row)))
    }

    pub fn is_intrinsic(&self, In(assembly, method): Method) -> bool {
        let namespace = "System.Runtime.CompilerServices";
        matches!(self.assembly(assembly).find_attribute(method.into(), namespace, "IntrinsicAttribute"), Ok(Some(_)))
    }

    /// The type, then its base classes.
    pub fn lineage(&self, ty: Type) -> impl Iterator<Item = Type> {
        std::iter::successors(Some(ty), |&ty| self.resolve_type(In(ty.0, self.row(ty)?.extends().ok()?)))
            .take(MAX_STEPS)
    }

    pub fn find_type(&self, mut assembly: u32, namespace: &str, name: &str) -> Option<Type> {
        for _ in 0..MAX_STEPS {
            match self.packed[assembly as usize].find_type(namespace, name)? {
                TypeEntry::Defined(row) => return Some(In(assembly, TypeDef(row))),
                TypeEntry::Forwarded(row) => {
                    let target = self.row(In(assembly, ExportedType(row)))?.implementation().ok()?.to()?;
                    assembly = self.resolve_assembly(In(assembly, target))?;
                }
            }
        }
        None
    }

    fn resolve_assembly(&self, reference: In<AssemblyRef>) -> Option<u32> {
        self.image.find_assembly(self.row(reference)?.name().ok()?)
    }

    /// An instantiation resolves to its generic type.
    pub fn resolve_type(&self, token: In<Token>) -> Option<Type> {
        self.types.get(token, || self.resolve_type_within(token, MAX_STEPS))
    }

    fn resolve_type_within(&self, In(assembly, token): In<Token>, steps: usize) -> Option<Type> {
        let resolve = |token| self.resolve_type_within(In(assembly, token), steps.checked_sub(1)?);
        match token.handle() {
            Handle::TypeDef(ty) => Some(In(assembly, ty)),
            Handle::TypeSpec(spec) => match self.row(In(assembly, spec))?.signature().ok()?.plain_element().ok()? {
                Element::Instance { definition: ty, .. } | Element::Named { ty, .. } => resolve(ty),
                Element::Primitive(primitive) => self.find_type(Image::CORE_LIBRARY, "System", primitive.name()),
                _ => None,
            },
            Handle::TypeRef(reference) => {
                let row = self.row(In(assembly, reference))?;
                let (scope, namespace, name) = (row.scope().ok()?, row.namespace().ok()?, row.name().ok()?);
                match scope.handle() {
                    Handle::AssemblyRef(home) => {
                        self.find_type(self.resolve_assembly(In(assembly, home))?, namespace, name)
                    }
                    Handle::TypeRef(_) => {
                        let In(home, enclosing) = resolve(scope)?;
                        let mut nested = self.assembly(home).nested_types(enclosing).map(|ty| In(home, ty));
                        nested.find(|&ty| self.row(ty).is_some_and(|row| row.holds(TypeDef::name, name)))
                    }
                    _ => self.find_type(assembly, namespace, name),
                }
            }
            _ => None,
        }
    }

    pub fn resolve_method(&self, token: In<Token>) -> Option<Method> {
        let assembly = token.0;
        match token.1.handle() {
            Handle::MethodDef(method) => Some(In(assembly, method)),
            Handle::MethodSpec(spec) => self.resolve_method(In(assembly, self.row(In(assembly, spec))?.method().ok()?)),
            Handle::MemberRef(member) => self.methods.get(token, || self.resolve_member(In(assembly, member))),
            _ => None,
        }
    }

    fn resolve_member(&self, member: In<MemberRef>) -> Option<Method> {
        let row = self.row(member)?;
        let (parent, name) = (row.parent().ok()?, row.name().ok()?);
        if let Some(vararg) = parent.to() {
            return Some(In(member.0, vararg));
        }
        let wanted = MethodType::read(self.assembly(member.0), row.signature().ok()?).ok()?;
        let mut candidates =
            self.lineage(self.resolve_type(In(member.0, parent))?).flat_map(|ty| self.methods_named(ty, name));
        candidates.find(|&In(home, method)| {
            let fits = |found: MethodType| found == wanted || found.header.is_vararg() && wanted.header.is_vararg();
            MethodType::of(self.assembly(home), method).is_ok_and(fits)
        })
    }

    /// The type that declares a field.
    pub fn resolve_field_owner(&self, In(assembly, token): In<Token>) -> Option<Type> {
        match token.handle() {
            Handle::FieldDef(field) => Some(In(assembly, self.assembly(assembly).field_owner(field).ok()?)),
            Handle::MemberRef(member) => {
                self.resolve_type(In(assembly, self.row(In(assembly, member))?.parent().ok()?))
            }
            _ => None,
        }
    }

    /// Such as `System.IO.File.Open`.
    pub fn name(&self, method: Method) -> String {
        let owner = self.owner(method).map_or("?".to_owned(), |owner| self.type_name(owner));
        let name = self.row(method).and_then(|row| row.name().ok()).unwrap_or("?");
        // A `LibraryImport` method hides its import in a local function, which goes by the method's name here.
        let importer = name.split_once(">g____PInvoke|").and_then(|(outer, _)| outer.strip_prefix('<'));
        format!("{owner}.{}", importer.unwrap_or(name))
    }

    pub fn type_name(&self, In(assembly, ty): Type) -> String {
        full_name(self.assembly(assembly), ty.into()).unwrap_or("?".to_owned())
    }

    /// The file and the line of an instruction, if its assembly has symbols.
    pub fn source_line(&self, method: Method, il_offset: u32) -> Option<String> {
        let symbols = Symbols::parse(self.image.find_section(SectionKind::SYMBOLS, method.0)?).ok()?;
        let SourceLine { file, line } = symbols.locate(method.1, il_offset)?;
        Some(format!("{file}:line {line}"))
    }
}
