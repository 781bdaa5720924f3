//! The host functions, which `pack/overlay/Services/FileService.cs` declares, and the thread that writes back.

use crate::descriptors::Lock;
use crate::operations::Operations;
use crate::tree::{Id, Walk};
use crate::{FileSystem, Kind, Status, Time};
use alloc::{format, string::String};
use cilica_system::{Errno, Guard, Mutex, Result, System, Waiters, host_functions};
use core::cell::Cell;
use runtime_core::{Error, Runtime, Stream};

/// How long a change may wait in RAM, in nanoseconds.
const WRITE_BACK_DELAY: u64 = 1_000_000_000;

runtime_core::plain! {
    /// Times are in ticks.
    struct FileStatus { mode: i32, device: i32, inode: u64, length: u64, created: i64, modified: i64, accessed: i64 }
}

/// One program's files.
pub struct Files<'a> {
    system: &'a System<'a>,
    state: Mutex<'a, State<'a>>,
}

struct State<'a> {
    operations: Operations<'a>,
    /// When the disk is next synced, or put to rest if nothing has changed since the last time.
    write_back_at: Option<u64>,
    has_changed: bool,
    writer: Waiters,
    has_reported_failure: bool,
    is_closed: bool,
}

fn text(units: &[u16]) -> String {
    // One unit too many is enough to be refused.
    String::from_utf16_lossy(&units[..units.len().min(crate::tree::MAX_PATH)])
}

/// Gives the length, which may be more than fits.
fn give_text(text: &str, buffer: &mut [u16]) -> usize {
    buffer.iter_mut().zip(text.encode_utf16()).for_each(|(place, unit)| *place = unit);
    text.encode_utf16().count()
}

/// How many times more room a listing that does not fit asks for.
const LISTING_GROWTH: usize = 4;

/// As in the high bits of a mode, and in a directory's entry.
fn type_number(kind: Kind) -> u8 {
    match kind {
        Kind::Directory => 4,
        Kind::File => 8,
        Kind::Link => 10,
    }
}

impl Operations<'_> {
    fn find(&mut self, path: &[u16], follows_link: bool) -> Result<Walk> {
        self.tree.resolve(&text(path), follows_link).and_then(|walk| walk.last().id().map(|_| walk))
    }

    fn describe(&mut self, id: Id, result: &Cell<FileStatus>) -> Result<()> {
        let Status { kind, permissions, length, created, modified, accessed } = self.tree.status(id)?;
        let (mode, Id(layer, node)) = (i32::from(type_number(kind)) << 12 | i32::from(permissions), id);
        let (created, modified, accessed) = (created.0, modified.0, accessed.0);
        result.set(FileStatus { mode, device: layer as i32, inode: node.0, length, created, modified, accessed });
        Ok(())
    }

    /// Each entry is its type's number, then its name, then a zero. Gives their length or, as soon as they do not fit, a
    /// greater one to try.
    fn list(&mut self, path: &[u16], buffer: &mut [u8]) -> Result<usize> {
        let (walk, mut used) = (self.find(path, true)?, 0);
        let outcome = self.tree.list(&walk, &mut |name, kind| {
            let start = used;
            used += name.len() + 2;
            let Some([first, middle @ .., last]) = buffer.get_mut(start..used) else { return Err(Errno::NO_SPACE) };
            middle.copy_from_slice(name.as_bytes());
            (*first, *last) = (type_number(kind), 0);
            Ok(())
        });
        if used > buffer.len() { Ok(LISTING_GROWTH * used) } else { outcome.map(|()| used) }
    }

    fn volume_at(&mut self, path: &[u16]) -> Result<&mut dyn FileSystem> {
        let walk = self.find(path, true)?;
        Ok(self.tree.layer(self.tree.writable_layer(&walk)))
    }

    fn volume_of(&mut self, descriptor: i32) -> Result<&mut dyn FileSystem> {
        Ok(self.tree.layer(self.open_files.get(descriptor)?.id.0))
    }

    fn seek(&mut self, descriptor: i32, offset: i64, origin: i32) -> Result<u64> {
        let file = self.open_files.get(descriptor)?;
        let base = match origin {
            0 => 0,
            1 => file.position,
            _ => self.tree.status(file.id)?.length,
        };
        file.position = base.checked_add_signed(offset).filter(|&at| at <= i64::MAX as u64).ok_or(Errno::INVALID)?;
        Ok(file.position)
    }
}

