//! The short way from compiled code to a host's closure, for values that are all in registers.
//!
//! A closure's entry saves only what others read while its thread is blocked: the callee-saved registers and a frame
//! record, in the places that they have in a [`Context`].

use super::HostFunction;
use super::closures::Registers;
use crate::api::exceptions::abrupt_for;
use crate::compiled::{Context, Return, enter_runtime};
use crate::exec::{self, Body, MethodState};
use crate::stack::Link;
use crate::state::Thread;
use crate::support::{Bank, Error};
use crate::threads;
use cilica_types::MethodData;
use core::arch::naked_asm;
use core::mem::offset_of;
use core::sync::atomic::Ordering::Relaxed;

/// The entry for a method that is bound to this closure, if it can have one. It needs the descriptor in x9.
pub(super) fn host_entry<F: HostFunction<M>, M>() -> Option<usize> {
    F::DIRECT.map(|_| enter_host::<F, M> as *const () as usize)
}

const _: () = assert!(size_of::<Link>() == 24, "`enter_host` builds a link of three words");

#[unsafe(naked)]
unsafe extern "C" fn enter_host<F: HostFunction<M>, M>() {
    naked_asm!(
        "ldr x11, [x28, {top}]
        sub x10, sp, {context}
        stp x11, xzr, [sp, -128]!
        stp x10, x19, [sp, 16]
        stp x20, x21, [sp, 32]
        stp x22, x23, [sp, 48]
        stp x24, x25, [sp, 64]
        stp x26, x27, [sp, 80]
        stp x29, x30, [sp, 104]
        add x29, sp, 104
        mov x10, sp
        str x10, [x28, {top}]
        .if {captures}
        ldr x6, [x9, {state}]
        .endif
        mov x7, x28
        bl {call}
        ldp x29, x30, [sp, 104]
        ldr x11, [sp], 128
        str x11, [x28, {top}]
        cbnz x1, 2f
        .if {is_float}
        fmov d0, x0
        .endif
        ret
        2: mov x17, x1
        b {runtime}",
        context = const Context::PARTIAL_SIZE,
        top = const offset_of!(Thread, top),
        state = const offset_of!(MethodData, state),
        captures = const (size_of::<F>() != 0) as u8,
        is_float = const matches!(F::DIRECT, Some(Bank::Float)) as u8,
        call = sym call_closure::<F, M, false>,
        runtime = sym enter_runtime,
    )
}

/// It has no frame unless the closure needs one: each rare path is a tail call.
///
/// # Safety
/// The registers are the closure's arguments, and `state` is that of its method if it captures anything.
#[rustfmt::skip]
#[inline(never)]
unsafe extern "C" fn call_closure<F: HostFunction<M>, M, const IS_RETRY: bool>(
    x0: u64, x1: u64, x2: u64, x3: u64, x4: u64, x5: u64, state: *const MethodState, thread: &Thread,
    d0: f64, d1: f64, d2: f64, d3: f64, d4: f64, d5: f64, d6: f64, d7: f64,
) -> Return {
    let slot = thread.slot;
    // SAFETY: the registers are the closure's arguments, and binding stored the closure before it set this entry.
    unsafe {
        if IS_RETRY {
            threads::finish_transition_to_blocked(thread);
        } else if !threads::try_transition_to_blocked(thread) {
            core::hint::cold_path();
            return call_closure::<F, M, true>(x0, x1, x2, x3, x4, x5, state, thread, d0, d1, d2, d3, d4, d5, d6, d7);
        }
        let closure: *const F = if size_of::<F>() == 0 {
            core::ptr::dangling()
        } else {
            let Body::Host(import) = (*state).body else { core::hint::unreachable_unchecked() };
            import.closure.load(Relaxed).cast()
        };
        let (general, float) = ([x0, x1, x2, x3, x4, x5].into_iter(), [d0, d1, d2, d3, d4, d5, d6, d7].into_iter());
        match (*closure).call_directly(thread, Registers { general, float }) {
            Ok(word) if threads::try_transition_to_running(thread, slot) => Return::value(word),
            Ok(word) => return_after_poll(word, thread),
            Err(ref error) => throw(error, thread),
        }
    }
}

#[cold]
#[inline(never)]
extern "C" fn return_after_poll(word: u64, thread: &Thread) -> Return {
    threads::finish_transition_to_running(thread);
    threads::poll(thread).map_or_else(Return::second_pass, |()| Return::value(word))
}

#[cold]
#[inline(never)]
fn throw(error: &Error, thread: &Thread) -> Return {
    threads::finish_transition_to_running(thread);
    Return::second_pass(exec::raise(thread, abrupt_for(thread, error)))
}
