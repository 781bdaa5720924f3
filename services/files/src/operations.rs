//! The system calls of Linux that the class library makes, with their errors.

use crate::descriptors::{OpenFile, OpenFiles};
use crate::tree::{Id, Layer, MAX_PATH, Step, Tree, Walk};
use crate::watch::{Location, Watches, event};
use crate::{Kind, Status};
use alloc::{string::String, vec::Vec};
use cilica_system::{DescriptorKind, Errno, Result, System};

/// As the class library's native shim numbers them.
pub mod flag {
    pub const WRITE_ONLY: i32 = 0x1;
    pub const READ_WRITE: i32 = 0x2;
    pub const CREATE: i32 = 0x20;
    pub const EXCLUSIVE: i32 = 0x40;
    pub const TRUNCATE: i32 = 0x80;
    pub const SYNCHRONOUS: i32 = 0x100;
    pub const NO_FOLLOW: i32 = 0x200;
}

const UMASK: u16 = 0o022;

pub struct Operations<'a> {
    system: &'a System<'a>,
    pub tree: Tree<'a>,
    pub open_files: OpenFiles,
    pub watches: Watches<'a>,
}

fn location(walk: &Walk) -> Result<Location> {
    Ok(Location { directory: walk.parent().ok_or(Errno::BUSY)?.identity()?, name: walk.last().name.clone() })
}

fn directory_flag(step: &Step) -> u32 {
    if step.kind == Some(Kind::Directory) { event::OF_DIRECTORY } else { 0 }
}

/// On paths.
impl<'a> Operations<'a> {
    pub fn new(system: &'a System<'a>, image: &'a [u8]) -> Self {
        Self { system, tree: Tree::new(system, image), open_files: OpenFiles::default(), watches: Watches::new(system) }
    }

    fn report(&mut self, walk: &Walk, mask: u32) {
        if let Ok(location) = location(walk) {
            self.watches.report(&location, mask | directory_flag(walk.last()));
        }
    }

    /// Makes the last step's directory writable, and gives it.
    fn writable_parent(&mut self, walk: &mut Walk) -> Result<Id> {
        self.tree.copy_up(walk, walk.0.len() - 1)
    }

    /// Makes the last step writable. Whoever has it open goes on with the copy.
    fn writable(&mut self, walk: &mut Walk) -> Result<Id> {
        let (before, after) = (walk.last().id()?, self.tree.copy_up(walk, walk.0.len())?);
        while let Some(descriptor) = { self.open_files.descriptors_of(before).next() }.filter(|_| before != after) {
            let file = self.open_files.remove(descriptor).ok_or(Errno::BAD_DESCRIPTOR)?;
            self.tree.layer(after.0).retain(after.1);
            self.tree.layer(before.0).release(before.1);
            self.open_files.insert(descriptor, OpenFile { id: after, ..file });
        }
        Ok(after)
    }

    fn create(&mut self, walk: &mut Walk, kind: Kind, permissions: u16, contents: &[u8]) -> Result<Id> {
        if walk.last().kind.is_some() {
            return Err(Errno::EXISTS);
        }
        let directory = self.writable_parent(walk)?;
        let id = self.tree.create(kind, directory, &walk.last().name, |tree, Id(layer, node)| {
            let files = tree.layer(layer);
            let status = files.status(node)?;
            files.set_status(node, Status { permissions, ..status })?;
            if contents.is_empty() { Ok(()) } else { files.write(node, 0, contents) }
        })?;
        let last = walk.0.last_mut().expect("a walk starts at the root");
        (last.upper, last.kind) = (Some(id), Some(kind));
        self.report(walk, event::CREATED);
        Ok(id)
    }

    pub fn open(&mut self, path: &str, flags: i32, permissions: u16) -> Result<i32> {
        let descriptor = self.system.open_descriptor(DescriptorKind::File)?;
        self.open_as(descriptor, path, flags, permissions).inspect_err(|_| self.system.close_descriptor(descriptor))?;
        Ok(descriptor)
    }

