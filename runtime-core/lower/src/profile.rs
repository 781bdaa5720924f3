//! What the interpreter notes for the compiler. Threads may lose each other's updates, which only blurs a guess.

use crate::Code;
use cilica_base::OnceRef;
use cilica_types::{Loader, Method, MethodData, Ty, TypeData, WeakReferrer};
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Count(AtomicU32);

impl Count {
    #[inline]
    pub fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub fn set(&self, count: u32) {
        self.0.store(count, Relaxed);
    }

    /// Returns the new count.
    #[inline]
    pub fn bump(&self) -> u32 {
        let count = self.get().wrapping_add(1);
        self.0.store(count, Relaxed);
        count
    }
}

/// The first two values met at a site, and how often each, and any other, was met.
pub struct Tally<T: Sync + 'static> {
    values: [(OnceRef<T>, Count); 2],
    others: Count,
    is_weak_referrer: AtomicBool,
}

/// A descriptor that a site can meet.
pub trait Descriptor: Sync + 'static {
    fn loader(&self) -> Loader;
}

impl Descriptor for TypeData {
    fn loader(&self) -> Loader {
        self.loader
    }
}

impl Descriptor for MethodData {
    fn loader(&self) -> Loader {
        self.loader
    }
}

impl<T: Descriptor> Tally<T> {
    /// `code` is what the site is in.
    #[inline]
    pub fn note(&'static self, value: &'static T, code: &Code) {
        let holds = |cell: &OnceRef<T>| {
            cell.get().or_else(|| self.fill(cell, value, code)).is_some_and(|held| core::ptr::eq(held, value))
        };
        self.values.iter().find(|(cell, _)| holds(cell)).map_or(&self.others, |(_, count)| count).bump();
    }

    /// Puts back what an earlier run met.
    pub fn restore(&'static self, value: &'static T, count: u32, others: u32, code: &Code) {
        self.note(value, code);
        self.count_of(value).inspect(|own| own.set(count));
        self.others.set(others);
    }

    #[inline(never)]
    fn fill(&'static self, cell: &OnceRef<T>, value: &'static T, code: &Code) -> Option<&'static T> {
        code.method.loader.refer_weakly(value.loader(), self, &self.is_weak_referrer).ok()?;
        Some(cell.set(value))
    }
}

impl<T: Descriptor> WeakReferrer for Tally<T> {
    fn forget_dead(&self) {
        for (cell, count) in &self.values {
            if cell.get().is_some_and(|value| value.loader().is_dead()) {
                cell.clear();
                count.set(0);
            }
        }
    }
}

impl<T: Sync> Tally<T> {
    const fn new() -> Self {
        let values = [const { (OnceRef::new(), Count(AtomicU32::new(0))) }; 2];
        Self { values, others: Count(AtomicU32::new(0)), is_weak_referrer: AtomicBool::new(false) }
    }

    /// The count that [`Tally::note`] would raise, unless it would also take a new value.
    #[inline(always)]
    pub fn count_of(&self, value: &'static T) -> Option<&Count> {
        let [(first, first_count), (second, second_count)] = &self.values;
        if core::ptr::eq(first.get()?, value) {
            return Some(first_count);
        }
        Some(if core::ptr::eq(second.get()?, value) { second_count } else { &self.others })
    }

    pub fn values(&self) -> impl Iterator<Item = (&'static T, u32)> {
        self.values.iter().filter_map(|(cell, count)| Some((cell.get()?, count.get())))
    }

    pub fn others(&self) -> u32 {
        self.others.get()
    }
}

/// What one call has met.
pub struct Seen {
    /// The exact types of a virtual call's receivers.
    pub receivers: Tally<TypeData>,
    /// The targets of an indirect call.
    pub targets: Tally<MethodData>,
}

impl Seen {
    pub(crate) const fn new() -> Self {
        Self { receivers: Tally::new(), targets: Tally::new() }
    }
}

impl core::fmt::Debug for Seen {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        let receivers = self.receivers.values().map(|(ty, _): (Ty, _)| ty);
        let targets = self.targets.values().map(|(method, _): (Method, _)| method);
        f.debug_list().entries(receivers).entries(targets).finish()
    }
}
