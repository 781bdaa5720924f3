//! Checks of the public API. They run on the build machine, and on the emulated board in every mode.

mod calls;
mod costs;
mod host_functions;
mod interruption;
mod lifetime;
mod limits;
mod plug_ins;
mod rig;

pub use costs::costs;
pub use rig::Rig;

/// Gives the macro `$each` every check's name and function.
#[macro_export]
macro_rules! with_checks {
    ($each:ident) => {
        $each! {
            numbers, texts_and_buffers, objects, wrong_look_ups, exceptions,
            imports, import_errors, libraries, aliases, callbacks, blocking_import,
            pause_and_resume, interrupt_handler, termination,
            many_runtimes, two_runtimes, failing_allocations,
            limits, compile_memory, failed_look_ups,
            plug_ins, unloaded_plug_ins,
        }
    };
}

pub use {calls::*, host_functions::*, interruption::*, lifetime::*, limits::*, plug_ins::*};
