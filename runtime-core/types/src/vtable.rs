//! The slots of a class's virtual methods (ECMA-335 II.10.3). They are numbered once for each definition.
//!
//! Most are never called, so the method in a slot gets its descriptor only when that slot is asked for.

use crate::signatures::Spelling;
use crate::{Definition, Known, Loaded, Method, MethodData, Ty, TypeData, Universe, hash_name};
use cilica_base::Vec;
use cilica_metadata::flags::method;
use cilica_metadata::{Handle, MethodDef, RowId, Token};

/// The slot of a method that is both new and final. Most that implement an interface are so.
const NO_SLOT: u32 = u32::MAX;

pub(crate) struct Slots {
    count: u32,
    /// The definition's own virtual instance methods, by row.
    virtuals: &'static [Virtual],
    /// The indices of those that have a slot, by slot.
    by_slot: &'static [u32],
    /// The slots that it fills by `.override`, each with the token of the body.
    explicit: &'static [(u32, Token)],
}

#[derive(Clone, Copy)]
struct Virtual {
    row: MethodDef,
    name_hash: u32,
    slot: u32,
}

impl Virtual {
    fn slot(self) -> Option<u32> {
        Some(self.slot).filter(|&slot| slot != NO_SLOT)
    }
}

impl Slots {
    /// The last of the definition's own methods that takes the slot.
    fn taking(&self, slot: u32) -> Option<Virtual> {
        let entry = |&index: &u32| self.virtuals[index as usize];
        let end = self.by_slot.partition_point(|index| entry(index).slot <= slot);
        self.by_slot[..end].last().map(entry).filter(|entry| entry.slot == slot)
    }
}

/// A method, as one that overrides or implements it must be declared.
#[derive(Clone, Copy)]
pub(crate) struct Likeness {
    name: &'static str,
    name_hash: u32,
    spelling: Spelling,
    is_public: bool,
}

impl Likeness {
    pub(crate) fn of_interface_method(interface: Ty, row: MethodDef) -> Loaded<Self> {
        Self::of(interface, row).map(|like| Self { is_public: true, ..like })
    }

    fn of(owner: Ty, row: MethodDef) -> Loaded<Self> {
        let module = owner.definition().ok_or_else(|| owner.load_error("it has no methods"))?.module;
        let row = module.assembly.row(row)?;
        let (name, spelling) = (row.name()?, Spelling { module, blob: row.signature()?, types: owner.arguments() });
        Ok(Self { name, name_hash: hash_name(name.bytes()), spelling, is_public: false })
    }
}

/// A virtual method that a search has found.
#[derive(Clone, Copy)]
pub(crate) struct Declaration {
    pub owner: Ty,
    pub row: MethodDef,
    flags: u16,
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
                Some(parent) if flags & method::NEW_SLOT == 0 => parent.find_virtual(Likeness::of(typical, id)?)?,
                _ => None,
            };
            if overridden.is_some_and(|it| it.flags & method::FINAL != 0 || hides(flags, it.flags)) {
                return Err(typical.load_error("it overrides a final method, or makes one less accessible"));
            }
            let mut slot = overridden.and_then(|overridden| overridden.slot);
            if slot.is_none() && flags & method::FINAL == 0 {
                slot = Some(count);
                count += 1;
            }
            virtuals.push(Virtual { row: id, name_hash, slot: slot.unwrap_or(NO_SLOT) })?;
        }
        let slotted =
            virtuals.iter().zip(0..).filter_map(|(entry, index)| Some(u64::from(entry.slot()?) << 32 | index));
        let mut by_slot = Vec::collect(&scratch, slotted)?;
        cilica_base::sort_short_by_key(&mut by_slot, |&key| key);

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
        let by_slot = memory.slice_with(by_slot.len(), |nth| by_slot[nth] as u32)?;
        Ok(memory.alloc(Slots {
            count,
            virtuals: memory.copy(&virtuals)?,
            by_slot,
            explicit: memory.copy(&explicit)?,
        })?)
    }
}

/// Whether an override is closed to callers of the method that it overrides, in whichever assemblies the two are.
fn hides(flags: u16, overridden: u16) -> bool {
    let (access, before) = (flags & method::ACCESS_MASK, overridden & method::ACCESS_MASK);
    access < before && (before == method::PUBLIC || access == method::PRIVATE)
}

