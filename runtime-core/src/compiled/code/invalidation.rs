//! Taking code out of use, and freeing it once no frame is left.

use super::function::{Function, LinkKind, Status};
use super::hierarchy;
use super::install::CodeRegistry;
use crate::compiled::calls::stubs;
use crate::compiled::frames::walk;
use crate::state::{Thread, Vm};
use crate::threads::{self, Stopped};
use cilica_types::{Loader, Method};
use core::ptr::NonNull;

impl CodeRegistry {
    /// From now on nothing enters the function. If it is invalid, [`sweep_code`] must follow.
    pub(in crate::compiled) fn retire(&mut self, vm: &Vm, function: &'static Function, status: Status) {
        let old = function.status.get();
        function.status.set(old.max(status));
        self.has_unpatched_frames |= status == Status::Invalid && old != Status::Invalid;
        if old != Status::Live {
            return;
        }
        function.method_state.tier.remove(vm, self, function);
        if function.osr_entry.is_none() {
            self.set_entry(vm, function.code().method, stubs::first_entry());
        }
        function.next.set(self.retired.replace(function));
        self.retired_count += 1;
        vm.counters.jit_retired.increment();
    }

    fn sweep(&mut self, vm: &Vm, world: &Stopped) {
        world.threads().for_each(|thread| {
            for frame in walk::of_thread(thread) {
                let walk::Origin::Jit(function, _) = frame.origin else { continue };
                let status = function.status.get();
                function.is_on_stack.set(status != Status::Live);
                if status == Status::Invalid {
                    frame.patch(vm);
                }
            }
        });
        self.has_unpatched_frames = false;

        let mut next = self.retired.take();
        self.retired_count = 0;
        while let Some(function) = next {
            next = function.next.get();
            if function.is_on_stack.take() {
                function.next.set(self.retired.replace(function));
                continue;
            }
            function.links.get().iter().for_each(|link| self.unlink(link));
            vm.jit.chunks.assign(function.start.get(), function.size, None);
            vm.counters.jit_freed_bytes.add(function.size as u64);
            // SAFETY: the record starts with the function, of which no thread has a frame.
            unsafe { self.records.give_back(NonNull::from(function).cast(), function.record_size) };
        }
    }
}

/// Stops every thread, patches the frames of invalid functions, and frees the retired ones that have no frame.
pub(crate) fn sweep_code(thread: &Thread) {
    threads::with_others_stopped(thread, |world| thread.vm.jit.registry.lock().sweep(thread.vm, world));
}

/// Takes the dead loaders' classes out of the hierarchy, and invalidates the code that names any of their descriptors.
/// A dead loader's own functions have no frames, and are freed here.
pub(crate) fn forget_unloaded(vm: &Vm, world: &Stopped, dead: &mut dyn Iterator<Item = Loader>) {
    let registry = &mut *vm.jit.registry.lock();
    hierarchy::forget_classes(registry, dead);
    let mut must_sweep = false;
    for function in vm.jit.chunks.functions() {
        if function.has_lost_loader.get() || !function.loaders.iter().any(|loader| loader.is_dead()) {
            continue;
        }
        let is_inliner = function.status.get() == Status::Live && !function.code().method.loader.is_dead();
        vm.counters.unload_invalidations.add(is_inliner.into());
        registry.retire(vm, function, Status::Invalid);
        function.links.take().iter().for_each(|link| registry.unlink(link));
        function.has_lost_loader.set(true);
        must_sweep = true;
    }
    if must_sweep {
        registry.sweep(vm, world);
    }
}

/// Invalidates the functions that hold the code of a method which `holds` picks, or that call one which `calls` picks.
/// Gives how many frames of the first kind run on all the same, because they have no frame state.
pub(crate) fn invalidate_where(
    vm: &Vm,
    world: &Stopped,
    holds: &dyn Fn(Method) -> bool,
    calls: &dyn Fn(Method) -> bool,
) -> u32 {
    let registry = &mut *vm.jit.registry.lock();
    let is_held = |function: &Function| {
        !function.has_lost_loader.get() && function.scopes.iter().any(|scope| holds(scope.code.method))
    };
    for function in vm.jit.chunks.functions() {
        let mut links = function.links.get().iter();
        if is_held(function) || links.any(|link| link.kind != LinkKind::Assumes && calls(link.method)) {
            registry.retire(vm, function, Status::Invalid);
        }
    }
    registry.sweep(vm, world);
    let frames = world.threads().flat_map(walk::of_thread).filter(|frame| !frame.is_patched);
    frames.filter(|frame| matches!(frame.origin, walk::Origin::Jit(function, _) if is_held(function))).count() as u32
}
