//! Open files, and their advisory locks.

use crate::tree::Id;
use crate::watch::Location;
use alloc::collections::{BTreeMap, BTreeSet};
use cilica_system::{Errno, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lock {
    Shared,
    Exclusive,
}

pub struct OpenFile {
    pub id: Id,
    /// For watchers. It is `None` once the file has lost its name.
    pub location: Option<Location>,
    pub may_read: bool,
    pub may_write: bool,
    pub writes_through: bool,
    pub position: u64,
    pub lock: Option<Lock>,
}

#[derive(Default)]
pub struct OpenFiles {
    files: BTreeMap<i32, OpenFile>,
    by_node: BTreeSet<(Id, i32)>,
}

impl OpenFiles {
    pub fn insert(&mut self, descriptor: i32, file: OpenFile) {
        self.by_node.insert((file.id, descriptor));
        self.files.insert(descriptor, file);
    }

    pub fn remove(&mut self, descriptor: i32) -> Option<OpenFile> {
        self.files.remove(&descriptor).inspect(|file| _ = self.by_node.remove(&(file.id, descriptor)))
    }

    #[inline]
    pub fn get(&mut self, descriptor: i32) -> Result<&mut OpenFile> {
        self.files.get_mut(&descriptor).ok_or(Errno::BAD_DESCRIPTOR)
    }

    pub fn any_descriptor(&self) -> Option<i32> {
        self.files.keys().next().copied()
    }

    pub fn descriptors_of(&self, id: Id) -> impl Iterator<Item = i32> {
        self.by_node.range((id, 0)..=(id, i32::MAX)).map(|&(_, descriptor)| descriptor)
    }

    pub fn relocate(&mut self, id: Id, location: Option<&Location>) {
        for (_, descriptor) in self.by_node.range((id, 0)..=(id, i32::MAX)) {
            self.files.entry(*descriptor).and_modify(|file| file.location = location.cloned());
        }
    }

    /// As `flock`, which never waits here: .NET does not ask it to.
    pub fn set_lock(&mut self, descriptor: i32, lock: Option<Lock>) -> Result<()> {
        let id = self.get(descriptor)?.id;
        let mut held =
            self.descriptors_of(id).filter(|&other| other != descriptor).filter_map(|other| self.files[&other].lock);
        // An exclusive lock is the only one, so the first tells.
        if lock.is_some() && held.next().is_some_and(|other| other == Lock::Exclusive || lock == Some(Lock::Exclusive))
        {
            return Err(Errno::WOULD_BLOCK);
        }
        drop(held);
        self.get(descriptor)?.lock = lock;
        Ok(())
    }
}