    fn open_as(&mut self, descriptor: i32, path: &str, flags: i32, permissions: u16) -> Result<()> {
        let has = |wanted: i32| flags & wanted == wanted;
        let (must_be_new, may_write) =
            (has(flag::CREATE | flag::EXCLUSIVE), has(flag::WRITE_ONLY) || has(flag::READ_WRITE));
        if has(flag::CREATE) && path.ends_with('/') {
            return Err(Errno::IS_A_DIRECTORY);
        }
        let mut walk = self.tree.resolve(path, !has(flag::NO_FOLLOW) && !must_be_new)?;
        let existed = walk.last().kind.is_some();
        let id = match walk.last().kind {
            kind if must_be_new || kind.is_none() && has(flag::CREATE) => {
                self.create(&mut walk, Kind::File, permissions & !UMASK, &[])?
            }
            Some(Kind::Link) => return Err(Errno::TOO_MANY_LINKS),
            Some(Kind::Directory) if may_write || has(flag::CREATE) => return Err(Errno::IS_A_DIRECTORY),
            _ if may_write => self.writable(&mut walk)?,
            _ => walk.last().id()?,
        };
        if has(flag::TRUNCATE) && may_write && existed {
            self.tree.layer(id.0).set_length(id.1, 0)?;
            self.report(&walk, event::MODIFIED);
        }
        self.tree.layer(id.0).retain(id.1);
        let (may_read, writes_through, location) =
            (!has(flag::WRITE_ONLY), has(flag::SYNCHRONOUS), location(&walk).ok());
        self.open_files.insert(
            descriptor,
            OpenFile { id, location, may_read, may_write, writes_through, position: 0, lock: None },
        );
        Ok(())
    }

    pub fn make_directory(&mut self, path: &str, permissions: u16) -> Result<()> {
        let mut walk = self.tree.resolve(without_last_slash(path), false)?;
        self.create(&mut walk, Kind::Directory, permissions & !UMASK, &[]).map(drop)
    }

    pub fn make_symbolic_link(&mut self, target: &str, path: &str) -> Result<()> {
        let mut walk = self.tree.resolve(path, false)?;
        if target.len() >= MAX_PATH {
            return Err(Errno::NAME_TOO_LONG);
        }
        self.create(&mut walk, Kind::Link, 0o777, target.as_bytes()).map(drop)
    }

    /// Stands for a hard link: a whole copy appears at once.
    pub fn duplicate(&mut self, source: &str, path: &str) -> Result<()> {
        let source = self.tree.resolve(source, false)?;
        let (id, mut walk) = (source.last().id()?, self.tree.resolve(path, false)?);
        match (source.last().kind, walk.last().kind) {
            (_, Some(_)) => return Err(Errno::EXISTS),
            (Some(Kind::Directory), _) => return Err(Errno::NOT_PERMITTED),
            _ => {}
        }
        let directory = self.writable_parent(&mut walk)?;
        self.tree.copy(id, directory, &walk.last().name)?;
        self.report(&walk, event::CREATED);
        Ok(())
    }

    fn require_empty(&mut self, walk: &Walk) -> Result<()> {
        self.tree.list(walk, &mut |_, _| Err(Errno::NOT_EMPTY))
    }

    /// What had this step's name has lost it.
    fn note_removal(&mut self, step: &Step) -> Result<()> {
        self.open_files.relocate(step.id()?, None);
        while let Some((descriptor, watch)) = self.watches.any_of(step.identity()?) {
            self.remove_watch(descriptor, watch)?;
        }
        self.tree.hide_lower(step)
    }

    pub fn remove(&mut self, path: &str, is_directory: bool) -> Result<()> {
        let walk = self.tree.resolve(if is_directory { without_last_slash(path) } else { path }, false)?;
        match walk.last().kind.ok_or(Errno::NOT_FOUND)? {
            Kind::Directory if !is_directory => return Err(Errno::IS_A_DIRECTORY),
            _ if walk.is_mount_point() => return Err(Errno::BUSY),
            _ if is_directory => self.require_empty(&walk)?,
            _ => {}
        }
        if let Some(Id(layer, node)) = walk.last().upper {
            self.tree.layer(layer).unlink(node)?;
        }
        self.note_removal(walk.last())?;
        self.report(&walk, event::DELETED);
        Ok(())
    }

