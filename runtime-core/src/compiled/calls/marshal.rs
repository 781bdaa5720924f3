//! Calls between compiled code and the rest.

use super::stubs::{self, Ending};
use super::to_runtime::native_entry;
use crate::compiled::code::address::CodeAddress;
use crate::compiled::frames::context::{CallRegisters, DESCRIPTOR, RESULT_BUFFER, SmallStruct, ValueRegisters};
use crate::compiled::frames::innermost::InnermostContext;
use crate::compiled::tiering::policy::{has_machine_code, keep_stress_armed};
use crate::compiled::tiering::precompiled::is_precompiled;
use crate::exec::{self, Body};
use crate::natives::Native;
use crate::objects::ObjectExt;
use crate::stack::{self, stack_pointer};
use crate::state::Thread;
use crate::support::{Arguments, Completion, FromBits, Invocation, ToBits, Unwind, copy_plain};
use crate::{interp, seam};
use cilica_heap::Object;
use cilica_lower::abi::{self, Assigner, Location};
use cilica_types::{Method, Signature, Storage};
use core::sync::atomic::Ordering::Release;

/// Where compiled code goes on, or that the second pass does, from the frame that the context describes.
pub(crate) type Next = Result<CodeAddress, Unwind>;

pub(crate) fn result_storage(signature: &Signature) -> Option<Storage> {
    signature.result.map(|result| result.storage)
}

/// Whether the callee writes the result to the address in x8.
pub(crate) fn returns_in_buffer(signature: &Signature) -> bool {
    result_storage(signature).is_some_and(|storage| abi::result_location(storage).is_none())
}

/// The arguments of a call that go on the stack.
struct StackArguments {
    start: *mut u8,
    size: usize,
}

