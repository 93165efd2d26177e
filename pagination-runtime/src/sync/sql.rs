//! Small tools for writing the feed's own statements, and for reading their answers.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use diesel::QueryResult;
use diesel::query_builder::{AstPass, QueryFragment};

use crate::dialect::{Dialect, TextRow};
use crate::error::{Error, Result};
use crate::exec::Executor;
use crate::sql::one_of;
use crate::tree::{Fragment, Pieces, verbatim};

/// Joins its arguments into one piece of SQL. Text is written as it is, so it may hold only our own
/// words and quoted names. An `i64` is bound: `sql!["stamp >= ", floor]`.
macro_rules! sql {
    ($($part:expr),* $(,)?) => {{
        let sql = $crate::tree::Pieces::new("");
        $(let sql = $crate::sync::sql::SqlPart::append_to($part, sql);)*
        sql
    }};
}

pub(super) use sql;

/// Something that [`sql!`] takes.
pub(super) trait SqlPart<DB: Dialect> {
    fn append_to(self, sql: Pieces<DB>) -> Pieces<DB>;
}

impl<DB: Dialect> SqlPart<DB> for &'static str {
    fn append_to(self, sql: Pieces<DB>) -> Pieces<DB> {
        sql.text(self)
    }
}

impl<DB: Dialect> SqlPart<DB> for String {
    fn append_to(self, sql: Pieces<DB>) -> Pieces<DB> {
        sql.text(self)
    }
}

impl<DB: Dialect> SqlPart<DB> for i64 {
    fn append_to(self, sql: Pieces<DB>) -> Pieces<DB> {
        sql.then(&DB::bind_count(self))
    }
}

impl<DB: Dialect> SqlPart<DB> for Pieces<DB> {
    fn append_to(self, sql: Pieces<DB>) -> Pieces<DB> {
        sql.then(&self.shared())
    }
}

impl<DB: Dialect> SqlPart<DB> for Fragment<'static, DB> {
    fn append_to(self, sql: Pieces<DB>) -> Pieces<DB> {
        sql.then(&self)
    }
}

impl<DB: Dialect> SqlPart<DB> for &Fragment<'static, DB> {
    fn append_to(self, sql: Pieces<DB>) -> Pieces<DB> {
        sql.then(self)
    }
}

/// The items with `separator` between them.
pub(super) fn separated<DB: Dialect>(
    items: impl IntoIterator<Item: SqlPart<DB>>,
    separator: &'static str,
) -> Pieces<DB> {
    let mut sql = Pieces::new("");
    for (index, item) in items.into_iter().enumerate() {
        sql = item.append_to(if index == 0 { sql } else { sql.text(separator) });
    }
    sql
}

/// Keeps the statement that has `sql` out of Diesel's cache. It is for a list whose length varies, where
/// each length would be another statement.
pub(super) fn uncached<DB: Dialect>(sql: Pieces<DB>) -> Fragment<'static, DB> {
    Arc::new(Uncached(sql))
}

struct Uncached<DB: Dialect>(Pieces<DB>);

impl<DB: Dialect> QueryFragment<DB> for Uncached<DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        out.unsafe_to_cache_prepared();
        self.0.walk_ast(out)
    }
}

/// Reads a row's values by the names of their columns. A column that is missing counts as NULL.
pub(super) trait NamedColumns {
    fn get<T: FromStr>(&self, name: &str) -> Option<T>;

    /// Whether a column that is 1, 0 or NULL is 1.
    fn is_set(&self, name: &str) -> bool {
        self.get(name) == Some(1)
    }
}

impl NamedColumns for TextRow {
    fn get<T: FromStr>(&self, name: &str) -> Option<T> {
        self.named(name)?.parse().ok()
    }
}

/// The condition that `column` has one of the numbers.
pub(super) fn is_one_of<DB: Dialect>(column: &str, numbers: &[i64]) -> Fragment<'static, DB> {
    let values: Vec<_> = numbers.iter().map(|&number| Some(DB::bind_count(number))).collect();
    one_of(&verbatim(column), &values)
}

/// Seconds with six decimals. More than a century is a century, which every calendar can subtract.
#[cfg_attr(
    not(any(feature = "sqlite", feature = "postgres", feature = "mysql", feature = "mariadb")),
    allow(dead_code, reason = "each engine calls it")
)]
pub(super) fn seconds(duration: Duration) -> String {
    let duration = duration.min(Duration::from_secs(100 * 365 * 24 * 60 * 60));
    format!("{}.{:06}", duration.as_secs(), duration.subsec_micros())
}

/// The one row of a query that always has one.
pub(super) async fn one_row<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    mut query: Pieces<DB>,
) -> Result<TextRow> {
    let row = executor.text_rows(&mut query).await?.pop();
    row.ok_or_else(|| Error::unreadable("the database's answer has no row".into()))
}
