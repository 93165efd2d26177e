//! Checks a journal's installation, in the same statement that reads its state.

use super::traits::{Fault, Inspect};
use crate::dialect::TextRow;
use crate::error::Result;
use crate::sync::fault::{not_installed, unavailable};
use crate::sync::layout::Layout;
use crate::sync::sql::NamedColumns;

const OTHER_COLUMNS: &str = "its triggers were made for another tenant, narrowing, tiebreak or soft-delete \
    column; run the SQL of `pending_sql`, or the old migration's `down` and then the `up` of `sync_migration`";

/// The conditions under which a journal is unavailable.
pub(in crate::sync) struct Health(Vec<Fault>);

impl Health {
    /// Those that every pull looks for.
    pub(in crate::sync) fn quick(engine: &dyn Inspect, layout: &Layout) -> Self {
        // A journal of layout 1 lacks this column, so the statement fails with the name of one of our tables.
        let purged = layout.object("purged");
        let hash =
            format!("coalesce((SELECT {purged}.balance FROM {purged} WHERE 1 = 0), {})", layout.hash());
        let mut faults = vec![Fault { condition: format!("s.layout <> {hash}"), cause: OTHER_COLUMNS }];
        faults.extend(engine.faults(layout));
        Self(faults)
    }

    /// All that could make a copy wrong.
    pub(in crate::sync) fn with_catalog(engine: &dyn Inspect, layout: &Layout) -> Self {
        let mut health = Self::quick(engine, layout);
        health.0.extend(engine.bypasses(layout));
        health.0.extend(engine.catalog_faults(layout));
        health
    }

    pub(in crate::sync) fn thorough(engine: &dyn Inspect, layout: &Layout) -> Self {
        let mut health = Self::with_catalog(engine, layout);
        health.0.extend(engine.hidden_triggers(layout));
        health.0.extend(engine.writers_faults(layout));
        health
    }

    /// A column for a query on the state table, with the index of the first fault that holds.
    pub(in crate::sync) fn column(&self) -> String {
        let case = |(index, fault): (usize, &Fault)| format!(" WHEN {} THEN {index}", fault.condition);
        format!("CASE{} END AS fault", self.0.iter().enumerate().map(case).collect::<String>())
    }

    /// The query's row, if it has one and names no fault.
    pub(in crate::sync) fn check<'r>(
        &self,
        row: Option<&'r TextRow>,
        layout: &Layout,
    ) -> Result<&'r TextRow> {
        let row = row.ok_or_else(|| not_installed(layout))?;
        match row.get("fault").and_then(|index: usize| self.0.get(index)) {
            Some(fault) => Err(unavailable(layout, fault.cause)),
            None => Ok(row),
        }
    }
}
