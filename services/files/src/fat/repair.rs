//! Undoes what a power cut has left. Any other damage leaves the volume as it is.

use super::cache::Content;
use super::device::BlockDevice;
use super::directory::{Found, MOVING, PARENT_SLOT, Slots, Storage};
use super::extents::Extents;
use super::names;
use super::table::Table;
use alloc::vec::Vec;
use cilica_system::{Errno, Result};
use hadris_fat_raw::{ENTRY_FREE, RootLocation, ShortEntry, Slot};

enum Fix {
    EndChain(u32),
    FirstByte(u64, u8),
    Entry(u64, ShortEntry),
}

/// The old entry of a move.
struct Marked {
    entry: ShortEntry,
    /// Those of its slots.
    offsets: Vec<u64>,
    parent: u32,
    has_namesake: bool,
}

struct Survey<'t, 'a, D> {
    table: &'t mut Table<'a, D>,
    /// A bit for each cluster that an entry leads to.
    claimed: Vec<u64>,
    /// The first cluster of each directory that is still to be read, and what its `..` should hold.
    directories: Vec<(u32, Option<u32>)>,
    marked: Vec<Marked>,
    fixes: Vec<Fix>,
}

fn push<T>(list: &mut Vec<T>, item: T) -> Result<()> {
    list.try_reserve(1)?;
    list.push(item);
    Ok(())
}

pub fn repair<D: BlockDevice>(table: &mut Table<D>) -> Result<()> {
    let root = if let RootLocation::Cluster(first) = table.geometry.root() { first } else { 0 };
    let (mut claimed, words) = (Vec::new(), table.geometry.max_cluster() as usize / 64 + 1);
    claimed.try_reserve_exact(words)?;
    claimed.resize(words, 0);
    let mut survey =
        Survey { table, claimed, directories: [(root, None)].into(), marked: Vec::new(), fixes: Vec::new() };
    loop {
        // A marked entry comes last, when it is known whether the new one was written.
        if let Some((first, parent)) = survey.directories.pop() {
            survey.read_directory(first, parent)?;
        } else if let Some(marked) = survey.marked.pop() {
            survey.settle_move(marked)?;
        } else {
            break;
        }
    }

    let Survey { table, claimed, fixes, .. } = survey;
    let mut write =
        |offset, bytes: &[u8]| table.cache.write(offset, Some(bytes), bytes.len(), Content::Directory, false);
    fixes.iter().try_for_each(|fix| match fix {
        Fix::EndChain(_) => Ok(()),
        Fix::FirstByte(offset, byte) => write(*offset, &[*byte]),
        Fix::Entry(offset, entry) => write(*offset, &entry.encode()),
    })?;
    // A cut during the repair must leave no entry that leads to a free cluster.
    table.cache.write_back(Content::Directory)?;
    table.cache.flush()?;
    fixes.iter().try_for_each(|fix| if let Fix::EndChain(last) = fix { table.end_chain(*last) } else { Ok(()) })?;
    table.sweep(|cluster| has(&claimed, cluster))?;
    table.mend_mirror()
}

fn has(bits: &[u64], cluster: u32) -> bool {
    bits.get(cluster as usize / 64).is_some_and(|word| word & 1 << (cluster % 64) != 0)
}

impl<D: BlockDevice> Survey<'_, '_, D> {
    fn is_allocated(&mut self, cluster: u32) -> Result<bool> {
        Ok(self.table.clusters().contains(&cluster) && self.table.get(cluster)? != 0)
    }

    fn claim(&mut self, cluster: u32) -> Result<()> {
        if !self.is_allocated(cluster)? || has(&self.claimed, cluster) {
            return Err(Errno::DAMAGED);
        }
        self.claimed[cluster as usize / 64] |= 1 << (cluster % 64);
        Ok(())
    }

    fn directory_chain(&mut self, first: u32) -> Result<Extents> {
        let (mut chain, mut next) = (Extents::default(), Some(first));
        while let Some(cluster) = next {
            self.claim(cluster)?;
            chain.push(cluster)?;
            next = self.table.next(cluster)?;
            // It was growing, and its new cluster is still empty.
            if next.map(|next| self.is_allocated(next)).transpose()? == Some(false) {
                push(&mut self.fixes, Fix::EndChain(cluster))?;
                break;
            }
        }
        Ok(chain)
    }

    fn read_directory(&mut self, first: u32, parent: Option<u32>) -> Result<()> {
        let is_fixed = first == 0 && parent.is_none();
        let storage = Storage(if is_fixed { Extents::default() } else { self.directory_chain(first)? });
        let mut children = Vec::new();
        let slots = Slots::scan(self.table, &storage, |child| push(&mut children, child))?;
        let (kind, offset) =
            (self.table.kind(), |table: &Table<D>, slot| storage.locate(table, slot).map(|place| place.0));
        for (slot, first_byte) in slots.litter {
            push(&mut self.fixes, Fix::FirstByte(offset(self.table, slot)?, first_byte))?;
        }
        if let Some(parent) = parent {
            let Slot::Short(mut entry) = Slot::parse(&storage.read(self.table, PARENT_SLOT)?) else {
                return Err(Errno::DAMAGED);
            };
            if entry.is_dot_dot() && entry.first_cluster(kind) != parent {
                entry.set_first_cluster(kind, parent);
                push(&mut self.fixes, Fix::Entry(offset(self.table, PARENT_SLOT)?, entry))?;
            }
        }
        let as_parent = if parent.is_some() { first } else { 0 };
        let key = |child: &Found| child.name.as_deref().map(names::key);
        for child in &children {
            // Only one move is ever under way.
            if child.entry.nt_case() & MOVING == 0 || !self.marked.is_empty() {
                self.follow(&child.entry, as_parent)?;
                continue;
            }
            let offsets = child.slots.clone().map(|slot| offset(self.table, slot)).collect::<Result<_>>()?;
            let has_namesake = children.iter().filter(|other| key(other) == key(child)).count() > 1;
            self.marked.push(Marked { entry: child.entry, offsets, parent: as_parent, has_namesake });
        }
        Ok(())
    }

    fn follow(&mut self, entry: &ShortEntry, parent: u32) -> Result<()> {
        let mut cluster = entry.first_cluster(self.table.kind());
        if entry.is_dir() {
            return push(&mut self.directories, (cluster, Some(parent)));
        }
        // Another system may have given an empty file a cluster.
        let count = entry.size().div_ceil(self.table.geometry.cluster_size()).max(u32::from(cluster != 0));
        for left in (0..count).rev() {
            self.claim(cluster)?;
            let next = self.table.get(cluster)?;
            if left == 0 && !self.table.kind().is_end_of_chain(next) {
                push(&mut self.fixes, Fix::EndChain(cluster))?;
            }
            cluster = next;
        }
        Ok(())
    }

    fn settle_move(&mut self, Marked { mut entry, offsets, parent, has_namesake }: Marked) -> Result<()> {
        if has_namesake || has(&self.claimed, entry.first_cluster(self.table.kind())) {
            return offsets
                .into_iter()
                .try_for_each(|offset| push(&mut self.fixes, Fix::FirstByte(offset, ENTRY_FREE)));
        }
        entry.set_nt_case(entry.nt_case() & !MOVING);
        offsets.last().map_or(Ok(()), |&offset| push(&mut self.fixes, Fix::Entry(offset, entry)))?;
        self.follow(&entry, parent)
    }
}
