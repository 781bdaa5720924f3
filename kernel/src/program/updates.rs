//! Judges a new image, and puts it on the card, for the serial line and for the program alike.

use super::store::{Status, Store};
use super::watchdog;
use crate::console;
use alloc::{format, string::String, string::ToString};
use cilica_metadata::image::{Image, SectionKind};
use cilica_system::{Errno, Guard, Mutex};

pub const OTHER_KERNEL: &str =
    "the image is for another kernel than the board's: use the release of `cilica` that flashed it, or flash it again";

pub enum Failure {
    /// The image is at fault, and nothing has changed.
    Image(String),
    Card(String),
}

pub struct Updates {
    store: Mutex<'static, Store>,
    public_key: Option<[u8; 32]>,
}

impl Updates {
    pub fn new(store: Mutex<'static, Store>, public_key: Option<[u8; 32]>) -> Self {
        Self { store, public_key }
    }

    pub fn store(&self) -> Guard<'_, Store> {
        self.store.lock()
    }

    /// Refuses an image that this board must not or cannot run.
    pub fn judge(&self, bytes: &[u8]) -> Result<(), String> {
        match cilica_verify::verify(bytes) {
            Err(error) if error.is_for_another_release() => return Err(OTHER_KERNEL.into()),
            result => result.map_err(|error| error.to_string())?,
        }
        if let Some(key) = &self.public_key {
            cilica_verify::verify_signature(bytes, key).map_err(|error| error.to_string())?;
        }
        let image = Image::parse(bytes).map_err(|error| error.to_string())?;
        match image.find_section(SectionKind::PRECOMPILED, image.main()).map(cilica_aot::Section::parse) {
            Some(code) if code.is_none_or(|code| code.fingerprint != cilica_aot::FINGERPRINT) => {
                Err(OTHER_KERNEL.into())
            }
            _ => Ok(()),
        }
    }

    /// Refuses an image of this length if no slot holds it, and gives the length that one does.
    pub fn require_room(&self, length: usize) -> Result<usize, String> {
        match self.store().capacity() {
            0 => Err("this board has no slots for updates: it needs a card that `cilica flash` wrote".into()),
            capacity if length > capacity => {
                Err(format!("the image is larger than the card's slots of {capacity} bytes: flash the card again"))
            }
            capacity => Ok(capacity),
        }
    }

    /// The image goes on trial when a program is next started.
    pub fn install(&self, bytes: &[u8], line: Option<&[u8]>) -> Result<(), Failure> {
        self.require_room(bytes.len()).map_err(Failure::Card)?;
        self.judge(bytes).map_err(Failure::Image)?;
        let result = self.store().install(bytes, line);
        result.map_err(|Errno(number)| Failure::Card(format!("the card did not store the update (error {number})")))
    }

    pub fn is_on_trial(&self) -> bool {
        self.store().find(Status::OnTrial).is_some()
    }

    /// Ends the trial, if one is going on, and keeps the update.
    pub fn confirm(&self) -> Result<(), Errno> {
        let mut store = self.store();
        if let Some(slot) = store.find(Status::OnTrial) {
            store.set_status(slot, Status::Confirmed)?;
            watchdog::guard_trial(false);
            console::note(format_args!("[the update is confirmed]"));
        }
        Ok(())
    }

    /// Ends the trial, if one is going on, and tells whether one was.
    pub fn roll_back(&self) -> bool {
        let mut store = self.store();
        watchdog::guard_trial(false);
        store.find(Status::OnTrial).map(|slot| store.discard(slot)).is_some()
    }
}
