//! Checks of signatures, in handshakes and on certificates.

use der::Decode;
use p256::ecdsa::signature::hazmat::PrehashVerifier;
use rsa::BoxedUint;
use rustls::SignatureScheme;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{AlgorithmIdentifier, CertificateDer, InvalidSignature, SubjectPublicKeyInfoDer};
use rustls::pki_types::{SignatureVerificationAlgorithm, alg_id};
use sha2::digest::{FixedOutputReset, const_oid::AssociatedOid};
use sha2::{Digest, Sha256, Sha384, Sha512};
use webpki::{Error, RawPublicKeyEntity};

/// The sizes of RSA key that are accepted. The upper one bounds what a stranger's certificate can cost.
pub const RSA_BITS: core::ops::RangeInclusive<usize> = 2048..=8192;

/// Takes a key, a message and a signature.
type Check = fn(&[u8], &[u8], &[u8]) -> Option<()>;

#[derive(Debug)]
struct Algorithm(AlgorithmIdentifier, AlgorithmIdentifier, Check);

type Verifier = &'static dyn SignatureVerificationAlgorithm;

const P256_SHA256: Verifier = &Algorithm(alg_id::ECDSA_P256, alg_id::ECDSA_SHA256, ecdsa_p256::<Sha256>);
const P256_SHA384: Verifier = &Algorithm(alg_id::ECDSA_P256, alg_id::ECDSA_SHA384, ecdsa_p256::<Sha384>);
const P256_SHA512: Verifier = &Algorithm(alg_id::ECDSA_P256, alg_id::ECDSA_SHA512, ecdsa_p256::<Sha512>);
const P384_SHA256: Verifier = &Algorithm(alg_id::ECDSA_P384, alg_id::ECDSA_SHA256, ecdsa_p384::<Sha256>);
const P384_SHA384: Verifier = &Algorithm(alg_id::ECDSA_P384, alg_id::ECDSA_SHA384, ecdsa_p384::<Sha384>);
const P384_SHA512: Verifier = &Algorithm(alg_id::ECDSA_P384, alg_id::ECDSA_SHA512, ecdsa_p384::<Sha512>);
const P521_SHA256: Verifier = &Algorithm(alg_id::ECDSA_P521, alg_id::ECDSA_SHA256, ecdsa_p521::<Sha256>);
const P521_SHA384: Verifier = &Algorithm(alg_id::ECDSA_P521, alg_id::ECDSA_SHA384, ecdsa_p521::<Sha384>);
const P521_SHA512: Verifier = &Algorithm(alg_id::ECDSA_P521, alg_id::ECDSA_SHA512, ecdsa_p521::<Sha512>);
const PKCS1_SHA256: Verifier = &Algorithm(alg_id::RSA_ENCRYPTION, alg_id::RSA_PKCS1_SHA256, pkcs1::<Sha256>);
const PKCS1_SHA384: Verifier = &Algorithm(alg_id::RSA_ENCRYPTION, alg_id::RSA_PKCS1_SHA384, pkcs1::<Sha384>);
const PKCS1_SHA512: Verifier = &Algorithm(alg_id::RSA_ENCRYPTION, alg_id::RSA_PKCS1_SHA512, pkcs1::<Sha512>);
const PSS_SHA256: Verifier = &Algorithm(alg_id::RSA_ENCRYPTION, alg_id::RSA_PSS_SHA256, pss::<Sha256>);
const PSS_SHA384: Verifier = &Algorithm(alg_id::RSA_ENCRYPTION, alg_id::RSA_PSS_SHA384, pss::<Sha384>);
const PSS_SHA512: Verifier = &Algorithm(alg_id::RSA_ENCRYPTION, alg_id::RSA_PSS_SHA512, pss::<Sha512>);

