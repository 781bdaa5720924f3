//! Giving, moving and taking names.

use super::cache::Content;
use super::device::BlockDevice;
use super::directory::{MOVING, PARENT_SLOT, SLOTS_PER_SECTOR, Slots, Storage};
use super::extents::Extents;
use super::names::{self, Encoded};
use super::table::Table;
use super::volume::{Contents, Directory, FatVolume, Place, ROOT, loaded};
use crate::Node;
use alloc::boxed::Box;
use cilica_system::{Errno, Result};
use core::ops::Range;
use hadris_fat_raw::{ATTR_DIRECTORY, ENTRY_FREE, MAX_DIR_ENTRIES, ShortEntry};

/// A new cluster of a directory must be empty on the disk before anything leads to it.
fn clear_cluster<D: BlockDevice>(table: &mut Table<D>, cluster: u32, first_slots: &[u8]) -> Result<()> {
    let offset = table.geometry.cluster_offset(cluster).ok_or(Errno::DAMAGED)?;
    table.cache.write(offset, None, table.geometry.cluster_size() as usize, Content::Data, false)?;
    table.cache.write(offset, Some(first_slots), first_slots.len(), Content::Data, false)?;
    table.cache.write_back(Content::Data)
}

impl<D: BlockDevice> FatVolume<'_, D> {
    pub(super) fn give_name(&mut self, node: Node, directory: Node, name: &str) -> Result<()> {
        let key = names::key(name);
        self.prepare_directory(directory, &key)?;
        let replaced = self.directory(directory)?.children.get(&key).copied().filter(|&other| other != node);
        let is_directory = self.inode(node)?.entry.is_dir();
        if is_directory && self.first_cluster(node)? == 0 {
            self.start_directory(node, directory)?;
        }
        if is_directory {
            self.directory(node)?;
        }
        let new_slots = match replaced {
            Some(replaced) => self.read_contents(replaced).map(|()| None)?,
            None => Some(self.reserve(directory, name)?),
        };

        // Nothing fails from here on but the disk.
        let (commits, inode) = (self.commits, self.inode(node)?);
        let is_on_disk = inode.place.as_ref().is_some_and(|place| place.since < commits || is_directory);
        let (old_short, old_case) = (inode.entry.name(), inode.entry.nt_case());
        if is_on_disk {
            inode.entry.set_nt_case(old_case | MOVING);
            self.changed.insert(node);
            self.commit()?;
        }
        let old_place = self.inode(node)?.place.take();
        if let Some(place) = old_place.as_ref().filter(|_| !is_on_disk) {
            self.erase(node, place, old_short, false)?;
        }
        let place = match (new_slots, replaced) {
            (Some((encoded, slots)), _) => self.write_name(node, directory, name, &encoded, slots)?,
            (None, replaced) => self.take_over(node, replaced.ok_or(Errno::NOT_FOUND)?)?,
        };
        self.inode(node)?.place = Some(place);
        self.changed.insert(node);
        self.touch(directory)?;
        match old_place {
            None => self.unnamed -= 1,
            Some(place) if is_on_disk => {
                if is_directory {
                    let entry = self.dot_entry(node, b"..         ", directory)?;
                    loaded(&mut self.inodes, node)?.storage.write(&mut self.table, PARENT_SLOT, &entry)?;
                }
                self.commit()?;
                self.erase(node, &place, old_short, true)?;
                self.commit()?;
            }
            Some(_) => {}
        }
        self.directory(directory)?.children.insert(key, node);
        Ok(())
    }

    pub(super) fn take_name(&mut self, node: Node) -> Result<()> {
        self.read_contents(node)?;
        let (commits, inode) = (self.commits, self.inode(node)?);
        let (place, short) = (inode.place.take().ok_or(Errno::BUSY)?, inode.entry.name());
        self.unnamed += 1;
        self.erase(node, &place, short, place.since < commits)?;
        self.drop_if_unused(node);
        Ok(())
    }

    /// A node's chain must be known before the node goes, which cannot fail.
    fn read_contents(&mut self, node: Node) -> Result<()> {
        if self.inode(node)?.entry.is_dir() { self.directory(node).map(drop) } else { self.load_chain(node) }
    }

    pub(super) fn drop_if_unused(&mut self, node: Node) {
        if self.inode(node).is_ok_and(|inode| inode.holds == 0 && inode.place.is_none())
            && let Some(inode) = self.inodes.remove(&node)
        {
            self.unnamed -= 1;
            self.has_changes = true;
            self.to_free.extend(match inode.contents {
                Contents::Unread => None,
                Contents::File(chain) => Some(chain),
                Contents::Directory(directory) => {
                    self.directory_clusters.remove(&directory.storage.0.first().unwrap_or(0));
                    Some(directory.storage.0)
                }
            });
        }
    }

    /// Makes it safe to write a name with this key.
    fn prepare_directory(&mut self, node: Node, key: &str) -> Result<()> {
        let (commits, directory) = (self.commits, self.directory(node)?);
        let is_still_on_disk = directory.removed_since == commits && directory.removed.contains_key(key);
        let litter = core::mem::take(&mut directory.slots.litter);
        for &(slot, first_byte) in &litter {
            loaded(&mut self.inodes, node)?.storage.write(&mut self.table, slot, &[first_byte])?;
        }
        if is_still_on_disk || !litter.is_empty() {
            self.commit()?;
        }
        let commits = self.commits;
        self.directory(node)?.forget_removed(commits);
        Ok(())
    }

    fn dot_entry(&mut self, directory: Node, name: &[u8; 11], target: Node) -> Result<[u8; 32]> {
        let cluster = if target == ROOT { 0 } else { self.first_cluster(target)? };
        let (kind, inode) = (self.table.kind(), self.inode(directory)?);
        inode.encode();
        let mut entry = ShortEntry::new(*name, ATTR_DIRECTORY);
        let (day, time) = inode.entry.modified();
        entry.set_modified(day, time);
        entry.set_first_cluster(kind, cluster);
        Ok(entry.encode())
    }

    fn start_directory(&mut self, node: Node, parent: Node) -> Result<()> {
        let mut chain = Extents::default();
        self.allocate(|volume| volume.table.extend(&mut chain, 1, |_, _| Ok(())))?;
        let (first, kind) = (chain.first().ok_or(Errno::NO_SPACE)?, self.table.kind());
        self.inode(node)?.entry.set_first_cluster(kind, first);
        let dots = [self.dot_entry(node, b".          ", node)?, self.dot_entry(node, b"..         ", parent)?];
        clear_cluster(&mut self.table, first, dots.as_flattened())?;
        let (storage, mut slots) = (Storage(chain), Slots::default());
        slots.grow_to(storage.slot_count(&self.table));
        slots.end = PARENT_SLOT + 1;
        slots.set_used(0..slots.end, true);
        self.directory_clusters.insert(first);
        self.inode(node)?.contents = Contents::Directory(Box::new(Directory::new(storage, slots)));
        Ok(())
    }

    /// Finds slots for a name, and grows the directory if it must.
    fn reserve(&mut self, node: Node, name: &str) -> Result<(Encoded, Range<u32>)> {
        let directory = self.directory(node)?;
        let encoded = names::encode(name, |short| directory.short_names.contains(short)).ok_or(Errno::NO_SPACE)?;
        loop {
            let directory = loaded(&mut self.inodes, node)?;
            if let Some(slots) = directory.slots.find_room(encoded.long.len() as u32 + 1) {
                directory.slots.set_used(slots.clone(), true);
                let end = directory.slots.end;
                directory.slots.end = end.max(slots.end);
                for gap in end..slots.end {
                    directory.storage.write(&mut self.table, gap, &[ENTRY_FREE])?;
                }
                return Ok((encoded, slots));
            }
            if directory.storage.0.count() == 0 || directory.storage.slot_count(&self.table) == MAX_DIR_ENTRIES {
                return Err(Errno::NO_SPACE);
            }
            self.allocate(|volume| {
                let directory = loaded(&mut volume.inodes, node)?;
                let prepare = |table: &mut Table<D>, cluster| {
                    clear_cluster(table, cluster, &[]).and_then(|()| table.cache.flush())
                };
                volume.table.extend(&mut directory.storage.0, 1, prepare)?;
                directory.slots.grow_to(directory.storage.slot_count(&volume.table));
                Ok(())
            })?;
        }
    }

    /// Writes all but the entry itself, which the next commit does.
    fn write_name(
        &mut self,
        node: Node,
        directory: Node,
        name: &str,
        encoded: &Encoded,
        slots: Range<u32>,
    ) -> Result<Place> {
        let last_sector = (slots.end - 1) / SLOTS_PER_SECTOR * SLOTS_PER_SECTOR;
        for (slot, part) in slots.clone().zip(&encoded.long) {
            loaded(&mut self.inodes, directory)?.storage.write(&mut self.table, slot, part)?;
            if slot + 1 == last_sector {
                self.commit()?;
            }
        }
        self.directory(directory)?.short_names.insert(encoded.short);
        let entry = &mut self.inode(node)?.entry;
        entry.set_name(encoded.short);
        entry.set_nt_case(encoded.case);
        Ok(Place { directory, name: name.into(), slots, since: self.commits })
    }

    /// Gives `node` the slots of `replaced`, as they are.
    fn take_over(&mut self, node: Node, replaced: Node) -> Result<Place> {
        let old = self.inode(replaced)?;
        let (place, entry) = (old.place.take().ok_or(Errno::NOT_FOUND)?, old.entry);
        self.unnamed += 1;
        self.drop_if_unused(replaced);
        let new = &mut self.inode(node)?.entry;
        new.set_name(entry.name());
        new.set_nt_case(entry.nt_case());
        Ok(place)
    }

    /// Frees the slots that were `node`'s.
    fn erase(&mut self, node: Node, place: &Place, short: [u8; 11], is_on_disk: bool) -> Result<()> {
        let spans_sectors = place.slots.start / SLOTS_PER_SECTOR != (place.slots.end - 1) / SLOTS_PER_SECTOR;
        for slot in place.slots.clone().rev() {
            loaded(&mut self.inodes, place.directory)?.storage.write(&mut self.table, slot, &[ENTRY_FREE])?;
            if spans_sectors && (slot.is_multiple_of(SLOTS_PER_SECTOR) || slot == place.slots.start) {
                self.commit()?;
            }
        }
        let (key, commits) = (names::key(&place.name), self.commits);
        let directory = self.directory(place.directory)?;
        directory.slots.set_used(place.slots.clone(), false);
        if directory.children.get(&key) == Some(&node) {
            directory.children.remove(&key);
        }
        directory.forget_removed(commits);
        let released = if is_on_disk { directory.removed.insert(key, short) } else { Some(short) };
        released.inspect(|short| _ = directory.short_names.remove(short));
        self.touch(place.directory)
    }

    /// Runs `allocate`, and again if a commit frees the room that it lacked.
    pub(super) fn allocate(&mut self, mut allocate: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        match allocate(self) {
            Err(Errno::NO_SPACE) if !self.to_free.is_empty() => self.commit().and_then(|()| allocate(self)),
            result => result,
        }
    }
}

impl Directory {
    fn forget_removed(&mut self, commits: u64) {
        if core::mem::replace(&mut self.removed_since, commits) != commits {
            core::mem::take(&mut self.removed).values().for_each(|short| _ = self.short_names.remove(short));
        }
    }
}
