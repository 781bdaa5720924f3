//! From signature blobs and type tokens to types.

use crate::{Fault, Form, Known, LoadError, Loaded, Module, ModuleData, Signature, Ty, TypeData, Typed};
use cilica_base::Permanent;
use cilica_metadata::Signature as Blob;
use cilica_metadata::{Element, Error, Handle, MAX_SIGNATURE_DEPTH, MethodHeader, Part, Primitive, RowId, Token};

const MAX_RANK: u32 = 32;
/// Marks the row of a parameter that stands for "the nth of whichever generic method is being compared".
const POSITIONAL: u32 = 1 << 31;

/// What a signature's generic parameters stand for.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub types: &'a [Ty],
    pub methods: &'a [Ty],
}

impl Context<'_> {
    pub const EMPTY: Context<'static> = Context { types: &[], methods: &[] };
}

/// A member's signature as it reads in one instantiation of its type.
#[derive(Clone, Copy)]
pub(crate) struct Spelling {
    pub module: Module,
    pub blob: Blob<'static>,
    pub types: &'static [Ty],
}

impl Spelling {
    /// Whether two methods or two fields have the same signature, modifiers aside.
    pub fn matches(mut self, mut other: Self) -> Loaded<bool> {
        if self.module == other.module && self.types == other.types && self.blob.bytes() == other.blob.bytes() {
            return Ok(true);
        }
        let count = if self.blob.is_field() {
            self.blob.field_header()?;
            other.blob.field_header()?;
            1
        } else {
            let header = self.blob.method_header()?;
            if header != other.blob.method_header()? {
                return Ok(false);
            }
            header.param_count + 1
        };
        for _ in 0..count {
            if self.next()? != other.next()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn next(&mut self) -> Loaded<Ty> {
        let context = Context { types: self.types, methods: &[] };
        TypeReader { module: self.module, context, positional: true }.read(&mut self.blob, 0)
    }
}

struct TypeReader<'a> {
    module: Module,
    context: Context<'a>,
    positional: bool,
}

impl TypeReader<'_> {
    fn token(&self, token: Token, depth: u32) -> Loaded<Ty> {
        match token.handle() {
            Handle::TypeSpec(spec) => self.read(&mut self.module.assembly.row(spec)?.signature()?, depth + 1),
            _ => self.module.named(token, 0)?.ty(),
        }
    }

    fn read(&self, blob: &mut Blob<'_>, depth: u32) -> Loaded<Ty> {
        if depth > MAX_SIGNATURE_DEPTH {
            return Err(Error::SignatureTooDeep.into());
        }
        let universe = self.module.universe;
        let argument = |list: &[Ty], index: u32| {
            list.get(index as usize).copied().ok_or(LoadError::Damaged(Error::Malformed(Part::Signature)))
        };
        match blob.plain_element()? {
            Element::Primitive(primitive) => universe.known(known_for(primitive)),
            Element::Named { ty, .. } => self.token(ty, depth),
            Element::Instance { definition, arity, .. } => {
                let definition = self.module.named(definition, 0)?;
                universe.with_types(arity as usize, |_| self.read(blob, depth + 1), |list| definition.instantiate(list))
            }
            Element::TypeParameter(index) => argument(self.context.types, index),
            Element::MethodParameter(index) if self.positional => {
                universe.core_library()?.parameter(POSITIONAL | index)
            }
            Element::MethodParameter(index) => argument(self.context.methods, index),
            Element::Pointer => self.read(blob, depth + 1)?.pointer(),
            Element::ByRef => self.read(blob, depth + 1)?.by_ref(),
            Element::Vector => self.read(blob, depth + 1)?.vector(),
            Element::Array => match (self.read(blob, depth + 1)?, blob.array_shape()?.rank) {
                (element, rank @ ..=MAX_RANK) => element.array(rank as u8),
                (element, _) => Err(element.load_error("its array has too many dimensions")),
            },
            Element::FunctionPointer(header) => universe.with_types(
                header.param_count as usize + 1,
                |_| self.read(blob, depth + 1),
                |list| universe.function_pointer(list, header.is_unmanaged()),
            ),
            Element::Modifier { .. } | Element::Pinned | Element::Sentinel => {
                Err(Error::Malformed(Part::Signature).into())
            }
        }
    }
}

