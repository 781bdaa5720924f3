//! The body of an `[UnsafeAccessor]` method.

use super::{Flow, Importer};
use crate::Frame;
use crate::stop::Lowered;
use cilica_types::{Accessed, Method};

impl Importer<'_> {
    pub fn access_member(&mut self, accessor: Method, member: Accessed) -> Lowered<Flow> {
        let is_static = match member {
            Accessed::Constructor(_) => false,
            Accessed::Method(method) => method.is_static(),
            Accessed::Field(field) => field.is_static(),
        };
        for (index, parameter) in self.signature.parameters.iter().enumerate().skip(is_static.into()) {
            self.load_variable(index)?;
            // A parameter whose type is given by name is declared as an object.
            match accessor.accessor_type(index + 1)? {
                Some(named) if named != parameter.ty && named.is_reference_type() => self.cast(named)?,
                _ => {}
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
