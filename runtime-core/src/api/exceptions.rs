//! Exceptions as errors, and errors as exceptions.

use super::{Error, ErrorKind, lookup};
use crate::exec::exceptions::{Abrupt, Outcome};
use crate::exec::hooks::Hook;
use crate::objects::{ObjectExt, Utf16};
use crate::state::thread::Thread;
use crate::support::arguments::{FromBits, ToBits};
use crate::support::error::{DEFAULT_EXCEPTION, Origin, Part};
use cilica_heap::Object;
use cilica_types::{Fault, Known};

impl Thread {
    /// What the host is told. It may run managed code, so the thread is running.
    #[inline(never)]
    pub(super) fn error_for(&self, abrupt: Abrupt) -> Error {
        let exception = match abrupt {
            Abrupt::Throw(exception) | Abrupt::Rethrow(exception) => exception,
            Abrupt::Error(error) => return Error::loading(error),
            Abrupt::Exit => return Error::ended(self.vm.end(0)),
        };
        let mut error = Error::empty(ErrorKind::Exception).with(Part::ExceptionType, exception.class());
        for part in [Part::Message, Part::InnerExceptions, Part::Trace] {
            let text = match self.call_hook(Hook::DescribeException, &[exception.to_bits(), part as u64]) {
                // SAFETY: the hook returns a reference.
                Ok(text) => unsafe { Option::<Object>::from_bits(text) },
                Err(Abrupt::Exit) => return self.error_for(Abrupt::Exit),
                // An override has thrown, or memory has run out.
                Err(_) => self.stored_message(exception).filter(|_| matches!(part, Part::Message)),
            };
            // SAFETY: it is a string.
            error = error.with(part, &Utf16(text.map_or(&[], |text| unsafe { text.elements() })));
        }
        let serial = self.escaped.get().1.wrapping_add(1);
        self.escaped.set((Some(exception), serial));
        error.origin = Origin { object: exception.address(), serial };
        error
    }

    fn stored_message(&self, exception: Object) -> Option<Object> {
        exception.reference(self.vm.universe.known(Known::Exception).ok()?.find_field("_message").ok()?.offset().ok()?)
    }

    /// The exception that the error was made from, if it is still this thread's latest.
    pub(super) fn exception_behind(&self, error: &Error) -> Option<Object> {
        let (exception, serial) = self.escaped.get();
        exception.filter(|exception| error.origin == Origin { object: exception.address(), serial })
    }

    /// What the guest sees of a host function's error.
    #[cold]
    pub(crate) fn abrupt_for(&self, error: &Error) -> Abrupt {
        match self.exception_behind(error) {
            _ if self.vm.has_ended() => Abrupt::Exit,
            Some(exception) => Abrupt::Rethrow(exception),
            None if error.kind() == ErrorKind::OutOfMemory => Fault::OutOfMemory.into(),
            None => self.new_exception(error).map_or_else(|abrupt| abrupt, Abrupt::Throw),
        }
    }

    fn new_exception(&self, error: &Error) -> Outcome<Object> {
        let (universe, class) = (self.vm.universe, error.exception_type().unwrap_or(DEFAULT_EXCEPTION));
        let ty = lookup::find_type(universe, class)
            .map_err(|error| self.fault_with(error.fault(), format_args!("{}", error.for_type_name(class))))?;
        let Some(constructor) = ty.exception_constructor()? else {
            let cause = "it is no exception with a constructor from a message and an inner exception";
            let message = format_args!("The host cannot throw '{class}', as {cause}: {}", error.message());
            return Err(self.fault_with(Fault::MissingMethod, message));
        };
        let (message, exception) = (self.new_string(error.message())?, self.new_object(ty.class()?)?);
        // SAFETY: those are its parameters.
        unsafe { self.invoke(constructor, &[exception.to_bits(), message.to_bits(), 0], core::ptr::null_mut()) }?;
        Ok(exception)
    }
}
