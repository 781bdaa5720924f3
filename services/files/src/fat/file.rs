//! The contents of files, and the volume as a [`FileSystem`].

use super::cache::Content;
use super::device::BlockDevice;
use super::extents::Extents;
use super::volume::{Contents, FatVolume, Inode, ROOT};
use super::{names, time};
use crate::{FileSystem, Kind, Node, Space, Status, Time};
use cilica_system::{Errno, Result};
use hadris_fat_raw::{ATTR_ARCHIVE, ATTR_DIRECTORY, ATTR_READ_ONLY, ShortEntry};

const READ_AHEAD: u64 = 64 << 10;

impl Inode {
    #[inline]
    fn chain(&mut self) -> Result<&mut Extents> {
        match &mut self.contents {
            Contents::File(chain) => Ok(chain),
            _ => Err(Errno::IS_A_DIRECTORY),
        }
    }
}

impl<D: BlockDevice> FatVolume<'_, D> {
    fn clusters_for(&self, length: u32) -> u32 {
        length.div_ceil(self.table.geometry.cluster_size())
    }

    #[inline]
    pub(super) fn load_chain(&mut self, node: Node) -> Result<()> {
        let inode = self.inode(node)?;
        if !matches!(inode.contents, Contents::Unread) || inode.entry.is_dir() {
            return Ok(());
        }
        let (length, first) = (inode.entry.size(), self.first_cluster(node)?);
        let chain = self.table.chain(first)?;
        if chain.count() < self.clusters_for(length) {
            return Err(Errno::DAMAGED);
        }
        self.inode(node)?.contents = Contents::File(chain);
        Ok(())
    }

    fn read_file(&mut self, node: Node, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        self.load_chain(node)?;
        let inode = self.inodes.get_mut(&node).ok_or(Errno::NOT_FOUND)?;
        let left = u64::from(inode.entry.size()).saturating_sub(offset);
        let (chain, count, mut done) = (inode.chain()?, left.min(buffer.len() as u64) as usize, 0);
        while done < count {
            let (start, run) = self.table.locate(chain, offset + done as u64)?;
            let part = &mut buffer[done..count.min(done + run as usize)];
            self.table.cache.read(start, part, READ_AHEAD.min(run).min(left - done as u64))?;
            done += part.len();
        }
        Ok(count)
    }

    /// Writes bytes at `offset`, after zeros if the file ends before that.
    fn write_file(&mut self, node: Node, offset: u64, bytes: &[u8]) -> Result<()> {
        let end = offset
            .checked_add(bytes.len() as u64)
            .and_then(|end| u32::try_from(end).ok())
            .ok_or(Errno::FILE_TOO_LARGE)?;
        let needed = self.clusters_for(end);
        let mut inode = self.inodes.get_mut(&node).ok_or(Errno::NOT_FOUND)?;
        if !inode.chain().is_ok_and(|chain| chain.count() >= needed) {
            self.grow_chain(node, needed)?;
            inode = self.inodes.get_mut(&node).ok_or(Errno::NOT_FOUND)?;
        }
        let (length, chain) = (inode.entry.size(), inode.chain()?);
        let mut position = offset.min(length.into());
        while position < end.into() {
            let (start, run) = self.table.locate(chain, position)?;
            let source = position.checked_sub(offset).map(|done| &bytes[done as usize..]);
            let count = run.min(if source.is_some() { end.into() } else { offset } - position);
            position += count;
            self.table.cache.write(start, source, count as usize, Content::Data, position >= length.into())?;
        }
        let first = chain.first().unwrap_or(0);
        inode.entry.set_first_cluster(self.table.kind(), first);
        inode.entry.set_size(length.max(end));
        inode.set_modified(self.now);
        self.changed.insert(node);
        Ok(())
    }

    /// Has the file's chain in memory, with at least this many clusters.
    #[inline(never)]
    fn grow_chain(&mut self, node: Node, needed: u32) -> Result<()> {
        self.load_chain(node)?;
        if self.inode(node)?.chain()?.count() >= needed {
            return Ok(());
        }
        self.allocate(|volume| {
            let chain = volume.inodes.get_mut(&node).ok_or(Errno::NOT_FOUND)?.chain()?;
            volume.table.extend(chain, needed - chain.count(), |_, _| Ok(()))
        })
    }

    fn shorten(&mut self, node: Node, length: u32) -> Result<()> {
        self.load_chain(node)?;
        let (needed, kind) = (self.clusters_for(length), self.table.kind());
        let inode = self.inode(node)?;
        let (rest, last) = (inode.chain()?.split_off(needed), inode.chain()?.last());
        let is_shorter = length < inode.entry.size();
        inode.entry.set_size(length);
        self.touch(node)?;
        match last {
            None => {
                self.inode(node)?.entry.set_first_cluster(kind, 0);
                self.to_free.push(rest);
                Ok(())
            }
            Some(_) if !is_shorter && rest.first().is_none() => Ok(()),
            // The chain may change, and its last bytes be written again, only when the disk has the new length.
            Some(last) => {
                self.commit().and_then(|()| self.table.end_chain(last)).and_then(|()| self.table.release(&rest))
            }
        }
    }

    fn mark_clean(&mut self) -> Result<()> {
        self.table.write_hints()?;
        self.table.cache.write_back(Content::Data)?;
        self.table.cache.write_back(Content::Table)?;
        self.table.cache.flush()?;
        self.table.set_dirty(false).map(|()| self.is_flagged_dirty = false)
    }
}

