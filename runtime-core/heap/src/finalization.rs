//! The objects whose finalizers have yet to run.
//!
//! As on .NET, an object has an entry for each registration, and one bit that drops the next entry to come due.

use crate::Object;
use crate::space::Space;
use crate::storage::{Linked, Pool, Queue, Source};
use cilica_base::Fallible;
use core::cell::Cell;
use core::ptr::NonNull;

/// What it costs to examine or mark one entry.
pub(crate) const ENTRY_COST: usize = 4;

struct Record {
    object: Cell<Object>,
    next: Cell<Option<Entry>>,
}

#[derive(Clone, Copy)]
struct Entry(NonNull<Record>);

impl Entry {
    fn record(&self) -> &Record {
        // SAFETY: a record is removed from its pool only when its entry is on no queue.
        unsafe { self.0.as_ref() }
    }

    fn object(self) -> Object {
        self.record().object.get()
    }
}

impl Linked for Entry {
    fn link(&self) -> &Cell<Option<Self>> {
        &self.record().next
    }
}

/// An entry moves from queue to queue, so a collection needs no memory.
pub(crate) struct Finalization<'p> {
    records: Pool<'p, Record>,
    young: Queue<Entry>,
    old: Queue<Entry>,
    /// Those that the collection has yet to examine.
    candidates: Queue<Entry>,
    /// Those that it found unreachable: before it has marked them again, and after.
    unreachable: Queue<Entry>,
    revived: Queue<Entry>,
    /// Those whose finalizers may run: the ones that a full collection has yet to mark, and the others.
    due_unmarked: Queue<Entry>,
    due: Queue<Entry>,
}

impl<'p> Finalization<'p> {
    pub fn new(source: Source<'p>) -> Self {
        let (young, old, candidates, unreachable, revived, due_unmarked, due) = Default::default();
        Self { records: Pool::new(source), young, old, candidates, unreachable, revived, due_unmarked, due }
    }

    pub fn due_count(&self) -> usize {
        self.due.len() + self.due_unmarked.len()
    }

    pub fn register(&mut self, object: Object, space: &Space<'_>) -> Fallible<()> {
        if !space.replace_suppressed(object, false) {
            self.young.push(Entry(self.records.add(Record { object: object.into(), next: None.into() })?));
        }
        Ok(())
    }

    fn remove(&mut self, entry: Entry) -> Object {
        let object = entry.object();
        // SAFETY: the entry has left its queue.
        unsafe { self.records.remove(entry.0) };
        object
    }

    pub fn next_due(&mut self, space: &Space<'_>) -> Option<Object> {
        loop {
            let entry = self.due.pop().or_else(|| self.due_unmarked.pop())?;
            let object = self.remove(entry);
            if !space.replace_suppressed(object, false) {
                return Some(object);
            }
        }
    }

    pub fn begin_full_collection(&mut self) {
        self.due_unmarked.append(&mut self.due);
        self.young.append(&mut self.old);
    }

    /// An object that must be marked. Once `is_reviving`, so must the unreachable ones, and any registered too late to be
    /// examined.
    pub fn next_root(&mut self, is_reviving: bool) -> Option<Object> {
        let transfer = |from: &mut Queue<Entry>, to: &mut Queue<Entry>| from.pop().inspect(|&entry| to.push(entry));
        let mut entry = transfer(&mut self.due_unmarked, &mut self.due);
        if is_reviving {
            entry = entry.or_else(|| transfer(&mut self.unreachable, &mut self.revived));
            entry = entry.or_else(|| transfer(&mut self.young, &mut self.old));
        }
        entry.map(Entry::object)
    }

    /// All that the program can reach is marked.
    pub fn begin_examining(&mut self) {
        self.candidates.append(&mut self.young);
    }

    /// Returns false if no candidate was left.
    pub fn examine_one(&mut self, space: &Space<'_>) -> bool {
        let Some(entry) = self.candidates.pop() else { return false };
        if !space.index().is_unmarked(entry.object().address()) {
            self.old.push(entry);
        } else if space.replace_suppressed(entry.object(), false) {
            self.remove(entry);
        } else {
            self.unreachable.push(entry);
        }
        true
    }

    /// They come due together, so that critical finalizers can run after the others.
    pub fn make_revived_due(&mut self) {
        self.due.append(&mut self.revived);
    }

    /// Only between collections.
    pub fn update(&self, moved: impl Fn(Object) -> Object) {
        let entries = self.young.iter().chain(self.old.iter()).chain(self.due.iter());
        entries.for_each(|entry| entry.record().object.update(&moved));
    }
}
