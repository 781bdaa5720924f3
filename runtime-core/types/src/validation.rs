//! The rules by which .NET refuses to load a type (ECMA-335 II.10 and II.22), beyond those that its layout and its vtable
//! need anyway. The class library's own definitions are taken on trust.

use crate::{Category, Definition, Fault, Form, Known, Loaded, Method, Ty, TypeData};
use cilica_base::Map;
use cilica_metadata::Element;
use cilica_metadata::flags::{field, type_def};
use core::sync::atomic::Ordering::Relaxed;

impl TypeData {
    /// Fails if .NET would not load the type.
    pub fn validate(&'static self) -> Loaded<()> {
        if self.is_validated.load(Relaxed) {
            return Ok(());
        }
        match self.form {
            Form::Named { arguments: parts, .. } | Form::FunctionPointer { signature: parts, .. } => {
                parts.iter().try_for_each(|part| part.validate())?;
            }
            Form::Vector(element) | Form::Array { element, .. } | Form::Pointer(element) | Form::ByRef(element) => {
                element.validate()?;
            }
            Form::Parameter { .. } => {}
        }
        self.check_without_parts()?;
        self.is_validated.store(true, Relaxed);
        Ok(())
    }

    /// Out of line, so that deeply nested types cost little stack.
    #[inline(never)]
    fn check_without_parts(&'static self) -> Loaded<()> {
        if let Some(element) = self.array_element().filter(|element| !element.is_open) {
            self.element_storage(element)?;
        }
        let Some(definition) = self.definition() else { return Ok(()) };
        definition.validate()?;
        self.check_instantiation()?;
        if self.arguments().iter().any(|argument| argument.is(Known::TypedReference)) {
            return Err(self.load_error("TypedReference cannot be a type argument"));
        }
        if definition.module.packed.is_user() { self.check_fields(definition) } else { Ok(()) }
    }

    /// The structs among the fields must have layouts too, even if they are static or this type is open.
    fn check_fields(&'static self, definition: &Definition) -> Loaded<()> {
        let module = definition.module;
        if !self.is_open && !self.is_interface() {
            self.layout()?;
        }
        for id in module.assembly.fields_of(definition.row)? {
            let row = module.assembly.row(id)?;
            let mut blob = row.signature()?;
            blob.field_header()?;
            let is_struct = matches!(
                blob.clone().plain_element()?,
                Element::Named { is_value_type: true, .. } | Element::Instance { is_value_type: true, .. }
            );
            if is_struct && row.flags() & (field::LITERAL | field::HAS_RVA) == 0 {
                let ty = module.read_type(&mut blob, self.context())?;
                (!ty.is_open).then(|| ty.storage()).transpose()?;
                let is_byref_like = ty.definition().map_or(Ok(false), Definition::is_byref_like)?;
                if is_byref_like && (row.flags() & field::STATIC != 0 || !definition.is_byref_like()?) {
                    return Err(self.load_error("only an instance field of a ref struct can hold a ref struct"));
                }
            }
        }
        Ok(())
    }

    fn check_instantiation(&'static self) -> Loaded<()> {
        let Some(definition) = self.definition().filter(|it| it.arity() > 0) else { return Ok(()) };
        if definition.ty()? == self {
            return Ok(());
        }
        if definition.module.violated_constraint(definition.row.into(), self.context())?.is_some() {
            return Err(self.load_error("a type argument violates the constraints of its parameter"));
        }
        let has_several = || definition.module.assembly.interfaces_of(definition.row).nth(1).is_some();
        if !definition.module.packed.is_user() || self.is_open || !has_several() {
            return Ok(());
        }
        let scratch = self.universe.memory.scratch();
        let mut declared = Map::new(&scratch);
        self.each_declared_interface(|interface| match declared.insert(interface, ())? {
            Some(()) => Err(self.load_error("two of its interfaces are the same for these type arguments")),
            None => Ok(()),
        })
    }
}

impl Definition {
    pub(crate) fn validate(&'static self) -> Loaded<()> {
        if self.module.packed.is_user() && !self.is_validated.load(Relaxed) {
            let typical = self.ty()?;
            check_supertypes(typical)?;
            self.check_declaration(typical)?;
            self.check_overrides(typical)?;
            self.check_implementations(typical)?;
            self.is_validated.store(true, Relaxed);
        }
        Ok(())
    }

