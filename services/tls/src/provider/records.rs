//! Record protection: RFC 8446 section 5.2 for TLS 1.3, and RFC 5288 and RFC 7905 for TLS 1.2.

use aes_gcm::aead::consts::{U12, U16};
use aes_gcm::aead::{AeadInOut, KeyInit};
use aes_gcm::{Aes128Gcm, Aes256Gcm};
use alloc::boxed::Box;
use chacha20poly1305::ChaCha20Poly1305;
use rustls::crypto::cipher::{
    AeadKey, InboundOpaqueMessage, InboundPlainMessage, Iv, KeyBlockShape, MessageDecrypter, MessageEncrypter,
    NONCE_LEN, Nonce, OutboundOpaqueMessage, OutboundPlainMessage, PrefixedPayload, Tls12AeadAlgorithm,
    Tls13AeadAlgorithm, UnsupportedOperationError, make_tls12_aad, make_tls13_aad,
};
use rustls::{ConnectionTrafficSecrets, ContentType, Error, ProtocolVersion};

const TAG_LENGTH: usize = 16;
const MAX_FRAGMENT: usize = 16 << 10;

pub static AES_128_GCM: Algorithm = Algorithm { key_length: 16, explicit_nonce: 8, start: start::<Aes128Gcm> };
pub static AES_256_GCM: Algorithm = Algorithm { key_length: 32, explicit_nonce: 8, start: start::<Aes256Gcm> };
pub static CHACHA20_POLY1305: Algorithm =
    Algorithm { key_length: 32, explicit_nonce: 0, start: start::<ChaCha20Poly1305> };

pub struct Algorithm {
    key_length: usize,
    /// How many bytes of its nonce a record of TLS 1.2 carries.
    explicit_nonce: usize,
    start: fn(&AeadKey) -> Box<dyn Cipher>,
}

trait Cipher: Send + Sync {
    fn seal(&self, nonce: [u8; NONCE_LEN], header: &[u8], text: &mut [u8]) -> Result<[u8; TAG_LENGTH], Error>;
    /// `sealed` ends in its tag. Gives the length without that.
    fn open(&self, nonce: [u8; NONCE_LEN], header: &[u8], sealed: &mut [u8]) -> Result<usize, Error>;
}

impl<A: AeadInOut<NonceSize = U12, TagSize = U16> + Send + Sync> Cipher for A {
    fn seal(&self, nonce: [u8; NONCE_LEN], header: &[u8], text: &mut [u8]) -> Result<[u8; TAG_LENGTH], Error> {
        self.encrypt_inout_detached(&nonce.into(), header, text.into()).map(Into::into).or(Err(Error::EncryptError))
    }

    fn open(&self, nonce: [u8; NONCE_LEN], header: &[u8], sealed: &mut [u8]) -> Result<usize, Error> {
        let (text, &mut tag) = sealed.split_last_chunk_mut::<TAG_LENGTH>().ok_or(Error::DecryptError)?;
        self.decrypt_inout_detached(&nonce.into(), header, text.into(), &tag.into()).or(Err(Error::DecryptError))?;
        Ok(text.len())
    }
}

fn start<A: Cipher + KeyInit + 'static>(key: &AeadKey) -> Box<dyn Cipher> {
    Box::new(A::new_from_slice(key.as_ref()).expect("rustls derives a key of the length that was asked for"))
}

struct Tls13Records {
    cipher: Box<dyn Cipher>,
    iv: Iv,
}

impl Tls13AeadAlgorithm for Algorithm {
    fn encrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageEncrypter> {
        Box::new(Tls13Records { cipher: (self.start)(&key), iv })
    }

    fn decrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageDecrypter> {
        Box::new(Tls13Records { cipher: (self.start)(&key), iv })
    }

    fn key_len(&self) -> usize {
        self.key_length
    }

    fn extract_keys(&self, _: AeadKey, _: Iv) -> Result<ConnectionTrafficSecrets, UnsupportedOperationError> {
        Err(UnsupportedOperationError)
    }
}

impl MessageEncrypter for Tls13Records {
    fn encrypt(&mut self, message: OutboundPlainMessage<'_>, sequence: u64) -> Result<OutboundOpaqueMessage, Error> {
        let length = self.encrypted_payload_len(message.payload.len());
        let mut payload = PrefixedPayload::with_capacity(length);
        payload.extend_from_chunks(&message.payload);
        payload.extend_from_slice(&message.typ.to_array());
        let tag = self.cipher.seal(Nonce::new(&self.iv, sequence).0, &make_tls13_aad(length), payload.as_mut())?;
        payload.extend_from_slice(&tag);
        Ok(OutboundOpaqueMessage::new(ContentType::ApplicationData, ProtocolVersion::TLSv1_2, payload))
    }

