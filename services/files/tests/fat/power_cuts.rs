//! Cuts the power after each sector that a job writes.

use crate::disk::{Disk, Event, KINDS, formatted};
use crate::job::{Job, Tree, read_tree};
use cilica_files::FileSystem;
use fatfs::FatType;

/// A tree that the job went through, once it had come to this event.
struct Moment {
    events: usize,
    tree: Tree,
    is_synced: bool,
}

fn record(image: &mut Vec<u8>, seed: u64, steps: usize) -> (Vec<Event>, Vec<Moment>) {
    let disk = Disk::new(image);
    let (log, mut volume, mut job) = (disk.log.clone(), disk.mount(), Job::new(seed));
    let mut moments = vec![Moment { events: 0, tree: Tree::new(), is_synced: true }];
    for _ in 0..steps {
        let is_synced = job.step(&mut volume).unwrap();
        moments.push(Moment { events: log.lock().unwrap().len(), tree: job.tree.clone(), is_synced });
    }
    job.finish(&mut volume).unwrap();
    assert_eq!(read_tree(&mut volume).unwrap(), job.tree);
    assert_eq!(volume.into_device().findings(), [""; 0]);
    let events = log.lock().unwrap().clone();
    (events, moments)
}

/// `trees` are those from the last sync to the operation that was cut.
fn check(found: &Tree, trees: &[&Tree], cut: &str) {
    for (path, bytes) in found {
        assert!(trees.iter().any(|tree| tree.get(path) == Some(bytes)), "{cut}: {path} was never like this");
    }
    let has = |tree: &Tree, start: &[u8]| tree.values().flatten().filter(|bytes| bytes.starts_with(start)).count();
    for (path, bytes) in trees[0] {
        assert!(found.contains_key(path) || trees.iter().any(|tree| !tree.contains_key(path)), "{cut}: {path} is gone");
        let Some(start) = bytes.as_ref().map(|bytes| &bytes[..8]) else { continue };
        let least = trees.iter().map(|tree| has(tree, start)).min().unwrap();
        assert!((least..=1).contains(&has(found, start)), "{cut}: what was {path} has no name, or two");
    }
}

fn cut_everywhere(kind: FatType, seed: u64, steps: usize) {
    let (mut image, mut random) = (formatted(kind), fastrand::Rng::with_seed(seed));
    let (events, moments) = record(&mut image, seed, steps);
    assert!(events.len() > steps);
    for cut in (1..=events.len()).filter(|&cut| matches!(events[cut - 1], Event::Write(..))) {
        let first = moments.iter().rposition(|moment| moment.is_synced && moment.events < cut).unwrap();
        let last = moments.iter().position(|moment| moment.events >= cut).unwrap_or(moments.len() - 1);
        let trees: Vec<_> = moments[first..=last].iter().map(|moment| &moment.tree).collect();
        let flushed = events[..cut].iter().rposition(|event| matches!(event, Event::Flush)).unwrap_or(0);
        // A disk may have stored the writes since its last flush in any order.
        for loses_some in [false, true] {
            let (mut disk, name) = (Disk::new(&mut image), format!("{kind:?}, seed {seed}, event {cut}, {loses_some}"));
            for (index, event) in events[..cut].iter().enumerate() {
                match event {
                    Event::Write(sector, bytes) if index < flushed || !loses_some || random.bool() => {
                        disk.put(*sector, bytes)
                    }
                    _ => {}
                }
            }
            let is_untouched =
                |&(path, bytes): &(&String, &Option<Vec<u8>>)| trees.iter().all(|tree| tree.get(path) == Some(bytes));
            if let Some((path, Some(bytes))) = random.choice(trees[0].iter().filter(is_untouched).collect::<Vec<_>>()) {
                assert_eq!(&disk.read_elsewhere(path), bytes, "{name}: {path}");
            }
            let mut volume = disk.mount();
            assert_eq!(volume.refusal(), None, "{name}");
            check(&read_tree(&mut volume).unwrap(), &trees, &name);
            assert_eq!(volume.into_device().findings(), [""; 0], "{name}");
        }
    }
}

#[test]
fn every_cut_of_a_job_keeps_the_promise() {
    KINDS.into_iter().zip([150, 150, 25]).zip(1..).for_each(|((kind, steps), seed)| cut_everywhere(kind, seed, steps));
}

#[test]
#[ignore = "long"]
fn every_cut_of_many_jobs_keeps_the_promise() {
    (10..22).for_each(|seed| cut_everywhere(KINDS[seed as usize % 2], seed, 400));
    cut_everywhere(FatType::Fat32, 9, 150);
}

#[test]
fn a_cut_during_the_repair_is_repaired() {
    let mut image = formatted(FatType::Fat16);
    let (events, _) = record(&mut image, 4, 80);
    let apply = |disk: &mut Disk, events: &[Event]| {
        events.iter().for_each(|event| {
            if let Event::Write(sector, bytes) = event {
                disk.put(*sector, bytes)
            }
        });
    };
    for cut in 0..events.len() {
        let mut disk = Disk::new(&mut image);
        apply(&mut disk, &events[..cut]);
        let (log, mut volume) = (disk.log.clone(), disk.mount());
        let (repair, repaired) = (log.lock().unwrap().clone(), read_tree(&mut volume).unwrap());
        drop(volume);
        let mut disk = Disk::new(&mut image);
        apply(
            &mut disk,
            &[&events[..cut], &repair[..fastrand::Rng::with_seed(cut as u64).usize(..=repair.len())]].concat(),
        );
        let mut volume = disk.mount();
        assert_eq!(read_tree(&mut volume).unwrap(), repaired, "event {cut}");
        assert_eq!(volume.into_device().findings(), [""; 0], "event {cut}");
    }
}

#[test]
fn a_disk_that_fails_gives_errors_and_is_left_sound() {
    let mut image = formatted(FatType::Fat16);
    for lifetime in (5..300).step_by(3) {
        let mut disk = Disk::new(&mut image);
        disk.lifetime = lifetime;
        let (mut volume, mut job) = (disk.mount(), Job::new(5));
        assert_eq!((0..).find_map(|_| job.step(&mut volume).err()), Some(cilica_system::Errno::IO));
        _ = volume.rest();
        let mut disk = volume.into_device();
        disk.lifetime = usize::MAX;
        assert_eq!(disk.mount().into_device().findings(), [""; 0]);
    }
}

#[test]
fn a_full_disk_refuses_and_loses_nothing() {
    let mut image = formatted(FatType::Fat12);
    let (mut volume, mut job) = (Disk::new(&mut image).mount(), Job::new(6));
    let errors: Vec<_> = (0..12_000).filter_map(|_| job.step(&mut volume).err()).collect();
    assert!(errors.len() > 100 && errors.iter().all(|&error| error == cilica_system::Errno::NO_SPACE), "{errors:?}");
    job.finish(&mut volume).unwrap();
    let mut volume = volume.into_device().mount();
    assert_eq!(read_tree(&mut volume).unwrap(), job.tree);
    assert_eq!(volume.into_device().findings(), [""; 0]);
}
