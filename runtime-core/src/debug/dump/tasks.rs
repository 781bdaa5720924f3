//! The async methods that are suspended, in chains of callers.
//!
//! A suspended method's state machine lies in a *box*, which is also its task. One of the machine's awaiters holds the task
//! that it waits for, and if that is a box too, it is the callee's.

use super::MAX_FRAMES;
use crate::debug::record::Record;
use crate::objects::ObjectExt;
use cilica_base::{Arena, Fallible, Vec};
use cilica_heap::Object;
use cilica_metadata::Symbols;
use cilica_metadata::cil::{Instruction, Opcode};
use cilica_types::{Definition, Method};
use core::cell::Cell;
use core::fmt::{Result, Write};

const MAX_CHAINS: usize = 64;

pub(super) fn is_box(definition: &Definition) -> bool {
    matches!(definition.name, "AsyncStateMachineBox`1" | "StateMachineBox`1")
}

struct Machine {
    task: Object,
    fields: Record,
    state: i32,
    awaited: Option<Object>,
    has_caller: Cell<bool>,
    is_written: Cell<bool>,
}

/// By the address of their tasks.
pub(super) struct Suspended<'a>(&'a [Machine]);

impl<'a> Suspended<'a> {
    pub fn find(boxes: &[Object], arena: &'a Arena<'a>) -> Fallible<Self> {
        // Plain numbers share their sort with the rest of the runtime.
        let mut addresses = Vec::collect(arena, boxes.iter().map(|task| task.address() as u64))?;
        addresses.sort_unstable();
        let machines = addresses.iter().filter_map(|&address| {
            // SAFETY: it is one of the boxes, and no collection runs during a dump.
            let task = unsafe { Object::from_address(address as usize) }?;
            let fields = Record::of(task).record("StateMachine")?;
            // A finished machine that is a struct is cleared, and so has state 0 and no builder's task.
            let state = fields.machine_state().filter(|&state| state >= 0)?;
            let awaited = awaited_by(fields);
            let is_cleared = fields.ty.is_value_type() && state == 0 && !holds_any_reference(fields);
            (!is_cleared).then_some(Machine {
                task,
                fields,
                state,
                awaited,
                has_caller: false.into(),
                is_written: false.into(),
            })
        });
        let this = Self(Vec::collect(arena, machines)?.into_slice());
        this.0.iter().filter_map(|machine| this.callee(machine)).for_each(|callee| callee.has_caller.set(true));
        Ok(this)
    }

    fn callee(&self, machine: &Machine) -> Option<&'a Machine> {
        self.0.binary_search_by_key(&machine.awaited?, |other| other.task).ok().map(|index| &self.0[index])
    }

    /// Without `has_all_frames`, it leaves out the chains that are the class library's alone.
    pub fn write(&self, out: &mut dyn Write, has_all_frames: bool) -> Result {
        let mut chains = 0;
        // The methods of a cycle all have callers.
        let outermost = self.0.iter().filter(|machine| !machine.has_caller.get());
        for first in outermost.chain(self.0.iter().filter(|machine| !machine.is_written.get())) {
            let chain = || core::iter::successors(Some(first), |machine| self.callee(machine));
            let new = chain().take_while(|machine| !machine.is_written.replace(true)).count();
            let length = if first.has_caller.get() { new } else { chain().take(new + MAX_FRAMES).count() };
            let is_users =
                |machine: &Machine| machine.fields.ty.definition().is_some_and(|it| it.module.packed.is_user());
            if !(has_all_frames || chain().take(length).any(is_users)) {
                continue;
            }
            chains += 1;
            if chains > MAX_CHAINS {
                continue;
            }
            writeln!(
                out,
                "Suspended async methods{}:",
                if first.has_caller.get() { ", which await each other" } else { "" }
            )?;
            if let Some(awaited) = chain().nth(length - 1).and_then(|innermost| innermost.awaited) {
                writeln!(out, "   waits for {}", awaited.class().ty)?;
            }
            for depth in (0..length).rev().take(MAX_FRAMES) {
                chain().nth(depth).map_or(Ok(()), |machine| write_method(machine, out))?;
            }
            if length > MAX_FRAMES {
                writeln!(out, "   and {} more methods", length - MAX_FRAMES)?;
            }
        }
        if chains > MAX_CHAINS {
            writeln!(out, "And {} more chains of async methods.", chains - MAX_CHAINS)
        } else {
            Ok(())
        }
    }
}

/// The first reference in a struct, or in the structs that it holds.
fn first_reference(record: Record) -> Option<Object> {
    record.fields().find_map(|(_, variable)| {
        let is_struct = variable.ty.category() == Some(cilica_types::Category::Struct);
        if is_struct { first_reference(Record::within(variable)?) } else { variable.object() }
    })
}

fn holds_any_reference(machine: Record) -> bool {
    first_reference(machine).is_some()
}

/// A machine clears each awaiter when it resumes, so at most one holds anything.
fn awaited_by(machine: Record) -> Option<Object> {
    let mut awaiters = machine.fields().filter(|(name, _)| name.starts_with("<>u__") || name.starts_with("$A"));
    awaiters.find_map(|(_, awaiter)| first_reference(Record::within(awaiter)?))
}

/// The compiler names a machine `<Method>d__1`, inside the method's class.
fn write_method(machine: &Machine, out: &mut dyn Write) -> Result {
    let ty = machine.fields.ty;
    let source_name = ty
        .definition()
        .and_then(|definition| Some((definition.enclosing?, definition.name.strip_prefix('<')?.rsplit_once('>')?.0)));
    match source_name {
        Some((class, method)) => write!(out, "   at async {class}.{method}"),
        None => write!(out, "   at async {ty}"),
    }?;
    let place = ty.find_method("MoveNext", Some(0)).ok().and_then(|move_next| {
        let symbols = Symbols::parse(ty.universe.symbols(move_next.module.index)?).ok()?;
        symbols.locate(move_next.row, offset_of_await(move_next, machine)?)
    });
    place.map_or(Ok(()), |place| write!(out, " in {}:line {}", place.file, place.line))?;
    writeln!(out)
}

/// Where the method stores the machine's present state, just before it is suspended.
fn offset_of_await(move_next: Method, machine: &Machine) -> Option<u32> {
    let ((scope, body), state) = (move_next.body().ok()??, machine.fields.state_field()?);
    let (mut offset, mut constant) = (0, None);
    loop {
        let instruction = Instruction::decode(body.code, offset).ok()?;
        match instruction.opcode {
            Opcode::LdcI4 => constant = Some(instruction.operand as i32),
            Opcode::Stfld
                if constant == Some(machine.state)
                    && scope.resolve_field(instruction.token(), move_next.context()).is_ok_and(|it| it == state) =>
            {
                return Some(offset);
            }
            _ => {}
        }
        offset = instruction.next;
    }
}
