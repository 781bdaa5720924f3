//! A frame as .NET's stack traces name it.

use cilica_metadata::{RowId, Symbols};
use cilica_types::{Context, Definition, Form, Loaded, Method, Ty};
use core::fmt::{Display, Formatter, Result};

/// `Name.Space.Type.Method[T](Int32 count) in File.cs:line 7`.
pub(crate) struct FrameName {
    pub method: Method,
    /// Without one, the name has no file and line.
    pub il_offset: Option<u32>,
    pub parameter_names: bool,
}

impl Display for FrameName {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let method = self.method;
        if let Some(dynamic) = method.dynamic() {
            write!(f, "{}(", method.name)?;
            for (index, parameter) in dynamic.signature.iter().skip(1).enumerate() {
                f.write_str(if index == 0 { "" } else { ", " }).and_then(|()| write_short(f, parameter))?;
            }
            return f.write_str(")");
        }
        let Some(definition) = method.owner.definition() else { return method.fmt(f) };
        write_definition(f, definition)?;
        write!(f, ".{}", method.name)?;
        self.write_signature(f, definition).unwrap_or_else(|_| f.write_str("(...)"))?;

        let symbols = method.owner.universe.symbols(method.module.index).and_then(|pdb| Symbols::parse(pdb).ok());
        match self.il_offset.and_then(|offset| symbols.as_ref()?.locate(method.row, offset)) {
            Some(place) => write!(f, " in {}:line {}", place.file, place.line),
            None => Ok(()),
        }
    }
}

impl FrameName {
    fn write_signature(&self, f: &mut Formatter<'_>, definition: &'static Definition) -> Loaded<Result> {
        let (method, module) = (self.method, self.method.module);
        module.with_parameters(method.row.token(), |own| {
            let context = Context { types: definition.ty()?.arguments(), methods: own };
            let mut blob = module.assembly.row(method.row)?.signature()?;
            let count = blob.method_header()?.param_count as usize;
            blob.skip_type()?;
            let name_of = |position: usize| {
                let mut rows =
                    module.assembly.params_of(method.row).ok()?.filter_map(|id| module.assembly.row(id).ok());
                rows.find(|row| usize::from(row.sequence()) == position + 1)?
                    .name()
                    .ok()
                    .filter(|_| self.parameter_names)
            };
            let write = |parameters: &[Ty]| {
                for (index, parameter) in own.iter().enumerate() {
                    write!(
                        f,
                        "{}{parameter}{}",
                        if index == 0 { "[" } else { "," },
                        if index + 1 == own.len() { "]" } else { "" }
                    )?;
                }
                f.write_str("(")?;
                for (index, parameter) in parameters.iter().enumerate() {
                    f.write_str(if index == 0 { "" } else { ", " })?;
                    write_short(f, parameter)?;
                    name_of(index).map_or(Ok(()), |name| write!(f, " {name}"))?;
                }
                f.write_str(")")
            };
            let mut write = write;
            module.universe.with_types(
                count,
                |_| module.read_type(&mut blob, context),
                |parameters| Ok(write(parameters)),
            )
        })
    }
}

fn write_definition(f: &mut Formatter<'_>, definition: &Definition) -> Result {
    match definition.enclosing {
        Some(enclosing) => write_definition(f, enclosing).and_then(|()| write!(f, ".{}", definition.name)),
        None => definition.fmt(f),
    }
}

/// What `Type.Name` gives.
fn write_short(f: &mut Formatter<'_>, ty: Ty) -> Result {
    match ty.form {
        Form::Named { definition, .. } => f.write_str(definition.name),
        Form::Vector(element) => write_short(f, element).and_then(|()| f.write_str("[]")),
        Form::Pointer(element) => write_short(f, element).and_then(|()| f.write_str("*")),
        Form::ByRef(element) => write_short(f, element).and_then(|()| f.write_str("&")),
        Form::Array { element, rank } => {
            write_short(f, element).and_then(|()| write!(f, "[{:,<commas$}]", "", commas = usize::from(rank) - 1))
        }
        Form::FunctionPointer { .. } | Form::Parameter { .. } => ty.fmt(f),
    }
}
