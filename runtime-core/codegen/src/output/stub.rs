//! The ways from compiled code into the runtime.

use cilica_a64::Reg;
use cilica_jit::ir::Helper;
use cilica_types::Fault;

/// Where [`Stub::Slow`] and [`Stub::CheckStack`] take their arguments.
pub const SLOW_ARGUMENTS: [Reg; 3] = [Reg::x(13), Reg::x(14), Reg::x(15)];
pub const SLOW_RESULT: Reg = Reg::x(13);

/// Each is reached by `bl`, so the runtime keeps an entry for it within 128 MiB of the code.
///
/// All but [`Stub::Call`] preserve x0 to x12, x19 to x29 and the whole of v0 to v28, so that a slow path costs the fast
/// one nothing. They may change x13 to x17, v29 to v31 and the flags. Compiled code never touches x18.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stub {
    /// An AAPCS64 call. For a leaf helper, which has no site, a Rust function will do.
    Call(Helper),
    Slow(Helper),
    /// Throws, and does not return.
    Throw(Fault),
    /// Stops if the thread is asked to. Reports an overflow if SP is below the stack's real limit.
    Poll,
    /// (address) -> the same address: reports an overflow if it is below the stack's real limit, and never stops for a poll.
    CheckStack,
    /// Goes on in the interpreter, from the site's state, and does not return.
    Deoptimize,
    /// Like an entry of the shared blob, from a function's own [`deopt_stub`](super::Compiled::deopt_stub).
    DeoptimizeOnReturn,
}
