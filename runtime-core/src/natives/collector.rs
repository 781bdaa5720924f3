//! Collections, handles and finalizers.

use crate::objects;
use crate::state::Thread;
use crate::support::Outcome;
use crate::{gc, seam, stack};
use cilica_heap::{Collection, Handle, HandleKind, Object};
use cilica_interface::{CollectionFigure, CollectionKind, HeapFigure, LatencyMode, NoGcEnd, NoGcStart};

natives! {
    Collect => collect(compacts),
    ShrinkHeap => shrink_heap(),
    IsOld => is_old(object),
    HeapFigure => heap_figure(which),
    DescribeCollection => describe_collection(kind, [figures]),
    SetLatencyMode => set_latency_mode(mode),
    StartNoGcRegion => start_no_gc_region(bytes, may_collect),
    EndNoGcRegion => end_no_gc_region(),
    Pin => pin(object),
    IdentityHash => identity_hash(object),
    NewHandle => new_handle(kind, target, dependent),
    SettleHandle => settle_handle(handle),
    ExchangeTarget => exchange_target(handle, value, expected),
    FreeHandle => free_handle(handle),
    SetFinalizable => set_finalizable(object, finalizable),
    NextToFinalize => next_to_finalize(),
}

fn collect(thread: &Thread, compacts: bool) -> Outcome<()> {
    let collect = if compacts { gc::compact_and_unload } else { gc::collect_and_unload };
    // SAFETY: the native has no reference among its arguments.
    unsafe { stack::holding_only(thread, 0, || collect(thread)) }
}

fn shrink_heap(thread: &Thread) -> Outcome<()> {
    // SAFETY: the native has no argument.
    unsafe { stack::holding_only(thread, 0, || thread.vm.heap.shrink(thread)) };
    Ok(())
}

fn is_old(thread: &Thread, object: Object) -> Outcome<bool> {
    Ok(thread.vm.heap.is_old(object))
}

fn heap_figure(thread: &Thread, which: HeapFigure) -> Outcome<u64> {
    let (heap, region) = (thread.vm.heap.statistics(), &thread.header.region);
    Ok(match which {
        HeapFigure::Collections => heap.totals.collections,
        HeapFigure::FullCollections => heap.totals.full_collections,
        HeapFigure::InUse => heap.used_bytes.saturating_sub(region.unused_bytes()) as u64,
        HeapFigure::Committed => heap.held_bytes as u64,
        HeapFigure::Allocated => heap.allocated_bytes - region.unused_bytes() as u64,
        HeapFigure::AllocatedByThread => region.allocated_bytes(),
        HeapFigure::Limit => heap.limit_bytes as u64,
        HeapFigure::PauseNanoseconds => thread.vm.gc_pause_ns.load(core::sync::atomic::Ordering::Relaxed),
        HeapFigure::TypesAndCode => (thread.vm.memory.held_bytes() + seam::code_cache_bytes(thread.vm)) as u64,
        HeapFigure::LatencyMode => thread.vm.heap.latency_mode() as u64,
    })
}

fn describe_collection(thread: &Thread, kind: CollectionKind, figures: &mut [u8]) -> Outcome<()> {
    let report = thread.vm.heap.report(kind);
    for (bytes, figure) in figures.as_chunks_mut().0.iter_mut().zip(CollectionFigure::ALL) {
        *bytes = u64::to_ne_bytes(match figure {
            CollectionFigure::Index => report.index,
            CollectionFigure::IsFull => (report.collection == Collection::Full).into(),
            CollectionFigure::IsConcurrent => report.is_concurrent.into(),
            CollectionFigure::IsCompacted => report.is_compacted.into(),
            CollectionFigure::OldBefore => report.old_bytes_before as u64,
            CollectionFigure::YoungBefore => report.young_bytes_before as u64,
            CollectionFigure::Survived => report.survived_bytes as u64,
            CollectionFigure::Occupied => report.occupied_bytes as u64,
            CollectionFigure::Committed => report.held_bytes as u64,
            CollectionFigure::PendingFinalizers => report.pending_finalizers as u64,
            CollectionFigure::Pinned => report.pinned_handles as u64,
            CollectionFigure::PauseNanoseconds => report.pause_ns,
        });
    }
    Ok(())
}

fn set_latency_mode(thread: &Thread, mode: LatencyMode) -> Outcome<bool> {
    Ok(thread.vm.heap.set_latency_mode(mode))
}

fn start_no_gc_region(thread: &Thread, bytes: usize, may_collect: bool) -> Outcome<NoGcStart> {
    // SAFETY: the native has no reference among its arguments.
    Ok(unsafe { stack::holding_only(thread, 0, || thread.vm.heap.start_no_gc_region(bytes, may_collect, thread)) })
}

fn end_no_gc_region(thread: &Thread) -> Outcome<NoGcEnd> {
    Ok(thread.vm.heap.end_no_gc_region())
}

fn pin(thread: &Thread, object: Object) -> Outcome<()> {
    thread.vm.heap.pin(object);
    Ok(())
}

fn identity_hash(thread: &Thread, object: Object) -> Outcome<i32> {
    Ok(thread.vm.heap.identity_hash(object))
}

fn new_handle(thread: &Thread, kind: HandleKind, target: Option<Object>, dependent: Option<Object>) -> Outcome<usize> {
    let heap = &thread.vm.heap;
    let create = || match kind {
        HandleKind::Dependent => heap.new_dependent_handle(target, dependent),
        kind => heap.new_handle(kind, target),
    };
    gc::with_room(thread, || Ok(create()?.address()))
}

fn settle_handle(thread: &Thread, handle: Option<Handle>) -> Outcome<()> {
    handle.inspect(|&handle| _ = thread.vm.heap.settle(handle));
    Ok(())
}

fn exchange_target(
    thread: &Thread,
    handle: Option<Handle>,
    value: Option<Object>,
    expected: Option<Object>,
) -> Outcome<Option<Object>> {
    Ok(thread.vm.heap.exchange_target(handle.ok_or(cilica_types::Fault::NullReference)?, expected, value))
}

fn free_handle(thread: &Thread, handle: Option<Handle>) -> Outcome<()> {
    if let Some(handle) = handle {
        thread.vm.heap.free_handle(handle);
    }
    Ok(())
}

fn set_finalizable(thread: &Thread, object: Object, finalizable: bool) -> Outcome<()> {
    if finalizable {
        objects::register_finalizer(thread, object)?;
    } else {
        thread.vm.heap.suppress_finalizer(object);
    }
    Ok(())
}

fn next_to_finalize(thread: &Thread) -> Outcome<Option<Object>> {
    thread.vm.threads.finalizer.note_step();
    Ok(thread.vm.heap.next_finalizable())
}
