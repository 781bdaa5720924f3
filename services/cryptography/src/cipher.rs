//! AES in the modes that do not authenticate. The class library does the padding.

use crate::aes_key::AesKey;
use aes::Block;
use aes::cipher::array::{Array, ArraySize};
use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, InnerIvInit, IvState};
use cilica_system::{Errno, Result};
use zeroize::Zeroizing;

#[derive(Clone, Copy)]
enum Mode {
    Ecb,
    Cbc,
    Cfb8,
    Cfb128,
}

pub struct Cipher {
    key: AesKey,
    mode: Mode,
    is_encrypting: bool,
    iv: Zeroizing<Block>,
}

impl Cipher {
    /// The overlay numbers the modes alike.
    pub fn new(mode: usize, is_encrypting: bool, key: &[u8], iv: &[u8]) -> Result<Self> {
        let mode = *[Mode::Ecb, Mode::Cbc, Mode::Cfb8, Mode::Cfb128].get(mode).ok_or(Errno::NOT_SUPPORTED)?;
        let mut cipher = Self { key: AesKey::new(key)?, mode, is_encrypting, iv: Zeroizing::default() };
        cipher.restart(iv)?;
        Ok(cipher)
    }

    pub fn restart(&mut self, iv: &[u8]) -> Result<()> {
        if !matches!(self.mode, Mode::Ecb) {
            *self.iv = iv.try_into().or(Err(Errno::INVALID))?;
        }
        Ok(())
    }

    /// Works in place, on whole blocks.
    pub fn transform(&mut self, bytes: &mut [u8]) -> Result<()> {
        macro_rules! chain {
            ($mode:ty, $work:ident) => {{
                let mut mode = <$mode>::inner_iv_init(&self.key, &self.iv);
                mode.$work(blocks(bytes)?);
                *self.iv = mode.iv_state();
            }};
        }
        match (self.mode, self.is_encrypting) {
            (Mode::Ecb, true) => self.key.encrypt_blocks(blocks(bytes)?),
            (Mode::Ecb, false) => self.key.decrypt_blocks(blocks(bytes)?),
            (Mode::Cbc, true) => chain!(cbc::Encryptor<_>, encrypt_blocks),
            (Mode::Cbc, false) => chain!(cbc::Decryptor<_>, decrypt_blocks),
            (Mode::Cfb8, true) => chain!(cfb8::Encryptor<_>, encrypt_blocks),
            (Mode::Cfb8, false) => chain!(cfb8::Decryptor<_>, decrypt_blocks),
            (Mode::Cfb128, true) => chain!(cfb_mode::Encryptor<_>, encrypt_blocks),
            (Mode::Cfb128, false) => chain!(cfb_mode::Decryptor<_>, decrypt_blocks),
        }
        Ok(())
    }
}

fn blocks<N: ArraySize>(bytes: &mut [u8]) -> Result<&mut [Array<u8, N>]> {
    match Array::slice_as_chunks_mut(bytes) {
        (blocks, []) => Ok(blocks),
        _ => Err(Errno::INVALID),
    }
}
