//! Exceptions as errors, and errors as exceptions.

use super::lookup;
use crate::exec;
use crate::objects::{self, ObjectExt, Utf16};
use crate::state::Thread;
use crate::support::{Abrupt, DEFAULT_EXCEPTION, Error, ErrorKind, Origin, Outcome, Part, ToBits};
use crate::threads;
use cilica_heap::Object;
use cilica_interface::{ExceptionPart, hooks};
use cilica_types::{Fault, Known};

/// What the host is told. It may run managed code, so the thread is running.
#[inline(never)]
pub(super) fn error_for(thread: &Thread, abrupt: Abrupt) -> Error {
    let exception = match abrupt {
        Abrupt::Throw(exception) | Abrupt::Rethrow(exception) => exception,
        Abrupt::Error(error) => return Error::loading(error),
        Abrupt::Exit => return Error::ended(threads::end_program(thread.vm, 0)),
    };
    let mut error = Error::empty(ErrorKind::Exception).with(Part::ExceptionType, exception.class());
    for (part, asked) in [
        (Part::Message, ExceptionPart::Message),
        (Part::InnerExceptions, ExceptionPart::InnerExceptions),
        (Part::Trace, ExceptionPart::Trace),
    ] {
        let text: Option<Object> = match exec::call_hook(thread, hooks::DescribeException, (exception, asked)) {
            Ok(text) => text,
            Err(Abrupt::Exit) => return error_for(thread, Abrupt::Exit),
            // An override has thrown, or memory has run out.
            Err(_) => stored_message(thread, exception).filter(|_| matches!(part, Part::Message)),
        };
        // SAFETY: it is a string.
        error = error.with(part, &Utf16(text.map_or(&[], |text| unsafe { text.elements() })));
    }
    let serial = thread.escaped.get().1.wrapping_add(1);
    thread.escaped.set((Some(exception), serial));
    error.origin = Origin { object: exception.address(), serial };
    error
}

fn stored_message(thread: &Thread, exception: Object) -> Option<Object> {
    exception.reference(thread.vm.universe.known(Known::Exception).ok()?.find_field("_message").ok()?.offset().ok()?)
}

/// The exception that the error was made from, if it is still this thread's latest.
pub(super) fn exception_behind(thread: &Thread, error: &Error) -> Option<Object> {
    let (exception, serial) = thread.escaped.get();
    exception.filter(|exception| error.origin == Origin { object: exception.address(), serial })
}

/// What the guest sees of a host function's error.
#[cold]
pub(crate) fn abrupt_for(thread: &Thread, error: &Error) -> Abrupt {
    match exception_behind(thread, error) {
        _ if threads::has_ended(thread.vm) => Abrupt::Exit,
        Some(exception) => Abrupt::Rethrow(exception),
        None if error.kind() == ErrorKind::OutOfMemory => Fault::OutOfMemory.into(),
        None => new_exception(thread, error).map_or_else(|abrupt| abrupt, Abrupt::Throw),
    }
}

fn new_exception(thread: &Thread, error: &Error) -> Outcome<Object> {
    let (universe, class) = (thread.vm.universe, error.exception_type().unwrap_or(DEFAULT_EXCEPTION));
    let ty = lookup::find_type(universe, class)
        .map_err(|error| exec::fault_with(thread, error.fault(), format_args!("{}", error.for_type_name(class))))?;
    let Some(constructor) = ty.exception_constructor()? else {
        let cause = "it is no exception with a constructor from a message and an inner exception";
        let message = format_args!("The host cannot throw '{class}', as {cause}: {}", error.message());
        return Err(exec::fault_with(thread, Fault::MissingMethod, message));
    };
    let (message, exception) =
        (objects::new_string(thread, error.message())?, objects::new_object(thread, ty.class()?)?);
    // SAFETY: those are its parameters.
    unsafe { exec::invoke(thread, constructor, &[exception.to_bits(), message.to_bits(), 0], core::ptr::null_mut()) }?;
    Ok(exception)
}
