//! The calls by which a program reaches methods that its code does not name.

use std::collections::HashSet;

use cilica_metadata::CustomAttribute;
use cilica_types::{Context, Form, Known, Loaded, Method, Role, Ty};

use super::gaps::Cause;
use super::{Reach, is_the_programs};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reflection {
    Instantiates,
    Invokes,
    /// As `Invokes`, and through the stubs of static and open delegates too.
    BindsDelegates,
    /// As the core library does, of the program's own members.
    MakesAttributes,
    /// Of any type.
    AsksForAttributes,
    LoadsCode,
    /// Turns delegates of any type into function pointers, or back.
    MarshalsDelegates,
}

impl Reflection {
    /// The core library and the overlay make these calls only to implement each other.
    pub fn of(caller: Method, callee: Method) -> Option<Self> {
        if callee.name == "CreateCustomAttributeInstance" && callee.module.is_core_library() {
            return Some(Self::MakesAttributes);
        } else if callee.name == "UnmanagedInvoker" && callee.module.is_overlay() {
            return Some(Self::MarshalsDelegates);
        } else if !callee.module.is_core_library() || caller.module.is_core_library() || caller.module.is_overlay() {
            return None;
        }
        Some(match (callee.owner.definition()?.name, callee.name) {
            (_, "MakeGenericType" | "MakeGenericMethod") => Self::Instantiates,
            ("MethodBase" | "ConstructorInfo" | "MethodInvoker" | "ConstructorInvoker", "Invoke")
            | ("PropertyInfo", "GetValue" | "SetValue")
            | ("EventInfo", "AddEventHandler" | "RemoveEventHandler")
            | ("Type", "InvokeMember") => Self::Invokes,
            ("Delegate" | "MethodInfo", "CreateDelegate") => Self::BindsDelegates,
            ("Activator" | "Assembly", "CreateInstance") if callee.arguments.is_empty() => Self::Invokes,
            (_, "GetCustomAttribute" | "GetCustomAttributes") => Self::AsksForAttributes,
            ("Assembly", "Load") | ("AssemblyLoadContext", "LoadFromStream") => Self::LoadsCode,
            _ => return None,
        })
    }

    /// What a warning says of the call, if it leaves a gap.
    pub fn gap(self) -> Option<&'static str> {
        match self {
            Self::Instantiates => Some("makes instantiations that cannot be known ahead of time"),
            Self::Invokes | Self::BindsDelegates => {
                Some("may call any method, and only the main assembly's are all compiled")
            }
            Self::LoadsCode => Some("may load code that is not compiled"),
            Self::MakesAttributes | Self::AsksForAttributes | Self::MarshalsDelegates => None,
        }
    }
}

fn is_declared_by(method: Method, namespace: &str, name: &str) -> bool {
    method.owner.definition().is_some_and(|owner| owner.name == name && owner.namespace == namespace)
}

impl Reach {
    /// What calls a delegate for its function pointer, and the reverse. Generic delegates have no such pointers.
    pub(super) fn add_marshalling(&mut self, delegate: Ty) -> Loaded<()> {
        if self.reflection.contains(&Reflection::MarshalsDelegates) && delegate.arguments().is_empty() {
            let invoke = delegate.find_method("Invoke", None)?;
            self.add_method(invoke);
            self.add_method(invoke.in_role(Role::Unmanaged)?);
            // A handle that C gives is wrapped in a new instance of the declared class.
            let signature = invoke.signature()?;
            for typed in signature.parameters.iter().skip(1).chain(&signature.result) {
                let ty = if let Form::ByRef(variable) = typed.ty.form { variable } else { typed.ty };
                if ty.definition().is_some() && !ty.is_value_type() {
                    self.add_instances(ty);
                    ty.default_constructor()?.into_iter().for_each(|constructor| self.add_method(constructor));
                }
            }
        }
        Ok(())
    }

