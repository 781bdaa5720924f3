//! Static constructors (ECMA-335 II.10.5.3.3).
//!
//! One thread runs a type's constructor, and the others wait for it. A thread goes on with the type half initialized only
//! if it is that one, or if its wait would close a cycle of threads that wait for each other.

use super::calls::invoke;
use super::hooks::call_hook;
use crate::objects::{self, ObjectExt};
use crate::state::Thread;
use crate::support::{Abrupt, Outcome};
use crate::threads::{self, ThreadSlot};
use cilica_base::Lock;
use cilica_heap::Object;
use cilica_interface::hooks;
use cilica_types::{Fault, Ty, TypeState};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, SeqCst};

/// What [`TypeState::initialization`] says.
enum Progress {
    NotStarted,
    Finished,
    /// The word is the address of the slot of the thread that runs the constructor.
    Running(&'static ThreadSlot),
    /// The word is the tagged address of the TypeInitializationException.
    Failed(Option<Object>),
}

const FAILED_TAG: usize = 2;

impl Progress {
    fn of(word: usize) -> Self {
        match word {
            0 => Self::NotStarted,
            TypeState::INITIALIZED => Self::Finished,
            // SAFETY: the type's loader keeps the exception.
            _ if word & FAILED_TAG != 0 => Self::Failed(unsafe { Object::from_address(word ^ FAILED_TAG) }),
            // SAFETY: a slot lasts as long as the runtime.
            _ => Self::Running(unsafe { &*(word as *const ThreadSlot) }),
        }
    }
}

/// Held while a thread starts or ends a wait, so that exactly one thread of a cycle finds it.
#[derive(Default)]
pub(crate) struct ConstructorWaits {
    lock: Lock<'static, ()>,
    count: AtomicUsize,
}

/// The thread that `slot`'s is waiting for.
fn blocker(slot: &ThreadSlot) -> Option<&'static ThreadSlot> {
    // SAFETY: it is null or a type's word, which the waiting thread keeps alive.
    match Progress::of(unsafe { slot.awaited.load(SeqCst).as_ref() }?.load(SeqCst)) {
        Progress::Running(runner) => Some(runner),
        _ => None,
    }
}

/// Whether a constructor failed because that part of the class library needs an operating system.
fn is_refusal(ty: Ty, exception: Object) -> bool {
    ty.definition().is_some_and(|definition| !definition.module.packed.is_user())
        && exception.class().ty.definition().is_some_and(|class| class.name == "PlatformNotSupportedException")
}

/// Runs the type's static constructor, unless that has run or this thread is running it.
#[inline]
pub(crate) fn initialize(thread: &Thread, ty: Ty) -> Outcome<()> {
    if ty.state.initialization.load(Acquire) == TypeState::INITIALIZED { Ok(()) } else { initialize_slowly(thread, ty) }
}

#[inline(never)]
fn initialize_slowly(thread: &Thread, ty: Ty) -> Outcome<()> {
    let word = &ty.state.initialization;
    loop {
        let (Ok(previous) | Err(previous)) =
            word.compare_exchange(0, core::ptr::from_ref(thread.slot) as usize, SeqCst, SeqCst);
        match Progress::of(previous) {
            Progress::NotStarted => {
                let outcome = run_initializer(thread, ty);
                // After a failure that was not recorded, the next use tries again.
                word.store(outcome.unwrap_or(0), SeqCst);
                wake_waiters(thread, word);
                outcome?;
            }
            Progress::Running(runner) if core::ptr::eq(runner, thread.slot) => return Ok(()),
            Progress::Running(_) if await_change(thread, word, previous)? => {}
            Progress::Running(_) | Progress::Finished => return Ok(()),
            Progress::Failed(exception) => {
                return Err(exception.map_or(Fault::TypeLoad.into(), Abrupt::Throw));
            }
        }
    }
}

/// Returns false at once if the wait would never end.
#[cold]
fn await_change(thread: &Thread, word: &'static AtomicUsize, running: usize) -> Outcome<bool> {
    let waits = &thread.vm.constructor_waits;
    let guard = waits.lock.lock();
    let waiters = waits.count.fetch_add(1, SeqCst) + 1;
    thread.slot.awaited.store(core::ptr::from_ref(word).cast_mut(), SeqCst);
    let mut chain = core::iter::successors(blocker(thread.slot), |slot| blocker(slot)).take(waiters);
    let (_guard, outcome) = if chain.any(|slot| core::ptr::eq(slot, thread.slot)) {
        (guard, Ok(false))
    } else {
        drop(guard);
        let outcome = threads::park_until(thread, None, || word.load(SeqCst) != running);
        (waits.lock.lock(), outcome)
    };
    thread.slot.awaited.store(core::ptr::null_mut(), SeqCst);
    waits.count.fetch_sub(1, SeqCst);
    outcome
}

fn wake_waiters(thread: &Thread, word: &AtomicUsize) {
    if thread.vm.constructor_waits.count.load(SeqCst) != 0 {
        for slot in threads::slots(thread.vm).filter(|slot| core::ptr::eq(slot.awaited.load(SeqCst), word)) {
            thread.vm.threads.unpark(slot.id());
        }
    }
}

/// Returns the type's new state.
fn run_initializer(thread: &Thread, ty: Ty) -> Outcome<usize> {
    let Some(initializer) = ty.initializer()? else { return Ok(TypeState::INITIALIZED) };
    let signature = initializer.signature()?;
    if !signature.parameters.is_empty() || signature.result.is_some() {
        return Err(Fault::InvalidProgram.into());
    }
    // SAFETY: it takes and returns nothing.
    let inner = match unsafe { invoke(thread, initializer, &[], core::ptr::null_mut()) } {
        Ok(_) => return Ok(TypeState::INITIALIZED),
        Err(Abrupt::Throw(exception) | Abrupt::Rethrow(exception)) => exception,
        Err(other) => return Err(other),
    };
    // Not recorded, so that each use of the type is refused in the name of the API that made it.
    if is_refusal(ty, inner) {
        return Err(Abrupt::Rethrow(inner));
    }
    let exception = describe_failure(thread, ty, inner)?;
    objects::keep_with(thread.vm, ty.loader, exception)?;
    Ok(exception.address() | FAILED_TAG)
}

fn describe_failure(thread: &Thread, ty: Ty, inner: Object) -> Outcome<Object> {
    // .NET names a nested type by itself here.
    let name = match ty.definition() {
        Some(nested) if nested.enclosing.is_some() => objects::new_string(thread, nested.name),
        Some(definition) => objects::format_string(thread, format_args!("{definition}")),
        None => objects::format_string(thread, format_args!("{ty}")),
    }?;
    call_hook(thread, hooks::WrapTypeInitializer, (name, inner))
}

pub(crate) fn initialize_user_modules(thread: &Thread) -> Outcome<()> {
    let universe = thread.vm.universe;
    for index in (0..universe.image.assembly_count()).rev() {
        if universe.image.assembly(index).is_ok_and(|assembly| assembly.is_user()) {
            initialize(thread, universe.module(index)?.global_type()?)?;
        }
    }
    Ok(())
}