    fn encrypted_payload_len(&self, length: usize) -> usize {
        length + 1 + TAG_LENGTH
    }
}

impl MessageDecrypter for Tls13Records {
    fn decrypt<'a>(
        &mut self,
        mut message: InboundOpaqueMessage<'a>,
        sequence: u64,
    ) -> Result<InboundPlainMessage<'a>, Error> {
        let header = make_tls13_aad(message.payload.len());
        let length = self.cipher.open(Nonce::new(&self.iv, sequence).0, &header, &mut message.payload)?;
        message.payload.truncate(length);
        message.into_tls13_unpadded_message()
    }
}

struct Tls12Records {
    cipher: Box<dyn Cipher>,
    iv: Iv,
    explicit_nonce: usize,
}

impl Algorithm {
    /// A reader has no `explicit` part, and takes that of each record.
    fn tls12_records(&self, key: &AeadKey, fixed: &[u8], explicit: &[u8]) -> Box<Tls12Records> {
        let mut iv = [0; NONCE_LEN];
        iv.iter_mut().zip(fixed.iter().chain(explicit)).for_each(|(place, byte)| *place = *byte);
        Box::new(Tls12Records { cipher: (self.start)(key), iv: iv.into(), explicit_nonce: self.explicit_nonce })
    }
}

impl Tls12AeadAlgorithm for Algorithm {
    fn encrypter(&self, key: AeadKey, fixed: &[u8], explicit: &[u8]) -> Box<dyn MessageEncrypter> {
        self.tls12_records(&key, fixed, explicit)
    }

    fn decrypter(&self, key: AeadKey, fixed: &[u8]) -> Box<dyn MessageDecrypter> {
        self.tls12_records(&key, fixed, &[])
    }

    fn key_block_shape(&self) -> KeyBlockShape {
        let explicit_nonce_len = self.explicit_nonce;
        KeyBlockShape { enc_key_len: self.key_length, fixed_iv_len: NONCE_LEN - explicit_nonce_len, explicit_nonce_len }
    }

    fn extract_keys(
        &self,
        _: AeadKey,
        _: &[u8],
        _: &[u8],
    ) -> Result<ConnectionTrafficSecrets, UnsupportedOperationError> {
        Err(UnsupportedOperationError)
    }
}

impl MessageEncrypter for Tls12Records {
    fn encrypt(&mut self, message: OutboundPlainMessage<'_>, sequence: u64) -> Result<OutboundOpaqueMessage, Error> {
        let (nonce, length) = (Nonce::new(&self.iv, sequence).0, message.payload.len());
        let mut payload = PrefixedPayload::with_capacity(self.encrypted_payload_len(length));
        payload.extend_from_slice(&nonce[NONCE_LEN - self.explicit_nonce..]);
        payload.extend_from_chunks(&message.payload);
        let header = make_tls12_aad(sequence, message.typ, message.version, length);
        let tag = self.cipher.seal(nonce, &header, &mut payload.as_mut()[self.explicit_nonce..])?;
        payload.extend_from_slice(&tag);
        Ok(OutboundOpaqueMessage::new(message.typ, message.version, payload))
    }

    fn encrypted_payload_len(&self, length: usize) -> usize {
        self.explicit_nonce + length + TAG_LENGTH
    }
}

impl MessageDecrypter for Tls12Records {
    fn decrypt<'a>(
        &mut self,
        mut message: InboundOpaqueMessage<'a>,
        sequence: u64,
    ) -> Result<InboundPlainMessage<'a>, Error> {
        let start = self.explicit_nonce;
        let length = message.payload.len().checked_sub(start + TAG_LENGTH).ok_or(Error::DecryptError)?;
        let header = make_tls12_aad(sequence, message.typ, message.version, length);
        let (explicit, sealed) = message.payload.split_at_mut(start);
        let mut nonce = Nonce::new(&self.iv, sequence).0;
        nonce[NONCE_LEN - start..].copy_from_slice(explicit);
        self.cipher.open(nonce, &header, sealed)?;
        if length > MAX_FRAGMENT {
            return Err(Error::PeerSentOversizedRecord);
        }
        Ok(message.into_plain_message_range(start..start + length))
    }
}
