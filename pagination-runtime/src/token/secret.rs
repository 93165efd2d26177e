//! The subkeys of one secret. Each purpose has its own, so that no output of one says anything
//! about another.

use std::hash::Hasher;

use hkdf::Hkdf;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use siphasher::sip::SipHasher24;
use zeroize::Zeroizing;

use super::TokenContext;
use crate::error::{Error, ErrorKind, Result};

const MIN_LEN: usize = 32;

#[derive(Clone)]
pub(super) struct Secret {
    pub id: [u8; 2],
    mac: Hmac<Sha256>,
    resource_key: Zeroizing<[u8; 16]>,
    fingerprint_key: Zeroizing<[u8; 16]>,
    #[cfg(feature = "encryption")]
    pub cipher_key: Zeroizing<[u8; 64]>,
}

impl Secret {
    pub(crate) fn new(secret: &[u8]) -> Result<Self> {
        if secret.len() < MIN_LEN {
            return Err(Error::new(
                ErrorKind::WeakSecret,
                format!("a secret needs at least {MIN_LEN} random bytes; `openssl rand -hex 32` prints one"),
            ));
        }
        let hkdf = Hkdf::<Sha256>::new(None, secret);
        let signing_key = subkey::<32>(&hkdf, "signature");
        Ok(Self {
            id: *subkey(&hkdf, "key id"),
            mac: Hmac::new_from_slice(&*signing_key).expect("HMAC takes a key of any length"),
            resource_key: subkey(&hkdf, "resource"),
            fingerprint_key: subkey(&hkdf, "fingerprint"),
            #[cfg(feature = "encryption")]
            cipher_key: subkey(&hkdf, "encryption"),
        })
    }

    /// The scope is one self-delimiting value, so it cannot run into the signed bytes.
    pub(crate) fn mac(&self, context: &TokenContext, signed: &[u8]) -> Hmac<Sha256> {
        self.mac.clone().chain_update(&context.scope).chain_update(signed)
    }

    pub(crate) fn resource_tag(&self, context: &TokenContext) -> [u8; 4] {
        short_hash(&self.resource_key, &[&[context.purpose as u8], context.resource.as_bytes()])
    }

    /// Keyed, so that a token cannot be used to test guesses at a filter's values. The scope is
    /// part of it, so that two tenants cannot tell whether their filters are alike.
    pub(crate) fn fingerprint(&self, scope: &[u8], input: &[u8]) -> [u8; 6] {
        short_hash(&self.fingerprint_key, &[scope, input])
    }

    /// The tag of the context's [values](super::FingerprintInput::values), if it has any.
    pub(crate) fn value_tag(&self, context: &TokenContext) -> Option<[u8; 6]> {
        let values = context.description.values();
        (!values.is_empty()).then(|| self.fingerprint(&context.scope, values))
    }

    /// Stands for the tenant of a timeline's source. No token's header starts with the byte 0, so this
    /// is never part of a token's tag.
    pub(crate) fn tenant_tag(&self, source: &TokenContext) -> [u8; 8] {
        let mac = self.mac(source, &[0]).chain_update(source.resource).finalize().into_bytes();
        std::array::from_fn(|i| mac[i])
    }
}

fn subkey<const N: usize>(hkdf: &Hkdf<Sha256>, name: &str) -> Zeroizing<[u8; N]> {
    let mut key = Zeroizing::new([0; N]);
    hkdf.expand_multi_info(&[b"pagination-runtime v1 ", name.as_bytes()], &mut *key)
        .expect("subkeys are far below HKDF's output limit");
    key
}

/// The short hashes lie under the HMAC. They choose the error to give, and guard against nothing
/// but mistakes.
fn short_hash<const N: usize>(key: &[u8; 16], parts: &[&[u8]]) -> [u8; N] {
    let mut hasher = SipHasher24::new_with_key(key);
    for part in parts {
        hasher.write(part);
    }
    let hash = hasher.finish().to_le_bytes();
    std::array::from_fn(|i| hash[i])
}
