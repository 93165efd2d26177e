//! Encryption of a token's payload.
//!
//! AES-SIV needs no nonce, so one position always gives one token and responses stay cacheable.

use aes_siv::KeyInit;
use aes_siv::siv::Aes256Siv;

use super::TokenContext;
use super::secret::Secret;

fn cipher(secret: &Secret) -> Aes256Siv {
    Aes256Siv::new((&*secret.cipher_key).into())
}

pub(super) fn encrypt(secret: &Secret, context: &TokenContext, header: &[u8], payload: &[u8]) -> Vec<u8> {
    cipher(secret)
        .encrypt([&context.scope, header], payload)
        .expect("two associated strings are within AES-SIV's limit")
}

pub(super) fn decrypt(
    secret: &Secret,
    context: &TokenContext,
    header: &[u8],
    body: &[u8],
) -> Option<Vec<u8>> {
    cipher(secret).decrypt([&context.scope, header], body).ok()
}
