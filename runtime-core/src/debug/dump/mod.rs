//! Where every thread is and what it waits for, for a program that seems to hang.

mod locks;
mod tasks;

use super::thread_names::{entry_point, name_of};
use crate::stack::{self, FrameName, Reach};
use crate::state::{Thread, Vm};
use crate::threads::{self, MostlyStopped};
use cilica_base::{Arena, Fallible, Vec};
use cilica_heap::Object;
use cilica_types::{Definition, Method, Role};
use core::fmt::{self, Write};

const STOP_TIMEOUT_NS: u64 = 1_000_000_000;
const MAX_FRAMES: usize = 64;

/// The caller is not attached. Tells whether every thread stopped.
pub(crate) fn write_dump(vm: &'static Vm, out: &mut dyn Write, has_all_frames: bool) -> Result<bool, fmt::Error> {
    let deadline = vm.platform.monotonic_ns() + STOP_TIMEOUT_NS;
    let written = threads::with_most_stopped(vm, deadline, |world| write_stopped(vm, world, out, has_all_frames));
    written.unwrap_or_else(|| writeln!(out, "The threads are stopped for the runtime or a debugger.").map(|()| false))
}

fn write_stopped(
    vm: &Vm,
    world: &MostlyStopped,
    out: &mut dyn Write,
    has_all_frames: bool,
) -> Result<bool, fmt::Error> {
    let (has_all_stopped, scratch) = (world.threads().all(|thread| thread.is_some()), vm.memory.scratch());
    let on_heap = |is_wanted| has_all_stopped.then(|| instances(vm, &scratch, is_wanted).ok()).flatten();
    let waits = locks::Waits { world, locks: on_heap(locks::is_lock).unwrap_or_default() };
    for thread in world.threads() {
        match thread {
            None => writeln!(out, "A thread is inside the runtime, and has not reached a safepoint.")?,
            Some(thread) if has_all_frames || entry_point(thread).is_some() => {
                writeln!(out, "{}:", name_of(thread))?;
                waits.write_wait(thread, out)?;
                write_frames(thread, out, has_all_frames)?;
            }
            Some(_) => {}
        }
    }
    waits.write_deadlocks(out)?;
    match on_heap(tasks::is_box).and_then(|boxes| tasks::Suspended::find(boxes, &scratch).ok()) {
        Some(suspended) => suspended.write(out, has_all_frames),
        None => writeln!(out, "The heap could not be searched for suspended async methods."),
    }?;
    Ok(has_all_stopped)
}

/// The objects of the core library's classes that `is_wanted` picks. Every thread is stopped.
fn instances<'a>(vm: &Vm, arena: &'a Arena<'a>, is_wanted: fn(&Definition) -> bool) -> Fallible<&'a [Object]> {
    let (mut shapes, mut found, mut room) = (Vec::new(arena), Vec::new(arena), Ok(()));
    vm.universe.loader.for_each_type(|ty| {
        if let Some(class) = ty.built_class()
            && ty.definition().is_some_and(|definition| definition.module.is_core_library() && is_wanted(definition))
        {
            room = room.and(shapes.push(core::ptr::from_ref(&class.shape) as u64));
        }
    });
    shapes.sort_unstable();
    if !shapes.is_empty() {
        vm.heap.each_object(|object| {
            if shapes.binary_search(&(core::ptr::from_ref(object.shape()) as u64)).is_ok() {
                room = room.and(found.push(object));
            }
        });
    }
    room.map(|()| &*found.into_slice())
}

/// The overlay's methods and the stubs that lowering writes, which .NET would not show.
fn is_runtimes_own(method: Method) -> bool {
    method.module.is_overlay() || !matches!(method.role, Role::Declared | Role::Filter(_))
}

fn write_frames(thread: &Thread, out: &mut dyn Write, has_all_frames: bool) -> fmt::Result {
    let (mut depth, mut result) = (0, Ok(()));
    stack::each_frame(thread, Reach::WholeStack, |frame| {
        let (method, il_offset) = (frame.code.method, Some(frame.position().il_offset));
        if has_all_frames || !is_runtimes_own(method) {
            depth += 1;
            if depth <= MAX_FRAMES && result.is_ok() {
                result = writeln!(out, "   at {}", FrameName { method, il_offset, parameter_names: true });
            }
        }
    });
    result?;
    match depth {
        0 => writeln!(out, "   runs none of the program's code"),
        1..=MAX_FRAMES => Ok(()),
        _ => writeln!(out, "   and {} more frames", depth - MAX_FRAMES),
    }
}
