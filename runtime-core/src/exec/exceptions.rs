//! Raising an exception, and its first pass.
//!
//! The first pass walks the frames of every tier up to the nearest call from Rust, runs their filters and records the
//! trace. All that it leaves for the second pass is a count: how many catch clauses declined. Each tier then unwinds by
//! returning [`Unwind`] and entering handlers in turn, and the lowered code counts down (see [`cilica_lower::Handler`]).

use super::trace::Recorder;
use crate::exec::hooks::Hook;
use crate::objects::{ObjectExt, Utf16};
use crate::stack::{FrameName, ManagedFrame, Reach};
use crate::state::thread::Thread;
use crate::state::vm::ABORT_STATUS;
use crate::support::arguments::{FromBits, ToBits};
use cilica_base::OutOfMemory;
use cilica_heap::Object;
use cilica_lower::Clause;
use cilica_types::{Fault, Known, LoadError, Method};
use core::ops::ControlFlow;

/// Creating an exception may raise another, such as for want of memory, but not without end.
const MAX_NESTED_FAULTS: u32 = 3;

/// Why Rust code stopped short. No handler has been looked for yet.
#[derive(Clone, Copy)]
pub(crate) enum Abrupt {
    Error(LoadError),
    /// Starts a new trace.
    Throw(Object),
    /// Adds to the trace.
    Rethrow(Object),
    /// The program is ending.
    Exit,
}

pub(crate) type Outcome<T> = Result<T, Abrupt>;

/// The second pass is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unwind {
    /// The thread's header holds the exception and the count.
    Exception,
    /// No handler runs.
    Exit,
}

impl From<LoadError> for Abrupt {
    fn from(error: LoadError) -> Self {
        Self::Error(error)
    }
}

impl From<Fault> for Abrupt {
    fn from(fault: Fault) -> Self {
        Self::Error(LoadError::Plain(fault))
    }
}

impl From<OutOfMemory> for Abrupt {
    fn from(_: OutOfMemory) -> Self {
        Fault::OutOfMemory.into()
    }
}

impl From<cilica_metadata::Error> for Abrupt {
    fn from(error: cilica_metadata::Error) -> Self {
        Self::Error(error.into())
    }
}

struct FirstPass<'t> {
    thread: &'t Thread,
    exception: Object,
    /// What IL threw, if that was no exception.
    wrapped: Option<Object>,
    declined: usize,
    trace: Recorder<'t>,
}

impl FirstPass<'_> {
    /// Breaks if the frame takes the exception, or with `Exit` if a filter ended the program.
    fn visit(&mut self, frame: ManagedFrame) -> ControlFlow<Unwind> {
        self.trace.add(frame);
        let mut next = frame.position().handler;
        while let Some(id) = next {
            let handler = frame.code.handlers[id.0 as usize];
            next = handler.next;
            let takes = match handler.clause {
                Clause::Cleanup => continue,
                Clause::Catch(ty) => self.thread.is_subclass(self.seen_by(frame).class(), ty).unwrap_or(false),
                Clause::Filter(filter) => self.run_filter(filter, frame)?,
            };
            if takes {
                return ControlFlow::Break(Unwind::Exception);
            }
            self.declined += 1;
        }
        ControlFlow::Continue(())
    }

    fn seen_by(&self, frame: ManagedFrame) -> Object {
        self.wrapped.filter(|_| !frame.code.method.module.wraps_thrown_objects()).unwrap_or(self.exception)
    }

    fn run_filter(&mut self, filter: Method, frame: ManagedFrame) -> ControlFlow<Unwind, bool> {
        // A filter sees the trace as far as its own frame.
        self.trace.flush();
        let arguments = [frame.environment as u64, self.seen_by(frame).to_bits()];
        // SAFETY: those are a filter's parameters, and it returns an integer.
        match unsafe { self.thread.invoke(filter, &arguments, core::ptr::null_mut()) } {
            Err(Abrupt::Exit) => ControlFlow::Break(Unwind::Exit),
            verdict => ControlFlow::Continue(verdict.is_ok_and(|verdict| verdict as u32 == 1)),
        }
    }
}

impl Thread {
    /// Makes the exception if need be, and runs the first pass from the innermost frame.
    #[cold]
    #[inline(never)]
    pub(crate) fn raise(&self, mut abrupt: Abrupt) -> Unwind {
        let (exception, wrapped) = loop {
            match self.exception_for(abrupt) {
                Ok(thrown) => break thrown,
                Err(Abrupt::Exit) => return Unwind::Exit,
                // An exception that there is no memory for gives way to the one that says so.
                Err(Abrupt::Error(error))
                    if let Abrupt::Error(first) = abrupt
                        && (first.fault() == Fault::OutOfMemory || error.fault() != Fault::OutOfMemory) =>
                {
                    return self.fail_to_raise(error);
                }
                Err(other) => abrupt = other,
            }
        };
        // An exception from a subscriber is dropped.
        if self.vm.hooks.reports_first_chances.load(core::sync::atomic::Ordering::Relaxed)
            && let Err(Abrupt::Exit) = self.call_hook(Hook::FirstChance, &[exception.to_bits()])
        {
            return Unwind::Exit;
        }
        let mut pass =
            FirstPass { thread: self, exception, wrapped, declined: 0, trace: Recorder::new(self, exception) };
        if self.walk(Reach::ToBoundary, |frame| pass.visit(frame)) == ControlFlow::Break(Unwind::Exit) {
            return Unwind::Exit;
        }
        // A frame's handlers may have been missed.
        if let Some(error) = self.walk_failure.take() {
            return self.fail_to_raise(error);
        }
        pass.trace.flush();
        self.resume(exception, pass.declined)
    }

