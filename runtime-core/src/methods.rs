//! What runs when a method is called.

use crate::arguments::Arguments;
use crate::exceptions::Unwind;
use crate::interp::{self, Completion};
use crate::natives::{self, Native};
use crate::stack::Activation;
use crate::thread::Thread;
use crate::vm::Vm;
use cilica_base::OnceRef;
use cilica_lower::{Code, Count, Liveness};
use cilica_types::{Fault, Loaded, Method};
use core::sync::atomic::Ordering::{AcqRel, Acquire};

#[derive(Clone, Copy)]
pub(crate) enum Body {
    Code(&'static Code),
    Native(&'static Native),
}

/// What the runtime adds to a method once it is called or compiled.
pub(crate) struct MethodState {
    pub body: Body,
    /// Entries in the interpreter.
    pub calls: Count,
    /// Worked out when a collection first finds the method interpreted.
    pub liveness: OnceRef<Liveness<'static>>,
}

impl Vm {
    /// Lowers or binds the method if that has not been done.
    #[inline]
    pub(crate) fn method_state(&self, method: Method) -> Loaded<&'static MethodState> {
        // SAFETY: only `prepare` sets the pointer, to permanent memory.
        match unsafe { method.state.load(Acquire).cast::<MethodState>().as_ref() } {
            Some(state) => Ok(state),
            None => self.prepare(method),
        }
    }

    #[inline(never)]
    fn prepare(&self, method: Method) -> Loaded<&'static MethodState> {
        let body = if cilica_lower::is_native(method) {
            let count = method.signature()?.parameters.len();
            let missing = || {
                self.universe.error(Fault::EntryPointNotFound, format_args!("The runtime has no native '{method}'."))
            };
            Body::Native(natives::find(method.name, count).ok_or_else(missing)?)
        } else {
            let code = cilica_lower::lower(method)?;
            self.counters.lower_methods.increment();
            log!(trace, "lowered {}", method);
            if let Some(filter) = &self.options.lower_dump
                && filter.matches(self.memory.scratch().format(format_args!("{}", method.owner))?, method.name)
            {
                self.report(format_args!("{code}"));
            }
            Body::Code(code)
        };
        let state = self.memory.alloc(MethodState { body, calls: Count::default(), liveness: OnceRef::new() })?;
        // A thread that loses a race goes on with the winner's.
        let _ =
            method.state.compare_exchange(core::ptr::null_mut(), core::ptr::from_mut(state).cast(), AcqRel, Acquire);
        self.method_state(method)
    }
}

impl Thread {
    /// Calls a method in whichever tier runs it. An exception's first pass sees the caller's frames.
    ///
    /// # Safety
    /// `arguments` fit the method's signature and, if it returns a struct, `result` has room for that.
    #[inline]
    pub(crate) unsafe fn call(
        &self,
        mut method: Method,
        mut arguments: Arguments<'_>,
        result: *mut u8,
    ) -> Result<u64, Unwind> {
        loop {
            let state = self.vm.method_state(method).map_err(|error| self.raise(error.into()))?;
            let code = match state.body {
                Body::Code(code) => code,
                // SAFETY: the caller's promise.
                Body::Native(native) => return unsafe { self.call_native(native, arguments) },
            };
            if state.calls.bump() == 1 {
                self.vm.counters.interp_methods.increment();
            }
            // SAFETY: the caller's promise, which lowering has checked for a tail call.
            match unsafe { interp::interpret(self, code, arguments, result) } {
                Completion::Return(value) => return Ok(value),
                Completion::Unwind(unwind) => return Err(unwind),
                Completion::TailCall => (method, arguments) = self.tail_call.take(),
            }
        }
    }

    /// # Safety
    /// `arguments` fit the native's declaration.
    #[inline(never)]
    unsafe fn call_native(&self, native: &Native, arguments: Arguments<'_>) -> Result<u64, Unwind> {
        // SAFETY: the caller's promise.
        self.with_activation(Activation::Native, || unsafe { (native.call)(self, arguments) })
            .map_err(|abrupt| self.raise(abrupt))
    }
}
