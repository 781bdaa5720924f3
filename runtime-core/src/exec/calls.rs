//! Calling a method, in whichever tier runs it.

use super::exceptions::raise;
use super::methods::{Body, MethodState, method_state_at_safepoint};
use super::questions::retry_with_answers;
use crate::seam::{self, Native};
use crate::stack::{self, Activation, SavedRegisters};
use crate::state::Thread;
use crate::support::{Abrupt, Arguments, Completion, Invocation, Outcome, Unwind};
use cilica_base::Mode;
use cilica_lower::{Code, Op};
use cilica_types::{Fault, Method};

/// Calls a method in whichever tier runs it. An exception's first pass sees the caller's frames.
#[inline]
pub(crate) fn call<'a>(thread: &'a Thread, mut invocation: Invocation<'a>) -> Result<u64, Unwind> {
    loop {
        let (state, code) = match call_unless_interpreted(thread, &invocation)? {
            Called::Returned(value) => return Ok(value),
            Called::Interpret(state, code) => (state, code),
        };
        match call_interpreted(thread, state, code, &invocation) {
            Completion::Return(value) => return Ok(value),
            Completion::Unwind(unwind) => return Err(unwind),
            Completion::TailCall => invocation = thread.tail_call.take(),
        }
    }
}

pub(crate) enum Called {
    Returned(u64),
    /// The call has been counted, and is the interpreter's to make.
    Interpret(&'static MethodState, &'static Code),
}

#[inline]
pub(crate) fn call_unless_interpreted(thread: &Thread, invocation: &Invocation<'_>) -> Result<Called, Unwind> {
    let method = invocation.method();
    if seam::is_precompiled(thread, method)? {
        return seam::call_compiled(thread, invocation).map(Called::Returned);
    }
    let state = method_state_at_safepoint(thread, method).map_err(|abrupt| raise(thread, abrupt))?;
    let returned = match state.body {
        Body::Code(_) if seam::has_machine_code(thread, method, state)? => seam::call_compiled(thread, invocation),
        Body::Code(code) => return Ok(Called::Interpret(state, code)),
        // SAFETY: the native is bound to this method, whose signature the arguments fit.
        Body::Native(native) => unsafe { call_native(thread, native, invocation.arguments()) },
        // SAFETY: the import is this method's.
        Body::Host(import) => unsafe { seam::call_host(thread, import, invocation) },
    };
    returned.map(Called::Returned)
}

/// `state` and `code` are those of the invocation's method.
#[inline]
pub(crate) fn call_interpreted(
    thread: &Thread,
    state: &MethodState,
    code: &'static Code,
    invocation: &Invocation<'_>,
) -> Completion {
    if !cfg!(feature = "interpreter") || thread.vm.options.mode == Mode::AotOnly {
        return Completion::Unwind(not_precompiled(thread, code));
    }
    seam::interpret(thread, state, code, invocation)
}

#[cold]
fn not_precompiled(thread: &Thread, code: &Code) -> Unwind {
    // A method that has no body, such as an abstract one, fails as it would in any mode.
    if let [Op::Fail(&error)] = *code.ops {
        return raise(thread, error.into());
    }
    let method = code.method;
    let message = format_args!(
        "'{method}' was not compiled ahead of time. Name it in `aot.roots` or `aot.record`, or use mode `aot`."
    );
    raise(thread, thread.vm.universe.error(Fault::PlatformNotSupported, message).into())
}

/// # Safety
/// `arguments` fit the native's declaration.
#[inline(never)]
unsafe fn call_native(thread: &Thread, native: &Native, arguments: Arguments<'_>) -> Result<u64, Unwind> {
    // SAFETY: as above.
    unsafe { call_native_inline(thread, native, arguments) }
}

/// # Safety
/// As for [`call_native`].
#[inline(always)]
pub(crate) unsafe fn call_native_inline(
    thread: &Thread,
    native: &Native,
    arguments: Arguments<'_>,
) -> Result<u64, Unwind> {
    // SAFETY: the arguments fit the declaration, and the record makes the thread's stack walkable.
    stack::with_activation(thread, Activation::Native, || unsafe { (native.call)(thread, arguments) })
        // SAFETY: as above.
        .or_else(|abrupt| unsafe { retry_native(thread, native, arguments, abrupt) })
}

/// A native that fails with a question has had no effect.
///
/// # Safety
/// As for [`call_native`].
#[cold]
#[inline(never)]
unsafe fn retry_native(
    thread: &Thread,
    native: &Native,
    arguments: Arguments<'_>,
    abrupt: Abrupt,
) -> Result<u64, Unwind> {
    // SAFETY: the arguments fit the declaration, and the record makes the thread's stack walkable.
    let mut attempt =
        || stack::with_activation(thread, Activation::Native, || unsafe { (native.call)(thread, arguments) });
    retry_with_answers(thread, abrupt, &mut attempt).map_err(|abrupt| raise(thread, abrupt))
}

/// Calls a method from Rust. No exception looks for a handler beyond this call.
///
/// # Safety
/// `arguments` fit the method's signature and, if it returns a struct, `result` has room for that.
#[inline(never)]
pub(crate) unsafe fn invoke(thread: &Thread, method: Method, arguments: &[u64], result: *mut u8) -> Outcome<u64> {
    let registers = SavedRegisters::capture();
    // SAFETY: the arguments fit, and the captured registers cover the references of the calling Rust code.
    unsafe { invoke_across(thread, Activation::Boundary(&registers), method, arguments, result) }
}

/// # Safety
/// As for [`invoke`], and `boundary` covers the references of the calling Rust code.
#[inline(always)]
pub(crate) unsafe fn invoke_across(
    thread: &Thread,
    boundary: Activation,
    method: Method,
    arguments: &[u64],
    result: *mut u8,
) -> Outcome<u64> {
    // SAFETY: the arguments and `result` fit the signature, and outlast the call.
    let invocation = unsafe { Invocation::new(method, Arguments::in_order(arguments), result) };
    stack::with_activation(thread, boundary, || call(thread, invocation)).map_err(|unwind| escaping(thread, unwind))
}

/// Ends a second pass that has reached a call from Rust.
pub(crate) fn escaping(thread: &Thread, unwind: Unwind) -> Abrupt {
    match (unwind, thread.take_exception()) {
        (Unwind::Exception, Some(exception)) => Abrupt::Rethrow(exception),
        _ => Abrupt::Exit,
    }
}
