//! Calls between compiled code and the rest.

use super::stubs::{self, Ending};
use crate::compiled::code::precompiled::is_precompiled;
use crate::compiled::frames::context::{
    CallRegisters, Context, DESCRIPTOR, LR, RESULT_BUFFER, SmallStruct, ValueRegisters,
};
use crate::compiled::tiering::policy::{has_machine_code, keep_stress_armed};
use crate::exec::{self, Body};
use crate::natives::Native;
use crate::stack::{self, stack_pointer};
use crate::state::Thread;
use crate::support::{Arguments, Completion, FromBits, ToBits, Unwind, copy_plain};
use crate::{interp, seam};
use cilica_lower::abi::{self, Assigner, Location};
use cilica_types::{Method, Signature, Storage};
use core::sync::atomic::Ordering::Acquire;

/// Where compiled code goes on, or that the second pass does, from the frame that the context describes.
pub(crate) type Next = Result<usize, Unwind>;

pub(crate) fn result_storage(signature: &Signature) -> Option<Storage> {
    signature.result.map(|result| result.storage)
}

/// Whether the callee writes the result to the address in x8.
pub(crate) fn returns_in_buffer(signature: &Signature) -> bool {
    result_storage(signature).is_some_and(|storage| abi::result_location(storage).is_none())
}

/// Puts a call's arguments in registers, and returns the address and size of those that go on the stack.
///
/// # Safety
/// `arguments` fit the signature.
#[inline]
unsafe fn marshal(
    thread: &Thread,
    signature: &Signature,
    arguments: Arguments<'_>,
    registers: &mut impl ValueRegisters,
) -> Result<(*mut u8, usize), Unwind> {
    let (mut assigner, mut stack) = (Assigner::default(), core::ptr::null_mut::<u8>());
    for (index, parameter) in signature.parameters.iter().enumerate() {
        // SAFETY: the call has an argument for each parameter.
        let value = unsafe { arguments.get(index) };
        let location = assigner.next(parameter.storage);
        let Location::Stack { offset } = location else {
            // SAFETY: the value has its parameter's storage.
            unsafe { registers.put(location, parameter.storage, value) };
            continue;
        };
        if stack.is_null() {
            let size = abi::stack_bytes(signature) as usize;
            if !stack::has_stack_down_to(thread, stack_pointer().saturating_sub(size)) {
                return Err(exec::stack_overflow(thread));
            }
            stack = thread.tier.stack_arguments.reserve(size).map_err(|error| exec::raise(thread, error.into()))?;
        }
        // SAFETY: the block has room for every stack argument.
        unsafe {
            match parameter.storage {
                Storage::Scalar(_) => stack.add(offset as usize).cast::<u64>().write(value),
                Storage::Struct(layout) => copy_plain(stack.add(offset as usize) as u64, value, layout.size),
            }
        }
    }
    Ok((stack, assigner.stack_bytes() as usize))
}

/// # Safety
/// As for `exec::call`.
#[inline(never)]
pub(crate) unsafe fn call_compiled(
    thread: &Thread,
    method: Method,
    arguments: Arguments<'_>,
    result: *mut u8,
) -> Result<u64, Unwind> {
    let signature = method.signature().map_err(|error| exec::raise(thread, error.into()))?;
    let mut registers = CallRegisters::default();
    (registers.x[RESULT_BUFFER], registers.x[DESCRIPTOR]) = (result as u64, method.to_bits());
    keep_stress_armed(thread);
    // SAFETY: the arguments fit the signature. Nothing polls between reading the entry and going there, so it is not
    // stale.
    unsafe {
        let (stack, size) = marshal(thread, signature, arguments, &mut registers)?;
        match stubs::call(thread, method.entry.load(Acquire), &mut registers, stack, size) {
            Ending::Returned => Ok(registers.take_result(result_storage(signature), result)),
            Ending::Exit => Err(Unwind::Exit),
            _ => Err(Unwind::Exception),
        }
    }
}

