//! `System.Security.Cryptography` for a Cilica runtime, from RustCrypto.
//!
//! The host functions are declared in `pack/overlay/Services/CryptographyService.cs`.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod hash;

use cilica_system::{Errno, Handles, Result, System, host_functions};
use hash::Hash;
use runtime_core::{Error, Runtime};

/// A cryptographic generator that was seeded with real entropy.
pub trait Entropy: Sync {
    /// Gives false, if the machine turns out to have no such seed.
    fn fill(&self, buffer: &mut [u8]) -> bool;
}

/// One program's hashes and random numbers.
pub struct Cryptography<'a> {
    system: &'a System<'a>,
    entropy: &'a dyn Entropy,
    hashes: Handles<'a, Hash>,
}

impl<'a> Cryptography<'a> {
    pub fn new(system: &'a System<'a>, entropy: &'a dyn Entropy) -> Self {
        Self { system, entropy, hashes: Handles::new(system) }
    }

    pub fn add_to<'r>(&'r self, runtime: &mut Runtime<'r>) -> core::result::Result<(), Error> {
        let hashes = &self.hashes;
        host_functions! { runtime, "cilica.cryptography", self.system;
            random(buffer: &mut [u8]) => self.random(buffer);
            start_hash(algorithm: i32, is_keyed: bool, key: &[u8]) =>
                Hash::new(algorithm, is_keyed.then_some(key)).and_then(|hash| hashes.insert(hash));
            clone_hash(hash: i64) => hashes.with(hash, |hash| Ok(hash.clone())).and_then(|copy| hashes.insert(copy));
            update_hash(hash: i64, bytes: &[u8]) => hashes.with(hash, |hash| { hash.update(bytes); Ok(()) });
            read_hash(hash: i64, result: &mut [u8]) => hashes.with(hash, |hash| hash.read(result));
            reset_hash(hash: i64) => hashes.with(hash, |hash| { hash.reset(); Ok(()) });
            drop_hash(hash: i64) => hashes.remove(hash);
        }
    }

    fn random(&self, buffer: &mut [u8]) -> Result<()> {
        if self.entropy.fill(buffer) { Ok(()) } else { Err(Errno::NO_KEY) }
    }
}
