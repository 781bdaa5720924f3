//! A signed image is the image, a marker, and the Ed25519 signature of the image's bytes.

use crate::{Cause, Error};
use cilica_metadata::image::Image;
use ed25519_compact::{KeyPair, PublicKey, Seed, Signature};

const MARKER: [u8; 8] = *b"ED25519\n";

/// How many bytes signing adds to an image.
pub const SIGNATURE_SIZE: usize = MARKER.len() + Signature::BYTES;

/// What to put after `image`, which must end where its header says, to sign it with this Ed25519 private key.
///
/// # Panics
/// If the key is all zeros.
pub fn signature(image: &[u8], private_key: &[u8; 32]) -> [u8; SIGNATURE_SIZE] {
    let mut bytes = [0; SIGNATURE_SIZE];
    let (marker, signature) = bytes.split_at_mut(MARKER.len());
    marker.copy_from_slice(&MARKER);
    signature.copy_from_slice(&*KeyPair::from_seed(Seed::new(*private_key)).sk.sign(image, None));
    bytes
}

/// Refuses an image unless the owner of this Ed25519 public key signed it.
pub fn verify_signature<'i>(bytes: &'i [u8], public_key: &[u8; 32]) -> Result<(), Error<'i>> {
    let (image, rest) = bytes.split_at(Image::parse_any_interface(bytes)?.bytes().len());
    let signature = rest.strip_prefix(&MARKER).and_then(<[u8]>::first_chunk).ok_or(Error(Cause::Unsigned))?;
    PublicKey::new(*public_key).verify(image, &Signature::new(*signature)).or(Err(Error(Cause::WronglySigned)))
}
