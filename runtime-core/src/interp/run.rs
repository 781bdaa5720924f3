//! The interpreter's loop.

use super::frames::{self, TRANSLATION_THRESHOLD};
use super::{memory, space, threaded};
use crate::exec::{self, Called};
use crate::objects::{self, ObjectExt};
use crate::seam::{self, OsrOutcome};
use crate::stack::{self, Block, InnermostFrame};
use crate::state::{HAS_DEBUGGER, Thread};
use crate::support::{Abrupt, Arguments, Completion, FromBits, Invocation, Outcome, ToBits, Unwind, copy_plain};
use crate::threads;
use cilica_base::layout::{FIELDS_OFFSET, LENGTH_OFFSET};
use cilica_heap::Object;
use cilica_lower::{CountId, Label, Op, Reg, Target, evaluate};
use cilica_types::{Fault, Kind, Method, Storage};

/// Runs the frame until it ends.
#[inline(never)]
pub(crate) fn run(thread: &Thread, first: InnermostFrame<'_>) -> Completion {
    let mut frame = first;
    loop {
        let mut completion = run_to_end(thread, &mut frame);
        let mut ended = frame.into_frame();
        let label = loop {
            if let Completion::Unwind(Unwind::Exception) = completion
                && let Some(entry) = ended.handler_entry()
            {
                break entry;
            }
            if core::ptr::eq(ended, &*first) {
                return completion;
            }
            // SAFETY: every frame that this loop has started has a caller, which outlives it.
            unsafe {
                ended = &*ended.caller.get();
                ended.publish(thread);
            }
            if let Completion::TailCall = completion {
                completion = finish_tail_call(thread).map_or_else(Completion::Unwind, Completion::Return);
            }
            if let Completion::Return(value) = completion {
                // SAFETY: the caller is at its call, whose result this is.
                unsafe { (*ended.op.get()).def().inspect(|&to| ended.set(to, value)) };
                break Label(ended.at().0 + 1);
            }
        };
        // SAFETY: a handler's entry reads only what was live where the exception arose, and the operation after a call
        // only that and the result.
        frame = unsafe { InnermostFrame::new(ended, label) };
    }
}

#[cold]
#[inline(never)]
fn finish_tail_call(thread: &Thread) -> Result<u64, Unwind> {
    exec::call(thread, thread.tail_call.take())
}

