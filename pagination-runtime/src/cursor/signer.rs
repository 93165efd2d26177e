//! Signs and opens the tokens of one list.

use std::borrow::Cow;

use super::Paginator;
use crate::error::{Error, Result};
use crate::token::{Token, TokenContext};
use crate::value::{DirectedPosition, Position};

pub(crate) struct Signer {
    pub paginator: Paginator,
    pub context: TokenContext,
    /// For the message about a key that is too long for a token.
    pub key_names: Vec<Cow<'static, str>>,
}

impl Signer {
    pub(crate) fn sign(&self, directed_position: &DirectedPosition) -> Result<Token> {
        self.paginator.0.seal(&self.context, &directed_position.to_payload(), || {
            self.key_names[directed_position.position.as_ref().map_or(0, Position::largest)].to_string()
        })
    }

    pub(crate) fn open(&self, token: &str) -> Result<DirectedPosition> {
        DirectedPosition::from_payload(&self.paginator.0.open(&self.context, token)?)
            .ok_or_else(Error::query_changed)
    }
}
