//! Ephemeral Diffie-Hellman.

use super::random::Random;
use alloc::{boxed::Box, vec::Vec};
use p256::elliptic_curve::{Generate, sec1::ToSec1Point};
use rustls::crypto::{ActiveKeyExchange, SecureRandom, SharedSecret, SupportedKxGroup};
use rustls::ffdhe_groups::FfdheGroup;
use rustls::{Error, NamedGroup, PeerMisbehaved};
use zeroize::Zeroizing;

#[derive(Clone, Copy, Debug)]
pub enum Curve {
    P256,
    P384,
    X25519,
}

#[derive(Debug)]
pub struct Group(pub Curve, pub Random);

enum Secret {
    P256(p256::ecdh::EphemeralSecret),
    P384(p384::ecdh::EphemeralSecret),
    X25519(x25519_dalek::StaticSecret),
}

struct Exchange {
    group: NamedGroup,
    secret: Secret,
    public: Vec<u8>,
}

impl SupportedKxGroup for Group {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let &Self(curve, mut random) = self;
        let no_entropy = |_| Error::FailedToGetRandomBytes;
        let secret = match curve {
            Curve::P256 => Secret::P256(Generate::try_generate_from_rng(&mut random).map_err(no_entropy)?),
            Curve::P384 => Secret::P384(Generate::try_generate_from_rng(&mut random).map_err(no_entropy)?),
            Curve::X25519 => {
                let mut bytes = Zeroizing::new([0; 32]);
                random.fill(&mut *bytes)?;
                Secret::X25519((*bytes).into())
            }
        };
        let public = match &secret {
            Secret::P256(secret) => secret.public_key().to_sec1_point(false).as_bytes().into(),
            Secret::P384(secret) => secret.public_key().to_sec1_point(false).as_bytes().into(),
            Secret::X25519(secret) => x25519_dalek::PublicKey::from(secret).as_bytes().into(),
        };
        Ok(Box::new(Exchange { group: self.name(), secret, public }))
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }

    fn name(&self) -> NamedGroup {
        match self.0 {
            Curve::P256 => NamedGroup::secp256r1,
            Curve::P384 => NamedGroup::secp384r1,
            Curve::X25519 => NamedGroup::X25519,
        }
    }
}

impl Exchange {
    fn agree(&self, peer: &[u8]) -> Option<SharedSecret> {
        // TLS has only uncompressed points.
        if peer.len() != self.public.len() {
            return None;
        }
        Some(match &self.secret {
            Secret::P256(secret) => {
                secret.diffie_hellman(&p256::PublicKey::from_sec1_bytes(peer).ok()?).raw_secret_bytes()[..].into()
            }
            Secret::P384(secret) => {
                secret.diffie_hellman(&p384::PublicKey::from_sec1_bytes(peer).ok()?).raw_secret_bytes()[..].into()
            }
            Secret::X25519(secret) => {
                let shared = secret.diffie_hellman(&<[u8; 32]>::try_from(peer).ok()?.into());
                shared.was_contributory().then(|| shared.as_bytes()[..].into())?
            }
        })
    }
}

impl ActiveKeyExchange for Exchange {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        self.agree(peer).ok_or(PeerMisbehaved::InvalidKeyShare.into())
    }

    fn pub_key(&self) -> &[u8] {
        &self.public
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }

    fn group(&self) -> NamedGroup {
        self.group
    }
}
