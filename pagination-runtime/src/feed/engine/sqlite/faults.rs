//! What bypasses or breaks a feed's triggers on SQLite.

use super::{Sqlite, literal, triggers};
use crate::feed::engine::{Faults, Inspects};
use crate::feed::fault::Fault;
use crate::feed::layout::Layout;

/// How a column compares, as a number. A compound query takes its first column's collation.
fn collation(table: &str, column: &str) -> String {
    let equals_a = |text| {
        format!(
            "EXISTS (SELECT {column} FROM {table} WHERE 0 UNION ALL SELECT 'a' INTERSECT SELECT '{text}')"
        )
    };
    format!("({} + 2 * {})", equals_a("A"), equals_a("a "))
}

/// The `FROM` and `WHERE` of a query for the feed's triggers on the table, or for the application's.
/// Renaming a table takes its triggers along, so their names alone prove nothing.
fn on_table(layout: &Layout, ours: bool) -> String {
    let names: Vec<_> =
        triggers(layout).iter().map(|name| literal(&format!("{}{name}", layout.prefix))).collect();
    format!(
        "FROM {} WHERE type = 'trigger' AND tbl_name = {} COLLATE NOCASE AND {}",
        layout.in_schema("sqlite_master"),
        literal(&layout.name),
        match ours {
            true => format!("name IN ({})", names.join(", ")),
            false => "name NOT GLOB '__sync_*' AND name NOT GLOB '__journal_*'".to_owned(),
        }
    )
}

impl Inspects for Sqlite {
    fn faults(&self, layout: &Layout) -> Faults {
        let missing = format!("(SELECT count(*) {}) < {}", on_table(layout, true), triggers(layout).len());
        let mut faults = vec![(missing, Fault::Triggers)];
        // SQL cannot copy a collation here. Without it, a scope would miss its own removals.
        for column in layout.scope().filter(|column| column.is_text()) {
            let original = collation(&layout.table, &column.quoted);
            for copy in [layout.log(), "purged"].map(|table| collation(&layout.object(table), &column.copy)) {
                faults.push((format!("{original} <> {copy}"), Fault::Collation));
            }
        }
        if layout.is_journal() {
            let watched: Vec<_> = layout.watched().map(literal).collect();
            faults.push((
                format!(
                    "EXISTS (SELECT 1 FROM pragma_table_xinfo({}, {}) WHERE hidden > 1 AND name COLLATE NOCASE IN ({})) \
                     AND EXISTS (SELECT 1 {} AND sql GLOB '* AFTER UPDATE OF *')",
                    literal(&layout.name),
                    literal(layout.schema.as_deref().unwrap_or("main")),
                    watched.join(", "),
                    on_table(layout, true),
                ),
                Fault::Setup(
                    "a tenant, narrowing, tiebreak or soft-delete column is generated, and so is never named by \
                     an UPDATE; remove `OF` and its columns from the triggers in the migration",
                ),
            ));
        }
        faults
    }

    fn costly_faults(&self, layout: &Layout) -> Faults {
        let schema = literal(layout.schema.as_deref().unwrap_or("main"));
        let theirs = on_table(layout, false);
        let words = "replace(replace(replace(upper(sql), char(10), ' '), char(13), ' '), char(9), ' ')";
        let heading = format!("substr({words}, 1, instr({words}, ' ON '))");
        let mut faults = vec![
            (
                format!(
                    "NOT (SELECT recursive_triggers FROM pragma_recursive_triggers) AND EXISTS (SELECT 1 \
                     FROM pragma_index_list({}, {schema}) WHERE \"unique\" AND origin <> 'pk')",
                    literal(&layout.name)
                ),
                Fault::Setup(
                    "its table has a second unique index, and a row that REPLACE deletes through it fires no \
                     trigger; run `PRAGMA recursive_triggers = ON` on every connection, this one included",
                ),
            ),
            (
                format!(
                    "EXISTS (SELECT 1 {theirs} AND {heading} GLOB '* AFTER *' AND (replace({words}, ' ', '') \
                     GLOB '*RAISE(IGNORE*' OR replace({words}, ' ', '') GLOB '*RAISE(FAIL*'))"
                ),
                Fault::Setup(
                    "an AFTER trigger of yours has RAISE(IGNORE) or RAISE(FAIL), which keeps the write and \
                     skips the other triggers; raise ABORT, or make it a BEFORE trigger",
                ),
            ),
        ];
        if !layout.is_journal() {
            faults.push((
                format!(
                    "EXISTS (SELECT 1 {theirs} AND {heading} GLOB '* UPDATE *' AND {heading} NOT GLOB '* OF *')"
                ),
                Fault::Setup(
                    "stamping a row updates it, which sets off an update trigger of yours, and that can break \
                     an FTS5 index or move `updated_at`; limit it with `UPDATE OF`, or use `#[sync(journal)]`",
                ),
            ));
        }
        faults
    }
}