impl<'a> Files<'a> {
    /// The files of this image, with RAM for all that the program writes.
    pub fn new(system: &'a System<'a>, image: &'a [u8]) -> Self {
        let state = State {
            operations: Operations::new(system, image),
            write_back_at: None,
            has_changed: false,
            writer: Waiters::default(),
            has_reported_failure: false,
            is_closed: false,
        };
        Self { system, state: system.mutex(state) }
    }

    /// Sends what the program writes outside `/tmp` to this file system, whose root becomes `/`.
    pub fn with_disk(self, disk: &'a mut dyn FileSystem) -> Self {
        self.state.lock().operations.tree.disk = Some(disk);
        self
    }

    /// How many bytes of files RAM may hold. The default is a quarter of the machine's memory.
    pub fn with_ram_limit(self, bytes: usize) -> Self {
        self.state.lock().operations.tree.memory.limit = bytes;
        self
    }

    pub fn add_to<'r>(&'r self, runtime: &mut Runtime<'r>) -> core::result::Result<(), Error> {
        host_functions! { runtime, "cilica.files", self.system;
            open(path: &[u16], flags: i32, mode: i32) => self.change(|files| files.open(&text(path), flags, mode as u16 & 0o7777));
            close(descriptor: i32) => self.change(|files| files.close(descriptor));
            read(descriptor: i32, offset: u64, buffer: &mut [u8]) => self.state.lock().operations.read(descriptor, offset, buffer);
            write(descriptor: i32, offset: u64, bytes: &[u8]) => self.change(|files| files.write(descriptor, offset, bytes));
            seek(descriptor: i32, offset: i64, origin: i32) => self.ask(|files| files.seek(descriptor, offset, origin));
            set_length(descriptor: i32, length: u64) => self.change(|files| files.set_length(descriptor, length));
            sync(descriptor: i32) => self.change(|files| files.volume_of(descriptor)?.sync());
            free_space(descriptor: i32) => self.ask(|files| Ok(files.volume_of(descriptor)?.space()?.free));
            lock(descriptor: i32, is_locked: bool, is_exclusive: bool) => {
                let lock = is_locked.then_some(if is_exclusive { Lock::Exclusive } else { Lock::Shared });
                self.state.lock().operations.open_files.set_lock(descriptor, lock)
            };
            status(path: &[u16], follows_link: bool, result: &Cell<FileStatus>) => self.ask(|files| {
                let id = files.find(path, follows_link)?.last().id()?;
                files.describe(id, result)
            });
            open_status(descriptor: i32, result: &Cell<FileStatus>) => self.ask(|files| {
                let id = files.open_files.get(descriptor)?.id;
                files.describe(id, result)
            });
            set_permissions(path: &[u16], descriptor: i32, mode: i32) =>
                self.change_status(path, descriptor, |status| status.permissions = mode as u16 & 0o7777);
            set_times(path: &[u16], descriptor: i32, accessed: i64, modified: i64) => self.change_status(path, descriptor, |status| {
                (status.accessed, status.modified) = (Time(accessed), Time(modified));
            });
            list(path: &[u16], buffer: &mut [u8]) => self.ask(|files| files.list(path, buffer));
            make_directory(path: &[u16], mode: i32) => self.change(|files| files.make_directory(&text(path), mode as u16 & 0o7777));
            make_symbolic_link(target: &[u16], path: &[u16]) => self.change(|files| files.make_symbolic_link(&text(target), &text(path)));
            duplicate(source: &[u16], path: &[u16]) => self.change(|files| files.duplicate(&text(source), &text(path)));
            remove(path: &[u16], is_directory: bool) => self.change(|files| files.remove(&text(path), is_directory));
            rename(from: &[u16], to: &[u16]) => self.change(|files| files.rename(&text(from), &text(to)));
            read_link(path: &[u16], buffer: &mut [u16]) => self.ask(|files| {
                let walk = Some(files.find(path, false)?).filter(|walk| walk.last().kind == Some(Kind::Link));
                Ok(give_text(&files.tree.read_link(walk.ok_or(Errno::INVALID)?.last().id()?)?, buffer))
            });
            current_directory(buffer: &mut [u16]) => self.ask(|files| Ok(give_text(&files.tree.current_directory, buffer)));
            change_directory(path: &[u16]) => self.ask(|files| {
                let walk = Some(files.find(path, true)?).filter(|walk| walk.last().kind == Some(Kind::Directory));
                files.tree.current_directory = walk.ok_or(Errno::NOT_A_DIRECTORY)?.path();
                Ok(())
            });
            volume_format(path: &[u16], buffer: &mut [u16]) => self.ask(|files| Ok(give_text(files.volume_at(path)?.format(), buffer)));
            volume_space(path: &[u16], total: &Cell<u64>) => self.ask(|files| {
                files.volume_at(path)?.space().inspect(|space| total.set(space.total)).map(|space| space.free)
            });
            open_watcher() => self.ask(Operations::open_watcher);
            add_watch(descriptor: i32, path: &[u16], mask: u32) => self.ask(|files| files.add_watch(descriptor, &text(path), mask));
            remove_watch(descriptor: i32, watch: i32) => self.ask(|files| files.remove_watch(descriptor, watch));
            await_events(descriptor: i32) => match self.ask(|files| files.watches.poll(descriptor)) {
                Ok(false) => Err(self.system.sleep(None)),
                result => result,
            };
            has_events(descriptor: i32) => self.ask(|files| files.watches.poll(descriptor));
            read_events(descriptor: i32, buffer: &mut [u8]) => self.ask(|files| files.watches.read(descriptor, buffer));
        }
    }

    fn begin(&self) -> Guard<'_, State<'a>> {
        let mut state = self.state.lock();
        state.operations.tree.begin();
        state
    }

    #[inline]
    fn ask<T>(&self, operation: impl FnOnce(&mut Operations<'a>) -> Result<T>) -> Result<T> {
        operation(&mut self.begin().operations)
    }

    #[inline]
    fn change<T>(&self, operation: impl FnOnce(&mut Operations<'a>) -> Result<T>) -> Result<T> {
        let mut state = self.begin();
        self.schedule_write_back(&mut state);
        operation(&mut state.operations)
    }

    /// Of the open file, if the path is empty.
    fn change_status(&self, path: &[u16], descriptor: i32, change: impl FnOnce(&mut Status)) -> Result<()> {
        self.change(|files| match path {
            [] => files.change_open_status(descriptor, change),
            _ => files.change_status(&text(path), change),
        })
    }

    fn schedule_write_back(&self, state: &mut State) {
        state.has_changed = true;
        if state.write_back_at.is_none() && state.operations.tree.disk.is_some() {
            state.write_back_at = Some(self.system.platform().monotonic_ns() + WRITE_BACK_DELAY);
            state.writer.wake(self.system);
        }
    }

    /// Writes changes to the disk about a second after they are made, and returns after [`Files::close`]. It sleeps
    /// while there are none. Without a thread for this, they wait until the program flushes a file or ends.
    pub fn run_write_back(&self) {
        loop {
            let (mut state, now) = (self.state.lock(), self.system.platform().monotonic_ns());
            match state.write_back_at {
                _ if state.is_closed => return,
                Some(time) if time <= now => {
                    let has_changed = core::mem::take(&mut state.has_changed);
                    self.write_back(&mut state, !has_changed);
                    state.write_back_at = has_changed.then(|| self.system.platform().monotonic_ns() + WRITE_BACK_DELAY);
                }
                time => {
                    state.writer.add(self.system);
                    drop(state);
                    self.system.sleep(time.map(|time| time - now));
                }
            }
        }
    }

    /// No call of the program's is at hand to fail, so a failure is reported on the error stream, once.
    fn write_back(&self, state: &mut State, is_idle: bool) {
        state.operations.tree.begin();
        let Some(disk) = &mut state.operations.tree.disk else { return };
        if let Err(Errno(number)) = if is_idle { disk.rest() } else { disk.sync() }
            && !core::mem::replace(&mut state.has_reported_failure, true)
        {
            let report = format!("error: changes could not be written to the disk (error {number})\n");
            self.system.platform().write(Stream::Error, report.as_bytes());
        }
    }

    /// Tells the disk the time, after the clock has been set.
    pub fn store_time(&self) -> Result<()> {
        self.change(|files| files.tree.disk.as_mut().map_or(Ok(()), |disk| disk.store_time()))
    }

    /// Closes what the program left open, and writes every change to the disk. Call it when the program has ended.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.operations.close_all();
        self.write_back(&mut state, true);
        state.is_closed = true;
        state.writer.wake(self.system);
    }
}
