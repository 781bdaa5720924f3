//! The calling thread's stack, and the end of the program.

use crate::exec::exceptions::{Abrupt, Outcome};
use crate::stack::{FrameName, stack_pointer};
use crate::state::thread::Thread;
use cilica_heap::Object;
use cilica_metadata::Symbols;
use cilica_metadata::image::SectionKind;
use cilica_types::Method;
use core::sync::atomic::Ordering::Relaxed;

natives! {
    "CurrentTrace" => current_trace(),
    "DescribeFrame" => describe_frame(method, il_offset),
    "Exit" => exit(status),
    "LocateSource" => locate_source(method, il_offset, line),
    "ReportFirstChances" => report_first_chances(),
    "HasStackRoom" => has_stack_room(bytes),
}

fn current_trace(thread: &Thread) -> Outcome<Object> {
    thread.current_trace()
}

fn describe_frame(thread: &Thread, method: Method, il_offset: i32) -> Outcome<Object> {
    let name = FrameName { method, il_offset: il_offset.try_into().ok(), parameter_names: true };
    thread.format_string(format_args!("{name}"))
}

fn exit(thread: &Thread, status: i32) -> Outcome<()> {
    thread.exit(status);
    Err(Abrupt::Exit)
}

unsafe fn locate_source(thread: &Thread, method: Method, il_offset: u32, line: *mut u32) -> Outcome<Option<Object>> {
    let symbols = thread.vm.universe.image.find_section(SectionKind::SYMBOLS, method.module.index);
    let symbols = symbols.and_then(|section| Symbols::parse(section).ok());
    let place = symbols.as_ref().and_then(|symbols| symbols.locate(method.row, il_offset));
    // SAFETY: it is an `out` argument.
    unsafe { line.write(place.as_ref().map_or(0, |place| place.line)) };
    place.map(|place| thread.format_string(format_args!("{}", place.file))).transpose()
}

fn report_first_chances(thread: &Thread) -> Outcome<()> {
    thread.vm.hooks.reports_first_chances.store(true, Relaxed);
    Ok(())
}

fn has_stack_room(thread: &Thread, bytes: u32) -> Outcome<bool> {
    Ok(thread.has_stack_down_to(stack_pointer().saturating_sub(bytes as usize)))
}
