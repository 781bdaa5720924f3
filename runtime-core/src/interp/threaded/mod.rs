//! Threaded code: a quicker form of register code, for methods that run more than a few times.
//!
//! - There is one [`Instruction`] for each operation, at the same index. It holds the address of a *handler*, which is
//!   specialized for the operator and its kind, and which ends by jumping to the next instruction's handler.
//! - A handler is only a shortcut. If anything is unusual, such as a null, a class to load or a request to poll, it changes
//!   nothing and *declines*, and `run.rs` executes the operation. So no handler throws, collects or stops,
//!   though compiled code that it calls may.
//! - A *fused* instruction also does the next operation, and leaves out the register between the two. That operation keeps
//!   its own instruction, so threaded code can be entered at any label.
//! - The exception is a *trap*, which stands for every operation of a method that a debugger watches. It may stop.
//! - Stable Rust promises no tail calls. Optimized builds make them where a function lends no local to another, and
//!   `build.rs` leaves threaded code out of the others. The test `kernel/handlers-jump` reads the kernel's machine code.

/// The handler that runs `$body`, which gives the next cursor or uses `or_decline!`.
macro_rules! handler {
    (|$cursor:ident| $body:expr) => {{
        unsafe fn handler(at: *const Instruction, registers: *mut u64, thread: &Thread, counts: *const Count) -> Exit {
            #[allow(unused_macros)]
            macro_rules! or_decline {
                ($option:expr) => {
                    match $option {
                        Some(value) => value,
                        None => return Exit { at, registers },
                    }
                };
            }
            let $cursor = Cursor { at, registers, thread, counts };
            // SAFETY: a handler stands beside the code that packs its operands. Lowering has checked the registers,
            // labels and counters in those, and the guest vouches for addresses.
            unsafe { Cursor::dispatch($body) }
        }
        handler as Handler
    }};
}

/// Evaluates `$body` with `$value` as a constant, if it is one of these variants.
macro_rules! specialize {
    ($value:expr => $name:ident: $type:ident [$($variant:ident)*], $body:expr) => {
        match $value {
            $($type::$variant => {
                const $name: $type = $type::$variant;
                $body
            })*
            #[allow(unreachable_patterns)]
            _ => None,
        }
    };
}

mod arithmetic;
mod calls;
mod control;
mod cursor;
mod memory;
mod objects;
mod translate;

pub(crate) use cursor::Instruction;
pub(super) use cursor::run;
pub(super) use translate::translate;
pub(crate) use translate::{Threaded, retranslate};
