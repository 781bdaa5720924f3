//! The host's generator, in the forms that rustls and RustCrypto take.

use cilica_cryptography::Entropy;
use core::fmt;
use rsa::rand_core::{TryCryptoRng, TryRng, utils};
use rustls::crypto::{GetRandomFailed, SecureRandom};

#[derive(Clone, Copy)]
pub struct Random(pub &'static dyn Entropy);

impl fmt::Debug for Random {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Random")
    }
}

impl SecureRandom for Random {
    fn fill(&self, buffer: &mut [u8]) -> Result<(), GetRandomFailed> {
        if self.0.fill(buffer) { Ok(()) } else { Err(GetRandomFailed) }
    }
}

impl TryRng for Random {
    type Error = fmt::Error;

    fn try_next_u32(&mut self) -> Result<u32, Self::Error> {
        utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Self::Error> {
        utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, buffer: &mut [u8]) -> Result<(), Self::Error> {
        self.fill(buffer).or(Err(fmt::Error))
    }
}

impl TryCryptoRng for Random {}
