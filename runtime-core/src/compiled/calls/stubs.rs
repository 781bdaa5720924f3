//! The hand-written machine code between Rust and compiled code. None of it is generated, so it needs no code memory.

use crate::compiled::code::address::CodeAddress;
use crate::compiled::frames::context::{CallRegisters, Context};
use crate::objects;
use crate::state::Thread;
use core::arch::naked_asm;

/// How a [`call`] ended.
#[repr(u64)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    #[expect(dead_code, reason = "`call` itself gives it")]
    Returned = 0,
    Exception,
    Exit,
    /// A function that took over a loop has handed the frame back to the interpreter.
    HandedBack,
    /// As `HandedBack`, with an exception in its second pass.
    HandedBackThrowing,
}

/// Pushes the x14 bytes at x13, a multiple of 16.
macro_rules! push_stack_arguments {
    () => {
        "cbz x14, 3f
        2: sub x14, x14, 16
        add x15, x13, x14
        ldp x15, x16, [x15]
        stp x15, x16, [sp, -16]!
        cbnz x14, 2b
        3:"
    };
}

macro_rules! leave_call {
    () => {
        "mov sp, x29
        ldp x19, x20, [sp, 16]
        ldp x21, x22, [sp, 32]
        ldp x23, x24, [sp, 48]
        ldp x25, x26, [sp, 64]
        ldp x27, x28, [sp, 80]
        ldp d8, d9, [sp, 96]
        ldp d10, d11, [sp, 112]
        ldp d12, d13, [sp, 128]
        ldp d14, d15, [sp, 144]
        ldp x29, x30, [sp], 160
        ret"
    };
}

/// It covers the one return address in [`call`], and does not pass its end.
const CALL_LENGTH: usize = 160;

/// Calls machine code with the managed convention.
///
/// # Safety
/// The registers and the `stack_bytes` at `stack` are arguments for the code at `entry`, and the stack has room for them.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call(
    thread: &Thread,
    entry: CodeAddress,
    registers: *mut CallRegisters,
    stack: *const u8,
    stack_bytes: usize,
) -> Ending {
    naked_asm!(
        "stp x29, x30, [sp, -160]!
        mov x29, sp
        stp x19, x20, [sp, 16]
        stp x21, x22, [sp, 32]
        stp x23, x24, [sp, 48]
        stp x25, x26, [sp, 64]
        stp x27, x28, [sp, 80]
        stp d8, d9, [sp, 96]
        stp d10, d11, [sp, 112]
        stp d12, d13, [sp, 128]
        stp d14, d15, [sp, 144]
        mov x28, x0
        mov x17, x1
        mov x19, x2
        mov x13, x3
        mov x14, x4",
        push_stack_arguments!(),
        "ldp x0, x1, [x19]
        ldp x2, x3, [x19, 16]
        ldp x4, x5, [x19, 32]
        ldp x6, x7, [x19, 48]
        ldp x8, x9, [x19, 64]
        ldp d0, d1, [x19, 80]
        ldp d2, d3, [x19, 96]
        ldp d4, d5, [x19, 112]
        ldp d6, d7, [x19, 128]
        blr x17
        stp x0, x1, [x19]
        stp d0, d1, [x19, 80]
        stp d2, d3, [x19, 96]
        mov x0, 0",
        leave_call!(),
    )
}

/// Whether a return address ends its segment.
pub(crate) fn is_in_call(address: usize) -> bool {
    address.wrapping_sub(call as *const () as usize) < CALL_LENGTH
}

/// Ends the [`call`] whose frame x29 points at, with the [`Ending`] in x0.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn end_call() {
    naked_asm!(leave_call!())
}

/// Makes a tail call to the method in x9, whose stack arguments are the x14 bytes at x13.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn tail_call() {
    naked_asm!(push_stack_arguments!(), "ldr x16, [x9]", "br x16")
}

/// The entry of a method that has no machine code.
#[inline]
pub(crate) fn first_entry() -> CodeAddress {
    CodeAddress::of_stub(enter_method)
}

/// Where a call to a method without machine code arrives.
#[unsafe(naked)]
unsafe extern "C" fn enter_method() {
    naked_asm!("mov x17, 0", "b {}", sym enter_runtime)
}

const _: () = assert!(core::mem::offset_of!(Context, sp) == 248 && core::mem::offset_of!(Context, v) == 256);

/// Stores or loads a context at SP, with the caller's SP in x16.
#[rustfmt::skip]
macro_rules! move_context {
    ($pair:literal, $single:literal) => {
        concat!(
            $pair, " x0, x1, [sp]\n", $pair, " x2, x3, [sp, 16]\n", $pair, " x4, x5, [sp, 32]\n",
            $pair, " x6, x7, [sp, 48]\n", $pair, " x8, x9, [sp, 64]\n", $pair, " x10, x11, [sp, 80]\n",
            $pair, " x12, x13, [sp, 96]\n", $pair, " x14, x15, [sp, 112]\n", $pair, " x19, x20, [sp, 152]\n",
            $pair, " x21, x22, [sp, 168]\n", $pair, " x23, x24, [sp, 184]\n", $pair, " x25, x26, [sp, 200]\n",
            $pair, " x27, x28, [sp, 216]\n", $pair, " x29, x30, [sp, 232]\n", $single, " x16, [sp, 248]\n",
            $pair, " q0, q1, [sp, 256]\n", $pair, " q2, q3, [sp, 288]\n", $pair, " q4, q5, [sp, 320]\n",
            $pair, " q6, q7, [sp, 352]\n", $pair, " q8, q9, [sp, 384]\n", $pair, " q10, q11, [sp, 416]\n",
            $pair, " q12, q13, [sp, 448]\n", $pair, " q14, q15, [sp, 480]\n", $pair, " q16, q17, [sp, 512]\n",
            $pair, " q18, q19, [sp, 544]\n", $pair, " q20, q21, [sp, 576]\n", $pair, " q22, q23, [sp, 608]\n",
            $pair, " q24, q25, [sp, 640]\n", $pair, " q26, q27, [sp, 672]\n", $pair, " q28, q29, [sp, 704]",
        )
    };
}

/// Stores a [`Context`], lets [`super::helpers::serve`] act on the request in x17 and change the context, loads it again
/// and goes on wherever `serve` says.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn enter_runtime() {
    naked_asm!(
        "mov x16, sp
        sub sp, sp, {size}",
        move_context!("stp", "str"),
        "stp xzr, xzr, [sp, 128]
        str xzr, [sp, 144]
        add x29, sp, 232
        mov x0, sp
        mov x1, x17
        mov x2, x28
        bl {serve}
        mov x17, x0",
        move_context!("ldp", "ldr"),
        "mov sp, x16
        ret x17",
        size = const size_of::<Context>(),
        serve = sym super::helpers::serve,
    )
}

/// `Helper::MoveReferences`, which needs the thread for the write barrier.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn move_references() {
    unsafe extern "C" fn with_thread(destination: *mut u8, source: *const u8, size: usize, thread: &Thread) {
        // SAFETY: compiled code passes what the helper asks for.
        unsafe { objects::move_references(thread, destination, source, size) }
    }
    naked_asm!("mov x3, x28", "b {}", sym with_thread)
}
