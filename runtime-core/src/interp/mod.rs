//! The interpreter of register code. It starts every method, gathers the profile, and takes over from compiled code
//! whose speculation fails.
//!
//! Lowering has checked the code, so registers and labels are in range and operands have their kinds. Guests are trusted
//! with addresses, as CIL has pointers.

mod memory;
mod roots;
mod run;
mod space;

pub(crate) use roots::{FrameMap, scan_frame};
#[cfg(compiled_code)]
pub(crate) use run::run;
pub(crate) use space::Safepoint;
#[cfg(compiled_code)]
pub(crate) use space::with_stack_space;

use crate::stack::{self, Activation, Frame, InnermostFrame};
use crate::state::Thread;
use crate::support::{Completion, Invocation, copy_plain};
use cilica_lower::{Code, Label, Reg};
use cilica_types::Storage;

/// `code` is that of the invocation's method.
#[inline]
pub(crate) fn interpret(thread: &Thread, code: &'static Code, invocation: &Invocation<'_>) -> Completion {
    assert!(code.method == invocation.method());
    // SAFETY: the arguments fit the code's signature. They and the homes are all that is live at the first operation.
    with_frame(thread, code, invocation.result(), Safepoint::Yes, |frame| unsafe {
        for (index, parameter) in code.signature.parameters.iter().enumerate() {
            let (register, value) = (Reg(index as u16), invocation.arguments().get(index));
            match parameter.storage {
                Storage::Scalar(_) => frame.set(register, value),
                Storage::Struct(layout) => copy_plain(frame.get(register), value, layout.size),
            }
        }
        run::run(thread, InnermostFrame::new(frame, Label(0)))
    })
}

/// Lends `work` a new innermost frame, with only its homes' registers set. `work` sets the rest before it polls.
#[inline(always)]
pub(crate) fn with_frame(
    thread: &Thread,
    code: &'static Code,
    result: *mut u8,
    safepoint: Safepoint,
    mut work: impl FnMut(&Frame) -> Completion,
) -> Completion {
    let registers_size = (code.registers.len() * 8).next_multiple_of(16);
    space::with_stack_space(thread, registers_size + code.homes_size as usize, safepoint, &mut |space| {
        // SAFETY: the space fits the registers and then the homes.
        let frame = unsafe {
            let homes = space.add(registers_size);
            // What earlier frames left in the homes would retain garbage.
            space::zero(homes, code.homes_size as usize);
            let frame = Frame::new(code, space.cast(), result);
            code.homes.iter().for_each(|home| frame.set(home.register, homes.add(home.offset as usize) as u64));
            frame
        };
        stack::with_activation(thread, Activation::Interpreted(&frame), || work(&frame))
    })
}
