//! Raising an exception, and its first pass.
//!
//! The first pass walks the frames of every tier up to the nearest call from Rust, runs their filters and records the
//! trace. All that it leaves for the second pass is a count: how many catch clauses declined. Each tier then unwinds by
//! returning [`Unwind`] and entering handlers in turn, and the lowered code counts down (see [`cilica_lower::Handler`]).

use crate::arguments::{FromBits, ToBits};
use crate::hooks::Hook;
use crate::objects::{ObjectExt, Utf16, publish};
use crate::stack::{FrameName, ManagedFrame, Reach};
use crate::thread::Thread;
use crate::vm::ABORT_STATUS;
use cilica_base::OutOfMemory;
use cilica_heap::Object;
use cilica_lower::Clause;
use cilica_types::{Fault, Known, LoadError, Method};
use core::ops::{ControlFlow, Range};

/// Creating an exception may raise another, such as for want of memory, but not without end.
const MAX_NESTED_FAULTS: u32 = 3;
/// The frames that the first pass remembers, so that a short trace needs no second walk.
const REMEMBERED_FRAMES: usize = 16;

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

/// A method and an IL offset, as a trace holds them.
type TraceEntry = [usize; 2];

fn trace_entry(frame: ManagedFrame) -> TraceEntry {
    [frame.code.method.to_bits() as usize, frame.position().il_offset as usize]
}

struct FirstPass<'t> {
    thread: &'t Thread,
    exception: Object,
    /// What IL threw, if that was no exception.
    wrapped: Option<Object>,
    declined: usize,
    /// The depths of the frames that were walked and are not in the trace yet.
    pending: Range<usize>,
    remembered: [TraceEntry; REMEMBERED_FRAMES],
}

impl FirstPass<'_> {
    /// Breaks if the frame takes the exception, or with `Exit` if a filter ended the program.
    fn visit(&mut self, frame: ManagedFrame) -> ControlFlow<Unwind> {
        if let Some(entry) = self.remembered.get_mut(self.pending.end) {
            *entry = trace_entry(frame);
        }
        self.pending.end += 1;
        let mut next = frame.position().handler;
        while let Some(id) = next {
            let handler = frame.code.handlers[id.0 as usize];
            next = handler.next;
            let takes = match handler.clause {
                Clause::Cleanup => continue,
                Clause::Catch(ty) => self.thread.is_instance(self.seen_by(frame).class(), ty).unwrap_or(false),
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
        self.record_trace();
        let arguments = [frame.environment as u64, self.seen_by(frame).to_bits()];
        // SAFETY: those are a filter's parameters, and it returns an integer.
        match unsafe { self.thread.invoke(filter, &arguments, core::ptr::null_mut()) } {
            Err(Abrupt::Exit) => ControlFlow::Break(Unwind::Exit),
            verdict => ControlFlow::Continue(verdict.is_ok_and(|verdict| verdict as u32 == 1)),
        }
    }

    /// Without the memory for it, the exception goes on with the trace that it has.
    fn record_trace(&mut self) {
        let _ = self.try_record_trace();
        self.pending.start = self.pending.end;
    }

    fn try_record_trace(&self) -> Outcome<()> {
        let (thread, mut pending) = (self.thread, self.pending.clone());
        let offset = thread.trace_offset()?;
        let old = self.exception.reference(offset);
        // SAFETY: the field holds only traces, which never change.
        let old: &[TraceEntry] = old.map_or(&[], |old| unsafe { old.elements::<usize>() }.as_chunks().0);
        // `throw;` is in the frame that caught the exception, which the trace already ends with.
        pending.start +=
            usize::from(pending.start == 0 && old.last().is_some_and(|last| last[0] == self.remembered[0][0]));
        if pending.is_empty() {
            return Ok(());
        }
        let trace = thread.new_trace(old.len() + pending.len())?;
        // SAFETY: the array is new, and of native integers.
        let (kept, added) = unsafe { trace.elements::<usize>() }.as_chunks_mut().0.split_at_mut(old.len());
        kept.copy_from_slice(old);
        match self.remembered.get(pending.clone()) {
            Some(entries) => added.copy_from_slice(entries),
            None => thread.fill_trace(pending.start, added),
        }
        thread.set_reference(self.exception, offset, Some(trace));
        Ok(())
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
                Err(Abrupt::Error(error)) if matches!(abrupt, Abrupt::Error(_)) => return self.fail_to_raise(error),
                Err(other) => abrupt = other,
            }
        };
        // An exception from a subscriber is dropped.
        if self.vm.hooks.reports_first_chances.load(core::sync::atomic::Ordering::Relaxed)
            && let Err(Abrupt::Exit) = self.call_hook(Hook::FirstChance, &[exception.to_bits()])
        {
            return Unwind::Exit;
        }
        let remembered = [[0; 2]; REMEMBERED_FRAMES];
        let mut pass = FirstPass { thread: self, exception, wrapped, declined: 0, pending: 0..0, remembered };
        if self.walk(Reach::ToBoundary, |frame| pass.visit(frame)) == ControlFlow::Break(Unwind::Exit) {
            return Unwind::Exit;
        }
        // A frame's handlers may have been missed.
        if let Some(error) = self.walk_failure.take() {
            return self.fail_to_raise(error);
        }
        pass.record_trace();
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

    fn trace_offset(&self) -> Outcome<u32> {
        let find = || Ok(self.vm.universe.known(Known::Exception)?.find_field("_stackTrace")?.offset()? as usize);
        Ok(publish(&self.vm.hooks.trace_offset, find)? as u32)
    }

    fn new_trace(&self, frames: usize) -> Outcome<Object> {
        self.new_array(self.vm.universe.known(Known::IntPtr)?.vector()?.class()?, 2 * frames as i64)
    }

    fn fill_trace(&self, skipped: usize, entries: &mut [TraceEntry]) {
        let (mut skipped, mut entries) = (0..skipped, entries.iter_mut());
        let _ = self.walk(Reach::WholeStack, |frame| {
            if skipped.next().is_none() {
                let Some(entry) = entries.next() else { return ControlFlow::Break(()) };
                *entry = trace_entry(frame);
            }
            ControlFlow::Continue(())
        });
    }

    /// The whole stack, in the form of an exception's trace.
    pub(crate) fn current_trace(&self) -> Outcome<Object> {
        let mut depth = 0;
        self.each_frame(Reach::WholeStack, |_| depth += 1);
        let trace = self.new_trace(depth)?;
        // SAFETY: the array is new, and of native integers.
        self.fill_trace(0, unsafe { trace.elements::<usize>() }.as_chunks_mut().0);
        Ok(trace)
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
            // SAFETY: the field holds a trace.
            let trace = field("_stackTrace").map_or(&[][..], |trace| unsafe { trace.elements::<usize>() });
            for &[method, offset] in trace.as_chunks().0 {
                // SAFETY: a trace's methods are descriptors or null.
                if let Some(method) = unsafe { Option::<Method>::from_bits(method as u64) } {
                    vm.report(format_args!(
                        "   at {}\n",
                        FrameName { method, il_offset: Some(offset as u32), parameter_names: true }
                    ));
                }
            }
            (next, prefix) = (field("_innerException"), " --->");
        }
    }
}
