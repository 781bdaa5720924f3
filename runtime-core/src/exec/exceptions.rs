//! Raising an exception, and its first pass.
//!
//! The first pass walks the frames of every tier up to the nearest call from Rust, runs their filters and records the
//! trace. All that it leaves for the second pass is a count: how many catch clauses declined. Each tier then unwinds by
//! returning [`Unwind`] and entering handlers in turn, and the lowered code counts down (see [`cilica_lower::Handler`]).

use super::calls::invoke;
use super::casts::is_subclass;
use super::hooks::call_hook;
use super::trace::{Recorder, trace_offset};
use super::unhandled::fail_to_raise;
use crate::gc;
use crate::objects::{self, ObjectExt};
use crate::seam;
use crate::stack::{self, ManagedFrame, Reach};
use crate::state::Thread;
use crate::support::{Abrupt, Outcome, ToBits, Unwind};
use cilica_heap::Object;
use cilica_interface::hooks;
use cilica_lower::Clause;
use cilica_types::{Fault, Known, LoadError, Method};
use core::ops::ControlFlow;

/// Creating an exception may raise another, such as for want of memory, but not without end.
const MAX_NESTED_FAULTS: u32 = 3;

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
                Clause::Catch(ty) => is_subclass(self.thread, self.seen_by(frame).class(), ty).unwrap_or(false),
                Clause::Filter(filter) => self.run_filter(filter, frame)?,
            };
            if takes {
                return ControlFlow::Break(Unwind::Exception);
            }
            self.declined += 1;
        }
        ControlFlow::Continue(())
    }

    /// The whole pass, which stops for the debugger at the first frame that it cares about.
    #[cold]
    #[inline(never)]
    fn run_for_debugger(&mut self) -> ControlFlow<Unwind> {
        let mut has_stopped = false;
        stack::walk(self.thread, Reach::ToBoundary, |frame| {
            has_stopped = has_stopped || seam::at_throw(self.thread, self.exception, frame.code.method)?;
            self.visit(frame)
        })
    }

    fn seen_by(&self, frame: ManagedFrame) -> Object {
        self.wrapped.filter(|_| !frame.code.method.module.wraps_thrown_objects()).unwrap_or(self.exception)
    }

    fn run_filter(&mut self, filter: Method, frame: ManagedFrame) -> ControlFlow<Unwind, bool> {
        // A filter sees the trace as far as its own frame.
        self.trace.flush();
        let arguments = [frame.environment as u64, self.seen_by(frame).to_bits()];
        // SAFETY: those are a filter's parameters, and it returns an integer.
        match unsafe { invoke(self.thread, filter, &arguments, core::ptr::null_mut()) } {
            Err(Abrupt::Exit) => ControlFlow::Break(Unwind::Exit),
            verdict => ControlFlow::Continue(verdict.is_ok_and(|verdict| verdict as u32 == 1)),
        }
    }
}

/// Makes the exception if need be, and runs the first pass from the innermost frame.
#[cold]
#[inline(never)]
pub(crate) fn raise(thread: &Thread, mut abrupt: Abrupt) -> Unwind {
    let (exception, wrapped) = loop {
        match exception_for(thread, abrupt) {
            Ok(thrown) => break thrown,
            Err(Abrupt::Exit) => return Unwind::Exit,
            // An exception that there is no memory for gives way to the one that says so.
            Err(Abrupt::Error(error))
                if let Abrupt::Error(first) = abrupt
                    && (first.fault() == Fault::OutOfMemory || error.fault() != Fault::OutOfMemory) =>
            {
                return fail_to_raise(thread, error);
            }
            Err(other) => abrupt = other,
        }
    };
    // An exception from a subscriber is dropped.
    if thread.vm.hooks.reports_first_chances.load(core::sync::atomic::Ordering::Relaxed)
        && let Err(Abrupt::Exit) = call_hook::<_, ()>(thread, hooks::FirstChance, (exception,))
    {
        return Unwind::Exit;
    }
    let mut pass = FirstPass { thread, exception, wrapped, declined: 0, trace: Recorder::new(thread, exception) };
    let flow = if seam::stops_at_throws(thread.vm) {
        pass.run_for_debugger()
    } else {
        stack::walk(thread, Reach::ToBoundary, |frame| pass.visit(frame))
    };
    if flow == ControlFlow::Break(Unwind::Exit) {
        return Unwind::Exit;
    }
    // A frame's handlers may have been missed.
    if let Some(error) = thread.walk_failure.take() {
        return fail_to_raise(thread, error);
    }
    pass.trace.flush();
    resume_unwinding(thread, exception, pass.declined)
}

/// Goes on with the second pass.
#[inline]
pub(crate) fn resume_unwinding(thread: &Thread, exception: Object, declined: usize) -> Unwind {
    thread.header.exception.set(exception.address());
    thread.header.declined.set(declined);
    Unwind::Exception
}

/// The exception to throw, and the object that it wraps if IL threw something else.
fn exception_for(thread: &Thread, abrupt: Abrupt) -> Outcome<(Object, Option<Object>)> {
    let thrown = match abrupt {
        Abrupt::Exit => return Err(abrupt),
        Abrupt::Error(error) => return Ok((create_fault(thread, error)?, None)),
        Abrupt::Throw(thrown) | Abrupt::Rethrow(thrown) => thrown,
    };
    if thrown.class().display[1].is_none_or(|ty| !ty.is(Known::Exception)) {
        return Ok((call_hook(thread, hooks::WrapThrown, (thrown,))?, Some(thrown)));
    }
    if let Abrupt::Throw(_) = abrupt {
        objects::set_reference(thread, thrown, trace_offset(thread)?, None);
    }
    let ty = thrown.class().ty;
    if ty.is(Known::RuntimeWrappedException) {
        return Ok((thrown, thrown.reference(ty.find_field("_wrappedException")?.offset()?)));
    }
    Ok((thrown, None))
}

pub(crate) fn create_fault(thread: &Thread, error: LoadError) -> Outcome<Object> {
    if error.fault() != Fault::OutOfMemory {
        return construct_fault(thread, error);
    }
    let exception = gc::out_of_memory_exception(thread, || construct_fault(thread, error))?;
    // The shared one has been thrown before.
    objects::set_reference(thread, exception, trace_offset(thread)?, None);
    Ok(exception)
}

fn construct_fault(thread: &Thread, error: LoadError) -> Outcome<Object> {
    let nested = thread.faults_in_progress.get();
    if nested == MAX_NESTED_FAULTS {
        fail_to_raise(thread, error);
        return Err(Abrupt::Exit);
    }
    thread.faults_in_progress.set(nested + 1);
    let detail = match error {
        LoadError::Plain(_) => Ok(None),
        _ => objects::format_string(thread, format_args!("{error}")).map(Some),
    };
    let exception = detail.and_then(|detail| call_hook(thread, hooks::CreateFault, (error.fault(), detail)));
    thread.faults_in_progress.set(nested);
    exception
}

/// For a message that a program may cause again and again, and that therefore must not take permanent memory.
#[cold]
pub(crate) fn fault_with(thread: &Thread, fault: Fault, message: core::fmt::Arguments<'_>) -> Abrupt {
    let create = |text: Object| call_hook(thread, hooks::CreateFault, (fault, Some(text)));
    objects::format_string(thread, message).and_then(create).map_or_else(|abrupt| abrupt, Abrupt::Throw)
}
