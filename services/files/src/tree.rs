//! The one tree that a program sees: the disk, or RAM in its place, over the image's files, with `/tmp` in RAM.
//!
//! A file of the image is copied up before it changes, as in Linux's overlay file system.

use crate::content::{Content, TEMPORARY};
use crate::memory::MemoryFileSystem;
use crate::{FileSystem, Kind, Node, Status, Time};
use alloc::{format, string::String, vec, vec::Vec};
use cilica_system::{Errno, Result, System};
use runtime_core::Stream;

/// In UTF-16 units.
const MAX_NAME: usize = 255;
/// In bytes.
pub const MAX_PATH: usize = 4096;
const MAX_LINKS_FOLLOWED: u32 = 40;
const COPY_BUFFER: usize = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Disk = 1,
    Memory,
    Image,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(pub Layer, pub Node);

/// One name of a path.
#[derive(Clone)]
pub struct Step {
    pub name: String,
    /// What the program has written there.
    pub upper: Option<Id>,
    /// What the image has there.
    pub lower: Option<Node>,
    /// It is `None` if neither has anything.
    pub kind: Option<Kind>,
}

impl Step {
    pub fn id(&self) -> Result<Id> {
        self.upper.or(self.lower.map(|node| Id(Layer::Image, node))).ok_or(Errno::NOT_FOUND)
    }

    /// Tells a directory from the others, before and after it is copied up.
    pub fn identity(&self) -> Result<Id> {
        self.lower.map_or(self.id(), |node| Ok(Id(Layer::Image, node)))
    }
}

/// A resolved path, from the root. All of it exists, except perhaps the last step.
#[derive(Clone)]
pub struct Walk(pub Vec<Step>);

impl Walk {
    pub fn last(&self) -> &Step {
        self.0.last().expect("a walk starts at the root")
    }

    pub fn parent(&self) -> Option<&Step> {
        self.0.iter().nth_back(1)
    }

    pub fn is_temporary(&self) -> bool {
        self.0.get(1).is_some_and(|first| first.name == TEMPORARY)
    }

    pub fn is_mount_point(&self) -> bool {
        self.0.len() == 1 || self.0.len() == 2 && self.is_temporary()
    }

    pub fn path(&self) -> String {
        if self.0.len() == 1 { "/".into() } else { self.0[1..].iter().flat_map(|step| ["/", &step.name]).collect() }
    }
}

pub struct Tree<'a> {
    system: &'a System<'a>,
    pub disk: Option<&'a mut dyn FileSystem>,
    pub memory: MemoryFileSystem<'a>,
    content: Content<'a>,
    temporary: Option<Node>,
    pub current_directory: String,
    has_noted_loss: bool,
}

impl<'a> Tree<'a> {
    pub fn new(system: &'a System<'a>, image: &'a [u8]) -> Self {
        let platform = system.platform();
        Self {
            system,
            disk: None,
            memory: MemoryFileSystem::new(platform, platform.memory_size() / 4, Time(0)),
            content: Content::new(platform, image),
            temporary: None,
            current_directory: format!("/{}", crate::content::APPLICATION),
            has_noted_loss: false,
        }
    }

    pub fn begin(&mut self) {
        let now = Time(self.system.now() / Time::NANOSECONDS_PER_TICK);
        self.memory.begin(now);
        if let Some(disk) = &mut self.disk {
            disk.begin(now);
        }
    }

    #[inline]
    pub fn layer(&mut self, layer: Layer) -> &mut dyn FileSystem {
        match (layer, &mut self.disk) {
            (Layer::Disk, Some(disk)) => &mut **disk,
            (Layer::Image, _) => &mut self.content.files,
            _ => &mut self.memory,
        }
    }

    /// Where what is written at this path goes.
    pub fn writable_layer(&self, walk: &Walk) -> Layer {
        if self.disk.is_some() && !walk.is_temporary() { Layer::Disk } else { Layer::Memory }
    }

    pub fn status(&mut self, Id(layer, node): Id) -> Result<Status> {
        self.layer(layer).status(node)
    }

    pub fn read_link(&mut self, Id(layer, node): Id) -> Result<String> {
        let mut target = vec![0; self.layer(layer).status(node)?.length.min(MAX_PATH as u64) as usize];
        self.layer(layer).read(node, 0, &mut target)?;
        String::from_utf8(target).or(Err(Errno::DAMAGED))
    }

    pub fn resolve(&mut self, path: &str, follows_last_link: bool) -> Result<Walk> {
        match path.len() {
            0 => return Err(Errno::NOT_FOUND),
            MAX_PATH.. => return Err(Errno::NAME_TOO_LONG),
            _ => self.system.require_memory(0)?,
        }
        let layer = if self.disk.is_some() { Layer::Disk } else { Layer::Memory };
        let (upper, lower) = (Some(Id(layer, self.layer(layer).root())), Some(self.content.files.root()));
        let (mut walk, mut links) =
            (Walk(vec![Step { name: String::new(), upper, lower, kind: Some(Kind::Directory) }]), 0);
        if !path.starts_with('/') {
            self.follow(&mut walk, &self.current_directory.clone(), true, &mut links)?;
        }
        self.follow(&mut walk, path, follows_last_link || path.ends_with('/'), &mut links)?;
        match walk.last().kind {
            Some(Kind::File) if path.ends_with('/') => Err(Errno::NOT_A_DIRECTORY),
            _ => Ok(walk),
        }
    }

