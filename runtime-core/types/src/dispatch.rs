//! Which method a virtual or interface call reaches (ECMA-335 II.12.2, and its additions for default and static methods).

use crate::vtable::Likeness;
use crate::{
    Class, Definition, DispatchEntry, Fault, Form, Known, LoadError, Loaded, Method, MethodData, Ty, TypeData,
    hash_name,
};
use cilica_base::{OnceRef, Vec};
use cilica_metadata::flags::method;
use cilica_metadata::{Handle, MemberRef, MethodDef, Token};

/// How a call finds its target from its receiver's class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dispatch {
    pub method: Method,
    /// The vtable slot. Without one, the method is the key to the class's buckets.
    pub slot: Option<u32>,
}

impl MethodData {
    /// How `callvirt` finds this method's target, or `None` if it is always the method itself.
    pub fn dispatch(&'static self) -> Loaded<Option<Dispatch>> {
        let is_fixed = !self.owner.is_interface() && (self.is_final() || self.owner.is_sealed());
        if !self.is_virtual() || self.is_static() || is_fixed && !self.owner.is_value_type() {
            return Ok(None);
        }
        Ok(Some(Dispatch { method: self, slot: if self.arity == 0 { self.slot()? } else { None } }))
    }
}

impl Class {
    /// What to call, with the object itself as `this`.
    #[inline]
    pub fn target(&'static self, dispatch: Dispatch) -> Loaded<Method> {
        self.known_target(dispatch).map_or_else(|| self.add_target(dispatch), Ok)
    }

    #[inline(always)]
    pub fn known_target(&self, dispatch: Dispatch) -> Option<Method> {
        if let Some(cell) = dispatch.slot.and_then(|slot| self.vtable.get(slot as usize)) {
            return cell.get().filter(|method| method.is_virtual());
        }
        let mut entry = self.buckets[Self::bucket_of(dispatch.method)].get()?;
        while entry.key != Some(dispatch.method) {
            entry = entry.next.get()?;
        }
        entry.target
    }

    #[cold]
    fn add_target(&'static self, Dispatch { method, slot }: Dispatch) -> Loaded<Method> {
        match slot.filter(|&slot| (slot as usize) < self.vtable.len()) {
            Some(slot) => self.fill_slot(slot),
            None => self.remember_target(method, self.ty.implementation(method)?.for_boxed_receiver()?),
        }
    }

    /// Replaces what [stands for](MethodData::empty_slot) one of its slots.
    pub fn fill_slot(&self, slot: u32) -> Loaded<Method> {
        let target =
            self.ty.method_in_slot(slot)?.ok_or(LoadError::Plain(Fault::MissingMethod))?.for_boxed_receiver()?;
        self.vtable[slot as usize].replace(target);
        Ok(target)
    }

    /// Threads that race here may drop each other's entry, which is then added again.
    pub fn remember_target(&'static self, key: Method, target: Method) -> Loaded<Method> {
        self.refer_weakly(key.loader).and_then(|()| self.refer_weakly(target.loader))?;
        let bucket = &self.buckets[Self::bucket_of(key)];
        let entry = DispatchEntry {
            key: Some(key),
            target: Some(target),
            next: bucket.get().map_or_else(OnceRef::new, OnceRef::holding),
        };
        // The entry leaves the chain, or the class goes, before this loader does.
        let loader = self.ty.loader.or_younger(key.loader).or_younger(target.loader);
        bucket.replace(loader.memory.alloc(entry)?);
        Ok(target)
    }
}

/// One `.override`. A number type has hundreds, and generic math looks among them at each call.
#[derive(Clone, Copy)]
pub(crate) struct Override {
    /// Of the declaration's name.
    name_hash: u32,
    declaration: Token,
    body: Token,
}