    /// Goes on with the second pass.
    #[inline]
    pub(crate) fn resume(&self, exception: Object, declined: usize) -> Unwind {
        self.header.exception.set(exception.address());
        self.header.declined.set(declined);
        Unwind::Exception
    }

    pub(crate) fn take_exception(&self) -> Option<Object> {
        // SAFETY: the header holds null or an exception, and is a root.
        unsafe { Object::from_address(self.header.exception.take()) }
    }

    /// Ends the program with this status, unless it has ended already.
    pub(crate) fn exit(&self, status: i32) -> Unwind {
        self.vm.end(status);
        Unwind::Exit
    }

    /// The exception to throw, and the object that it wraps if IL threw something else.
    fn exception_for(&self, abrupt: Abrupt) -> Outcome<(Object, Option<Object>)> {
        let thrown = match abrupt {
            Abrupt::Exit => return Err(abrupt),
            Abrupt::Error(error) => return Ok((self.create_fault(error)?, None)),
            Abrupt::Throw(thrown) | Abrupt::Rethrow(thrown) => thrown,
        };
        if thrown.class().display[1].is_none_or(|ty| !ty.is(Known::Exception)) {
            return Ok((self.object_from_hook(Hook::WrapThrown, &[thrown.to_bits()])?, Some(thrown)));
        }
        if let Abrupt::Throw(_) = abrupt {
            self.set_reference(thrown, self.trace_offset()?, None);
        }
        let ty = thrown.class().ty;
        if ty.is(Known::RuntimeWrappedException) {
            return Ok((thrown, thrown.reference(ty.find_field("_wrappedException")?.offset()?)));
        }
        Ok((thrown, None))
    }

    pub(crate) fn create_fault(&self, error: LoadError) -> Outcome<Object> {
        if error.fault() != Fault::OutOfMemory {
            return self.construct_fault(error);
        }
        let exception = self.out_of_memory_exception(|| self.construct_fault(error))?;
        // The shared one has been thrown before.
        self.set_reference(exception, self.trace_offset()?, None);
        Ok(exception)
    }

    fn construct_fault(&self, error: LoadError) -> Outcome<Object> {
        let nested = self.faults_in_progress.get();
        if nested == MAX_NESTED_FAULTS {
            self.fail_to_raise(error);
            return Err(Abrupt::Exit);
        }
        self.faults_in_progress.set(nested + 1);
        let detail = match error {
            LoadError::Plain(_) => Ok(None),
            _ => self.format_string(format_args!("{error}")).map(Some),
        };
        let exception = detail
            .and_then(|detail| self.object_from_hook(Hook::CreateFault, &[error.fault() as u64, detail.to_bits()]));
        self.faults_in_progress.set(nested);
        exception
    }

    /// For a message that a program may cause again and again, and that therefore must not take permanent memory.
    #[cold]
    pub(crate) fn fault_with(&self, fault: Fault, message: core::fmt::Arguments<'_>) -> Abrupt {
        let create = |text: Object| self.object_from_hook(Hook::CreateFault, &[fault as u64, text.to_bits()]);
        self.format_string(message).and_then(create).map_or_else(|abrupt| abrupt, Abrupt::Throw)
    }

    pub(crate) fn object_from_hook(&self, hook: Hook, arguments: &[u64]) -> Outcome<Object> {
        // SAFETY: this is used only for the hooks that return a reference.
        let result = unsafe { Option::<Object>::from_bits(self.call_hook(hook, arguments)?) };
        Ok(result.ok_or(Fault::NullReference)?)
    }

    fn fail_to_raise(&self, error: LoadError) -> Unwind {
        match error.fault() {
            Fault::OutOfMemory => self.vm.report(format_args!("Out of memory.\n")),
            fault => {
                self.vm.report(format_args!("Fatal error. The runtime could not raise {fault:?}Exception: {error}\n"))
            }
        }
        self.report_frames();
        self.exit(ABORT_STATUS)
    }

    pub(crate) fn report_frames(&self) {
        self.each_frame(Reach::WholeStack, |frame| {
            let name = FrameName {
                method: frame.code.method,
                il_offset: Some(frame.position().il_offset),
                parameter_names: true,
            };
            self.vm.report(format_args!("   at {name}\n"));
        });
    }

    /// For a failure outside the overlay's own handler. It runs no managed code, as that may be what failed.
    pub(crate) fn report_unhandled(&self, abrupt: Abrupt) {
        let vm = self.vm;
        let mut next = match abrupt {
            Abrupt::Error(error) => {
                return vm.report(format_args!("Unhandled exception. {:?}Exception: {error}\n", error.fault()));
            }
            Abrupt::Throw(exception) | Abrupt::Rethrow(exception) => Some(exception),
            Abrupt::Exit => None,
        };
        let mut prefix = "Unhandled exception.";
        while let Some(exception) = next {
            let field = |name| {
                exception.reference(vm.universe.known(Known::Exception).ok()?.find_field(name).ok()?.offset().ok()?)
            };
            // SAFETY: the field holds a string.
            let message = Utf16(field("_message").map_or(&[], |text| unsafe { text.elements::<u16>() }));
            vm.report(format_args!("{prefix} {}: {message}\n", exception.class()));
            self.each_trace_entry(exception, |method, il_offset| {
                let name = FrameName { method, il_offset: Some(il_offset), parameter_names: true };
                vm.report(format_args!("   at {name}\n"));
            });
            (next, prefix) = (field("_innerException"), " --->");
        }
    }
}