impl<D: BlockDevice> FileSystem for FatVolume<'_, D> {
    fn format(&self) -> &'static str {
        "vfat"
    }

    fn root(&self) -> Node {
        ROOT
    }

    fn begin(&mut self, now: Time) {
        self.now = now;
        // The operation that follows meets the same failure.
        _ = self.trim();
    }

    fn lookup(&mut self, directory: Node, name: &str) -> Result<Option<Node>> {
        Ok(self.directory(directory)?.children.get(&names::key(name)).copied())
    }

    fn list(&mut self, directory: Node, each: &mut dyn FnMut(&str, Kind) -> Result<()>) -> Result<()> {
        self.directory(directory)?;
        let Contents::Directory(directory) = &self.inodes[&directory].contents else {
            return Err(Errno::NOT_A_DIRECTORY);
        };
        let mut children = directory.children.values().map(|child| &self.inodes[child]);
        children.try_for_each(|child| child.place.as_ref().map_or(Ok(()), |place| each(&place.name, child.kind())))
    }

    fn status(&mut self, node: Node) -> Result<Status> {
        Ok(self.inode(node)?.status())
    }

    fn set_status(&mut self, node: Node, status: Status) -> Result<()> {
        self.change(|volume| {
            let inode = volume.inode(node)?;
            inode.times = Some([status.created, status.modified, status.accessed]);
            if !inode.entry.is_dir() {
                let read_only = if status.permissions & 0o200 == 0 { ATTR_READ_ONLY } else { 0 };
                inode.entry.set_attributes(inode.entry.attributes() & !ATTR_READ_ONLY | read_only);
            }
            volume.changed.insert(node);
            Ok(())
        })
    }

    fn create(&mut self, kind: Kind) -> Result<Node> {
        let (attributes, contents) = match kind {
            Kind::File => (ATTR_ARCHIVE, Contents::File(Extents::default())),
            Kind::Directory => (ATTR_DIRECTORY, Contents::Unread),
            Kind::Link => return Err(Errno::NOT_PERMITTED),
        };
        self.change(|volume| {
            volume.unnamed += 1;
            let (entry, times) = (ShortEntry::new([b' '; 11], attributes), Some([volume.now; 3]));
            Ok(volume.add(Inode { entry, times, place: None, holds: 1, contents }))
        })
    }

    fn link(&mut self, node: Node, directory: Node, name: &str) -> Result<()> {
        self.change(|volume| volume.give_name(node, directory, name))
    }

    fn unlink(&mut self, node: Node) -> Result<()> {
        self.change(|volume| volume.take_name(node))
    }

    fn retain(&mut self, node: Node) {
        _ = self.inode(node).map(|inode| inode.holds += 1);
    }

    fn release(&mut self, node: Node) {
        _ = self.inode(node).map(|inode| inode.holds -= 1);
        self.drop_if_unused(node);
    }

    fn read(&mut self, node: Node, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let result = self.read_file(node, offset, buffer);
        self.note(result)
    }

    fn write(&mut self, node: Node, offset: u64, bytes: &[u8]) -> Result<()> {
        self.change(|volume| volume.write_file(node, offset, bytes))
    }

    fn set_length(&mut self, node: Node, length: u64) -> Result<()> {
        self.change(|volume| match length > volume.inode(node)?.entry.size().into() {
            true => volume.write_file(node, length, &[]),
            false => volume.shorten(node, length as u32),
        })
    }

    fn space(&mut self) -> Result<Space> {
        let pending: usize = self.to_free.iter().map(|chain| chain.clusters().count()).sum();
        let (free, size) = (self.table.free_clusters(), u64::from(self.table.geometry.cluster_size()));
        let total = u64::from(self.table.geometry.max_cluster() - 1) * size;
        Ok(Space { total, free: (u64::from(self.note(free)?) + pending as u64) * size })
    }

    fn sync(&mut self) -> Result<()> {
        if !self.has_changes {
            return Ok(());
        }
        // Damage elsewhere is no reason to lose what has been written.
        self.refusal.filter(|&error| error != Errno::DAMAGED).map_or(Ok(()), Err)?;
        self.commit().inspect_err(|&error| self.refusal = Some(error)).map(|()| self.has_changes = false)
    }

    fn last_time(&mut self) -> Option<Time> {
        time::read_clock(&self.directory(ROOT).ok()?.slots.clock?.1)
    }

    fn store_time(&mut self) -> Result<()> {
        self.change(Self::commit)
    }

    fn rest(&mut self) -> Result<()> {
        self.sync()?;
        let result = if self.is_flagged_dirty && self.unnamed == 0 && self.refusal.is_none() {
            self.mark_clean()
        } else {
            Ok(())
        };
        self.note(result)
    }
}
