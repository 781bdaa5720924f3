//! What all instantiations of a named type share.

use crate::dispatch::Override;
use crate::module::MAX_INDIRECTIONS;
use crate::vtable::Slots;
use crate::{Context, Fault, Form, Known, Loaded, Module, Scalar, Ty, TypeData, combine, hash_name};
use cilica_base::OnceRef;
use cilica_metadata::flags::{field, generic_param, method, type_def};
use cilica_metadata::{Element, Error, MethodDef, Part, RowId, TypeDef};
use core::sync::atomic::AtomicBool;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Class,
    Interface,
    Delegate,
    Struct,
    Enum,
    Primitive(Scalar),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variance {
    None,
    Covariant,
    Contravariant,
}

pub struct Definition {
    pub module: Module,
    pub row: TypeDef,
    pub namespace: &'static str,
    pub name: &'static str,
    pub enclosing: Option<&'static Definition>,
    pub flags: u32,
    pub category: Category,
    pub known: Option<Known>,
    pub hash: u32,
    /// One for each generic parameter.
    variances: &'static [Variance],
    typical: OnceRef<TypeData>,
    underlying: OnceRef<TypeData>,
    initializer: OnceRef<Option<MethodDef>>,
    pub(crate) is_validated: AtomicBool,
    /// Validation has found a method for each method of each of its interfaces.
    pub(crate) maps_its_interfaces: AtomicBool,
    pub(crate) slots: OnceRef<Slots>,
    pub(crate) overrides: OnceRef<&'static [Override]>,
    pub(crate) interfaces: OnceRef<&'static [&'static Definition]>,
}

identity!(Definition, |definition| definition.hash);

impl Definition {
    /// The hash of a definition that is not nested, and of its type unless it is generic.
    pub fn hash_of(namespace: &str, name: &str) -> u32 {
        combine(hash_name(namespace.bytes()), hash_name(name.bytes()))
    }

    pub(crate) fn load(module: Module, id: TypeDef, depth: u32) -> Loaded<&'static Self> {
        let (assembly, memory) = (&module.assembly, module.loader.memory);
        let row = assembly.row(id)?;
        let (flags, namespace, name) = (row.flags(), row.namespace()?, row.name()?);
        let is_nested = flags & type_def::VISIBILITY_MASK >= type_def::NESTED_PUBLIC;
        let enclosing = match is_nested.then(|| assembly.enclosing_type(id)).flatten() {
            Some(_) if depth >= MAX_INDIRECTIONS => return Err(Error::Malformed(Part::Tables).into()),
            // A `TypeBuilder` may create a nested type first. Only the enclosing type's name is needed, and that is final.
            Some(enclosing) if !module.is_complete(enclosing) => Some(Self::load(module, enclosing, depth + 1)?),
            Some(enclosing) => Some(module.definition_within(enclosing, depth + 1)?),
            None => None,
        };
        let known = Known::at(namespace, name).filter(|_| module.is_core_library());
        let parent = row.extends()?;
        let extends = |name| assembly.type_is(parent, "System", name);
        let category = match known.and_then(Known::scalar) {
            Some(scalar) => Category::Primitive(scalar),
            None if flags & type_def::INTERFACE != 0 => Category::Interface,
            None if extends("ValueType") && known != Some(Known::Enum) => Category::Struct,
            None if extends("Enum") => Category::Enum,
            None if extends("MulticastDelegate") => Category::Delegate,
            None => Category::Class,
        };

