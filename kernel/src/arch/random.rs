//! Random bytes for hash seeds, `Random` and `Guid`: SplitMix64 over the board's entropy. They are not fit for keys.

use super::{Lock, Machine, clock};
use cilica_boards::{Board, Facilities};

/// Four streams, combined, so that all 256 bits of the seed count.
static STREAMS: Lock<[u64; 4]> = Lock::new([0; 4]);

pub fn seed(from_firmware: &[u8], facilities: Facilities) {
    let mut seed = [0; 32];
    seed[..8].copy_from_slice(&clock::now().to_le_bytes());
    from_firmware.iter().enumerate().for_each(|(index, byte)| seed[index % 32] ^= byte);
    Machine::add_entropy(facilities, &mut seed);
    STREAMS.with(|streams| *streams = core::array::from_fn(|index| u64::from_le_bytes(seed.as_chunks().0[index])));
}

pub fn fill(buffer: &mut [u8]) {
    for chunk in buffer.chunks_mut(8) {
        let word = STREAMS.with(|streams| {
            streams.iter_mut().fold(0, |word, stream| {
                *stream = stream.wrapping_add(0x9E37_79B9_7F4A_7C15);
                scramble(word ^ *stream)
            })
        });
        chunk.copy_from_slice(&word.to_le_bytes()[..chunk.len()]);
    }
}

fn scramble(mut word: u64) -> u64 {
    word = (word ^ word >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    word = (word ^ word >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    word ^ word >> 31
}
