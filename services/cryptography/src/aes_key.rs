//! AES with a key of any size as one type, so that the code of each mode exists once and not three times.

use aes::cipher::consts::{U4, U16};
use aes::cipher::{
    BlockCipherDecBackend, BlockCipherDecClosure, BlockCipherDecrypt, BlockCipherEncBackend, BlockCipherEncClosure,
    BlockCipherEncrypt, BlockSizeUser, InOut, KeyInit, ParBlocks, ParBlocksSizeUser,
};
use aes::{Aes128, Aes192, Aes256, Block};
use alloc::boxed::Box;
use cilica_system::{Errno, Result};
use core::slice;

trait Rounds: Send + Sync {
    fn encrypt(&self, blocks: &mut [Block]);
    fn decrypt(&self, blocks: &mut [Block]);
}

impl<T: BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt + Send + Sync> Rounds for T {
    fn encrypt(&self, blocks: &mut [Block]) {
        self.encrypt_blocks(blocks);
    }

    fn decrypt(&self, blocks: &mut [Block]) {
        self.decrypt_blocks(blocks);
    }
}

pub struct AesKey(Box<dyn Rounds>);

impl AesKey {
    pub fn new(key: &[u8]) -> Result<Self> {
        fn expand<T: Rounds + KeyInit + 'static>(key: &[u8]) -> Result<AesKey> {
            Ok(AesKey(Box::new(T::new_from_slice(key).or(Err(Errno::INVALID))?)))
        }
        match key.len() {
            16 => expand::<Aes128>(key),
            24 => expand::<Aes192>(key),
            _ => expand::<Aes256>(key),
        }
    }
}

impl BlockSizeUser for AesKey {
    type BlockSize = U16;
}

/// The portable code takes as long for four blocks as for one.
impl ParBlocksSizeUser for AesKey {
    type ParBlocksSize = U4;
}

macro_rules! direction {
    ($cipher:ident::$with:ident($closure:ident), $backend:ident::{$one:ident, $many:ident} => $rounds:ident) => {
        impl $cipher for AesKey {
            fn $with(&self, work: impl $closure<BlockSize = U16>) {
                work.call(self);
            }
        }

        impl $backend for AesKey {
            fn $one(&self, block: InOut<'_, '_, Block>) {
                self.0.$rounds(slice::from_mut(block.into_out_with_copied_in()));
            }

            fn $many(&self, blocks: InOut<'_, '_, ParBlocks<Self>>) {
                self.0.$rounds(blocks.into_out_with_copied_in());
            }
        }
    };
}

direction!(BlockCipherEncrypt::encrypt_with_backend(BlockCipherEncClosure),
    BlockCipherEncBackend::{encrypt_block, encrypt_par_blocks} => encrypt);
direction!(BlockCipherDecrypt::decrypt_with_backend(BlockCipherDecClosure),
    BlockCipherDecBackend::{decrypt_block, decrypt_par_blocks} => decrypt);