/// Runs until the innermost frame, which `innermost` follows, returns or meets an exception.
#[inline(always)]
fn run_to_end(thread: &Thread, innermost: &mut InnermostFrame<'_>) -> Completion {
    macro_rules! attempt {
        ($outcome:expr) => {
            match $outcome {
                Ok(value) => value,
                Err(error) => return Completion::Unwind(raise(thread, error)),
            }
        };
    }
    macro_rules! propagate {
        ($result:expr) => {
            match $result {
                Ok(value) => value,
                Err(unwind) => return Completion::Unwind(unwind),
            }
        };
    }

    let (vm, mut next) = (thread.vm, innermost.op.get());
    if next == innermost.code.ops.as_ptr() && space::is_asked_to_poll(thread) {
        propagate!(poll(thread));
    }
    // SAFETY: lowering has checked registers, labels, counters and the kinds of operands; the guest vouches for addresses.
    unsafe {
        loop {
            if (cfg!(sibling_calls) || HAS_DEBUGGER) && !innermost.instructions.get().is_null() {
                let start = Label(next.offset_from_unsigned(innermost.code.ops.as_ptr()) as u32);
                let unwind;
                (*innermost, unwind) = threaded::run(thread, *innermost, start);
                innermost.publish(thread);
                propagate!(unwind.map_or(Ok(()), Err));
                next = innermost.op.get();
            }
            let frame = *innermost;
            let get = |register: Reg| frame.get(register);
            let set = |register: Reg, value: u64| frame.set(register, value);
            let nullable = |register: Reg| Option::<Object>::from_bits(get(register));
            let object = |register: Reg| nullable(register).ok_or(Fault::NullReference);
            let length = |object: Object| object.field::<u32>(LENGTH_OFFSET as usize).read();
            let op_at = |label: Label| frame.code.ops.as_ptr().add(label.0 as usize);
            let count =
                |id: CountId, nth: bool| frame.code.counts.get_unchecked(id.0 as usize + usize::from(nth)).bump();

            let op = &*next;
            frame.op.set(next);
            next = next.add(1);
            match *op {
                Op::Const { to, bits } => set(to, bits),
                Op::Symbol { to, symbol: &symbol } => set(to, attempt!(objects::address_of(vm, symbol)) as u64),
                Op::Move { to, from } => set(to, get(from)),
                Op::Unary { op, kind, to, value } => set(to, evaluate::unary(op, kind, get(value))),
                Op::Binary { op, kind, to, left, right } => {
                    set(to, attempt!(evaluate::binary(op, kind, get(left), get(right))))
                }
                Op::FusedMultiplyAdd { kind, to, left, right, addend } => {
                    set(to, evaluate::fused_multiply_add(kind, get(left), get(right), get(addend)));
                }
                Op::Vector { .. } => vector(frame),
                Op::Compare { condition, kind, to, left, right } => {
                    set(to, evaluate::compare(condition, kind, get(left), get(right)).into());
                }
                Op::Convert { conversion, to, value } => set(to, attempt!(evaluate::convert(conversion, get(value)))),
                Op::AddOffset { to, base, offset } => set(to, get(base).wrapping_add(offset.into())),
                Op::AddScaled { to, base, index, index_type, scale } => {
                    set(
                        to,
                        get(base).wrapping_add(evaluate::extend(index_type, get(index)).wrapping_mul(scale.into())),
                    );
                }

                Op::Load { address, access, .. } | Op::Store { address, access, .. }
                    if access.null_check && get(address) == 0 =>
                {
                    attempt!(Err(Fault::NullReference));
                }
                Op::Load { to, address, offset, access } => {
                    set(to, memory::load(get(address).wrapping_add(offset.into()), access))
                }
                Op::Store { address, offset, value, access } => {
                    memory::store(thread, get(address).wrapping_add(offset.into()), get(value), access);
                }
                Op::Copy { destination, source, layout } => memory::copy(thread, get(destination), get(source), layout),
                Op::Zero { destination, size } => memory::zero(get(destination), size),
                Op::MoveBytes { destination, source, size } => {
                    (get(destination) as *mut u8).copy_from(get(source) as *const u8, get(size) as usize);
                }
                Op::FillBytes { destination, value, size } => {
                    (get(destination) as *mut u8).write_bytes(get(value) as u8, get(size) as usize);
                }
                Op::Atomic { op, scalar, to, address, value, expected } => {
                    let expected = if op == cilica_lower::AtomicOp::CompareExchange { get(expected) } else { 0 };
                    set(to, memory::atomic(thread, op, scalar, get(address), get(value), expected));
                }
                Op::Fence(kind) => memory::order(kind),
                Op::Localloc { .. } if localloc_in_chunk(thread, frame) => {}
                Op::Localloc { .. } => return localloc(thread, frame),
                Op::Statement | Op::KeepAlive { .. } => {}

                Op::NullCheck { value } => _ = attempt!(object(value)),
                Op::Check { condition, kind, left, right, fault } => {
                    attempt!(evaluate::compare(condition, kind, get(left), get(right)).then_some(()).ok_or(fault));
                }

                Op::Length { to, object: array } => set(to, length(attempt!(object(array))).into()),
                Op::ElementAddress { to, array, index, index_kind, first, size } => {
                    let array = attempt!(object(array));
                    let index = if index_kind == Kind::I32 { (get(index) as u32).into() } else { get(index) };
                    attempt!((index < length(array).into()).then_some(()).ok_or(Fault::IndexOutOfRange));
                    set(to, array.to_bits() + u64::from(first) + index * u64::from(size));
                }
                Op::CheckStore { array, value } => {
                    if let (Some(array), Some(value)) = (nullable(array), nullable(value)) {
                        attempt!(exec::check_store(thread, array, value));
                    }
                }

                Op::New { .. }
                | Op::NewArray { .. }
                | Op::ClassOf { .. }
                | Op::TypeObjectOf { .. }
                | Op::IsInstance { .. }
                | Op::CheckCast { .. }
                | Op::Unbox { .. }
                | Op::FindMethod { .. }
                | Op::ThreadStatics { .. } => attempt!(object_operation(thread, frame)),
                Op::InitClass { ty } => attempt!(exec::initialize(thread, ty)),

                Op::Call(call) => {
                    let method = match call.target {
                        Target::Direct(method) => method,
                        _ => attempt!(choose_target(thread, frame)),
                    };
                    if call.frame != cilica_lower::Frame::Keep {
                        attempt!(thread.tail_call.prepare(&frame, call, method));
                        return Completion::TailCall;
                    }
                    if seam::has_entry(method)
                        && let Some(outcome) = seam::try_call_from_frame(thread, frame, call, method)
                    {
                        propagate!(outcome);
                        continue;
                    }
                    let (place, to) = match (call.result, call.signature.result.map(|result| result.storage)) {
                        (Some(place), Some(Storage::Struct(_))) => (get(place) as *mut u8, None),
                        (to, _) => (frame.place_of_result(to), to),
                    };
                    let arguments = Arguments::from_registers(frame.registers(), call.arguments);
                    match propagate!(call_method(thread, frame, &Invocation::new(method, arguments, place))) {
                        Callee::Returned(value) => _ = to.inspect(|&to| set(to, value)),
                        Callee::Started(callee) => {
                            (*innermost, next) = (callee, callee.op.get());
                            callee.publish(thread);
                            if space::is_asked_to_poll(thread) {
                                propagate!(poll(thread));
                            }
                        }
                    }
                }
                Op::Return { value } => {
                    let value = value.map_or(0, get);
                    if let Some(Storage::Struct(layout)) = frame.code.signature.result.map(|result| result.storage) {
                        copy_plain(frame.result as u64, value, layout.size);
                    }
                    return Completion::Return(value);
                }

                Op::LoopHead { count: id } => {
                    if space::is_asked_to_poll(thread) {
                        propagate!(poll(thread));
                    }
                    let arrivals = count(id, false);
                    if arrivals >= TRANSLATION_THRESHOLD && frame.instructions.get().is_null() && cfg!(sibling_calls) {
                        frame.instructions.set(frames::threaded_code(vm, frame.code));
                    }
                    if arrivals >= vm.options.jit_loop_threshold {
                        match seam::at_hot_loop(thread, frame, &frame.code.counts[id.0 as usize]) {
                            OsrOutcome::Finished(completion) => return completion,
                            OsrOutcome::Continue(label) => next = op_at(label),
                            OsrOutcome::Unwind(unwind) => return Completion::Unwind(unwind),
                        }
                    }
                }
                Op::Jump { target } => next = op_at(target),
                Op::Branch { condition, kind, left, right, target, count: id } => {
                    let taken = evaluate::compare(condition, kind, get(left), get(right));
                    count(id, !taken);
                    next = if taken { op_at(target) } else { next };
                }
                Op::BranchZero { when_zero, kind, value, target, count: id } => {
                    let taken = when_zero == if kind == Kind::I32 { get(value) as u32 == 0 } else { get(value) == 0 };
                    count(id, !taken);
                    next = if taken { op_at(target) } else { next };
                }
                Op::Switch { value, targets } => {
                    next = targets.get(get(value) as u32 as usize).map_or(next, |&target| op_at(target))
                }

                Op::Throw { exception } => attempt!(Err(Abrupt::Throw(attempt!(object(exception))))),
                Op::Rethrow { exception } => attempt!(Err(Abrupt::Rethrow(attempt!(object(exception))))),
                Op::Caught { exception, declined } => {
                    set(exception, thread.take_exception().to_bits());
                    set(declined, thread.header.declined.get() as u64);
                }
                Op::Resume { exception, declined } => {
                    return Completion::Unwind(exec::resume_unwinding(
                        thread,
                        Object::from_bits(get(exception)),
                        get(declined) as usize,
                    ));
                }
                Op::Fail(&error) => attempt!(Err(error)),
            }
        }
    }
}

