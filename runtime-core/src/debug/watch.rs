//! What the debugger has asked to stop at, and the methods that are therefore watched.

use super::steps::Step;
use crate::exec::MethodState;
use crate::stack::{self, Frame};
use crate::state::{HAS_DEBUGGER, Vm};
use crate::threads::{self, Stopped};
use crate::{compiled, interp};
use cilica_base::{Fallible, Lock, OnceRef, ThreadId, Vec};
use cilica_debug::{Location, MAX_BREAKPOINTS, Stop, Thrown};
use cilica_heap::Handle;
use cilica_types::Method;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

/// The flags change only while every thread is stopped.
#[derive(Default)]
pub(crate) struct Debugger {
    is_attached: AtomicBool,
    is_watching: AtomicBool,
    stops_at_throws: AtomicBool,
    shared: OnceRef<Lock<'static, Shared>>,
}

/// What the program's threads and the agent share.
pub(super) struct Shared {
    pub agent: ThreadId,
    pub watch: Watch,
    /// With the exception, if it is for one.
    pub posted: Option<(Stop, Option<Handle>)>,
    /// The ticket of the thread that may post, or has.
    pub turn: u64,
    pub next_ticket: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Watch {
    pub is_attached: bool,
    pub thrown: Thrown,
    pub stops_at_unhandled: bool,
    /// A bit for each module that is the user's own code.
    pub own_modules: [u64; 16],
    /// Those in use come first.
    pub breakpoints: [Option<Location>; MAX_BREAKPOINTS],
    pub step: Option<Step>,
}

impl Watch {
    pub const NOTHING: Self = Self {
        is_attached: false,
        thrown: Thrown::Never,
        stops_at_unhandled: false,
        own_modules: [0; _],
        breakpoints: [None; _],
        step: None,
    };

    pub fn is_own(&self, method: Method) -> bool {
        let module = method.module.index as usize;
        self.own_modules.get(module / 64).is_some_and(|word| word >> (module % 64) & 1 != 0)
    }

    pub fn breakpoints_in(&self, method: Method) -> impl Iterator<Item = Location> {
        let is_in = move |at: &Location| (at.module, at.method) == (method.module.index, method.row.0);
        self.breakpoints.iter().map_while(|&breakpoint| breakpoint).filter(is_in)
    }

    pub fn covers(&self, method: Method) -> bool {
        let is_stepped = || self.is_own(method) && self.step.as_ref().is_some_and(|step| step.may_end_in(method));
        can_be_watched(method) && (self.breakpoints_in(method).next().is_some() || is_stepped())
    }
}

pub(super) fn can_be_watched(method: Method) -> bool {
    method.module.packed.is_user() && !method.loader.is_collectible()
}

#[inline]
pub(crate) fn is_debugger_attached(vm: &Vm) -> bool {
    HAS_DEBUGGER && vm.debugger.is_attached.load(Relaxed)
}

/// Whether any method is watched.
#[inline(always)]
pub(crate) fn is_watching(vm: &Vm) -> bool {
    HAS_DEBUGGER && vm.debugger.is_watching.load(Relaxed)
}

#[inline]
pub(crate) fn stops_at_throws(vm: &Vm) -> bool {
    HAS_DEBUGGER && vm.debugger.stops_at_throws.load(Relaxed)
}

#[inline]
pub(crate) fn is_watched(vm: &Vm, method: Method) -> bool {
    #[cold]
    fn is_covered(vm: &Vm, method: Method) -> bool {
        can_be_watched(method) && shared(vm).is_some_and(|shared| shared.lock().watch.covers(method))
    }
    is_watching(vm) && is_covered(vm, method)
}

/// There is none until an agent has started.
pub(super) fn shared(vm: &Vm) -> Option<&'static Lock<'static, Shared>> {
    vm.debugger.shared.get().filter(|_| HAS_DEBUGGER)
}

/// Makes the calling thread the agent.
pub(super) fn become_agent(vm: &Vm) -> Fallible<&'static Lock<'static, Shared>> {
    let shared = vm.debugger.shared.get_or_try(|| {
        let mut shared =
            Lock::new(Shared { agent: ThreadId(0), watch: Watch::NOTHING, posted: None, turn: 0, next_ticket: 0 });
        shared.yield_through(vm.threads.host());
        vm.memory.alloc(shared).map(|shared| &*shared)
    })?;
    shared.lock().agent = vm.threads.current();
    Ok(shared)
}

/// Lets the thread whose turn it was go on, and the next one post.
pub(super) fn end_turn(vm: &'static Vm, shared: &Lock<'_, Shared>) {
    shared.lock().turn += 1;
    threads::slots(vm).for_each(|slot| vm.threads.unpark(slot.id()));
}

/// Edits the watch, and brings all code into line with it. Gives how many compiled frames of watched methods run on.
pub(super) fn change(
    vm: &Vm,
    shared: &Lock<'_, Shared>,
    world: &Stopped,
    edit: impl FnOnce(&mut Watch),
) -> Fallible<u32> {
    let old = shared.lock().watch;
    let mut new = old;
    edit(&mut new);
    let scratch = vm.memory.scratch();
    let (mut changed, mut room) = (Vec::new(&scratch), Ok(()));
    vm.universe.loader.for_each_method(|method| {
        if let Some(threaded) = MethodState::of(method).and_then(|state| state.threaded.get())
            && old.covers(method) != new.covers(method)
        {
            room = room.and(changed.push(threaded));
        }
    });
    room?;

    shared.lock().watch = new;
    vm.debugger.is_attached.store(new.is_attached, Relaxed);
    vm.debugger.is_watching.store(new.breakpoints[0].is_some() || new.step.is_some(), Relaxed);
    vm.debugger.stops_at_throws.store(new.thrown != Thrown::Never, Relaxed);
    let machine = |watch: &Watch| watch.step.as_ref().and_then(Step::handle);
    machine(&old).filter(|&handle| Some(handle) != machine(&new)).inspect(|&handle| vm.heap.free_handle(handle));

    changed.iter().for_each(|threaded| interp::retranslate(vm, threaded, world));
    for link in world.threads().flat_map(stack::links) {
        // SAFETY: the record is linked, and its thread is stopped.
        for frame in unsafe { link.activation.innermost_frame() }.into_iter().flat_map(Frame::and_callers) {
            if new.covers(frame.code.method) {
                frame.instructions.set(interp::threaded_code(vm, frame.code));
            }
        }
    }
    // A caller that was compiled around a watched method is compiled again, so that it can inline that.
    let is_released = |method| old.covers(method) && !new.covers(method);
    Ok(compiled::invalidate_where(vm, world, &|method| new.covers(method), &is_released))
}
