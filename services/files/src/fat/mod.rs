//! FAT12, FAT16 and FAT32 on a block device, safe against power cuts. `hadris-fat-raw` reads and writes the format's
//! structures. The order of the writes is ours.
//!
//! # What a power cut can leave
//! A disk is assumed to write a sector whole or not at all, and to reorder writes freely between flushes.
//!
//! Changes collect in the cache. Sectors of data and of the table may reach the disk at any time, since no entry on the
//! disk refers to a new cluster or counts new bytes. Sectors of directories wait for a *commit*, which has three steps:
//!
//! 1. The data and the table are written and flushed.
//! 2. The directories are written and flushed. A file's length and first cluster are in one entry, so the file changes
//!    in one step, and so does a name that is given to another file.
//! 3. The clusters that no entry refers to any more are freed. Until then they cannot be reused.
//!
//! The sectors of step 2 land in any order, so whatever spans two of them commits in between:
//!
//! - A name lies in one sector with its entry, unless it is too long for that.
//! - A name that was removed is not given again before a commit.
//! - A move marks the old entry, then writes the new one, then removes the old.
//!
//! So a cut leaves at worst clusters that nothing refers to, chains that are longer than their files, parts of names, and
//! a marked entry. Any system can read such a volume. It is flagged as dirty from its first change until it comes to
//! rest, and mounting a dirty volume repairs all four.

mod boot_file;
mod cache;
mod device;
mod directory;
mod extents;
mod file;
mod mount;
mod names;
mod namespace;
mod repair;
mod table;
mod time;
mod volume;

pub use boot_file::BootFile;
pub use device::{BlockDevice, MAX_TRANSFER, SECTOR};
pub use mount::MountError;
pub use volume::FatVolume;