#[cold]
#[inline(never)]
fn raise(thread: &Thread, error: impl Into<Abrupt>) -> Unwind {
    exec::raise(thread, error.into())
}

#[cold]
#[inline(never)]
fn poll(thread: &Thread) -> Result<(), Unwind> {
    // SAFETY: between operations, every reference is in the frame.
    unsafe { stack::holding_only(thread, 0, || threads::poll(thread)) }
}

enum Callee<'f> {
    Returned(u64),
    Started(InnermostFrame<'f>),
}

#[inline(never)]
fn call_method<'f>(
    thread: &Thread,
    caller: InnermostFrame<'f>,
    invocation: &Invocation<'_>,
) -> Result<Callee<'f>, Unwind> {
    let called = match seam::code_to_profile(thread.vm, caller.code.method, invocation.method()) {
        Some((state, code)) => Called::Interpret(state, code),
        None => exec::call_unless_interpreted(thread, invocation)?,
    };
    let (state, code) = match called {
        Called::Returned(value) => return Ok(Callee::Returned(value)),
        Called::Interpret(state, code) => (state, code),
    };
    if let Some(callee) = frames::push(thread, caller, (state, code), invocation) {
        return Ok(Callee::Started(callee));
    }
    match frames::interpret(thread, state, code, invocation) {
        Completion::Return(value) => Ok(Callee::Returned(value)),
        Completion::Unwind(unwind) => Err(unwind),
        Completion::TailCall => finish_tail_call(thread).map(Callee::Returned),
    }
}

