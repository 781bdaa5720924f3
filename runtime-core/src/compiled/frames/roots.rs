//! The references in the frames of a segment, by the stack maps of their sites.

use super::context::{Context, FP};
use super::walk::{self, CompiledFrame, Origin};
use crate::compiled::code::precompiled::Return;
use crate::gc::Callee;
use crate::stack::Segment;
use crate::state::Thread;
use cilica_codegen::{LiveRange, StackMap};
use cilica_heap::Roots;
use core::ops::Range;

/// These carry the arguments and results of calls, and those of slow paths.
const PASSED_REGISTERS: Range<usize> = 0..16;

impl CompiledFrame<'_> {
    fn stack_map(&self) -> StackMap {
        match self.origin {
            Origin::Jit(_, site) => site.map,
            Origin::Precompiled(Return { site, .. }) => site.map,
        }
    }

    fn each_live_range(&self, mut visit: impl FnMut(LiveRange)) {
        let map = self.stack_map();
        match self.origin {
            Origin::Jit(function, _) => {
                function.live_ranges.iter().filter(|it| it.covers(map)).for_each(|&it| visit(it))
            }
            Origin::Precompiled(Return { function, .. }) => {
                function.live_ranges().filter(|it| it.covers(map)).for_each(visit)
            }
        }
    }
}

/// Scans a segment's frames, and returns the address at which they end. `link` is the address of
/// the segment's record.
pub(crate) fn scan_segment(
    thread: &Thread,
    segment: Segment<'_>,
    link: usize,
    callee: Callee,
    roots: &mut Roots<'_, '_>,
) -> usize {
    let context = segment.context();
    // SAFETY: no thread stops in a prologue, so each frame is complete and has what its map lists.
    unsafe {
        // For each general register, where the value is that the frame in hand has in it.
        let mut places: [*const u64; FP] = core::array::from_fn(|number| &raw const (*context).x[number]);
        let (mut below, passed) = match Context::partial_frame_end(context, link) {
            Some(end) => (end, 0..0),
            None => ((*context).sp, PASSED_REGISTERS),
        };
        let mut has_arguments = callee == Callee::Runtime;
        if has_arguments {
            places[passed].iter().for_each(|place| roots.word(place.read() as usize));
        }
        let mut end = (*context).x[FP] as usize;
        for frame in walk::of_segment(thread.vm, segment) {
            let layout = frame.layout();
            if core::mem::take(&mut has_arguments) || layout.has_localloc {
                roots.range(below..frame.base.address(0));
            }
            for register in frame.stack_map().registers() {
                roots.word(places[usize::from(register.number())].read() as usize);
            }
            frame.each_live_range(|LiveRange { offset, size, .. }| {
                let start = frame.base.address(offset);
                roots.range(start..start + size as usize);
            });
            for (register, offset) in layout.saved_registers().filter(|(register, _)| !register.is_vector()) {
                places[usize::from(register.number())] = frame.base.address(offset) as *const u64;
            }
            below = frame.base.address(layout.size + layout.stack_bytes);
            end = frame.base.caller().0.address(0);
        }
        if has_arguments {
            // A tail call has left the segment with no frame.
            roots.range(below..end);
        }
        end
    }
}