fn slot_in(virtuals: &[Virtual], row: MethodDef) -> Option<u32> {
    virtuals[virtuals.binary_search_by_key(&row.number(), |entry| entry.row.number()).ok()?].slot()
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

impl Universe {
    /// What a class's vtable starts with: for each slot, a method of no type's that stands for it.
    pub(crate) fn empty_slots(&'static self, count: u32) -> Loaded<&'static [Method]> {
        let known = self.empty_slots.get().copied().unwrap_or_default();
        if let Some(enough) = known.get(..count as usize) {
            return Ok(enough);
        }
        let (object, length) = (self.known(Known::Object)?, (count as usize).max(known.len() * 3 / 2));
        let more = &*self.memory.try_slice_with(length, |slot| {
            known.get(slot).map_or_else(|| MethodData::for_empty_slot(object, slot as u32), |&method| Ok(method))
        })?;
        self.empty_slots.replace(self.memory.alloc(more)?);
        Ok(&more[..count as usize])
    }
}

impl TypeData {
    /// The virtual method of that kind that this type itself declares.
    pub(crate) fn own_virtual(&'static self, like: Likeness) -> Loaded<Option<Declaration>> {
        let Some(definition) = self.definition() else { return Ok(None) };
        let module = definition.module;
        for entry in definition.slots()?.virtuals.iter().rev().filter(|entry| entry.name_hash == like.name_hash) {
            let row = module.assembly.row(entry.row)?;
            let spelling = Spelling { module, blob: row.signature()?, types: self.arguments() };
            let is_visible = !like.is_public || row.flags() & method::ACCESS_MASK == method::PUBLIC;
            if is_visible
                && module.assembly.string_is(row.cell(MethodDef::name), like.name)
                && spelling.matches(like.spelling)?
            {
                return Ok(Some(Declaration { owner: self, row: entry.row, flags: row.flags(), slot: entry.slot() }));
            }
        }
        Ok(None)
    }

    /// As `own_virtual`, in the nearest class that has one.
    pub(crate) fn find_virtual(&'static self, like: Likeness) -> Loaded<Option<Declaration>> {
        self.ancestors()?.iter().rev().find_map(|owner| owner.own_virtual(like).transpose()).transpose()
    }

    /// The classes whose methods fill this type's slots, from `Object` down.
    fn slot_owners(&'static self) -> Loaded<&'static [Ty]> {
        if self.is_interface() { self.universe.known(Known::Object)? } else { self }.ancestors()
    }

    pub(crate) fn slot_count(&'static self) -> Loaded<u32> {
        let last = self.slot_owners()?.iter().rev().find_map(|owner| owner.definition());
        last.map_or(Ok(0), |definition| Ok(definition.slots()?.count))
    }

    /// A generic method has no arguments, and a struct's takes `this` by reference.
    ///
    /// A method that took over a slot by `.override` hands it to whichever overrides it, as covariant returns need.
    pub fn method_in_slot(&'static self, slot: u32) -> Loaded<Option<Method>> {
        let (mut found, mut own_slot) = (None, None);
        for &owner in self.slot_owners()? {
            let Some(slots) = owner.definition().map(Definition::slots).transpose()? else { continue };
            if let Some(entry) = slots.taking(slot).or_else(|| slots.taking(own_slot.filter(|&own| own != slot)?)) {
                (found, own_slot) = (Some((owner, entry.row)), entry.slot());
            }
            for &(taken, body) in slots.explicit {
                if taken == slot || Some(taken) == own_slot {
                    let body = owner.override_body(body)?;
                    (found, own_slot) = (Some((body.owner, body.row)), body.slot()?);
                }
            }
        }
        found.map(|(owner, row)| owner.method(row)).transpose()
    }

    pub(crate) fn overrides_finalize(&'static self) -> Loaded<bool> {
        const NAME: &str = "Finalize";
        let object = self.universe.known(Known::Object)?;
        let virtuals = object.definition().map_or(Ok(&[][..]), |it| it.slots().map(|slots| slots.virtuals))?;
        let name_hash = hash_name(NAME.bytes());
        let Some(entry) = virtuals.iter().find(|entry| entry.name_hash == name_hash) else { return Ok(false) };
        Ok(self.method_in_slot(entry.slot)?.is_some_and(|method| method.name == NAME && method.owner != object))
    }

    /// An abstract method of a class that nothing overrides. Classes above one that is not abstract have none left.
    pub(crate) fn first_abstract_method(&'static self) -> Loaded<Option<Method>> {
        let ancestors = self.ancestors()?;
        let is_complete = |ancestor: &Ty| *ancestor != self && !ancestor.is_abstract();
        let first = ancestors.iter().rposition(is_complete).map_or(0, |last| last + 1);
        for definition in ancestors[first..].iter().filter_map(|ancestor| ancestor.definition()) {
            for entry in definition.slots()?.virtuals {
                let is_abstract = definition.module.assembly.row(entry.row)?.flags() & method::ABSTRACT != 0;
                if let Some(slot) = entry.slot().filter(|_| is_abstract)
                    && let Some(method) = self.method_in_slot(slot)?.filter(|method| method.is_abstract())
                {
                    return Ok(Some(method));
                }
            }
        }
        Ok(None)
    }

    pub(crate) fn override_body(self: Ty, token: Token) -> Loaded<Method> {
        let definition = self.definition().ok_or_else(|| self.load_error("it has no methods"))?;
        definition.module.resolve_method(token, self.context())
    }
}
