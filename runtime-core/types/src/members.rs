//! From member tokens and names to methods and fields.

use crate::signatures::Spelling;
use crate::{Accessor, Context, Definition, Fault, Field, Known, LoadError, Loaded, Method, ModuleData, Ty, TypeData};
use cilica_metadata::{Error, FieldDef, Handle, MemberRef, MethodDef, Part, Token};

const NOT_A_MEMBER: LoadError = LoadError::Damaged(Error::Malformed(Part::CodedIndex));

impl ModuleData {
    /// A MethodDef, MemberRef or MethodSpec. Without a MethodSpec, a generic method has no arguments.
    pub fn resolve_method(&'static self, token: Token, context: Context<'_>) -> Loaded<Method> {
        let Handle::MethodSpec(spec) = token.handle() else { return self.resolve_plain_method(token, context) };
        let row = self.assembly.row(spec)?;
        let (method, mut blob) = (self.resolve_plain_method(row.method()?, context)?, row.instantiation()?);
        let count = blob.instantiation_header()? as usize;
        self.universe.with_types(count, |_| self.read_type(&mut blob, context), |list| method.instantiate(list))
    }

    fn resolve_plain_method(&'static self, token: Token, context: Context<'_>) -> Loaded<Method> {
        let reference = match token.handle() {
            Handle::MethodDef(row) => {
                return in_context(self.definition(self.assembly.method_owner(row)?)?, context)?.method(row);
            }
            Handle::MemberRef(reference) => reference,
            _ => return Err(NOT_A_MEMBER),
        };
        let parent = self.member_parent(reference, context)?;
        let row = self.assembly.row(reference)?;
        let Some(definition) = parent.definition() else {
            let count = row.signature()?.method_header()?.param_count;
            return parent.array_accessor(row.name()?, count);
        };
        let find = || {
            let (typical, name) = (definition.ty()?, row.name()?);
            let wanted = Spelling { module: self, blob: row.signature()?, types: typical.arguments() };
            for &owner in typical.ancestors()?.iter().rev() {
                if let Some(method) = owner.method_where(name, |spelling| wanted.matches(spelling))? {
                    return Ok(method);
                }
            }
            Err(self.universe.error(Fault::MissingMethod, format_args!("Method not found: '{parent}.{name}'.")))
        };
        // The parent of a reference may be a generic parameter, and then the answer depends on the context.
        let is_fixed = || self.definition_of(row.parent()?).map(|definition| definition.is_some());
        let cache = self.method_reference(reference)?;
        let typical = match cache.get() {
            Some(method) => method,
            None if is_fixed().unwrap_or(false) => cache.set(find()?),
            None => find()?,
        };
        if typical.owner.is_open {
            typical.owner.substitute(definition.ty()?, parent)?.method(typical.row)
        } else {
            Ok(typical)
        }
    }

    /// A FieldDef or a MemberRef.
    pub fn resolve_field(&'static self, token: Token, context: Context<'_>) -> Loaded<Field> {
        let reference = match token.handle() {
            Handle::FieldDef(row) => {
                return in_context(self.definition(self.assembly.field_owner(row)?)?, context)?.field(row);
            }
            Handle::MemberRef(reference) => reference,
            _ => return Err(NOT_A_MEMBER),
        };
        let (parent, row) = (self.member_parent(reference, context)?, self.assembly.row(reference)?);
        let (typical, name) = (parent.definition().ok_or(NOT_A_MEMBER)?.ty()?, row.name()?);
        let wanted = Spelling { module: self, blob: row.signature()?, types: typical.arguments() };
        for &owner in typical.ancestors()?.iter().rev() {
            if let Some(field) = owner.field_where(name, |spelling| wanted.matches(spelling))? {
                return owner.substitute(typical, parent)?.field(field);
            }
        }
        Err(self.universe.error(Fault::MissingField, format_args!("Field not found: '{parent}.{name}'.")))
    }

    /// The type that a MemberRef names, which may derive from the one that declares the member.
    pub fn member_parent(&'static self, reference: MemberRef, context: Context<'_>) -> Loaded<Ty> {
        let parent = self.assembly.row(reference)?.parent()?;
        match parent.handle() {
            Handle::ModuleRef(_) => self.global_type(),
            Handle::MethodDef(_) => {
                Err(LoadError::Described(Fault::PlatformNotSupported, &"Vararg calling convention not supported."))
            }
            _ => self.resolve_type(parent, context),
        }
    }
}

