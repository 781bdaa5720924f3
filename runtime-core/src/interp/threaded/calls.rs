//! The instructions that call a method, set up its homes, and return from it.

use super::cursor::{Cursor, Exit, Handler, Instruction};
use crate::exec::MethodState;
use crate::interp::memory;
use crate::interp::space::is_asked_to_poll;
use crate::objects::ObjectExt;
use crate::seam;
use crate::stack::Frame;
use crate::state::Thread;
use crate::support::{FromBits, copy_plain};
use cilica_lower::{Call, Code, Count, Home, Op, Reg, Target};
use cilica_types::{Method, Storage};
use core::hint::unreachable_unchecked;

/// Starts the callee's frame, unless it is due to be compiled or there is no room for it.
///
/// # Safety
/// The cursor is at this call, which reaches the method of `state`. Its result goes to `result`.
#[inline(always)]
unsafe fn enter<'t>(cursor: Cursor<'t>, call: &Call, state: &MethodState, result: *mut u8) -> Option<Cursor<'t>> {
    let (threaded, calls) = (state.threaded.get()?, state.calls.get().wrapping_add(1));
    if calls >= threaded.call_threshold || is_asked_to_poll(cursor.thread) {
        return None;
    }
    // SAFETY: the new frame lies in the free part of the thread's space, and the arguments are live.
    unsafe {
        let caller = cursor.frame();
        let (start, end) = (caller.end.get(), caller.end.get() + threaded.frame_size as usize);
        if end > cursor.thread.frame_space.end.get() {
            return None;
        }
        state.calls.set(calls);
        caller.op.set(cursor.op());
        let callee = Frame::place(start..end, threaded.code, threaded.instructions, result);
        callee.return_to(caller, cursor.at.add(1));
        let registers = callee.registers();
        for (index, &argument) in call.arguments.iter().enumerate() {
            // Volatile keeps the loop short.
            registers.add(index).write_volatile(cursor.get(argument));
        }
        Some(Cursor { at: threaded.entry, registers, counts: threaded.counts, ..cursor })
    }
}

/// A handler with one more argument. It is apart so that the others need to save no register.
///
/// # Safety
/// The instruction is a call that reaches `method`, which has machine code.
#[inline(never)]
unsafe fn call_compiled(
    at: *const Instruction,
    registers: *mut u64,
    thread: &Thread,
    counts: *const Count,
    (method, seen): (Method, Option<&Count>),
) -> Exit {
    let cursor = Cursor { at, registers, thread, counts };
    // SAFETY: the cursor is at a call, whose arguments are live.
    unsafe {
        let Op::Call(call) = *cursor.op() else { unreachable_unchecked() };
        match seam::try_call_from_frame(thread, cursor.publish(), call, method) {
            None => Exit { at, registers },
            Some(Ok(())) => {
                seen.map(Count::bump);
                cursor.skip(1).dispatch()
            }
            Some(Err(unwind)) => Exit::unwinding(registers, unwind),
        }
    }
}

#[derive(Clone, Copy)]
enum Returns {
    Nothing,
    Scalar,
    Struct,
}

