//! Path validation by webpki, and Mozilla's roots.
//!
//! The overlay puts a chain in order and says what is wrong with each element. It accepts none that webpki refuses.

use crate::encoding::der_values;
use crate::provider::signatures::{self, ALGORITHMS};
use alloc::vec::Vec;
use core::time::Duration;
use der::Decode;
use der::asn1::{AnyRef, BitStringRef};
use rustls::pki_types::{CertificateDer, TrustAnchor, UnixTime};
use webpki::{EndEntityCert, Error, ExtendedKeyUsageValidator, KeyPurposeIdIter, VerifiedPath};

/// The overlay has the same list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Valid,
    Malformed,
    OldVersion,
    OutOfDate,
    BadSignature,
    UnsupportedSignature,
    BasicConstraints,
    AuthorityAsEndEntity,
    NameNotPermitted,
    NameExcluded,
    BadNameConstraint,
    UnknownCriticalExtension,
    Distrusted,
    TooComplex,
}

impl From<Result<(), Error>> for Verdict {
    fn from(result: Result<(), Error>) -> Self {
        use Error::*;
        match result {
            Ok(()) => Self::Valid,
            Err(UnsupportedCertVersion) => Self::OldVersion,
            Err(CertExpired { .. } | CertNotValidYet { .. } | InvalidCertValidity) => Self::OutOfDate,
            Err(InvalidSignatureForPublicKey | SignatureAlgorithmMismatch) => Self::BadSignature,
            Err(UnsupportedSignatureAlgorithmContext(_) | UnsupportedSignatureAlgorithmForPublicKeyContext(_)) => {
                Self::UnsupportedSignature
            }
            Err(EndEntityUsedAsCa | PathLenConstraintViolated) => Self::BasicConstraints,
            Err(CaUsedAsEndEntity) => Self::AuthorityAsEndEntity,
            Err(NameConstraintViolation) => Self::NameNotPermitted,
            Err(MalformedNameConstraint | InvalidNetworkMaskConstraint) => Self::BadNameConstraint,
            Err(UnsupportedCriticalExtension) => Self::UnknownCriticalExtension,
            Err(CertDistrusted) => Self::Distrusted,
            Err(
                MaximumNameConstraintComparisonsExceeded
                | MaximumPathBuildCallsExceeded
                | MaximumPathDepthExceeded
                | MaximumSignatureChecksExceeded,
            ) => Self::TooComplex,
            Err(_) => Self::Malformed,
        }
    }
}

/// Mozilla's roots that have this name, in DER. An empty one asks for all of them.
pub fn roots(subject: &[u8]) -> impl Iterator<Item = &'static [u8]> {
    let wanted = AnyRef::from_der(subject).map(AnyRef::value).ok();
    let has_name = move |root: &&CertificateDer<'_>| {
        subject.is_empty() || webpki::anchor_from_trusted_cert(root).is_ok_and(|it| Some(&*it.subject) == wanted)
    };
    webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().filter(has_name).map(|root| &**root)
}

/// Judges certificates that run from an end entity to an anchor, at a time in seconds since 1970.
pub fn validate(path: &[u8], seconds: u64) -> Verdict {
    let Some(path) = der_values(path) else { return Verdict::Malformed };
    let path: Vec<_> = path.into_iter().map(CertificateDer::from).collect();
    let time = UnixTime::since_unix_epoch(Duration::from_secs(seconds));
    let verdict = validate_under(&path, time, |_| ()).into();
    if verdict != Verdict::NameNotPermitted {
        return verdict;
    }
    // .NET tells the two kinds of constraint apart. The lowest authority that objects says which this is.
    let objects = |length, narrow| validate_under(&path[..length], time, narrow) == Err(Error::NameConstraintViolation);
    match (2..=path.len()).find(|&length| objects(length, |_| ())) {
        Some(length) if objects(length, keep_only_exclusions) => Verdict::NameExcluded,
        _ => verdict,
    }
}

fn keep_only_exclusions(anchor: &mut TrustAnchor<'_>) {
    const EXCLUDED_SUBTREES: u8 = 0xA1;
    let parts = anchor.name_constraints.as_deref().and_then(der_values).unwrap_or_default();
    let excluded = parts.into_iter().find(|part| part.first() == Some(&EXCLUDED_SUBTREES));
    anchor.name_constraints = excluded.map(|part| part.to_vec().into());
}

fn validate_under(path: &[CertificateDer<'_>], time: UnixTime, narrow: fn(&mut TrustAnchor<'_>)) -> Result<(), Error> {
    let [end, intermediates @ .., anchor] = path else { return Err(Error::UnknownIssuer) };
    let mut anchors = [webpki::anchor_from_trusted_cert(anchor)?];
    narrow(&mut anchors[0]);
    // The program sees this path, and may pin an element of it, so no other may stand in for it.
    let is_this_path = |found: &VerifiedPath<'_>| {
        let is_same = found.intermediate_certificates().map(|it| it.der()).eq(intermediates.iter().cloned());
        if is_same { Ok(()) } else { Err(Error::UnknownIssuer) }
    };
    let end = EndEntityCert::try_from(end)?;
    end.verify_for_usage(ALGORITHMS.all, &anchors, intermediates, time, AnyUsage, None, Some(&is_this_path)).map(drop)
}

/// The class library checks extended key usages itself, against the program's policy.
struct AnyUsage;

impl ExtendedKeyUsageValidator for AnyUsage {
    fn validate(&self, _: KeyPurposeIdIter<'_, '_>) -> Result<(), Error> {
        Ok(())
    }
}

/// Judges one link, to find which issuer of several signed a certificate, or where a path that failed is broken.
pub fn check_signature(certificate: &[u8], issuer: &[u8]) -> Verdict {
    let parts = || {
        let [signed, algorithm, signature] = der_values(AnyRef::from_der(certificate).ok()?.value())?[..] else {
            return None;
        };
        Some((signed, AnyRef::from_der(algorithm).ok()?.value(), BitStringRef::from_der(signature).ok()?.as_bytes()?))
    };
    let Some((signed, algorithm, signature)) = parts() else { return Verdict::Malformed };
    let candidates = ALGORITHMS.all.iter().copied().filter(|it| *it.signature_alg_id() == *algorithm);
    signatures::verify(&issuer.into(), candidates, signed, signature).map_or(Verdict::UnsupportedSignature, Into::into)
}
