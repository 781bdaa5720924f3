//! The record of a trial run: each method that was lowered, with its profile. docs/aot.md gives the format.

use super::methods::{Body, MethodState};
use crate::state::Vm;
use cilica_lower::{Code, Op};
use cilica_types::{Accessor, Definition, Form, Method, Role, Ty};
use core::fmt::{self, Write};

/// A method whose name takes more types than this is left out.
const MAX_TYPES: usize = 200;

/// Leaves out what the image does not hold, and what `pack` finds by itself: filters.
pub(crate) fn write_record(vm: &Vm, out: &mut dyn Write) -> fmt::Result {
    let mut result = Ok(());
    vm.universe.for_each_permanent_method(|method| {
        if let Some(state @ &MethodState { body: Body::Code(code), .. }) = MethodState::of(method)
            && !matches!(method.role, Role::Filter(_))
            && can_name(&[method.owner], &mut 0)
            && can_name(method.arguments, &mut 0)
        {
            result = result.and_then(|()| write_line(out, code, state.calls.get()));
        }
    });
    result
}

fn can_name(types: &[Ty], count: &mut usize) -> bool {
    *count += types.len();
    *count <= MAX_TYPES
        && types.iter().all(|ty| match ty.form {
            Form::Named { definition, arguments } => {
                definition.module.index < ty.universe.image.assembly_count() && can_name(arguments, count)
            }
            Form::Vector(element) | Form::Pointer(element) | Form::Array { element, rank: 2.. } => {
                can_name(&[element], count)
            }
            _ => false,
        })
}

fn write_line(out: &mut dyn Write, code: &Code, calls: u32) -> fmt::Result {
    write_method(out, code.method)?;
    write!(out, "\t{calls}\t")?;
    if code.counts.iter().any(|count| count.get() != 0) {
        code.counts.iter().try_for_each(|count| write!(out, "{} ", count.get()))?;
    }
    for (index, op) in code.ops.iter().enumerate() {
        let Op::Call(call) = op else { continue };
        for (ty, count) in call.seen.receivers.values().filter(|&(ty, _)| can_name(&[ty], &mut 0)) {
            write!(out, "\t{index} {count} {} ", call.seen.receivers.others())?;
            write_type(out, ty)?;
        }
    }
    out.write_char('\n')
}

fn write_method(out: &mut dyn Write, method: Method) -> fmt::Result {
    write_type(out, method.owner)?;
    out.write_str("::")?;
    write_name(out, method.name)?;
    match method.role {
        Role::Accessor(Accessor::Constructor { parameters }) => return write!(out, "#{parameters}"),
        Role::Accessor(_) => return Ok(()),
        _ => {}
    }
    let assembly = &method.module.assembly;
    let rows = method.owner.definition().and_then(|owner| assembly.methods_of(owner.row).ok()).into_iter().flatten();
    let is_namesake =
        |&row: &_| assembly.row(row).is_ok_and(|row| row.holds(cilica_metadata::MethodDef::name, method.name));
    if let earlier @ 1.. = rows.take_while(|&row| row != method.row).filter(is_namesake).count() {
        write!(out, "#{earlier}")?;
    }
    write_arguments(out, method.arguments)?;
    if method.role == Role::Declared { Ok(()) } else { write!(out, "@{:?}", method.role) }
}

fn write_type(out: &mut dyn Write, ty: Ty) -> fmt::Result {
    match ty.form {
        Form::Named { definition, arguments } => {
            write_definition(out, definition).and_then(|()| write_arguments(out, arguments))
        }
        Form::Vector(element) => write_type(out, element).and_then(|()| out.write_str("[]")),
        Form::Pointer(element) => write_type(out, element).and_then(|()| out.write_str("*")),
        Form::Array { element, rank } => {
            write_type(out, element).and_then(|()| write!(out, "[{:,<1$}]", "", usize::from(rank) - 1))
        }
        _ => unreachable!("`can_name` refuses the rest"),
    }
}

fn write_arguments(out: &mut dyn Write, arguments: &[Ty]) -> fmt::Result {
    for (index, ty) in arguments.iter().enumerate() {
        out.write_char(if index == 0 { '[' } else { ',' }).and_then(|()| write_type(out, ty))?;
    }
    if arguments.is_empty() { Ok(()) } else { out.write_char(']') }
}

fn write_definition(out: &mut dyn Write, definition: &Definition) -> fmt::Result {
    if let Some(enclosing) = definition.enclosing {
        write_definition(out, enclosing).and_then(|()| out.write_char('+'))?;
    } else {
        if !definition.module.is_core_library() {
            write_name(out, definition.module.packed.name()).and_then(|()| out.write_char('!'))?;
        }
        if !definition.namespace.is_empty() {
            write_name(out, definition.namespace).and_then(|()| out.write_char('.'))?;
        }
    }
    write_name(out, definition.name)
}

fn write_name(out: &mut dyn Write, name: &str) -> fmt::Result {
    name.chars().try_for_each(|letter| match letter {
        '[' | ']' | ',' | '+' | '!' | ':' | '#' | '@' | '*' | '\\' => write!(out, "\\{letter}"),
        _ => out.write_char(letter),
    })
}
