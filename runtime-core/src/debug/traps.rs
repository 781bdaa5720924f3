//! Where the program's own threads stop.

use super::statements::points_of;
use super::watch::{self, Watch};
use crate::stack::InnermostFrame;
use crate::state::Thread;
use crate::support::Unwind;
use crate::threads;
use cilica_debug::{Cause, Stop, Thrown};
use cilica_heap::{HandleKind, Object};
use cilica_types::Method;
use core::ops::ControlFlow;

/// The frame is about to run an operation whose instruction is a trap.
#[cold]
#[inline(never)]
pub(crate) fn at_operation(thread: &Thread, frame: InnermostFrame<'_>) -> Result<(), Unwind> {
    let method = frame.code.method;
    let Some(points) = watch::is_watched(thread.vm, method).then(|| points_of(thread.vm, frame.code)).flatten() else {
        return Ok(());
    };
    let point = points[frame.at().0 as usize];
    let cause = &mut |watch: &mut Watch| {
        let is_here = |il_offset| point.is_first && point.statement == Some(il_offset);
        let breakpoint = watch.breakpoints_in(method).find(|breakpoint| is_here(breakpoint.il_offset));
        let ends_step =
            watch.is_own(method) && watch.step.as_mut().is_some_and(|step| step.ends_at(thread, frame, point));
        (breakpoint.is_some() || ends_step).then_some(Cause::Statement { breakpoint, ends_step })
    };
    stop(thread, None, cause).map(drop)
}

/// The first pass of an exception has reached a frame of `method`. Tells whether the thread stopped.
#[cold]
#[inline(never)]
pub(crate) fn at_throw(thread: &Thread, exception: Object, method: Method) -> ControlFlow<Unwind, bool> {
    let cause = &mut |watch: &mut Watch| {
        let stops = watch.thrown == Thrown::Anywhere || watch.thrown == Thrown::InOwnCode && watch.is_own(method);
        stops.then_some(Cause::Thrown)
    };
    stop(thread, Some(exception), cause).map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

/// For an exception that nothing handles, or else for `Debugger.Break`.
pub(crate) fn at_break(thread: &Thread, unhandled: Option<Object>) -> Result<(), Unwind> {
    let cause = &mut |watch: &mut Watch| match unhandled {
        Some(_) => watch.stops_at_unhandled.then_some(Cause::Unhandled),
        None => watch.is_attached.then_some(Cause::Break),
    };
    stop(thread, unhandled, cause).map(drop)
}

/// Stops if there is a cause to. The debugger sees one stop at a time, so threads take turns in the order of their arrival.
/// Each asks again when its turn comes.
fn stop(
    thread: &Thread,
    exception: Option<Object>,
    cause: &mut dyn FnMut(&mut Watch) -> Option<Cause>,
) -> Result<bool, Unwind> {
    let vm = thread.vm;
    let Some(lock) = watch::shared(vm) else { return Ok(false) };
    let mut shared = lock.lock();
    if cause(&mut shared.watch).is_none() {
        return Ok(false);
    }
    let ticket = shared.next_ticket;
    shared.next_ticket += 1;
    drop(shared);
    let await_turn = |turn| threads::park_until(thread, None, || lock.lock().turn >= turn).or(Err(Unwind::Exit));
    await_turn(ticket)?;

    let mut shared = lock.lock();
    let Some(cause) = cause(&mut shared.watch) else {
        drop(shared);
        watch::end_turn(vm, lock);
        return Ok(false);
    };
    let handle = exception.and_then(|_| vm.heap.new_handle(HandleKind::Strong, exception).ok());
    shared.posted = Some((Stop { thread: Some(thread.slot.id().0), cause }, handle));
    let agent = shared.agent;
    drop(shared);
    vm.threads.unpark(agent);
    await_turn(ticket + 1).map(|_| true)
}
