//! Reading the interpreter's registers out of a compiled frame that stays as it is.

use super::context::Context;
use super::walk::{self, Origin};
use crate::stack::Segment;
use crate::state::Vm;
use cilica_codegen::{Source, State, StateEntry};
use cilica_lower::Reg;
use core::ops::ControlFlow;

/// A register of the segment's method at `depth`, counting inlined ones. `link` is the address of the segment's record.
///
/// It gives `None` unless the frame state has the value whole, with any memory in the frame that it points at.
pub(crate) fn register_value(vm: &Vm, segment: Segment<'_>, link: usize, mut depth: usize, wanted: Reg) -> Option<u64> {
    let context = segment.context();
    let is_partial = Context::partial_frame_end(context, link).is_some();
    // For each machine register, where the value is that the frame in hand has in it.
    // SAFETY: these only take addresses inside the context.
    let mut places: [Option<*const u64>; 64] = core::array::from_fn(|index| unsafe {
        match index {
            0..19 | 32.. if is_partial => None,
            0..=30 => Some(&raw const (*context).x[index]),
            32..62 => Some(&raw const (*context).v[index - 32][0]),
            _ => None,
        }
    });
    for frame in walk::of_segment(vm, segment) {
        let mut methods = 0;
        match frame.origin {
            Origin::Jit(function, site) => methods = function.inline_chain(site).count(),
            Origin::Precompiled(found) => {
                let mut count = |_| {
                    methods += 1;
                    ControlFlow::<()>::Continue(())
                };
                _ = vm.jit.precompiled()?.walk(vm, &found.function, found.site, 0, &mut count).ok()?;
            }
        }
        if depth < methods {
            let Origin::Jit(function, site) = frame.origin else { return None };
            let state = site.state(function.states)?;
            return match source_of(state, depth, wanted)? {
                // SAFETY: the state describes this frame, and each place lies in the segment or in its context.
                Source::Register(register) => places[usize::from(register.index())].map(|it| unsafe { it.read() }),
                // SAFETY: as above.
                Source::Spill(offset) => Some(unsafe { frame.base.slot(offset) }.get()),
                Source::Constant(bits) => Some(bits),
                Source::FrameAddress(offset) if !has_promoted_homes(state) => Some(frame.base.address(offset) as u64),
                Source::FrameAddress(_) | Source::Object(_) => None,
            };
        }
        depth -= methods;
        for (register, offset) in frame.layout().saved_registers() {
            places[usize::from(register.index())] = Some(frame.base.address(offset) as *const u64);
        }
    }
    None
}

fn source_of(mut state: State<'_>, depth: usize, wanted: Reg) -> Option<Source> {
    let is_frame = |entry: &StateEntry| matches!(entry, StateEntry::Frame { .. });
    state.by_ref().filter(is_frame).nth(depth)?;
    state.take_while(|entry| !is_frame(entry)).find_map(|entry| match entry {
        StateEntry::Register { register, value } if register == wanted => Some(value),
        _ => None,
    })
}

fn has_promoted_homes(mut state: State<'_>) -> bool {
    state.any(|entry| matches!(entry, StateEntry::Store { base: Source::FrameAddress(_), .. }))
}
