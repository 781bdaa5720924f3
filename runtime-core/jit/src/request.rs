//! What a compilation is asked for, and what it asks of the runtime.

use crate::ir::{Graph, GuardKind};
use cilica_base::OutOfMemory;
use cilica_lower::{Code, Label};
use cilica_types::{Dispatch, Method, Scalar, Ty};

#[derive(Clone, Copy)]
pub struct Request {
    pub code: &'static Code,
    /// The loop head at which the function takes over from the interpreter. It then receives in x0 the interpreter's
    /// registers, one word each, and in x8 the result's buffer; it returns as the method does, but pops nothing.
    pub osr_entry: Option<Label>,
    pub effort: Effort,
    pub speculation: Speculation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    Full,
    /// For a second try after the budget stopped the first: no inlining, no speculation, and only the passes that shrink.
    Cheap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speculation {
    /// The code has no guard, assumption or frame state.
    Off,
    On,
    /// Also keeps the frame states of calls and polls in code that assumes nothing.
    Stress,
}

/// Until further notice, every object on which `dispatch` can be called goes to `target`.
#[derive(Clone, Copy, Debug)]
pub struct Assumption {
    pub dispatch: Dispatch,
    pub target: Method,
}

/// No answer may run managed code.
pub trait Runtime {
    /// The register code of a method that might be inlined, or `None` for one that is native or fails to load.
    fn code(&self, method: Method) -> Option<&'static Code>;

    /// The register code of a method that the interpreter has run, which is the sign that inlining it may pay.
    fn interpreted_code(&self, method: Method) -> Option<&'static Code>;

    /// Whether the static constructor has finished. A compiler that works ahead of time says no.
    fn is_initialized(&self, ty: Ty) -> bool;

    /// The bits at an offset in the statics of an initialized type.
    fn read_static(&self, ty: Ty, offset: u32, scalar: Scalar) -> Option<u64>;

    /// The exact type of an object that [`Runtime::read_static`] gave and, for an array or a string, its length.
    fn describe_object(&self, object: usize) -> (Ty, Option<u32>);

    /// The target of `dispatch`, if it is the same for every type that has instances so far. The runtime checks the
    /// graph's assumptions again when it publishes the code.
    fn sole_target(&self, dispatch: Dispatch) -> Option<Method>;

    /// Whether a guard of this kind has failed at this operation, or too many of the method's guards have failed.
    fn has_guard_failed(&self, code: &'static Code, at: Label, kind: GuardKind) -> bool;

    /// Classes that a call with no profile should test for, since their methods may then be inlined.
    fn likely_receivers(&self, _dispatch: Dispatch) -> [Option<Ty>; 2] {
        [None; 2]
    }

    /// Whether the code counts its entries and loops down in its method's `heat`, as precompiled code may.
    fn counts_heat(&self) -> bool {
        false
    }

    /// Whether the program's time is spread over so many methods that deep inlining seldom pays.
    fn has_flat_profile(&self) -> bool {
        false
    }

    /// The bytes of the method's latest machine code, if the JIT has compiled it.
    fn compiled_size(&self, _method: Method) -> usize {
        0
    }

    /// Whether `jmp` becomes a call and a return.
    fn jmp_keeps_frame(&self) -> bool {
        false
    }

    /// Whether a debugger may have to take the frames of this code back to the interpreter.
    fn may_be_debugged(&self, _code: &'static Code) -> bool {
        false
    }

    /// Whether to verify the graph after each pass.
    fn verifies(&self) -> bool {
        false
    }

    /// Called as each pass ends, for dumps.
    fn leave_phase(&self, _name: &'static str, _graph: &Graph<'_>) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    OutOfMemory,
    /// The verifier refused the work of a pass.
    Invalid {
        phase: &'static str,
        violation: crate::ir::Violation,
    },
}

impl From<OutOfMemory> for Error {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}