    /// Those met so far, and all that the user declares, since a field or a parameter is enough to make one.
    fn add_marshalled_delegates(&mut self) -> Loaded<()> {
        let base = self.universe.known(Known::MulticastDelegate)?.definition().expect("it is a class");
        for delegate in self.classes.get(base).cloned().unwrap_or_default() {
            self.add_marshalling(delegate)?;
        }
        for index in self.universe.image.main()..self.universe.image.assembly_count() {
            let declared = self.universe.module(index)?.definitions().filter_map(|definition| definition.ty().ok());
            declared.filter(|ty| ty.is_delegate()).for_each(|delegate| self.add_instances(delegate));
        }
        Ok(())
    }

    /// A type that code names may be made into a box or an array, and one of the program's own may be reflected on.
    pub(super) fn follow_type_object(&mut self, user: Method, ty: Ty) -> Loaded<()> {
        self.add_if_dynamic_implementation(ty)?;
        match (ty.form, user.owner.arguments()) {
            // The overlay's default comparers for a nullable type.
            (Form::Named { definition, arguments: [_] }, [compared]) if ty.is_open && user.module.is_overlay() => {
                if let Some(value) = compared.nullable_value() {
                    self.add_instances(definition.instantiate(&[value])?);
                }
            }
            _ if ty.is_open => {}
            _ if is_the_programs(ty) && self.is_exhaustive => self.add_members(ty)?,
            _ if is_the_programs(ty) => {
                self.add_instances(ty);
                ty.default_constructor()?.into_iter().for_each(|constructor| self.add_method(constructor));
            }
            _ if ty.is_delegate() => self.add_instances(ty),
            _ if ty.is_value_type() || ty.is_array() || user.module.is_overlay() => self.add_instances(ty),
            _ => {}
        }
        Ok(())
    }

    /// Every type of the main assembly, with the instantiations of its generic ones that have been met.
    pub fn add_whole_program(&mut self) -> Loaded<()> {
        let main = self.universe.module(self.universe.image.main())?;
        let declared = main.definitions().filter_map(|definition| definition.ty().ok());
        let met = self.classes.get(self.universe.known(Known::Object)?.definition().expect("it is a class"));
        let types: Vec<_> =
            met.into_iter().flatten().copied().filter(|ty| is_the_programs(ty)).chain(declared).collect();
        types.into_iter().for_each(|ty| _ = self.add_members(ty));
        Ok(())
    }

    /// The attributes that an assembly uses.
    fn add_attributes(&mut self, index: u32) -> Loaded<()> {
        let (module, mut seen) = (self.universe.module(index)?, HashSet::new());
        let tokens =
            module.assembly.ids::<CustomAttribute>().filter_map(|row| module.assembly.attribute_type(row).ok());
        for ty in tokens.filter_map(|token| module.resolve_type(token, Context::EMPTY).ok()) {
            if seen.insert(ty) {
                let is_own =
                    |above: &&Ty| above.definition().is_some_and(|it| !matches!(it.name, "Attribute" | "Object"));
                ty.ancestors()?.iter().filter(is_own).for_each(|above| _ = self.add_members(above));
            }
        }
        Ok(())
    }

    pub(super) fn follow_reflection(&mut self, caller: Method, callee: Method) -> Loaded<()> {
        if let ("CreateInstance", &[ty]) = (callee.name, callee.arguments)
            && is_declared_by(callee, "System", "Activator")
        {
            self.add_instances(ty);
            self.add_initializer(ty);
            return ty.find_method(".ctor", Some(0)).map_or(Ok(()), |constructor| self.add_callable(constructor));
        }
        let Some(kind) = Reflection::of(caller, callee).filter(|_| self.is_exhaustive) else { return Ok(()) };
        kind.gap().into_iter().for_each(|gap| self.add_gap(callee, self.current, Cause::Reflection(gap)));
        if self.reflection.contains(&kind) {
            return Ok(());
        }
        self.reflection.push(kind);
        match kind {
            Reflection::Invokes | Reflection::BindsDelegates => self.add_whole_program(),
            Reflection::MakesAttributes => self.add_attributes(self.universe.image.main()),
            Reflection::AsksForAttributes => {
                (0..self.universe.image.assembly_count()).try_for_each(|index| self.add_attributes(index))
            }
            Reflection::MarshalsDelegates => self.add_marshalled_delegates(),
            Reflection::Instantiates | Reflection::LoadsCode => Ok(()),
        }
    }
}
