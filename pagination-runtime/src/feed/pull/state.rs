//! What the bookkeeping says of one scope, read in one statement.

use super::cursor::CommitCursor;
use super::{Job, resync};
use crate::dialect::FactRow;
use crate::feed::engine::Fault;
use crate::feed::layout::Layout;
use crate::feed::sql::Sql;
use crate::model::Fragment;
use crate::query::executor::Executor;
use crate::{Dialect, Result};

pub(super) struct State {
    pub epoch: i64,
    /// No transaction can still commit with a lower stamp.
    pub horizon: i64,
    /// How far above the horizon the next stamp is. A replica does not know.
    headroom: Option<i64>,
    /// The highest stamp among the scope's purged removals.
    purged: Option<i64>,
    /// The highest stamp among the tenant's rows.
    pub last_row: Option<i64>,
    pub last_removal: Option<i64>,
}

impl State {
    /// Fails unless the feed still has every change that follows `cursor`.
    pub fn admit(&self, cursor: &CommitCursor) -> Result<()> {
        if cursor.epoch != self.epoch {
            Err(resync("the feed has been reset since the cursor was issued"))
        } else if self.headroom.is_some_and(|room| cursor.frontier() > self.horizon.saturating_add(room)) {
            Err(resync("the cursor is ahead of the database, which has been restored to an earlier state"))
        } else if self.purged.is_some_and(|purged| purged >= cursor.next_removal().max(cursor.floor)) {
            Err(resync("tombstones that follow the cursor have been purged"))
        } else {
            Ok(())
        }
    }
}

/// The conditions under which a feed is unavailable.
pub(in crate::feed) struct Health(Vec<(String, Fault)>);

impl Health {
    pub fn new(layout: &Layout, thorough: bool) -> Self {
        let mut faults = vec![(format!("s.layout <> {}", layout.hash()), Fault::OtherColumns)];
        faults.extend(layout.engine.faults(layout));
        if thorough {
            faults.extend(layout.engine.costly_faults(layout));
        }
        Self(faults)
    }

    /// The start of a query on the state table, up to its first column.
    pub fn select(&self) -> String {
        let cases = self.0.iter().enumerate().map(|(index, (test, _))| format!(" WHEN {test} THEN {index}"));
        format!("SELECT CASE{} END", cases.collect::<String>())
    }

    /// The query's other columns.
    pub fn check(&self, rows: &[FactRow], layout: &Layout) -> Result<Vec<Option<i64>>> {
        let row = rows.first().ok_or_else(|| Fault::Missing.error(layout))?;
        let mut numbers = row.iter().map(|(_, text)| text.as_ref().and_then(|text| text.parse().ok()));
        match numbers.next().flatten().and_then(|index: i64| self.0.get(index as usize)) {
            Some((_, fault)) => Err(fault.error(layout)),
            None => Ok(numbers.collect()),
        }
    }
}

impl<DB: Dialect> Job<DB> {
    /// The horizon, as a subquery.
    pub(super) fn horizon(&self) -> Fragment<'static, DB> {
        let Layout { engine, tenants, .. } = &self.layout;
        let mut sql = Sql::new("(").text(engine.horizon(&self.layout));
        for (tenant, value) in tenants.iter().zip(&self.scope) {
            if let Some(value) = value.as_ref().filter(|_| engine.counter_key(tenant)) {
                sql = sql.text(format!(" AND {} = ", tenant.copy)).then(value);
            }
        }
        sql.text(")").shared()
    }

    pub(super) async fn state<M>(&self, executor: &mut dyn Executor<DB, M>) -> Result<State> {
        let layout = &self.layout;
        let health = Health::new(layout, false);
        let mut sql = Sql::new(health.select())
            .text(", s.epoch, ")
            .then(&self.horizon())
            .text(format!(
                ", {}, (SELECT max(stamp) FROM {} WHERE ",
                layout.engine.headroom(),
                layout.object("purged")
            ))
            .then(&self.in_scope(self.copies("purged"), true))
            .text(format!("), (SELECT max({}) FROM {} WHERE ", layout.position.quoted, layout.table))
            .then(&self.in_scope(self.originals(), false))
            .text(format!("), (SELECT max(stamp) FROM {} WHERE ", layout.object("removals")))
            .then(&self.in_scope(self.copies("removals"), false))
            .text(format!(") FROM {} s", layout.object("state")));
        match health.check(&executor.facts(&mut sql).await?, layout)?[..] {
            [Some(epoch), Some(horizon), headroom, purged, last_row, last_removal] => {
                Ok(State { epoch, horizon, headroom, purged, last_row, last_removal })
            }
            _ => Err(Fault::Missing.error(layout)),
        }
    }
}
