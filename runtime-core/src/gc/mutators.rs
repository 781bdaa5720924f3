//! What the collector asks of the threads: to stop, and to give their regions and roots.

use super::scan::scan_stack;
use super::unloading::{scan_held_loaders, stop_and_collect};
use crate::state::Thread;
use crate::{stack, threads};
use cilica_base::layout::Region;
use cilica_heap::{Mutators, Object, Roots};
use core::sync::atomic::Ordering::Relaxed;

// SAFETY: every thread with a region or a reference is attached, and `scan_stack` covers its frames and registers.
unsafe impl Mutators for Thread {
    fn while_stopped(&self, work: &mut dyn FnMut()) {
        let vm = self.vm;
        let start = vm.platform.monotonic_ns();
        stack::trim_stack(self);
        stop_and_collect(self, &mut || {
            self.saw_finalizers.set(vm.threads.finalizer.is_busy());
            work();
        });
        let pause = vm.platform.monotonic_ns() - start;
        vm.counters.gc_max_pause_ns.raise_to(pause);
        vm.gc_pause_ns.fetch_add(pause, Relaxed);
        let statistics = vm.heap.statistics();
        vm.counters.gc_collections.raise_to(statistics.collections);
        if statistics.pending_finalizers != 0 {
            self.saw_finalizers.set(true);
            threads::wake_finalizer(vm);
        }
    }

    fn each_region(&self, visit: &mut dyn FnMut(&Region)) {
        // SAFETY: the heap calls this only inside `while_stopped`.
        unsafe { threads::assume_others_stopped(self) }.threads().for_each(|thread| visit(&thread.header.region));
    }

    fn scan_roots(&self, roots: &mut Roots<'_, '_>) {
        // SAFETY: the heap calls this only inside `while_stopped`.
        for thread in unsafe { threads::assume_others_stopped(self) }.threads() {
            roots.word(thread.header.exception.get());
            roots.word(thread.header.statics.get());
            roots.word(Object::address_or_null(thread.escaped.get().0));
            scan_stack(thread, roots);
        }
        scan_held_loaders(self.vm, roots);
    }
}
