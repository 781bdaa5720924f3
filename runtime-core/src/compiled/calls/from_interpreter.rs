//! The short way from the interpreter into compiled code, for values that are all in registers.

use super::stubs::{self, Ending};
use crate::compiled::code::address::CodeAddress;
use crate::compiled::frames::context::{DESCRIPTOR, RESULT_BUFFER};
use crate::compiled::tiering::policy::keep_stress_armed;
use crate::exec::{Body, MethodState};
use crate::stack::InnermostFrame;
use crate::state::Thread;
use crate::support::{ToBits, Unwind};
use cilica_lower::abi::Passed;
use cilica_lower::{Call, Reg};
use cilica_types::Method;
use core::sync::atomic::Ordering::Relaxed;

/// Makes the frame's present call and stores its result, unless its values are not simple to pass.
///
/// # Safety
/// The frame is at this call, which reaches `method`. That has machine code.
#[inline(always)]
pub(crate) unsafe fn try_call_from_frame(
    thread: &Thread,
    frame: InnermostFrame<'_>,
    call: &Call,
    method: Method,
) -> Option<Result<(), Unwind>> {
    // The first calls of precompiled code are counted, and a host function's entry expects a compiled caller.
    let is_host_function = MethodState::of(method).is_some_and(|state| matches!(state.body, Body::Host(_)));
    if is_host_function || method.calls_until_profiled.load(Relaxed) != 0 {
        return None;
    }
    let mut plan = call.plan.get(call.signature)?;
    let (is_all_general, result, registers) =
        (plan.has_only_general_arguments(), plan.take(), thread.tier.call_registers.get());
    let to = call.result.unwrap_or(Reg(0));
    // SAFETY: the plan fits the registers of each kind, the arguments are live, and a struct's register holds its address.
    // Nothing polls between reading the entry and going there, so it is not stale. A call that is made meanwhile uses the
    // thread's registers only after this one has loaded them, and before it stores its result.
    unsafe {
        let (mut general, mut float) =
            ((&raw mut (*registers).x).cast::<u64>(), (&raw mut (*registers).d).cast::<u64>());
        let put = |next: &mut *mut u64, word: u64| core::mem::replace(next, next.add(1)).write(word);
        let (plain, mixed) = if is_all_general { (call.arguments, &[][..]) } else { (&[][..], call.arguments) };
        for (index, &argument) in plain.iter().enumerate() {
            // Volatile keeps the loop short.
            general.add(index).write_volatile(frame.get(argument));
        }
        for &argument in mixed {
            let value = frame.get(argument);
            match plan.take() {
                Passed::General => put(&mut general, value),
                Passed::Float => put(&mut float, value),
                Passed::HalfWord if value.is_multiple_of(4) => put(&mut general, (value as *const u32).read().into()),
                Passed::Word if value.is_multiple_of(8) => put(&mut general, (value as *const u64).read()),
                Passed::Pair if value.is_multiple_of(8) => {
                    (value as *const [u64; 2]).read().into_iter().for_each(|word| put(&mut general, word))
                }
                _ => return None,
            }
        }
        let is_scalar = matches!(result, Passed::General | Passed::Float);
        let place = if is_scalar || call.result.is_none() { 0 } else { frame.get(to) };
        if !place.is_multiple_of(8) {
            return None;
        }
        ((*registers).x[RESULT_BUFFER], (*registers).x[DESCRIPTOR]) = (place, method.to_bits());
        keep_stress_armed(thread);
        match stubs::call(thread, CodeAddress::entry_of(method), registers, core::ptr::null(), 0) {
            Ending::Returned => {}
            Ending::Exit => return Some(Err(Unwind::Exit)),
            _ => return Some(Err(Unwind::Exception)),
        }
        let registers = &*registers;
        match result {
            Passed::Nothing => {}
            Passed::General => frame.set(to, registers.x[0]),
            Passed::Float => frame.set(to, registers.d[0]),
            Passed::HalfWord => (place as *mut u32).write(registers.x[0] as u32),
            Passed::Word => (place as *mut u64).write(registers.x[0]),
            Passed::Pair => (place as *mut [u64; 2]).write([registers.x[0], registers.x[1]]),
        }
    }
    Some(Ok(()))
}
