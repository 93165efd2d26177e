//! SQLite has one writer at a time, so one counter is in commit order.
//!
//! `max(stamp) + 1` would need no counter, but gives a stamp out twice after a purge.

mod column;
mod faults;
mod journal;

use std::time::Duration;

use super::{Engine, HOLE, seconds};
use crate::feed::layout::{Layout, Tracked, join};

pub(super) struct Sqlite;

/// Random, because a restore brings an old epoch back, and counting on from it would repeat one.
const EPOCH: &str = "random() & 0xffffffffffff";
const TIME_FORMAT: &str = "'%Y-%m-%d %H:%M:%f'";

/// The columns of the copies, each followed by a comma. One without a type keeps any value as it is.
fn definitions<'l>(columns: impl IntoIterator<Item = &'l Tracked>) -> String {
    join(columns, "", |column| match column.sql_type {
        "Text" => format!("  {} TEXT,\n", column.copy),
        "SmallInt" | "Integer" | "BigInt" => format!("  {} INTEGER,\n", column.copy),
        _ => format!("  {},\n", column.copy),
    })
}

fn triggers(layout: &Layout) -> &'static [&'static str] {
    match layout.is_journal() {
        true => &["insert", "update", "move", "delete", "replace", "displace"],
        false => &["insert", "update", "move", "delete", "replace"],
    }
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn drop_all(layout: &Layout) -> String {
    let triggers =
        triggers(layout).iter().map(|name| format!("DROP TRIGGER IF EXISTS {};\n", layout.object(name)));
    let tables =
        ["state", layout.log(), "purged"].map(|name| format!("DROP TABLE {};\n", layout.object(name)));
    triggers.chain(tables).collect()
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

    fn horizon(&self, layout: &Layout) -> String {
        match layout.is_journal() {
            true => format!("SELECT coalesce(max(entry), 0) + 1 FROM {}", layout.object("entries")),
            false => format!("SELECT stamp + 1 FROM {}", layout.object("state")),
        }
    }

    fn headroom(&self) -> &'static str {
        "0"
    }

    fn has_reached(&self) -> Option<String> {
        None
    }

    /// An entry that takes the number of a lost one has another time.
    fn durability(&self, layout: &Layout) -> String {
        if !layout.is_journal() {
            return "NULL, NULL, NULL, NULL".to_owned();
        }
        let entries = layout.object("entries");
        let time = |entry: &str| {
            format!(
                "(SELECT CAST((written_at - 2440587.5) * 86400000 AS INTEGER) FROM {entries} WHERE entry = {entry})"
            )
        };
        let newest = format!("(SELECT max(entry) FROM {entries})");
        let then =
            format!("CASE WHEN coalesce({newest}, 0) < {HOLE} THEN 0 ELSE {} END", time(&HOLE.to_string()));
        format!("{then}, {}, {newest}, 0", time(&newest))
    }

    fn now(&self) -> &'static str {
        "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"
    }

    /// An integer is Unix seconds, and a real is a Julian day.
    fn is_before(&self, column: &str, offset: &str) -> String {
        format!(
            "CASE typeof({column}) WHEN 'integer' THEN julianday({column}, 'unixepoch') ELSE julianday({column}) END \
             <= julianday('now', '{offset} seconds')"
        )
    }

    fn is_purgeable(&self, layout: &Layout, age: Duration) -> String {
        match layout.is_journal() {
            true => format!("written_at <= julianday('now', '-{} seconds')", seconds(age)),
            false => format!("removed_at <= strftime({TIME_FORMAT}, 'now', '-{} seconds')", seconds(age)),
        }
    }

    fn new_epoch(&self, layout: &Layout) -> String {
        format!("UPDATE {} SET epoch = {EPOCH}", layout.object("state"))
    }
}
