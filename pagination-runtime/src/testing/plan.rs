//! Checks that an index serves a list.

use std::fmt::Display;

use super::{Failure, judge};
use crate::exec::finish;
use crate::list::PageRequest;
use crate::list::probe::{Probe, Question};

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
    let probe = Probe::new(Question::Plan);
    load(&probe.request()).await.map_err(Failure::load)?;
    judge(&probe).map(drop)
}
