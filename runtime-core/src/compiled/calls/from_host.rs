//! The short way from the host into compiled code, for values that are all in registers.

use super::stubs::{self, Ending};
use crate::compiled::code::address::CodeAddress;
use crate::compiled::frames::context::DESCRIPTOR;
use crate::compiled::tiering::policy::keep_stress_armed;
use crate::exec;
use crate::stack::{self, Activation, SavedRegisters};
use crate::state::Thread;
use crate::support::{Bank, Outcome, ToBits, Unwind};
use cilica_types::Method;

/// Calls a method from Rust, as `exec::invoke` does, if it has machine code and its values have known registers.
/// The banks are constants, so little of this is left at run time.
///
/// # Safety
/// The words fit the method's signature, and the banks are those of its types.
#[inline(always)]
pub(crate) unsafe fn try_call_in_registers(
    thread: &Thread,
    method: Method,
    banks: &[Bank],
    words: &[u64],
    result: Bank,
) -> Option<Outcome<u64>> {
    let entry = CodeAddress::entry_of(method);
    if entry == stubs::first_entry() || result == Bank::Unknown {
        return None;
    }
    let place = thread.tier.call_registers.get();
    // SAFETY: they are this thread's, and no other call is made until the stub has loaded them.
    let registers = unsafe { &mut *place };
    registers.x[DESCRIPTOR] = method.to_bits();
    let (mut general, mut float) = (registers.x[..8].iter_mut(), registers.d.iter_mut());
    for (&bank, &word) in banks.iter().zip(words) {
        match bank {
            Bank::General => *general.next()? = word,
            Bank::Float => *float.next()? = word,
            // SAFETY: the word is the span's address.
            Bank::Span => [*general.next()?, *general.next()?] = unsafe { (word as *const [u64; 2]).read() },
            Bank::Unknown => return None,
        }
    }
    keep_stress_armed(thread);
    // The stub puts the callee-saved registers in its frame, which the collector scans.
    let ending = stack::with_activation(thread, Activation::Boundary(&SavedRegisters::NONE), || {
        // SAFETY: each word is in the register of its bank, and nothing has polled since the entry was read.
        unsafe { stubs::call(thread, entry, place, core::ptr::null(), 0) }
    });
    Some(match ending {
        // SAFETY: the stub has just stored the result there.
        Ending::Returned => Ok(unsafe { if result == Bank::Float { (*place).d[0] } else { (*place).x[0] } }),
        Ending::Exit => Err(exec::escaping(thread, Unwind::Exit)),
        _ => Err(exec::escaping(thread, Unwind::Exception)),
    })
}
