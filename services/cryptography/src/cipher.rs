//! Block ciphers in the modes that do not authenticate. The class library does the padding.

use crate::aes_key::AesKey;
use aes::cipher::array::{Array, ArraySize};
use aes::cipher::{
    Block, BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, InnerIvInit, IvState, KeyInit,
};
use alloc::boxed::Box;
use cilica_system::{Errno, Result};
use des::TdesEde3;
use zeroize::Zeroizing;

#[derive(Clone, Copy)]
enum Mode {
    Ecb,
    Cbc,
    Cfb8,
    /// With a whole block of feedback.
    Cfb,
}

pub trait Cipher: Send {
    fn restart(&mut self, iv: &[u8]) -> Result<()>;
    /// Works in place, on whole blocks.
    fn transform(&mut self, bytes: &mut [u8]) -> Result<()>;
}

/// The overlay numbers the algorithms alike: AES in each mode, and then Triple DES, which many PKCS #12 files need.
pub fn start(algorithm: usize, is_encrypting: bool, key: &[u8], iv: &[u8]) -> Result<Box<dyn Cipher>> {
    let mode = [Mode::Ecb, Mode::Cbc, Mode::Cfb8, Mode::Cfb][algorithm % 4];
    let mut cipher: Box<dyn Cipher> = match algorithm / 4 {
        0 => Box::new(Chain { key: AesKey::new(key)?, mode, is_encrypting, iv: Zeroizing::default() }),
        1 => {
            let key = TdesEde3::new_from_slice(key).or(Err(Errno::INVALID))?;
            Box::new(Chain { key, mode, is_encrypting, iv: Zeroizing::default() })
        }
        _ => return Err(Errno::NOT_SUPPORTED),
    };
    cipher.restart(iv)?;
    Ok(cipher)
}

struct Chain<K: BlockCipherEncrypt> {
    key: K,
    mode: Mode,
    is_encrypting: bool,
    iv: Zeroizing<Block<K>>,
}

impl<K: BlockCipherEncrypt + BlockCipherDecrypt + Send> Cipher for Chain<K> {
    fn restart(&mut self, iv: &[u8]) -> Result<()> {
        if !matches!(self.mode, Mode::Ecb) {
            *self.iv = iv.try_into().or(Err(Errno::INVALID))?;
        }
        Ok(())
    }

    fn transform(&mut self, bytes: &mut [u8]) -> Result<()> {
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
            (Mode::Cfb, true) => chain!(cfb_mode::Encryptor<_>, encrypt_blocks),
            (Mode::Cfb, false) => chain!(cfb_mode::Decryptor<_>, decrypt_blocks),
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
