//! `[UnsafeAccessor]`: an extern method that stands for a member of another type, whatever its access.
//!
//! Signatures are compared before instantiation, with generic parameters matched by position. So the member's signature
//! is read as if the accessor's own parameters were its arguments.

use crate::{Context, Definition, Fault, Field, Form, Known, LoadError, Loaded, Method, MethodData, Module, Ty};
use cilica_metadata::flags::{field, method};
use cilica_metadata::{Element, FieldDef, MethodDef, Reader, RowId, Signature as Blob};

const NAMESPACE: &str = "System.Runtime.CompilerServices";
const INVALID: LoadError = LoadError::Described(Fault::BadImageFormat, &"Invalid usage of UnsafeAccessorAttribute.");
const INVALID_NAME: &str = "Invalid usage of UnsafeAccessorTypeAttribute.";
const AMBIGUOUS: LoadError =
    LoadError::Described(Fault::AmbiguousMatch, &"Ambiguity in binding of UnsafeAccessorAttribute.");
const UNMET_CONSTRAINTS: LoadError =
    LoadError::Described(Fault::InvalidProgram, &"The accessor's generic constraints do not match its target's.");

/// The member that an accessor stands for. Its first parameter only names the type of a static one.
#[derive(Clone, Copy, Debug)]
pub enum Accessed {
    Constructor(Method),
    Method(Method),
    Field(Field),
}

/// .NET's `UnsafeAccessorKind`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Constructor,
    Method,
    StaticMethod,
    Field,
    StaticField,
}

impl Kind {
    const ALL: [Self; 5] = [Self::Constructor, Self::Method, Self::StaticMethod, Self::Field, Self::StaticField];

    fn is_static(self) -> bool {
        matches!(self, Self::StaticMethod | Self::StaticField)
    }
}

/// A string among an attribute's arguments, which is not null.
fn text(arguments: &mut Reader<'static>) -> Loaded<&'static str> {
    str::from_utf8(arguments.blob()?).map_err(|_| INVALID)
}

fn without_by_ref(ty: Ty) -> Ty {
    if let Form::ByRef(target) = ty.form { target } else { ty }
}

impl MethodData {
    /// `None` unless the method is an accessor.
    pub fn accessed(&'static self) -> Loaded<Option<Accessed>> {
        let attribute = self.module.assembly.find_attribute(self.row.token(), NAMESPACE, "UnsafeAccessorAttribute")?;
        let Some(mut arguments) = attribute else { return Ok(None) };
        let kind = *Kind::ALL.get(arguments.u32()? as usize).filter(|_| self.is_static()).ok_or(INVALID)?;
        // The only named argument is the member's name. Its kind, type and own name come first.
        let name = match (arguments.u16()?, kind) {
            (0, Kind::Constructor) => ".ctor",
            (_, Kind::Constructor) => return Err(INVALID),
            (0, _) => self.name,
            _ => arguments.skip(2)?.blob().map_err(LoadError::from).and_then(|_| text(&mut arguments))?,
        };
        let types = self.owner.definition().ok_or(INVALID)?.ty()?.arguments();
        self.module.with_parameters(self.row.token(), |methods| {
            Search { accessor: self, kind, name, context: Context { types, methods } }.run().map(Some)
        })
    }

    /// The type that `[UnsafeAccessorType]` gives by name to the result (0) or to a parameter (from 1).
    pub fn named_accessor_type(&self, position: usize, context: Context<'_>) -> Loaded<Option<Ty>> {
        let assembly = &self.module.assembly;
        for param in assembly.params_of(self.row)? {
            if usize::from(assembly.row(param)?.sequence()) == position
                && let Some(mut arguments) =
                    assembly.find_attribute(param.token(), NAMESPACE, "UnsafeAccessorTypeAttribute")?
            {
                let name = text(&mut arguments)?;
                let describe = |error: LoadError| {
                    self.owner.universe.error(error.fault(), format_args!("{}", error.for_type_name(name)))
                };
                return self.module.type_named(name, context).map(Some).map_err(describe);
            }
        }
        Ok(None)
    }
}

struct Search<'a> {
    accessor: Method,
    kind: Kind,
    name: &'static str,
    /// The accessor's own generic parameters.
    context: Context<'a>,
}

