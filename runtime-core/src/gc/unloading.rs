//! Unloading: finding the collectible loaders that nothing refers to, and giving back all that they hold.
//!
//! A loader lives as long as one object, its *anchor*, to which [the heap](cilica_heap::Owners) knows that the loader's
//! pages belong. So the ordinary collector decides, in young collections too. These keep an anchor alive:
//!
//! - an object of one of the loader's classes, whose header is traced;
//! - a delegate, a `Type` or a handle, whose descriptor is traced, and an exception whose trace has one of its methods;
//! - a frame of one of its methods, inlined or not, and any root that points into its memory;
//! - the anchor of a loader that depends on it.
//!
//! The anchor in turn keeps the loader's statics, type objects and literals. Caches, profiles, the class hierarchy and
//! compiled code keep nothing. They forget a dead loader within the stop that found it dead, and its memory goes after it.
//!
//! Two kinds of work use descriptors that no root shows, so a collection that meets either keeps every loader. One is a
//! compilation, which reads profiles and does not stop. The other is the overlay's reflection, which names a module by
//! its number. [`collect_and_unload`] waits for both to pass.

use super::loaders::{List, Record};
use crate::stack::{self, Reach};
use crate::state::{HAS_DYNAMIC_CODE, Thread, Vm};
use crate::support::Outcome;
use crate::threads::Stopped;
use crate::{seam, threads};
use cilica_heap::{Collection, Roots, Statistics};
use cilica_types::Method;
use core::ops::ControlFlow;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

/// How long a thread that waits to unload sleeps before it looks again.
const RETRY_NS: u64 = 100_000;
/// How many stops it makes in the hope that no other thread is inside reflection.
const MOST_STOPS: u32 = 100;
/// Loaders may take at least this much, or a 64th of a small machine, between full collections.
const LEAST_ALLOWANCE: usize = 2 << 20;

#[inline]
pub(crate) fn has_loaders(vm: &Vm) -> bool {
    HAS_DYNAMIC_CODE && vm.loaders.count.load(Relaxed) != 0
}

/// Makes a full collection that unloads all that is dead. The thread's own frames hold what they use.
pub(crate) fn collect_and_unload(thread: &Thread) -> Outcome<()> {
    unload_by(thread, &|| thread.vm.heap.collect(Collection::Full, thread))
}

/// The same, in one stop that also evacuates the sparse blocks.
pub(crate) fn compact_and_unload(thread: &Thread) -> Outcome<()> {
    unload_by(thread, &|| thread.vm.heap.compact(thread))
}

fn unload_by(thread: &Thread, collect: &dyn Fn()) -> Outcome<()> {
    let (vm, loaders) = (thread.vm, &thread.vm.loaders);
    if !has_loaders(vm) {
        collect();
        return Ok(());
    }
    loaders.waiters.fetch_add(1, SeqCst);
    let mut outcome = Ok(());
    while outcome.is_ok() && loaders.compilations.load(SeqCst) != 0 {
        outcome = pause(thread);
    }
    thread.is_unloading.set(true);
    collect();
    thread.is_unloading.set(false);
    loaders.waiters.fetch_sub(1, SeqCst);
    outcome
}

fn pause(thread: &Thread) -> Outcome<()> {
    threads::park_until(thread, Some(thread.vm.platform.monotonic_ns() + RETRY_NS), || false).map(drop)
}

/// Loaders take little of the heap, so their growth has to bring on collections of its own.
pub(crate) fn unload_if_due(thread: &Thread) -> Outcome<()> {
    let (vm, surviving) = (thread.vm, thread.vm.loaders.surviving_bytes.load(Relaxed));
    let allowance = LEAST_ALLOWANCE.min(vm.platform.memory_size() / 64).max(surviving);
    let grown = vm.memory.charged_bytes().saturating_sub(surviving);
    let is_short = vm.platform.free_bytes().is_some_and(|free| free < grown);
    // A full collection takes time in proportion to the heap.
    if is_short || grown > allowance && grown > vm.heap.statistics().survived_bytes / 4 {
        collect_and_unload(thread)?;
    }
    Ok(())
}

