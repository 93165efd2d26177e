//! Asks the planner how it would read a deep page.

use std::fmt::Display;

use super::{Failure, Probe};
use crate::dialect::Strategy;
use crate::plan::Travel;
use crate::position::{Bookmark, KeyTable};
use crate::query::executor::{Executor, finish};
use crate::query::prepared::Prepared;
use crate::sql::{Body, Text};
use crate::{Dialect, PageRequest};

/// Explains pages from deep in a list, in both directions, and fails with the index to create if
/// one would scan a table or sort.
///
/// It asks whether an index can serve the ordering, and does not judge how many rows the filters
/// discard. The list needs 8 rows on SQLite and PostgreSQL. MySQL and MariaDB would rather sort a
/// short one, so there it needs 500, and `ANALYZE TABLE`.
///
/// # Errors
/// [`Failure::Unindexed`], [`Failure::TooFewRows`] or a failed load.
pub fn check_plan<T, E: Display>(load: impl FnOnce(&PageRequest) -> Result<T, E>) -> Result<(), Failure> {
    finish(check_plan_async(async |request| load(request)))
}

/// [`check_plan`], for an async function.
///
/// # Errors
/// The same.
pub async fn check_plan_async<T, E: Display>(
    load: impl AsyncFnOnce(&PageRequest) -> Result<T, E>,
) -> Result<(), Failure> {
    let probe = Probe::plan();
    load(&probe.request()).await.map_err(Failure::load)?;
    probe.findings().map(drop)
}

/// The first line of a plan that scans or sorts. `keys` are those of the whole list.
pub(super) async fn find_fault<DB: Dialect, R>(
    prepared: &mut Prepared<'_, DB>,
    executor: &mut dyn Executor<DB, R>,
    keys: &KeyTable,
    rows: usize,
) -> crate::Result<Option<String>> {
    let Some(prefer_indexes) = DB::GRAMMAR.prefer_indexes else {
        return explain(prepared, executor, keys, rows).await;
    };
    let answer = executor.facts(&mut Text(prefer_indexes.to_owned())).await?;
    let fault = explain(prepared, executor, keys, rows).await;
    let undo = answer.into_iter().flatten().next().and_then(|(_, undo)| undo).unwrap_or_default();
    let undone = executor.facts(&mut Text(undo)).await;
    fault.and_then(|fault| undone.map(|_| fault))
}

async fn explain<DB: Dialect, R>(
    prepared: &mut Prepared<'_, DB>,
    executor: &mut dyn Executor<DB, R>,
    keys: &KeyTable,
    rows: usize,
) -> crate::Result<Option<String>> {
    // Each has most of the list ahead. A planner may rightly sort the few rows that end it.
    for (row, travel) in [(rows / 4, Travel::Forward), (rows * 3 / 4, Travel::Backward)] {
        let seek = prepared.seek(&Bookmark::past(keys.position(row)?, travel), None)?;
        for ranges in prepared.shape.statements(&seek) {
            // A union's branches are explained apart. Together they may sort a page's worth of rows.
            let together = if DB::GRAMMAR.strategy == Strategy::Union { 1 } else { ranges.len() };
            for ranges in ranges.chunks(together) {
                // One row is to a test's table what a page is to a real one.
                let limit = DB::bind_count(1);
                let mut statement =
                    prepared.statement(Body::Page { seek: &seek, ranges, limit, offset: None });
                statement.prefix = DB::GRAMMAR.explain_plan;
                let plan = executor.facts(&mut statement).await?;
                if let Some(fault) = plan.iter().find_map(DB::scans_or_sorts) {
                    return Ok(Some(fault));
                }
            }
        }
    }
    Ok(None)
}
