//! What the collector asks of the threads: to stop, and to give their regions and roots.

use super::helper::wake_helper;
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
        stack::trim_stack(self);
        let (pause, statistics) = stop_and_collect(self, &mut || {
            self.saw_finalizers.set(vm.threads.finalizer.is_busy());
            work();
        });
        vm.heap.note_pause(pause);
        vm.gc_pause_ns.fetch_add(pause, Relaxed);
        let counters = &vm.counters;
        counters.gc_stops.increment();
        for (counter, value) in [
            (&counters.gc_max_pause_ns, pause),
            (&counters.gc_collections, statistics.totals.collections),
            (&counters.gc_full_collections, statistics.totals.full_collections),
            (&counters.gc_long_stops, statistics.totals.long_stops),
            (&counters.gc_throttles, statistics.totals.throttles),
            (&counters.gc_stalls, statistics.totals.stalls),
            (&counters.gc_evacuations, statistics.totals.evacuations),
            (&counters.gc_evacuated_bytes, statistics.totals.evacuated_bytes),
            (&counters.gc_peak_bytes, statistics.totals.peak_bytes as u64),
        ] {
            counter.raise_to(value);
        }
        if statistics.pending_finalizers != 0 {
            self.saw_finalizers.set(true);
            threads::wake_finalizer(vm);
        }
    }

    fn poll(&self) {
        threads::give_way_to_stop(self);
    }

    fn is_urgent(&self) -> bool {
        self.slot.is_urgent()
    }

    fn ask_for_help(&self, is_long: bool) {
        wake_helper(self.vm, is_long);
    }

    fn each_region(&self, visit: &mut dyn FnMut(&Region)) {
        // SAFETY: the heap calls this only inside `while_stopped`.
        unsafe { threads::assume_others_stopped(self) }.threads().for_each(|thread| visit(&thread.header.region));
    }

    fn scan_roots(&self, roots: &mut Roots<'_, '_>) {
        // SAFETY: the heap calls this only inside `while_stopped`.
        for thread in unsafe { threads::assume_others_stopped(self) }.threads() {
            if !roots.wants(&thread.slot.scanned) {
                if roots.has_deferred() {
                    break;
                }
                continue;
            }
            roots.word(thread.header.exception.get());
            roots.word(thread.header.statics.get());
            roots.word(Object::address_or_null(thread.escaped.get().0));
            scan_stack(thread, roots);
        }
        scan_held_loaders(self.vm, roots);
    }
}