/// Runs the method that compiled code has called and found without machine code.
///
/// # Safety
/// The context is that of such a call, and the thread's innermost.
pub(crate) unsafe fn enter_method(thread: &Thread, context: *mut Context) -> Next {
    // SAFETY: the context's registers hold the method's descriptor and arguments. It is borrowed only briefly, as an
    // invalidation may patch it at any poll.
    unsafe {
        let method = Method::from_bits((*context).x[DESCRIPTOR]);
        if is_precompiled(thread, method)? {
            return Ok(method.entry.load(Acquire));
        }
        let state =
            exec::method_state_at_safepoint(thread, method).map_err(|error| exec::raise(thread, error.into()))?;
        if let Body::Native(native @ Native { leaf: None, .. }) = state.body {
            // Its arguments and result are all in general registers.
            let arguments = Arguments::from_registers((&raw const (*context).x).cast(), &[]);
            (*context).x[0] = exec::call_native(thread, native, arguments)?;
            return Ok((*context).x[LR] as usize);
        }
        if matches!(state.body, Body::Code(_)) && has_machine_code(thread, method, state)? {
            return Ok(method.entry.load(Acquire));
        }
        let signature = method.signature().map_err(|error| exec::raise(thread, error.into()))?;
        let mut small_result = SmallStruct::default();
        let result = if returns_in_buffer(signature) {
            (*context).x[RESULT_BUFFER] as *mut u8
        } else {
            small_result.as_mut_ptr().cast()
        };
        let completion = with_arguments(thread, context, signature, |arguments| match state.body {
            Body::Code(code) => exec::call_interpreted(thread, state, code, arguments, result),
            Body::Native(native) => {
                exec::call_native(thread, native, arguments).map_or_else(Completion::Unwind, Completion::Return)
            }
            Body::Host(import) => seam::call_host(thread, method, import, arguments, result)
                .map_or_else(Completion::Unwind, Completion::Return),
        });
        complete(thread, context, signature, abi::stack_bytes(signature) as usize, completion, result)
    }
}

/// Delivers the end of an activation to the compiled code that called it, popping `stack_bytes`.
///
/// # Safety
/// The context is that of the call, and `result` is where the activation put a struct result.
pub(crate) unsafe fn complete(
    thread: &Thread,
    context: *mut Context,
    signature: &Signature,
    stack_bytes: usize,
    completion: Completion,
    result: *mut u8,
) -> Next {
    // SAFETY: the context is the call's, and the result or the tail call's arguments fit their signature.
    unsafe {
        let next = match completion {
            Completion::Unwind(unwind) => return Err(unwind),
            Completion::Return(value) => {
                if let Some(storage) = result_storage(signature)
                    && let Some(location) = abi::result_location(storage)
                {
                    let value = if let Storage::Struct(_) = storage { result as u64 } else { value };
                    (*context).put(location, storage, value);
                }
                (*context).x[LR] as usize
            }
            Completion::TailCall => {
                let (target, arguments) = thread.tail_call.take();
                let signature = target.signature().map_err(|error| exec::raise(thread, error.into()))?;
                let mut registers = CallRegisters::default();
                let (stack, size) = marshal(thread, signature, arguments, &mut registers)?;
                let context = &mut *context;
                context.x[..8].copy_from_slice(&registers.x[..8]);
                registers.d.iter().enumerate().for_each(|(number, &bits)| context.v[number][0] = bits);
                (context.x[RESULT_BUFFER], context.x[DESCRIPTOR]) = (result as u64, target.to_bits());
                (context.x[13], context.x[14]) = (stack as u64, size as u64);
                stubs::tail_call as *const () as usize
            }
        };
        (*context).sp += stack_bytes;
        Ok(next)
    }
}

/// # Safety
/// The context is that of a call with this signature.
#[inline]
unsafe fn with_arguments(
    thread: &Thread,
    context: *mut Context,
    signature: &Signature,
    mut work: impl FnMut(Arguments<'_>) -> Completion,
) -> Completion {
    let count = signature.parameters.len();
    // At most 16 registers carry arguments, and each struct takes no more words here than it had registers.
    interp::with_stack_space(thread, 8 * (count + 16), interp::Safepoint::Yes, &mut |space| {
        let (values, mut assigner) = (space.cast::<u64>(), Assigner::default());
        // SAFETY: the space has a word for each argument and then room for the structs; the caller vouches for the context.
        unsafe {
            let mut spare = values.add(count);
            for (index, parameter) in signature.parameters.iter().enumerate() {
                let value = match (assigner.next(parameter.storage), parameter.storage) {
                    (Location::Stack { offset }, Storage::Scalar(_)) => {
                        (((*context).sp + offset as usize) as *const u64).read()
                    }
                    (Location::Stack { offset }, Storage::Struct(_)) => ((*context).sp + offset as usize) as u64,
                    (location, Storage::Scalar(_)) => (*context).take(location)[0],
                    (location, Storage::Struct(layout)) => {
                        let (place, words) = (spare, layout.size.div_ceil(8) as usize);
                        (*context)
                            .take(location)
                            .iter()
                            .take(words)
                            .enumerate()
                            .for_each(|(nth, &word)| place.add(nth).write(word));
                        spare = spare.add(words);
                        place as u64
                    }
                };
                values.add(index).write(value);
            }
        }
        work(Arguments::from_registers(values, &[]))
    })
}
