//! Signs and opens the tokens of one timeline.

use std::borrow::Cow;

use super::cursor::TimelineCursor;
use crate::cursor::Paginator;
use crate::error::{Error, Result};
use crate::token::{TimelineContext, Token};

pub(super) struct TimelineSigner {
    pub paginator: Paginator,
    pub context: TimelineContext,
    /// For the message about a key that is too long for a token.
    pub key_names: Vec<Cow<'static, str>>,
}

impl TimelineSigner {
    pub(super) fn sign(&self, cursor: &TimelineCursor) -> Result<Token> {
        self.context.seal(&self.paginator.0, &cursor.to_payload(), || self.key_names.join("` or `"))
    }

    pub(super) fn open(&self, token: &str) -> Result<TimelineCursor> {
        let payload = self.context.open(&self.paginator.0, token)?;
        TimelineCursor::from_payload(&payload).ok_or_else(Error::query_changed)
    }
}
