//! Changes in directories, as Linux's inotify reports them.

use crate::tree::Id;
use alloc::collections::{BTreeMap, VecDeque};
use alloc::{string::String, vec::Vec};
use cilica_system::{Errno, Result, System, Waiters};

pub mod event {
    pub const ACCESSED: u32 = 0x1;
    pub const MODIFIED: u32 = 0x2;
    pub const STATUS_CHANGED: u32 = 0x4;
    pub const MOVED_FROM: u32 = 0x40;
    pub const MOVED_TO: u32 = 0x80;
    pub const CREATED: u32 = 0x100;
    pub const DELETED: u32 = 0x200;
    pub const OVERFLOWED: u32 = 0x4000;
    pub const WATCH_ENDED: u32 = 0x8000;
    pub const OF_DIRECTORY: u32 = 0x4000_0000;
}

/// Linux's defaults.
const MAX_QUEUED: usize = 16_384;
const MAX_WATCHES: usize = 65_536;
const HEADER_SIZE: usize = 16;

/// A name, and the identity of its directory.
#[derive(Clone)]
pub struct Location {
    pub directory: Id,
    pub name: String,
}

#[derive(PartialEq, Eq)]
struct Event {
    watch: i32,
    mask: u32,
    /// Pairs the two halves of a move.
    cookie: u32,
    name: String,
}

#[derive(Default)]
struct Queue {
    events: VecDeque<Event>,
    readers: Waiters,
    directories: BTreeMap<i32, Id>,
    last_watch: i32,
}

impl Queue {
    fn push(&mut self, system: &System, mut event: Event) {
        if self.events.len() >= MAX_QUEUED || system.require_memory(0).is_err() {
            event = Event { watch: -1, mask: event::OVERFLOWED, cookie: 0, name: String::new() };
        }
        if self.events.back() != Some(&event) && self.events.try_reserve(1).is_ok() {
            self.events.push_back(event);
        }
        self.readers.wake(system);
    }
}

pub struct Watches<'a> {
    system: &'a System<'a>,
    /// By descriptor.
    queues: BTreeMap<i32, Queue>,
    /// The watch and its mask, by the directory and the queue.
    watches: BTreeMap<(Id, i32), (i32, u32)>,
    last_cookie: u32,
}

impl<'a> Watches<'a> {
    pub fn new(system: &'a System<'a>) -> Self {
        Self { system, queues: BTreeMap::new(), watches: BTreeMap::new(), last_cookie: 0 }
    }

    pub fn open(&mut self, descriptor: i32) {
        self.queues.insert(descriptor, Queue::default());
    }

    /// Gives the directories that the queue watched.
    pub fn close(&mut self, descriptor: i32) -> Result<Vec<Id>> {
        let mut queue = self.queues.remove(&descriptor).ok_or(Errno::BAD_DESCRIPTOR)?;
        queue.readers.wake(self.system);
        Ok(queue.directories.into_values().inspect(|&id| _ = self.watches.remove(&(id, descriptor))).collect())
    }

    pub fn any_descriptor(&self) -> Option<i32> {
        self.queues.keys().next().copied()
    }

    /// Gives the watch, and whether it is new.
    pub fn add(&mut self, descriptor: i32, directory: Id, mask: u32) -> Result<(i32, bool)> {
        let queue = self.queues.get_mut(&descriptor).ok_or(Errno::BAD_DESCRIPTOR)?;
        if let Some((watch, old_mask)) = self.watches.get_mut(&(directory, descriptor)) {
            *old_mask = mask;
            return Ok((*watch, false));
        }
        if self.watches.len() == MAX_WATCHES {
            return Err(Errno::NO_SPACE);
        }
        queue.last_watch = queue.last_watch.checked_add(1).ok_or(Errno::NO_SPACE)?;
        queue.directories.insert(queue.last_watch, directory);
        self.watches.insert((directory, descriptor), (queue.last_watch, mask));
        Ok((queue.last_watch, true))
    }

    /// Gives the directory.
    pub fn remove(&mut self, descriptor: i32, watch: i32) -> Result<Id> {
        let queue = self.queues.get_mut(&descriptor).ok_or(Errno::BAD_DESCRIPTOR)?;
        let directory = queue.directories.remove(&watch).ok_or(Errno::INVALID)?;
        self.watches.remove(&(directory, descriptor));
        queue.push(self.system, Event { watch, mask: event::WATCH_ENDED, cookie: 0, name: String::new() });
        Ok(directory)
    }

    /// The descriptor and the number of one of the directory's watches.
    pub fn any_of(&self, directory: Id) -> Option<(i32, i32)> {
        let (&(_, descriptor), &(watch, _)) = self.watches.range((directory, 0)..=(directory, i32::MAX)).next()?;
        Some((descriptor, watch))
    }

    #[inline]
    pub fn report(&mut self, location: &Location, mask: u32) {
        if !self.watches.is_empty() {
            self.report_with(location, mask, 0);
        }
    }

    pub fn report_move(&mut self, from: &Location, to: &Location, flags: u32) {
        self.last_cookie = self.last_cookie.wrapping_add(1).max(1);
        self.report_with(from, event::MOVED_FROM | flags, self.last_cookie);
        self.report_with(to, event::MOVED_TO | flags, self.last_cookie);
    }

    fn report_with(&mut self, Location { directory, name }: &Location, mask: u32, cookie: u32) {
        for (&(_, descriptor), &(watch, wanted)) in self.watches.range((*directory, 0)..=(*directory, i32::MAX)) {
            if let Some(queue) = self.queues.get_mut(&descriptor).filter(|_| wanted & mask & !event::OF_DIRECTORY != 0)
            {
                queue.push(self.system, Event { watch, mask, cookie, name: name.clone() });
            }
        }
    }

    /// Whether there are events. If not, the calling thread is woken by the next.
    pub fn poll(&mut self, descriptor: i32) -> Result<bool> {
        let queue = self.queues.get_mut(&descriptor).ok_or(Errno::BAD_DESCRIPTOR)?;
        if queue.events.is_empty() {
            queue.readers.add(self.system);
        }
        Ok(!queue.events.is_empty())
    }

    /// Takes as many events as fit, each as a `struct inotify_event`.
    pub fn read(&mut self, descriptor: i32, buffer: &mut [u8]) -> Result<usize> {
        let (queue, mut used) = (self.queues.get_mut(&descriptor).ok_or(Errno::BAD_DESCRIPTOR)?, 0);
        while let Some(Event { watch, mask, cookie, name }) = queue.events.front() {
            let padded = if name.is_empty() { 0 } else { (name.len() + 1).next_multiple_of(HEADER_SIZE) };
            let Some(record) = buffer.get_mut(used..used + HEADER_SIZE + padded) else { break };
            let header = [watch.cast_unsigned(), *mask, *cookie, padded as u32].map(u32::to_le_bytes);
            record.fill(0);
            record[..HEADER_SIZE].copy_from_slice(header.as_flattened());
            record[HEADER_SIZE..][..name.len()].copy_from_slice(name.as_bytes());
            used += record.len();
            queue.events.pop_front();
        }
        Ok(used)
    }
}