    #[inline(never)]
    fn check_declaration(&'static self, typical: Ty) -> Loaded<()> {
        let assembly = &self.module.assembly;
        let require = |holds: bool, cause| if holds { Ok(()) } else { Err(typical.load_error(cause)) };
        require(self.has_sound_variance()?, "it has a variant parameter where that is not allowed")?;

        let style = self.flags & type_def::LAYOUT_MASK;
        let is_explicit = style == type_def::EXPLICIT_LAYOUT;
        require(!is_explicit || self.arity() == 0, "a generic type cannot have an explicit layout")?;
        if let Some(base) = typical.parent()?.and_then(TypeData::definition).filter(|_| style != 0) {
            let has_layout = base.flags & type_def::LAYOUT_MASK != 0;
            let is_root = matches!(base.known, Some(Known::Object | Known::ValueType));
            require(has_layout || is_root, "it has a declared layout, and its base class has none")?;
        }

        let mut instance_fields = 0;
        for row in assembly.fields_of(self.row)? {
            instance_fields += usize::from(assembly.row(row)?.flags() & field::STATIC == 0);
        }
        match self.category {
            Category::Interface => require(instance_fields == 0, "an interface cannot have instance fields"),
            Category::Enum => require(instance_fields == 1, "an enum needs one field of a primitive type"),
            Category::Struct => {
                let Some(length) = self.inline_array_length()? else { return Ok(()) };
                let has_size = assembly.class_layout(self.row).is_some_and(|layout| layout.size() != 0);
                require(length.cast_signed() > 0, "an inline array needs a length above zero")?;
                require(instance_fields == 1, "an inline array needs exactly one instance field")?;
                require(!is_explicit && !has_size, "an inline array cannot have an explicit layout or size")
            }
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn check_implementations(&self, typical: Ty) -> Loaded<()> {
        typical.slot_count()?;
        if typical.is_interface() {
            return Ok(());
        }
        let unmapped = unmapped_method(typical);
        self.maps_its_interfaces.store(matches!(unmapped, Ok(None)), Relaxed);
        if self.is_abstract() {
            return Ok(());
        }
        typical.first_abstract_method()?.or(unmapped?).map_or(Ok(()), |method| {
            let message = format_args!("Method '{}' in type '{typical}' does not have an implementation.", method.name);
            Err(typical.universe.error(Fault::TypeLoad, message))
        })
    }

    #[inline(never)]
    fn check_overrides(&'static self, typical: Ty) -> Loaded<()> {
        let scratch = typical.universe.memory.scratch();
        let mut bodies = Map::new(&scratch);
        for row in self.module.assembly.method_impls_of(self.row) {
            let declaration = self.module.resolve_method(row.declaration()?, typical.context())?;
            let body = typical.override_body(row.body()?)?;
            let is_inherited = typical.is_assignable_to(declaration.owner)?;
            if !is_inherited || !declaration.is_virtual() || declaration.is_final() {
                return Err(typical.load_error("it overrides a method that cannot be overridden"));
            }
            let (mut own, mut wanted) = (body.spelling()?, declaration.spelling()?);
            // An override of a class's method may narrow its result.
            let is_alike = match declaration.owner.is_interface() {
                true => own.matches(wanted)?,
                false => own.blob.method_header()? == wanted.blob.method_header()?,
            };
            if !is_alike || !body.is_virtual() && !body.is_static() {
                return Err(typical.load_error("an override does not match the method that it overrides"));
            }
            if bodies.insert(declaration, body)?.is_some_and(|other| other != body) {
                return Err(typical.load_error("it overrides one method twice"));
            }
        }
        Ok(())
    }
}

/// Their type arguments are left out, as those may lead back to the type.
fn check_supertypes(typical: Ty) -> Loaded<()> {
    for &supertype in typical.ancestors()?.iter().chain(typical.interfaces()?).filter(|&&it| it != typical) {
        supertype.definition().map_or(Ok(()), Definition::validate)?;
    }
    typical.parent()?.map_or(Ok(()), TypeData::check_instantiation)?;
    typical.each_declared_interface(TypeData::check_instantiation)
}

/// The first method of the type's interfaces that nothing implements.
fn unmapped_method(typical: Ty) -> Loaded<Option<Method>> {
    // A base class's interfaces come first. Only an abstract one of the user's may have left some unimplemented.
    let is_complete = |it: &Definition| !it.module.packed.is_user() || it.maps_its_interfaces.load(Relaxed);
    let base = typical.parent()?.filter(|base| base.definition().is_some_and(is_complete));
    let implemented = base.map_or(Ok(&[][..]), TypeData::interfaces)?.len();
    let added = &typical.interfaces()?[implemented..];
    added.iter().find_map(|&interface| typical.missing_implementation(interface, 0).transpose()).transpose()
}
