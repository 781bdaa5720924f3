//! Where a definition may use its covariant and contravariant parameters (ECMA-335 II.9.7).

use crate::{Category, Definition, Loaded, Variance};
use cilica_metadata::flags::method;
use cilica_metadata::{Element, Error, Handle, MAX_SIGNATURE_DEPTH, Signature as Blob};

impl Variance {
    /// The position of an argument whose parameter has the variance `inner`, in a type that is at this position.
    fn through(self, inner: Self) -> Self {
        match (self, inner) {
            (Self::None, _) | (_, Self::None) => Self::None,
            _ if self == inner => Self::Covariant,
            _ => Self::Contravariant,
        }
    }
}

impl Definition {
    pub(crate) fn has_sound_variance(&self) -> Loaded<bool> {
        if (0..self.arity()).all(|parameter| self.variance(parameter) == Variance::None) {
            return Ok(true);
        }
        let assembly = &self.module.assembly;
        let mut is_sound = matches!(self.category, Category::Interface | Category::Delegate);
        for row in assembly.interfaces_of(self.row) {
            if let Handle::TypeSpec(spec) = row.interface()?.handle() {
                is_sound &= self.suits(&mut assembly.row(spec)?.signature()?, Variance::Covariant, 0)?;
            }
        }
        for id in assembly.methods_of(self.row)? {
            let row = assembly.row(id)?;
            if row.flags() & method::VIRTUAL != 0 {
                let mut blob = row.signature()?;
                let count = blob.method_header()?.param_count;
                is_sound &= self.suits(&mut blob, Variance::Covariant, 0)?;
                for _ in 0..count {
                    is_sound &= self.suits(&mut blob, Variance::Contravariant, 0)?;
                }
            }
        }
        Ok(is_sound)
    }

    /// Reads a type, and says whether it may stand at this position.
    fn suits(&self, blob: &mut Blob<'_>, position: Variance, depth: u32) -> Loaded<bool> {
        if depth > MAX_SIGNATURE_DEPTH {
            return Err(Error::SignatureTooDeep.into());
        }
        let start = *blob;
        Ok(match blob.plain_element()? {
            Element::TypeParameter(index) => [Variance::None, position].contains(&self.variance(index as usize)),
            Element::Vector => self.suits(blob, position, depth + 1)?,
            Element::ByRef | Element::Pointer => self.suits(blob, Variance::None, depth + 1)?,
            Element::Instance { definition, arity, .. } => {
                // A type that does not load is reported where it is used.
                let generic = self.module.named(definition, 0).ok();
                let mut all_suit = true;
                for index in 0..arity as usize {
                    let inner = generic.map(|generic| position.through(generic.variance(index)));
                    all_suit &= self.suits(blob, inner.unwrap_or(position), depth + 1)? || inner.is_none();
                }
                all_suit
            }
            _ => {
                *blob = start;
                blob.skip_type().map(|()| true)?
            }
        })
    }
}
