//! Every thread's managed stack, for a program that seems to hang.

use super::safepoint::visit_stopped;
use crate::stack::{self, FrameName, Reach};
use crate::state::{Thread, Vm};
use core::fmt::{Result, Write};

const STOP_TIMEOUT_NS: u64 = 1_000_000_000;
const MAX_FRAMES: usize = 64;

/// The caller is not attached.
pub(crate) fn write_stacks(vm: &'static Vm, out: &mut dyn Write) -> Result {
    let (mut count, mut result) = (0, Ok(()));
    let has_stopped = visit_stopped(vm, vm.platform.monotonic_ns() + STOP_TIMEOUT_NS, |thread| {
        count += 1;
        result = result.and_then(|()| writeln!(out, "Managed thread {count}:")).and_then(|()| match thread {
            Some(thread) => write_frames(thread, out),
            None => writeln!(out, "   is inside the runtime, and has not reached a safepoint"),
        });
    });
    if has_stopped { result } else { writeln!(out, "The threads are stopped for the runtime, which is still busy.") }
}

fn write_frames(thread: &Thread, out: &mut dyn Write) -> Result {
    let (mut depth, mut result) = (0, Ok(()));
    stack::each_frame(thread, Reach::WholeStack, |frame| {
        let (method, il_offset) = (frame.code.method, Some(frame.position().il_offset));
        depth += 1;
        if depth <= MAX_FRAMES && result.is_ok() {
            result = writeln!(out, "   at {}", FrameName { method, il_offset, parameter_names: true });
        }
    });
    result?;
    match depth {
        0 => writeln!(out, "   runs no managed code"),
        1..=MAX_FRAMES => Ok(()),
        _ => writeln!(out, "   and {} more frames", depth - MAX_FRAMES),
    }
}
