//! Turns the options of an `SslStream` into rustls's configuration.

use crate::encoding::{counted_names, der_values};
use crate::provider::signatures::{self, ALGORITHMS};
use crate::provider::{Groups, Randomness, keys};
use alloc::{sync::Arc, vec::Vec};
use cilica_system::{Errno, Result};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{ResolvesClientCert, Resumption, UnbufferedClientConnection};
use rustls::crypto::{CryptoProvider, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, IpAddr, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ClientHello, NoServerSessionStorage, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::time_provider::TimeProvider;
use rustls::version::{TLS12, TLS13};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, Error};
use rustls::{ServerConfig, SignatureScheme, SupportedProtocolVersion};

// The overlay has the same flags.
pub const SERVER: u32 = 1;
pub const TLS_1_2: u32 = 2;
pub const TLS_1_3: u32 = 4;
pub const ASK_FOR_CERTIFICATE: u32 = 8;
pub const RSA_PSS: u32 = 16;
pub const RSA_PKCS1: u32 = 32;

/// The most bytes of a list that goes into one handshake message, which has 16 bits for the length.
const MAX_LIST: usize = 48 << 10;

pub struct Settings<'a> {
    pub flags: u32,
    /// By their numbers in TLS, the favourite first. Those that the provider lacks are passed over.
    pub suites: &'a [u16],
    /// The server's name, for a client to send.
    pub host: &'a [u8],
    /// For ALPN, each after its length.
    pub protocols: &'a [u8],
    /// The names in DER that a server lists when it asks for a certificate.
    pub authorities: &'a [u8],
}

/// `chain` starts with the certificate of `key`, which is in PKCS#8.
pub fn identity(chain: &[u8], key: &[u8], randomness: &'static Randomness) -> Result<Arc<CertifiedKey>> {
    let chain = der_values(chain).filter(|_| (1..=MAX_LIST).contains(&chain.len())).ok_or(Errno::INVALID)?;
    let chain = chain.into_iter().map(|certificate| certificate.to_vec().into()).collect();
    Ok(Arc::new(CertifiedKey::new(chain, keys::load(key, randomness.random()).ok_or(Errno::NOT_SUPPORTED)?)))
}

impl Settings<'_> {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn proofs(&self, identity: Option<Arc<CertifiedKey>>) -> Result<Arc<Proofs>> {
        use SignatureScheme::*;
        let allows = |scheme: &SignatureScheme| match scheme {
            RSA_PSS_SHA256 | RSA_PSS_SHA384 | RSA_PSS_SHA512 => self.has(RSA_PSS),
            RSA_PKCS1_SHA256 | RSA_PKCS1_SHA384 | RSA_PKCS1_SHA512 => self.has(RSA_PKCS1),
            _ => true,
        };
        let schemes: Vec<_> = ALGORITHMS.supported_schemes().into_iter().filter(allows).collect();
        let names = der_values(self.authorities).filter(|_| self.authorities.len() <= MAX_LIST);
        Ok(Arc::new(Proofs {
            identity: identity.map(|it| CertifiedKey::new(it.cert.clone(), keys::limit(&it.key, &schemes)).into()),
            is_presented: AtomicBool::new(false),
            asks_for_certificate: self.has(ASK_FOR_CERTIFICATE),
            authorities: names.ok_or(Errno::INVALID)?.into_iter().map(|name| name.to_vec().into()).collect(),
            schemes,
        }))
    }

    pub fn client(&self, proofs: Arc<Proofs>, randomness: &'static Randomness) -> Result<UnbufferedClientConnection> {
        let mut config = ClientConfig::builder_with_details(self.provider(randomness, Groups::All), Arc::new(NoClock))
            .with_protocol_versions(&self.versions())
            .or(Err(Errno::NOT_SUPPORTED))?
            .dangerous()
            .with_custom_certificate_verifier(proofs.clone())
            .with_client_cert_resolver(proofs);
        config.alpn_protocols = self.protocols()?;
        config.resumption = Resumption::disabled();
        // The name serves only for SNI, which is not sent for an address.
        let unnamed = ServerName::IpAddress(IpAddr::V4([0; 4].into()));
        let name = ServerName::try_from(self.host).map_or(unnamed, |name| name.to_owned());
        UnbufferedClientConnection::new(config.into(), name).or(Err(Errno::INVALID))
    }

    pub fn server(
        &self,
        proofs: Arc<Proofs>,
        randomness: &'static Randomness,
        groups: Groups,
    ) -> Result<Arc<ServerConfig>> {
        let mut config = ServerConfig::builder_with_details(self.provider(randomness, groups), Arc::new(NoClock))
            .with_protocol_versions(&self.versions())
            .or(Err(Errno::NOT_SUPPORTED))?
            .with_client_cert_verifier(proofs.clone())
            .with_cert_resolver(proofs);
        config.alpn_protocols = self.protocols()?;
        // Clients prefer AES, which is slow on a processor without its instructions.
        config.ignore_client_order = true;
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        Ok(config.into())
    }

    fn provider(&self, randomness: &'static Randomness, groups: Groups) -> Arc<CryptoProvider> {
        randomness.provider(self.suites, groups).into()
    }

    fn versions(&self) -> Vec<&'static SupportedProtocolVersion> {
        [(TLS_1_3, &TLS13), (TLS_1_2, &TLS12)].iter().filter(|it| self.has(it.0)).map(|it| it.1).collect()
    }

    fn protocols(&self) -> Result<Vec<Vec<u8>>> {
        counted_names(self.protocols).filter(|_| self.protocols.len() <= MAX_LIST).ok_or(Errno::INVALID)
    }
}

