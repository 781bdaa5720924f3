//! The frames of a stopped thread, and which of their variables still hold their values.
//!
//! - A variable that is live holds its value in any tier, though compiled code may have it in no form that can be read.
//! - In a `Debug` build an interpreted frame keeps its dead variables too, and the collector scans them. Deoptimization
//!   cannot bring those back, so it fills their registers with [`LOST`], which the next assignment overwrites. Memory has
//!   no such mark: a dead variable there counts only if the frame's witness shows that it was never compiled.

use super::places::{Holder, Variable};
use super::{Answer, Refusal};
use crate::compiled;
use crate::stack::{self, Activation, Frame, InnermostFrame, ManagedFrame, Segment};
use crate::state::Thread;
use cilica_lower::{Liveness, Op, Reg, Registers};
use core::ops::ControlFlow;

/// No address, and no 32-bit value. A `long` that happens to equal it is shown as optimized away.
const LOST: u64 = 0x7FF7_DEAD_C0DE_F00D;

#[derive(Clone, Copy)]
enum Tier<'t> {
    Interpreted(&'t Frame),
    /// With the address of the segment's record, and the frame's depth in the segment.
    Compiled(Segment<'t>, usize, usize),
}

pub(super) struct FoundFrame<'t> {
    thread: &'t Thread,
    pub managed: ManagedFrame,
    tier: Tier<'t>,
    /// It has stopped before its operation, and not inside that.
    pub is_trapped: bool,
}

/// Frames count from the innermost, as [`stack::walk`] visits them.
pub(super) fn find(thread: &Thread, index: u32) -> Answer<FoundFrame<'_>> {
    let mut inner = 0..index;
    let mut visit = |managed, tier| match inner.next() {
        Some(_) => ControlFlow::Continue(()),
        None => ControlFlow::Break(FoundFrame { thread, managed, tier, is_trapped: false }),
    };
    let found = stack::links(thread).try_for_each(|link| {
        let Activation::Compiled(context) = link.activation else {
            // SAFETY: the record is linked, and its thread is stopped.
            let frames = unsafe { link.activation.innermost_frame() }.into_iter().flat_map(Frame::and_callers);
            let mut running = frames.filter(|frame| !frame.is_taken_over.get());
            return running.try_for_each(|frame| visit(frame.describe(), Tier::Interpreted(frame)));
        };
        // SAFETY: as above.
        let (segment, mut depth) = (unsafe { Segment::new(context) }, 0);
        compiled::walk_segment(thread, segment, |managed| {
            depth += 1;
            visit(managed, Tier::Compiled(segment, core::ptr::from_ref(link) as usize, depth - 1))
        })
    });
    found.break_value().ok_or("the thread has no such frame".into())
}

impl<'t> FoundFrame<'t> {
    pub fn trapped(thread: &'t Thread, frame: InnermostFrame<'t>) -> Self {
        Self { thread, managed: frame.describe(), tier: Tier::Interpreted(frame.into_frame()), is_trapped: true }
    }

    /// The parameters come first, and then the locals.
    pub fn variable(&self, index: u32) -> Answer<Variable> {
        let ManagedFrame { code, at, .. } = self.managed;
        let debug = code.debug.ok_or("the method is not the user's")?;
        let variable = debug.variables.get(index as usize).ok_or("the method has no such variable")?;
        let cilica_lower::Variable { ty, register, offset } = variable.ok_or(Refusal::OptimizedAway)?;
        let is_argument = u32::from(register.0) == index && (index as usize) < code.signature.parameters.len();
        let has_started = at >= debug.body_start;
        let is_kept = match (self.tier, debug.witness) {
            (Tier::Interpreted(frame), Some(witness)) if has_started => {
                // SAFETY: both are the code's registers, and its prologue has assigned them.
                LOST != unsafe { frame.get(if offset.is_some() { witness } else { register }) }
            }
            _ => false,
        };
        if !(is_kept || (has_started || is_argument) && self.is_live(register)?) {
            return Err(Refusal::OptimizedAway);
        }
        let word = match self.tier {
            Tier::Interpreted(frame) => Holder::Register(frame.registers().wrapping_add(register.0.into())),
            Tier::Compiled(segment, link, depth) => {
                let bits = compiled::register_value(self.thread.vm, segment, link, depth, register);
                Holder::Copy(bits.ok_or(Refusal::OptimizedAway)?)
            }
        };
        let holder = offset.map_or(word, |offset| Holder::Memory(word.read(8) as usize + offset as usize));
        let is_compiled = matches!(self.tier, Tier::Compiled(..));
        Ok(Variable {
            ty,
            holder,
            why_fixed: is_compiled.then_some("the frame is compiled: step to a line of it first"),
        })
    }

    /// As the collector has it: a call's arguments are its callee's to keep.
    fn is_live(&self, register: Reg) -> Answer<bool> {
        let (ManagedFrame { code, at, .. }, scratch) = (self.managed, self.thread.vm.memory.scratch());
        let (liveness, buffer) = (Liveness::compute(code, &scratch)?, scratch.filled(Registers::words(code), 0)?);
        let is_in_call = !self.is_trapped && matches!(code.ops[at.0 as usize], Op::Call(_));
        Ok(if is_in_call { liveness.during(code, at, buffer) } else { liveness.before(code, at, buffer) }
            .contains(register))
    }
}

/// Comes before deoptimization sets the frame's live registers.
#[cfg(compiled_code)]
#[inline]
pub(crate) fn prepare_deoptimized(vm: &crate::state::Vm, frame: &Frame) {
    let code = frame.code;
    let Some(debug) = code.debug.filter(|_| crate::state::HAS_DEBUGGER) else { return };
    let in_registers = code.kept_variables().filter(|variable| variable.offset.is_none());
    for register in in_registers.map(|variable| variable.register).chain(debug.witness) {
        // SAFETY: it is one of the code's.
        unsafe { frame.set(register, LOST) };
    }
    if super::is_watched(vm, code.method) {
        frame.instructions.set(crate::interp::threaded_code(vm, code));
    }
}
