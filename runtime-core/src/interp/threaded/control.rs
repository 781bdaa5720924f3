//! The instructions that jump, and those that check.

use super::arithmetic::{canonical, numeric, signed};
use super::cursor::{Cursor, Exit, Handler, Instruction};
use crate::interp::space::is_asked_to_poll;
use crate::seam;
use crate::state::Thread;
use cilica_lower::{Code, Condition, Count, CountId, Label, Op, Reg, evaluate};
use cilica_types::Kind;

/// Where a branch goes.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    /// The instruction's last two fields: its distance, and its first counter.
    fields: [u16; 2],
    is_to_loop_head: bool,
}

/// What a loop's counter is compared with.
pub(super) enum Bound {
    Register(Reg),
    Constant(i16),
    Length(Reg),
}

impl Edge {
    pub fn new(code: &Code, from: Label, target: Label, count: CountId) -> Option<Self> {
        let distance = i16::try_from(i64::from(target.0) - i64::from(from.0)).ok()?;
        let is_to_loop_head =
            matches!(code.ops[target.0 as usize], Op::LoopHead { count } if count.0 <= u16::MAX.into());
        Some(Self { fields: [distance as u16, count.0.try_into().ok()?], is_to_loop_head })
    }

    /// Whether the branch is the usual end of a counted loop, which also does the loop's head.
    fn closes_loop(self, condition: Condition, kind: Kind) -> bool {
        self.is_to_loop_head && (condition, kind) == (Condition::Less, Kind::I32)
    }

    /// The instruction that adds one to the counter, and follows this edge to a loop's head while that is below the bound.
    pub fn counting(self, counter: Reg, bound: Bound) -> Option<Instruction> {
        macro_rules! below {
            ($length:literal, |$cursor:ident| $bound:expr) => {
                handler!(|$cursor| {
                    let (bound, next) = ($bound, u64::from(($cursor.value(0) as u32).wrapping_add(1)));
                    $cursor.give(next);
                    repeat_while_less($cursor, next, bound, $length)
                })
            };
        }
        let (handler, field): (Handler, _) = match bound {
            Bound::Register(register) if register == counter => return None,
            Bound::Register(register) => (below!(3, |cursor| cursor.value(1)), register.0),
            Bound::Constant(limit) => (below!(4, |cursor| cursor.field(1) as i16 as u64), limit as u16),
            Bound::Length(array) => (below!(4, |cursor| or_decline!(cursor.sequence(1)).1.into()), array.0),
        };
        self.instruction(self.is_to_loop_head.then_some(handler), counter, field)
    }

    fn instruction(self, handler: Option<Handler>, left: Reg, right: u16) -> Option<Instruction> {
        Some(Instruction::new(handler?, [left.0, right, self.fields[0], self.fields[1]]))
    }
}

