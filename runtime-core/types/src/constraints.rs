//! The constraints of generic parameters (ECMA-335 II.10.1.7): what they say of a parameter, and which arguments meet them.

use crate::casts::MAX_CAST_DEPTH;
use crate::{Context, Form, Known, Loaded, ModuleData, Ty, TypeData};
use cilica_metadata::flags::generic_param::{ALLOWS_BYREF_LIKE, DEFAULT_CONSTRUCTOR, REFERENCE_TYPE, VALUE_TYPE};
use cilica_metadata::flags::method;
use cilica_metadata::{GenericParam, MethodDef, Token, TypeDef};

impl ModuleData {
    /// The position of the first generic parameter of a TypeDef or a MethodDef that refuses its argument in `context`.
    pub fn violated_constraint(&'static self, owner: Token, context: Context<'_>) -> Loaded<Option<usize>> {
        let arguments = if owner.to::<MethodDef>().is_some() { context.methods } else { context.types };
        for (position, (row, &argument)) in self.assembly.generic_params_of(owner).zip(arguments).enumerate() {
            if !argument.meets_flags(row.flags())? {
                return Ok(Some(position));
            }
            for constraint in self.assembly.constraints_of(row.id) {
                if !argument.meets(self.resolve_type(constraint.constraint()?, context)?)? {
                    return Ok(Some(position));
                }
            }
        }
        Ok(None)
    }
}

impl TypeData {
    /// Zero unless the type is a generic parameter.
    fn parameter_flags(&self) -> Loaded<u16> {
        let Form::Parameter { module, row } = self.form else { return Ok(0) };
        Ok(module.assembly.row(GenericParam(row))?.flags())
    }

    /// Whether the type is a generic parameter with a constraint that passes the test.
    fn has_constraint(&self, test: &dyn Fn(Ty) -> Loaded<bool>) -> Loaded<bool> {
        let Form::Parameter { module, row } = self.form else { return Ok(false) };
        let (assembly, owner) = (&module.assembly, module.assembly.row(GenericParam(row))?.owner()?);
        let declaring = owner.to::<MethodDef>().map_or(Ok(TypeDef(owner.row())), |row| assembly.method_owner(row))?;
        let types = module.definition(declaring)?.ty()?.arguments();
        module.with_parameters(owner, |methods| {
            for constraint in assembly.constraints_of(GenericParam(row)) {
                if test(module.resolve_type(constraint.constraint()?, Context { types, methods })?)? {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    /// As `has_constraint`, but looks through the constraints that are parameters themselves.
    fn has_bound(&self, test: &dyn Fn(Ty) -> Loaded<bool>, depth: u32) -> Loaded<bool> {
        let passes = |bound: Ty| Ok(test(bound)? || bound.has_bound(test, depth + 1)?);
        Ok(depth <= MAX_CAST_DEPTH && self.has_constraint(&passes)?)
    }

    /// Whether every argument for this generic parameter is assignable to `target`.
    pub(crate) fn is_constrained_to(&self, target: Ty, depth: u32) -> Loaded<bool> {
        match target.known() {
            Some(Known::Object) => Ok(true),
            Some(Known::ValueType) => Ok(self.parameter_flags()? & VALUE_TYPE != 0),
            _ => self.has_constraint(&|constraint| constraint.assignable_within(target, depth + 1)),
        }
    }

    /// Whether it is a reference type, or a parameter that admits no other. `S : T` with `T : class` admits structs,
    /// since `T` may be an interface.
    pub(crate) fn is_always_reference(&self) -> Loaded<bool> {
        let excludes_structs = |bound: Ty| {
            let is_above_structs = matches!(bound.known(), Some(Known::Object | Known::ValueType | Known::Enum));
            Ok(bound.is_reference_type() && !bound.is_interface() && !is_above_structs)
        };
        Ok(self.is_reference_type()
            || self.parameter_flags()? & REFERENCE_TYPE != 0
            || self.has_bound(&excludes_structs, 0)?)
    }

    /// Whether the type meets the constraints that a parameter's flags state.
    fn meets_flags(&'static self, wanted: u16) -> Loaded<bool> {
        let is_plain_value =
            |ty: Ty| Ok(ty.is_value_type() && !ty.is(Known::Nullable) || ty.parameter_flags()? & VALUE_TYPE != 0);
        let is_value = || -> Loaded<bool> { Ok(is_plain_value(self)? || self.has_bound(&is_plain_value, 0)?) };
        let is_byref_like = match self.form {
            Form::Named { definition, .. } if !self.is(Known::Void) => definition.is_byref_like()?,
            Form::Parameter { .. } | Form::Vector(_) | Form::Array { .. } => false,
            _ => return Ok(false),
        };
        let is_creatable = || match self.form {
            Form::Parameter { .. } => Ok(self.parameter_flags()? & DEFAULT_CONSTRUCTOR != 0 || is_value()?),
            _ => self.has_public_default_constructor(),
        };
        Ok((!is_byref_like || wanted & ALLOWS_BYREF_LIKE != 0)
            && (wanted & REFERENCE_TYPE == 0 || self.is_always_reference()?)
            && (wanted & VALUE_TYPE == 0 || is_value()?)
            && (wanted & DEFAULT_CONSTRUCTOR == 0 || is_creatable()?))
    }

    fn has_public_default_constructor(&'static self) -> Loaded<bool> {
        Ok(match self.default_constructor()? {
            Some(constructor) => constructor.flags & method::ACCESS_MASK == method::PUBLIC && !self.is_abstract(),
            None => self.is_value_type(),
        })
    }

    /// Generic code may call the constraint's static methods on its argument, so an abstract one must have them too.
    fn meets(&'static self, constraint: Ty) -> Loaded<bool> {
        if !self.is_assignable_to(constraint)? && !self.has_bound(&|bound| bound.is_assignable_to(constraint), 0)? {
            return Ok(false);
        }
        if self.is_abstract() && constraint.is_interface() {
            for &interface in constraint.interfaces()?.iter().chain([&constraint]) {
                if self.missing_implementation(interface, method::STATIC)?.is_some() {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
