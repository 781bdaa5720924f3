//! Sends one thread's scratch arenas to its compilation's budget.
//!
//! A compilation lowers methods and loads types, and that code serves every other caller too. A platform need not tell
//! its threads apart, so a thread is known here by its stack.

use super::{ArenaKind, Budget};
use crate::{Arena, Lock, Threads};
use core::cell::Cell;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

/// It lies on its thread's stack, above every frame that it applies to.
struct Redirect {
    stack_start: usize,
    budget: &'static Budget<'static>,
    next: Link,
}

#[derive(Default)]
struct Link(Cell<Option<&'static Redirect>>);

// SAFETY: links are used only under the lock, and a budget only by its own thread.
unsafe impl Send for Link {}

#[derive(Default)]
pub(crate) struct Redirects {
    list: Lock<'static, Link>,
    /// Spares the lock. Whoever has a redirect has seen this set.
    has_any: AtomicBool,
}

impl Redirects {
    pub fn yield_through(&mut self, threads: Option<&'static dyn Threads>) {
        self.list.yield_through(threads);
    }

    /// An arena on the calling thread's budget, if it has one.
    #[inline]
    pub fn arena(&self) -> Option<Arena<'static>> {
        self.has_any.load(Relaxed).then(|| self.find())?.map(|budget| budget.arena(ArenaKind::Scratch))
    }

    #[inline(never)]
    fn find(&self) -> Option<&'static Budget<'static>> {
        let list = self.list.lock();
        let here = core::ptr::from_ref(&list).addr();
        core::iter::successors(list.0.get(), |redirect| redirect.next.0.get())
            .find(|&redirect| (redirect.stack_start..core::ptr::from_ref(redirect).addr()).contains(&here))
            .map(|redirect| redirect.budget)
    }

    /// # Safety
    /// As for [`Permanent::with_scratch_in`](crate::Permanent::with_scratch_in).
    pub unsafe fn during<T>(&self, budget: &Budget<'_>, stack_start: usize, work: impl FnOnce() -> T) -> T {
        // SAFETY: the caller drops the budget's arenas within `work`.
        let budget = unsafe { &*core::ptr::from_ref(budget).cast::<Budget<'static>>() };
        let redirect = Redirect { stack_start, budget, next: Link::default() };
        // SAFETY: the guard takes it off the list before it goes.
        let _guard = self.insert(unsafe { &*core::ptr::from_ref(&redirect) });
        work()
    }

    fn insert(&self, redirect: &'static Redirect) -> Inserted<'_> {
        let list = self.list.lock();
        redirect.next.0.set(list.0.replace(Some(redirect)));
        self.has_any.store(true, Relaxed);
        Inserted { redirects: self, redirect }
    }
}

struct Inserted<'r> {
    redirects: &'r Redirects,
    redirect: &'static Redirect,
}

impl Drop for Inserted<'_> {
    fn drop(&mut self) {
        let list = self.redirects.list.lock();
        let mut links = core::iter::successors(Some(&*list), |link| Some(&link.0.get()?.next));
        let link = links.find(|link| link.0.get().is_some_and(|other| core::ptr::eq(other, self.redirect)));
        link.expect("it was inserted").0.set(self.redirect.next.0.get());
        self.redirects.has_any.store(list.0.get().is_some(), Relaxed);
    }
}
