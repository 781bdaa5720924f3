//! The calling thread's stack, and the end of the program.

use super::parameters::Out;
use crate::stack::{self, FrameName, stack_pointer};
use crate::state::Thread;
use crate::support::{Abrupt, Outcome};
use crate::{exec, objects, seam, threads};
use cilica_heap::Object;
use cilica_metadata::Symbols;
use cilica_types::Method;
use core::sync::atomic::Ordering::Relaxed;

natives! {
    CurrentTrace => current_trace(),
    DescribeFrame => describe_frame(method, il_offset),
    Exit => exit(status),
    LocateSource => locate_source(method, il_offset, line),
    ReportFirstChances => report_first_chances(),
    HasStackRoom => has_stack_room(bytes),
    IsDebuggerAttached => is_debugger_attached(),
    StopInDebugger => stop_in_debugger(unhandled),
}

fn current_trace(thread: &Thread) -> Outcome<Object> {
    exec::current_trace(thread)
}

fn describe_frame(thread: &Thread, method: Method, il_offset: i32) -> Outcome<Object> {
    let name = FrameName { method, il_offset: il_offset.try_into().ok(), parameter_names: true };
    objects::format_string(thread, format_args!("{name}"))
}

fn exit(thread: &Thread, status: i32) -> Outcome<()> {
    threads::exit(thread, status);
    Err(Abrupt::Exit)
}

fn locate_source(thread: &Thread, method: Method, il_offset: u32, line: Out<u32>) -> Outcome<Option<Object>> {
    let symbols = thread.vm.universe.symbols(method.module.index);
    let symbols = symbols.and_then(|section| Symbols::parse(section).ok());
    let place = symbols.as_ref().and_then(|symbols| symbols.locate(method.row, il_offset));
    line.set(place.as_ref().map_or(0, |place| place.line));
    place.map(|place| objects::format_string(thread, format_args!("{}", place.file))).transpose()
}

fn report_first_chances(thread: &Thread) -> Outcome<()> {
    thread.vm.hooks.reports_first_chances.store(true, Relaxed);
    Ok(())
}

fn has_stack_room(thread: &Thread, bytes: u32) -> Outcome<bool> {
    Ok(stack::has_stack_down_to(thread, stack_pointer().saturating_sub(bytes as usize)))
}

fn is_debugger_attached(thread: &Thread) -> Outcome<bool> {
    Ok(seam::is_debugger_attached(thread.vm))
}

fn stop_in_debugger(thread: &Thread, unhandled: Option<Object>) -> Outcome<()> {
    seam::at_break(thread, unhandled).or(Err(Abrupt::Exit))
}
