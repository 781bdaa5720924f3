//! Each thread's table of `[ThreadStatic]` fields.

use super::access::{ObjectExt, set_element};
use super::allocation::{allocate_essential, new_essential};
use super::immortal::keep_with;
use crate::state::Thread;
use crate::support::{Outcome, publish};
use crate::threads::ThreadSlot;
use cilica_base::Chain;
use cilica_base::layout::ELEMENTS_OFFSET;
use cilica_heap::Object;
use cilica_types::{Known, Ty};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// This thread's copy of a type's thread-static fields.
#[inline]
pub(crate) fn thread_statics(thread: &Thread, ty: Ty) -> Outcome<Object> {
    existing_thread_statics(thread, ty).map_or_else(|| add_thread_statics(thread, ty), Ok)
}

#[inline(always)]
pub(crate) fn existing_thread_statics(thread: &Thread, ty: Ty) -> Option<Object> {
    let index = ty.state.thread_statics.load(Acquire);
    statics_table(thread).filter(|table| index < table.length() as usize)?.reference(ELEMENTS_OFFSET + 8 * index as u32)
}

#[inline]
fn statics_table(thread: &Thread) -> Option<Object> {
    // SAFETY: the header holds null or the table, and is a root.
    unsafe { Object::from_address(thread.header.statics.get()) }
}

/// Index 0 stays empty, for the types that have no index yet.
#[cold]
fn add_thread_statics(thread: &Thread, ty: Ty) -> Outcome<Object> {
    if ty.loader.is_collectible() {
        return collectible_thread_statics(thread, ty);
    }
    let index = publish(&ty.state.thread_statics, || Ok(thread.vm.thread_static_types.fetch_add(1, AcqRel) + 1))?;
    let table = match statics_table(thread) {
        Some(table) if index < table.length() as usize => table,
        old => {
            let table = new_essential(
                thread,
                thread.vm.universe.known(Known::Object)?.vector()?.class()?,
                2 * index as u32 + 8,
            )?;
            for kept in 0..old.map_or(0, Object::length) {
                set_element(
                    thread,
                    table,
                    kept as usize,
                    old.and_then(|old| old.reference(ELEMENTS_OFFSET + 8 * kept)),
                );
            }
            thread.header.statics.set(table.address());
            table
        }
    };
    let statics = allocate_essential(thread, &ty.statics()?.thread_shape, 0)?;
    set_element(thread, table, index, Some(statics));
    Ok(statics)
}

/// One thread's copy of a collectible type's fields. The thread's own table would keep the type alive.
struct Holder {
    slot: &'static ThreadSlot,
    /// Of the thread that it was last made for.
    serial: AtomicU64,
    /// An array of one object, which the type's loader keeps.
    cell: Object,
}

fn collectible_thread_statics(thread: &Thread, ty: Ty) -> Outcome<Object> {
    let (vm, memory) = (thread.vm, ty.loader.memory);
    let create = || Ok(core::ptr::from_ref(memory.alloc(Chain::<Holder>::default())?) as usize);
    // SAFETY: only this sets the word, to memory that lasts as long as the type.
    let holders = unsafe { &*(publish(&ty.state.thread_holders, create)? as *const Chain<Holder>) };
    let holder = match holders.iter().find(|holder| core::ptr::eq(holder.slot, thread.slot)) {
        Some(holder) => holder,
        None => {
            let cell = new_essential(thread, vm.universe.known(Known::Object)?.vector()?.class()?, 1)?;
            keep_with(vm, ty.loader, cell)?;
            holders.push(memory, Holder { slot: thread.slot, serial: AtomicU64::new(0), cell })?
        }
    };
    if thread.serial.get() == 0 {
        thread.serial.set(vm.loaders.next_serial());
    }
    let is_own = holder.serial.load(Relaxed) == thread.serial.get();
    if let Some(statics) = holder.cell.reference(ELEMENTS_OFFSET).filter(|_| is_own) {
        return Ok(statics);
    }
    let statics = allocate_essential(thread, &ty.statics()?.thread_shape, 0)?;
    set_element(thread, holder.cell, 0, Some(statics));
    holder.serial.store(thread.serial.get(), Relaxed);
    Ok(statics)
}
