//! A file system in RAM, with sparse files, permissions and symbolic links.

use crate::{FileSystem, Kind, Node, Space, Status, Time};
use alloc::collections::BTreeMap;
use alloc::{boxed::Box, sync::Arc, vec};
use cilica_system::{Errno, Result, require_memory};
use runtime_core::Platform;

const PAGE: usize = 4096;
/// About what a node and its name take.
const NODE_COST: usize = 512;
const ROOT: Node = Node(1);

struct Inode<'a> {
    status: Status,
    name: Option<(Node, Arc<str>)>,
    holds: u32,
    contents: Contents<'a>,
}

enum Contents<'a> {
    Children(BTreeMap<Arc<str>, Node>),
    Pages(BTreeMap<u64, Box<[u8]>>),
    /// A part of the program's image.
    Borrowed(&'a [u8]),
}

pub struct MemoryFileSystem<'a> {
    platform: &'a dyn Platform,
    inodes: BTreeMap<Node, Box<Inode<'a>>>,
    last: Node,
    now: Time,
    used: usize,
    pub limit: usize,
}

impl<'a> MemoryFileSystem<'a> {
    pub fn new(platform: &'a dyn Platform, limit: usize, now: Time) -> Self {
        let mut this = Self { platform, inodes: BTreeMap::new(), last: Node(0), now, used: 0, limit };
        this.insert(Kind::Directory);
        this
    }

    fn insert(&mut self, kind: Kind) -> Node {
        let contents = match kind {
            Kind::Directory => Contents::Children(BTreeMap::new()),
            Kind::File | Kind::Link => Contents::Pages(BTreeMap::new()),
        };
        self.last.0 += 1;
        self.used += NODE_COST;
        self.inodes
            .insert(self.last, Box::new(Inode { status: Status::new(kind, self.now), name: None, holds: 1, contents }));
        self.last
    }

    /// Makes these bytes a new file's contents. It cannot be written.
    pub fn lend(&mut self, file: Node, bytes: &'a [u8]) -> Result<()> {
        let inode = self.inode(file)?;
        (inode.contents, inode.status.length) = (Contents::Borrowed(bytes), bytes.len() as u64);
        Ok(())
    }

    fn inode(&mut self, node: Node) -> Result<&mut Inode<'a>> {
        self.inodes.get_mut(&node).map(|inode| &mut **inode).ok_or(Errno::NOT_FOUND)
    }

    fn children(&mut self, directory: Node) -> Result<&mut BTreeMap<Arc<str>, Node>> {
        match &mut self.inode(directory)?.contents {
            Contents::Children(children) => Ok(children),
            _ => Err(Errno::NOT_A_DIRECTORY),
        }
    }

    fn pages(&mut self, file: Node) -> Result<&mut BTreeMap<u64, Box<[u8]>>> {
        match &mut self.inode(file)?.contents {
            Contents::Pages(pages) => Ok(pages),
            _ => Err(Errno::READ_ONLY),
        }
    }

    fn require_room(&self, bytes: usize) -> Result<()> {
        let fits = bytes == 0 || self.used + bytes <= self.limit && require_memory(self.platform, bytes).is_ok();
        if fits { Ok(()) } else { Err(Errno::NO_SPACE) }
    }

    fn touch(&mut self, node: Node) -> Result<&mut Status> {
        let now = self.now;
        let status = &mut self.inode(node)?.status;
        status.modified = now;
        Ok(status)
    }

    fn take_name(&mut self, node: Node) -> Result<()> {
        if let Some((parent, name)) = self.inode(node)?.name.take() {
            self.children(parent)?.remove(&name);
            self.touch(parent)?;
        }
        Ok(())
    }

    fn drop_if_unused(&mut self, node: Node) {
        if self.inode(node).is_ok_and(|inode| inode.holds == 0 && inode.name.is_none()) {
            self.used -= NODE_COST + self.pages(node).map_or(0, |pages| pages.len() * PAGE);
            self.inodes.remove(&node);
        }
    }
}

/// The page, the range in it and the range in the buffer, of each piece of `length` bytes at `offset`.
fn pieces(offset: u64, length: usize) -> impl Iterator<Item = (u64, core::ops::Range<usize>, core::ops::Range<usize>)> {
    let mut done = 0;
    core::iter::from_fn(move || {
        let (start, at) = (done, offset + done as u64);
        let within = (at % PAGE as u64) as usize;
        let count = Some((PAGE - within).min(length - start)).filter(|&count| count > 0)?;
        done += count;
        Some((at / PAGE as u64, within..within + count, start..done))
    })
}

