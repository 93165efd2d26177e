//! A table's name, and its keys as `CREATE INDEX` and `ALTER TABLE` want them: unqualified.

use diesel::query_builder::QueryFragment;

use crate::dialect::Dialect;
use crate::error::Result;
use crate::plan::Step;
use crate::scan::{Lexer, Piece, Rendered};
use crate::tree::IndexPart;

pub(super) struct Table {
    /// The quoted name, with its schema if it has one.
    pub full: String,
    /// Where the table's own name starts in `full`.
    own: usize,
    quote: char,
}

impl Table {
    pub(crate) fn new<DB: Dialect>(table: &dyn QueryFragment<DB>) -> Result<Self> {
        let (full, quote) = (Rendered::of(table)?.text().to_owned(), DB::LEXICON.quote);
        let mut quoted = false;
        let dot = full.char_indices().find(|&(_, c)| {
            quoted ^= c == quote;
            c == '.' && !quoted
        });
        Ok(Self { own: dot.map_or(0, |(at, _)| at + 1), full, quote })
    }

    /// The schema with its dot, and the table's own name.
    pub(crate) fn parts(&self) -> (&str, &str) {
        self.full.split_at(self.own)
    }

    /// `name` comes from [`slug`](crate::dialect::slug), so it holds no quote.
    pub(crate) fn quoted(&self, name: &str) -> String {
        format!("{0}{name}{0}", self.quote)
    }

    /// `None` if the key has another table's column, a subquery or a bound value.
    pub(crate) fn localize<DB: Dialect>(&self, key: &Rendered, step: Step) -> Option<IndexPart> {
        let sql = key.text().replace(&format!("{}.", self.full), "");
        let pieces: Vec<_> = Lexer::new(&sql, DB::LEXICON).collect();
        let reaches_out = pieces.iter().any(|(piece, span)| {
            *piece == Piece::Placeholder || sql[span.clone()].eq_ignore_ascii_case("SELECT")
        });
        let is_column = key.is_column() || matches!(pieces[..], [(Piece::Word, _)]);
        (!reaches_out && !sql.contains(&format!("{0}.{0}", self.quote))).then_some(IndexPart {
            sql,
            is_column,
            step,
        })
    }
}
