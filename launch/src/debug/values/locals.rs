//! A frame's variables under their names in the source.
//!
//! The compiler moves a variable that a lambda captures into a field of a *closure*, and one that outlives an `await` or
//! a `yield` into a field of a *state machine*. Both kinds of object are replaced here by the variables that they hold.

use super::{Frame, Inspector, Named, Place, Value, Variable};
use crate::debug::program::{Module, is_generated};
use anyhow::Result;
use cilica_debug::{Request, Root, TypeId};
use cilica_metadata::{MethodDef, TypeDef};

/// How many closures may lie inside each other.
const MAX_DEPTH: u32 = 32;

/// The variable that a field of a closure or a state machine stands for, if it is in scope. A closure has an empty name.
fn hoisted_name<'n>(module: &Module, frame: Frame, field: &'n str) -> Option<&'n str> {
    let Some((name, kind)) = field.strip_prefix('<').and_then(|rest| rest.split_once('>')) else {
        return Some(if field.starts_with("CS$") { "" } else { field });
    };
    if kind == "4__this" {
        return Some("this");
    }
    let slot = kind.strip_prefix("5__").or(kind.strip_prefix("8__"))?.parse().ok()?;
    let at = frame.info.location;
    module
        .scopes
        .hoisted_scope(MethodDef(at.method), slot)
        .is_none_or(|scope| scope.contains(&at.il_offset))
        .then_some(name)
}

/// A later variable of the same name is the one that counts: a captured parameter lives on in its closure.
fn add(all: &mut Vec<Named>, name: &str, variable: Variable) {
    match all.iter_mut().find(|(other, _)| other == name) {
        _ if name.is_empty() || name.starts_with('<') || name.contains('$') => {}
        Some((_, earlier)) => *earlier = variable,
        None => all.push((name.into(), variable)),
    }
}

impl Inspector<'_> {
    pub fn locals(&mut self, frame: Frame) -> Result<Vec<Named>> {
        let program = self.program;
        let Some(module) = program.module(frame.info.location.module) else { return Ok(Vec::new()) };
        let declared = module.variables_at(frame.info.location)?;
        let place = |index| Place::new(Root::Variable { thread: frame.thread, frame: frame.index, index });
        let mut all = Vec::new();
        for (declared, variable) in declared.iter().zip(self.read(declared.iter().map(|it| place(it.index)).collect())?)
        {
            let is_hidden = declared.name == "this" || declared.name.starts_with("CS$");
            match declared.ty.filter(|&ty| is_hidden && is_generated(module.name_of_type(ty))) {
                Some(ty) if variable.value.require().is_err() => add_lost(module, frame, ty, &variable, &mut all),
                _ => self.add_flattened(module, frame, (&declared.name, variable), &mut all, MAX_DEPTH)?,
            }
        }
        Ok(all)
    }

    fn add_flattened(
        &mut self,
        module: &Module,
        frame: Frame,
        (name, variable): (&str, Variable),
        all: &mut Vec<Named>,
        depth: u32,
    ) -> Result<()> {
        let may_be_generated = depth > 0 && (name == "this" || name.is_empty() || name.starts_with("CS$"));
        match variable.value.composite() {
            Some(ty) if may_be_generated && is_generated(self.ty(ty)?.simple_name()) => {
                let places = self.field_places(&variable)?.into_iter();
                let in_scope =
                    places.filter_map(|(field, place)| Some((hoisted_name(module, frame, &field)?.into(), place)));
                let mut fields = self.read_named(in_scope)?;
                // A closure comes last, to replace the state machine's copy of a parameter.
                fields.sort_by_key(|(name, _)| (name.is_empty(), name != "this"));
                fields
                    .into_iter()
                    .try_for_each(|(name, field)| self.add_flattened(module, frame, (&name, field), all, depth - 1))
            }
            _ => {
                add(all, name, variable);
                Ok(())
            }
        }
    }

    /// The class whose source the frame is in, and then those around that.
    pub fn classes_of(&mut self, frame: Frame) -> Result<Vec<TypeId>> {
        let (at, program) = (frame.info.location, self.program);
        let Some(module) = program.module(at.module) else { return Ok(Vec::new()) };
        let owner = module.assembly.method_owner(MethodDef(at.method))?;
        let find = |ty: TypeDef| match frame.info.owner {
            // Only the frame knows the generic arguments.
            Some(exact) if ty == owner => Ok(exact),
            _ => self.board.ask_for(Request::FindType { module: at.module, row: ty.0 }),
        };
        module.source_types(owner).map(find).collect()
    }

    pub fn statics_of_frame(&mut self, frame: Frame) -> Result<Vec<Named>> {
        let Some(&class) = self.classes_of(frame)?.first() else { return Ok(Vec::new()) };
        self.statics(class, frame.thread, |name| !name.starts_with('<'))
    }
}

/// The variables of a closure or a state machine that cannot itself be read.
fn add_lost(module: &Module, frame: Frame, ty: TypeDef, holder: &Variable, all: &mut Vec<Named>) {
    let rows = module.assembly.fields_of(ty).into_iter().flatten().filter_map(|id| module.assembly.row(id).ok());
    for name in rows.filter_map(|row| hoisted_name(module, frame, row.name().ok()?)) {
        add(all, name, Variable { place: holder.place.clone(), value: Value::OptimizedAway });
    }
}
