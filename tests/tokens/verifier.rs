//! A verifier that follows docs/token-format.md step by step, and uses nothing of the library.

use aes_siv::siv::Aes256Siv;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use siphasher::sip::SipHasher24;

pub struct Inputs<'a> {
    pub secrets: &'a [&'a [u8]],
    pub purpose: u8,
    pub resource: &'a str,
    pub scope: &'a [u8],
    pub description: &'a [u8],
    pub now: u64,
}

#[derive(Debug, PartialEq)]
pub struct Verified {
    /// An index into the secrets.
    pub secret: usize,
    pub expiry: Option<u64>,
    pub encrypted: bool,
    pub payload: Vec<u8>,
}

pub fn subkey(secret: &[u8], name: &str, len: usize) -> Vec<u8> {
    let mut key = vec![0; len];
    let info = format!("pagination-runtime v1 {name}");
    hkdf::Hkdf::<Sha256>::new(None, secret).expand(info.as_bytes(), &mut key).unwrap();
    key
}

fn sip_hash(secret: &[u8], name: &str, message: &[u8]) -> [u8; 8] {
    SipHasher24::new_with_key(&subkey(secret, name, 16).try_into().unwrap()).hash(message).to_le_bytes()
}

fn mac(secret: &[u8], scope: &[u8], signed: &[u8]) -> Hmac<Sha256> {
    Hmac::new_from_slice(&subkey(secret, "signature", 32)).unwrap().chain_update([scope, signed].concat())
}

/// The token for a header and a body.
pub fn with_tag(secret: &[u8], scope: &[u8], signed: &[u8]) -> String {
    URL_SAFE_NO_PAD.encode([signed, &mac(secret, scope, signed).finalize().into_bytes()[..16]].concat())
}

fn check(holds: bool, error: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(error) }
}

/// Steps 1 to 11.
pub fn verify(token: &str, inputs: &Inputs<'_>) -> Result<Verified, &'static str> {
    check(token.len() <= 4096, "malformed_cursor")?;
    let bytes = URL_SAFE_NO_PAD.decode(token).or(Err("malformed_cursor"))?;
    check(bytes.len() >= 30, "malformed_cursor")?;
    check(bytes[0] == 1, "unsupported_version")?;

    let (signed, tag) = bytes.split_at(bytes.len() - 16);
    let signed_it = |secret: &&[u8]| {
        subkey(secret, "key id", 2) == bytes[1..3]
            && mac(secret, inputs.scope, signed).verify_truncated_left(tag).is_ok()
    };
    let index = inputs.secrets.iter().position(signed_it).ok_or("invalid_signature")?;
    let secret = inputs.secrets[index];

    check(bytes[3] <= 7, "unsupported_version")?;
    let (expires, encrypted) = (bytes[3] & 1 != 0, bytes[3] & 2 != 0);
    let value_tag_at = if expires { 22 } else { 14 };
    let value_tag_len = if bytes[3] & 4 != 0 { 6 } else { 0 };
    let (header, body) = signed.split_at_checked(value_tag_at + value_tag_len).ok_or("malformed_cursor")?;
    let (resource_tag, fingerprint) = header[value_tag_at - 10..value_tag_at].split_at(4);

    let resource = [&[inputs.purpose], inputs.resource.as_bytes()].concat();
    check(sip_hash(secret, "resource", &resource).starts_with(resource_tag), "wrong_resource")?;
    let expiry = expires.then(|| u64::from_be_bytes(header[4..12].try_into().unwrap()));
    check(expiry.is_none_or(|expiry| inputs.now < expiry), "expired_cursor")?;
    let query = [inputs.scope, inputs.description].concat();
    check(sip_hash(secret, "fingerprint", &query).starts_with(fingerprint), "query_changed")?;

    let payload = if encrypted {
        let mut cipher = Aes256Siv::new_from_slice(&subkey(secret, "encryption", 64)).unwrap();
        cipher.decrypt([inputs.scope, header], body).or(Err("malformed_cursor"))?
    } else {
        body.to_vec()
    };
    Ok(Verified { secret: index, expiry, encrypted, payload })
}

/// A payload's first byte, and the MessagePack values after it.
pub fn parse_payload(payload: &[u8]) -> (u8, Vec<rmpv::Value>) {
    let (&first, mut rest) = payload.split_first().unwrap();
    let mut values = Vec::new();
    while !rest.is_empty() {
        values.push(rmpv::decode::read_value(&mut rest).unwrap());
    }
    (first, values)
}

pub fn pack(value: &rmpv::Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).unwrap();
    bytes
}

/// The `ordering` of a description, from each key's source, type and direction.
pub fn ordering(keys: &[(&str, &str, u8)]) -> Vec<u8> {
    let entry = |&(source, sql_type, direction): &(&str, &str, u8)| {
        rmpv::Value::Array(vec![source.into(), sql_type.into(), direction.into()])
    };
    pack(&keys.iter().map(entry).collect())
}

/// What a timeline's payload holds for one of its sources.
pub fn source_mark(secret: &[u8], resource: &str, scope: &[u8]) -> Vec<u8> {
    let resource = [&[0], resource.as_bytes()].concat();
    let tenant = mac(secret, scope, &resource).finalize().into_bytes();
    [&sip_hash(secret, "resource", &resource)[..4], &tenant[..8]].concat()
}

/// The last field of a header that has the flag 4.
pub fn value_tag(secret: &[u8], scope: &[u8], values: &[u8]) -> Vec<u8> {
    sip_hash(secret, "fingerprint", &[scope, values].concat())[..6].to_vec()
}
