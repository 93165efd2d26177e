//! The bytes that a token's fingerprint and its value tag are taken over.

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::sync::Arc;

/// A list's ordering and filter, or a feed's.
///
/// One with bound values has a second form, which shows them by their `Debug` text. Clients may hold
/// tokens of that form, so it is accepted. It is never issued, because that text can hide a value.
#[derive(Clone, Default)]
pub(crate) struct FingerprintInput {
    issued: Vec<u8>,
    /// Where the second form differs, in order. That form is built only for a token that fails the first.
    debug_parts: Vec<DebugPart>,
    values: Vec<u8>,
}

/// Appends a part of the form with `Debug` text.
type WriteDebug = dyn Fn(&mut Vec<u8>) + Send + Sync;

#[derive(Clone)]
struct DebugPart {
    replaces: Range<usize>,
    write: Arc<WriteDebug>,
}

impl FingerprintInput {
    /// The form that new tokens have.
    pub(crate) fn issued(&self) -> &[u8] {
        &self.issued
    }

    /// The form with `Debug` text, which is the issued one if nothing is bound.
    pub(crate) fn by_debug(&self) -> Cow<'_, [u8]> {
        if self.debug_parts.is_empty() {
            return Cow::Borrowed(&self.issued);
        }
        let mut out = Vec::with_capacity(self.issued.len());
        let mut copied = 0;
        for DebugPart { replaces, write } in &self.debug_parts {
            out.extend_from_slice(&self.issued[copied..replaces.start]);
            write(&mut out);
            copied = replaces.end;
        }
        out.extend_from_slice(&self.issued[copied..]);
        Cow::Owned(out)
    }

    /// Whether `matches` holds of a form that a token may have.
    pub(crate) fn any_form(&self, matches: impl Fn(&[u8]) -> bool) -> bool {
        matches(&self.issued) || (!self.debug_parts.is_empty() && matches(&self.by_debug()))
    }

    /// What the model's own expressions and its tenant give the database. It is empty where the rest
    /// already says that.
    ///
    /// Only code that has a database can know it, which [`Paginator::verify`](crate::Paginator::verify)
    /// has not. So it is no part of the fingerprint, and has a tag of its own that can go unchecked.
    pub(crate) fn values(&self) -> &[u8] {
        &self.values
    }

    /// Appends what `write` does to the [values](Self::values).
    pub(crate) fn append_values(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.values);
    }

    /// Appends what `write` does to both forms.
    pub(crate) fn append(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.issued);
    }

    /// Appends a part that the two forms spell differently.
    pub(crate) fn append_each(
        &mut self,
        issued: impl FnOnce(&mut Vec<u8>),
        by_debug: impl Fn(&mut Vec<u8>) + Send + Sync + 'static,
    ) {
        let start = self.issued.len();
        issued(&mut self.issued);
        self.debug_parts.push(DebugPart { replaces: start..self.issued.len(), write: Arc::new(by_debug) });
    }
}

impl From<Vec<u8>> for FingerprintInput {
    fn from(issued: Vec<u8>) -> Self {
        Self { issued, ..Self::default() }
    }
}

impl<Byte> Extend<Byte> for FingerprintInput
where
    Vec<u8>: Extend<Byte>,
{
    fn extend<I: IntoIterator<Item = Byte>>(&mut self, bytes: I) {
        self.issued.extend(bytes);
    }
}

/// For the MessagePack encoder. It never fails.
impl io::Write for FingerprintInput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.issued.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forms_share_all_but_the_parts_that_differ() {
        let mut input = FingerprintInput::from(vec![1]);
        input.extend([2_u8]);
        assert_eq!(*input.by_debug(), [1, 2]);

        input.append_each(|out| out.push(3), |out| out.extend([3, 4]));
        input.extend([5_u8]);
        input.append_each(|out| out.push(6), |_| {});
        assert_eq!(input.issued(), [1, 2, 3, 5, 6]);
        assert_eq!(*input.by_debug(), [1, 2, 3, 4, 5]);
        assert!(input.any_form(|form| form == [1, 2, 3, 4, 5]));
        assert!(!input.any_form(|form| form == [1, 2]));
    }

    #[test]
    fn the_debug_form_is_not_built_for_a_token_of_the_issued_one() {
        let mut input = FingerprintInput::default();
        input.append_each(|out| out.push(3), |_| panic!("the form is built"));
        assert!(input.any_form(|form| form == [3]));
    }
}
