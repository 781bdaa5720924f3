//! A mounted volume: the nodes that it has in memory, and commits.

use super::cache::Content;
use super::device::BlockDevice;
use super::directory::{CLOCK_NAME, Found, Slots, Storage};
use super::extents::Extents;
use super::table::Table;
use super::{names, time};
use crate::{Kind, Node, Status, Time};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{boxed::Box, string::String, vec::Vec};
use cilica_system::{Errno, Result};
use core::ops::Range;
use hadris_fat_raw::{ATTR_DIRECTORY, ATTR_READ_ONLY, RootLocation, ShortEntry};

pub(super) const ROOT: Node = Node(1);
/// About what a node takes in memory.
const NODE_COST: usize = 384;
/// More changes than this do not wait for a commit.
const MAX_PENDING: usize = 1024;

/// A FAT volume on a disk. Its caches take up to an eighth of the machine's memory, and at most 128 MiB.
pub struct FatVolume<'a, D> {
    pub(super) table: Table<'a, D>,
    pub(super) inodes: BTreeMap<Node, Box<Inode>>,
    last: Node,
    pub(super) now: Time,
    /// The nodes whose entries are to be written.
    pub(super) changed: BTreeSet<Node>,
    /// Chains that an entry on the disk may still refer to.
    pub(super) to_free: Vec<Extents>,
    pub(super) commits: u64,
    pub(super) has_changes: bool,
    pub(super) is_flagged_dirty: bool,
    /// How many nodes have no name. Their clusters look lost, so the volume stays dirty.
    pub(super) unnamed: usize,
    /// Why nothing can be changed any more.
    pub(super) refusal: Option<Errno>,
    /// The first clusters of the directories in memory. Two that share one are damage, and might be a cycle.
    pub(super) directory_clusters: BTreeSet<u32>,
    recent_directories: [Node; 8],
    nodes_after_trim: usize,
}

pub(super) struct Inode {
    /// All but its name and its times is up to date.
    pub entry: ShortEntry,
    /// Created, modified and accessed, once they have changed: finer than the entry can hold them.
    pub times: Option<[Time; 3]>,
    pub place: Option<Place>,
    pub holds: u32,
    pub contents: Contents,
}

pub(super) struct Place {
    pub directory: Node,
    pub name: String,
    pub slots: Range<u32>,
    /// How many commits there had been when the entry was written. It is on the disk once there are more.
    pub since: u64,
}

pub(super) enum Contents {
    Unread,
    File(Extents),
    Directory(Box<Directory>),
}

pub(super) struct Directory {
    pub storage: Storage,
    pub slots: Slots,
    /// By [`names::key`].
    pub children: BTreeMap<String, Node>,
    pub short_names: BTreeSet<[u8; 11]>,
    /// The keys and short names that the disk still had, as of the commit `removed_since`.
    pub removed: BTreeMap<String, [u8; 11]>,
    pub removed_since: u64,
}

impl Inode {
    pub fn kind(&self) -> Kind {
        if self.entry.is_dir() { Kind::Directory } else { Kind::File }
    }

    pub fn times(&self) -> [Time; 3] {
        self.times.unwrap_or_else(|| {
            let (entry, (day, time)) = (&self.entry, self.entry.modified());
            [entry.created(), (day, time, 0), (entry.accessed_date(), 0, 0)].map(time::decode)
        })
    }

    #[inline]
    pub fn set_modified(&mut self, now: Time) {
        match &mut self.times {
            Some([_, modified, _]) => *modified = now,
            None => {
                let [created, _, accessed] = self.times();
                self.times = Some([created, now, accessed]);
            }
        }
    }

    pub fn status(&self) -> Status {
        let (usual, [created, modified, accessed]) = (Status::new(self.kind(), Time(0)), self.times());
        // Windows marks a folder read-only to mean something else.
        let is_read_only = self.entry.attributes() & (ATTR_READ_ONLY | ATTR_DIRECTORY) == ATTR_READ_ONLY;
        let permissions = if is_read_only { usual.permissions & !0o222 } else { usual.permissions };
        let length = if self.entry.is_dir() { 0 } else { self.entry.size().into() };
        Status { permissions, length, created, modified, accessed, ..usual }
    }

