//! RSA keys of 1,024 to 8,192 bits.
//!
//! A key crosses to the overlay as big-endian numbers of one width: n and e, and for a private key d, p, q, dP, dQ and
//! qInv.

use crate::entropy::Random;
use crate::hash::with_hash;
use crate::output::put;
use alloc::{boxed::Box, vec};
use cilica_system::{Errno, Result};
use core::num::NonZeroU32;
use crypto_primes::hazmat::SmallFactorsSieve;
use crypto_primes::{Flavor, is_prime};
use rsa::traits::{PrivateKeyParts, PublicKeyParts};
use rsa::{BoxedUint, Oaep, Pkcs1v15Encrypt, Pkcs1v15Sign, PrivateKey, Pss, PublicKey};
use zeroize::Zeroizing;

const EXPONENT: u64 = 65537;
/// How many candidates one call tests, so that a program can be stopped while it makes a key.
const CANDIDATES: usize = 4;

pub enum RsaKey {
    Public(PublicKey),
    Private(Box<PrivateKey>),
}

/// Looks for one factor of a new key, and gives whether it found one.
pub fn find_prime(random: Random, key_bits: usize, prime: &mut [u8]) -> Result<bool> {
    let is_legal = (PublicKey::MIN_SIZE..=PublicKey::MAX_SIZE).contains(&key_bits) && key_bits.is_multiple_of(8);
    if !is_legal || prime.len() != key_bits.div_ceil(16) {
        return Err(Errno::INVALID);
    }
    random.fill(prime)?;
    // With the top two bits of each factor set, their product has the full size.
    prime[0] = (prime[0] | 0xC0) >> (prime.len() * 8 - key_bits / 2);
    let bits = NonZeroU32::new(key_bits as u32 / 2).ok_or(Errno::INVALID)?;
    let sieve = SmallFactorsSieve::new(number(prime), bits, false).or(Err(Errno::INVALID))?;
    let found = sieve.take(CANDIDATES).map(Zeroizing::new).find(|candidate| is_prime(Flavor::Any, &**candidate));
    Ok(found.inspect(|found| write_number(found, prime)).is_some())
}

impl RsaKey {
    /// Now and then two primes do not suit the exponent, which is [`Errno::BAD_MESSAGE`].
    pub fn from_primes(p: &[u8], q: &[u8]) -> Result<Self> {
        if p.len().max(q.len()) > PublicKey::MAX_SIZE / 16 {
            return Err(Errno::INVALID);
        }
        PrivateKey::from_p_q(number(p), number(q), EXPONENT.into()).map(Box::new).map(Self::Private).map_err(errno)
    }

    pub fn import(width: usize, numbers: &[u8]) -> Result<Self> {
        if !(1..=PublicKey::MAX_SIZE / 8).contains(&width) || ![2 * width, 8 * width].contains(&numbers.len()) {
            return Err(Errno::INVALID);
        }
        let part = |index: usize| &numbers[index * width..][..width];
        // An exponent as wide as the modulus would make each public operation as slow as a private one.
        let exponent = &part(1)[part(1).iter().position(|&byte| byte != 0).ok_or(Errno::BAD_MESSAGE)?..];
        let public = PublicKey::new(number(part(0)), number(exponent)).map_err(errno)?;
        if public.size() != width {
            return Err(Errno::INVALID);
        }
        if numbers.len() == 2 * width {
            return Ok(Self::Public(public));
        }
        let primes = vec![number(part(3)), number(part(4))];
        let private = PrivateKey::from_components(number(part(0)), number(exponent), number(part(2)), primes);
        let key = Self::Private(Box::new(private.map_err(errno)?));
        let mut derived = Zeroizing::new(vec![0; numbers.len()]);
        key.export(&mut derived)?;
        if *derived == numbers { Ok(key) } else { Err(Errno::BAD_MESSAGE) }
    }

