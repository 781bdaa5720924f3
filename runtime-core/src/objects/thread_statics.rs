//! Each thread's table of `[ThreadStatic]` fields.

use super::access::{ObjectExt, set_element};
use super::allocation::{allocate_essential, new_essential};
use crate::state::Thread;
use crate::support::{Outcome, publish};
use cilica_base::layout::ELEMENTS_OFFSET;
use cilica_heap::Object;
use cilica_types::{Known, Ty};
use core::sync::atomic::Ordering::{AcqRel, Acquire};

/// This thread's copy of a type's thread-static fields.
#[inline]
pub(crate) fn thread_statics(thread: &Thread, ty: Ty) -> Outcome<Object> {
    let index = ty.state.thread_statics.load(Acquire);
    let table = statics_table(thread).filter(|table| index < table.length() as usize);
    match table.and_then(|table| table.reference(ELEMENTS_OFFSET + 8 * index as u32)) {
        Some(statics) => Ok(statics),
        None => add_thread_statics(thread, ty),
    }
}

#[inline]
fn statics_table(thread: &Thread) -> Option<Object> {
    // SAFETY: the header holds null or the table, and is a root.
    unsafe { Object::from_address(thread.header.statics.get()) }
}

/// Index 0 stays empty, for the types that have no index yet.
#[cold]
fn add_thread_statics(thread: &Thread, ty: Ty) -> Outcome<Object> {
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
