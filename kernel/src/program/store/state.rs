//! What the two slots hold.

use alloc::vec::Vec;

const VERSION: u32 = 1;
/// Leaves room to count on.
const LAST_SEQUENCE: u32 = u32::MAX / 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Empty,
    /// Written, and not yet started.
    Pending,
    OnTrial,
    Confirmed,
}

#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub status: Status,
    pub has_line: bool,
    pub length: u32,
    pub checksum: u32,
}

#[derive(Clone, Copy, Default)]
pub struct State {
    pub sequence: u32,
    /// The slot that was written last.
    pub newest: usize,
    pub slots: [Slot; 2],
}

impl State {
    pub fn encode(&self) -> Vec<u8> {
        let slots = self.slots.map(|slot| [slot.status as u32, slot.has_line.into(), slot.length, slot.checksum]);
        [VERSION, self.sequence, self.newest as u32]
            .iter()
            .chain(slots.as_flattened())
            .flat_map(|word| word.to_le_bytes())
            .collect()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let words = bytes.as_chunks().0.first_chunk::<11>()?.map(u32::from_le_bytes);
        let [VERSION, sequence @ ..=LAST_SEQUENCE, newest @ 0..2, slots @ ..] = words else { return None };
        let slot = |index: usize| {
            let [status, has_line, length, checksum] = slots.as_chunks().0[index];
            let status = *[Status::Empty, Status::Pending, Status::OnTrial, Status::Confirmed].get(status as usize)?;
            Some(Slot { status, has_line: has_line != 0, length, checksum })
        };
        Some(Self { sequence, newest: newest as usize, slots: [slot(0)?, slot(1)?] })
    }
}