/// Stops the other threads, runs `collect`, and unloads what that found dead. Gives how long the stop took, and the heap's
/// figures at its end.
pub(super) fn stop_and_collect(thread: &Thread, collect: &mut dyn FnMut()) -> (u64, Statistics) {
    let (vm, loaders, mut stops) = (thread.vm, &thread.vm.loaders, 0);
    loop {
        stops += 1;
        let start = vm.platform.monotonic_ns();
        let outcome = threads::with_others_stopped(thread, |world| {
            let has_loaders = has_loaders(vm);
            let is_reflecting = has_loaders && world.threads().any(is_in_reflection);
            if is_reflecting && thread.is_unloading.get() && stops < MOST_STOPS {
                return None;
            }
            loaders.are_held.store(is_reflecting || loaders.compilations.load(SeqCst) != 0, Relaxed);
            let collections = has_loaders.then(|| vm.heap.statistics().totals.collections);
            collect();
            let statistics = vm.heap.statistics();
            let has_ended = collections.is_some_and(|before| before != statistics.totals.collections);
            let dead = has_ended.then(|| forget_dead(vm, world, statistics.totals.full_collections));
            Some((vm.platform.monotonic_ns() - start, statistics, dead))
        });
        if let Some((pause, statistics, dead)) = outcome {
            dead.into_iter().for_each(|dead| release(vm, dead));
            return (pause, statistics);
        }
        // If the program is ending, the stops that are left pass quickly.
        let _ = pause(thread);
    }
}

/// Whether the thread is in one of the overlay's parts of reflection, and has not called out of that.
fn is_in_reflection(thread: &Thread) -> bool {
    let decide = |method: Method| match method.name {
        _ if method.module.packed.is_user() || method.dynamic().is_some() => ControlFlow::Break(false),
        _ if !is_overridden_reflection(method) => ControlFlow::Continue(()),
        name => ControlFlow::Break(name != "InvokeMethod"),
    };
    !thread.is_unloading.get()
        && stack::walk(thread, Reach::WholeStack, |frame| decide(frame.code.method)) == ControlFlow::Break(true)
}

fn is_overridden_reflection(method: Method) -> bool {
    const CLASSES: &[&str] = &[
        "Exception",
        "MdUtf8String",
        "ModuleHandle",
        "RuntimeFieldHandle",
        "RuntimeMethodHandle",
        "RuntimeType",
        "RuntimeTypeHandle",
        "Signature",
        "StackFrameHelper",
    ];
    let outermost = core::iter::successors(method.owner.definition(), |class| class.enclosing).last();
    method.module.is_core_library()
        && outermost
            .is_some_and(|class| class.namespace.starts_with("System.Reflection") || CLASSES.contains(&class.name))
        && method.source().is_ok_and(|(module, _)| module.is_overlay())
}

/// Gives the anchors of all loaders, if this collection must keep them.
pub(super) fn scan_held_loaders(vm: &Vm, roots: &mut Roots<'_, '_>) {
    if has_loaders(vm) && vm.loaders.are_held.load(Relaxed) {
        let (lists, is_full) = (vm.loaders.lists.lock(), roots.collection == Collection::Full);
        let records = lists.young.iter().chain(lists.old.iter().take_while(|_| is_full));
        records.filter_map(Record::anchor).for_each(|anchor| roots.word(anchor.address()));
    }
}

/// The loaders that one collection found dead.
struct Dead {
    records: List,
    was_full: bool,
}

/// A collection's marking has ended in this stop.
fn forget_dead(vm: &Vm, world: &Stopped, full_collections: u64) -> Dead {
    let lists = &mut *vm.loaders.lists.lock();
    let was_full = core::mem::replace(&mut lists.full_collections, full_collections) != full_collections;
    let mut old = if was_full { core::mem::take(&mut lists.old) } else { List::default() };
    let mut dead = List::default();
    while let Some(record) = lists.young.pop().or_else(|| old.pop()) {
        if record.has_survived() {
            lists.old.push(record);
        } else {
            record.loader().mark_dead();
            dead.push(record);
        }
    }
    if dead.iter().next().is_some() {
        lists.old.iter().map(Record::loader).chain([vm.universe.loader]).for_each(|loader| loader.forget_dead());
        vm.universe.forget_dead_modules();
        seam::forget_unloaded(vm, world, &mut dead.iter().map(Record::loader));
    }
    Dead { records: dead, was_full }
}

/// This needs no stop.
fn release(vm: &Vm, Dead { mut records, was_full }: Dead) {
    let bytes_before = vm.memory.charged_bytes();
    while let Some(record) = records.pop() {
        // SAFETY: nothing reaches the loader, and all that referred to it weakly has forgotten it.
        unsafe { Record::release(record.into()) };
        vm.loaders.count.fetch_sub(1, Relaxed);
        vm.counters.unload_loaders.increment();
    }
    vm.counters.unload_bytes.add(bytes_before.saturating_sub(vm.memory.charged_bytes()) as u64);
    if was_full {
        vm.loaders.surviving_bytes.store(vm.memory.charged_bytes(), Relaxed);
    }
}
