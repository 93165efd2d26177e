//! SQL as `diesel::debug_query` shows it, with its bound values.

use std::fmt::Write;
use std::sync::Arc;

use diesel::query_builder::QueryFragment;

use super::lexer::{BINDS, Lexer, Piece};
use crate::dialect::{Dialect, Lexicon};
use crate::error::{Error, Result};

#[derive(Debug, Clone)]
pub(crate) struct Rendered {
    full: Arc<str>,
    /// Where [`BINDS`] starts.
    binds_at: usize,
    lexicon: &'static Lexicon,
}

impl PartialEq for Rendered {
    fn eq(&self, other: &Self) -> bool {
        self.full == other.full
    }
}

impl Eq for Rendered {}

pub(crate) fn render<DB: Dialect>(fragment: &dyn QueryFragment<DB>, capacity: usize) -> Result<String> {
    let mut full = String::with_capacity(capacity);
    // `to_string` would panic where this returns an error.
    write!(full, "{}", diesel::debug_query::<DB, _>(&fragment))
        .map_err(|_| Error::unsupported("Diesel could not render the query as SQL"))?;
    Ok(full)
}

pub(crate) fn left_open() -> Error {
    Error::unsupported("the query's raw SQL leaves a quote, a comment or a parenthesis unbalanced")
}

impl Rendered {
    pub(crate) fn of<DB: Dialect>(fragment: &dyn QueryFragment<DB>) -> Result<Self> {
        let full = render(fragment, 64)?;
        let lexicon = DB::LEXICON;
        match Lexer::new(&full, lexicon).last() {
            Some((Piece::End, end)) => Ok(Self { binds_at: end.start, full: full.into(), lexicon }),
            _ => Err(left_open()),
        }
    }

    /// The SQL, with placeholders.
    pub(crate) fn text(&self) -> &str {
        self.full[..self.binds_at].trim()
    }

    /// Where that ends in [`with_binds`](Self::with_binds).
    pub(crate) fn text_end(&self) -> usize {
        self.full[..self.binds_at].trim_ascii_end().len()
    }

    pub(crate) fn with_binds(&self) -> &Arc<str> {
        &self.full
    }

    /// The bound values' `Debug` forms, with commas between.
    pub(crate) fn binds(&self) -> &str {
        bind_list(&self.full[self.binds_at + BINDS.len()..])
    }

    /// Whether it is nothing but quoted names with dots between, as Diesel writes a column.
    pub(crate) fn is_column(&self) -> bool {
        let text = self.text();
        let quote = self.lexicon.quote;
        text.starts_with(quote) && text.split(quote).step_by(2).all(|outside| matches!(outside, "" | "."))
    }

    /// Whether `sql` is the same text, whatever the numbers of its placeholders.
    pub(crate) fn has_text(&self, sql: &str) -> bool {
        if self.binds().is_empty() {
            return self.text() == sql;
        }
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        write_unnumbered(self.text(), self.lexicon, &mut ours);
        write_unnumbered(sql, self.lexicon, &mut theirs);
        ours == theirs
    }
}

/// The text after [`BINDS`], without its closing bracket.
pub(crate) fn bind_list(rest: &str) -> &str {
    rest.strip_suffix(']').unwrap_or(rest)
}

/// Appends `sql` with `?` for each placeholder. The number in `$2` depends on what came before.
pub(crate) fn write_unnumbered(sql: &str, lexicon: &'static Lexicon, out: &mut Vec<u8>) {
    let mut written = 0;
    if lexicon.dollars {
        for (_, span) in Lexer::new(sql, lexicon).filter(|(piece, _)| *piece == Piece::Placeholder) {
            out.extend_from_slice(&sql.as_bytes()[written..span.start]);
            out.push(b'?');
            written = span.end;
        }
    }
    out.extend_from_slice(&sql.as_bytes()[written..]);
}

/// Where each value starts in a list of `Debug` forms, and last the list's end plus a separator.
///
/// A hand-written `Debug` can defeat this, so the caller checks the count.
pub(crate) fn value_starts(list: &str) -> Vec<usize> {
    let mut starts = vec![0];
    let (mut depth, mut quoted, mut escaped) = (0_usize, false, false);
    for (at, byte) in list.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if quoted => escaped = true,
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b',' if depth == 0 => starts.push(at + 2),
            _ => {}
        }
    }
    starts.push(list.len() + 2);
    starts
}
