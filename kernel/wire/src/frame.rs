//! Frames: `START`, a message and its CRC-32 with the three marker bytes escaped, `END`.
//!
//! No marker occurs in UTF-8, so frames and plain text share a line. A reader recovers at the next `START`, whatever
//! was lost or damaged before it.

use crate::Message;
use crc::{CRC_32_ISO_HDLC, Crc};

const START: u8 = 0xF5;
const END: u8 = 0xF6;
const ESCAPE: u8 = 0xF7;
const ESCAPED_BIT: u8 = 0x80;

/// The most bytes that a message may carry after its numbers.
pub const MAX_PAYLOAD: usize = 2048;
const MAX_CONTENT: usize = MAX_PAYLOAD + 32;
/// The most bytes that one frame takes on the line.
pub const MAX_FRAME: usize = 2 * MAX_CONTENT + 2;

static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

pub fn checksum(bytes: &[u8]) -> u32 {
    CRC.checksum(bytes)
}

pub fn encode(message: Message, mut put: impl FnMut(u8)) {
    put(START);
    let mut put_escaped = |bytes: &[u8]| {
        for &byte in bytes {
            if (START..=ESCAPE).contains(&byte) {
                put(ESCAPE);
                put(byte ^ ESCAPED_BIT);
            } else {
                put(byte);
            }
        }
    };
    let mut digest = CRC.digest();
    message.write(&mut |bytes| {
        digest.update(bytes);
        put_escaped(bytes);
    });
    put_escaped(&digest.finalize().to_le_bytes());
    put(END);
}

#[derive(Debug, PartialEq, Eq)]
pub enum Received<'a> {
    /// A byte outside any frame.
    Text(u8),
    Message(Message<'a>),
    /// A frame that was cut short, too long, or changed on the way.
    Damaged,
}

pub struct Decoder {
    content: [u8; MAX_CONTENT],
    /// How much content the open frame has, if one is open.
    length: Option<usize>,
    escaped: bool,
}

impl Default for Decoder {
    fn default() -> Self {
        Self { content: [0; MAX_CONTENT], length: None, escaped: false }
    }
}

impl Decoder {
    pub fn push(&mut self, byte: u8) -> Option<Received<'_>> {
        let escaped = core::mem::replace(&mut self.escaped, byte == ESCAPE);
        match (byte, self.length.take()) {
            (START, open) => {
                self.length = Some(0);
                open.map(|_| Received::Damaged)
            }
            (END, None) | (_, Some(MAX_CONTENT)) => Some(Received::Damaged),
            (_, None) => Some(Received::Text(byte)),
            (END, Some(length)) => Some(self.message(length).map_or(Received::Damaged, Received::Message)),
            (ESCAPE, open) => {
                self.length = open;
                None
            }
            (_, Some(length)) => {
                self.content[length] = if escaped { byte ^ ESCAPED_BIT } else { byte };
                self.length = Some(length + 1);
                None
            }
        }
    }

    fn message(&self, length: usize) -> Option<Message<'_>> {
        let (message, sum) = self.content[..length].split_last_chunk()?;
        (checksum(message) == u32::from_le_bytes(*sum)).then(|| Message::read(message))?
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::{format, string::String, vec::Vec};
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    fn encoded(message: Message) -> Vec<u8> {
        let mut line = Vec::new();
        encode(message, |byte| line.push(byte));
        line
    }

    fn messages(line: &[u8]) -> Vec<String> {
        let mut decoder = Decoder::default();
        let describe = |&byte| match decoder.push(byte)? {
            Received::Message(message) => Some(format!("{message:?}")),
            _ => None,
        };
        line.iter().filter_map(describe).collect()
    }

    #[test]
    fn the_longest_message_fits_a_frame() {
        let message = Message::Install {
            id: 0xF5F5_F5F5,
            checksum: 0xF6F6_F6F6,
            is_kept: END,
            command_line: &[ESCAPE; MAX_PAYLOAD],
        };
        assert!(encoded(message).len() <= MAX_FRAME);
        assert_eq!(messages(&encoded(message)), [format!("{message:?}")]);
    }

    #[test]
    fn text_passes_between_frames() {
        let mut decoder = Decoder::default();
        assert!("é→𝄞\r\n".bytes().all(|byte| decoder.push(byte) == Some(Received::Text(byte))));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_frame_survives_any_noise_before_it(noise in vec(any::<u8>(), 0..5000), bytes in vec(0xF0u8.., 0..200)) {
            let message = Message::Write { id: 7, to: 0xF7F6_F500, bytes: &bytes };
            prop_assert_eq!(messages(&[noise, encoded(message)].concat()), [format!("{message:?}")]);
        }

        #[test]
        fn a_lost_or_changed_byte_yields_no_message(bytes in vec(any::<u8>(), 0..200), at: usize, flip: u8) {
            let mut line = encoded(Message::Output { bytes: &bytes });
            let at = at % line.len();
            if flip < 64 {
                line.remove(at);
            } else {
                line[at] ^= flip;
            }
            prop_assert!(messages(&line).is_empty());
        }
    }
}
