//! A token whose signature is right, and the checks that follow that one.
//!
//! ```text
//! version:1  key id:2  flags:1  [expiry:8]  resource:4  fingerprint:6  [value tag:6]  payload  tag:16
//! ```

use std::time::{Duration, SystemTime};

use super::TokenContext;
use super::secret::Secret;
use crate::error::{Error, ErrorKind, Result};

pub(super) const EXPIRES: u8 = 1;
pub(super) const ENCRYPTED: u8 = 2;
pub(super) const HAS_VALUE_TAG: u8 = 4;
const READABLE_FLAGS: u8 = EXPIRES | HAS_VALUE_TAG | if cfg!(feature = "encryption") { ENCRYPTED } else { 0 };

pub(super) type Clock = dyn Fn() -> SystemTime + Send + Sync;

pub(super) fn since_epoch(clock: &Clock) -> Duration {
    clock().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

pub(super) struct Envelope<'k> {
    /// The secret that signed it, whose subkeys serve every other check.
    secret: &'k Secret,
    context: &'k TokenContext,
    clock: &'k Clock,
    /// The token's bytes before its tag.
    signed: Vec<u8>,
    header_len: usize,
    #[cfg(feature = "encryption")]
    is_encrypted: bool,
    expiry: Option<u64>,
    resource_tag: [u8; 4],
    fingerprint: [u8; 6],
    value_tag: Option<[u8; 6]>,
}

impl<'k> Envelope<'k> {
    pub(super) fn parse(
        signed: Vec<u8>,
        secret: &'k Secret,
        context: &'k TokenContext,
        clock: &'k Clock,
    ) -> Result<Self> {
        let mut rest = &signed[..];
        let [_version, _, _, flags] = take(&mut rest)?;
        if flags & !READABLE_FLAGS != 0 {
            return Err(unsupported_version());
        }
        let expiry = if flags & EXPIRES == 0 { None } else { Some(u64::from_be_bytes(take(&mut rest)?)) };
        let resource_tag = take(&mut rest)?;
        let fingerprint = take(&mut rest)?;
        let value_tag = if flags & HAS_VALUE_TAG == 0 { None } else { Some(take(&mut rest)?) };
        Ok(Self {
            secret,
            context,
            clock,
            header_len: signed.len() - rest.len(),
            signed,
            #[cfg(feature = "encryption")]
            is_encrypted: flags & ENCRYPTED != 0,
            expiry,
            resource_tag,
            fingerprint,
            value_tag,
        })
    }

    pub(super) fn secret(&self) -> &'k Secret {
        self.secret
    }

    pub(super) fn check_resource(&self) -> Result<()> {
        if self.resource_tag != self.secret.resource_tag(self.context) {
            return Err(wrong_resource());
        }
        Ok(())
    }

    pub(super) fn check_expiry(&self) -> Result<()> {
        if self.expiry.is_some_and(|expiry| since_epoch(self.clock).as_secs() >= expiry) {
            let message = "the cursor has expired; start again from the first page";
            return Err(Error::new(ErrorKind::ExpiredCursor, message));
        }
        Ok(())
    }

    pub(super) fn check_fingerprint(&self) -> Result<()> {
        let TokenContext { scope, description: input, .. } = self.context;
        if !input.any_form(|form| self.fingerprint == self.secret.fingerprint(scope, form)) {
            return Err(Error::query_changed());
        }
        // Whoever signs or verifies a typed cursor has no database, and so no values to compare.
        if let Some(theirs) = self.value_tag
            && self.secret.value_tag(self.context).is_some_and(|ours| ours != theirs)
        {
            return Err(Error::query_changed());
        }
        Ok(())
    }

    pub(super) fn into_payload(mut self) -> Result<Vec<u8>> {
        #[cfg(feature = "encryption")]
        if self.is_encrypted {
            let (header, body) = self.signed.split_at(self.header_len);
            return super::cipher::decrypt(self.secret, self.context, header, body).ok_or_else(malformed);
        }
        self.signed.drain(..self.header_len);
        Ok(self.signed)
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N]> {
    let (head, rest) = bytes.split_first_chunk().ok_or_else(malformed)?;
    *bytes = rest;
    Ok(*head)
}

pub(super) fn malformed() -> Error {
    Error::new(ErrorKind::MalformedCursor, "the cursor is not a token; send it exactly as it was received")
}

pub(super) fn unsupported_version() -> Error {
    Error::new(ErrorKind::UnsupportedVersion, "the cursor has a format that this server cannot read")
}

pub(super) fn invalid_signature() -> Error {
    Error::new(ErrorKind::InvalidSignature, "the cursor's signature is not valid")
}

pub(super) fn wrong_resource() -> Error {
    Error::new(ErrorKind::WrongResource, "the cursor belongs to another list or feed")
}
