//! A journal whose entries are written without a stamp. A reader gives one to those that have been
//! committed, so stamps are in commit order and no writer touches the counter.

use super::{Mysql, create_counters, create_state, drop_all};
use crate::feed::engine::{Journals, TransactionTest, as_copies};
use crate::feed::layout::{Layout, copies};
use crate::feed::statement::HOLE;

impl Journals for Mysql {
    fn install_journal(&self, layout: &Layout, _: &[String]) -> String {
        let (table, entries, purged) = (&layout.table, layout.object("entries"), layout.object("purged"));
        let [on_insert, on_update, on_delete] =
            ["insert", "update", "delete"].map(|name| layout.object(name));
        let record = |row: &str, step: i8| {
            format!(
                "IF {} THEN INSERT INTO {entries} ({}step, written_at)\n    VALUES ({}{step}, UTC_TIMESTAMP(6)); END IF",
                layout.is_live(row),
                copies(layout.recorded()),
                layout.values_of(row),
            )
        };
        format!(
            "{counters}
CREATE TABLE {entries} (entry BIGINT AUTO_INCREMENT PRIMARY KEY, stamp BIGINT NULL, step TINYINT NULL,
  written_at DATETIME(6) NULL) ENGINE = InnoDB SELECT {recorded} FROM {table} LIMIT 0;
CREATE TABLE {purged} (entry BIGINT AUTO_INCREMENT PRIMARY KEY, stamp BIGINT NOT NULL)
  ENGINE = InnoDB SELECT {scope}0 AS stamp FROM {table} LIMIT 0;
{indexes}

-- Without the lock, MariaDB fails a write that was prepared while a CREATE TRIGGER waited for the table.
LOCK TABLES {table} WRITE;
CREATE TRIGGER {on_insert} AFTER INSERT ON {table} FOR EACH ROW
  {enter};
CREATE TRIGGER {on_update} AFTER UPDATE ON {table} FOR EACH ROW
IF {moved} OR ({was_live}) <> ({is_live}) THEN
  {leave};
  {enter};
ELSE
  {stay};
END IF;
CREATE TRIGGER {on_delete} AFTER DELETE ON {table} FOR EACH ROW
  {leave};
UNLOCK TABLES;

{state}
",
            counters = create_counters(layout),
            recorded = as_copies(layout.recorded()).trim_end_matches(", "),
            scope = as_copies(layout.scope()),
            indexes = layout.create_bookkeeping_indexes(),
            moved = layout.has_moved("OLD"),
            was_live = layout.is_live("OLD"),
            is_live = layout.is_live("NEW"),
            enter = record("NEW", 1),
            stay = record("NEW", 0),
            leave = record("OLD", -1),
            state = create_state(layout),
        )
    }

    fn uninstall_journal(&self, layout: &Layout) -> String {
        drop_all(layout)
    }

    fn entries_by_stamp(&self, layout: &Layout) -> String {
        format!("{} FORCE INDEX ({})", layout.object("entries"), layout.local("entryix"))
    }

    /// A row comparison never seeks here.
    fn follows(&self) -> String {
        format!("(stamp = {HOLE} AND entry > {HOLE} OR stamp > {HOLE})")
    }

    /// One statement, so that a pull that is cancelled leaves no transaction open. It locks the counter
    /// first, and then only entries that are committed, so it waits for no writer. MariaDB's safe
    /// updates would refuse it, though both tables are read by key.
    fn stamp_entries(&self, layout: &Layout) -> Option<String> {
        Some(format!(
            "/*M! SET STATEMENT sql_safe_updates = 0 FOR */ \
             UPDATE {} c STRAIGHT_JOIN {} e FORCE INDEX (PRIMARY) SET c.stamp = {HOLE}, e.stamp = {HOLE} \
             WHERE c.slot = 0 AND {HOLE} AND {HOLE} AND e.stamp IS NULL",
            layout.object("counters"),
            layout.object("entries"),
        ))
    }

    /// The tenant heads a statement's order here.
    fn walks_by_index(&self) -> bool {
        true
    }

    fn probe(&self) -> TransactionTest {
        TransactionTest::Fails("SET TRANSACTION READ WRITE", "while a transaction is in progress")
    }

    fn one_snapshot(&self) -> [Option<&'static str>; 2] {
        [Some("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"), None]
    }
}
