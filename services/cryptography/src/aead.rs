//! The ciphers that authenticate: AES-GCM and ChaCha20-Poly1305. They work in place.

use crate::aes_key::AesKey;
use crate::output::put;
use aes_gcm::aead::consts::{U12, U13, U14, U15, U16};
use aes_gcm::{AeadInOut, AesGcm, KeyInit};
use chacha20poly1305::ChaCha20Poly1305;
use cilica_system::{Errno, Result};

pub enum AeadKey {
    Gcm(AesKey),
    ChaCha(ChaCha20Poly1305),
}

impl AeadKey {
    pub fn new(is_aes: bool, key: &[u8]) -> Result<Self> {
        match is_aes {
            true => AesKey::new(key).map(Self::Gcm),
            false => ChaCha20Poly1305::new_from_slice(key).map(Self::ChaCha).or(Err(Errno::INVALID)),
        }
    }

    /// A short tag is the start of the full one.
    pub fn seal(&self, nonce: &[u8], associated: &[u8], bytes: &mut [u8], tag: &mut [u8]) -> Result<usize> {
        let nonce = nonce.try_into().or(Err(Errno::INVALID))?;
        let full = match self {
            Self::Gcm(key) => AesGcm::<_, U12>::from(key).encrypt_inout_detached(nonce, associated, bytes.into()),
            Self::ChaCha(key) => key.encrypt_inout_detached(nonce, associated, bytes.into()),
        };
        put(full.or(Err(Errno::INVALID))?.get(..tag.len()).ok_or(Errno::INVALID)?, tag)
    }

    /// Gives whether the tag was right. If not, nothing was decrypted.
    pub fn open(&self, nonce: &[u8], associated: &[u8], bytes: &mut [u8], tag: &[u8]) -> Result<bool> {
        macro_rules! open {
            ($key:expr) => {{
                let (Ok(nonce), Ok(tag)) = (nonce.try_into(), tag.try_into()) else { return Err(Errno::INVALID) };
                Ok($key.decrypt_inout_detached(nonce, associated, bytes.into(), tag).is_ok())
            }};
        }
        match (self, tag.len()) {
            (Self::Gcm(key), 12) => open!(AesGcm::<_, U12, U12>::from(key)),
            (Self::Gcm(key), 13) => open!(AesGcm::<_, U12, U13>::from(key)),
            (Self::Gcm(key), 14) => open!(AesGcm::<_, U12, U14>::from(key)),
            (Self::Gcm(key), 15) => open!(AesGcm::<_, U12, U15>::from(key)),
            (Self::Gcm(key), _) => open!(AesGcm::<_, U12, U16>::from(key)),
            (Self::ChaCha(key), _) => open!(key),
        }
    }
}
