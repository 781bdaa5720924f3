//! Starting an interpreted frame.

use super::space::{self, Safepoint};
use super::threaded::{self, Instruction};
use super::{memory, run};
use crate::exec::{self, MethodState};
use crate::seam;
use crate::stack::{self, Activation, Frame, InnermostFrame};
use crate::state::{Thread, Vm};
use crate::support::{Completion, Invocation, copy_plain};
use cilica_lower::{Code, Label, Reg};
use cilica_types::Storage;
use core::cell::Cell;

/// Translating an operation costs about as much as executing it this many times without threaded code.
pub(super) const TRANSLATION_THRESHOLD: u32 = 4;

/// `state` and `code` are those of the invocation's method.
#[inline(never)]
pub(crate) fn interpret(
    thread: &Thread,
    state: &MethodState,
    code: &'static Code,
    invocation: &Invocation<'_>,
) -> Completion {
    let instructions = note_entry(thread.vm, state, code);
    // SAFETY: the arguments fit the code's signature. They and the homes are all that is live at the first operation.
    with_frame(thread, code, instructions, invocation.result(), Safepoint::Yes, |frame| unsafe {
        take_arguments(frame, invocation);
        run::run(thread, InnermostFrame::new(frame, Label(0)))
    })
}

/// Lends `work` a new innermost frame, with only its homes' registers set. `work` sets the rest before it polls.
#[inline(always)]
pub(crate) fn with_frame(
    thread: &Thread,
    code: &'static Code,
    instructions: *const Instruction,
    result: *mut u8,
    safepoint: Safepoint,
    mut work: impl FnMut(&Frame) -> Completion,
) -> Completion {
    let size = Frame::size(code);
    space::with_space(thread, size, safepoint, |start| {
        // SAFETY: the space has the frame's size.
        let frame = unsafe { Frame::place(start as usize..start as usize + size, code, instructions, result) };
        place_homes(frame);
        let innermost = Cell::new(core::ptr::from_ref(frame));
        stack::with_activation(thread, Activation::Interpreted(&innermost), || work(frame))
    })
}

/// Starts the callee of the caller's present operation in the same record, if the chunk has room. `state` and `code` are
/// those of the invocation's method.
#[inline]
pub(super) fn push<'f>(
    thread: &Thread,
    caller: InnermostFrame<'f>,
    (state, code): (&MethodState, &'static Code),
    invocation: &Invocation<'_>,
) -> Option<InnermostFrame<'f>> {
    let (start, end) = (caller.end.get(), caller.end.get() + Frame::size(code));
    if end > thread.frame_space.end.get() {
        return None;
    }
    let instructions = note_entry(thread.vm, state, code);
    let resume = match caller.instructions.get() {
        first if first.is_null() => first,
        first => first.wrapping_add(caller.at().0 as usize + 1),
    };
    // SAFETY: the space is free. The arguments and the homes are all that is live at the first operation.
    unsafe {
        let frame = Frame::place(start..end, code, instructions, invocation.result());
        frame.return_to(&caller, resume);
        place_homes(frame);
        take_arguments(frame, invocation);
        Some(InnermostFrame::new(frame, Label(0)))
    }
}

#[inline(always)]
fn place_homes(frame: &Frame) {
    let first = frame.registers() as u64 + Frame::homes_offset(frame.code) as u64;
    for home in frame.code.homes {
        let place = first + u64::from(home.offset);
        // SAFETY: the register is the code's, and a home takes whole words of the frame.
        unsafe {
            frame.set(home.register, place);
            // What earlier frames left there would retain garbage.
            if home.holds_references {
                memory::zero_words(place, home.size.div_ceil(8) as usize);
            }
        }
    }
}

/// # Safety
/// The frame is of the invocation's method, and its homes have been placed.
#[inline(always)]
unsafe fn take_arguments(frame: &Frame, invocation: &Invocation<'_>) {
    for (index, parameter) in frame.code.signature.parameters.iter().enumerate() {
        // SAFETY: the call has an argument for each parameter, and the frame a register.
        unsafe {
            let (register, value) = (Reg(index as u16), invocation.arguments().get(index));
            match parameter.storage {
                Storage::Scalar(_) => frame.set(register, value),
                Storage::Struct(layout) => copy_plain(frame.get(register), value, layout.size),
            }
        }
    }
}

/// Counts an entry, and gives the method's threaded code if it has some by now.
#[inline]
fn note_entry(vm: &Vm, state: &MethodState, code: &'static Code) -> *const Instruction {
    if let Some(threaded) = state.threaded.get() {
        return threaded.instructions;
    }
    let entries = state.entries.bump();
    if entries == 1 {
        vm.counters.interp_methods.increment();
    }
    if entries >= TRANSLATION_THRESHOLD || seam::is_watching(vm) { threaded_code(vm, code) } else { core::ptr::null() }
}

/// Null if this build has no threaded code or there is no memory for it.
#[inline(never)]
pub(crate) fn threaded_code(vm: &Vm, code: &'static Code) -> *const Instruction {
    let state = exec::method_state(vm, code.method).ok();
    let state = state.filter(|_| cfg!(sibling_calls) || seam::is_watched(vm, code.method));
    let threaded = state.and_then(|state| state.threaded.get_or_try(|| threaded::translate(vm, code)).ok());
    threaded.map_or(core::ptr::null(), |threaded| threaded.instructions)
}
