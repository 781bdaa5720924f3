//! The algorithms that rustls and webpki ask for, each from its RustCrypto crate.

mod exchange;
mod hashes;
pub mod keys;
mod random;
mod records;
pub mod signatures;
mod suites;

use cilica_cryptography::Entropy;
use exchange::{Curve, Group};
use random::Random;
use rustls::crypto::{CryptoProvider, SecureRandom, SupportedKxGroup};

/// How many of the groups a connection has. P-384, the last, takes three times as long as the others.
#[derive(Clone, Copy)]
pub enum Groups {
    Quick = 2,
    All = 3,
}

/// Where a host's connections get their random numbers. rustls needs it to be `'static`.
pub struct Randomness {
    random: Random,
    /// A client offers a key in the first, which every server of TLS 1.3 has.
    groups: [Group; 3],
}

impl Randomness {
    pub const fn new(entropy: &'static dyn Entropy) -> Self {
        let random = Random(entropy);
        Self { random, groups: [Group(Curve::P256, random), Group(Curve::X25519, random), Group(Curve::P384, random)] }
    }

    pub(crate) fn random(&self) -> Random {
        self.random
    }

    pub(crate) fn is_available(&self) -> bool {
        self.random.fill(&mut [0]).is_ok()
    }

    pub(crate) fn provider(&'static self, suites: &[u16], groups: Groups) -> CryptoProvider {
        let find = |number: &u16| suites::ALL.iter().find(|it| u16::from(it.suite()) == *number).copied();
        CryptoProvider {
            cipher_suites: suites.iter().filter_map(find).collect(),
            kx_groups: self.groups[..groups as usize].iter().map(|group| group as &dyn SupportedKxGroup).collect(),
            signature_verification_algorithms: signatures::ALGORITHMS,
            secure_random: &self.random,
            key_provider: &keys::NoKeyProvider,
        }
    }
}
