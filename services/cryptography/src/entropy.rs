//! Where secrets come from.

use cilica_system::{Errno, Result};
use rsa::rand_core::{TryCryptoRng, TryRng, utils};

/// A cryptographic generator that was seeded with real entropy.
pub trait Entropy: Sync {
    /// Gives false, if the machine turns out to have no such seed.
    fn fill(&self, buffer: &mut [u8]) -> bool;
}

/// The host's generator, in the form that RustCrypto takes.
#[derive(Clone, Copy)]
pub struct Random<'a>(pub &'a dyn Entropy);

impl Random<'_> {
    pub fn fill(self, buffer: &mut [u8]) -> Result<()> {
        if self.0.fill(buffer) { Ok(()) } else { Err(Errno::NO_KEY) }
    }
}

impl TryRng for Random<'_> {
    type Error = core::fmt::Error;

    fn try_next_u32(&mut self) -> core::result::Result<u32, Self::Error> {
        utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> core::result::Result<u64, Self::Error> {
        utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, buffer: &mut [u8]) -> core::result::Result<(), Self::Error> {
        self.fill(buffer).or(Err(core::fmt::Error))
    }
}

impl TryCryptoRng for Random<'_> {}
