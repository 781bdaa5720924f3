//! The transcript's hash, and the HMAC from which rustls derives keys.

use alloc::boxed::Box;
use core::marker::PhantomData;
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use rustls::crypto::hash::{Context, Hash, HashAlgorithm, Output};
use rustls::crypto::hmac::{Key, Tag};
use sha2::{Digest, Sha256, Sha384};

pub static SHA256: Algorithm<Sha256> = Algorithm(HashAlgorithm::SHA256, PhantomData);
pub static SHA384: Algorithm<Sha384> = Algorithm(HashAlgorithm::SHA384, PhantomData);

pub struct Algorithm<D>(HashAlgorithm, PhantomData<D>);

struct State<T>(T);

impl<D: Digest + Clone + Send + Sync + 'static> Hash for Algorithm<D> {
    fn start(&self) -> Box<dyn Context> {
        Box::new(State(D::new()))
    }

    fn hash(&self, data: &[u8]) -> Output {
        Output::new(&D::digest(data))
    }

    fn output_len(&self) -> usize {
        <D as Digest>::output_size()
    }

    fn algorithm(&self) -> HashAlgorithm {
        self.0
    }
}

impl<D: Digest + Clone + Send + Sync + 'static> Context for State<D> {
    fn fork_finish(&self) -> Output {
        Output::new(&self.0.clone().finalize())
    }

    fn fork(&self) -> Box<dyn Context> {
        Box::new(Self(self.0.clone()))
    }

    fn finish(self: Box<Self>) -> Output {
        Output::new(&self.0.finalize())
    }

    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }
}

impl<D: EagerHash<Core: Send + Sync> + Send + Sync + 'static> rustls::crypto::hmac::Hmac for Algorithm<D> {
    fn with_key(&self, key: &[u8]) -> Box<dyn Key> {
        Box::new(State(Hmac::<D>::new_from_slice(key).expect("HMAC takes a key of any length")))
    }

    fn hash_output_len(&self) -> usize {
        <D as Digest>::output_size()
    }
}

impl<M: Mac + Clone + Send + Sync> Key for State<M> {
    fn sign_concat(&self, first: &[u8], middle: &[&[u8]], last: &[u8]) -> Tag {
        let mut mac = self.0.clone();
        [first].iter().chain(middle).chain(&[last]).for_each(|part| mac.update(part));
        Tag::new(mac.finalize().as_bytes())
    }

    fn tag_len(&self) -> usize {
        M::output_size()
    }
}