/// A member's own token names no instantiation, so a generic owner takes the arguments at hand if they fit.
fn in_context(definition: &'static Definition, context: Context<'_>) -> Loaded<Ty> {
    match definition.arity() {
        arity @ 1.. if arity == context.types.len() => definition.instantiate(context.types),
        _ => definition.ty(),
    }
}

impl TypeData {
    fn method_where(&'static self, name: &str, accept: impl Fn(Spelling) -> Loaded<bool>) -> Loaded<Option<Method>> {
        let Some(&Definition { module, row: owner, .. }) = self.definition() else { return Ok(None) };
        for id in module.assembly.methods_of(owner)? {
            let row = module.assembly.row(id)?;
            if module.assembly.string_is(row.cell(MethodDef::name), name)
                && accept(Spelling { module, blob: row.signature()?, types: self.arguments() })?
            {
                return self.method(id).map(Some);
            }
        }
        Ok(None)
    }

    fn field_where(&self, name: &str, accept: impl Fn(Spelling) -> Loaded<bool>) -> Loaded<Option<FieldDef>> {
        let Some(&Definition { module, row: owner, .. }) = self.definition() else { return Ok(None) };
        for id in module.assembly.fields_of(owner)? {
            let row = module.assembly.row(id)?;
            if module.assembly.string_is(row.cell(FieldDef::name), name)
                && accept(Spelling { module, blob: row.signature()?, types: self.arguments() })?
            {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// The first method of this name that the type itself declares, with this many parameters besides `this` if given.
    pub fn find_method(&'static self, name: &str, parameters: Option<u32>) -> Loaded<Method> {
        let fits = |mut spelling: Spelling| {
            let count = spelling.blob.method_header()?.param_count;
            Ok(parameters.is_none_or(|wanted| wanted == count))
        };
        self.method_where(name, fits)?.ok_or_else(|| {
            self.universe.error(Fault::MissingMethod, format_args!("Method not found: '{self}.{name}'."))
        })
    }

    /// The first field of this name that the type itself declares.
    pub fn find_field(&'static self, name: &str) -> Loaded<Field> {
        let missing = || self.universe.error(Fault::MissingField, format_args!("Field not found: '{self}.{name}'."));
        self.field(self.field_where(name, |_| Ok(true))?.ok_or_else(missing)?)
    }

    /// The constructor without parameters.
    pub fn default_constructor(&'static self) -> Loaded<Option<Method>> {
        self.method_where(".ctor", |mut spelling| Ok(spelling.blob.method_header()?.param_count == 0))
    }

    /// The constructor from a message and an inner exception, if this is an exception that can be made.
    pub fn exception_constructor(&'static self) -> Loaded<Option<Method>> {
        let (string, exception) = (self.universe.known(Known::String)?, self.universe.known(Known::Exception)?);
        if !self.is_assignable_to(exception)? || self.is_abstract() || self.is_open {
            return Ok(None);
        }
        self.method_where(".ctor", |Spelling { module, mut blob, types }| {
            let takes_two = blob.method_header()?.param_count == 2;
            let mut next = || module.read_type(&mut blob, Context { types, ..Context::EMPTY }).ok();
            let (_result, first, second) = (next(), next(), next());
            Ok(takes_two && first == Some(string) && second == Some(exception))
        })
    }

    /// The static constructor.
    pub fn initializer(&'static self) -> Loaded<Option<Method>> {
        self.definition().map_or(Ok(None), Definition::initializer)?.map(|row| self.method(row)).transpose()
    }

    /// Only a constructor is told by its number of parameters.
    pub fn array_accessor(&'static self, name: &str, parameters: u32) -> Loaded<Method> {
        let accessor = match name {
            "Get" => Some(Accessor::Get),
            "Set" => Some(Accessor::Set),
            "Address" => Some(Accessor::Address),
            ".ctor" => u8::try_from(parameters).ok().map(|parameters| Accessor::Constructor { parameters }),
            _ => None,
        };
        match accessor.filter(|_| self.is_array()) {
            Some(accessor) => self.accessor(accessor),
            None => Err(self.universe.error(Fault::MissingMethod, format_args!("Method not found: '{self}.{name}'."))),
        }
    }
}
