//! The one way in which a module reaches a module above it.
//!
//! A runtime is recursive: a call may be interpreted, compiled or native, and each of those allocates, throws and calls
//! again. These are all the places where that runs against the order of the modules. They are plain re-exports, so a
//! call through here is direct and can be inlined. Before adding one, try moving the item down or its user up.

// `exec` runs a method in whichever tier has it.
pub(crate) use crate::api::call_host;
pub(crate) use crate::compiled::{call_compiled, has_machine_code, is_precompiled};
pub(crate) use crate::interp::interpret;
pub(crate) use crate::natives::find_native;

// `interp` offers a hot loop to the compiler, and calls compiled methods.
pub(crate) use crate::compiled::{
    OsrOutcome, at_hot_loop, call_threshold, code_to_profile, has_entry, try_call_from_frame,
};

// `stack` and `gc` leave it to each tier to read its own frames.
pub(crate) use crate::compiled::{Context, scan_segment, walk_segment};
pub(crate) use crate::interp::scan_frame;

// The overlay asks which services the host supplies, and how much memory the program takes.
pub(crate) use crate::api::has_host_library;
pub(crate) use crate::compiled::code_cache_bytes;

// A class's first instance may invalidate compiled code.
pub(crate) use crate::compiled::{admit_class, is_admitted};

// Compiled code and the class hierarchy must forget what is unloaded.
pub(crate) use crate::compiled::forget_unloaded;

// A thread that `threads` starts runs managed code, and reports what that throws.
pub(crate) use crate::exec::{enter_hook, report_unhandled};

// A debugger keeps methods in the interpreter, and stops threads there, at exceptions and at `Debugger.Break`.
#[cfg(compiled_code)]
pub(crate) use crate::debug::prepare_deoptimized;
pub(crate) use crate::debug::{
    at_break, at_operation, at_throw, is_debugger_attached, is_watched, is_watching, stops_at_throws,
};

// The types of the fields that `Vm`, `Thread` and `MethodState` hold for the modules above them.
pub(crate) use crate::api::{Embedding, Import};
pub(crate) use crate::compiled::{Jit, MethodTier, ThreadTier};
pub(crate) use crate::debug::{Debugger, Point};
pub(crate) use crate::exec::{ConstructorWaits, Hooks};
pub(crate) use crate::gc::{Exhaustion, Helper, Loaders};
pub(crate) use crate::interp::{FrameMap, Instruction, Threaded};
pub(crate) use crate::natives::Native;
pub(crate) use crate::stack::{FrameSpace, Link, StackExtent, TailCall};
pub(crate) use crate::threads::{Registry, ThreadSlot};
