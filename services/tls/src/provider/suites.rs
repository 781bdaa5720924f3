//! The cipher suites. The overlay has the same list, in the order that it prefers.

use super::hashes::{SHA256, SHA384};
use super::records::{AES_128_GCM, AES_256_GCM, CHACHA20_POLY1305};
use rustls::SignatureScheme::{self, *};
use rustls::crypto::{CipherSuiteCommon, KeyExchangeAlgorithm, tls12::PrfUsingHmac, tls13::HkdfUsingHmac};
use rustls::{CipherSuite, SupportedCipherSuite, Tls12CipherSuite, Tls13CipherSuite};

const ECDSA: &[SignatureScheme] = &[ECDSA_NISTP256_SHA256, ECDSA_NISTP384_SHA384, ECDSA_NISTP521_SHA512];
const RSA: &[SignatureScheme] =
    &[RSA_PSS_SHA256, RSA_PSS_SHA384, RSA_PSS_SHA512, RSA_PKCS1_SHA256, RSA_PKCS1_SHA384, RSA_PKCS1_SHA512];

// How many records one key may protect: RFC 8446, section 5.5.
const GCM_LIMIT: u64 = 1 << 24;
const NO_LIMIT: u64 = u64::MAX;

macro_rules! suite {
    ($name:ident, $cipher:ident, $hash:ident, $limit:ident) => {
        SupportedCipherSuite::Tls13(&Tls13CipherSuite {
            common: suite!($name, $hash, $limit),
            hkdf_provider: &HkdfUsingHmac(&$hash),
            aead_alg: &$cipher,
            quic: None,
        })
    };
    ($name:ident, $cipher:ident, $hash:ident, $limit:ident, $signatures:ident) => {
        SupportedCipherSuite::Tls12(&Tls12CipherSuite {
            common: suite!($name, $hash, $limit),
            prf_provider: &PrfUsingHmac(&$hash),
            kx: KeyExchangeAlgorithm::ECDHE,
            sign: $signatures,
            aead_alg: &$cipher,
        })
    };
    ($name:ident, $hash:ident, $limit:ident) => {
        CipherSuiteCommon { suite: CipherSuite::$name, hash_provider: &$hash, confidentiality_limit: $limit }
    };
}

pub static ALL: [SupportedCipherSuite; 9] = [
    suite!(TLS13_CHACHA20_POLY1305_SHA256, CHACHA20_POLY1305, SHA256, NO_LIMIT),
    suite!(TLS13_AES_128_GCM_SHA256, AES_128_GCM, SHA256, GCM_LIMIT),
    suite!(TLS13_AES_256_GCM_SHA384, AES_256_GCM, SHA384, GCM_LIMIT),
    suite!(TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, CHACHA20_POLY1305, SHA256, NO_LIMIT, ECDSA),
    suite!(TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, AES_128_GCM, SHA256, GCM_LIMIT, ECDSA),
    suite!(TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, AES_256_GCM, SHA384, GCM_LIMIT, ECDSA),
    suite!(TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, CHACHA20_POLY1305, SHA256, NO_LIMIT, RSA),
    suite!(TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, AES_128_GCM, SHA256, GCM_LIMIT, RSA),
    suite!(TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, AES_256_GCM, SHA384, GCM_LIMIT, RSA),
];
