//! An instruction of threaded code, and the state that its handlers keep in machine registers.

use crate::stack::{Frame, InnermostFrame};
use crate::state::Thread;
use crate::support::{FromBits, Unwind};
use cilica_base::layout::LENGTH_OFFSET;
use cilica_heap::Object;
use cilica_lower::{Count, Label, Op, Reg};

pub(super) type Handler = unsafe fn(*const Instruction, *mut u64, &Thread, *const Count) -> Exit;

/// Where a handler has declined.
pub(super) struct Exit {
    pub at: *const Instruction,
    pub registers: *mut u64,
}

impl Exit {
    /// Stands for `at` when a call has ended in the second pass of an exception, or at the program's end.
    const EXCEPTION: usize = 0;
    const END: usize = 1;

    #[inline(always)]
    pub fn unwinding(registers: *mut u64, unwind: Unwind) -> Self {
        Self {
            at: core::ptr::without_provenance(if unwind == Unwind::Exit { Self::END } else { Self::EXCEPTION }),
            registers,
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Instruction {
    handler: Handler,
    operands: Operands,
}

#[derive(Clone, Copy)]
union Operands {
    /// Registers, counters and distances.
    fields: [u16; 4],
    /// Two fields, and a constant.
    halves: [i32; 2],
    /// One field, and a constant of 48 bits.
    packed: i64,
    /// For an operation whose operands do not fit.
    op: &'static Op,
}

impl Instruction {
    /// Leaves its operation to `run.rs`.
    pub(super) const DECLINE: Self = Self::new(|at, registers, _, _| Exit { at, registers }, [0; 4]);

    pub(super) const fn new(handler: Handler, fields: [u16; 4]) -> Self {
        Self { handler, operands: Operands { fields } }
    }

    pub(super) fn with_immediate(handler: Handler, [first, second]: [u16; 2], immediate: i32) -> Self {
        Self::new(handler, [first, second, immediate as u16, (immediate >> 16) as u16])
    }

    pub(super) fn with_wide(handler: Handler, register: Reg, bits: u64) -> Option<Self> {
        let packed = (bits as i64) << 16 | i64::from(register.0);
        (packed >> 16 == bits as i64).then_some(Self { handler, operands: Operands { packed } })
    }

    pub(super) fn with_op(handler: Handler, op: &'static Op) -> Self {
        Self { handler, operands: Operands { op } }
    }
}

/// Each method trusts that the instruction has the operand that it reads.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    pub at: *const Instruction,
    pub registers: *mut u64,
    pub thread: &'t Thread,
    pub counts: *const Count,
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each body is the one access that the caller vouches for")]
impl<'t> Cursor<'t> {
    #[inline(always)]
    pub unsafe fn dispatch(self) -> Exit {
        ((*self.at).handler)(self.at, self.registers, self.thread, self.counts)
    }

    #[inline(always)]
    pub unsafe fn field(self, nth: usize) -> u16 {
        (*self.at).operands.fields[nth]
    }

    #[inline(always)]
    pub unsafe fn immediate(self) -> u64 {
        i64::from((*self.at).operands.halves[1]) as u64
    }

    #[inline(always)]
    pub unsafe fn wide(self) -> u64 {
        ((*self.at).operands.packed >> 16) as u64
    }

    #[inline(always)]
    pub unsafe fn op(self) -> &'static Op {
        (*self.at).operands.op
    }

    #[inline(always)]
    pub unsafe fn get(self, register: Reg) -> u64 {
        self.registers.add(register.0.into()).read()
    }

    /// The value of the register that a field names.
    #[inline(always)]
    pub unsafe fn value(self, nth: usize) -> u64 {
        self.get(Reg(self.field(nth)))
    }

    #[inline(always)]
    pub unsafe fn object(self, register: Reg) -> Option<Object> {
        FromBits::from_bits(self.get(register))
    }

    /// The array or string in the register that a field names, with its length.
    #[inline(always)]
    pub unsafe fn sequence(self, nth: usize) -> Option<(Object, u32)> {
        self.object(Reg(self.field(nth))).map(|object| (object, object.field::<u32>(LENGTH_OFFSET as usize).read()))
    }

    /// Assigns the register, and moves on by one.
    #[inline(always)]
    pub unsafe fn assign(self, register: Reg, value: u64) -> Self {
        self.registers.add(register.0.into()).write(value);
        self.skip(1)
    }

    /// Assigns the register that the first field names, and moves on by one.
    #[inline(always)]
    pub unsafe fn give(self, value: u64) -> Self {
        self.assign(Reg(self.field(0)), value)
    }

    #[inline(always)]
    pub unsafe fn skip(self, instructions: isize) -> Self {
        Self { at: self.at.offset(instructions), ..self }
    }

    #[inline(always)]
    pub unsafe fn frame(self) -> &'t Frame {
        Frame::of_registers(self.registers)
    }

    /// Lets the rest of the runtime see the frame, at the instruction's operation.
    #[inline(always)]
    pub unsafe fn publish(self) -> InnermostFrame<'t> {
        let frame = InnermostFrame::at_operation(self.frame(), self.op());
        frame.publish(self.thread);
        frame
    }
}

/// Runs a frame that has threaded code, and the calls that stay in it, until a handler declines or compiled code unwinds.
/// Gives the frame that is then the innermost, at that operation.
#[inline(always)]
pub(in crate::interp) fn run<'f>(
    thread: &Thread,
    frame: InnermostFrame<'f>,
    start: Label,
) -> (InnermostFrame<'f>, Option<Unwind>) {
    let (at, counts) = (frame.instructions.get().wrapping_add(start.0 as usize), frame.code.counts.as_ptr());
    // SAFETY: the label has an instruction, and a handler that declines leaves its frame as the operation expects it.
    unsafe {
        let exit = Cursor { at, registers: frame.registers(), thread, counts }.dispatch();
        let frame = Frame::of_registers(exit.registers);
        let (label, unwind) = match exit.at as usize {
            Exit::EXCEPTION => (frame.at(), Some(Unwind::Exception)),
            Exit::END => (frame.at(), Some(Unwind::Exit)),
            _ => (Label(exit.at.offset_from_unsigned(frame.instructions.get()) as u32), None),
        };
        (InnermostFrame::new(frame, label), unwind)
    }
}
