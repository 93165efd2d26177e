//! The secrets and settings that put a payload in its signed wrapper, and take it out again.
//!
//! ```text
//! version:1  key id:2  flags:1  [expiry:8]  resource:4  fingerprint:6  payload  tag:16
//! ```
//!
//! Only the version and the key id are read before the tag is checked.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::Mac;

use super::secret::Secret;
use super::{Binding, Purpose, Token};
use crate::error::{Error, ErrorKind, Result};

const VERSION: u8 = 1;
const HEADER_LEN: usize = 14;
const EXPIRY_LEN: usize = 8;
const TAG_LEN: usize = 16;

const EXPIRES: u8 = 1;
const ENCRYPTED: u8 = 2;
const READABLE_FLAGS: u8 = if cfg!(feature = "encryption") { EXPIRES | ENCRYPTED } else { EXPIRES };

/// What a [`Paginator`](crate::Paginator) holds.
#[derive(Clone)]
pub(crate) struct Keyring {
    current: Secret,
    others: Vec<Secret>,
    pub lifetime: Option<Duration>,
    pub clock: Arc<dyn Fn() -> SystemTime + Send + Sync>,
    pub max_token_len: usize,
    /// Whether every token is encrypted. A model can still require it for its own.
    pub encrypt: bool,
}

impl Keyring {
    pub(crate) fn new(secret: &[u8]) -> Result<Self> {
        Ok(Self {
            current: Secret::new(secret)?,
            others: Vec::new(),
            lifetime: None,
            clock: Arc::new(SystemTime::now),
            max_token_len: 4096,
            encrypt: false,
        })
    }

    pub(crate) fn also_verify(&mut self, secret: &[u8]) -> Result<()> {
        self.others.push(Secret::new(secret)?);
        Ok(())
    }

    fn since_epoch(&self) -> Duration {
        (self.clock)().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }

    /// The Unix time at which a token issued now expires.
    fn expiry(&self) -> Option<u64> {
        let end = self.lifetime?.saturating_add(self.since_epoch());
        Some(end.as_secs().saturating_add(u64::from(end.subsec_nanos() > 0)))
    }

    /// Signs `payload`. `largest_key` names the key to blame if the token is too long.
    pub(crate) fn seal(
        &self,
        binding: &Binding,
        payload: &[u8],
        largest_key: impl FnOnce() -> String,
    ) -> Result<Token> {
        let secret = &self.current;
        let expiry = self.expiry().filter(|_| binding.purpose == Purpose::List);
        // Without the feature `encryption`, code that asks for either does not compile.
        let encrypted = self.encrypt || binding.confidential;

        let mut bytes = Vec::with_capacity(HEADER_LEN + EXPIRY_LEN + payload.len() + TAG_LEN);
        bytes.push(VERSION);
        bytes.extend(secret.id);
        bytes.push((u8::from(expiry.is_some()) * EXPIRES) | (u8::from(encrypted) * ENCRYPTED));
        if let Some(expiry) = expiry {
            bytes.extend(expiry.to_be_bytes());
        }
        bytes.extend(secret.resource_tag(binding));
        bytes.extend(secret.fingerprint(binding));
        if encrypted {
            #[cfg(feature = "encryption")]
            bytes.extend(super::cipher::encrypt(secret, binding, &bytes, payload));
        } else {
            bytes.extend_from_slice(payload);
        }
        bytes.extend(self.tag(binding, &bytes));

        let text = URL_SAFE_NO_PAD.encode(bytes);
        if text.len() > self.max_token_len {
            return Err(Error::new(
                ErrorKind::CursorTooLarge,
                format!(
                    "a value of the key `{}` makes a token of {} characters, and the limit is {}; \
                     sort by a prefix of it, or raise `Paginator::max_token_len`",
                    largest_key(),
                    text.len(),
                    self.max_token_len
                ),
            ));
        }
        Ok(Token(text))
    }

    pub(crate) fn tag(&self, binding: &Binding, signed: &[u8]) -> [u8; TAG_LEN] {
        let mac = self.current.mac(binding, signed).finalize().into_bytes();
        std::array::from_fn(|i| mac[i])
    }

    /// Checks `token` against `binding`, and returns its payload.
    pub(crate) fn open(&self, binding: &Binding, token: &str) -> Result<Vec<u8>> {
        if token.len() > self.max_token_len {
            let message = format!("the cursor is longer than the limit of {} characters", self.max_token_len);
            return Err(Error::new(ErrorKind::MalformedCursor, message));
        }
        let mut bytes = URL_SAFE_NO_PAD.decode(token).map_err(|_| malformed())?;
        if bytes.len() < HEADER_LEN + TAG_LEN {
            return Err(malformed());
        }
        if bytes[0] != VERSION {
            return Err(unsupported_version());
        }
        let (signed, tag) = bytes.split_at(bytes.len() - TAG_LEN);
        let secret = std::iter::once(&self.current)
            .chain(&self.others)
            .filter(|secret| secret.id == signed[1..3])
            .find(|secret| secret.mac(binding, signed).verify_truncated_left(tag).is_ok())
            .ok_or_else(|| Error::new(ErrorKind::InvalidSignature, "the cursor's signature is not valid"))?;

        let flags = signed[3];
        if flags & !READABLE_FLAGS != 0 {
            return Err(unsupported_version());
        }
        let body = self.check_claims(secret, binding, flags, &signed[4..])?;
        let header_len = signed.len() - body.len();
        #[cfg(feature = "encryption")]
        if flags & ENCRYPTED != 0 {
            return super::cipher::decrypt(secret, binding, &signed[..header_len], body)
                .ok_or_else(malformed);
        }
        bytes.truncate(signed.len());
        bytes.drain(..header_len);
        Ok(bytes)
    }

    /// Checks the expiry, the resource and the fingerprint, and returns what follows them.
    fn check_claims<'t>(
        &self,
        secret: &Secret,
        binding: &Binding,
        flags: u8,
        mut rest: &'t [u8],
    ) -> Result<&'t [u8]> {
        let expiry = (flags & EXPIRES != 0).then(|| take(&mut rest)).transpose()?.map(u64::from_be_bytes);
        let (resource_tag, fingerprint) = (take(&mut rest)?, take(&mut rest)?);
        if resource_tag != secret.resource_tag(binding) {
            return Err(Error::new(ErrorKind::WrongResource, "the cursor belongs to another list or feed"));
        }
        if expiry.is_some_and(|expiry| self.since_epoch().as_secs() >= expiry) {
            return Err(Error::new(
                ErrorKind::ExpiredCursor,
                "the cursor has expired; start again from the first page",
            ));
        }
        if fingerprint != secret.fingerprint(binding) {
            return Err(Error::query_changed());
        }
        Ok(rest)
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N]> {
    let (head, rest) = bytes.split_first_chunk().ok_or_else(malformed)?;
    *bytes = rest;
    Ok(*head)
}

fn malformed() -> Error {
    Error::new(ErrorKind::MalformedCursor, "the cursor is not a token; send it exactly as it was received")
}

fn unsupported_version() -> Error {
    Error::new(ErrorKind::UnsupportedVersion, "the cursor has a format that this server cannot read")
}