impl Definition {
    fn overrides(&self) -> Loaded<&'static [Override]> {
        let list = || -> Loaded<&'static &'static [Override]> {
            let (assembly, memory) = (&self.module.assembly, self.module.loader.memory);
            let scratch = memory.scratch();
            let mut list = Vec::new(&scratch);
            for row in assembly.method_impls_of(self.row) {
                let declaration = row.declaration()?;
                let name = match declaration.handle() {
                    Handle::MethodDef(id) => assembly.row(id)?.cell(MethodDef::name),
                    _ => assembly.row(MemberRef(declaration.row()))?.cell(MemberRef::name),
                };
                list.push(Override {
                    name_hash: hash_name(assembly.each_string_byte(name)?),
                    declaration,
                    body: row.body()?,
                })?;
            }
            Ok(memory.alloc(&*memory.copy(&list)?)?)
        };
        self.overrides.get_or_try(list).copied()
    }
}

/// Whether an interface may stand for the one that a call names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    Exact,
    Variant,
}

impl Fit {
    fn allows(self, interface: Ty, wanted: Ty) -> Loaded<bool> {
        Ok(match self {
            Self::Exact => interface == wanted,
            Self::Variant => interface != wanted && interface.varies_to(wanted, 0)?,
        })
    }
}

impl TypeData {
    /// The method that a call of `method` reaches in exactly this type, static virtual methods included. A struct's own
    /// takes `this` by reference.
    pub fn implementation(&'static self, method: Method) -> Loaded<Method> {
        if !method.is_virtual() {
            return Ok(method);
        }
        match self.most_specific(method)? {
            Some(target) if !target.is_abstract() => target.instantiate(Self::arguments_for(target, method)),
            _ => Err(self
                .universe
                .error(Fault::EntryPointNotFound, format_args!("Type '{self}' does not implement '{method}'."))),
        }
    }