    pub fn encode(&mut self) -> [u8; 32] {
        if let Some([created, modified, accessed]) = self.times.map(|times| times.map(time::encode)) {
            self.entry.set_created(created.0, created.1, created.2);
            self.entry.set_modified(modified.0, modified.1);
            self.entry.set_accessed_date(accessed.0);
        }
        self.entry.encode()
    }
}

/// A directory that is in memory. It borrows only the nodes, so that the table stays at hand.
pub(super) fn loaded(inodes: &mut BTreeMap<Node, Box<Inode>>, node: Node) -> Result<&mut Directory> {
    match inodes.get_mut(&node).map(|inode| &mut inode.contents) {
        Some(Contents::Directory(directory)) => Ok(directory),
        _ => Err(Errno::NOT_FOUND),
    }
}

impl<'a, D: BlockDevice> FatVolume<'a, D> {
    pub(super) fn new(table: Table<'a, D>) -> Self {
        let mut root = ShortEntry::new([b' '; 11], ATTR_DIRECTORY);
        if let RootLocation::Cluster(first) = table.geometry.root() {
            root.set_first_cluster(table.kind(), first);
        }
        let mut this = Self {
            table,
            inodes: BTreeMap::new(),
            last: Node(0),
            now: Time(0),
            changed: BTreeSet::new(),
            to_free: Vec::new(),
            commits: 1,
            has_changes: false,
            is_flagged_dirty: false,
            unnamed: 0,
            refusal: None,
            directory_clusters: BTreeSet::new(),
            recent_directories: [ROOT; _],
            nodes_after_trim: 0,
        };
        this.add(Inode { entry: root, times: None, place: None, holds: 1, contents: Contents::Unread });
        this
    }

    /// Limits the cache of sectors, and the cache of names, each to about this many bytes.
    pub fn with_cache_size(mut self, bytes: usize) -> Self {
        self.table.cache.limit = bytes;
        self
    }

    /// Gives the disk back as it is, with no write.
    pub fn into_device(self) -> D {
        self.table.cache.into_device()
    }

    pub(super) fn add(&mut self, inode: Inode) -> Node {
        self.last.0 += 1;
        self.inodes.insert(self.last, Box::new(inode));
        self.last
    }

    #[inline]
    pub(super) fn inode(&mut self, node: Node) -> Result<&mut Inode> {
        self.inodes.get_mut(&node).map(|inode| &mut **inode).ok_or(Errno::NOT_FOUND)
    }

    pub(super) fn first_cluster(&mut self, node: Node) -> Result<u32> {
        let kind = self.table.kind();
        Ok(self.inode(node)?.entry.first_cluster(kind))
    }

    /// Reads a directory, if it is not in memory.
    pub(super) fn directory(&mut self, node: Node) -> Result<&mut Directory> {
        if matches!(self.inode(node)?.contents, Contents::Unread) {
            let result = self.load_directory(node);
            self.note(result)?;
        }
        loaded(&mut self.inodes, node)
    }

    fn load_directory(&mut self, node: Node) -> Result<()> {
        let first = self.first_cluster(node)?;
        if first == 0 && node != ROOT || self.directory_clusters.contains(&first) {
            return Err(Errno::DAMAGED);
        }
        let (storage, mut found) = (Storage(self.table.chain(first)?), Vec::new());
        let slots =
            Slots::scan(&mut self.table, &storage, |child| Ok(found.try_reserve(1).map(|()| found.push(child))?))?;
        self.table.cache.require_memory(found.len() * NODE_COST)?;
        let mut directory = Directory::new(storage, slots);
        for Found { name, entry, slots } in found {
            directory.short_names.insert(entry.name());
            // One that cannot be named stays as it is, out of sight.
            let Some(name) = name else { continue };
            directory.children.entry(names::key(&name)).or_insert_with(|| {
                let place = Some(Place { directory: node, name, slots, since: 0 });
                self.add(Inode { entry, times: None, place, holds: 0, contents: Contents::Unread })
            });
        }
        self.directory_clusters.insert(first);
        self.recent_directories.rotate_right(1);
        self.recent_directories[0] = node;
        self.inode(node)?.contents = Contents::Directory(Box::new(directory));
        Ok(())
    }

    /// Damage could spread, and so could a write that was lost. Either ends all changes.
    pub(super) fn note<T>(&mut self, result: Result<T>) -> Result<T> {
        match result {
            Err(error) if self.table.cache.has_lost_writes => self.refusal = Some(error),
            Err(Errno::DAMAGED) => _ = self.refusal.get_or_insert(Errno::DAMAGED),
            _ => {}
        }
        result
    }

