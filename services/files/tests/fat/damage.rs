//! Fuzzes the reader: a damaged volume gives errors, and never a panic or an endless loop.

use crate::disk::{Disk, Event, KINDS, PLATFORM, formatted};
use crate::job::{Job, read_tree};
use cilica_files::fat::{FatVolume, SECTOR};
use cilica_files::{FileSystem, Kind, Node};

/// Changes everything in a directory and beneath it, whatever that gives.
fn exercise(volume: &mut dyn FileSystem, folder: Node) {
    let mut names = Vec::new();
    _ = volume.list(folder, &mut |name, kind| {
        names.push((name.to_owned(), kind));
        Ok(())
    });
    for (index, (name, kind)) in names.into_iter().enumerate() {
        let Ok(Some(node)) = volume.lookup(folder, &name) else { continue };
        match (kind, index % 4) {
            (Kind::Directory, _) => exercise(volume, node),
            (_, 0) => _ = volume.write(node, 3000, &[1; 2000]),
            (_, 1) => _ = volume.set_length(node, 10),
            (_, 2) => _ = volume.unlink(node),
            _ => _ = volume.link(node, volume.root(), &format!("moved from {}", &name[..name.floor_char_boundary(20)])),
        }
    }
}

fn fuzz(rounds: u64) {
    for kind in KINDS {
        let mut image = formatted(kind);
        let disk = Disk::new(&mut image);
        let (log, mut volume, mut job) = (disk.log.clone(), disk.mount(), Job::new(7));
        (0..150).for_each(|_| _ = job.step(&mut volume).unwrap());
        job.finish(&mut volume).unwrap();
        let mut image = volume.into_device().bytes.clone();
        // Sectors count as often as they were written, which favours the table and the directories.
        let mut sectors = vec![0; 20];
        sectors.extend(
            log.lock()
                .unwrap()
                .iter()
                .filter_map(|event| if let Event::Write(sector, _) = event { Some(*sector) } else { None }),
        );

        let mut refusals = 0;
        for seed in 0..rounds {
            let (mut random, mut disk) = (fastrand::Rng::with_seed(seed), Disk::new(&mut image));
            for _ in 0..random.usize(1..12) {
                let sector = sectors[random.usize(..sectors.len())];
                let (mut bytes, reach) =
                    (disk.bytes.as_chunks::<SECTOR>().0[sector as usize], 1 << random.usize(5..10));
                bytes[random.usize(..reach)] = [0, 0xFF, random.u8(..), random.u8(..40)][random.usize(..4)];
                disk.put(sector, &bytes);
            }
            let Ok(mut volume) = FatVolume::mount(disk, &*PLATFORM) else { continue };
            _ = read_tree(&mut volume);
            let root = volume.root();
            exercise(&mut volume, root);
            _ = (volume.space(), volume.rest(), volume.last_time());
            refusals += u64::from(volume.refusal().is_some());
        }
        assert!((rounds / 20..rounds).contains(&refusals), "{kind:?}: {refusals} of {rounds} were found damaged");
    }
}

#[test]
fn damaged_volumes_give_errors() {
    fuzz(400);
}

#[test]
#[ignore = "long"]
fn many_damaged_volumes_give_errors() {
    fuzz(20_000);
}