/// Finds what a virtual or indirect call reaches, and notes that in its profile.
#[inline(never)]
fn choose_target(thread: &Thread, frame: InnermostFrame<'_>) -> Outcome<Method> {
    let Op::Call(call) = *frame.operation() else { unreachable!() };
    match call.target {
        Target::Direct(method) => Ok(method),
        Target::Virtual(dispatch) => {
            // SAFETY: the first argument of a virtual call is a reference.
            let receiver = unsafe { Option::<Object>::from_bits(frame.get(call.arguments[0])) };
            let receiver = receiver.ok_or(Fault::NullReference)?;
            call.seen.receivers.note(receiver.class().ty, frame.code);
            exec::find_target(thread, receiver, dispatch)
        }
        Target::Indirect(register) => {
            // SAFETY: a function pointer is a method's descriptor.
            let method = unsafe { Option::<Method>::from_bits(frame.get(register)) }.ok_or(Fault::NullReference)?;
            call.seen.targets.note(method, frame.code);
            Ok(method)
        }
    }
}

/// The operations that ask the runtime. Out of the loop, they keep its frame small.
#[inline(never)]
fn object_operation(thread: &Thread, frame: InnermostFrame<'_>) -> Outcome<()> {
    // SAFETY: lowering has checked the registers and their kinds.
    unsafe {
        let nullable = |register: Reg| Option::<Object>::from_bits(frame.get(register));
        let object_in = |register: Reg| nullable(register).ok_or(Fault::NullReference);
        let (to, value) = match *frame.operation() {
            Op::New { to, ty } => {
                (to, stack::holding_only(thread, 0, || objects::new_object(thread, ty.class()?))?.to_bits())
            }
            Op::NewArray { to, ty, length } => {
                let length = frame.get(length) as i64;
                (to, stack::holding_only(thread, 0, || objects::new_array(thread, ty.class()?, length))?.to_bits())
            }
            Op::ClassOf { to, object } => (to, object_in(object)?.class().to_bits()),
            Op::TypeObjectOf { to, object } => {
                (to, objects::type_object(thread.vm, object_in(object)?.class().ty)?.to_bits())
            }
            Op::IsInstance { to, object, test } => {
                nullable(object).map_or(&test.nulls, |_| &test.objects).bump();
                match nullable(object) {
                    Some(object) if exec::is_instance(thread, object, test.ty)? => (to, object.to_bits()),
                    _ => (to, 0),
                }
            }
            Op::CheckCast { object, ty } => {
                return nullable(object).map_or(Ok(()), |object| exec::check_cast(thread, object, ty));
            }
            Op::Unbox { to, object, ty } => {
                exec::check_unbox(thread, object_in(object)?, ty)?;
                (to, frame.get(object) + u64::from(FIELDS_OFFSET))
            }
            Op::FindMethod { to, object, dispatch } => {
                (to, exec::find_target(thread, object_in(object)?, *dispatch)?.to_bits())
            }
            Op::ThreadStatics { to, ty } => (to, objects::thread_statics(thread, ty)?.to_bits()),
            _ => unreachable!("the loop handles the other operations"),
        };
        frame.set(to, value);
    }
    Ok(())
}

