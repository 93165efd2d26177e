//! How many rows a first sync will bring.

use std::collections::BTreeMap;

use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Executor;
use crate::sync::sql::{NamedColumns, one_row, sql, uncached};
use crate::sync::view::View;
use crate::tree::Pieces;

/// The statement that counts the rows of one resource that a caller may read.
pub(super) struct Count<DB: Dialect> {
    resource: &'static str,
    query: Pieces<DB>,
}

impl<DB: Dialect> Count<DB> {
    pub(super) fn of(view: &View<DB>) -> Self {
        let table = &view.layout.table;
        let select =
            format!("SELECT count(*) AS total FROM {table} WHERE {} AND ", view.layout.is_live(table));
        let query = sql![uncached(sql![select, view.confine_to_grant().condition(false)])];
        Self { resource: view.feed.model.info.resource, query }
    }
}

pub(super) async fn totals<DB: Dialect>(
    counts: Vec<Count<DB>>,
    executor: &mut dyn Executor<DB>,
) -> Result<BTreeMap<String, u64>> {
    let mut totals = BTreeMap::new();
    for Count { resource, query } in counts {
        totals.insert(resource.to_owned(), one_row(executor, query).await?.get("total").unwrap_or(0));
    }
    Ok(totals)
}
