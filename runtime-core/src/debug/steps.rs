//! Where a step ends.
//!
//! An ordinary step belongs to one thread, and ends by the depth of its stack. A step in an async method follows that
//! method's state machine from thread to thread, and once the machine has finished, ends in whatever runs next there.

use super::frames::{self, FoundFrame};
use super::record::Record;
use super::statements::Point;
use super::{Answer, watch};
use crate::stack::{self, InnermostFrame, Reach};
use crate::state::Thread;
use cilica_debug::StepKind;
use cilica_heap::{Handle, HandleKind, Object};
use cilica_lower::Op;
use cilica_types::Method;

/// Values of a state machine's state. Above these it awaits something, and below them an async iterator has yielded.
const RUNNING: i32 = -1;
const FINISHED: i32 = -2;

#[derive(Clone, Copy)]
pub(super) struct Step {
    /// With none, it ends at the next statement of any thread.
    thread: Option<u64>,
    kind: StepKind,
    /// How many frames the thread has, up to and with the one that steps.
    depth: usize,
    /// The innermost of the user's methods among those.
    methods: [Option<Method>; 32],
    /// The `MoveNext` of the async method that steps, and its machine. One that is a struct moves, and has no handle.
    machine: Option<(Method, Option<Handle>)>,
}

fn depth_of(thread: &Thread) -> usize {
    let mut depth = 0;
    stack::each_frame(thread, Reach::WholeStack, |_| depth += 1);
    depth
}

impl Step {
    pub const TO_FIRST_STATEMENT: Self =
        Self { thread: None, kind: StepKind::In, depth: 0, methods: [None; _], machine: None };

    pub fn new(thread: &Thread, index: u32, kind: StepKind) -> Answer<Self> {
        let frame = frames::find(thread, index)?;
        let (mut methods, mut depth) = ([None; 32], 0_usize);
        stack::each_frame(thread, Reach::WholeStack, |outer| {
            depth += 1;
            let method = Some(outer.code.method).filter(|&it| depth > index as usize && watch::can_be_watched(it));
            if let Some(place) = methods.iter_mut().find(|place| place.is_none() || **place == method) {
                *place = method;
            }
        });
        let method = frame.managed.code.method;
        let is_async = method.name == "MoveNext" && Record::is_async_machine(method.owner);
        let hold = |machine| thread.vm.heap.new_handle(HandleKind::WeakLong, Some(machine));
        let machine = if is_async { Some((method, machine_of(&frame).map(hold).transpose()?)) } else { None };
        Ok(Self { thread: Some(thread.slot.id().0), kind, depth: depth - index as usize, methods, machine })
    }

    pub fn handle(&self) -> Option<Handle> {
        self.machine?.1
    }

    pub fn may_end_in(&self, method: Method) -> bool {
        self.kind == StepKind::In
            || self.methods.contains(&Some(method))
            || self.machine.is_some() && method.name == "MoveNext"
    }

    /// The frame is about to run an operation of the user's own code.
    pub fn ends_at(&mut self, thread: &Thread, frame: InnermostFrame<'_>, point: Point) -> bool {
        let id = thread.slot.id().0;
        if let Some((move_next, handle)) = self.machine {
            let target = |handle: Handle| thread.vm.heap.settle(handle).target();
            let is_same = |handle: Handle| target(handle) == machine_of(&FoundFrame::trapped(thread, frame));
            if frame.code.method == move_next && handle.is_none_or(is_same) {
                self.thread = Some(id);
                return point.is_first && self.kind != StepKind::Out;
            }
            if let Some(handle) = handle {
                let state = target(handle).and_then(|machine| Record::of(machine).machine_state());
                let is_due =
                    state.is_some_and(|state| state <= FINISHED || state == RUNNING && self.kind == StepKind::In);
                return is_due && point.is_first && self.thread == Some(id);
            }
        }
        let previous = frame.at().0.checked_sub(1).map(|label| frame.code.ops[label as usize]);
        let has_returned = point.statement.is_some() && matches!(previous, Some(Op::Call(_)));
        if self.thread.is_some_and(|own| own != id) || !(point.is_first || has_returned) {
            return false;
        }
        match (self.kind, point.is_first) {
            (StepKind::In, true) => true,
            (StepKind::Over, true) => depth_of(thread) <= self.depth,
            _ => depth_of(thread) < self.depth,
        }
    }
}

fn machine_of(frame: &FoundFrame<'_>) -> Option<Object> {
    frame.variable(0).ok()?.object()
}
