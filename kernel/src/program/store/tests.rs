extern crate std;

use super::*;
use cilica_wire::CrashCause;
use std::sync::{Arc, Mutex};

const IMAGE_SIZE: usize = 5 * SECTOR + 7;

struct Medium {
    bytes: Vec<u8>,
    /// The power fails half-way through this many'th sector from now.
    sectors_left: usize,
    forgets_writes: bool,
}

#[derive(Clone)]
struct Card(Arc<Mutex<Medium>>);

impl BlockDevice for Card {
    fn sector_count(&self) -> u64 {
        (self.0.lock().unwrap().bytes.len() / SECTOR) as u64
    }

    fn read(&mut self, first: u64, buffer: &mut [u8]) -> Result<()> {
        buffer.copy_from_slice(&self.0.lock().unwrap().bytes[first as usize * SECTOR..][..buffer.len()]);
        Ok(())
    }

    fn write(&mut self, first: u64, bytes: &[u8]) -> Result<()> {
        let medium = &mut *self.0.lock().unwrap();
        for (sector, at) in bytes.chunks(SECTOR).zip(first as usize..).filter(|_| !medium.forgets_writes) {
            medium.sectors_left = medium.sectors_left.checked_sub(1).ok_or(Errno::IO)?;
            let place = &mut medium.bytes[at * SECTOR..][..SECTOR];
            place.copy_from_slice(sector);
            if medium.sectors_left == 0 {
                place[16..].fill(0xA5);
                return Err(Errno::IO);
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Card {
    fn new() -> Self {
        let bytes = vec![0; STORE_OVERHEAD + 4 * LINE_SIZE];
        Self(Arc::new(Mutex::new(Medium { bytes, sectors_left: usize::MAX, forgets_writes: false })))
    }

    fn boot(&self) -> Store {
        self.0.lock().unwrap().sectors_left = usize::MAX;
        Store::open(Box::new(self.clone())).unwrap()
    }
}

/// Each byte of a version's image, and its command line, is its number.
fn update(store: &mut Store, version: u8) -> Result<()> {
    store.install(&[version; IMAGE_SIZE], Some(&[version]))?;
    let slot = store.find(Status::Pending).unwrap();
    store.set_status(slot, Status::OnTrial)?;
    store.set_status(slot, Status::Confirmed)
}

/// The version that a boot would run, which is 0 for the flashed program.
fn version(store: &mut Store) -> u8 {
    store.find(Status::OnTrial).into_iter().for_each(|slot| store.discard(slot));
    let Some(slot) = store.chosen() else { return 0 };
    let mut image = vec![0; store.length(slot)];
    let line = store.load(slot, &mut image).unwrap().unwrap();
    assert_eq!(image, [line[0]; IMAGE_SIZE]);
    line[0]
}

fn record(output: &[u8]) -> CrashRecord<'_> {
    let (cause, program, trace) = (CrashCause::FATAL, b"p", b"t");
    CrashRecord { number: 0, status: 134, date: 1, run_time: 2, cause, is_rolled_back: false, program, trace, output }
}

#[test]
fn a_power_cut_in_any_sector_of_an_update_leaves_the_old_program_or_the_new() {
    for old in 0..4 {
        let mut survivors = Vec::new();
        for sectors in 0.. {
            let card = Card::new();
            let mut store = card.boot();
            (1..=old).for_each(|version| update(&mut store, version).unwrap());
            card.0.lock().unwrap().sectors_left = sectors;
            let is_done = update(&mut store, old + 1).is_ok();
            survivors.push(version(&mut card.boot()));
            update(&mut card.boot(), 9).unwrap();
            assert_eq!(version(&mut card.boot()), 9);
            if is_done {
                break;
            }
        }
        // The last three writes make it pending, begin its trial and confirm it.
        assert_eq!(survivors, [&[old; 17][..], &[old + 1, old, old + 1]].concat());
    }
}

#[test]
fn updates_that_never_pass_leave_the_confirmed_program_alone() {
    let card = Card::new();
    let mut store = card.boot();
    update(&mut store, 1).unwrap();
    for version in 2..5 {
        store.install(&[version; IMAGE_SIZE], Some(&[version])).unwrap();
        store.set_status(store.chosen().unwrap(), Status::OnTrial).unwrap();
    }
    assert_eq!(version(&mut card.boot()), 1);
}

#[test]
fn a_slot_that_has_decayed_gives_way_to_the_one_before() {
    let card = Card::new();
    let mut store = card.boot();
    (1..=2).for_each(|version| update(&mut store, version).unwrap());
    let slot = store.chosen().unwrap();
    let last = store.slot_offset(slot) + LINE_SIZE + IMAGE_SIZE - 1;
    card.0.lock().unwrap().bytes[last] ^= 1;
    assert_eq!(store.load(slot, &mut [0; IMAGE_SIZE]), Err(Errno::DAMAGED));
    store.discard(slot);
    assert_eq!(version(&mut card.boot()), 1);
}

#[test]
fn an_update_that_is_too_large_or_is_not_stored_fails() {
    let card = Card::new();
    let mut store = card.boot();
    assert_eq!(store.install(&[1; LINE_SIZE + 1], None), Err(Errno::NO_SPACE));
    assert!(card.0.lock().unwrap().bytes.iter().all(|&byte| byte == 0));
    card.0.lock().unwrap().forgets_writes = true;
    assert_eq!((store.install(&[1; LINE_SIZE], None), store.chosen()), (Err(Errno::IO), None));
    assert_eq!(Store::in_memory().install(&[1], None), Err(Errno::NO_SPACE));
}

#[test]
fn the_last_records_survive_and_a_torn_one_is_left_out() {
    let card = Card::new();
    (1..=20).for_each(|number| card.boot().add_record(record(&[number])).unwrap());
    let mut store = card.boot();
    card.0.lock().unwrap().sectors_left = 1;
    store.add_record(record(b"torn")).unwrap_err();

    let store = card.boot();
    let output = |number| CrashRecord::decode(store.record(number)).map(|record| (record.number, record.output[0]));
    assert_eq!([u32::MAX, 17, 14, 13].map(output), [Some((20, 20)), Some((17, 17)), Some((14, 14)), None]);
}

#[test]
fn the_state_has_the_layout_that_cards_hold() {
    let card = Card::new();
    card.boot().install(b"123456789", None).unwrap();
    let medium = card.0.lock().unwrap();
    let words: Vec<_> = medium.bytes[4..52].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    assert_eq!(words, [44, 1, 2, 0, 1, 0, 9, 0xCBF4_3926, 0, 0, 0, 0]);
    assert_eq!(&medium.bytes[(256 << 10) + 4096..][..9], b"123456789");
}
