//! The second pass of an exception, through the frames of a segment.

use super::context::Context;
use super::deopt::{Cause, deoptimize};
use super::innermost::InnermostContext;
use super::walk::CompiledFrame;
use crate::compiled::calls::marshal::Next;
use crate::compiled::calls::stubs::{self, Ending};
use crate::compiled::code::address::CodeAddress;
use crate::state::Thread;
use crate::support::Unwind;

/// Pops frames up to the next handler or the end of the segment.
#[inline(never)]
pub(crate) fn unwind_segment(thread: &Thread, context: InnermostContext<'_>, unwind: Unwind) -> Next {
    while let Some(frame) = CompiledFrame::innermost(thread.vm, context.segment()) {
        match (unwind, frame.landing()) {
            (Unwind::Exception, Some(_)) if frame.is_patched => return deoptimize(thread, context, Cause::Exception),
            (Unwind::Exception, Some(landing)) => return Ok(landing),
            (Unwind::Exception, None) => context.with(|context| frame.pop(context)),
            // The frame may be incomplete, and no register matters any more.
            (Unwind::Exit, _) => context.with(|context| frame.pop_record(context)),
        }
    }
    let ending = if unwind == Unwind::Exit { Ending::Exit } else { Ending::Exception };
    Ok(context.with(|context| end_segment(context, ending)))
}

/// Makes the context end its segment's [`stubs::call`], to which it has been unwound.
pub(super) fn end_segment(context: &mut Context, ending: Ending) -> CodeAddress {
    context.x[0] = ending as u64;
    CodeAddress::of_stub(stubs::end_call)
}