    pub fn rename(&mut self, from: &str, to: &str) -> Result<()> {
        let mut source = self.tree.resolve(without_last_slash(from), false)?;
        let mut target = self.tree.resolve(without_last_slash(to), false)?;
        let (id, is_directory) = (source.last().id()?, source.last().kind == Some(Kind::Directory));
        let is_same = target.last().id() == Ok(id);
        let passes = |walk: &Walk, id| walk.0.iter().rev().skip(1).any(|step| step.id() == id);
        match target.last().kind {
            _ if source.is_mount_point() || target.is_mount_point() => return Err(Errno::BUSY),
            _ if !is_directory && (from.ends_with('/') || to.ends_with('/')) => return Err(Errno::NOT_A_DIRECTORY),
            _ if is_same && source.last().name == target.last().name => return Ok(()),
            _ if passes(&target, Ok(id)) => return Err(Errno::INVALID),
            _ if passes(&source, target.last().id()) => return Err(Errno::NOT_EMPTY),
            Some(Kind::Directory) if !is_directory => return Err(Errno::IS_A_DIRECTORY),
            Some(_) if is_directory && !is_same => self.require_empty(&target)?,
            _ => {}
        }
        let stays = self.tree.writable_layer(&source) == self.tree.writable_layer(&target);
        if is_directory && !stays {
            return Err(Errno::CROSSES_DEVICES);
        }
        if stays && is_directory {
            self.copy_up_children(&mut source)?;
        }
        let moved = if stays { self.writable(&mut source)? } else { id };
        // Copying up may have made directories on the way to the target.
        target = self.tree.resolve(without_last_slash(to), false)?;
        let (directory, name) = (self.writable_parent(&mut target)?, &target.last().name);
        if stays {
            self.tree.layer(moved.0).link(moved.1, directory.1, name)?;
        } else {
            // The class library would overwrite the target in place, which a power cut could leave half done.
            self.tree.copy(moved, directory, name)?;
            self.tree.layer(directory.0).sync()?;
            source.last().upper.map_or(Ok(()), |Id(layer, node)| self.tree.layer(layer).unlink(node))?;
        }
        if target.last().kind.is_some() && !is_same {
            self.note_removal(target.last())?;
        }
        self.tree.hide_lower(source.last())?;
        let (from, to) = (location(&source)?, location(&target)?);
        self.open_files.relocate(moved, Some(&to).filter(|_| stays));
        self.watches.report_move(&from, &to, directory_flag(source.last()));
        Ok(())
    }

    /// Makes all that the image has beneath a directory the program's own.
    fn copy_up_children(&mut self, walk: &mut Walk) -> Result<()> {
        self.writable(walk)?;
        if walk.last().kind != Some(Kind::Directory) || walk.last().lower.is_none() {
            return Ok(());
        }
        let mut names = Vec::<String>::new();
        self.tree.list(walk, &mut |name, _| self.system.require_memory(0).map(|()| names.push(name.into())))?;
        for name in names {
            walk.0.push(self.tree.step(walk, &name)?);
            self.copy_up_children(walk)?;
            walk.0.pop();
        }
        Ok(())
    }

    pub fn change_status(&mut self, path: &str, change: impl FnOnce(&mut Status)) -> Result<()> {
        let mut walk = self.tree.resolve(path, true)?;
        let id = self.writable(&mut walk)?;
        self.change_status_of(id, change)?;
        self.report(&walk, event::STATUS_CHANGED);
        Ok(())
    }

    fn change_status_of(&mut self, Id(layer, node): Id, change: impl FnOnce(&mut Status)) -> Result<()> {
        let mut status = self.tree.layer(layer).status(node)?;
        change(&mut status);
        self.tree.layer(layer).set_status(node, status)
    }

