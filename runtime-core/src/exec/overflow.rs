//! The report of a stack overflow, which ends the program.

use crate::stack::{self, FrameName, Reach};
use crate::state::Thread;
use crate::support::{ABORT_STATUS, Unwind};
use crate::threads;
use cilica_types::{Method, Role};

/// How many innermost frames are searched for a cycle, which may be up to a quarter as long.
const WINDOW: usize = 256;
/// How many frames are printed besides the cycle.
const MAX_PRINTED: usize = 200;
const RULE: &str = "--------------------------------";

/// Frames `start..start + length` repeat to the end of the window.
#[derive(Clone, Copy)]
struct Cycle {
    start: usize,
    length: usize,
}

fn find_cycle(window: &[Option<Method>]) -> Option<Cycle> {
    (1..=window.len() / 4).find_map(|length| {
        let start = (0..window.len() - length).rfind(|&at| window[at] != window[at + length]).map_or(0, |at| at + 1);
        (start <= window.len() / 2).then_some(Cycle { start, length })
    })
}

#[cold]
#[inline(never)]
pub(crate) fn stack_overflow(thread: &Thread) -> Unwind {
    let each_method = |visit: &mut dyn FnMut(usize, Method)| {
        let mut depth = 0;
        stack::each_frame(thread, Reach::WholeStack, |frame| {
            let method = frame.code.method;
            if !method.module.is_overlay() && matches!(method.role, Role::Declared | Role::Filter(_)) {
                visit(depth, method);
                depth += 1;
            }
        });
        depth
    };
    let mut window = [None; WINDOW];
    let depth = each_method(&mut |depth, method| {
        if let Some(entry) = window.get_mut(depth) {
            *entry = Some(method);
        }
    });
    let Cycle { start, length } = find_cycle(&window[..depth.min(WINDOW)]).unwrap_or(Cycle { start: depth, length: 1 });
    let mut end = start;
    each_method(&mut |depth, method| {
        end += usize::from(depth == end && window.get(start + (depth - start) % length) == Some(&Some(method)));
    });
    let (repeats, vm) = ((end - start) / length, thread.vm);
    let end = start + repeats * length;

    vm.report(format_args!("Stack overflow.\n"));
    let mut printed = 0;
    each_method(&mut |depth, method| {
        if depth == start {
            vm.report(format_args!("Repeated {repeats} times:\n{RULE}\n"));
        }
        printed += usize::from(!(start..end).contains(&depth));
        if (start..start + length).contains(&depth) || !(start..end).contains(&depth) && printed <= MAX_PRINTED {
            vm.report(format_args!("   at {}\n", FrameName { method, il_offset: None, parameter_names: false }));
        }
        if depth + 1 == start + length {
            vm.report(format_args!("{RULE}\n"));
        }
    });
    if printed > MAX_PRINTED {
        vm.report(format_args!("   and {} more frames\n", printed - MAX_PRINTED));
    }
    threads::exit(thread, ABORT_STATUS)
}

/// As `stack::has_stack_down_to`, at a safepoint, where garbage can be collected to find the memory.
#[inline]
pub(crate) fn require_stack_down_to(thread: &Thread, lowest: usize) -> Result<(), Unwind> {
    if lowest > thread.stack.limit() { Ok(()) } else { grow_stack_or_overflow(thread, lowest) }
}

#[cold]
#[inline(never)]
fn grow_stack_or_overflow(thread: &Thread, lowest: usize) -> Result<(), Unwind> {
    let after_collecting = || {
        thread.vm.heap.shrink(thread);
        stack::grow_stack(thread, lowest)
    };
    let has_grown = stack::may_reach(thread, lowest) && (stack::grow_stack(thread, lowest) || after_collecting());
    if has_grown { Ok(()) } else { Err(stack_overflow(thread)) }
}
