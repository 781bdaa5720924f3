//! Keys on NIST's prime curves, for ECDSA and ECDH. Points are uncompressed, as in SEC 1.

use crate::entropy::Random;
use crate::output::put;
use alloc::sync::Arc;
use cilica_system::{Errno, Result};
use p256::ecdsa::signature::hazmat::{PrehashSigner, PrehashVerifier, RandomizedPrehashSigner};
use p256::elliptic_curve::Generate;
use zeroize::Zeroizing;

pub trait CurveKey: Send + Sync {
    fn export_point(&self, point: &mut [u8]) -> Result<usize>;
    fn export_secret(&self, secret: &mut [u8]) -> Result<usize>;
    /// The signature is r and s, each as wide as the field.
    fn sign(&self, random: Random, hash: &[u8], signature: &mut [u8]) -> Result<usize>;
    fn verify(&self, hash: &[u8], signature: &[u8]) -> bool;
    fn agree(&self, peer_point: &[u8], secret: &mut [u8]) -> Result<usize>;
}

/// The crates' traits take a screenful of bounds to be generic over.
macro_rules! curves {
    ($($bits:literal => $name:ident in $curve:ident,)*) => {
        pub fn generate(mut random: Random, bits: u32) -> Result<Arc<dyn CurveKey>> {
            match bits {
                $($bits => {
                    let secret = $curve::ecdsa::SigningKey::try_generate_from_rng(&mut random).or(Err(Errno::NO_KEY))?;
                    Ok(Arc::new($name { public: *secret.verifying_key(), secret: Some(secret) }))
                })*
                _ => Err(Errno::NOT_SUPPORTED),
            }
        }

        /// Either part may be empty. If neither is, they must belong together.
        pub fn import(bits: u32, point: &[u8], secret: &[u8]) -> Result<Arc<dyn CurveKey>> {
            match bits {
                $($bits => {
                    let public = unless_empty(point, $curve::ecdsa::VerifyingKey::from_sec1_bytes)?;
                    let secret = unless_empty(secret, $curve::ecdsa::SigningKey::from_slice)?;
                    match (public, secret.as_ref().map(|secret| *secret.verifying_key())) {
                        (Some(given), Some(derived)) if given != derived => Err(Errno::BAD_MESSAGE),
                        (Some(public), _) | (_, Some(public)) => Ok(Arc::new($name { public, secret })),
                        (None, None) => Err(Errno::INVALID),
                    }
                })*
                _ => Err(Errno::NOT_SUPPORTED),
            }
        }

        $(struct $name {
            public: $curve::ecdsa::VerifyingKey,
            secret: Option<$curve::ecdsa::SigningKey>,
        }

        impl CurveKey for $name {
            fn export_point(&self, point: &mut [u8]) -> Result<usize> {
                put(self.public.to_sec1_point(false).as_bytes(), point)
            }

            fn export_secret(&self, secret: &mut [u8]) -> Result<usize> {
                put(&Zeroizing::new(self.secret.as_ref().ok_or(Errno::NOT_PERMITTED)?.to_bytes()), secret)
            }

            fn sign(&self, mut random: Random, hash: &[u8], signature: &mut [u8]) -> Result<usize> {
                let key = self.secret.as_ref().ok_or(Errno::NOT_PERMITTED)?;
                let hash = significant_part(hash, size_of::<$curve::FieldBytes>());
                // The nonce is RFC 6979's, which is safe with or without the added entropy.
                let signed = key.sign_prehash_with_rng(&mut random, hash).or_else(|_| key.sign_prehash(hash));
                let signed: $curve::ecdsa::Signature = signed.or(Err(Errno::INVALID))?;
                put(&signed.to_bytes(), signature)
            }

            fn verify(&self, hash: &[u8], signature: &[u8]) -> bool {
                let hash = significant_part(hash, size_of::<$curve::FieldBytes>());
                let signature = $curve::ecdsa::Signature::from_slice(signature);
                signature.is_ok_and(|signature| self.public.verify_prehash(hash, &signature).is_ok())
            }

            fn agree(&self, peer_point: &[u8], secret: &mut [u8]) -> Result<usize> {
                let key = self.secret.as_ref().ok_or(Errno::NOT_PERMITTED)?;
                let peer = $curve::PublicKey::from_sec1_bytes(peer_point).or(Err(Errno::BAD_MESSAGE))?;
                put($curve::ecdh::diffie_hellman(key.as_nonzero_scalar(), peer.as_affine()).raw_secret_bytes(), secret)
            }
        })*
    };
}

curves! {
    256 => P256Key in p256,
    384 => P384Key in p384,
    521 => P521Key in p521,
}

/// What ECDSA reads of a hash. The crates panic at an empty one, and at one of 512 MiB.
fn significant_part(hash: &[u8], width: usize) -> &[u8] {
    if hash.is_empty() { &[0] } else { &hash[..hash.len().min(width)] }
}

fn unless_empty<T, E>(bytes: &[u8], parse: fn(&[u8]) -> core::result::Result<T, E>) -> Result<Option<T>> {
    (!bytes.is_empty()).then(|| parse(bytes)).transpose().or(Err(Errno::BAD_MESSAGE))
}