    fn follow(&mut self, walk: &mut Walk, path: &str, follows_last_link: bool, links: &mut u32) -> Result<()> {
        if path.starts_with('/') {
            walk.0.truncate(1);
        }
        let mut names = path.split('/').filter(|name| !name.is_empty()).peekable();
        while let Some(name) = names.next() {
            if walk.last().kind.ok_or(Errno::NOT_FOUND)? != Kind::Directory {
                return Err(Errno::NOT_A_DIRECTORY);
            }
            match name {
                "." => {}
                ".." => walk.0.truncate((walk.0.len() - 1).max(1)),
                _ => {
                    let step = self.step(walk, name)?;
                    if step.kind != Some(Kind::Link) || !follows_last_link && names.peek().is_none() {
                        walk.0.push(step);
                        continue;
                    }
                    *links += 1;
                    if *links > MAX_LINKS_FOLLOWED {
                        return Err(Errno::TOO_MANY_LINKS);
                    }
                    let target = self.read_link(step.id()?)?;
                    self.follow(walk, &target, true, links)?;
                }
            }
        }
        Ok(())
    }

    /// What has this name in the directory at the end of the walk.
    pub fn step(&mut self, walk: &Walk, name: &str) -> Result<Step> {
        if name.len() > MAX_NAME && name.encode_utf16().count() > MAX_NAME {
            return Err(Errno::NAME_TOO_LONG);
        }
        let (directory, is_root) = (walk.last(), walk.0.len() == 1);
        if is_root {
            self.content.prepare(Some(name))?;
        }
        let upper = match directory.upper {
            _ if is_root && name == TEMPORARY => Some(Id(Layer::Memory, self.temporary()?)),
            Some(Id(layer, node)) => self.layer(layer).lookup(node, name)?.map(|node| Id(layer, node)),
            None => None,
        };
        let lower = directory.lower.and_then(|node| self.content.files.lookup(node, name).ok()?);
        let mut step = Step { name: name.into(), upper, lower, kind: None };
        step.kind = step.id().ok().map(|id| self.status(id)).transpose()?.map(|status| status.kind);
        Ok(step)
    }

    fn temporary(&mut self) -> Result<Node> {
        if self.temporary.is_none() {
            let node = self.memory.create(Kind::Directory)?;
            let status = self.memory.status(node)?;
            self.memory.set_status(node, Status { permissions: 0o1777, ..status })?;
            self.temporary = Some(node);
        }
        self.temporary.ok_or(Errno::NOT_FOUND)
    }

    pub fn list(&mut self, walk: &Walk, each: &mut dyn FnMut(&str, Kind) -> Result<()>) -> Result<()> {
        let (directory, is_root) = (walk.last(), walk.0.len() == 1);
        if directory.kind.ok_or(Errno::NOT_FOUND)? != Kind::Directory {
            return Err(Errno::NOT_A_DIRECTORY);
        }
        if is_root {
            self.content.prepare(None)?;
        }
        let is_covered = |name: &str| is_root && name == TEMPORARY;
        let mut upper: Option<(&mut dyn FileSystem, _)> = match (directory.upper, &mut self.disk) {
            (Some(Id(Layer::Disk, node)), Some(disk)) => Some((&mut **disk, node)),
            (upper, _) => upper.map(|Id(_, node)| (&mut self.memory as _, node)),
        };
        if let Some((files, node)) = &mut upper {
            files.list(*node, &mut |name, kind| if is_covered(name) { Ok(()) } else { each(name, kind) })?;
        }
        let lower = &mut self.content.files;
        match directory.lower {
            Some(node) if lower.status(node)?.kind == Kind::Directory => lower.list(node, &mut |name, kind| {
                let written = upper.as_mut().map_or(Ok(None), |(files, node)| files.lookup(*node, name))?;
                if written.is_none() || is_covered(name) { each(name, kind) } else { Ok(()) }
            }),
            _ => Ok(()),
        }
    }

    /// Makes the first `length` steps writable, and gives the last of those.
    pub fn copy_up(&mut self, walk: &mut Walk, length: usize) -> Result<Id> {
        if self.disk.is_none() && !walk.is_temporary() && !core::mem::replace(&mut self.has_noted_loss, true) {
            let note = format!("note: there is no disk, so {} is in RAM, and will be lost at reset\n", walk.path());
            self.system.platform().write(Stream::Error, note.as_bytes());
        }
        let mut parent = walk.0[0].id()?;
        for step in &mut walk.0[1..length] {
            if step.upper.is_none() {
                step.upper = Some(self.copy(step.id()?, parent, &step.name)?);
            }
            parent = step.id()?;
        }
        Ok(parent)
    }

    /// Makes a node, has it filled, and only then gives it its name.
    pub fn create(
        &mut self,
        kind: Kind,
        Id(layer, directory): Id,
        name: &str,
        fill: impl FnOnce(&mut Self, Id) -> Result<()>,
    ) -> Result<Id> {
        let node = self.layer(layer).create(kind)?;
        let result = fill(self, Id(layer, node)).and_then(|()| self.layer(layer).link(node, directory, name));
        self.layer(layer).release(node);
        result.map(|()| Id(layer, node))
    }

    /// Copies one node, and not a directory's children.
    pub fn copy(&mut self, source: Id, directory: Id, name: &str) -> Result<Id> {
        let status = self.status(source)?;
        self.create(status.kind, directory, name, |tree, Id(layer, node)| {
            let mut buffer = vec![0; status.length.min(COPY_BUFFER as u64) as usize];
            for offset in (0..status.length).step_by(COPY_BUFFER) {
                let count = tree.layer(source.0).read(source.1, offset, &mut buffer)?;
                tree.layer(layer).write(node, offset, &buffer[..count])?;
            }
            tree.layer(layer).set_status(node, status)
        })
    }

    /// Hides what the image has at this step, until the program ends.
    pub fn hide_lower(&mut self, step: &Step) -> Result<()> {
        step.lower.map_or(Ok(()), |node| self.content.files.unlink(node))
    }
}
