//! A reference that is filled in later, without a lock.

use core::sync::atomic::{AtomicPtr, Ordering};

/// One word: null, or the reference. Threads that race may each compute a value, and all get the first one stored.
#[repr(transparent)]
pub struct OnceRef<T: Sync + 'static>(AtomicPtr<T>);

impl<T: Sync> Default for OnceRef<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Sync> OnceRef<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(core::ptr::null_mut()))
    }

    pub const fn holding(value: &'static T) -> Self {
        Self(AtomicPtr::new(core::ptr::from_ref(value).cast_mut()))
    }

    #[inline]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: only `&'static T` is ever stored.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    /// Stores `value` unless there is one already, and returns what the cell then holds.
    pub fn set(&self, value: &'static T) -> &'static T {
        let pointer = core::ptr::from_ref(value).cast_mut();
        match self.0.compare_exchange(core::ptr::null_mut(), pointer, Ordering::AcqRel, Ordering::Acquire) {
            Ok(_) => value,
            Err(_) => self.get().unwrap_or(value),
        }
    }

    /// Overwrites the cell, for caches whose every value is right.
    pub fn replace(&self, value: &'static T) {
        self.0.store(core::ptr::from_ref(value).cast_mut(), Ordering::Release);
    }

    /// Empties the cell.
    pub fn clear(&self) {
        self.0.store(core::ptr::null_mut(), Ordering::Release);
    }

    #[inline]
    pub fn get_or_try<E>(&self, compute: impl FnOnce() -> Result<&'static T, E>) -> Result<&'static T, E> {
        self.get().map_or_else(|| self.fill(compute), Ok)
    }

    /// It is apart so that inlining a getter does not copy the computation.
    #[inline(never)]
    fn fill<E>(&self, compute: impl FnOnce() -> Result<&'static T, E>) -> Result<&'static T, E> {
        Ok(self.set(compute()?))
    }
}
