//! The references on a stopped thread's stack.
//!
//! One stale word can keep a whole queue alive, so as little as possible is scanned:
//!
//! - An interpreted frame gives its live registers and homes, and a compiled one what its site's stack map lists. The
//!   interpreter's own machine frames hold nothing more, and are passed over.
//! - Other Rust frames are scanned word by word, in *runs* from one record to the next. A function that starts a run is
//!   never inlined, so that its callers' locals all lie above its record.
//! - Where a thread may stay for long, or stops again and again, its Rust code says what it holds instead: see
//!   `stack::holding_only` and [`Activation::Entry`].

use crate::seam;
use crate::stack::{self, Activation, Frame, Segment};
use crate::state::Thread;
use cilica_heap::Roots;

/// What a managed frame has called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Callee {
    /// Managed code, or Rust that has said what it holds. The call's arguments are no longer the caller's to keep.
    HoldsItsArguments,
    Runtime,
}

pub(crate) fn scan_stack(thread: &Thread, roots: &mut Roots<'_, '_>) {
    let only_root = thread.only_root.get();
    match only_root {
        Some(root) => roots.word(root),
        None => thread.tail_call.scan(roots),
    }
    thread.tail_call.scan_set_aside(roots);
    let is_passed_over =
        |activation| only_root.is_some() && matches!(activation, Activation::Stopped(_) | Activation::Native);
    let end_run = |run: Option<usize>, end: usize, roots: &mut Roots<'_, '_>| {
        if let Some(start) = run.filter(|&start| start < end) {
            // SAFETY: both ends are records on this thread's stack.
            unsafe { roots.range(start..end) };
        }
    };
    // Where the run began, if the walk is inside one; and where the segment that it has just left ended.
    let (mut run, mut segment_end) = (None, None);
    let mut callee = Callee::HoldsItsArguments;
    let mut links = stack::links(thread).peekable();
    let mut is_in_native = false;
    while let Some(link) = links.next_if(|link| is_passed_over(link.activation)) {
        is_in_native |= matches!(link.activation, Activation::Native);
    }
    // An interpreted frame may poll before its first operation. If that is a call, the arguments are still the frame's.
    if !is_in_native && links.peek().is_some_and(|link| matches!(link.activation, Activation::Interpreted(_))) {
        callee = Callee::Runtime;
    }
    for link in links {
        let (address, after_segment) = (core::ptr::from_ref(link) as usize, segment_end.take());
        callee = match link.activation {
            Activation::Boundary(registers) | Activation::Stopped(registers) => {
                // SAFETY: the registers outlive their record.
                unsafe { &*registers }.0.iter().for_each(|&word| roots.word(word));
                // The stub that called the segment has saved Rust's registers.
                run = run.or(after_segment).or(Some(address));
                Callee::Runtime
            }
            Activation::Entry(root) => {
                end_run(run.take(), address, roots);
                roots.word(root);
                Callee::Runtime
            }
            Activation::Native => {
                end_run(run.take(), address, roots);
                Callee::Runtime
            }
            Activation::Compiled(context) => {
                end_run(run.take(), address.max(context as usize), roots);
                // SAFETY: the context is this record's, and the thread is stopped.
                let segment = unsafe { Segment::new(context) };
                segment_end = Some(seam::scan_segment(thread, segment, address, callee, roots));
                Callee::HoldsItsArguments
            }
            Activation::Interpreted(_) => {
                end_run(run.take(), address, roots);
                // SAFETY: the record is linked, and the thread is stopped.
                for frame in unsafe { link.activation.innermost_frame() }.into_iter().flat_map(Frame::and_callers) {
                    seam::scan_frame(frame, thread, core::mem::replace(&mut callee, Callee::HoldsItsArguments), roots);
                }
                Callee::HoldsItsArguments
            }
        };
    }
    end_run(run, thread.stack.top, roots);
}
