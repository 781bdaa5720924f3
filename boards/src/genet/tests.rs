extern crate std;

use super::fake::Fake;
use super::*;
use std::vec::Vec;

const OURS: [u8; 6] = [0xDC, 0xA6, 0x32, 1, 2, 3];
const GIGABIT: u16 = 7;

struct NoWaiting;

impl Waiting for NoWaiting {
    fn until(&self, _: u32, _: Option<u64>, _: &mut dyn FnMut() -> bool) -> bool {
        unreachable!("the driver waits for no interrupt")
    }

    fn sleep(&self, _: u64) {}
}

fn connect<H: Hardware>(fake: &Fake, hardware: H) -> Genet<H> {
    fake.state().partner = Some(GIGABIT);
    let mut genet = Genet::start(hardware, OURS, &NoWaiting).unwrap();
    assert!(genet.is_link_up());
    genet
}

fn connected() -> (Fake, Genet<Fake>) {
    let fake = Fake::new();
    (fake.clone(), connect(&fake, fake.clone()))
}

fn frame(to: [u8; 6], seed: usize, length: usize) -> Vec<u8> {
    to.into_iter().chain((6..length).map(|index| (index * 7 + seed * 13 + seed / 256) as u8)).collect()
}

fn receive(genet: &mut impl NetworkDevice) -> Option<Vec<u8>> {
    let mut buffer = [0; MAX_FRAME];
    genet.receive(&mut buffer).map(|length| buffer[..length].to_vec())
}

/// Whether a frame arrives intact, and whether it leaves so.
fn carries(fake: &Fake, genet: &mut impl NetworkDevice, frame: &[u8]) -> (bool, bool) {
    fake.state().arrive(frame, 0);
    genet.transmit(frame);
    (receive(genet).as_deref() == Some(frame), fake.state().send().as_deref() == Some(frame))
}

#[test]
fn frames_move_both_ways_while_rings_and_indices_wrap() {
    let fake = Fake::new();
    fake.state().has_stuck_indices = true;
    fake.state().registers.extend([(0x3008, 0xFF10), (0x5008, 0xFEF3)]);
    let mut genet = connect(&fake, fake.clone());
    for seed in 0..600 {
        let length = if seed % 50 == 0 { MAX_FRAME } else { 60 + seed % 140 };
        assert_eq!(carries(&fake, &mut genet, &frame(OURS, seed, length)), (true, true), "frame {seed}");
    }
    assert_eq!([0x80C, 0x810].map(|offset| fake.state().get(offset)), [0xDCA6_3201, 0x0203]);
}

#[test]
fn the_fake_punishes_any_missing_flush() {
    /// Flushes only in this range of calls. The first 512 are those of the start.
    struct Forgetful(Fake, core::ops::Range<usize>, usize);

    impl Hardware for Forgetful {
        fn read(&mut self, offset: usize) -> u32 {
            self.0.read(offset)
        }

        fn write(&mut self, offset: usize, value: u32) {
            self.0.write(offset, value);
        }

        fn flush(&mut self, bytes: &mut [u8]) {
            if self.1.contains(&self.2) {
                self.0.flush(bytes);
            }
            self.2 += 1;
        }
    }

    for (calls, expected) in [(0..512, (false, false)), (512..usize::MAX, (false, true))] {
        let fake = Fake::new();
        let mut genet = connect(&fake, Forgetful(fake.clone(), calls, 0));
        assert_eq!(carries(&fake, &mut genet, &frame(OURS, 1, 200)), expected);
    }
}

#[test]
fn the_mac_follows_each_link() {
    let fake = Fake::new();
    let mut genet = Genet::start(fake.clone(), OURS, &NoWaiting).unwrap();
    for mode in [None, Some(GIGABIT), Some(5), None, Some(5), Some(3), Some(2), Some(1), Some(GIGABIT)] {
        fake.state().partner = mode;
        assert_eq!(genet.is_link_up(), mode.is_some());
        assert!(mode.is_none() || carries(&fake, &mut genet, &frame(OURS, 2, 99)) == (true, true), "{mode:?}");
    }
}

#[test]
fn damaged_long_and_foreign_frames_are_skipped() {
    let (fake, mut genet) = connected();
    let sound = frame(OURS, 3, 62);
    // Each error, a missing start or end, and lengths of 0, 1 and more than the buffer.
    for flipped in [1, 2, 4, 8, 16, 1 << 13, 1 << 14, 64 << 16, 65 << 16, 0xF00 << 16] {
        assert!(fake.state().arrive(&sound, flipped));
    }
    let wanted = [frame([0xFF; 6], 4, 60), frame([0x33, 0x33, 0, 0, 0, 1], 5, 70), sound];
    for frame in [frame(OURS, 6, MAX_FRAME + 1), frame([0xDC, 0xA6, 0x32, 1, 2, 4], 7, 60)].iter().chain(&wanted) {
        assert!(fake.state().arrive(frame, 0));
    }
    assert_eq!(core::iter::from_fn(|| receive(&mut genet)).collect::<Vec<_>>(), wanted);
}

#[test]
fn a_full_receive_ring_loses_only_what_comes_too_late() {
    let (fake, mut genet) = connected();
    assert_eq!((0..300).filter(|&seed| fake.state().arrive(&frame(OURS, seed, 60), 0)).count(), 256);
    (0..256).for_each(|seed| assert_eq!(receive(&mut genet), Some(frame(OURS, seed, 60))));
    assert_eq!(receive(&mut genet), None);
    assert_eq!(carries(&fake, &mut genet, &frame(OURS, 8, 60)), (true, true));
}

#[test]
fn only_an_arrival_or_room_that_is_awaited_interrupts() {
    let (fake, mut genet) = connected();
    genet.transmit(&frame(OURS, 0, 60));
    assert!(fake.state().send().is_some() && !fake.state().is_interrupting());
    assert!(fake.state().arrive(&frame(OURS, 0, 60), 0) && fake.state().is_interrupting());
    genet.acknowledge();

    (0..300).for_each(|seed| genet.transmit(&frame(OURS, seed, 60)));
    assert!(!genet.can_transmit() && !fake.state().is_interrupting());
    assert_eq!(fake.state().send(), Some(frame(OURS, 0, 60)));
    assert!(fake.state().is_interrupting());
    genet.acknowledge();
    assert!(genet.can_transmit());
    (1..255).for_each(|seed| assert_eq!(fake.state().send(), Some(frame(OURS, seed, 60))));
    assert!(fake.state().send().is_none() && !fake.state().is_interrupting());
}

#[test]
fn a_short_frame_is_padded_with_nothing_of_an_earlier_one() {
    let (fake, mut genet) = connected();
    (0..256).for_each(|seed| assert!(carries(&fake, &mut genet, &frame(OURS, seed, 64)).1));
    let before = fake.state().accesses;
    genet.transmit(&frame(OURS, 9, 42));
    assert_eq!(fake.state().accesses - before, 2);
    assert_eq!(fake.state().send(), Some([frame(OURS, 9, 42), std::vec![0; 18]].concat()));
}

#[test]
fn another_version_or_a_silent_phy_starts_no_dma() {
    let (other, silent) = (Fake::new(), Fake::new());
    other.state().registers.insert(0, 0x0400_0000);
    silent.state().is_phy_dead = true;
    for fake in [other, silent] {
        assert!(Genet::start(fake.clone(), OURS, &NoWaiting).is_none());
        assert_eq!([0x3044, 0x5044].map(|offset| fake.state().get(offset)), [0, 0]);
    }
}
