//! `System.Security.Cryptography` for a Cilica runtime, from RustCrypto.
//!
//! The host functions are declared in `pack/overlay/Services/CryptographyService.cs`.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod aead;
mod aes_key;
mod cipher;
mod curve_key;
mod entropy;
mod hash;
mod output;
mod password;
mod rsa_key;

use aead::AeadKey;
use alloc::{boxed::Box, sync::Arc};
use cilica_system::{Handles, System, host_functions};
use cipher::Cipher;
use curve_key::CurveKey;
pub use entropy::Entropy;
use entropy::Random;
use hash::Hash;
use rsa_key::RsaKey;
use runtime_core::{Error, Runtime};

/// One program's hashes, ciphers, keys and random numbers. Each secret is wiped when it is dropped.
pub struct Cryptography<'a> {
    system: &'a System<'a>,
    random: Random<'a>,
    hashes: Handles<'a, Hash>,
    ciphers: Handles<'a, Box<dyn Cipher>>,
    // Many threads may use one key at once.
    aead_keys: Handles<'a, Arc<AeadKey>>,
    rsa_keys: Handles<'a, Arc<RsaKey>>,
    curve_keys: Handles<'a, Arc<dyn CurveKey>>,
}

impl<'a> Cryptography<'a> {
    pub fn new(system: &'a System<'a>, entropy: &'a dyn Entropy) -> Self {
        Self {
            system,
            random: Random(entropy),
            hashes: Handles::new(system),
            ciphers: Handles::new(system),
            aead_keys: Handles::new(system),
            rsa_keys: Handles::new(system),
            curve_keys: Handles::new(system),
        }
    }

    pub fn add_to<'r>(&'r self, runtime: &mut Runtime<'r>) -> Result<(), Error> {
        let Self { hashes, ciphers, aead_keys, rsa_keys, curve_keys, .. } = self;
        let random = self.random;
        host_functions! { runtime, "cilica.cryptography", self.system;
            random(buffer: &mut [u8]) => random.fill(buffer);
            start_hash(algorithm: i32, is_keyed: bool, key: &[u8]) =>
                Hash::new(algorithm, is_keyed.then_some(key)).and_then(|hash| hashes.insert(hash));
            clone_hash(hash: i64) => hashes.with(hash, |hash| Ok(hash.clone())).and_then(|copy| hashes.insert(copy));
            update_hash(hash: i64, bytes: &[u8]) => hashes.with(hash, |hash| { hash.update(bytes); Ok(()) });
            read_hash(hash: i64, result: &mut [u8]) => hashes.with(hash, |hash| hash.read(result));
            reset_hash(hash: i64) => hashes.with(hash, |hash| { hash.reset(); Ok(()) });
            drop_hash(hash: i64) => hashes.remove(hash);
            pbkdf2(algorithm: i32, password: &[u8], salt: &[u8], iterations: u32, key: &mut [u8]) =>
                password::derive_key(algorithm, password, salt, iterations, key);

            start_cipher(algorithm: u32, is_encrypting: bool, key: &[u8], iv: &[u8]) =>
                cipher::start(algorithm as usize, is_encrypting, key, iv).and_then(|cipher| ciphers.insert(cipher));
            transform(cipher: i64, bytes: &mut [u8]) => ciphers.with(cipher, |cipher| cipher.transform(bytes));
            restart_cipher(cipher: i64, iv: &[u8]) => ciphers.with(cipher, |cipher| cipher.restart(iv));
            drop_cipher(cipher: i64) => ciphers.remove(cipher);

            import_aead_key(is_aes: bool, key: &[u8]) =>
                AeadKey::new(is_aes, key).and_then(|key| aead_keys.insert(key.into()));
            seal(key: i64, nonce: &[u8], associated: &[u8], bytes: &mut [u8], tag: &mut [u8]) =>
                aead_keys.cloned(key).and_then(|key| key.seal(nonce, associated, bytes, tag));
            open(key: i64, nonce: &[u8], associated: &[u8], bytes: &mut [u8], tag: &[u8]) =>
                aead_keys.cloned(key).and_then(|key| key.open(nonce, associated, bytes, tag));
            drop_aead_key(key: i64) => aead_keys.remove(key);

            find_prime(key_bits: u32, prime: &mut [u8]) => rsa_key::find_prime(random, key_bits as usize, prime);
            make_rsa_key(p: &[u8], q: &[u8]) => RsaKey::from_primes(p, q).and_then(|key| rsa_keys.insert(key.into()));
            import_rsa_key(width: u32, numbers: &[u8]) =>
                RsaKey::import(width as usize, numbers).and_then(|key| rsa_keys.insert(key.into()));
            export_rsa_key(key: i64, numbers: &mut [u8]) => rsa_keys.cloned(key).and_then(|key| key.export(numbers));
            rsa_sign(key: i64, is_pss: bool, algorithm: i32, hash: &[u8], signature: &mut [u8]) =>
                rsa_keys.cloned(key).and_then(|key| key.sign(random, is_pss, algorithm, hash, signature));
            rsa_verify(key: i64, is_pss: bool, algorithm: i32, hash: &[u8], signature: &[u8]) =>
                rsa_keys.cloned(key).and_then(|key| key.verify(is_pss, algorithm, hash, signature));
            rsa_encrypt(key: i64, oaep_hash: i32, message: &[u8], result: &mut [u8]) =>
                rsa_keys.cloned(key).and_then(|key| key.encrypt(random, oaep_hash, message, result));
            rsa_decrypt(key: i64, oaep_hash: i32, message: &[u8], result: &mut [u8]) =>
                rsa_keys.cloned(key).and_then(|key| key.decrypt(random, oaep_hash, message, result));
            drop_rsa_key(key: i64) => rsa_keys.remove(key);

            make_curve_key(bits: u32) => curve_key::generate(random, bits).and_then(|key| curve_keys.insert(key));
            import_curve_key(bits: u32, point: &[u8], secret: &[u8]) =>
                curve_key::import(bits, point, secret).and_then(|key| curve_keys.insert(key));
            export_point(key: i64, point: &mut [u8]) => curve_keys.cloned(key).and_then(|key| key.export_point(point));
            export_secret(key: i64, secret: &mut [u8]) =>
                curve_keys.cloned(key).and_then(|key| key.export_secret(secret));
            ecdsa_sign(key: i64, hash: &[u8], signature: &mut [u8]) =>
                curve_keys.cloned(key).and_then(|key| key.sign(random, hash, signature));
            ecdsa_verify(key: i64, hash: &[u8], signature: &[u8]) =>
                curve_keys.cloned(key).map(|key| key.verify(hash, signature));
            agree(key: i64, peer_point: &[u8], secret: &mut [u8]) =>
                curve_keys.cloned(key).and_then(|key| key.agree(peer_point, secret));
            drop_curve_key(key: i64) => curve_keys.remove(key);
        }
    }
}
