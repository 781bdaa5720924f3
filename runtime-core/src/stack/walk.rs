//! Walking a thread's managed frames, in every tier.

use super::activation::{Activation, links};
use super::interpreted::Frame;
use super::segment::Segment;
use crate::seam;
use crate::state::Thread;
use cilica_lower::{Code, Label, Position};
use core::ops::ControlFlow;

/// One method's activation, whichever tier runs it and whether or not it was inlined.
#[derive(Clone, Copy)]
pub(crate) struct ManagedFrame {
    pub code: &'static Code,
    /// The operation that it is in.
    pub at: Label,
    /// The address of [`Code::environment`], if the method has one.
    pub environment: usize,
}

impl ManagedFrame {
    pub fn position(&self) -> Position {
        self.code.position(self.at)
    }
}

/// How far a walk goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    ToBoundary,
    WholeStack,
}

/// Visits managed frames from the innermost out. `visit` may run managed code.
pub(crate) fn walk<B>(
    thread: &Thread,
    reach: Reach,
    mut visit: impl FnMut(ManagedFrame) -> ControlFlow<B>,
) -> ControlFlow<B> {
    for link in links(thread) {
        match link.activation {
            Activation::Interpreted(_) => {
                // SAFETY: the record stays linked during the walk, and the thread is the calling one or is stopped.
                let frames = unsafe { link.activation.innermost_frame() }.into_iter().flat_map(Frame::and_callers);
                for frame in frames.filter(|frame| !frame.is_taken_over.get()) {
                    visit(frame.describe())?;
                }
            }
            // SAFETY: the record stays linked during the walk, and the thread is the calling one or is stopped.
            Activation::Compiled(context) => seam::walk_segment(thread, unsafe { Segment::new(context) }, &mut visit)?,
            Activation::Boundary(_) | Activation::Entry(_) if reach == Reach::ToBoundary => break,
            Activation::Boundary(_) | Activation::Entry(_) | Activation::Stopped(_) | Activation::Native => {}
        }
    }
    ControlFlow::Continue(())
}

pub(crate) fn each_frame(thread: &Thread, reach: Reach, mut visit: impl FnMut(ManagedFrame)) {
    let _ = walk(thread, reach, |frame| {
        visit(frame);
        ControlFlow::<()>::Continue(())
    });
}
