//! A type's base classes and interfaces.

use crate::{Definition, Form, Known, Loaded, Ty, TypeData};
use cilica_base::{Map, Vec};

/// How many base classes a class, or how long a chain of base interfaces an interface, may have.
const MAX_INHERITANCE: usize = 200;

static NO_TYPES: &[Ty] = &[];

impl Definition {
    /// The definitions of the interfaces that the type implements or extends, without those of its base classes.
    /// They answer most questions about a number type without instantiating its dozens of interfaces.
    fn own_interfaces(&'static self, depth: usize) -> Loaded<&'static [&'static Definition]> {
        let build = || -> Loaded<&'static &'static [&'static Definition]> {
            if depth > MAX_INHERITANCE {
                return Err(self.ty()?.load_error("it extends itself, or too deeply"));
            }
            let memory = self.module.loader.memory;
            let scratch = memory.scratch();
            let (mut list, mut seen) = (Vec::new(&scratch), Map::new(&scratch));
            for row in self.module.assembly.interfaces_of(self.row) {
                let Some(declared) = self.module.definition_of(row.interface()?)? else { continue };
                if seen.get(&declared).is_none() {
                    for &interface in declared.own_interfaces(depth + 1)?.iter().chain([&declared]) {
                        list.extend(seen.insert(interface, ())?.is_none().then_some(interface))?;
                    }
                }
            }
            Ok(memory.alloc(&*memory.copy(&list)?)?)
        };
        self.interfaces.get_or_try(build).copied()
    }
}

impl TypeData {
    /// The base classes from `Object` down, and last the type itself. An interface has only itself.
    #[inline]
    pub fn ancestors(&'static self) -> Loaded<&'static [Ty]> {
        self.ancestors_within(0)
    }

    fn ancestors_within(&'static self, depth: usize) -> Loaded<&'static [Ty]> {
        let build = || {
            let parent = match self.form {
                Form::Named { definition, .. } => {
                    let token = definition.module.assembly.row(definition.row)?.extends()?;
                    let parent = Some(token).filter(|token| !token.is_nil() && !self.is_interface());
                    parent.map(|token| definition.module.resolve_type(token, self.context())).transpose()?
                }
                Form::Vector(_) | Form::Array { .. } => Some(self.universe.known(Known::Array)?),
                _ => None,
            };
            let above = match parent {
                Some(_) if depth > MAX_INHERITANCE => {
                    return Err(self.load_error("it derives from itself, or too deeply"));
                }
                Some(parent) if parent.is_sealed() || parent.is_interface() => {
                    return Err(self.load_error("its base type is sealed or an interface"));
                }
                Some(parent) => parent.ancestors_within(depth + 1)?,
                None => &[],
            };
            let memory = self.loader.memory;
            let list = memory.slice_with(above.len() + 1, |index| above.get(index).copied().unwrap_or(self))?;
            Ok(&*memory.alloc(&*list)?)
        };
        self.ancestors.get_or_try(build).copied()
    }

    pub fn parent(&'static self) -> Loaded<Option<Ty>> {
        Ok(if self.is_interface() { None } else { self.ancestors()?.iter().rev().nth(1).copied() })
    }

    /// Every interface that the type implements or extends, the inherited ones first.
    #[inline]
    pub fn interfaces(&'static self) -> Loaded<&'static [Ty]> {
        self.interfaces_within(0).copied()
    }

    fn interfaces_within(&'static self, depth: usize) -> Loaded<&'static &'static [Ty]> {
        self.interfaces.get_or_try(|| self.build_interfaces(depth))
    }

    #[inline(never)]
    fn build_interfaces(&'static self, depth: usize) -> Loaded<&'static &'static [Ty]> {
        if depth > MAX_INHERITANCE {
            return Err(self.load_error("it extends itself, or too deeply"));
        }
        let memory = self.loader.memory;
        let inherited = self.parent()?.map_or(Ok(&NO_TYPES), |parent| parent.interfaces_within(depth + 1))?;
        let scratch = memory.scratch();
        let (mut list, mut seen) = (Vec::new(&scratch), Map::new(&scratch));
        self.each_declared_interface(|declared| {
            let above = if list.is_empty() { *inherited } else { &[] };
            for &interface in above.iter().chain([&declared]).chain(*declared.interfaces_within(depth + 1)?) {
                if seen.get(&interface).is_none() {
                    seen.insert(interface, ())?;
                    list.push(interface)?;
                }
            }
            Ok(())
        })?;
        Ok(if list.is_empty() { inherited } else { memory.alloc(&*memory.copy(&list)?)? })
    }

    /// Whether a named type implements or extends some instantiation of `interface`.
    pub(crate) fn has_some_instance_of(&'static self, interface: &'static Definition) -> Loaded<bool> {
        for definition in self.ancestors()?.iter().filter_map(|ty| ty.definition()) {
            if definition.own_interfaces(0)?.contains(&interface) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Visits the declared interfaces that instantiate `towards` or extend it.
    pub(crate) fn each_declared_interface_towards(
        &'static self,
        towards: &'static Definition,
        mut visit: impl FnMut(Ty) -> Loaded<()>,
    ) -> Loaded<()> {
        let Some(&Definition { module, row, .. }) = self.definition() else { return Ok(()) };
        for row in module.assembly.interfaces_of(row) {
            let Some(declared) = module.definition_of(row.interface()?)? else { continue };
            if declared == towards || declared.own_interfaces(0)?.contains(&towards) {
                visit(module.resolve_type(row.interface()?, self.context())?)?;
            }
        }
        Ok(())
    }

    /// Visits the interfaces that the type's own declaration lists.
    pub fn each_declared_interface(&'static self, mut visit: impl FnMut(Ty) -> Loaded<()>) -> Loaded<()> {
        self.visit_declared_interfaces(&mut visit)
    }

    /// Not generic, so that its callers share its code.
    #[inline(never)]
    fn visit_declared_interfaces(&'static self, visit: &mut dyn FnMut(Ty) -> Loaded<()>) -> Loaded<()> {
        match self.form {
            Form::Named { definition, .. } => {
                for row in definition.module.assembly.interfaces_of(definition.row) {
                    let interface = definition.module.resolve_type(row.interface()?, self.context())?;
                    if !interface.is_interface() {
                        return Err(self.load_error("it implements a type that is not an interface"));
                    }
                    visit(interface)?;
                }
            }
            Form::Vector(element) if !matches!(element.form, Form::Pointer(_) | Form::FunctionPointer { .. }) => {
                for known in Known::VECTOR_INTERFACES {
                    visit(self.universe.known_of(known, element)?)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