fn known_for(primitive: Primitive) -> Known {
    match primitive {
        Primitive::Void => Known::Void,
        Primitive::Bool => Known::Boolean,
        Primitive::Char => Known::Char,
        Primitive::I8 => Known::SByte,
        Primitive::U8 => Known::Byte,
        Primitive::I16 => Known::Int16,
        Primitive::U16 => Known::UInt16,
        Primitive::I32 => Known::Int32,
        Primitive::U32 => Known::UInt32,
        Primitive::I64 => Known::Int64,
        Primitive::U64 => Known::UInt64,
        Primitive::F32 => Known::Single,
        Primitive::F64 => Known::Double,
        Primitive::String => Known::String,
        Primitive::TypedReference => Known::TypedReference,
        Primitive::ISize => Known::IntPtr,
        Primitive::USize => Known::UIntPtr,
        Primitive::Object => Known::Object,
    }
}

impl ModuleData {
    /// A TypeDef, TypeRef or TypeSpec.
    pub fn resolve_type(&'static self, token: Token, context: Context<'_>) -> Loaded<Ty> {
        TypeReader { module: self, context, positional: false }.token(token, 0)
    }

    /// The next type in a blob, past any modifiers.
    pub fn read_type(&'static self, blob: &mut Blob<'_>, context: Context<'_>) -> Loaded<Ty> {
        TypeReader { module: self, context, positional: false }.read(blob, 0)
    }

    /// A method's or a `calli`'s signature. If it has an implicit `this`, that is of type `this`.
    pub(crate) fn read_signature(
        &'static self,
        memory: &Permanent,
        mut blob: Blob<'_>,
        context: Context<'_>,
        this: Ty,
    ) -> Loaded<&'static Signature> {
        let header = blob.method_header()?;
        Signature::build(memory, header, this, || self.read_type(&mut blob, context))
    }

    /// Lends `finish` the generic parameters of a TypeDef or a MethodDef.
    pub fn with_parameters<T>(&'static self, owner: Token, finish: impl FnOnce(&[Ty]) -> Loaded<T>) -> Loaded<T> {
        let mut rows = self.assembly.generic_params_of(owner);
        let count = rows.clone().count();
        self.universe.with_types_out_of_line(
            count,
            |_| self.parameter(rows.next().map_or(0, |row| row.id.number())),
            finish,
        )
    }
}

impl Signature {
    /// `next` gives the result's type, and then each parameter's.
    fn build(
        memory: &Permanent,
        header: MethodHeader,
        this: Ty,
        mut next: impl FnMut() -> Loaded<Ty>,
    ) -> Loaded<&'static Self> {
        if header.is_vararg() {
            return Err(LoadError::Described(Fault::PlatformNotSupported, &"Vararg calling convention not supported."));
        }
        let result = Some(next()?).filter(|ty| !ty.is(Known::Void)).map(TypeData::typed).transpose()?;
        let implicit = usize::from(header.has_this() && !header.has_explicit_this());
        let parameters: &[Typed] = memory.try_slice_with(implicit + header.param_count as usize, |index| {
            if index < implicit { this.typed() } else { next()?.typed() }
        })?;
        Ok(memory.alloc(Self { parameters, result, has_this: header.has_this() })?)
    }

    /// `types` are the result and then the parameters.
    pub(crate) fn of_types(memory: &Permanent, header: MethodHeader, types: &[Ty], this: Ty) -> Loaded<&'static Self> {
        let mut types = types.iter().copied();
        Self::build(memory, header, this, || Ok(types.next().ok_or(Error::Truncated(Part::Signature))?))
    }
}

impl TypeData {
    /// The type with each parameter of `from` replaced by the matching argument of `to`, its instantiation.
    pub fn substitute(&'static self, from: Ty, to: Ty) -> Loaded<Ty> {
        if !self.is_open || from == to {
            return Ok(self);
        }
        let universe = self.universe;
        match self.form {
            Form::Parameter { .. } => {
                Ok(from.arguments().iter().zip(to.arguments()).find(|pair| *pair.0 == self).map_or(self, |pair| pair.1))
            }
            Form::Named { definition, arguments } => universe.with_types(
                arguments.len(),
                |index| arguments[index].substitute(from, to),
                |list| definition.instantiate(list),
            ),
            Form::FunctionPointer { signature, unmanaged } => universe.with_types(
                signature.len(),
                |index| signature[index].substitute(from, to),
                |list| universe.function_pointer(list, unmanaged),
            ),
            Form::Vector(element) => element.substitute(from, to)?.vector(),
            Form::Array { element, rank } => element.substitute(from, to)?.array(rank),
            Form::Pointer(element) => element.substitute(from, to)?.pointer(),
            Form::ByRef(element) => element.substitute(from, to)?.by_ref(),
        }
    }
}