pub(super) fn call(op: &'static Op, call: &Call) -> Option<Instruction> {
    let returns = match call.signature.result.map(|result| result.storage) {
        _ if call.frame != cilica_lower::Frame::Keep => return None,
        None => Returns::Nothing,
        Some(Storage::Scalar(_)) => Returns::Scalar,
        Some(Storage::Struct(_)) => Returns::Struct,
    };
    /// # Safety
    /// The cursor is at a call that returns so.
    #[inline(always)]
    unsafe fn operands(cursor: Cursor<'_>, returns: Returns) -> (&'static Call, *mut u8) {
        // SAFETY: a call has a register for its result if it has a result.
        unsafe {
            let Op::Call(call) = *cursor.op() else { unreachable_unchecked() };
            let place = match returns {
                Returns::Nothing => cursor.frame().place_of_result(None),
                Returns::Scalar => cursor.frame().place_of_result(Some(call.result.unwrap_unchecked())),
                Returns::Struct => cursor.get(call.result.unwrap_unchecked()) as *mut u8,
            };
            (call, place)
        }
    }
    /// `$target` gives the method, and the count in the call's profile that it raises.
    macro_rules! calling {
        (|$cursor:ident, $call:ident| $target:expr) => {
            specialize!(returns => RETURNS: Returns [Nothing Scalar Struct], Some(handler!(|$cursor| {
                let ($call, result) = operands($cursor, RETURNS);
                let (method, seen): (Method, Option<&Count>) = $target;
                if seam::has_entry(method) {
                    return call_compiled($cursor.at, $cursor.registers, $cursor.thread, $cursor.counts, (method, seen));
                }
                let callee = or_decline!(enter($cursor, $call, or_decline!(MethodState::of(method)), result));
                seen.map(Count::bump);
                callee
            })))
        };
    }
    let handler = match call.target {
        Target::Direct(_) => calling!(|cursor, call| {
            let Target::Direct(method) = call.target else { unreachable_unchecked() };
            (method, None)
        }),
        Target::Virtual(_) => calling!(|cursor, call| {
            let Target::Virtual(dispatch) = call.target else { unreachable_unchecked() };
            let class = or_decline!(cursor.object(*call.arguments.get_unchecked(0))).class();
            (or_decline!(class.known_target(dispatch)), Some(or_decline!(call.seen.receivers.count_of(class.ty))))
        }),
        Target::Indirect(_) => calling!(|cursor, call| {
            let Target::Indirect(register) = call.target else { unreachable_unchecked() };
            let method = or_decline!(Option::<Method>::from_bits(cursor.get(register)));
            (method, Some(or_decline!(call.seen.targets.count_of(method))))
        }),
    };
    Some(Instruction::with_op(handler?, op))
}

/// Goes on in the caller, if that is threaded code.
///
/// # Safety
/// The cursor is in threaded code.
#[inline(always)]
unsafe fn leave(cursor: Cursor<'_>) -> Option<Cursor<'_>> {
    // SAFETY: a frame that has an instruction to return to has a caller.
    unsafe {
        let frame = cursor.frame();
        let at = Some(frame.resume.get()).filter(|at| !at.is_null())?;
        let caller = &*frame.caller.get();
        Some(Cursor { at, registers: caller.registers(), counts: caller.code.counts.as_ptr(), ..cursor })
    }
}

pub(super) fn ret(code: &Code, value: Option<Reg>) -> Instruction {
    macro_rules! returning {
        (|$cursor:ident, $place:ident| $write:expr) => {
            handler!(|$cursor| {
                let (caller, $place) = (or_decline!(leave($cursor)), $cursor.frame().result as u64);
                $write;
                caller
            })
        };
    }
    let (handler, size) = match code.signature.result.map(|result| result.storage) {
        None => (handler!(|cursor| or_decline!(leave(cursor))), 0),
        Some(Storage::Scalar(_)) => (returning!(|cursor, place| (place as *mut u64).write(cursor.value(0))), 0),
        Some(Storage::Struct(layout)) if layout.size == 16 => {
            (returning!(|cursor, place| copy_plain(place, cursor.value(0), 16)), 0)
        }
        Some(Storage::Struct(layout)) => {
            (returning!(|cursor, place| copy_plain(place, cursor.value(0), cursor.immediate() as u32)), layout.size)
        }
    };
    Instruction::with_immediate(handler, [value.map_or(0, |value| value.0), 0], size as i32)
}

/// Points a home's register at its memory, which lies `offset` bytes from the registers. It never declines.
pub(super) fn home(code: &Code, home: &Home, offset: u32) -> Option<Instruction> {
    macro_rules! placing {
        (|$cursor:ident, $place:ident| $fill:expr) => {
            handler!(|$cursor| {
                let $place = $cursor.registers as u64 + $cursor.immediate();
                $fill;
                $cursor.give($place)
            })
        };
    }
    let (handler, size) = match code.signature.parameters.get(usize::from(home.register.0)).map(|it| it.storage.size())
    {
        Some(16) => (placing!(|cursor, place| copy_plain(place, cursor.value(0), 16)), 0),
        Some(size) => (placing!(|cursor, place| copy_plain(place, cursor.value(0), cursor.field(1).into())), size),
        None if !home.holds_references => (placing!(|cursor, place| {}), 0),
        None if home.size == 16 => (placing!(|cursor, place| memory::zero_words(place, 2)), 0),
        None => (placing!(|cursor, place| memory::zero_words(place, cursor.field(1).into())), home.size.div_ceil(8)),
    };
    Some(Instruction::with_immediate(handler, [home.register.0, size.try_into().ok()?], offset.try_into().ok()?))
}
