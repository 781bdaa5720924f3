//! Hashes and their HMACs.

use alloc::boxed::Box;
use cilica_system::{Errno, Result};
use hmac::digest::{FixedOutput, KeyInit, Update};
use hmac::{Hmac, SimpleHmac};

trait State: Send {
    fn update(&mut self, bytes: &[u8]);
    fn read(&self, result: &mut [u8]) -> Result<usize>;
    fn duplicate(&self) -> Box<dyn State>;
}

impl<T: FixedOutput + Clone + Send + 'static> State for T {
    fn update(&mut self, bytes: &[u8]) {
        Update::update(self, bytes);
    }

    fn read(&self, result: &mut [u8]) -> Result<usize> {
        let value = self.clone().finalize_fixed();
        result.get_mut(..value.len()).ok_or(Errno::INVALID)?.copy_from_slice(&value);
        Ok(value.len())
    }

    fn duplicate(&self) -> Box<dyn State> {
        Box::new(self.clone())
    }
}

pub struct Hash {
    initial: Box<dyn State>,
    state: Box<dyn State>,
}

fn start<H: State + Default + 'static, M: State + KeyInit + 'static>(key: Option<&[u8]>) -> Result<Box<dyn State>> {
    Ok(match key {
        Some(key) => Box::new(M::new_from_slice(key).or(Err(Errno::INVALID))?),
        None => Box::new(H::default()),
    })
}

impl Hash {
    /// The overlay numbers the algorithms alike.
    pub fn new(algorithm: i32, key: Option<&[u8]>) -> Result<Self> {
        let state = match algorithm {
            0 => start::<md5::Md5, Hmac<md5::Md5>>(key),
            1 => start::<sha1::Sha1, Hmac<sha1::Sha1>>(key),
            2 => start::<sha2::Sha256, Hmac<sha2::Sha256>>(key),
            3 => start::<sha2::Sha384, Hmac<sha2::Sha384>>(key),
            4 => start::<sha2::Sha512, Hmac<sha2::Sha512>>(key),
            5 => start::<sha3::Sha3_256, SimpleHmac<sha3::Sha3_256>>(key),
            6 => start::<sha3::Sha3_384, SimpleHmac<sha3::Sha3_384>>(key),
            7 => start::<sha3::Sha3_512, SimpleHmac<sha3::Sha3_512>>(key),
            _ => Err(Errno::NOT_SUPPORTED),
        }?;
        Ok(Self { initial: state.duplicate(), state })
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.state.update(bytes);
    }

    /// The hash of the bytes so far. Gives its length.
    pub fn read(&self, result: &mut [u8]) -> Result<usize> {
        self.state.read(result)
    }

    pub fn reset(&mut self) {
        self.state = self.initial.duplicate();
    }
}

impl Clone for Hash {
    fn clone(&self) -> Self {
        Self { initial: self.initial.duplicate(), state: self.state.duplicate() }
    }
}
