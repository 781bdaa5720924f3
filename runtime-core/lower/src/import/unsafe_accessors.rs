//! The body of an `[UnsafeAccessor]` method.

use super::{Flow, Importer};
use crate::Frame;
use crate::stop::Lowered;
use cilica_types::{Accessed, Form, Method, Scalar, Storage};

impl Importer<'_> {
    pub fn access_member(&mut self, accessor: Method, member: Accessed) -> Lowered<Flow> {
        let is_static = match member {
            Accessed::Constructor(_) => false,
            Accessed::Method(method) => method.is_static(),
            Accessed::Field(field) => field.is_static(),
        };
        for index in is_static.into()..self.signature.parameters.len() {
            self.load_variable(index)?;
            // A parameter whose type is given by name is declared as an object, or as a reference to one.
            let Some(named) = accessor.named_accessor_type(index + 1, accessor.context())? else { continue };
            match named.form {
                Form::Pointer(_) => {}
                Form::ByRef(target) => {
                    self.load_variable(index)?;
                    self.load_indirect(Storage::Scalar(Scalar::Object), None)?;
                    self.cast(target)?;
                    self.pop()?;
                }
                _ => self.cast(named)?,
            }
        }
        match member {
            Accessed::Constructor(constructor) => self.construct(constructor)?,
            Accessed::Field(field) => self.load_field_address(field, !is_static)?,
            Accessed::Method(method) => {
                return self.invoke(method, !is_static && !method.owner.is_value_type(), Frame::Keep);
            }
        }
        Ok(Flow::Continues)
    }
}
