//! `[UnsafeAccessor]`: an extern method that stands for a member of another type, whatever its access.

use crate::{Fault, Field, Form, LoadError, Loaded, Method, MethodData, Ty};
use cilica_metadata::{Reader, RowId};

const NAMESPACE: &str = "System.Runtime.CompilerServices";
const INVALID: LoadError = LoadError::Described(Fault::BadImageFormat, &"Invalid usage of UnsafeAccessorAttribute.");

/// The member that an accessor stands for. Its first parameter only names the type of a static one.
#[derive(Clone, Copy, Debug)]
pub enum Accessed {
    Constructor(Method),
    Method(Method),
    Field(Field),
}

/// A string among an attribute's arguments, which is not null.
fn text(arguments: &mut Reader<'static>) -> Loaded<&'static str> {
    str::from_utf8(arguments.blob()?).map_err(|_| INVALID)
}

impl MethodData {
    /// `None` unless the method is an accessor.
    pub fn accessed(&'static self) -> Loaded<Option<Accessed>> {
        let attribute = self.module.assembly.find_attribute(self.row.token(), NAMESPACE, "UnsafeAccessorAttribute")?;
        let Some(mut arguments) = attribute.filter(|_| self.is_static()) else { return Ok(None) };
        let kind = arguments.u32()?;
        // The only named argument is the member's name. Its kind, type and own name come first.
        let name = match arguments.u16()? {
            0 => self.name,
            _ => arguments.skip(2)?.blob().map_err(LoadError::from).and_then(|_| text(&mut arguments))?,
        };
        let owner = || match self.accessor_type(1)?.ok_or(INVALID)? {
            &crate::TypeData { form: Form::ByRef(owner), .. } => Ok(owner),
            owner => Ok::<_, LoadError>(owner),
        };
        Ok(Some(match kind {
            0 => Accessed::Constructor(self.accessed_method(
                self.accessor_type(0)?.ok_or(INVALID)?,
                ".ctor",
                false,
                1,
            )?),
            1 | 2 => Accessed::Method(self.accessed_method(owner()?, name, kind == 2, 2)?),
            3 | 4 => Accessed::Field(self.accessed_field(owner()?, name, kind == 4)?),
            _ => return Err(INVALID),
        }))
    }

    /// The type of the result (0) or of a parameter (from 1), which `[UnsafeAccessorType]` may give by name.
    pub fn accessor_type(&'static self, position: usize) -> Loaded<Option<Ty>> {
        let (assembly, signature) = (&self.module.assembly, self.signature()?);
        for param in assembly.params_of(self.row)? {
            if usize::from(assembly.row(param)?.sequence()) == position
                && let Some(mut name) =
                    assembly.find_attribute(param.token(), NAMESPACE, "UnsafeAccessorTypeAttribute")?
            {
                return self.module.type_named(text(&mut name)?, self.context()).map(Some);
            }
        }
        let declared =
            position.checked_sub(1).map_or(signature.result, |index| signature.parameters.get(index).copied());
        Ok(declared.map(|typed| typed.ty))
    }

    /// The accessor's parameters from position `first` on are the method's.
    fn accessed_method(&'static self, owner: Ty, name: &str, is_static: bool, first: usize) -> Loaded<Method> {
        let definition = owner.definition().ok_or(INVALID)?;
        for row in definition.module.assembly.methods_of(definition.row)? {
            let method = owner.method(row)?;
            if method.name != name || method.is_static() != is_static || method.arity != self.arity {
                continue;
            }
            let method = method.instantiate(self.arguments)?;
            let signature = method.signature()?;
            let parameters = &signature.parameters[usize::from(signature.has_this)..];
            let mut fits = self.accessor_type(first + parameters.len())?.is_none()
                && (name == ".ctor" || self.accessor_type(0)? == signature.result.map(|result| result.ty));
            for (index, parameter) in parameters.iter().enumerate() {
                fits &= self.accessor_type(first + index)? == Some(parameter.ty);
            }
            if fits {
                return Ok(method);
            }
        }
        Err(owner.universe.error(Fault::MissingMethod, format_args!("Method not found: '{owner}.{name}'.")))
    }

    fn accessed_field(&'static self, owner: Ty, name: &str, is_static: bool) -> Loaded<Field> {
        let Some(&Form::ByRef(wanted)) = self.accessor_type(0)?.map(|result| &result.form) else { return Err(INVALID) };
        match owner.find_field(name)? {
            field if field.ty == wanted && field.is_static() == is_static => Ok(field),
            _ => Err(owner.universe.error(Fault::MissingField, format_args!("Field not found: '{owner}.{name}'."))),
        }
    }
}
