//! State that a program holds by a number, such as a hash or a compressor.

use crate::{Errno, Mutex, Result, System};
use alloc::{boxed::Box, collections::BTreeMap};

/// A table of values. One that is in use is out of the table, so that a long operation holds up no other.
pub struct Handles<'a, T> {
    system: &'a System<'a>,
    table: Mutex<'a, Table<T>>,
}

struct Table<T> {
    last: i64,
    values: BTreeMap<i64, Option<Box<T>>>,
}

impl<'a, T> Handles<'a, T> {
    pub fn new(system: &'a System<'a>) -> Self {
        Self { system, table: system.mutex(Table { last: 0, values: BTreeMap::new() }) }
    }

    /// The handle is positive, and is never given again.
    pub fn insert(&self, value: T) -> Result<u64> {
        self.system.require_memory(size_of::<T>())?;
        let table = &mut *self.table.lock();
        table.last += 1;
        table.values.insert(table.last, Some(Box::new(value)));
        Ok(table.last as u64)
    }

    /// It is [`Errno::BUSY`] while another thread uses the value.
    pub fn with<R>(&self, handle: i64, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let taken = self.table.lock().values.get_mut(&handle).ok_or(Errno::BAD_DESCRIPTOR)?.take();
        let mut value = taken.ok_or(Errno::BUSY)?;
        let result = work(&mut value);
        if let Some(place) = self.table.lock().values.get_mut(&handle) {
            *place = Some(value);
        }
        result
    }

    /// For a value that threads share, such as an `Arc`.
    pub fn cloned(&self, handle: i64) -> Result<T>
    where
        T: Clone,
    {
        self.table.lock().values.get(&handle).ok_or(Errno::BAD_DESCRIPTOR)?.as_deref().cloned().ok_or(Errno::BUSY)
    }

    pub fn remove(&self, handle: i64) {
        let _dropped_after_the_lock = self.table.lock().values.remove(&handle);
    }
}
