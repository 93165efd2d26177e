//! The statements of each operation.

use std::time::Duration;

use super::Blocker;
use crate::dialect::{Dialect, TextRow};
use crate::error::Result;
use crate::exec::Executor;
use crate::feed::health::Health;
use crate::feed::layout::{Layout, join};
use crate::model::Tenant;
use crate::tree::Pieces;

pub(super) async fn check<DB: Dialect>(layout: &Layout, executor: &mut dyn Executor<DB>) -> Result<()> {
    let health = Health::new(layout, true);
    let rows = executor
        .text_rows(&mut Pieces::new(format!("{} FROM {} s", health.select(), layout.object("state"))))
        .await?;
    health.check(&rows, layout).map(drop)
}

/// The marks are raised before anything is deleted, so it is safe to stop after any statement.
pub(super) async fn purge<DB: Dialect>(
    layout: &Layout,
    executor: &mut dyn Executor<DB>,
    older_than: Duration,
) -> Result<usize> {
    let (removals, purged) = (layout.object("removals"), layout.object("purged"));
    let scope = join(layout.scope(), "", |column| format!("{}, ", column.copy));
    let groups =
        if scope.is_empty() { String::new() } else { format!(" GROUP BY {}", scope.trim_end_matches(", ")) };
    // The condition that the mark `mark` is of the same scope as the row `row`.
    let same_scope = |row: &str| {
        join(layout.scope(), "", |column| match (&column.copy, column.nullable) {
            (copy, false) => format!(" AND mark.{copy} = {row}.{copy}"),
            (copy, true) => {
                format!(" AND (mark.{copy} = {row}.{copy} OR mark.{copy} IS NULL AND {row}.{copy} IS NULL)")
            }
        })
    };
    let raise_marks = format!(
        "INSERT INTO {purged} ({scope}stamp) SELECT * FROM (\
         SELECT {scope}max(stamp) AS stamp FROM {removals} WHERE {}{groups}) marks WHERE stamp IS NOT NULL",
        layout.engine.is_purgeable(layout, older_than)
    );
    let delete = format!(
        "DELETE FROM {removals} WHERE EXISTS (SELECT 1 FROM {purged} mark WHERE mark.stamp >= {removals}.stamp{})",
        same_scope(&removals)
    );
    // MySQL reads the table that it deletes from only through a copy, which DISTINCT makes.
    let drop_lower_marks = format!(
        "DELETE FROM {purged} WHERE entry IN (SELECT entry FROM (\
         SELECT DISTINCT low.entry FROM {purged} low JOIN {purged} mark ON mark.stamp > low.stamp{}) superseded)",
        same_scope("low")
    );
    executor.execute(&mut Pieces::new(raise_marks)).await?;
    let count = executor.execute(&mut Pieces::new(delete)).await?;
    executor.execute(&mut Pieces::new(drop_lower_marks)).await?;
    Ok(count)
}

pub(super) async fn new_epoch<DB: Dialect>(layout: &Layout, executor: &mut dyn Executor<DB>) -> Result<()> {
    executor.execute(&mut Pieces::new(layout.engine.new_epoch(layout))).await.map(drop)
}

pub(super) async fn adopt_restore<DB: Dialect>(
    layout: &Layout,
    executor: &mut dyn Executor<DB>,
) -> Result<()> {
    let Some(statement) = layout.engine.adopt_restore(layout) else { return Ok(()) };
    executor.execute(&mut Pieces::new(statement)).await.map(drop)
}

pub(super) async fn blockers<DB: Dialect>(
    layout: &Layout,
    executor: &mut dyn Executor<DB>,
) -> Result<Vec<Blocker>> {
    let Some(query) = layout.engine.blockers() else { return Ok(Vec::new()) };
    let blocker = |row: TextRow| {
        let mut values = row.0.into_iter().map(|(_, text)| text.filter(|text| !text.is_empty()));
        let mut next = || values.next().flatten();
        Some(Blocker {
            transaction_id: next()?.parse().ok()?,
            process_id: next().and_then(|text| text.parse().ok()),
            database: next(),
            user: next(),
            application: next(),
            state: next(),
            prepared_as: next(),
            open_for: next().and_then(|text| text.parse().ok()).map(Duration::from_millis),
        })
    };
    Ok(executor.text_rows(&mut Pieces::new(query)).await?.into_iter().filter_map(blocker).collect())
}

pub(super) async fn lock_scope<DB: Dialect>(
    layout: &Layout,
    executor: &mut dyn Executor<DB>,
    tenant: Result<Tenant<DB>>,
) -> Result<()> {
    let Some((before, after)) = layout.engine.lock_counter(layout) else { return Ok(()) };
    let key =
        layout.tenants.iter().zip(tenant?.values).filter(|(tenant, _)| layout.engine.counter_key(tenant));
    let statement = key
        .filter_map(|(_, value)| value)
        .fold(Pieces::new(before), |sql, value| sql.text(", ").then(&value));
    executor.execute(&mut statement.text(after)).await.map(drop)
}
