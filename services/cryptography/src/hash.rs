//! Hashes and their HMACs.

use crate::output::put;
use alloc::boxed::Box;
use cilica_system::{Errno, Result};
use hmac::digest::{FixedOutput, KeyInit, Update};

/// Evaluates `$body` with the types of an algorithm's hash and HMAC. The overlay numbers the algorithms alike.
macro_rules! with_hash {
    ($algorithm:expr, $hash:ident, $mac:ident => $body:expr) => {
        with_hash!(@each $algorithm, $hash, $mac, $body;
            0 Hmac md5::Md5, 1 Hmac sha1::Sha1, 2 Hmac sha2::Sha256, 3 Hmac sha2::Sha384, 4 Hmac sha2::Sha512,
            5 SimpleHmac sha3::Sha3_256, 6 SimpleHmac sha3::Sha3_384, 7 SimpleHmac sha3::Sha3_512)
    };
    (@each $algorithm:expr, $hash:ident, $mac:ident, $body:expr; $($number:literal $kind:ident $type:ty),*) => {
        match $algorithm {
            $($number => {
                type $hash = $type;
                type $mac = hmac::$kind<$hash>;
                $body
            })*
            _ => return Err(Errno::NOT_SUPPORTED),
        }
    };
}
pub(crate) use with_hash;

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
        put(&self.clone().finalize_fixed(), result)
    }

    fn duplicate(&self) -> Box<dyn State> {
        Box::new(self.clone())
    }
}

pub struct Hash {
    initial: Box<dyn State>,
    state: Box<dyn State>,
}

impl Hash {
    pub fn new(algorithm: i32, key: Option<&[u8]>) -> Result<Self> {
        let state: Box<dyn State> = match key {
            Some(key) => with_hash!(algorithm, _H, Mac => Box::new(Mac::new_from_slice(key).or(Err(Errno::INVALID))?)),
            None => with_hash!(algorithm, H, _Mac => Box::new(H::default())),
        };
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