pub const ALGORITHMS: WebPkiSupportedAlgorithms = WebPkiSupportedAlgorithms {
    all: &[
        P256_SHA256,
        P256_SHA384,
        P256_SHA512,
        P384_SHA256,
        P384_SHA384,
        P384_SHA512,
        P521_SHA256,
        P521_SHA384,
        P521_SHA512,
        PKCS1_SHA256,
        PKCS1_SHA384,
        PKCS1_SHA512,
        PSS_SHA256,
        PSS_SHA384,
        PSS_SHA512,
    ],
    // TLS 1.3 takes the first of each. In TLS 1.2 a scheme does not fix the curve.
    mapping: &[
        (SignatureScheme::ECDSA_NISTP256_SHA256, &[P256_SHA256, P384_SHA256, P521_SHA256]),
        (SignatureScheme::ECDSA_NISTP384_SHA384, &[P384_SHA384, P256_SHA384, P521_SHA384]),
        (SignatureScheme::ECDSA_NISTP521_SHA512, &[P521_SHA512, P256_SHA512, P384_SHA512]),
        (SignatureScheme::RSA_PSS_SHA256, &[PSS_SHA256]),
        (SignatureScheme::RSA_PSS_SHA384, &[PSS_SHA384]),
        (SignatureScheme::RSA_PSS_SHA512, &[PSS_SHA512]),
        (SignatureScheme::RSA_PKCS1_SHA256, &[PKCS1_SHA256]),
        (SignatureScheme::RSA_PKCS1_SHA384, &[PKCS1_SHA384]),
        (SignatureScheme::RSA_PKCS1_SHA512, &[PKCS1_SHA512]),
    ],
};

impl SignatureVerificationAlgorithm for Algorithm {
    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        self.2(key, message, signature).ok_or(InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.1
    }
}

/// Takes any certificate that can be read, since an anchor's need not be valid.
pub fn public_key(certificate: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    webpki::anchor_from_trusted_cert(certificate).map(|anchor| webpki::spki_for_anchor(&anchor))
}

/// Checks a signature by the holder of `signer`, with the candidate that suits its key. Gives nothing if none does.
pub fn verify(
    signer: &CertificateDer<'_>,
    mut candidates: impl Iterator<Item = Verifier>,
    message: &[u8],
    signature: &[u8],
) -> Option<Result<(), Error>> {
    let check =
        |algorithm| RawPublicKeyEntity::try_from(&public_key(signer)?)?.verify_signature(algorithm, message, signature);
    candidates.find_map(|algorithm| match check(algorithm) {
        Err(Error::UnsupportedSignatureAlgorithmForPublicKeyContext(_)) => None,
        result => Some(result),
    })
}

macro_rules! ecdsa {
    ($($name:ident in $curve:ident),*) => {$(
        fn $name<D: Digest>(key: &[u8], message: &[u8], signature: &[u8]) -> Option<()> {
            let key = $curve::ecdsa::VerifyingKey::from_sec1_bytes(key).ok()?;
            key.verify_prehash(&D::digest(message), &$curve::ecdsa::Signature::from_der(signature).ok()?).ok()
        }
    )*};
}

ecdsa!(ecdsa_p256 in p256, ecdsa_p384 in p384, ecdsa_p521 in p521);

fn pkcs1<D: Digest + AssociatedOid>(key: &[u8], message: &[u8], signature: &[u8]) -> Option<()> {
    rsa_key(key)?.pkcs1v15_verify::<D>(message, signature).ok()
}

fn pss<D: Digest + FixedOutputReset>(key: &[u8], message: &[u8], signature: &[u8]) -> Option<()> {
    rsa_key(key)?.pss_verify::<D>(message, signature).ok()
}

fn rsa_key(key: &[u8]) -> Option<rsa::PublicKey> {
    let key = rsa::pkcs1::RsaPublicKeyRef::from_der(key).ok()?;
    let [modulus, exponent] =
        [key.modulus, key.public_exponent].map(|it| BoxedUint::from_be_slice_vartime(it.as_bytes()));
    rsa::PublicKey::new_with_size_limits(modulus, exponent, RSA_BITS).ok()
}
