//! The secrets and settings that put a payload in its signed wrapper, and take it out again.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::Mac;

use super::envelope::{
    Clock, ENCRYPTED, EXPIRES, Envelope, HAS_VALUE_TAG, invalid_signature, malformed, since_epoch,
    unsupported_version,
};
use super::secret::Secret;
use super::{Token, TokenContext, TokenKind};
use crate::error::{Error, ErrorKind, Result};

const VERSION: u8 = 1;
const HEADER_LEN: usize = 14;
const EXPIRY_LEN: usize = 8;
const VALUE_TAG_LEN: usize = 6;
const TAG_LEN: usize = 16;

/// What a [`Paginator`](crate::Paginator) holds.
#[derive(Clone)]
pub(crate) struct Keyring {
    current: Secret,
    others: Vec<Secret>,
    pub lifetime: Option<Duration>,
    pub clock: Arc<Clock>,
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

    /// The secret that signs.
    pub(super) fn current(&self) -> &Secret {
        &self.current
    }

    /// The Unix time at which a token issued now expires.
    fn expiry(&self) -> Option<u64> {
        let end = self.lifetime?.saturating_add(since_epoch(&*self.clock));
        Some(end.as_secs().saturating_add(u64::from(end.subsec_nanos() > 0)))
    }

    /// Signs `payload`. `largest_key` names the key to blame if the token is too long.
    pub(crate) fn seal(
        &self,
        context: &TokenContext,
        payload: &[u8],
        largest_key: impl FnOnce() -> String,
    ) -> Result<Token> {
        let secret = &self.current;
        let expiry = self.expiry().filter(|_| context.purpose == TokenKind::List);
        // Without the feature `encryption`, code that asks for either does not compile.
        let encrypted = self.encrypt || context.confidential;
        let value_tag = secret.value_tag(context);

        let mut bytes = Vec::with_capacity(HEADER_LEN + EXPIRY_LEN + VALUE_TAG_LEN + payload.len() + TAG_LEN);
        bytes.push(VERSION);
        bytes.extend(secret.id);
        bytes.push(
            (u8::from(expiry.is_some()) * EXPIRES)
                | (u8::from(encrypted) * ENCRYPTED)
                | (u8::from(value_tag.is_some()) * HAS_VALUE_TAG),
        );
        if let Some(expiry) = expiry {
            bytes.extend(expiry.to_be_bytes());
        }
        bytes.extend(secret.resource_tag(context));
        bytes.extend(secret.fingerprint(&context.scope, context.description.issued()));
        bytes.extend(value_tag.into_iter().flatten());
        if encrypted {
            #[cfg(feature = "encryption")]
            bytes.extend(super::cipher::encrypt(secret, context, &bytes, payload));
        } else {
            bytes.extend_from_slice(payload);
        }
        bytes.extend(self.tag(context, &bytes));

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
        Ok(Token::new(text))
    }

    pub(crate) fn tag(&self, context: &TokenContext, signed: &[u8]) -> [u8; TAG_LEN] {
        let mac = self.current.mac(context, signed).finalize().into_bytes();
        std::array::from_fn(|i| mac[i])
    }

    /// Checks `token` against `context`, and returns its payload.
    pub(crate) fn open(&self, context: &TokenContext, token: &str) -> Result<Vec<u8>> {
        let envelope = self.authenticate(context, token)?;
        envelope.check_resource()?;
        envelope.check_expiry()?;
        envelope.check_fingerprint()?;
        envelope.into_payload()
    }

    /// Checks the token's tag. Only the version and the key id are read before that.
    pub(super) fn authenticate<'k>(&'k self, context: &'k TokenContext, token: &str) -> Result<Envelope<'k>> {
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
        // Two secrets can share an id, so each with this one is tried.
        let secret = std::iter::once(&self.current)
            .chain(&self.others)
            .filter(|secret| secret.id == signed[1..3])
            .find(|secret| secret.mac(context, signed).verify_truncated_left(tag).is_ok())
            .ok_or_else(invalid_signature)?;
        bytes.truncate(signed.len());
        Envelope::parse(bytes, secret, context, &*self.clock)
    }
}
