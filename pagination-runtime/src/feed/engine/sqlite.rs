//! SQLite has one writer at a time, so one counter is in commit order.
//!
//! `max(stamp) + 1` would need no counter, but gives a stamp out twice after a purge.

use std::time::Duration;

use super::{Engine, Fault, seconds};
use crate::feed::layout::{Layout, Tracked, join};

pub(super) struct Sqlite;

/// Random, because a restore brings an old epoch back, and counting on from it would repeat one.
const EPOCH: &str = "random() & 0xffffffffffff";
const TIME_FORMAT: &str = "'%Y-%m-%d %H:%M:%f'";
const TRIGGERS: [&str; 5] = ["insert", "update", "move", "delete", "replace"];

/// The columns of the copies, each followed by a comma. One without a type keeps any value as it is.
fn definitions<'l>(columns: impl IntoIterator<Item = &'l Tracked>) -> String {
    join(columns, "", |column| match column.sql_type {
        "Text" => format!("  {} TEXT,\n", column.copy),
        "SmallInt" | "Integer" | "BigInt" => format!("  {} INTEGER,\n", column.copy),
        _ => format!("  {},\n", column.copy),
    })
}

/// How a column compares, as a number. A compound query takes its first column's collation.
fn collation(table: &str, column: &str) -> String {
    let equals_a = |text| {
        format!(
            "EXISTS (SELECT {column} FROM {table} WHERE 0 UNION ALL SELECT 'a' INTERSECT SELECT '{text}')"
        )
    };
    format!("({} + 2 * {})", equals_a("A"), equals_a("a "))
}

impl Engine for Sqlite {
    fn bytewise(&self, text: &str) -> String {
        format!("{text} COLLATE BINARY")
    }

    fn create_index(&self, layout: &Layout, suffix: &str, table: &str, columns: &str) -> String {
        format!("CREATE INDEX {} ON {table} ({columns})", layout.object(suffix))
    }

    /// Rebuilding a table drops its indexes and triggers.
    fn drop_feed_index(&self, layout: &Layout) -> String {
        format!("DROP INDEX IF EXISTS {};\n", layout.object("index"))
    }