/// Puts a call's arguments, its method and the place of its result in registers, as far as they go there.
#[inline]
fn marshal(
    thread: &Thread,
    invocation: &Invocation<'_>,
    registers: &mut CallRegisters,
) -> Result<(&'static Signature, StackArguments), Unwind> {
    let signature = invocation.method().signature().map_err(|error| exec::raise(thread, error.into()))?;
    (registers.x[RESULT_BUFFER], registers.x[DESCRIPTOR]) = (invocation.result() as u64, invocation.method().to_bits());
    let (mut assigner, mut stack) = (Assigner::default(), core::ptr::null_mut::<u8>());
    for (index, parameter) in signature.parameters.iter().enumerate() {
        // SAFETY: the call has an argument for each parameter.
        let value = unsafe { invocation.arguments().get(index) };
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
    Ok((signature, StackArguments { start: stack, size: assigner.stack_bytes() as usize }))
}

/// Calls a method through its entry.
#[inline(never)]
pub(crate) fn call_compiled(thread: &Thread, invocation: &Invocation<'_>) -> Result<u64, Unwind> {
    let mut registers = CallRegisters::default();
    let (signature, stack) = marshal(thread, invocation, &mut registers)?;
    keep_stress_armed(thread);
    // SAFETY: the arguments and the place of the result fit the signature. Nothing polls between reading the entry and
    // going there, so it is not stale.
    unsafe {
        match stubs::call(thread, CodeAddress::entry_of(invocation.method()), &mut registers, stack.start, stack.size) {
            Ending::Returned => Ok(registers.take_result(result_storage(signature), invocation.result())),
            Ending::Exit => Err(Unwind::Exit),
            _ => Err(Unwind::Exception),
        }
    }
}

/// Runs the method that compiled code has called and found without machine code.
///
/// # Safety
/// The context is that of such a call.
pub(crate) unsafe fn enter_method(thread: &Thread, context: InnermostContext<'_>) -> Next {
    // SAFETY: a call has the method's descriptor in this register.
    let method = unsafe { Method::from_bits(context.with(|context| context.x[DESCRIPTOR])) };
    if let Some(slot) = method.empty_slot() {
        // SAFETY: only a virtual call gets here, and it has checked its receiver.
        let class = unsafe { Object::from_bits(context.with(|context| context.x[0])) }.class();
        let target = class.fill_slot(slot).map_err(|error| exec::raise(thread, error.into()))?;
        context.with(|context| context.x[DESCRIPTOR] = target.to_bits());
        return Ok(CodeAddress::entry_of(target));
    }
    if is_precompiled(thread, method)? {
        return Ok(CodeAddress::entry_of(method));
    }
    let state = exec::method_state_at_safepoint(thread, method).map_err(|abrupt| exec::raise(thread, abrupt))?;
    if let Body::Native(Native { leaf, .. }) = state.body {
        if leaf.is_none() {
            method.entry.store(native_entry().get(), Release);
        }
        return Ok(CodeAddress::entry_of(method));
    }
    if matches!(state.body, Body::Code(_)) && has_machine_code(thread, method, state)? {
        return Ok(CodeAddress::entry_of(method));
    }
    let signature = method.signature().map_err(|error| exec::raise(thread, error.into()))?;
    let mut small_result = SmallStruct::default();
    let result = if returns_in_buffer(signature) {
        context.with(|context| context.x[RESULT_BUFFER]) as *mut u8
    } else {
        small_result.as_mut_ptr().cast()
    };
    // SAFETY: the context is that of a call to this method, whose body this is, and `result` has room for its result.
    unsafe {
        let mut assigner = Assigner::default();
        let completion = with_arguments(thread, context, signature, &mut assigner, |arguments| {
            let invocation = &Invocation::new(method, arguments, result);
            let outcome = match state.body {
                Body::Code(code) => return exec::call_interpreted(thread, state, code, invocation),
                Body::Native(_) => unreachable!("a native has an entry"),
                Body::Host(import) => seam::call_host(thread, import, invocation),
            };
            outcome.map_or_else(Completion::Unwind, Completion::Return)
        });
        complete(thread, context, signature, assigner.stack_bytes() as usize, completion, result)
    }
}

/// Delivers the end of an activation to the compiled code that called it, popping `stack_bytes`.
///
/// # Safety
/// The context is that of the call, and `result` is where the activation put a struct result.
pub(crate) unsafe fn complete(
    thread: &Thread,
    context: InnermostContext<'_>,
    signature: &Signature,
    stack_bytes: usize,
    completion: Completion,
    result: *mut u8,
) -> Next {
    let next = match completion {
        Completion::Unwind(unwind) => return Err(unwind),
        Completion::Return(value) => {
            if let Some(storage) = result_storage(signature)
                && let Some(location) = abi::result_location(storage)
            {
                let value = if let Storage::Struct(_) = storage { result as u64 } else { value };
                // SAFETY: the value is a result of this signature.
                context.with(|context| unsafe { context.put(location, storage, value) });
            }
            context.return_address()
        }
        Completion::TailCall => {
            let mut registers = CallRegisters::default();
            let (_, stack) = marshal(thread, &thread.tail_call.take(), &mut registers)?;
            context.with(|context| {
                context.x[..registers.x.len()].copy_from_slice(&registers.x);
                registers.d.iter().enumerate().for_each(|(number, &bits)| context.v[number][0] = bits);
                (context.x[13], context.x[14]) = (stack.start as u64, stack.size as u64);
            });
            CodeAddress::of_stub(stubs::tail_call)
        }
    };
    context.with(|context| context.sp += stack_bytes);
    Ok(next)
}

/// # Safety
/// The context is that of a call with this signature.
#[inline]
unsafe fn with_arguments(
    thread: &Thread,
    context: InnermostContext<'_>,
    signature: &Signature,
    assigner: &mut Assigner,
    mut work: impl FnMut(Arguments<'_>) -> Completion,
) -> Completion {
    let count = signature.parameters.len();
    // At most 16 registers carry arguments, and each struct takes no more words here than it had registers.
    interp::with_space(thread, 16 * (count / 2 + 9), interp::Safepoint::Yes, |space| {
        let values = space.cast::<u64>();
        // SAFETY: the space has a word for each argument and then room for the structs. The call's stack arguments are at
        // the context's SP.
        context.with(|context| unsafe {
            let mut spare = values.add(count);
            for (index, parameter) in signature.parameters.iter().enumerate() {
                let value = match (assigner.next(parameter.storage), parameter.storage) {
                    (Location::Stack { offset }, Storage::Scalar(_)) => {
                        ((context.sp + offset as usize) as *const u64).read()
                    }
                    (Location::Stack { offset }, Storage::Struct(_)) => (context.sp + offset as usize) as u64,
                    (Location::General { first, .. }, Storage::Scalar(_)) => context.x[usize::from(first)],
                    (location, Storage::Scalar(_)) => context.take(location)[0],
                    (location, Storage::Struct(layout)) => {
                        let (place, words) = (spare, layout.size.div_ceil(8) as usize);
                        context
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
        });
        work(Arguments::from_registers(values, &[]))
    })
}
