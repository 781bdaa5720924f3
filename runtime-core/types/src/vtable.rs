//! The slots of a class's virtual methods (ECMA-335 II.10.3). They are numbered once for each definition.

use crate::{Definition, Known, Loaded, Method, MethodData, Ty, TypeData, hash_name};
use cilica_base::Vec;
use cilica_metadata::flags::method;
use cilica_metadata::{Handle, MethodDef, RowId, Token};

pub(crate) struct Slots {
    count: u32,
    /// The definition's own virtual instance methods, by row.
    virtuals: &'static [Virtual],
    /// The slots that it fills by `.override`, each with the token of the body.
    explicit: &'static [(u32, Token)],
}

#[derive(Clone, Copy)]
struct Virtual {
    row: MethodDef,
    name_hash: u32,
    /// A method that is both new and final needs none. Most that implement an interface are so.
    slot: Option<u32>,
}

impl Definition {
    fn slots(&'static self) -> Loaded<&'static Slots> {
        self.slots.get_or_try(|| {
            // From the top down, so that the depth of the hierarchy costs no stack.
            let ancestors = self.ty()?.ancestors()?;
            let mut count = 0;
            for definition in ancestors[..ancestors.len() - 1].iter().filter_map(|ty| ty.definition()) {
                count = definition.slots()?.count;
            }
            self.number_slots(count)
        })
    }

    fn number_slots(&'static self, mut count: u32) -> Loaded<&'static Slots> {
        let (assembly, memory, typical) = (&self.module.assembly, self.module.loader.memory, self.ty()?);
        let scratch = memory.scratch();
        let mut virtuals = Vec::new(&scratch);
        for id in assembly.methods_of(self.row)? {
            let row = assembly.row(id)?;
            let flags = row.flags();
            if flags & (method::VIRTUAL | method::STATIC) != method::VIRTUAL {
                continue;
            }
            let name_hash = hash_name(assembly.each_string_byte(row.cell(MethodDef::name))?);
            let overridden = match typical.parent()? {
                Some(parent) if flags & method::NEW_SLOT == 0 => parent.find_virtual(typical.method(id)?, false)?,
                _ => None,
            };
            if overridden.is_some_and(|overridden| overridden.is_final() || hides(flags, overridden.flags)) {
                return Err(typical.load_error("it overrides a final method, or makes one less accessible"));
            }
            let mut slot = overridden.map_or(Ok(None), MethodData::slot)?;
            if slot.is_none() && flags & method::FINAL == 0 {
                slot = Some(count);
                count += 1;
            }
            virtuals.push(Virtual { row: id, name_hash, slot })?;
        }

        let mut explicit = Vec::new(&scratch);
        for row in assembly.method_impls_of(self.row) {
            let body = row.body()?.to::<MethodDef>().map(|body| assembly.row(body)).transpose()?;
            if body.is_some_and(|body| body.flags() & method::STATIC != 0) {
                continue;
            }
            let token = row.declaration()?;
            let owner = match token.handle() {
                Handle::MethodDef(id) => assembly.method_owner(id)?.token(),
                _ => assembly.row(cilica_metadata::MemberRef(token.row()))?.parent()?,
            };
            if self.module.definition_of(owner)?.is_some_and(|owner| owner.category != crate::Category::Interface) {
                let declaration = self.module.resolve_method(token, typical.context())?;
                let slot = match declaration.owner.definition() {
                    Some(owner) if owner == self => slot_in(&virtuals, declaration.row),
                    Some(owner) if typical.ancestors()?.iter().any(|ty| ty.definition() == Some(owner)) => {
                        declaration.slot()?
                    }
                    _ => None,
                };
                let slot = slot.ok_or_else(|| typical.load_error("it overrides a method that cannot be overridden"))?;
                explicit.push((slot, row.body()?))?;
            }
        }
        Ok(memory.alloc(Slots { count, virtuals: memory.copy(&virtuals)?, explicit: memory.copy(&explicit)? })?)
    }
}

/// Whether an override is closed to callers of the method that it overrides, in whichever assemblies the two are.
fn hides(flags: u16, overridden: u16) -> bool {
    let (access, before) = (flags & method::ACCESS_MASK, overridden & method::ACCESS_MASK);
    access < before && (before == method::PUBLIC || access == method::PRIVATE)
}

fn slot_in(virtuals: &[Virtual], row: MethodDef) -> Option<u32> {
    virtuals[virtuals.binary_search_by_key(&row.number(), |entry| entry.row.number()).ok()?].slot
}

impl MethodData {
    /// The vtable slot of a class's or struct's method, if it has one.
    pub fn slot(&'static self) -> Loaded<Option<u32>> {
        match self.owner.definition() {
            Some(definition) if self.is_virtual() && !self.owner.is_interface() => {
                Ok(slot_in(definition.slots()?.virtuals, self.row))
            }
            _ => Ok(None),
        }
    }
}

impl TypeData {
    /// The virtual method that this type itself declares with the name and signature of `like`.
    pub(crate) fn own_virtual(&'static self, like: Method, public_only: bool) -> Loaded<Option<Method>> {
        let Some(definition) = self.definition() else { return Ok(None) };
        let name_hash = hash_name(like.name.bytes());
        for entry in definition.slots()?.virtuals.iter().rev().filter(|entry| entry.name_hash == name_hash) {
            let method = self.method(entry.row)?;
            let is_visible = !public_only || method.flags & method::ACCESS_MASK == method::PUBLIC;
            if is_visible && method.name == like.name && method.spelling()?.matches(like.spelling()?)? {
                return Ok(Some(method));
            }
        }
        Ok(None)
    }

    /// As `own_virtual`, in the nearest class that has one.
    pub(crate) fn find_virtual(&'static self, like: Method, public_only: bool) -> Loaded<Option<Method>> {
        self.ancestors()?.iter().rev().find_map(|owner| owner.own_virtual(like, public_only).transpose()).transpose()
    }

    /// The method in each slot. A generic one has no arguments, and a struct's takes `this` by reference.
    pub fn vtable(&'static self) -> Loaded<&'static [Method]> {
        if let Some(vtable) = self.vtable.get() {
            return Ok(vtable);
        }
        if self.is_interface() {
            return self.universe.known(Known::Object)?.vtable();
        }
        let mut vtable: &[Method] = &[];
        for ty in self.ancestors()? {
            vtable = ty.vtable.get_or_try(|| ty.extend_vtable(vtable))?;
        }
        Ok(vtable)
    }

    fn extend_vtable(&'static self, inherited: &'static [Method]) -> Loaded<&'static &'static [Method]> {
        let memory = self.loader.memory;
        let Some(definition) = self.definition() else { return Ok(memory.alloc(inherited)?) };
        let slots = definition.slots()?;
        let own = || slots.virtuals.iter().filter_map(|entry| Some((entry.slot? as usize, entry.row)));
        let mut added = own().filter(|&(slot, _)| slot >= inherited.len());
        let vtable = memory.try_slice_with(slots.count as usize, |slot| match inherited.get(slot) {
            Some(&method) => Ok(method),
            None => self.method(added.next().map_or(MethodDef(0), |(_, row)| row)),
        })?;
        for (slot, row) in own().filter(|&(slot, _)| slot < inherited.len()) {
            fill(vtable, slot, self.method(row)?)?;
        }
        for &(slot, body) in slots.explicit {
            fill(vtable, slot as usize, self.override_body(body)?)?;
        }
        Ok(memory.alloc(&*vtable)?)
    }

    pub(crate) fn override_body(self: Ty, token: Token) -> Loaded<Method> {
        let definition = self.definition().ok_or_else(|| self.load_error("it has no methods"))?;
        definition.module.resolve_method(token, self.context())
    }
}

/// A method that took over other slots by `.override` hands them to whichever overrides it, as covariant returns need.
fn fill(vtable: &mut [Method], slot: usize, method: Method) -> Loaded<()> {
    let old = core::mem::replace(&mut vtable[slot], method);
    if old.slot()? == Some(slot as u32) {
        vtable.iter_mut().filter(|entry| **entry == old).for_each(|entry| *entry = method);
    }
    Ok(())
}