    fn install(&self, layout: &Layout, primary_key: &[String]) -> String {
        // A trigger names the tables of its own database without their schema.
        let (table, stamp) = (self.quote(&layout.name), &layout.position.quoted);
        let (state, removals) = (layout.local("state"), layout.local("removals"));
        let [on_insert, on_update, on_move, on_delete, on_replace] = TRIGGERS.map(|name| layout.object(name));
        let raise = format!("UPDATE {state} SET stamp = stamp + 1;");

        // Whatever stamp the writer saved is replaced. The counter is raised last, so the update
        // that this sets off finds the stamp in place, and recursive triggers end.
        let next = format!("(SELECT stamp + 1 FROM {state})");
        let row = join(layout.tenants.iter().chain(&layout.ids), " AND ", |column| {
            format!("{0} IS NEW.{0}", column.quoted)
        });
        let restamp = format!(
            "UPDATE {table} SET {stamp} = {next}\n    WHERE {row} AND {stamp} IS NOT {next};\n  {raise}"
        );

        let now = format!("strftime({TIME_FORMAT}, 'now')");
        let remove =
            format!("{raise}\n  {}, stamp, {now} FROM {state};", layout.insert_removal(&removals, "OLD"));
        let same_key: Vec<_> =
            primary_key.iter().map(|column| format!("held.{column} = NEW.{column}")).collect();
        let replaced =
            format!("{table} AS held WHERE {} AND ({})", same_key.join(" AND "), layout.has_moved("held"));
        format!(
            "CREATE TABLE {create_state} (
  slot INTEGER PRIMARY KEY CHECK (slot = 0),
  epoch INTEGER NOT NULL,
  layout INTEGER NOT NULL,
  stamp INTEGER NOT NULL
);
INSERT INTO {create_state} VALUES (0, {EPOCH}, {hash}, 1);

CREATE TABLE {create_removals} (
  entry INTEGER PRIMARY KEY,
{recorded}  stamp INTEGER NOT NULL,
  removed_at TEXT NOT NULL
);
CREATE TABLE {create_purged} (
  entry INTEGER PRIMARY KEY,
{scope}  stamp INTEGER NOT NULL
);
{indexes}

UPDATE {qualified} SET {stamp} = 1;
{feed_index};

CREATE TRIGGER {on_insert} AFTER INSERT ON {table} BEGIN
  {restamp}
END;
CREATE TRIGGER {on_update} AFTER UPDATE ON {table} BEGIN
  {restamp}
END;
CREATE TRIGGER {on_move} AFTER UPDATE ON {table}
WHEN {moved} BEGIN
  {remove}
END;
CREATE TRIGGER {on_delete} AFTER DELETE ON {table} BEGIN
  {remove}
END;
-- REPLACE fires no delete trigger unless triggers are recursive.
CREATE TRIGGER {on_replace} BEFORE INSERT ON {table}
WHEN EXISTS (SELECT 1 FROM {replaced}) BEGIN
  {raise}
  {insert_replaced}, (SELECT stamp FROM {state}), {now}
    FROM {replaced};
END;
",
            create_state = layout.object("state"),
            create_removals = layout.object("removals"),
            create_purged = layout.object("purged"),
            qualified = layout.table,
            hash = layout.hash(),
            recorded = definitions(layout.recorded()),
            scope = definitions(layout.scope()),
            indexes = layout.create_bookkeeping_indexes(),
            feed_index = layout.create_feed_index(),
            moved = layout.has_moved("OLD"),
            insert_replaced = layout.insert_removal(&removals, "held"),
        )
    }

    fn uninstall(&self, layout: &Layout) -> String {
        let triggers = TRIGGERS.map(|name| format!("DROP TRIGGER IF EXISTS {};\n", layout.object(name)));
        let tables =
            ["state", "removals", "purged"].map(|name| format!("DROP TABLE {};\n", layout.object(name)));
        triggers.concat() + &tables.concat()
    }

    fn horizon(&self, layout: &Layout) -> String {
        format!("SELECT stamp + 1 FROM {}", layout.object("state"))
    }

    fn headroom(&self) -> &'static str {
        "0"
    }

    fn has_replicas(&self) -> bool {
        false
    }

    fn faults(&self, layout: &Layout) -> Vec<(String, Fault)> {
        let names = TRIGGERS.map(|name| format!("'{}{name}'", layout.prefix.replace('\'', "''"))).join(", ");
        let catalog = layout.in_schema("sqlite_master");
        let triggers =
            format!("(SELECT count(*) FROM {catalog} WHERE name IN ({names})) < {}", TRIGGERS.len());
        let mut faults = vec![(triggers, Fault::Triggers)];
        // SQL cannot copy a collation here. Without it, a scope would miss its own removals.
        for column in layout.scope().filter(|column| column.is_text()) {
            let original = collation(&layout.table, &column.quoted);
            for copy in ["removals", "purged"].map(|table| collation(&layout.object(table), &column.copy)) {
                faults.push((format!("{original} <> {copy}"), Fault::Collation));
            }
        }
        faults
    }

    fn now(&self) -> &'static str {
        "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"
    }

    /// An integer is Unix seconds, and a real is a Julian day.
    fn is_settled(&self, column: &str, age: Duration) -> String {
        format!(
            "CASE typeof({column}) WHEN 'integer' THEN julianday({column}, 'unixepoch') ELSE julianday({column}) END \
             <= julianday('now', '-{} seconds')",
            seconds(age)
        )
    }

    fn is_purgeable(&self, _: &Layout, age: Duration) -> String {
        format!("removed_at <= strftime({TIME_FORMAT}, 'now', '-{} seconds')", seconds(age))
    }

    fn new_epoch(&self, layout: &Layout) -> String {
        format!("UPDATE {} SET epoch = {EPOCH}", layout.object("state"))
    }
}
