//! The file of the boot partition in which the kernel keeps updates and crash records. It never changes that file's size.

use crate::error::At;
use anyhow::Result;
use cilica_wire::{STORE_FILE, STORE_OVERHEAD};
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

const MIB: u64 = 1 << 20;
/// Room for a program that uses ASP.NET Core.
const USUAL_SLOT: u64 = 32 * MIB;

/// The smallest slot that holds this program again, with a signature and a command line.
pub fn smallest_slot(program: u64) -> u64 {
    (program + MIB / 16).next_multiple_of(MIB)
}

/// The file's possible sizes, the best first. The last has no slots.
pub fn sizes(program: u64) -> impl Iterator<Item = u64> {
    let best = USUAL_SLOT.max(smallest_slot(2 * program));
    let slots = (smallest_slot(program) / MIB..=best / MIB).rev().map(|mebibytes| mebibytes * MIB);
    slots.chain([0]).map(|slot| STORE_OVERHEAD as u64 + 2 * slot)
}

pub fn warn_if_slotless(size: u64) {
    if size == STORE_OVERHEAD as u64 {
        eprintln!(
            "warning: the boot partition has no room for two more copies of the program, so it can keep no update"
        );
    }
}

/// Comes before the other files are replaced: it frees the room, and no old update outlasts them.
pub fn remove(folder: &Path) -> Result<()> {
    let path = folder.join(STORE_FILE);
    match fs::remove_file(&path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error).at(&path),
        _ => Ok(()),
    }
}

/// Makes the file as large as the partition allows.
pub fn create(folder: &Path, program: u64) -> Result<()> {
    let path = folder.join(STORE_FILE);
    let mut file = File::create(&path).at(&path)?;
    file.write_all(&vec![0; STORE_OVERHEAD]).at(&path)?;
    // FAT has no holes, so this takes the clusters.
    let size = sizes(program).find(|&size| file.set_len(size).is_ok());
    size.into_iter().for_each(warn_if_slotless);
    file.sync_all().at(&path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_shrink_until_they_would_not_hold_the_program() {
        let slots = |program| sizes(program).map(|size| (size - STORE_OVERHEAD as u64) / 2 / MIB).collect::<Vec<_>>();
        assert_eq!(slots(6 * MIB), (7..=32).rev().chain([0]).collect::<Vec<_>>());
        assert_eq!(slots(30 * MIB)[0], 61);
    }
}
