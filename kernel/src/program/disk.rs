//! The disk: the volume for a program's files, and the store on the boot partition.

use super::platform::platform;
use super::store::Store;
use crate::arch::Machine;
use crate::console;
use crate::sched::interrupts::DriverWaits;
use alloc::boxed::Box;
use cilica_boards::Board;
use cilica_files::fat::{BlockDevice, BootFile, FatVolume, MountError};
use cilica_files::{FileSystem, Time, Unusable};
use cilica_system::{Errno, Mutex, Result, System};
use cilica_wire::STORE_FILE;

pub(super) struct Disk {
    pub files: Box<dyn FileSystem>,
    /// When it was last changed, before this boot.
    pub last_time: Option<u64>,
}

/// The volume and the store take turns on the device.
#[derive(Clone, Copy)]
struct Shared(&'static Mutex<'static, Box<dyn BlockDevice>>);

impl BlockDevice for Shared {
    fn sector_count(&self) -> u64 {
        self.0.lock().sector_count()
    }

    fn read(&mut self, first: u64, buffer: &mut [u8]) -> Result<()> {
        self.0.lock().read(first, buffer)
    }

    fn write(&mut self, first: u64, bytes: &[u8]) -> Result<()> {
        self.0.lock().write(first, bytes)
    }

    fn flush(&mut self) -> Result<()> {
        self.0.lock().flush()
    }
}

/// Gives no disk if files are to be kept in RAM.
pub(super) fn start(has_store: bool) -> (Option<Disk>, Store) {
    match Machine::start_disk(&DriverWaits) {
        Ok(None) => (None, Store::in_memory()),
        Ok(Some(device)) if has_store => {
            let shared = Shared(Box::leak(Box::new(System::new(platform()).mutex(device))));
            (Disk::mount(Ok(Box::new(shared))), open_store(shared))
        }
        Ok(Some(device)) => (Disk::mount(Ok(device)), Store::in_memory()),
        Err(error) => (Disk::mount(Err(error)), Store::in_memory()),
    }
}

fn open_store(device: Shared) -> Store {
    let store = BootFile::open(device, platform(), STORE_FILE).and_then(|file| Store::open(Box::new(file)));
    store.unwrap_or_else(|error| {
        let fault = if error == Errno::NOT_FOUND { "is missing" } else { "cannot be read" };
        console::note(format_args!("warning: the card's {STORE_FILE} {fault}, so it keeps no update or crash record"));
        Store::in_memory()
    })
}

impl Disk {
    fn mount(device: Result<Box<dyn BlockDevice>>) -> Option<Self> {
        let volume = device.map_err(MountError::Failed).and_then(|device| FatVolume::mount(device, platform()));
        let mut files: Box<dyn FileSystem> = match volume {
            Ok(volume) => {
                if volume.refusal() == Some(Errno::DAMAGED) {
                    console::note(format_args!("warning: the disk's FAT volume is damaged, so it can only be read"));
                }
                Box::new(volume)
            }
            Err(MountError::OnlyBootFiles) => return None,
            Err(error) => {
                console::note(format_args!("warning: the disk is left as it is, and cannot be used: {error}"));
                Box::new(Unusable(Errno::IO))
            }
        };
        let last_time = files.last_time().map(|Time(ticks)| (ticks * Time::NANOSECONDS_PER_TICK) as u64);
        Some(Self { files, last_time })
    }
}
