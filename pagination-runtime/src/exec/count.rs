//! How long a list is. Nothing counts unless it is asked to, because an exact count reads every
//! row.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Executor;
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::sql::{Relation, lower};
use crate::tree::{Rows, Select};

/// How to count a list, for [`Listing::total`](crate::Listing::total).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CountMode {
    /// Reads every row.
    Exact,
    /// Reads one row more than the cap, at most.
    Capped(u32),
    /// Asks the planner, and reads no row. SQLite's has no estimate, so there it is exact.
    Estimate,
    /// Counts only this page and those that follow it in its direction, within the request's bounds,
    /// and reads one row more than the cap at most. From a [`head_cursor`](crate::Page::head_cursor)
    /// that is the "3 new". Only a page by cursor takes it.
    Remaining(u32),
}

/// The length of a list. As JSON: `{"kind": "more_than", "value": 1000}`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "value", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Total {
    /// This many rows.
    Exact(u64),
    /// More rows than this cap.
    MoreThan(u64),
    /// The planner's guess, from statistics that may be old.
    Estimate(u64),
}

impl Total {
    pub(crate) fn capped(rows: u64, cap: u32) -> Self {
        if rows > cap.into() { Self::MoreThan(cap.into()) } else { Self::Exact(rows) }
    }

    /// The number, whatever its kind.
    pub fn value(self) -> u64 {
        let (Self::Exact(value) | Self::MoreThan(value) | Self::Estimate(value)) = self;
        value
    }
}

/// `12`, `1000+` or `~12000`.
impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(value) => write!(f, "{value}"),
            Self::MoreThan(value) => write!(f, "{value}+"),
            Self::Estimate(value) => write!(f, "~{value}"),
        }
    }
}

/// The length of the whole relation, or `None` for no `mode`.
pub(crate) async fn count<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    mode: Option<CountMode>,
) -> Result<Option<Total>> {
    let cap = match (mode, DB::ESTIMATOR) {
        (None, _) => return Ok(None),
        (Some(CountMode::Estimate), Some(estimator)) => {
            let select = Select::all(Rows::Query);
            let (mut statement, _) = relation.statement(&select);
            statement.explain = Some(estimator.explain);
            let plan = executor.text_rows(&mut statement).await?;
            return Ok(Some(Total::Estimate((estimator.read)(&plan).ok_or_else(unreadable)?)));
        }
        (Some(CountMode::Capped(cap)), _) => Some(cap),
        (Some(CountMode::Remaining(_)), _) => {
            return Err(Error::unsupported(
                "`CountMode::Remaining` counts on from a page by cursor; use `CountMode::Capped` here",
            ));
        }
        (Some(_), _) => None,
    };
    let select = lower::count(cap.map(|cap| i64::from(cap) + 1));
    let count = run(executor, relation, &select).await?;
    Ok(Some(cap.map_or(Total::Exact(count), |cap| Total::capped(count, cap))))
}

/// Runs a statement that returns one count.
pub(super) async fn run<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    select: &Select<'_, DB>,
) -> Result<u64> {
    let rows = executor.text_rows(&mut relation.statement(select).0).await?;
    rows.first().and_then(|row| row.number(0)).ok_or_else(unreadable)
}

pub(super) fn unreadable() -> Error {
    Error::unreadable("the database's answer holds no row count".into())
}
