//! What runs when a method is called.

use crate::api::host_functions::Import;
use crate::compiled::MethodTier;
use crate::exec::exceptions::Unwind;
use crate::interp::{self, Completion};
use crate::natives::{self, Native};
use crate::stack::Activation;
use crate::state::thread::Thread;
use crate::state::vm::Vm;
use crate::support::arguments::Arguments;
use cilica_base::{Mode, OnceRef};
use cilica_lower::{Code, Count};
use cilica_types::{Fault, Loaded, Method};
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

#[derive(Clone, Copy)]
pub(crate) enum Body {
    Code(&'static Code),
    Native(&'static Native),
    Host(&'static Import),
}

/// What the runtime adds to a method once it is called or compiled.
pub(crate) struct MethodState {
    pub body: Body,
    /// Calls that found no machine code.
    #[cfg_attr(not(compiled_code), expect(dead_code))]
    pub calls: Count,
    pub was_interpreted: AtomicBool,
    #[cfg_attr(not(compiled_code), expect(dead_code))]
    pub tier: MethodTier,
    /// Worked out when a collection first finds the method interpreted.
    pub frame_map: OnceRef<interp::FrameMap>,
}

impl MethodState {
    #[inline]
    pub fn of(method: Method) -> Option<&'static Self> {
        // SAFETY: only `prepare` sets the pointer, to permanent memory.
        unsafe { method.state.load(Acquire).cast::<Self>().as_ref() }
    }
}

impl Vm {
    /// Lowers or binds the method if that has not been done.
    #[inline]
    pub(crate) fn method_state(&self, method: Method) -> Loaded<&'static MethodState> {
        MethodState::of(method).map_or_else(|| self.prepare(method), Ok)
    }

    #[inline(never)]
    fn prepare(&self, method: Method) -> Loaded<&'static MethodState> {
        let body = if cilica_lower::is_native(method) {
            let count = method.signature()?.parameters.len();
            let missing = || {
                self.universe.error(Fault::EntryPointNotFound, format_args!("The runtime has no native '{method}'."))
            };
            let native = natives::find(method.name, count).ok_or_else(missing)?;
            native.leaf.inspect(|leaf| method.entry.store(leaf.0 as usize, Release));
            Body::Native(native)
        } else if cilica_lower::is_import(method) {
            Body::Host(self.memory.alloc(Import::default())?)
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
        let state = self.memory.alloc(MethodState {
            body,
            calls: Count::default(),
            was_interpreted: AtomicBool::new(false),
            tier: MethodTier::default(),
            frame_map: OnceRef::new(),
        })?;
        // A thread that loses a race goes on with the winner's.
        let _ =
            method.state.compare_exchange(core::ptr::null_mut(), core::ptr::from_mut(state).cast(), AcqRel, Acquire);
        self.method_state(method)
    }
}

impl Thread {
    /// As [`Vm::method_state`], at a safepoint, where garbage can give way to a method that needs the memory.
    #[inline]
    pub(crate) fn method_state(&self, method: Method) -> Loaded<&'static MethodState> {
        MethodState::of(method).map_or_else(
            || {
                self.restore_margin();
                self.vm.prepare(method)
            },
            Ok,
        )
    }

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
            if self.is_precompiled(method)? {
                // SAFETY: the caller's promise.
                return unsafe { self.call_compiled(method, arguments, result) };
            }
            let state = self.method_state(method).map_err(|error| self.raise(error.into()))?;
            let code = match state.body {
                Body::Code(code) => code,
                // SAFETY: the caller's promise.
                Body::Native(native) => return unsafe { self.call_native(native, arguments) },
                // SAFETY: the caller's promise.
                Body::Host(import) => return unsafe { self.call_host(method, import, arguments, result) },
            };
            if self.has_machine_code(method, state)? {
                // SAFETY: the caller's promise.
                return unsafe { self.call_compiled(method, arguments, result) };
            }
            // SAFETY: the caller's promise, which lowering has checked for a tail call.
            match unsafe { self.interpret(state, code, arguments, result) } {
                Completion::Return(value) => return Ok(value),
                Completion::Unwind(unwind) => return Err(unwind),
                Completion::TailCall => (method, arguments) = self.tail_call.take(),
            }
        }
    }

    /// # Safety
    /// As for [`Thread::call`].
    #[inline]
    pub(crate) unsafe fn interpret(
        &self,
        state: &MethodState,
        code: &'static Code,
        arguments: Arguments<'_>,
        result: *mut u8,
    ) -> Completion {
        if !cfg!(feature = "interpreter") || self.vm.options.mode == Mode::AotOnly {
            return Completion::Unwind(self.not_precompiled(code.method));
        }
        if !state.was_interpreted.load(Relaxed) && !state.was_interpreted.swap(true, Relaxed) {
            self.vm.counters.interp_methods.increment();
        }
        // SAFETY: the caller's promise.
        unsafe { interp::interpret(self, code, arguments, result) }
    }

    #[cold]
    fn not_precompiled(&self, method: Method) -> Unwind {
        let message =
            format_args!("'{method}' was not compiled ahead of time. Name it in `aot.roots`, or use mode `aot`.");
        self.raise(self.vm.universe.error(Fault::PlatformNotSupported, message).into())
    }

    /// # Safety
    /// `arguments` fit the native's declaration.
    #[inline(never)]
    pub(crate) unsafe fn call_native(&self, native: &Native, arguments: Arguments<'_>) -> Result<u64, Unwind> {
        // SAFETY: the caller's promise.
        self.with_activation(Activation::Native, || unsafe { (native.call)(self, arguments) })
            .map_err(|abrupt| self.raise(abrupt))
    }
}