/// # Safety
/// The instruction has an [`Edge`], and stands for `length` operations.
#[inline(always)]
unsafe fn follow(cursor: Cursor<'_>, is_taken: bool, length: isize) -> Cursor<'_> {
    // SAFETY: the edge names two counters and a label of this code.
    unsafe {
        let counts = cursor.counts.add(cursor.field(3).into());
        if is_taken {
            (*counts).bump();
            cursor.skip((cursor.field(2) as i16).into())
        } else {
            (*counts.add(1)).bump();
            cursor.skip(length)
        }
    }
}

/// As [`follow`] for `left < right`, where the edge leads to a loop's head.
#[inline(always)]
unsafe fn repeat_while_less(cursor: Cursor<'_>, left: u64, right: u64, length: isize) -> Cursor<'_> {
    // SAFETY: the edge's target is the instruction of a loop's head.
    unsafe {
        if !evaluate::compare(Condition::Less, Kind::I32, left, right) {
            return follow(cursor, false, length);
        }
        let head = follow(cursor, true, length);
        pass_loop_head(head).unwrap_or(head)
    }
}

/// Counts an arrival, unless the thread has to poll or the loop is hot.
///
/// # Safety
/// The instruction is that of a loop's head.
#[inline(always)]
unsafe fn pass_loop_head(cursor: Cursor<'_>) -> Option<Cursor<'_>> {
    // SAFETY: it holds its counter and the threshold.
    unsafe {
        let count = &*cursor.counts.add(cursor.field(0).into());
        let arrivals = count.get().wrapping_add(1);
        if arrivals >= cursor.immediate() as u32 || is_asked_to_poll(cursor.thread) {
            return None;
        }
        count.set(arrivals);
        Some(cursor.skip(1))
    }
}

pub(super) fn branch(condition: Condition, kind: Kind, left: Reg, right: Reg, edge: Edge) -> Option<Instruction> {
    let (condition, left, right) = canonical(condition, left, right);
    if edge.closes_loop(condition, kind) {
        let handler = handler!(|cursor| repeat_while_less(cursor, cursor.value(0), cursor.value(1), 1));
        return edge.instruction(Some(handler), left, right.0);
    }
    let handler = specialize!(numeric(kind) => KIND: Kind [I32 I64 F64], {
        specialize!(condition => CONDITION: Condition [
            Equal NotEqual Less LessOrEqual LessUnsigned LessOrEqualUnsigned
        ], {
            Some(handler!(|cursor| {
                follow(cursor, evaluate::compare(CONDITION, KIND, cursor.value(0), cursor.value(1)), 1)
            }))
        })
    });
    edge.instruction(handler, left, right.0)
}

/// Fused with the constant that is its right operand.
pub(super) fn branch_with(condition: Condition, kind: Kind, left: Reg, right: u64, edge: Edge) -> Option<Instruction> {
    let right = i16::try_from(signed(kind, right)?).ok()?;
    if edge.closes_loop(condition, kind) {
        let handler = handler!(|cursor| repeat_while_less(cursor, cursor.value(0), cursor.field(1) as i16 as u64, 2));
        return edge.instruction(Some(handler), left, right as u16);
    }
    let handler = specialize!(numeric(kind) => KIND: Kind [I32 I64], {
        specialize!(condition => CONDITION: Condition [
            Equal NotEqual Less LessOrEqual Greater GreaterOrEqual
            LessUnsigned LessOrEqualUnsigned GreaterUnsigned GreaterOrEqualUnsigned
        ], {
            Some(handler!(|cursor| {
                let right = cursor.field(1) as i16 as u64;
                follow(cursor, evaluate::compare(CONDITION, KIND, cursor.value(0), right), 2)
            }))
        })
    });
    edge.instruction(handler, left, right as u16)
}

/// Fused with the length that is its right operand.
pub(super) fn branch_on_length(condition: Condition, left: Reg, array: Reg, edge: Edge) -> Option<Instruction> {
    if edge.closes_loop(condition, Kind::I32) {
        let handler =
            handler!(|cursor| repeat_while_less(cursor, cursor.value(0), or_decline!(cursor.sequence(1)).1.into(), 2));
        return edge.instruction(Some(handler), left, array.0);
    }
    let handler = specialize!(condition => CONDITION: Condition [
        Less GreaterOrEqual LessUnsigned GreaterOrEqualUnsigned
    ], {
        Some(handler!(|cursor| {
            let (_, length) = or_decline!(cursor.sequence(1));
            follow(cursor, evaluate::compare(CONDITION, Kind::I32, cursor.value(0), length.into()), 2)
        }))
    });
    edge.instruction(handler, left, array.0)
}

pub(super) fn branch_zero(when_zero: bool, kind: Kind, value: Reg, edge: Edge) -> Option<Instruction> {
    let condition = if when_zero { Condition::Equal } else { Condition::NotEqual };
    let handler = specialize!(numeric(kind) => KIND: Kind [I32 I64], {
        specialize!(condition => CONDITION: Condition [Equal NotEqual], {
            Some(handler!(|cursor| follow(cursor, evaluate::compare(CONDITION, KIND, cursor.value(0), 0), 1)))
        })
    });
    edge.instruction(handler, value, 0)
}

pub(super) fn nothing() -> Instruction {
    Instruction::new(handler!(|cursor| cursor.skip(1)), [0; 4])
}

pub(super) fn jump(from: Label, target: Label) -> Instruction {
    let handler = handler!(|cursor| cursor.skip(cursor.immediate() as isize));
    Instruction::with_immediate(handler, [0; 2], target.0.wrapping_sub(from.0) as i32)
}

pub(super) fn switch(op: &'static Op) -> Instruction {
    let handler = handler!(|cursor| {
        let Op::Switch { value, targets } = *cursor.op() else { core::hint::unreachable_unchecked() };
        match targets.get(cursor.get(value) as u32 as usize) {
            Some(target) => Cursor { at: cursor.frame().instructions.get().add(target.0 as usize), ..cursor },
            None => cursor.skip(1),
        }
    });
    Instruction::with_op(handler, op)
}

pub(super) fn loop_head(count: CountId, threshold: u32) -> Option<Instruction> {
    let handler = handler!(|cursor| or_decline!(pass_loop_head(cursor)));
    Some(Instruction::with_immediate(handler, [count.0.try_into().ok()?, 0], threshold as i32))
}

pub(super) fn null_check(value: Reg) -> Instruction {
    let handler = handler!(|cursor| {
        or_decline!((cursor.value(0) != 0).then_some(()));
        cursor.skip(1)
    });
    Instruction::new(handler, [value.0, 0, 0, 0])
}

pub(super) fn check(condition: Condition, kind: Kind, left: Reg, right: Reg) -> Option<Instruction> {
    let (condition, left, right) = canonical(condition, left, right);
    let handler = specialize!(numeric(kind) => KIND: Kind [I32 I64], {
        specialize!(condition => CONDITION: Condition [Equal LessUnsigned LessOrEqualUnsigned], {
            Some(handler!(|cursor| {
                or_decline!(evaluate::compare(CONDITION, KIND, cursor.value(0), cursor.value(1)).then_some(()));
                cursor.skip(1)
            }))
        })
    });
    Some(Instruction::new(handler?, [left.0, right.0, 0, 0]))
}

/// Shows the operation to the debugger, and then declines it.
pub(super) fn trap(op: &'static Op) -> Instruction {
    unsafe fn trap(at: *const Instruction, registers: *mut u64, thread: &Thread, counts: *const Count) -> Exit {
        // SAFETY: the instruction holds its operation, which has not begun.
        let frame = unsafe { Cursor { at, registers, thread, counts }.publish() };
        seam::at_operation(thread, frame)
            .map_or_else(|end| Exit::unwinding(registers, end), |()| Exit { at, registers })
    }
    Instruction::with_op(trap, op)
}
