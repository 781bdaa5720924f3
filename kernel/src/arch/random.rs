//! Random bytes: ChaCha20, seeded by the firmware and by the board's own generator.

use super::{Lock, Machine, clock};
use cilica_boards::{Board, Facilities};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// Bounds the time for which interrupts are masked.
const PIECE: usize = 256;

static GENERATOR: Lock<Option<ChaCha20Rng>> = Lock::new(None);
static HAS_ENTROPY: AtomicBool = AtomicBool::new(false);

pub fn seed(from_firmware: &[u8], facilities: Facilities) {
    let mut seed = [0; 32];
    // Fewer than 128 bits are not enough for a key.
    if from_firmware.len() >= 16 {
        from_firmware.iter().enumerate().for_each(|(index, byte)| seed[index % 32] ^= byte);
    }
    Machine::add_entropy(facilities, &mut seed);
    HAS_ENTROPY.store(seed != [0; 32], Relaxed);
    let mut generator = ChaCha20Rng::from_seed(seed);
    // With no entropy, this is all that tells one boot's hash seeds and GUIDs from another's.
    generator.set_stream(clock::now());
    GENERATOR.with(|slot| *slot = Some(generator));
}

/// Makes what follows differ from what a boot with another `fact` gives. It adds no entropy.
pub fn stir(fact: u64) {
    GENERATOR.with(|generator| generator.as_mut().map(|generator| generator.set_stream(generator.get_stream() ^ fact)));
}

/// Whether [`fill`] is fit for keys.
pub fn has_entropy() -> bool {
    HAS_ENTROPY.load(Relaxed)
}

pub fn fill(buffer: &mut [u8]) {
    // The buffer may be on a stack that has yet to grow, and a fault must not come under the lock.
    let mut piece = [0; PIECE];
    for part in buffer.chunks_mut(PIECE) {
        let piece = &mut piece[..part.len()];
        GENERATOR.with(|generator| generator.as_mut().expect("booting seeds it").fill_bytes(piece));
        part.copy_from_slice(piece);
    }
}
