//! A query on a journal's entries that every database has alike.

use super::traits::ReadJournal;
use crate::dialect::Dialect;
use crate::sync::sql::sql;
use crate::sync::view::{ENTRIES, View};
use crate::tree::Pieces;

/// A subquery for the time of the last of the tenant's entries that pass `condition`.
pub(in crate::sync) fn last_entry_time<DB: Dialect>(
    engine: &dyn ReadJournal<DB>,
    view: &View<DB>,
    condition: Pieces<DB>,
) -> Pieces<DB> {
    let order = if engine.stamp_column() == "entry" { "entry DESC" } else { "stamp DESC, entry DESC" };
    sql![
        format!("(SELECT {} FROM {} WHERE ", engine.entry_time(), engine.entries_by_stamp(&view.layout)),
        view.confine_to_tenant(ENTRIES).condition(true),
        " AND ",
        condition,
        format!(" ORDER BY {}{order} LIMIT 1)", view.tenant_order(" DESC")),
    ]
}
