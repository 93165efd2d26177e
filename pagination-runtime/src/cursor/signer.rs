//! Signs and opens the tokens of one list.

use std::borrow::Cow;

use super::Paginator;
use crate::error::{Error, Result};
use crate::token::{Binding, Token};
use crate::value::{Bookmark, Position};

pub(crate) struct Signer {
    pub paginator: Paginator,
    pub binding: Binding,
    /// For the message about a key that is too long for a token.
    pub key_names: Vec<Cow<'static, str>>,
}

impl Signer {
    pub(crate) fn sign(&self, bookmark: &Bookmark) -> Result<Token> {
        self.paginator.0.seal(&self.binding, &bookmark.to_payload(), || {
            self.key_names[bookmark.position.as_ref().map_or(0, Position::largest)].to_string()
        })
    }

    pub(crate) fn open(&self, token: &str) -> Result<Bookmark> {
        Bookmark::from_payload(&self.paginator.0.open(&self.binding, token)?).ok_or_else(Error::query_changed)
    }
}
