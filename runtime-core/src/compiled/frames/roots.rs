//! The references in the frames of a segment, by the stack maps of their sites.

use super::context::{Context, FP};
use super::walk::{self, CompiledFrame, Origin};
use crate::compiled::code::precompiled::Return;
use crate::gc::Callee;
use crate::stack::Segment;
use crate::state::{Thread, Vm};
use cilica_codegen::{LiveRange, Source, StackMap, StateEntry};
use cilica_heap::Roots;
use cilica_types::Loader;
use core::ops::Range;

const WORD: usize = size_of::<usize>();

/// These carry the arguments and results of calls, and those of slow paths.
const PASSED_REGISTERS: Range<usize> = 0..16;

impl CompiledFrame<'_> {
    fn stack_map(&self) -> StackMap {
        match self.origin {
            Origin::Jit(_, site) => site.map,
            Origin::Precompiled(Return { site, .. }) => site.map,
        }
    }

    fn loaders(&self) -> &[Loader] {
        if let Origin::Jit(function, _) = self.origin { function.loaders } else { &[] }
    }

    /// A frame keeps the loaders of the methods that it is in, and of all that deoptimization would put in their frames.
    fn scan_loaders(&self, roots: &mut Roots<'_, '_>) {
        let Origin::Jit(function, site) = self.origin else { return };
        if function.loaders.is_empty() {
            return;
        }
        function.inline_chain(site).for_each(|(code, _)| roots.word(core::ptr::from_ref(code) as usize));
        for entry in site.state(function.states).into_iter().flatten() {
            let sources = match entry {
                StateEntry::Object { class: source } | StateEntry::Register { value: source, .. } => [source; 2],
                StateEntry::Store { base, value, .. } => [base, value],
                StateEntry::Frame { .. } => continue,
            };
            for source in sources {
                if let Source::Constant(word) = source {
                    roots.word(word as usize);
                }
            }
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

/// A loop may hold a guard's class in a register throughout. That must not keep the class, for unloading it invalidates
/// the code.
#[cold]
fn is_in_any(vm: &Vm, loaders: &[Loader], word: usize) -> bool {
    vm.heap
        .owners
        .owner_of(word)
        .is_some_and(|owner| loaders.iter().any(|loader| loader.anchor() == Some(owner.address())))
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
            frame.scan_loaders(roots);
            if core::mem::take(&mut has_arguments) || layout.has_localloc {
                roots.range(below..frame.base.address(0));
            }
            let weak = frame.loaders();
            let scan = |roots: &mut Roots<'_, '_>, word: usize| {
                if weak.is_empty() || !is_in_any(thread.vm, weak, word) {
                    roots.word(word);
                }
            };
            for register in frame.stack_map().registers() {
                scan(roots, places[usize::from(register.number())].read() as usize);
            }
            frame.each_live_range(|LiveRange { offset, size, .. }| {
                let start = frame.base.address(offset);
                match size as usize {
                    // A spill.
                    WORD => scan(roots, (start as *const usize).read_volatile()),
                    size => roots.range(start..start + size),
                }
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
