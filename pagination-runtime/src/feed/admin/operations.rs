//! The statements of each operation.

use std::time::Duration;

use super::Blocker;
use super::session::Session;
use crate::feed::layout::{Layout, join};
use crate::feed::pull::state::Health;
use crate::feed::sql::Sql;
use crate::model::Fragment;
use crate::{Dialect, Result};

pub(super) async fn check<DB: Dialect>(layout: &Layout, session: &mut dyn Session<DB>) -> Result<()> {
    let health = Health::new(layout, true);
    let rows =
        session.facts(Sql::new(format!("{} FROM {} s", health.select(), layout.object("state")))).await?;
    health.check(&rows, layout).map(drop)
}

/// The marks are raised before anything is deleted, so it is safe to stop after any statement.
pub(super) async fn purge<DB: Dialect>(
    layout: &Layout,
    session: &mut dyn Session<DB>,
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
    session.execute(Sql::new(raise_marks)).await?;
    let count = session.execute(Sql::new(delete)).await?;
    session.execute(Sql::new(drop_lower_marks)).await?;
    Ok(count)
}

pub(super) async fn new_epoch<DB: Dialect>(layout: &Layout, session: &mut dyn Session<DB>) -> Result<()> {
    session.execute(Sql::new(layout.engine.new_epoch(layout))).await.map(drop)
}

pub(super) async fn adopt_restore<DB: Dialect>(layout: &Layout, session: &mut dyn Session<DB>) -> Result<()> {
    let Some(statement) = layout.engine.adopt_restore(layout) else { return Ok(()) };
    session.execute(Sql::new(statement)).await.map(drop)
}

pub(super) async fn blockers<DB: Dialect>(
    layout: &Layout,
    session: &mut dyn Session<DB>,
) -> Result<Vec<Blocker>> {
    let Some(query) = layout.engine.blockers() else { return Ok(Vec::new()) };
    let blocker = |row: crate::dialect::FactRow| {
        let mut values = row.into_iter().map(|(_, text)| text.filter(|text| !text.is_empty()));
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
    Ok(session.facts(Sql::new(query)).await?.into_iter().filter_map(blocker).collect())
}

pub(super) async fn lock_scope<DB: Dialect>(
    layout: &Layout,
    session: &mut dyn Session<DB>,
    scope: Result<Vec<Option<Fragment<'static, DB>>>>,
) -> Result<()> {
    let Some((before, after)) = layout.engine.lock_counter(layout) else { return Ok(()) };
    let key = layout.tenants.iter().zip(scope?).filter(|(tenant, _)| layout.engine.counter_key(tenant));
    let statement =
        key.filter_map(|(_, value)| value).fold(Sql::new(before), |sql, value| sql.text(", ").then(&value));
    session.execute(statement.text(after)).await.map(drop)
}