    /// A vector's helper takes the interface's type argument as its own.
    fn arguments_for(target: Method, method: Method) -> &'static [Ty] {
        if target.owner.is(Known::ArrayHelper) { method.owner.arguments() } else { method.arguments }
    }

    /// The method that overrides `method` last in this type, without generic arguments. It may be abstract.
    pub fn most_specific(&'static self, method: Method) -> Loaded<Option<Method>> {
        let declared = method.uninstantiated()?;
        let found = match self.form {
            _ if !method.owner.is_interface() => declared,
            Form::Vector(_) if method.owner.is_vector_interface() => {
                return self.universe.known(Known::ArrayHelper)?.find_method(method.name, None).map(Some);
            }
            _ => match self.class_implementation(declared)? {
                Some(found) => found,
                None => return self.default_implementation(declared),
            },
        };
        Ok(match found.slot()? {
            Some(slot) => self.method_in_slot(slot)?,
            None => Some(found),
        })
    }

    /// The first abstract method of the interface, among those with these flags, that nothing in this type overrides.
    pub(crate) fn missing_implementation(&'static self, interface: Ty, flags: u16) -> Loaded<Option<Method>> {
        let Some(&Definition { module, row, .. }) = interface.definition() else { return Ok(None) };
        let wanted = flags | method::ABSTRACT;
        for id in module.assembly.methods_of(row)? {
            // One that is final as well makes another interface's method abstract again.
            if module.assembly.row(id)?.flags() & (wanted | method::FINAL) != wanted {
                continue;
            }
            let method = interface.method(id)?;
            match self.most_specific(method) {
                Ok(None) => return Ok(Some(method)),
                Err(error) if error.fault() != Fault::AmbiguousImplementation => return Err(error),
                Ok(Some(_)) | Err(_) => {}
            }
        }
        Ok(None)
    }

    fn class_implementation(&'static self, wanted: Method) -> Loaded<Option<Method>> {
        let fits: &[Fit] =
            if wanted.owner.arguments().is_empty() { &[Fit::Exact] } else { &[Fit::Exact, Fit::Variant] };
        for &class in self.ancestors()?.iter().rev().filter(|class| !class.is_interface()) {
            for &fit in fits {
                if let Some(found) = class.explicit_implementation(wanted, fit)? {
                    return Ok(Some(found));
                }
                if !wanted.is_static()
                    && let Some(found) = class.implicit_implementation(wanted, fit)?
                {
                    return Ok(Some(found));
                }
            }
        }
        Ok(None)
    }

    /// The body of this type's own `.override` of an interface's method.
    fn explicit_implementation(&'static self, wanted: Method, fit: Fit) -> Loaded<Option<Method>> {
        let Some(definition) = self.definition() else { return Ok(None) };
        let overrides = definition.overrides()?;
        let name_hash = if overrides.is_empty() { 0 } else { hash_name(wanted.name.bytes()) };
        for entry in overrides.iter().filter(|entry| entry.name_hash == name_hash) {
            let declaration = definition.module.resolve_method(entry.declaration, self.context())?;
            if declaration.row == wanted.row && fit.allows(declaration.owner, wanted.owner)? {
                return self.override_body(entry.body).map(Some);
            }
        }
        Ok(None)
    }

    /// The public method with the right name and signature, if this class's own declaration lists the interface.
    /// Signatures are compared before instantiation, which could make two of them alike.
    fn implicit_implementation(&'static self, wanted: Method, fit: Fit) -> Loaded<Option<Method>> {
        let Some(definition) = self.definition() else { return Ok(None) };
        let typical = definition.ty()?;
        let mut found = None;
        let Some(towards) = wanted.owner.definition() else { return Ok(None) };
        typical.each_declared_interface_towards(towards, |declared| {
            let bases =
                if found.is_some() || declared.definition() == Some(towards) { &[] } else { declared.interfaces()? };
            for &interface in [declared].iter().chain(bases) {
                if found.is_some()
                    || interface.definition() != wanted.owner.definition()
                    || !fit.allows(interface.substitute(typical, self)?, wanted.owner)?
                {
                    continue;
                }
                let like = Likeness::of_interface_method(interface, wanted.row)?;
                found = typical.own_virtual(like)?;
                if let (None, Some(parent)) = (found, typical.parent()?) {
                    let inherited = || self.parent()?.map_or(Ok(None), |parent| parent.class_implementation(wanted));
                    if !parent.interfaces()?.contains(&interface) || inherited()?.is_none() {
                        found = parent.find_virtual(like)?;
                    }
                }
            }
            Ok(())
        })?;
        found.map(|method| method.owner.substitute(typical, self)?.method(method.row)).transpose()
    }

    /// The one that an interface supplies and that no more derived interface replaces.
    fn default_implementation(&'static self, wanted: Method) -> Loaded<Option<Method>> {
        let scratch = self.universe.memory.scratch();
        let mut candidates: Vec<(Ty, Method)> = Vec::new(&scratch);
        for fit in [Fit::Exact, Fit::Variant] {
            for &interface in self.interfaces()?.iter().chain(self.is_interface().then_some(&self)) {
                let supplied = match fit.allows(interface, wanted.owner)? {
                    true => Some(interface.method(wanted.row)?).filter(|method| !method.is_abstract()),
                    false => interface.explicit_implementation(wanted, fit)?,
                };
                candidates.extend(supplied.map(|method| (interface, method)))?;
            }
            let mut best = None;
            for &(interface, method) in candidates.iter() {
                let mut is_replaced = false;
                for (other, _) in candidates.iter() {
                    is_replaced |= other.interfaces()?.contains(&interface);
                }
                if is_replaced {
                    continue;
                }
                if best.is_some() && fit == Fit::Exact {
                    let message =
                        format_args!("Type '{self}' has more than one most specific implementation of '{wanted}'.");
                    return Err(self.universe.error(Fault::AmbiguousImplementation, message));
                }
                best = best.or(Some(method));
            }
            if best.is_some() {
                return Ok(best);
            }
        }
        Ok(None)
    }
}