    /// The private numbers are written if there is room for them.
    pub fn export(&self, numbers: &mut [u8]) -> Result<()> {
        let mut places = numbers.chunks_exact_mut(self.public().size());
        [self.public().n().as_ref(), self.public().e()]
            .into_iter()
            .zip(&mut places)
            .for_each(|(a, b)| write_number(a, b));
        if places.len() > 0 {
            let key = self.private()?;
            let ([p, q], Some(dp), Some(dq), Some(inverse)) = (key.primes(), key.dp(), key.dq(), key.qinv()) else {
                return Err(Errno::INVALID);
            };
            let inverse = Zeroizing::new(inverse.retrieve());
            [key.d(), p, q, dp, dq, &inverse].into_iter().zip(places).for_each(|(a, b)| write_number(a, b));
        }
        Ok(())
    }

    pub fn sign(
        &self,
        mut random: Random,
        is_pss: bool,
        algorithm: i32,
        hash: &[u8],
        signature: &mut [u8],
    ) -> Result<usize> {
        let key = self.private()?;
        let signed = match is_pss {
            true => with_hash!(algorithm, H, _Mac => key.sign_with_rng(&mut random, Pss::<H>::new(), hash)),
            false => key.sign_with_rng(&mut random, pkcs1(algorithm)?, hash),
        };
        put(&signed.map_err(errno)?, signature)
    }

    pub fn verify(&self, is_pss: bool, algorithm: i32, hash: &[u8], signature: &[u8]) -> Result<bool> {
        let key = self.public();
        if signature.len() != key.size() {
            return Ok(false);
        }
        let verdict = match is_pss {
            true => with_hash!(algorithm, H, _Mac => key.verify(Pss::<H>::new(), hash, signature)),
            false => key.verify(pkcs1(algorithm)?, hash, signature),
        };
        Ok(verdict.is_ok())
    }

    /// A negative `oaep_hash` asks for the padding of PKCS #1 v1.5.
    pub fn encrypt(&self, mut random: Random, oaep_hash: i32, message: &[u8], result: &mut [u8]) -> Result<usize> {
        let key = self.public();
        let encrypted = match oaep_hash {
            ..0 => key.encrypt(&mut random, Pkcs1v15Encrypt, message),
            _ => with_hash!(oaep_hash, H, _Mac => key.encrypt(&mut random, Oaep::<H>::new(), message)),
        };
        put(&encrypted.map_err(errno)?, result)
    }

    pub fn decrypt(&self, mut random: Random, oaep_hash: i32, message: &[u8], result: &mut [u8]) -> Result<usize> {
        let key = self.private()?;
        let decrypted = match oaep_hash {
            ..0 => key.decrypt_blinded(&mut random, Pkcs1v15Encrypt, message),
            _ => with_hash!(oaep_hash, H, _Mac => key.decrypt_blinded(&mut random, Oaep::<H>::new(), message)),
        };
        put(&Zeroizing::new(decrypted.map_err(errno)?), result)
    }

    fn public(&self) -> &PublicKey {
        match self {
            Self::Public(key) => key,
            Self::Private(key) => key.as_public_key(),
        }
    }

    fn private(&self) -> Result<&PrivateKey> {
        match self {
            Self::Public(_) => Err(Errno::NOT_PERMITTED),
            Self::Private(key) => Ok(key),
        }
    }
}

fn pkcs1(algorithm: i32) -> Result<Pkcs1v15Sign> {
    Ok(with_hash!(algorithm, H, _Mac => Pkcs1v15Sign::new::<H>()))
}

/// The time depends on the number of bytes alone.
fn number(bytes: &[u8]) -> BoxedUint {
    BoxedUint::from_be_slice_truncated(bytes, bytes.len().max(1) as u32 * 8)
}

fn write_number(number: &BoxedUint, place: &mut [u8]) {
    let bytes = Zeroizing::new(number.to_le_bytes());
    place.fill(0);
    place.iter_mut().rev().zip(bytes.iter()).for_each(|(place, byte)| *place = *byte);
}

fn errno(error: rsa::Error) -> Errno {
    match error {
        rsa::Error::Rng => Errno::NO_KEY,
        rsa::Error::MessageTooLong => Errno::FILE_TOO_LARGE,
        _ => Errno::BAD_MESSAGE,
    }
}
