//! The reports of an exception that nothing handles, and of one that cannot be raised.

use super::trace::each_trace_entry;
use crate::objects::{ObjectExt, Utf16};
use crate::stack::{self, FrameName, Reach};
use crate::state::Thread;
use crate::support::{ABORT_STATUS, Abrupt, Unwind};
use crate::threads;
use cilica_types::{Fault, Known, LoadError};

pub(super) fn fail_to_raise(thread: &Thread, error: LoadError) -> Unwind {
    match error.fault() {
        Fault::OutOfMemory => thread.vm.report(format_args!("Out of memory.\n")),
        fault => {
            thread.vm.report(format_args!("Fatal error. The runtime could not raise {fault:?}Exception: {error}\n"))
        }
    }
    report_frames(thread);
    threads::exit(thread, ABORT_STATUS)
}

pub(crate) fn report_frames(thread: &Thread) {
    stack::each_frame(thread, Reach::WholeStack, |frame| {
        let name =
            FrameName { method: frame.code.method, il_offset: Some(frame.position().il_offset), parameter_names: true };
        thread.vm.report(format_args!("   at {name}\n"));
    });
}

/// For a failure outside the overlay's own handler. It runs no managed code, as that may be what failed.
pub(crate) fn report_unhandled(thread: &Thread, abrupt: Abrupt) {
    let vm = thread.vm;
    let mut next = match abrupt {
        Abrupt::Error(error) => {
            return vm.report(format_args!("Unhandled exception. {:?}Exception: {error}\n", error.fault()));
        }
        Abrupt::Throw(exception) | Abrupt::Rethrow(exception) => Some(exception),
        Abrupt::Exit => None,
    };
    let mut prefix = "Unhandled exception.";
    while let Some(exception) = next {
        let field =
            |name| exception.reference(vm.universe.known(Known::Exception).ok()?.find_field(name).ok()?.offset().ok()?);
        // SAFETY: the field holds a string.
        let message = Utf16(field("_message").map_or(&[], |text| unsafe { text.elements::<u16>() }));
        vm.report(format_args!("{prefix} {}: {message}\n", exception.class()));
        each_trace_entry(thread, exception, |method, il_offset| {
            let name = FrameName { method, il_offset: Some(il_offset), parameter_names: true };
            vm.report(format_args!("   at {name}\n"));
        });
        (next, prefix) = (field("_innerException"), " --->");
    }
}