    pub fn add_watch(&mut self, descriptor: i32, path: &str, mask: u32) -> Result<i32> {
        const DO_NOT_FOLLOW: u32 = 0x200_0000;
        let walk = self.tree.resolve(path, mask & DO_NOT_FOLLOW == 0)?;
        if walk.last().kind.ok_or(Errno::NOT_FOUND)? != Kind::Directory {
            return Err(Errno::NOT_A_DIRECTORY);
        }
        let directory = walk.last().identity()?;
        let (watch, is_new) = self.watches.add(descriptor, directory, mask)?;
        if is_new {
            self.tree.layer(directory.0).retain(directory.1);
        }
        Ok(watch)
    }
}

/// On descriptors.
impl Operations<'_> {
    pub fn open_watcher(&mut self) -> Result<i32> {
        self.system.open_descriptor(DescriptorKind::File).inspect(|&descriptor| self.watches.open(descriptor))
    }

    pub fn remove_watch(&mut self, descriptor: i32, watch: i32) -> Result<()> {
        self.watches.remove(descriptor, watch).map(|Id(layer, node)| self.tree.layer(layer).release(node))
    }

    pub fn close(&mut self, descriptor: i32) -> Result<()> {
        match self.open_files.remove(descriptor) {
            Some(OpenFile { id: Id(layer, node), .. }) => self.tree.layer(layer).release(node),
            None => self.watches.close(descriptor)?.into_iter().for_each(|id| self.tree.layer(id.0).release(id.1)),
        }
        self.system.close_descriptor(descriptor);
        Ok(())
    }

    pub fn close_all(&mut self) {
        while let Some(descriptor) = self.open_files.any_descriptor().or(self.watches.any_descriptor()) {
            _ = self.close(descriptor);
        }
    }

    pub fn read(&mut self, descriptor: i32, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let file = Some(self.open_files.get(descriptor)?).filter(|file| file.may_read).ok_or(Errno::BAD_DESCRIPTOR)?;
        let count = self.tree.layer(file.id.0).read(file.id.1, offset, buffer)?;
        file.location.iter().filter(|_| count > 0).for_each(|location| self.watches.report(location, event::ACCESSED));
        Ok(count)
    }

    pub fn write(&mut self, descriptor: i32, offset: u64, bytes: &[u8]) -> Result<usize> {
        let file = Some(self.open_files.get(descriptor)?).filter(|file| file.may_write).ok_or(Errno::BAD_DESCRIPTOR)?;
        if !bytes.is_empty() {
            let files = self.tree.layer(file.id.0);
            files.write(file.id.1, offset, bytes)?;
            if file.writes_through {
                files.sync()?;
            }
            file.location.iter().for_each(|location| self.watches.report(location, event::MODIFIED));
        }
        Ok(bytes.len())
    }

    pub fn set_length(&mut self, descriptor: i32, length: u64) -> Result<()> {
        let file = Some(self.open_files.get(descriptor)?).filter(|file| file.may_write).ok_or(Errno::INVALID)?;
        self.tree.layer(file.id.0).set_length(file.id.1, length)?;
        file.location.iter().for_each(|location| self.watches.report(location, event::MODIFIED));
        Ok(())
    }

    pub fn change_open_status(&mut self, descriptor: i32, change: impl FnOnce(&mut Status)) -> Result<()> {
        let OpenFile { id, ref location, .. } = *self.open_files.get(descriptor)?;
        if id.0 == Layer::Image {
            return Err(Errno::READ_ONLY);
        }
        let location = location.clone();
        self.change_status_of(id, change)?;
        location.inspect(|location| self.watches.report(location, event::STATUS_CHANGED));
        Ok(())
    }
}

fn without_last_slash(path: &str) -> &str {
    Some(path.trim_end_matches('/')).filter(|rest| !rest.is_empty()).unwrap_or(path)
}
