//! Keeps `DISTINCT` meaning what it says.
//!
//! [`select`](crate::Listing::select) adds the keys to the select list. Over the values 7, 8, 7,
//! `SELECT DISTINCT k` has two rows, but `SELECT DISTINCT k, id` has three. Whether the added keys
//! tell equal rows apart depends on the data, so the database is asked before a walk's first page.

use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::exec::Executor;
use crate::sql::{Relation, lower};

pub(super) async fn check<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
) -> Result<()> {
    let Some(columns) = relation.distinct_on_fewer else { return Ok(()) };
    if executor.text_rows(&mut relation.statement(&lower::repeated(columns)).0).await?.is_empty() {
        return Ok(());
    }
    let names: Vec<_> = relation.ordering.names().iter().map(|name| format!("`{name}`")).collect();
    Err(Error::unsupported(format!(
        "the query is `DISTINCT`, but rows that it would merge differ in the keys {}, so they would be \
         repeated; select the keys too, or use `group_by` with a model whose `#[tiebreak(unique)]` is \
         the grouped column",
        names.join(", ")
    )))
}
