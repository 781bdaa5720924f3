//! Reading the class library's and the overlay's own data by name, while every thread is stopped.

use super::places::{Holder, Variable};
use crate::objects::{self, ObjectExt};
use crate::state::Thread;
use cilica_heap::Object;
use cilica_types::{Field, FieldPlace, Loaded, Module, Ty};

/// The fields of an object or of a struct.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub ty: Ty,
    start: usize,
}

/// Those that load, of the type and then of its bases.
fn fields_of(ty: Ty) -> impl Iterator<Item = Field> {
    ty.ancestors().unwrap_or_default().iter().rev().flat_map(|&owner| {
        let rows = owner.definition().and_then(|definition| definition.module.assembly.fields_of(definition.row).ok());
        rows.into_iter().flatten().filter_map(|row| owner.field(row).ok())
    })
}

impl Record {
    /// The object is no box.
    pub fn of(object: Object) -> Self {
        Self { ty: object.class().ty, start: object.address() }
    }

    /// The object that a variable refers to, or the struct that it is.
    pub fn within(variable: Variable) -> Option<Self> {
        match variable.unboxed() {
            Variable { ty, holder: Holder::Memory(start), .. } if ty.is_value_type() => Some(Self { ty, start }),
            reference => reference.object().map(Self::of),
        }
    }

    pub fn fields(self) -> impl Iterator<Item = (&'static str, Variable)> {
        fields_of(self.ty).filter(|field| !field.is_static()).filter_map(move |field| {
            let holder = Holder::Memory(self.start + field.offset().ok()? as usize);
            Some((field.name, Variable { ty: field.ty, holder, why_fixed: None }))
        })
    }

    pub fn get(self, name: &str) -> Option<Variable> {
        self.fields().find_map(|(other, variable)| (other == name).then_some(variable))
    }

    pub fn object(self, name: &str) -> Option<Object> {
        self.get(name)?.object()
    }

    pub fn record(self, name: &str) -> Option<Self> {
        Self::within(self.get(name)?)
    }

    pub fn int(self, name: &str) -> Option<i32> {
        Some(self.get(name)?.holder.read(4) as i32)
    }

    /// Whether it is the state machine that C# or Visual Basic makes of an async method.
    pub fn is_async_machine(ty: Ty) -> bool {
        fields_of(ty).any(|field| matches!(field.name, "<>t__builder" | "$Builder"))
    }

    pub fn state_field(self) -> Option<Field> {
        fields_of(self.ty).find(|field| matches!(field.name, "<>1__state" | "$State"))
    }

    pub fn machine_state(self) -> Option<i32> {
        self.int(self.state_field()?.name)
    }
}

/// A thread's own copy of a field, if it has one.
pub(super) fn thread_static(
    thread: &Thread,
    module: Loaded<Module>,
    [namespace, ty, name]: [&str; 3],
) -> Option<Variable> {
    let owner = module.and_then(|module| module.find_definition(namespace, ty)?.ty()).ok()?;
    let statics = objects::existing_thread_statics(thread, owner)?;
    let field = owner.find_field(name).ok()?;
    let FieldPlace::ThreadStatic(offset) = field.place().ok()? else { return None };
    Some(Variable { ty: field.ty, holder: Holder::Memory(statics.address() + offset as usize), why_fixed: None })
}