/// Nothing here depends on the date: no session is resumed, and `X509Chain` judges certificates.
#[derive(Debug)]
struct NoClock;

impl TimeProvider for NoClock {
    fn current_time(&self) -> Option<UnixTime> {
        Some(UnixTime::since_unix_epoch(core::time::Duration::ZERO))
    }
}

/// How one end proves that it has its certificate's key, and checks that of the other.
#[derive(Debug)]
pub struct Proofs {
    identity: Option<Arc<CertifiedKey>>,
    is_presented: AtomicBool,
    asks_for_certificate: bool,
    authorities: Vec<DistinguishedName>,
    schemes: Vec<SignatureScheme>,
}

type Checked = core::result::Result<HandshakeSignatureValid, Error>;

impl Proofs {
    pub fn is_presented(&self) -> bool {
        self.is_presented.load(Relaxed)
    }

    fn present(&self) -> Option<Arc<CertifiedKey>> {
        self.is_presented.store(self.identity.is_some(), Relaxed);
        self.identity.clone()
    }

    fn require_offered(&self, scheme: SignatureScheme) -> core::result::Result<(), Error> {
        let refusal = rustls::PeerMisbehaved::SignedHandshakeWithUnadvertisedSigScheme;
        if self.schemes.contains(&scheme) { Ok(()) } else { Err(refusal.into()) }
    }

    // rustls's own checks refuse some certificates outright, such as those of version 1, which a callback may accept.
    fn check_tls12(&self, message: &[u8], certificate: &CertificateDer<'_>, signed: &DigitallySignedStruct) -> Checked {
        self.require_offered(signed.scheme)?;
        let candidates = ALGORITHMS.mapping.iter().filter(|it| it.0 == signed.scheme).flat_map(|it| it.1).copied();
        match signatures::verify(certificate, candidates, message, signed.signature()) {
            Some(Ok(())) => Ok(HandshakeSignatureValid::assertion()),
            _ => Err(CertificateError::BadSignature.into()),
        }
    }

    fn check_tls13(&self, message: &[u8], certificate: &CertificateDer<'_>, signed: &DigitallySignedStruct) -> Checked {
        self.require_offered(signed.scheme)?;
        let key = signatures::public_key(certificate).or(Err(CertificateError::BadEncoding))?;
        verify_tls13_signature_with_raw_key(message, &key, signed, &ALGORITHMS)
    }
}

/// What the two verifiers have in common.
macro_rules! signature_checks {
    () => {
        fn verify_tls12_signature(
            &self,
            text: &[u8],
            peer: &CertificateDer,
            signed: &DigitallySignedStruct,
        ) -> Checked {
            self.check_tls12(text, peer, signed)
        }

        fn verify_tls13_signature(
            &self,
            text: &[u8],
            peer: &CertificateDer,
            signed: &DigitallySignedStruct,
        ) -> Checked {
            self.check_tls13(text, peer, signed)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.schemes.clone()
        }
    };
}

impl ServerCertVerifier for Proofs {
    /// `SslStream` judges the chain and the name when the handshake ends, before it lets any data pass.
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> core::result::Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    signature_checks!();
}

impl ClientCertVerifier for Proofs {
    fn offer_client_auth(&self) -> bool {
        self.asks_for_certificate
    }

    /// `SslStream` refuses a client without one, unless the program's callback accepts it.
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.authorities
    }

    /// As for a server's, `SslStream` judges it.
    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> core::result::Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
    }

    signature_checks!();
}

impl ResolvesClientCert for Proofs {
    fn resolve(&self, _: &[&[u8]], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.identity.as_ref()?.key.choose_scheme(schemes)?;
        self.present()
    }

    fn has_certs(&self) -> bool {
        self.identity.is_some()
    }
}

impl ResolvesServerCert for Proofs {
    /// `SslStream` has read the name in the hello, and chosen by it.
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.present()
    }
}
