//! Asks the planner how it would read a deep page.

use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::{Executor, Restore};
use crate::plan::Travel;
use crate::sql::{Relation, lower};
use crate::tree::{Care, Rows};
use crate::value::{Bookmark, KeyTable};

/// The first line of a plan that scans or sorts. `keys` are those of the whole list.
pub(crate) async fn find_scan_or_sort<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    keys: &KeyTable,
    rows: usize,
) -> Result<Option<String>> {
    let restore = Restore::after(executor, DB::PREFER_INDEXES).await?;
    let found = explain(executor, relation, keys, rows).await;
    restore.run(executor, found).await
}

async fn explain<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    keys: &KeyTable,
    rows: usize,
) -> Result<Option<String>> {
    // Each has most of the list ahead. A planner may rightly sort the few rows that end it.
    for (row, travel) in [(rows / 4, Travel::Forward), (rows * 3 / 4, Travel::Backward)] {
        let seek = relation.seek(&Bookmark::past(keys.position(row)?, travel), None)?;
        for ranges in relation.turns(&seek) {
            // One row is to a test's table what a page is to a real one.
            let page = lower::page(&relation.source, &seek, &ranges, 1, false, Care::Plain);
            // A union's branches are explained apart. Together they may sort a page's worth of rows.
            let selects =
                if let Rows::Union(branches) = &page.from { branches } else { std::slice::from_ref(&page) };
            for select in selects {
                let (mut statement, _) = relation.statement(select);
                statement.explain = Some(DB::EXPLAIN);
                if let Some(found) =
                    executor.text_rows(&mut statement).await?.iter().find_map(DB::scans_or_sorts)
                {
                    return Ok(Some(found));
                }
            }
        }
    }
    Ok(None)
}
