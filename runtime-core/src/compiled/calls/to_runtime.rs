//! The short way from compiled code to a native, and to a helper that is called as a method is.
//!
//! The caller has saved what a call may change. So the stub stores only the arguments and the callee-saved registers in
//! its [`Context`], and loads only the return address, which may have been patched.

use super::helpers::{Request, Return, call_helper};
use super::stubs::enter_runtime;
use crate::compiled::code::address::CodeAddress;
use crate::compiled::frames::context::Context;
use crate::exec::{self, Body, MethodState};
use crate::stack::{self, Activation};
use crate::state::Thread;
use crate::support::Arguments;
use cilica_codegen::Stub;
use cilica_types::Method;
use core::arch::naked_asm;
use core::hint::unreachable_unchecked;

/// Calls `$serve` with the context, the register `$what` and the thread.
macro_rules! call_with_context {
    ($serve:path, $what:literal) => {
        naked_asm!(
            "mov x16, sp
            sub sp, sp, {size}
            stp x0, x1, [sp]
            stp x2, x3, [sp, 16]
            stp x4, x5, [sp, 32]
            stp x6, x7, [sp, 48]
            stp x19, x20, [sp, 152]
            stp x21, x22, [sp, 168]
            stp x23, x24, [sp, 184]
            stp x25, x26, [sp, 200]
            stp x27, x28, [sp, 216]
            stp x29, x30, [sp, 232]
            str x16, [sp, 248]
            stp q8, q9, [sp, 384]
            stp q10, q11, [sp, 416]
            stp q12, q13, [sp, 448]
            stp q14, q15, [sp, 480]
            add x29, sp, 232
            mov x0, sp",
            concat!("mov x1, ", $what),
            "mov x2, x28
            bl {serve}
            ldp x29, x30, [sp, 232]
            add sp, sp, {size}
            cbnz x1, 2f
            ret
            2: mov x17, x1
            b {runtime}",
            size = const size_of::<Context>(),
            serve = sym $serve,
            runtime = sym enter_runtime,
        )
    };
}

/// The entry of each native that is no leaf, once compiled code has called it. It needs the descriptor in x9.
pub(in crate::compiled) fn native_entry() -> CodeAddress {
    #[unsafe(naked)]
    unsafe extern "C" fn enter_native() {
        call_with_context!(serve_native, "x9")
    }
    CodeAddress::of_stub(enter_native)
}

/// Takes the request for a [`Stub::Call`] in x17.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn enter_helper() {
    call_with_context!(serve_helper, "x17")
}

/// # Safety
/// The context is that of a call to this method, which is bound to a native.
unsafe extern "C" fn serve_native(context: *mut Context, method: Method, thread: &Thread) -> Return {
    // The caller read the entry with no barrier, so this core may see the state, which was stored first, only later.
    let native = loop {
        if let Some(&MethodState { body: Body::Native(native), .. }) = MethodState::of(method) {
            break native;
        }
    };
    // SAFETY: a native's arguments are all in general registers, with which a context starts.
    let outcome = stack::with_activation(thread, Activation::Compiled(context), || unsafe {
        exec::call_native_inline(thread, native, Arguments::from_registers(context.cast(), &[]))
    });
    outcome.map_or_else(Return::second_pass, Return::value)
}

/// # Safety
/// The context is that of a call to the helper that the request names.
unsafe extern "C" fn serve_helper(context: *mut Context, request: &Request, thread: &Thread) -> Return {
    // SAFETY: the first two registers hold what the helper takes.
    let outcome = stack::with_activation(thread, Activation::Compiled(context), || unsafe {
        let Request::Stub(Stub::Call(helper)) = *request else { unreachable_unchecked() };
        call_helper(thread, helper, (*context).x[0], (*context).x[1])
    });
    outcome.map_or_else(Return::second_pass, Return::value)
}
