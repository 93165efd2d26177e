//! A place in a walk that a job saves for itself.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};

use crate::error::{Error, ErrorKind, Result};
use crate::token::TokenContext;
use crate::value::Position;

/// Differs from every token version, so that neither is taken for the other.
const VERSION: u8 = 0x81;

/// Where a [`Batch`](crate::Batch) ended. Save it as text, through `Display` or serde.
///
/// Unlike a typed cursor it holds the keys as they are stored, and serves a composed ordering too.
/// It is neither signed nor encrypted, so it is not for clients.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    pub(crate) digest: [u8; 8],
    pub(crate) position: Position,
}

impl Checkpoint {
    /// Tells one walk from another.
    pub(crate) fn digest(context: &TokenContext) -> [u8; 8] {
        Self::digest_of(context, context.description.issued(), context.description.values())
    }

    fn digest_of(context: &TokenContext, form: &[u8], values: &[u8]) -> [u8; 8] {
        let hash = Sha256::new().chain_update(context.resource).chain_update([0]);
        let hash = hash.chain_update(&context.scope).chain_update(form).chain_update(values).finalize();
        std::array::from_fn(|i| hash[i])
    }

    pub(crate) fn position_for(self, context: &TokenContext) -> Result<Position> {
        // Jobs may hold checkpoints whose digest covers no values.
        let matches_without_values = |form: &[u8]| self.digest == Self::digest_of(context, form, &[]);
        if self.digest != Self::digest(context) && !context.description.any_form(matches_without_values) {
            return Err(Error::new(
                ErrorKind::QueryChanged,
                "the checkpoint is of another resource, tenant, ordering or filter \
                 (a filter that changes by itself, as a cut-off from the clock does, needs `filter_key`)",
            ));
        }
        Ok(self.position)
    }
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = vec![VERSION];
        bytes.extend(self.digest);
        self.position.write(&mut bytes);
        f.write_str(&URL_SAFE_NO_PAD.encode(bytes))
    }
}

impl FromStr for Checkpoint {
    type Err = Error;

    /// Space around the text is ignored, such as the newline that ends a file.
    fn from_str(text: &str) -> Result<Self> {
        let read = || {
            let bytes = URL_SAFE_NO_PAD.decode(text.trim()).ok()?;
            let (digest, position) = bytes.strip_prefix(&[VERSION])?.split_first_chunk()?;
            Some(Self { digest: *digest, position: Position::read(position)? })
        };
        read().ok_or_else(|| Error::new(ErrorKind::MalformedCursor, "the text is not a checkpoint"))
    }
}

impl Serialize for Checkpoint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Checkpoint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