    /// Runs an operation that changes the volume. If the disk fails halfway, nothing more is written.
    #[inline]
    pub(super) fn change<T>(&mut self, operation: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = self.prepare_change().and_then(|()| operation(self));
        if let Err(Errno::IO) = result {
            self.refusal = Some(Errno::IO);
        }
        self.note(result)
    }

    fn prepare_change(&mut self) -> Result<()> {
        self.refusal.map_or(Ok(()), Err)?;
        if !self.is_flagged_dirty {
            self.table.set_dirty(true)?;
            self.is_flagged_dirty = true;
        }
        let holds_cache = self.table.cache.dirty_size(Content::Directory) > self.table.cache.limit / 4;
        if holds_cache || self.changed.len() + self.to_free.len() > MAX_PENDING {
            self.commit()?;
        }
        self.has_changes = true;
        Ok(())
    }

    pub(super) fn touch(&mut self, node: Node) -> Result<()> {
        let now = self.now;
        self.inode(node)?.set_modified(now);
        self.changed.insert(node);
        Ok(())
    }

    /// The three steps of the module's description.
    pub(super) fn commit(&mut self) -> Result<()> {
        while let Some(node) = self.changed.pop_first() {
            let Ok(inode) = self.inode(node) else { continue };
            if let Some((directory, slot)) = inode.place.as_ref().map(|place| (place.directory, place.slots.end - 1)) {
                let entry = inode.encode();
                loaded(&mut self.inodes, directory)?.storage.write(&mut self.table, slot, &entry)?;
            }
        }
        self.write_clock()?;
        let cache = &mut self.table.cache;
        cache.write_back(Content::Data)?;
        cache.write_back(Content::Table)?;
        cache.flush()?;
        cache.write_back(Content::Directory)?;
        cache.flush()?;
        self.commits += 1;
        core::mem::take(&mut self.to_free).iter().try_for_each(|chain| self.table.release(chain))
    }

    fn write_clock(&mut self) -> Result<()> {
        let Ok(root) = loaded(&mut self.inodes, ROOT) else { return Ok(()) };
        let mut entry = root.slots.clock.map_or(ShortEntry::new(CLOCK_NAME, 0), |(_, entry)| entry);
        time::write_clock(&mut entry, self.now);
        // Only the slot that marks the end needs no other slot changed.
        let room = || {
            Some(root.slots.end)
                .filter(|&end| end < root.storage.slot_count(&self.table) && root.slots.litter.is_empty())
        };
        let slot = root.slots.clock.map(|(slot, _)| slot).or_else(room).filter(|_| time::read_clock(&entry).is_some());
        let Some(slot) = slot else { return Ok(()) };
        root.slots.set_used(slot..slot + 1, true);
        (root.slots.clock, root.slots.end) = (Some((slot, entry)), root.slots.end.max(slot + 1));
        root.storage.write(&mut self.table, slot, &entry.encode())
    }

    /// Forgets directories that are not in use, if too many nodes are in memory.
    pub(super) fn trim(&mut self) -> Result<()> {
        if self.inodes.len() < (self.table.cache.limit / NODE_COST).max(2 * self.nodes_after_trim) {
            return Ok(());
        }
        crate::FileSystem::sync(self)?;
        let held = self.inodes.iter().filter(|(_, inode)| inode.holds > 0).map(|(&node, _)| node);
        let mut kept = BTreeSet::new();
        for node in held.chain(self.recent_directories) {
            let parent = |node: &Node| Some(self.inodes.get(node)?.place.as_ref()?.directory);
            core::iter::successors(Some(node), parent).take_while(|&node| kept.insert(node)).count();
        }
        self.inodes.retain(|node, inode| {
            if !kept.contains(node)
                && let Contents::Directory(directory) = core::mem::replace(&mut inode.contents, Contents::Unread)
            {
                self.directory_clusters.remove(&directory.storage.0.first().unwrap_or(0));
            }
            inode.place.as_ref().is_none_or(|place| kept.contains(&place.directory))
        });
        self.nodes_after_trim = self.inodes.len();
        Ok(())
    }
}

impl Directory {
    pub fn new(storage: Storage, slots: Slots) -> Self {
        let (children, short_names, removed) = Default::default();
        Self { storage, slots, children, short_names, removed, removed_since: 0 }
    }
}