        let mut parameters = assembly.generic_params_of(id.token());
        let variances = memory.slice_with(parameters.clone().count(), |_| match parameters.next() {
            Some(row) if row.flags() & generic_param::COVARIANT != 0 => Variance::Covariant,
            Some(row) if row.flags() & generic_param::CONTRAVARIANT != 0 => Variance::Contravariant,
            _ => Variance::None,
        })?;
        Ok(memory.alloc(Self {
            module,
            row: id,
            namespace,
            name,
            enclosing,
            flags,
            category,
            known,
            hash: match enclosing {
                Some(enclosing) => combine(enclosing.hash, hash_name(name.bytes())),
                None => Self::hash_of(namespace, name),
            },
            variances,
            typical: OnceRef::new(),
            underlying: OnceRef::new(),
            initializer: OnceRef::new(),
            is_validated: AtomicBool::new(false),
            maps_its_interfaces: AtomicBool::new(false),
            slots: OnceRef::new(),
            overrides: OnceRef::new(),
            interfaces: OnceRef::new(),
        })?)
    }

    pub fn arity(&self) -> usize {
        self.variances.len()
    }

    pub fn variance(&self, parameter: usize) -> Variance {
        self.variances.get(parameter).copied().unwrap_or(Variance::None)
    }

    pub fn is_abstract(&self) -> bool {
        self.flags & type_def::ABSTRACT != 0
    }

    pub fn is_sealed(&self) -> bool {
        self.flags & type_def::SEALED != 0 || !matches!(self.category, Category::Class | Category::Interface)
    }

    /// The static constructor may run at any time before a static field is used, so methods need not start it.
    pub fn is_before_field_init(&self) -> bool {
        self.flags & type_def::BEFORE_FIELD_INIT != 0
    }

    /// Whether the type is a `ref struct`.
    pub fn is_byref_like(&self) -> Loaded<bool> {
        let find =
            |name| self.module.assembly.find_attribute(self.row.token(), "System.Runtime.CompilerServices", name);
        Ok(self.category == Category::Struct && find("IsByRefLikeAttribute")?.is_some())
    }

    pub(crate) fn inline_array_length(&self) -> Loaded<Option<u32>> {
        let (namespace, name) = ("System.Runtime.CompilerServices", "InlineArrayAttribute");
        let attribute = self.module.assembly.find_attribute(self.row.token(), namespace, name)?;
        Ok(attribute.map(|mut arguments| arguments.u32()).transpose()?)
    }

    /// The type itself or, if it is generic, the type applied to its own parameters.
    #[inline]
    pub fn ty(&'static self) -> Loaded<Ty> {
        self.typical.get_or_try(|| match self.variances {
            [] => self.instantiate(&[]),
            _ => self.module.with_parameters(self.row.token(), |own| self.instantiate(own)),
        })
    }

    /// Constraints are not checked.
    pub fn instantiate(&'static self, arguments: &[Ty]) -> Loaded<Ty> {
        let universe = self.module.universe;
        if arguments.len() != self.arity() {
            let (wanted, given) = (self.arity(), arguments.len());
            let message = format_args!("The generic type '{self}' takes {wanted} arguments, not {given}.");
            return Err(universe.error(Fault::TypeLoad, message));
        }
        universe.intern_list(arguments, |arguments| Form::Named { definition: self, arguments })
    }

    pub(crate) fn enum_underlying(&'static self) -> Loaded<Ty> {
        self.underlying.get_or_try(|| {
            let assembly = &self.module.assembly;
            for id in assembly.fields_of(self.row)? {
                let row = assembly.row(id)?;
                if row.flags() & field::STATIC == 0 {
                    let mut signature = row.signature()?;
                    signature.field_header()?;
                    if let Element::Primitive(_) = signature.clone().plain_element()? {
                        let ty = self.module.read_type(&mut signature, Context::EMPTY)?;
                        if ty.is_primitive() {
                            return Ok(ty);
                        }
                    }
                    break;
                }
            }
            Err(self.ty()?.load_error("an enum needs one field of a primitive type"))
        })
    }

    /// The static constructor.
    pub(crate) fn initializer(&self) -> Loaded<Option<MethodDef>> {
        const SPECIAL: u16 = method::STATIC | method::RUNTIME_SPECIAL_NAME;
        let find = || -> Loaded<&'static Option<MethodDef>> {
            let assembly = &self.module.assembly;
            for id in assembly.methods_of(self.row)? {
                let row = assembly.row(id)?;
                if row.flags() & SPECIAL == SPECIAL && assembly.string_is(row.cell(MethodDef::name), ".cctor") {
                    return Ok(self.module.loader.memory.alloc(Some(id))?);
                }
            }
            Ok(&None)
        };
        self.initializer.get_or_try(find).copied()
    }
}
