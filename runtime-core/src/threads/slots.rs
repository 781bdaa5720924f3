//! The list of attached threads.
//!
//! A thread's record lies on its stack and goes when it does. What others must be able to read at any time lies in a
//! slot, which lasts as long as the runtime and is used again by later threads. The list only grows and has no lock, so
//! even an interrupt handler may walk it.

use super::Registry;
use super::polls::{Request, request_poll};
use super::spawn::Launch;
use crate::state::{Thread, Vm};
use cilica_base::{Fallible, Lock, OnceRef, ThreadId};
use cilica_heap::ScanStamp;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

#[derive(Default)]
#[repr(C, align(64))]
pub(crate) struct ThreadSlot {
    /// One of the states of [`super::safepoint`]. It comes first, as an ordered store takes no offset.
    pub(super) state: AtomicU8,
    next: OnceRef<ThreadSlot>,
    is_taken: AtomicBool,
    /// Whether the thread has roots. This changes only while it runs, and so never during a stop.
    pub(super) is_present: AtomicBool,
    /// The program has raised its priority. See [`super::safepoint`].
    pub(super) is_urgent: AtomicBool,
    pub scanned: ScanStamp,
    /// How many threads are using the record from outside a stop.
    visitors: AtomicU32,
    thread: AtomicPtr<Thread>,
    id: AtomicU64,
    /// The word of the type whose static constructor the thread is waiting for.
    pub awaited: AtomicPtr<AtomicUsize>,
    /// What a thread that is being started is to do.
    pub(super) launch: Lock<'static, Option<Launch>>,
}

#[derive(Default)]
pub(super) struct ThreadSlots {
    first: ThreadSlot,
    /// Where a search begins: the slot that was taken last, if none has been vacated since.
    latest: OnceRef<ThreadSlot>,
}

impl ThreadSlots {
    pub fn iter(&'static self) -> impl Iterator<Item = &'static ThreadSlot> {
        core::iter::successors(Some(&self.first), |slot| slot.next.get())
    }
}

pub(crate) fn slots(vm: &'static Vm) -> impl Iterator<Item = &'static ThreadSlot> {
    vm.threads.slots.iter()
}

/// The first slot needs no memory.
pub(crate) fn take_slot(vm: &'static Vm) -> Fallible<&'static ThreadSlot> {
    let ThreadSlots { first, latest } = &vm.threads.slots;
    let mut slot = latest.get().unwrap_or(first);
    while slot.is_taken.load(Relaxed) || slot.is_taken.swap(true, Acquire) {
        slot = slot.next.get_or_try(|| vm.memory.alloc(ThreadSlot::default()).map(|slot| &*slot))?;
    }
    latest.replace(slot);
    Ok(slot)
}

impl ThreadSlot {
    pub fn id(&self) -> ThreadId {
        ThreadId(self.id.load(SeqCst))
    }

    pub fn is_urgent(&self) -> bool {
        self.is_urgent.load(Relaxed)
    }

    #[cfg(compiled_code)]
    pub(super) fn is_free(&self) -> bool {
        !self.is_taken.load(SeqCst)
    }

    /// # Safety
    /// The record stays in place until [`ThreadSlot::vacate`].
    pub(super) unsafe fn occupy(&self, thread: &Thread, id: ThreadId) {
        self.id.store(id.0, Relaxed);
        self.thread.store(core::ptr::from_ref(thread).cast_mut(), SeqCst);
    }

    pub(super) fn vacate(&self, registry: &Registry) {
        self.thread.store(core::ptr::null_mut(), SeqCst);
        while self.visitors.load(SeqCst) != 0 {
            registry.yield_now();
        }
        self.is_urgent.store(false, Relaxed);
        self.is_taken.store(false, Release);
        registry.slots.latest.clear();
    }

    /// Makes a request of the slot's thread, if it has one.
    pub fn request(&self, request: Request) {
        self.visitors.fetch_add(1, SeqCst);
        // SAFETY: the thread does not leave while it has a visitor, and a request touches only atomics.
        if let Some(thread) = unsafe { self.thread.load(SeqCst).as_ref() } {
            request_poll(thread, request);
        }
        self.visitors.fetch_sub(1, Release);
    }

    /// # Safety
    /// The caller holds a stop that the thread has obeyed, for as long as it uses the record.
    pub(super) unsafe fn stopped_thread(&self) -> Option<&Thread> {
        // SAFETY: a present thread must run in order to leave.
        self.is_present.load(Acquire).then(|| unsafe { &*self.thread.load(Acquire) })
    }
}