#[inline(never)]
fn vector(frame: InnermostFrame<'_>) {
    let Op::Vector { op, to, operands } = *frame.operation() else { unreachable!() };
    let mut values = [0; 3];
    // SAFETY: each vector's register holds the address of bytes of the operation's width.
    unsafe {
        for (index, value) in values[..op.arity()].iter_mut().enumerate() {
            *value = match frame.get(operands[index]) {
                scalar if !op.takes_vector(index) => scalar.into(),
                address if op.is_half => (address as *const u64).read_unaligned().into(),
                address => (address as *const u128).read_unaligned(),
            };
        }
        match op.evaluate(values) {
            scalar if op.scalar_result().is_some() => frame.set(to, scalar as u64),
            half if op.is_half => (frame.get(to) as *mut u64).write_unaligned(half as u64),
            whole => (frame.get(to) as *mut u128).write_unaligned(whole),
        }
    }
}

/// Takes the block and its record from the frame's chunk, if they fit there.
#[inline(never)]
fn localloc_in_chunk(thread: &Thread, frame: InnermostFrame<'_>) -> bool {
    const RECORD: usize = size_of::<Block>().next_multiple_of(16);
    let Op::Localloc { to, size, zeroed } = *frame.operation() else { unreachable!() };
    // SAFETY: the operation reads this register.
    let (size, start) = (unsafe { frame.get(size) } as usize, frame.end.get() + RECORD);
    if size >= thread.frame_space.end.get().saturating_sub(start) {
        return false;
    }
    let record = frame.end.replace(start + size.next_multiple_of(16)) as *mut Block;
    thread.frame_space.free.set(frame.end.get());
    // SAFETY: the space was free, and is the frame's until it ends.
    unsafe {
        record
            .write(Block { addresses: start..start + size.next_multiple_of(8), earlier: frame.blocks.replace(record) });
        if zeroed {
            memory::zero_words(start as u64, size.div_ceil(8));
        }
        frame.set(to, if size == 0 { 0 } else { start as u64 });
    }
    true
}

/// Runs the rest of the activation on top of the new block. An exception that leaves the method from there has met all its
/// handlers, and so finds none on the way back.
#[inline(never)]
fn localloc(thread: &Thread, frame: InnermostFrame<'_>) -> Completion {
    let Op::Localloc { to, size, zeroed } = *frame.operation() else { unreachable!() };
    // SAFETY: the operation reads this register.
    let size = unsafe { frame.get(size) } as usize;
    space::with_stack_space(thread, size, space::Safepoint::Yes, &mut |block| {
        let addresses = block as usize..block as usize + size.next_multiple_of(8);
        let record = Block { addresses, earlier: frame.blocks.get() };
        frame.blocks.set(&record);
        // Its return has to come back here.
        frame.resume.set(core::ptr::null());
        // SAFETY: the block has that size, and the next operation finds its registers as this one left them.
        let completion = unsafe {
            if zeroed {
                memory::zero_words(block as u64, size.div_ceil(8));
            }
            frame.set(to, if size == 0 { 0 } else { block as u64 });
            run(thread, InnermostFrame::new(&frame, Label(frame.at().0 + 1)))
        };
        frame.blocks.set(record.earlier);
        completion
    })
}
