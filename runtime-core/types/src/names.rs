//! How descriptors print. A type prints as `Type.ToString` gives it.

use crate::{Definition, FieldData, Form, MethodData, Role, Ty, TypeData};
use cilica_metadata::GenericParam;
use core::fmt::{Display, Formatter, Result};

/// The rest of a name prints as dots: a few descriptors can make a name of any length.
const MAX_PRINTED_TYPES: u32 = 4096;

impl Display for Definition {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if let Some(enclosing) = self.enclosing {
            write!(f, "{enclosing}+")?;
        }
        cilica_metadata::TypeName { namespace: self.namespace, name: self.name }.fmt(f)
    }
}

fn write_list(f: &mut Formatter<'_>, list: &[Ty], separator: &str, budget: &mut u32) -> Result {
    for (index, ty) in list.iter().enumerate() {
        f.write_str(if index == 0 { "" } else { separator })?;
        write_type(f, ty, budget)?;
    }
    Ok(())
}

fn write_arguments(f: &mut Formatter<'_>, list: &[Ty], budget: &mut u32) -> Result {
    if list.is_empty() {
        return Ok(());
    }
    f.write_str("[")?;
    write_list(f, list, ",", budget)?;
    f.write_str("]")
}

fn write_type(f: &mut Formatter<'_>, ty: &TypeData, budget: &mut u32) -> Result {
    let Some(left) = budget.checked_sub(1) else { return f.write_str("...") };
    *budget = left;
    let mut suffixed = |element: Ty, suffix: &str| write_type(f, element, budget).and_then(|()| f.write_str(suffix));
    match ty.form {
        Form::Vector(element) => suffixed(element, "[]"),
        Form::Pointer(element) => suffixed(element, "*"),
        Form::ByRef(element) => suffixed(element, "&"),
        Form::Array { element, rank: 1 } => suffixed(element, "[*]"),
        Form::Array { element, rank } => {
            suffixed(element, "[")?;
            write!(f, "{:,<commas$}]", "", commas = usize::from(rank).saturating_sub(1))
        }
        Form::Named { definition, arguments } => definition.fmt(f).and_then(|()| write_arguments(f, arguments, budget)),
        Form::FunctionPointer { signature, .. } => {
            let (result, parameters) = signature.split_at(signature.len().min(1));
            write_list(f, result, "", budget)?;
            f.write_str("(")?;
            write_list(f, parameters, ", ", budget)?;
            f.write_str(")")
        }
        Form::Parameter { module, row } => {
            f.write_str(module.assembly.row(GenericParam(row)).and_then(|row| row.name()).unwrap_or("!!"))
        }
    }
}

impl TypeData {
    /// The name without the types around it, as .NET's message for a failed cast has it.
    pub fn unnested(&self) -> impl Display {
        core::fmt::from_fn(move |f| match self.form {
            Form::Named { definition: &Definition { enclosing: Some(_), name, .. }, arguments } => {
                f.write_str(name).and_then(|()| write_arguments(f, arguments, &mut { MAX_PRINTED_TYPES }))
            }
            Form::Vector(element) => write!(f, "{}[]", &element.unnested() as &dyn Display),
            _ => self.fmt(f),
        })
    }
}

impl Display for TypeData {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write_type(f, self, &mut { MAX_PRINTED_TYPES })
    }
}

impl Display for MethodData {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}::{}", self.owner, self.name)?;
        write_arguments(f, self.arguments, &mut { MAX_PRINTED_TYPES })?;
        match self.role {
            Role::Declared | Role::Accessor(_) => Ok(()),
            role => write!(f, " ({role:?})"),
        }
    }
}

impl Display for FieldData {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}::{}", self.owner, self.name)
    }
}
