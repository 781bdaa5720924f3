//! What the interpreter notes for the compiler. Threads may lose each other's updates, which only blurs a guess.

use cilica_base::OnceRef;
use cilica_types::{Method, MethodData, Ty, TypeData};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Count(AtomicU32);

impl Count {
    #[inline]
    pub fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }

    pub fn set(&self, count: u32) {
        self.0.store(count, Relaxed);
    }

    /// Returns the new count.
    #[inline]
    pub fn bump(&self) -> u32 {
        let count = self.get().saturating_add(1);
        self.0.store(count, Relaxed);
        count
    }
}

/// The first two values met at a site, and how often each, and any other, was met.
pub struct Tally<T: Sync + 'static> {
    values: [(OnceRef<T>, Count); 2],
    others: Count,
}

impl<T: Sync> Default for Tally<T> {
    fn default() -> Self {
        Self { values: Default::default(), others: Count::default() }
    }
}

impl<T: Sync> Tally<T> {
    #[inline]
    pub fn note(&self, value: &'static T) {
        let row =
            self.values.iter().find(|(cell, _)| core::ptr::eq(cell.get().unwrap_or_else(|| cell.set(value)), value));
        row.map_or(&self.others, |(_, count)| count).bump();
    }

    pub fn values(&self) -> impl Iterator<Item = (&'static T, u32)> {
        self.values.iter().filter_map(|(cell, count)| Some((cell.get()?, count.get())))
    }

    pub fn others(&self) -> u32 {
        self.others.get()
    }
}

/// What one call has met.
#[derive(Default)]
pub struct Seen {
    /// The exact types of a virtual call's receivers.
    pub receivers: Tally<TypeData>,
    /// The targets of an indirect call.
    pub targets: Tally<MethodData>,
}

impl core::fmt::Debug for Seen {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        let receivers = self.receivers.values().map(|(ty, _): (Ty, _)| ty);
        let targets = self.targets.values().map(|(method, _): (Method, _)| method);
        f.debug_list().entries(receivers).entries(targets).finish()
    }
}
