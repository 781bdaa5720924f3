//! Writes an image to a disk, if that disk can only be a card.

use super::BootFile;
use super::card::{Card, data_partition};
use crate::error::{At, refusal};
use crate::process::output_of;
use anyhow::{Context, Result, ensure};
use indicatif::{HumanBytes, ProgressBar};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

/// So that the progress bar shows the card's pace.
const PARTS_BETWEEN_SYNCS: usize = 64;

pub struct Disk {
    path: PathBuf,
    model: String,
    size: u64,
}

impl Disk {
    pub fn inspect(path: &Path) -> Result<Self> {
        if which::which("lsblk").is_err() {
            return Err(refusal(
                "--device needs Linux's `lsblk`: use --image, and write that with Raspberry Pi Imager",
            ));
        }
        let path = path.canonicalize().refused_at(path)?;
        let mut lsblk = Command::new("lsblk");
        lsblk.args(["--bytes", "--pairs", "--output", "PATH,TYPE,SIZE,MODEL,MOUNTPOINT,RM,RO"]).arg(&path);
        let listing = output_of(&mut lsblk).refused_at(&path)?;
        Self::judge(&path, &listing, is_sd_card(&path)).refused_at(&path)
    }

    /// `listing` has a line for the disk, and one for each thing on it.
    fn judge(path: &Path, listing: &str, is_sd_card: bool) -> Result<Self> {
        let pair = |word: String| word.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned()));
        let row = |line| Ok(shell_words::split(line)?.into_iter().filter_map(pair).collect::<HashMap<_, _>>());
        let rows = listing.lines().map(row).collect::<Result<Vec<_>>>()?;
        let field =
            |row: usize, key: &str| rows.get(row).and_then(|row| row.get(key)).context("lsblk left out a column");

        ensure!(field(0, "TYPE")? == "disk", "this is not a whole disk");
        for row in 0..rows.len() {
            let (part, mount, kind) = (field(row, "PATH")?, field(row, "MOUNTPOINT")?, field(row, "TYPE")?);
            ensure!(mount.is_empty(), "{part} is mounted at {mount}; if this is the card, unmount it or use --dir");
            ensure!(kind == "disk" || kind == "part", "the system is using it, for the {kind} device {part}");
        }
        ensure!(field(0, "RM")? == "1" || is_sd_card, "this is not a removable card, and may be a system disk");
        ensure!(field(0, "RO")? == "0", "it is write-protected");
        Ok(Self {
            path: path.to_owned(),
            model: field(0, "MODEL")?.trim().to_owned(),
            size: field(0, "SIZE")?.parse()?,
        })
    }

    pub fn write(&self, files: &[BootFile], erases_data: bool, is_confirmed: bool) -> Result<()> {
        let (path, size) = (self.path.display(), HumanBytes(self.size));
        let kept = data_partition(File::open(&self.path).refused_at(&self.path)?).filter(|_| !erases_data);
        let loss = if kept.is_some() {
            "Its boot files will be replaced, and its data kept"
        } else {
            "Everything on it will be lost"
        };
        let card = Card::new(files, Some(self.size), kept).refused_at(&self.path)?;
        eprintln!("{path}: {}, {size}", if self.model.is_empty() { "no model name" } else { &self.model });
        if !is_confirmed {
            eprint!("{loss}. Type `yes` to go on: ");
            if !io::stdin().lines().next().transpose()?.is_some_and(|answer| answer.trim().eq_ignore_ascii_case("yes"))
            {
                return Err(refusal("nothing was written"));
            }
        }

        let mut disk = open_exclusively(&self.path).refused_at(&self.path)?;
        let progress = ProgressBar::new(card.parts().count() as u64);
        for (index, (offset, bytes)) in progress.wrap_iter(card.parts()).enumerate() {
            disk.seek(SeekFrom::Start(offset)).and_then(|_| disk.write_all(bytes)).at(&self.path)?;
            if index % PARTS_BETWEEN_SYNCS == 0 {
                disk.sync_data().at(&self.path)?;
            }
        }
        disk.sync_data().at(&self.path)?;
        forget_cached_pages(&disk);
        for (offset, bytes) in card.parts() {
            let mut written = vec![0; bytes.len()];
            disk.seek(SeekFrom::Start(offset)).and_then(|_| disk.read_exact(&mut written)).at(&self.path)?;
            ensure!(written == bytes, "{path} does not hold what was written: the card may be worn out");
        }
        eprintln!("Wrote and verified {path}");
        Ok(())
    }
}

/// A built-in slot does not call its card removable, but it does tell a card from a soldered eMMC.
fn is_sd_card(path: &Path) -> bool {
    let kind = Path::new("/sys/block").join(path.file_name().unwrap_or_default()).join("device/type");
    std::fs::read_to_string(kind).is_ok_and(|kind| kind.trim() == "SD")
}

/// Linux refuses this for a disk that is mounted anywhere, even out of `lsblk`'s sight.
fn open_exclusively(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(target_os = "linux")]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_EXCL);
    options.read(true).write(true).open(path)
}

/// Makes the next read come from the card.
fn forget_cached_pages(_disk: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and the advice changes no data.
    unsafe {
        libc::posix_fadvise(std::os::fd::AsRawFd::as_raw_fd(_disk), 0, 0, libc::POSIX_FADV_DONTNEED)
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    const CARD: &str = r#"PATH="card" TYPE="disk" SIZE="8000" MODEL="SD Reader  " MOUNTPOINT="" RM="1" RO="0"
PATH="card1" TYPE="part" SIZE="4000" MODEL="" MOUNTPOINT="" RM="1" RO="0""#;

    #[test]
    fn only_an_idle_removable_disk_is_accepted() {
        let judge = |listing: &str, is_sd_card| Disk::judge(Path::new("card"), listing, is_sd_card);
        let disk = judge(CARD, false).unwrap();
        assert_eq!((&*disk.model, disk.size), ("SD Reader", 8000));
        assert!(judge(&CARD.replace(r#"RM="1""#, r#"RM="0""#), true).is_ok());
        for (from, to, complaint) in [
            (r#"MODEL="" MOUNTPOINT="""#, r#"MODEL="" MOUNTPOINT="/""#, "card1 is mounted at /"),
            (r#"MODEL="" MOUNTPOINT="""#, r#"MODEL="" MOUNTPOINT="[SWAP]""#, "mounted at [SWAP]"),
            (r#""part""#, r#""lvm""#, "the system is using it"),
            (r#""disk""#, r#""part""#, "not a whole disk"),
            (r#"RM="1""#, r#"RM="0""#, "may be a system disk"),
            (r#"RO="0""#, r#"RO="1""#, "write-protected"),
            ("MOUNTPOINT", "OTHER", "left out a column"),
        ] {
            let error = judge(&CARD.replace(from, to), false).err().unwrap().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
