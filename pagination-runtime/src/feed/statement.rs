//! Small tools for the feed's own statements.

use std::sync::Arc;

use diesel::QueryResult;
use diesel::query_builder::{AstPass, QueryFragment};

use crate::dialect::Dialect;
use crate::tree::{Fragment, Pieces};

/// Stands in SQL text where a bound value goes. No database takes it in a statement.
pub(super) const HOLE: char = '\0';

/// The text with each [`HOLE`] filled by the next of `values`, which start again when they run out.
pub(super) fn fill<DB: Dialect>(sql: &str, values: &[Fragment<'static, DB>]) -> Fragment<'static, DB> {
    let mut parts = sql.split(HOLE).map(str::to_owned);
    let first = Pieces::new(parts.next().unwrap_or_default());
    parts.zip(values.iter().cycle()).fold(first, |sql, (part, value)| sql.then(value).text(part)).shared()
}

/// The items with `separator` between them. Each length is another statement, so none is cached.
pub(super) fn series<DB: Dialect>(
    items: impl IntoIterator<Item = Fragment<'static, DB>>,
    separator: &'static str,
) -> Fragment<'static, DB> {
    let add = |(sql, before): (Pieces<DB>, _), item| (sql.text(before).then(&item), separator);
    Arc::new(Uncached(items.into_iter().fold((Pieces::new(""), ""), add).0))
}

struct Uncached<DB: Dialect>(Pieces<DB>);

impl<DB: Dialect> QueryFragment<DB> for Uncached<DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        out.unsafe_to_cache_prepared();
        self.0.walk_ast(out)
    }
}
