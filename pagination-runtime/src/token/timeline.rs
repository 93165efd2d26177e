//! The envelope of a timeline's token.
//!
//! A list's signature covers its tenant. A timeline has one for each source, and a token may outlive a
//! source, whose tenant the server then no longer knows. So the signature covers none, and the
//! payload starts with a keyed mark of each source's resource and tenant. The marks tell a timeline
//! that has changed from one of another tenant.

use super::envelope::{invalid_signature, malformed, wrong_resource};
use super::secret::Secret;
use super::{FingerprintInput, Keyring, Token, TokenContext, TokenKind};
use crate::error::{ErrorKind, Result};

/// The empty MessagePack array, which is no model's tenant.
const NO_SCOPE: u8 = 0x90;

const RESOURCE_LEN: usize = 4;
const MARK_LEN: usize = RESOURCE_LEN + 8;

/// The tag of a source's resource, and then of its tenant.
type SourceTag = [u8; MARK_LEN];

/// What a timeline's tokens are valid for.
pub(crate) struct TimelineContext {
    whole: TokenContext,
    sources: Vec<TokenContext>,
}

impl TimelineContext {
    /// A token counts them in one byte.
    pub(crate) const MAX_SOURCES: usize = 255;

    /// `sources` has the context of each source as a list, from one to [`Self::MAX_SOURCES`] of them.
    pub(crate) fn new(sources: Vec<TokenContext>) -> Self {
        let mut input = FingerprintInput::from(Vec::with_capacity(256));
        for source in &sources {
            // Writing to a `Vec` cannot fail.
            let _ = rmp::encode::write_str(&mut input, source.resource);
            input.extend(&source.scope);
            let _ = rmp::encode::write_bin(&mut input, source.description.issued());
            let values = source.description.values();
            if !values.is_empty() {
                input.append_values(|out| drop(rmp::encode::write_bin(out, values)));
            }
        }
        let whole = TokenContext {
            purpose: TokenKind::List,
            resource: "",
            scope: vec![NO_SCOPE],
            description: input,
            confidential: sources.iter().any(|source| source.confidential),
        };
        Self { whole, sources }
    }

    /// As [`Keyring::seal`].
    pub(crate) fn seal(
        &self,
        keyring: &Keyring,
        payload: &[u8],
        largest_key: impl FnOnce() -> String,
    ) -> Result<Token> {
        let marks = self.marks(keyring.current());
        let marked = [&[marks.len() as u8], marks.as_flattened(), payload].concat();
        keyring.seal(&self.whole, &marked, largest_key)
    }

    /// As [`Keyring::open`]. A token of the same tenants and of other sources gives `query_changed`.
    pub(crate) fn open(&self, keyring: &Keyring, token: &str) -> Result<Vec<u8>> {
        let envelope = match keyring.authenticate(&self.whole, token) {
            Err(error) if error.kind() == ErrorKind::InvalidSignature => {
                return keyring.open(&self.unmarked(), token);
            }
            envelope => envelope?,
        };
        envelope.check_resource()?;
        // The marks come first, so that a stranger's token is never taken for a stale one.
        let is_current = envelope.check_expiry().and_then(|()| envelope.check_fingerprint());
        let ours = self.marks(envelope.secret());
        let marked = envelope.into_payload()?;
        let (&count, rest) = marked.split_first().ok_or_else(malformed)?;
        let (theirs, payload) = rest.split_at_checked(usize::from(count) * MARK_LEN).ok_or_else(malformed)?;
        check_marks(theirs.as_chunks().0, &ours)?;
        is_current.map(|()| payload.to_vec())
    }

    fn marks(&self, secret: &Secret) -> Vec<SourceTag> {
        let mark = |source| {
            let mut mark = [0; MARK_LEN];
            mark[..RESOURCE_LEN].copy_from_slice(&secret.resource_tag(source));
            mark[RESOURCE_LEN..].copy_from_slice(&secret.tenant_tag(source));
            mark
        };
        let mut marks: Vec<_> = self.sources.iter().map(mark).collect();
        marks.sort_unstable();
        marks.dedup();
        marks
    }

    /// The context of a token with no marks, which clients may hold. Its signature covers every tenant.
    fn unmarked(&self) -> TokenContext {
        let mut scope = Vec::new();
        let mut input = Vec::new();
        let _ = rmp::encode::write_array_len(&mut scope, self.sources.len() as u32);
        for source in &self.sources {
            scope.extend(&source.scope);
            let _ = rmp::encode::write_str(&mut input, source.resource);
            let _ = rmp::encode::write_bin(&mut input, &source.description.by_debug());
        }
        TokenContext { resource: self.sources[0].resource, scope, description: input.into(), ..self.whole }
    }
}

/// Passes if the token's timeline can have become ours by losing, gaining or moving sources.
fn check_marks(theirs: &[SourceTag], ours: &[SourceTag]) -> Result<()> {
    let mut lost = theirs.iter().filter(|mark| !ours.contains(mark));
    let gained = || ours.iter().filter(|mark| !theirs.contains(mark));
    // One resource that is both lost and gained is a change of its tenant.
    if lost.any(|lost| gained().any(|gained| gained[..RESOURCE_LEN] == lost[..RESOURCE_LEN])) {
        return Err(invalid_signature());
    }
    if gained().count() == ours.len() {
        return Err(wrong_resource());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mark(resource: u8, tenant: u8) -> SourceTag {
        std::array::from_fn(|index| if index < RESOURCE_LEN { resource } else { tenant })
    }

    #[test]
    fn sources_may_come_and_go_but_a_tenant_may_not_change() {
        let theirs = [mark(1, 7), mark(2, 7)];
        let check = |ours: &[SourceTag]| check_marks(&theirs, ours).map_err(|error| error.kind());
        assert_eq!(check(&[mark(1, 7)]), Ok(()));
        assert_eq!(check(&[mark(2, 7), mark(3, 7)]), Ok(()));
        assert_eq!(check(&[mark(1, 7), mark(2, 8)]), Err(ErrorKind::InvalidSignature));
        assert_eq!(check(&[mark(3, 7)]), Err(ErrorKind::WrongResource));
    }
}
