//! PBKDF2.

use crate::hash::with_hash;
use cilica_system::{Errno, Result};
use hmac::digest::OutputSizeUser;

/// The most hashed blocks that one derivation may take. A stranger's key file chooses the count, and a program cannot
/// be stopped inside the call.
const MAX_WORK: u64 = 1 << 24;

pub fn derive_key(algorithm: i32, password: &[u8], salt: &[u8], iterations: u32, key: &mut [u8]) -> Result<()> {
    with_hash!(algorithm, H, Mac => {
        let size = H::output_size();
        // The salt is hashed again for each block of the key.
        let work = (u64::from(iterations) + (salt.len() / size) as u64).saturating_mul(key.len().div_ceil(size) as u64);
        if work > MAX_WORK {
            return Err(Errno::FILE_TOO_LARGE);
        }
        pbkdf2::pbkdf2::<Mac>(password, salt, iterations, key).or(Err(Errno::INVALID))
    })
}