impl FileSystem for MemoryFileSystem<'_> {
    fn format(&self) -> &'static str {
        "tmpfs"
    }

    fn root(&self) -> Node {
        ROOT
    }

    fn begin(&mut self, now: Time) {
        self.now = now;
    }

    fn lookup(&mut self, directory: Node, name: &str) -> Result<Option<Node>> {
        Ok(self.children(directory)?.get(name).copied())
    }

    fn list(&mut self, directory: Node, each: &mut dyn FnMut(&str, Kind) -> Result<()>) -> Result<()> {
        let Some(Contents::Children(children)) = self.inodes.get(&directory).map(|inode| &inode.contents) else {
            return Err(Errno::NOT_A_DIRECTORY);
        };
        children.iter().try_for_each(|(name, node)| each(name, self.inodes[node].status.kind))
    }

    fn status(&mut self, node: Node) -> Result<Status> {
        Ok(self.inode(node)?.status)
    }

    fn set_status(&mut self, node: Node, status: Status) -> Result<()> {
        let own = &mut self.inode(node)?.status;
        *own = Status { kind: own.kind, length: own.length, ..status };
        Ok(())
    }

    fn create(&mut self, kind: Kind) -> Result<Node> {
        self.require_room(NODE_COST)?;
        Ok(self.insert(kind))
    }

    fn link(&mut self, node: Node, directory: Node, name: &str) -> Result<()> {
        if let Some(replaced) = self.lookup(directory, name)?.filter(|&other| other != node) {
            self.unlink(replaced)?;
        }
        self.take_name(node)?;
        let name = Arc::<str>::from(name);
        self.children(directory)?.insert(name.clone(), node);
        self.inode(node)?.name = Some((directory, name));
        self.touch(directory).map(drop)
    }

    fn unlink(&mut self, node: Node) -> Result<()> {
        self.take_name(node)?;
        self.drop_if_unused(node);
        Ok(())
    }

    fn retain(&mut self, node: Node) {
        _ = self.inode(node).map(|inode| inode.holds += 1);
    }

    fn release(&mut self, node: Node) {
        _ = self.inode(node).map(|inode| inode.holds -= 1);
        self.drop_if_unused(node);
    }

    fn read(&mut self, node: Node, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let inode = self.inode(node)?;
        let count = inode.status.length.saturating_sub(offset).min(buffer.len() as u64) as usize;
        match &inode.contents {
            Contents::Children(_) => return Err(Errno::IS_A_DIRECTORY),
            Contents::Borrowed(_) if count == 0 => {}
            Contents::Borrowed(bytes) => buffer[..count].copy_from_slice(&bytes[offset as usize..][..count]),
            Contents::Pages(pages) => pieces(offset, count).for_each(|(page, within, part)| match pages.get(&page) {
                Some(page) => buffer[part].copy_from_slice(&page[within]),
                None => buffer[part].fill(0),
            }),
        }
        Ok(count)
    }

    fn write(&mut self, node: Node, offset: u64, bytes: &[u8]) -> Result<()> {
        let end = offset.checked_add(bytes.len() as u64).filter(|&end| end <= i64::MAX as u64);
        let (end, pages) = (end.ok_or(Errno::FILE_TOO_LARGE)?, self.pages(node)?);
        let growth = PAGE * pieces(offset, bytes.len()).filter(|(page, ..)| !pages.contains_key(page)).count();
        self.require_room(growth)?;
        self.used += growth;
        let pages = self.pages(node)?;
        for (page, within, part) in pieces(offset, bytes.len()) {
            pages.entry(page).or_insert_with(|| vec![0; PAGE].into())[within].copy_from_slice(&bytes[part]);
        }
        let status = self.touch(node)?;
        status.length = status.length.max(end);
        Ok(())
    }

    fn set_length(&mut self, node: Node, length: u64) -> Result<()> {
        let pages = self.pages(node)?;
        let dropped = pages.split_off(&length.div_ceil(PAGE as u64)).len();
        if let Some(last) = pages.get_mut(&(length / PAGE as u64)) {
            last[(length % PAGE as u64) as usize..].fill(0);
        }
        self.used -= dropped * PAGE;
        self.touch(node)?.length = length;
        Ok(())
    }

    fn space(&mut self) -> Result<Space> {
        Ok(Space { total: self.limit as u64, free: self.limit.saturating_sub(self.used) as u64 })
    }
}