impl Search<'_> {
    fn run(&self) -> Loaded<Accessed> {
        let count = self.accessor.signature()?.parameters.len() + 1;
        let nth = |position| self.type_at(position, self.context);
        self.accessor.owner.universe.with_types_out_of_line(count, nth, |types| {
            let position = usize::from(self.kind != Kind::Constructor);
            let declared = *types.get(position).ok_or(INVALID)?;
            let is_misdeclared = match self.kind {
                Kind::Constructor => declared.is(Known::Void) || without_by_ref(declared) != declared,
                kind => declared.is_value_type() && !kind.is_static(),
            };
            let definition = without_by_ref(declared).definition().filter(|_| !is_misdeclared).ok_or(INVALID)?;
            let owner = without_by_ref(self.type_at(position, self.accessor.context())?);
            match self.kind {
                Kind::Constructor => self.method(owner, definition, types).map(Accessed::Constructor),
                Kind::Method | Kind::StaticMethod => self.method(owner, definition, types).map(Accessed::Method),
                Kind::Field | Kind::StaticField => self.field(owner, definition, types).map(Accessed::Field),
            }
        })
    }

    /// The accessor's signature, from its result (0) or a parameter (from 1) on.
    fn blob_at(&self, position: usize) -> Loaded<Blob<'static>> {
        let mut blob = self.accessor.spelling()?.blob;
        blob.method_header()?;
        (0..position).try_for_each(|_| blob.skip_type())?;
        Ok(blob)
    }

    /// A type that is given by name is declared as `object`, `ref object` or `void*`.
    fn type_at(&self, position: usize, context: Context<'_>) -> Loaded<Ty> {
        let declared = self.accessor.module.read_type(&mut self.blob_at(position)?, context)?;
        let Some(named) = self.accessor.named_accessor_type(position, context)? else { return Ok(declared) };
        if without_by_ref(named).is_value_type() || position == 0 && without_by_ref(named) != named {
            return Err(LoadError::Described(Fault::NotSupported, &INVALID_NAME));
        }
        let fits = match (declared.form, named.form) {
            (Form::Pointer(target), Form::Pointer(_)) => target.is(Known::Void),
            (Form::ByRef(target), Form::ByRef(_)) => target.is(Known::Object),
            (_, Form::Pointer(_) | Form::ByRef(_)) => false,
            _ => declared.is(Known::Object),
        };
        if fits { Ok(named) } else { Err(LoadError::Described(Fault::BadImageFormat, &INVALID_NAME)) }
    }

    /// A type that does not load, or mentions a parameter that the accessor lacks, is not the wanted one.
    fn reads_as(&self, module: Module, blob: &mut Blob<'_>, wanted: Ty) -> Loaded<bool> {
        match module.read_type(blob, self.context) {
            Err(error) if error.fault() == Fault::OutOfMemory => Err(error),
            read => Ok(read.is_ok_and(|ty| ty == wanted)),
        }
    }

    fn field(&self, owner: Ty, definition: &Definition, types: &[Ty]) -> Loaded<Field> {
        let &[&crate::TypeData { form: Form::ByRef(wanted), .. }, _] = types else { return Err(INVALID) };
        let module = definition.module;
        for id in module.assembly.fields_of(definition.row)? {
            let row = module.assembly.row(id)?;
            let wanted_flags = if self.kind.is_static() { field::STATIC } else { 0 };
            if row.flags() & (field::STATIC | field::LITERAL) == wanted_flags && row.holds(FieldDef::name, self.name) {
                let mut blob = row.signature()?;
                blob.field_header()?;
                if self.reads_as(module, &mut blob, wanted)? {
                    return owner.field(id);
                }
            }
        }
        Err(owner.universe.error(Fault::MissingField, format_args!("Field not found: '{owner}.{}'.", self.name)))
    }

    fn method(&self, owner: Ty, definition: &Definition, types: &[Ty]) -> Loaded<Method> {
        let module = definition.module;
        let row = match self.candidates(definition, types, false)? {
            (Some(row), false) => row,
            (Some(_), true) => match self.candidates(definition, types, true)? {
                (Some(row), false) => row,
                _ => return Err(AMBIGUOUS),
            },
            (None, _) => {
                let message = format_args!("Method not found: '{owner}.{}'.", self.name);
                return Err(owner.universe.error(Fault::MissingMethod, message));
            }
        };
        let is_met = |target| Loaded::Ok(module.violated_constraint(target, self.context)?.is_none());
        let has_parameters = definition.arity() == 0 || definition.arity() == self.context.types.len();
        if !(has_parameters && is_met(definition.row.token())? && is_met(row.token())?) {
            return Err(UNMET_CONSTRAINTS);
        }
        owner.method(row)?.instantiate(self.accessor.arguments)
    }

    /// The first method that fits, and whether another does.
    fn candidates(
        &self,
        definition: &Definition,
        types: &[Ty],
        with_modifiers: bool,
    ) -> Loaded<(Option<MethodDef>, bool)> {
        let (module, mut found) = (definition.module, None);
        for id in module.assembly.methods_of(definition.row)? {
            let row = module.assembly.row(id)?;
            if (row.flags() & method::STATIC != 0) == self.kind.is_static()
                && row.holds(MethodDef::name, self.name)
                && self.fits(module, row.signature()?, types, with_modifiers)?
                && found.replace(id).is_some()
            {
                return Ok((found, true));
            }
        }
        Ok((found, false))
    }

    fn fits(&self, module: Module, mut blob: Blob<'static>, types: &[Ty], with_modifiers: bool) -> Loaded<bool> {
        let first = if self.kind == Kind::Constructor { 1 } else { 2 };
        let header = blob.method_header()?;
        if first + header.param_count as usize != types.len() || header.generic_arity != self.accessor.arity.into() {
            return Ok(false);
        }
        if self.kind == Kind::Constructor {
            blob.skip_type()?;
        }
        let result = (self.kind != Kind::Constructor).then_some(0);
        for position in result.into_iter().chain(first..types.len()) {
            let is_compared = with_modifiers && self.accessor.named_accessor_type(position, self.context)?.is_none();
            if is_compared && !are_spelled_alike([self.accessor.module, module], [self.blob_at(position)?, blob])?
                || !self.reads_as(module, &mut blob, types[position])?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Whether two types, if they are the same, also have the same modifiers and calling conventions.
fn are_spelled_alike(modules: [Module; 2], [mut left, mut right]: [Blob<'static>; 2]) -> Loaded<bool> {
    let mut pending = 1_u32;
    while pending > 0 {
        let (whole, other_whole) = (left, right);
        pending = match (left.element()?, right.element()?) {
            (Element::Modifier { ty, is_required }, Element::Modifier { ty: other, is_required: other_required })
                if is_required == other_required
                    && modules[0].definition_of(ty)? == modules[1].definition_of(other)? =>
            {
                pending
            }
            (Element::FunctionPointer(header), Element::FunctionPointer(other)) if header == other => {
                pending + header.param_count
            }
            (Element::Modifier { .. } | Element::FunctionPointer(_), _) | (_, Element::Modifier { .. }) => {
                return Ok(false);
            }
            (element @ (Element::Pointer | Element::ByRef | Element::Vector), other) if element == other => pending,
            _ => {
                (left, right) = (whole, other_whole);
                left.skip_type()?;
                right.skip_type()?;
                pending - 1
            }
        };
    }
    Ok(true)
}
