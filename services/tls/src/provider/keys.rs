//! The private keys that sign handshakes. Each crate wipes its own when it is dropped.

use super::random::Random;
use super::signatures::RSA_BITS;
use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::fmt;
use p256::ecdsa::signature::Signer as _;
use rsa::pkcs8::DecodePrivateKey;
use rsa::traits::PublicKeyParts;
use rustls::SignatureScheme::{self, *};
use rustls::crypto::KeyProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::{Signer, SigningKey};
use rustls::{Error, SignatureAlgorithm};
use sha2::{Sha256, Sha384, Sha512};

enum Secret {
    P256(p256::ecdsa::SigningKey),
    P384(p384::ecdsa::SigningKey),
    P521(p521::ecdsa::SigningKey),
    Rsa(rsa::PrivateKey, Random),
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret")
    }
}

#[derive(Debug)]
struct Key(Arc<Secret>);

#[derive(Debug)]
struct Scheme(Arc<Secret>, SignatureScheme);

pub fn load(pkcs8: &[u8], random: Random) -> Option<Arc<dyn SigningKey>> {
    let rsa = || rsa::PrivateKey::from_pkcs8_der(pkcs8).ok().filter(|key| RSA_BITS.contains(&(key.size() * 8)));
    let secret = (p256::ecdsa::SigningKey::from_pkcs8_der(pkcs8).ok().map(Secret::P256))
        .or_else(|| p384::ecdsa::SigningKey::from_pkcs8_der(pkcs8).ok().map(Secret::P384))
        .or_else(|| p521::ecdsa::SigningKey::from_pkcs8_der(pkcs8).ok().map(Secret::P521))
        .or_else(|| rsa().map(|key| Secret::Rsa(key, random)))?;
    Some(Arc::new(Key(secret.into())))
}

impl SigningKey for Key {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        let own: &[_] = match *self.0 {
            Secret::P256(_) => &[ECDSA_NISTP256_SHA256],
            Secret::P384(_) => &[ECDSA_NISTP384_SHA384],
            Secret::P521(_) => &[ECDSA_NISTP521_SHA512],
            Secret::Rsa(..) => {
                &[RSA_PSS_SHA256, RSA_PSS_SHA384, RSA_PSS_SHA512, RSA_PKCS1_SHA256, RSA_PKCS1_SHA384, RSA_PKCS1_SHA512]
            }
        };
        Some(Box::new(Scheme(self.0.clone(), *own.iter().find(|scheme| offered.contains(scheme))?)))
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        if matches!(*self.0, Secret::Rsa(..)) { SignatureAlgorithm::RSA } else { SignatureAlgorithm::ECDSA }
    }
}

impl Signer for Scheme {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let signature = match &*self.0 {
            Secret::P256(key) => key.try_sign(message).map(|it: p256::ecdsa::DerSignature| it.as_bytes().into()).ok(),
            Secret::P384(key) => key.try_sign(message).map(|it: p384::ecdsa::DerSignature| it.as_bytes().into()).ok(),
            Secret::P521(key) => key.try_sign(message).map(|it: p521::ecdsa::DerSignature| it.as_bytes().into()).ok(),
            &Secret::Rsa(ref key, mut random) => match self.1 {
                RSA_PSS_SHA256 => key.pss_sign_with_rng::<Sha256, _>(&mut random, message).ok(),
                RSA_PSS_SHA384 => key.pss_sign_with_rng::<Sha384, _>(&mut random, message).ok(),
                RSA_PSS_SHA512 => key.pss_sign_with_rng::<Sha512, _>(&mut random, message).ok(),
                RSA_PKCS1_SHA256 => key.pkcs1v15_sign_with_rng::<Sha256, _>(&mut random, message).ok(),
                RSA_PKCS1_SHA384 => key.pkcs1v15_sign_with_rng::<Sha384, _>(&mut random, message).ok(),
                RSA_PKCS1_SHA512 => key.pkcs1v15_sign_with_rng::<Sha512, _>(&mut random, message).ok(),
                _ => None,
            },
        };
        signature.ok_or_else(|| Error::General("the handshake could not be signed".into()))
    }

    fn scheme(&self) -> SignatureScheme {
        self.1
    }
}

#[derive(Debug)]
struct Limited(Arc<dyn SigningKey>, Vec<SignatureScheme>);

/// The same key, for a connection that may use only these schemes.
pub fn limit(key: &Arc<dyn SigningKey>, schemes: &[SignatureScheme]) -> Arc<dyn SigningKey> {
    Arc::new(Limited(key.clone(), schemes.into()))
}

impl SigningKey for Limited {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        self.0.choose_scheme(&self.1.iter().copied().filter(|it| offered.contains(it)).collect::<Vec<_>>())
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        self.0.algorithm()
    }
}

/// rustls is given keys that are already loaded, so that it keeps no copy of their bytes.
#[derive(Debug)]
pub struct NoKeyProvider;

impl KeyProvider for NoKeyProvider {
    fn load_private_key(&self, _: PrivateKeyDer<'static>) -> Result<Arc<dyn SigningKey>, Error> {
        Err(Error::General("keys are loaded by the service".into()))
    }
}
