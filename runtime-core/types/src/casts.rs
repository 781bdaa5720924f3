//! Which types' objects are instances of which others (ECMA-335 I.8.7).

use crate::{Class, Form, Known, Loaded, Ty, TypeData, Variance};

/// Variance can make the question recur without end, and then the answer is no.
pub(crate) const MAX_CAST_DEPTH: u32 = 48;

/// How to decide whether an object is an instance of some type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeTest {
    /// Only the type's own class passes.
    Exact,
    /// The class passes if its display has the type at this depth.
    Display(u8),
    /// The class passes if it has the type among its secondary supers.
    Secondary,
    /// As `Secondary`, but an array that fails may still pass by [`TypeData::is_assignable_to`].
    SecondaryOrArray,
    /// The type's own class passes, and so does one with it among its secondary supers; others may still.
    Structural,
}

impl TypeData {
    pub fn type_test(&'static self) -> Loaded<TypeTest> {
        let varies = |(index, argument): (usize, &Ty)| {
            self.definition().is_some_and(|definition| definition.variance(index) != Variance::None)
                && argument.is_reference_type()
        };
        Ok(if let Some(element) = self.array_element() {
            let is_vector = matches!(self.form, Form::Vector(_));
            let alone = match element.underlying()?.known().and_then(Known::scalar) {
                Some(scalar) => scalar.is_float() && !element.is_enum(),
                None => element.is_value_type() || element.type_test()? == TypeTest::Exact,
            };
            if is_vector && alone { TypeTest::Exact } else { TypeTest::Structural }
        } else if self.arguments().iter().enumerate().any(varies) {
            TypeTest::Structural
        } else if self.is_vector_interface() {
            TypeTest::SecondaryOrArray
        } else if self.is_interface() {
            TypeTest::Secondary
        } else if self.is_sealed() && self.definition().is_some() {
            TypeTest::Exact
        } else {
            match self.ancestors()?.len() - 1 {
                depth @ ..Class::DISPLAY_SIZE if self.definition().is_some() => TypeTest::Display(depth as u8),
                _ => TypeTest::Secondary,
            }
        })
    }

    pub(crate) fn is_vector_interface(&self) -> bool {
        self.known().is_some_and(|known| Known::VECTOR_INTERFACES.contains(&known))
    }

    /// Whether an object or box of this type is an instance of `target`.
    pub fn is_assignable_to(&'static self, target: Ty) -> Loaded<bool> {
        self.assignable_within(target, 0)
    }

    pub(crate) fn assignable_within(&'static self, target: Ty, depth: u32) -> Loaded<bool> {
        if self == target {
            return Ok(true);
        }
        if depth > MAX_CAST_DEPTH {
            return Ok(false);
        }
        match (self.form, target.form) {
            (Form::Parameter { .. }, _) => self.is_constrained_to(target, depth),
            (Form::Vector(from), Form::Vector(to) | Form::Array { element: to, rank: 1 }) => {
                from.element_fits(to, depth)
            }
            (Form::Array { element: from, rank }, Form::Array { element: to, rank: other }) if rank == other => {
                from.element_fits(to, depth)
            }
            (Form::Pointer(from), Form::Pointer(to)) | (Form::ByRef(from), Form::ByRef(to)) => {
                from.element_fits(to, depth)
            }
            (Form::Vector(from), Form::Named { arguments: &[to], .. }) if target.is_vector_interface() => {
                from.element_fits(to, depth)
            }
            (Form::Named { .. } | Form::Vector(_) | Form::Array { .. }, Form::Named { .. }) => {
                if target.is(Known::Object) || self.varies_to(target, depth)? {
                    return Ok(true);
                }
                if !target.is_interface() {
                    return Ok(self.ancestors()?.contains(&target));
                }
                if let (Some(_), Some(wanted), None) = (self.definition(), target.definition(), self.interfaces.get()) {
                    let has_some = self.has_some_instance_of(wanted)?;
                    if !has_some || wanted.arity() == 0 {
                        return Ok(has_some);
                    }
                    let mut is_declared = false;
                    self.each_declared_interface_towards(wanted, |declared| {
                        is_declared |= declared == target;
                        Ok(())
                    })?;
                    if is_declared {
                        return Ok(true);
                    }
                }
                for &interface in self.interfaces()? {
                    if interface == target || interface.varies_to(target, depth)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            _ => Ok(false),
        }
    }

    /// Whether two instantiations of one definition differ only as its variance allows.
    pub(crate) fn varies_to(&'static self, target: Ty, depth: u32) -> Loaded<bool> {
        let Some(definition) = self.definition().filter(|&definition| Some(definition) == target.definition()) else {
            return Ok(false);
        };
        for (index, (&from, &to)) in self.arguments().iter().zip(target.arguments()).enumerate() {
            let fits = from == to
                || match definition.variance(index) {
                    Variance::None => false,
                    Variance::Covariant => from.is_always_reference()? && from.assignable_within(to, depth + 1)?,
                    Variance::Contravariant => to.is_always_reference()? && to.assignable_within(from, depth + 1)?,
                };
            if !fits {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn element_fits(&'static self, target: Ty, depth: u32) -> Loaded<bool> {
        if self.is_always_reference()? {
            return self.assignable_within(target, depth + 1);
        }
        let signed = |ty: Ty| -> Loaded<Option<Known>> {
            let known = ty.underlying()?.known().filter(|known| known.scalar().is_some());
            Ok(known.map(|known| match known {
                Known::Byte => Known::SByte,
                Known::UInt16 => Known::Int16,
                Known::UInt32 => Known::Int32,
                Known::UInt64 => Known::Int64,
                Known::UIntPtr => Known::IntPtr,
                other => other,
            }))
        };
        Ok(self == target || signed(self)?.is_some() && signed(self)? == signed(target)?)
    }

    /// Whether a box of this type can be unboxed as `target`.
    pub fn unboxes_as(&'static self, target: Ty) -> Loaded<bool> {
        Ok(self.underlying()? == target.underlying()?)
    }
}

impl Class {
    /// The answer, if the class's tables or its cache give it.
    #[inline]
    pub fn quick_test(&self, target: Ty) -> Loaded<Option<bool>> {
        if self.ty == target || self.display.contains(&Some(target)) || self.secondary.contains(target) {
            return Ok(Some(true));
        }
        if let Some(answer) = self.cache.answer(target) {
            return Ok(Some(answer));
        }
        Ok(match target.type_test()? {
            TypeTest::Exact | TypeTest::Display(_) | TypeTest::Secondary => Some(false),
            TypeTest::SecondaryOrArray if self.element.is_none() => Some(false),
            TypeTest::SecondaryOrArray | TypeTest::Structural => None,
        })
    }
}
