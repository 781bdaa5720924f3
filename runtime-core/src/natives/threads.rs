//! The little that the overlay builds threads, locks and waits from.

use crate::exec;
use crate::state::Thread;
use crate::support::Outcome;
use crate::{gc, stack, threads};
use cilica_base::{Priority, ThreadId};
use cilica_interface::hooks;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicU32, fence};

natives! {
    StartThread => start_thread(stack_size, priority, word),
    HasThreads => has_threads(),
    CurrentThread => current_thread(),
    SetPriority => set_priority(thread, priority),
    Park => park(signal, deadline),
    Unpark => unpark(thread),
    YieldCore => yield_core(),
    Pause => leaf pause(count),
    CoreCount => core_count(),
    CurrentCore => current_core(),
    SynchronizeCores => synchronize_cores(),
    WakeFinalizer => wake_finalizer(),
}

/// From a `ThreadPriority`.
fn priority_numbered(number: u32) -> Priority {
    use Priority::*;
    [Lowest, BelowNormal, Normal, AboveNormal, Highest].get(number as usize).copied().unwrap_or_default()
}

fn start_thread(thread: &Thread, stack_size: u32, priority: u32, word: usize) -> Outcome<u64> {
    let stack = (stack_size != 0).then_some(stack_size as usize);
    let run = |thread: &Thread, word| exec::enter_hook(thread, hooks::RunThread, (word,)).map(drop);
    gc::with_room(thread, || Ok(threads::spawn(thread.vm, stack, priority_numbered(priority), run, word)?.0))
}

fn has_threads(thread: &Thread) -> Outcome<bool> {
    Ok(thread.vm.threads.host().is_some())
}

fn current_thread(thread: &Thread) -> Outcome<u64> {
    Ok(thread.slot.id().0)
}

fn set_priority(thread: &Thread, target: u64, priority: u32) -> Outcome<()> {
    threads::set_priority(thread.vm, ThreadId(target), priority_numbered(priority));
    Ok(())
}

fn park(thread: &Thread, signal: &AtomicU32, deadline: i64) -> Outcome<bool> {
    let wait = || threads::park_until(thread, deadline.try_into().ok(), || signal.load(SeqCst) != 0);
    // SAFETY: the signal is a field of an object, which its address keeps alive, and the native holds no other.
    unsafe { stack::holding_only(thread, signal.as_ptr() as usize, wait) }
}

fn unpark(thread: &Thread, target: u64) -> Outcome<()> {
    thread.vm.threads.unpark(ThreadId(target));
    Ok(())
}

fn yield_core(thread: &Thread) -> Outcome<()> {
    // SAFETY: the native has no argument.
    unsafe { stack::holding_only(thread, 0, || threads::blocked(thread, || thread.vm.threads.yield_now())) };
    Ok(())
}

extern "C" fn pause(count: u32) -> u32 {
    (0..count).for_each(|_| cilica_base::relax());
    count
}

fn core_count(thread: &Thread) -> Outcome<u32> {
    Ok(thread.vm.threads.host().map_or(1, |host| host.core_count() as u32))
}

fn current_core(thread: &Thread) -> Outcome<u32> {
    Ok(thread.vm.threads.host().map_or(0, |host| host.current_core() as u32))
}

/// A thread passes a full barrier on its way to a stop, and another on its way back.
fn synchronize_cores(thread: &Thread) -> Outcome<()> {
    threads::with_others_stopped(thread, |_| fence(SeqCst));
    Ok(())
}

fn wake_finalizer(thread: &Thread) -> Outcome<bool> {
    Ok(threads::wake_finalizer(thread.vm))
}
