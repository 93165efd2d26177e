//! MySQL and MariaDB keep a counter for each tenant. Raising it locks it until the commit, so one
//! tenant's stamps are in commit order. With a stamp column the writers raise it, and so take turns.
//! With a journal only readers do.
//!
//! `AUTO_INCREMENT` would take no lock, and for that reason loses rows.

mod column;
mod faults;
mod journal;

use std::time::Duration;

use super::{Engine, HOLE, LAG_MARK, as_copies, seconds};
use crate::feed::layout::{Layout, Tracked, join};

pub(super) struct Mysql;

/// Random, because a restore brings an old epoch back, and counting on from it would repeat one.
const EPOCH: &str = "CONV(LEFT(SHA2(UUID(), 256), 12), 16, 10)";

fn triggers(layout: &Layout) -> &'static [&'static str] {
    if layout.is_journal() {
        &["insert", "update", "delete"]
    } else {
        &["insert", "update", "move", "delete"]
    }
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', "''"))
}

fn schema(layout: &Layout) -> String {
    layout.schema.as_deref().map_or("DATABASE()".to_owned(), literal)
}

fn counter_key(layout: &Layout) -> impl Iterator<Item = &Tracked> {
    layout.tenants.iter().filter(|tenant| Mysql.counter_key(tenant))
}

/// Up to the values of the key. A tenant that has no counter yet has only the migration's stamp, 1.
fn insert_counter(layout: &Layout, stamp: u8) -> String {
    let key = join(counter_key(layout), "", |column| format!(", {}", column.copy));
    format!("INSERT INTO {} (stamp, slot{key}) VALUES ({stamp}, 0", layout.object("counters"))
}

fn create_counters(layout: &Layout) -> String {
    format!(
        "CREATE TABLE {} (slot TINYINT NOT NULL, stamp BIGINT NOT NULL, PRIMARY KEY (slot{}))
  ENGINE = InnoDB SELECT 0 AS slot, {}0 AS stamp FROM {} LIMIT 0;",
        layout.object("counters"),
        join(counter_key(layout), "", |column| format!(", {}", column.copy)),
        as_copies(counter_key(layout)),
        layout.table,
    )
}

fn create_state(layout: &Layout) -> String {
    let (state, hash) = (layout.object("state"), layout.hash());
    format!(
        "-- Last, because these statements are not one transaction, and the feed is served once this exists.
CREATE TABLE {state} (slot TINYINT PRIMARY KEY, epoch BIGINT NOT NULL, layout BIGINT NOT NULL) ENGINE = InnoDB;
INSERT INTO {state} VALUES (0, {EPOCH}, {hash});"
    )
}

/// The state goes first, which ends the feed before any write goes unrecorded.
fn drop_all(layout: &Layout) -> String {
    let drop = |kind: &str, name| format!("DROP {kind} IF EXISTS {};\n", layout.object(name));
    let triggers: String = triggers(layout).iter().map(|name| drop("TRIGGER", name)).collect();
    drop("TABLE", "state")
        + &triggers
        + &["counters", layout.log(), "purged"].map(|name| drop("TABLE", name)).concat()
}

impl Engine for Mysql {
    fn bytewise(&self, text: &str) -> String {
        format!("CAST({text} AS BINARY)")
    }

    /// The server drops a foreign key's own index once ours can serve it, and then refuses to drop
    /// ours until it has another.
    fn drop_feed_index(&self, layout: &Layout) -> String {
        let drop = format!("ALTER TABLE {} DROP INDEX {}", layout.table, layout.local("index"));
        let Some(first) = layout.tenants.first() else { return format!("{drop};\n") };
        let tenants = join(&layout.tenants, ", ", |column| column.quoted.clone());
        let column = format!(
            "table_schema = {} AND table_name = {} AND column_name = {}",
            schema(layout),
            literal(&layout.name),
            literal(first.name)
        );
        format!(
            "SET @sync_drop_index = IF(
  EXISTS (SELECT 1 FROM information_schema.key_column_usage
    WHERE {column} AND referenced_table_name IS NOT NULL)
  AND (SELECT count(*) FROM information_schema.statistics
    WHERE {column} AND seq_in_index = 1) = 1,
  {},
  {});
PREPARE sync_drop_index FROM @sync_drop_index;
EXECUTE sync_drop_index;
DEALLOCATE PREPARE sync_drop_index;
",
            literal(&format!("{drop}, ADD INDEX ({tenants})")),
            literal(&drop)
        )
    }

    fn horizon(&self, layout: &Layout) -> String {
        format!("SELECT coalesce(max(stamp), 1) + 1 FROM {} WHERE slot = 0", layout.object("counters"))
    }

    /// A primary key cannot hold NULL, so the values of a nullable tenant share a counter.
    fn counter_key(&self, tenant: &Tracked) -> bool {
        !tenant.nullable
    }

    fn headroom(&self) -> &'static str {
        "CASE WHEN CAST(@@global.read_only AS CHAR) IN ('0', 'OFF') AND NOT @@global.innodb_read_only THEN 0 END"
    }

    /// Adding 3 to the mark overflows, and the error quotes the sum.
    fn has_reached(&self) -> Option<String> {
        Some(format!("{LAG_MARK} + 3 * ({HOLE} < {HOLE}) > 0"))
    }

    /// A lookup by primary key takes a shortcut through MySQL's adaptive hash index, and can then return
    /// what another transaction is writing (MySQL bug 101667). No statement with a locking read takes it,
    /// and this one reads no row, so it locks none.
    ///
    /// MariaDB, which does not show the fault, skips the comment. So does a MySQL that would ask for the
    /// privilege to lock.
    fn only_committed(&self, layout: &Layout) -> String {
        format!(" AND (SELECT 1 FROM {} WHERE FALSE /*!80022 FOR SHARE */) IS NULL", layout.object("state"))
    }

    /// The end of a UUID is drawn when the server starts. The cursors of a stamp column keep the
    /// bytes that they always had, so only a journal has a witness.
    fn durability(&self, layout: &Layout) -> String {
        if !layout.is_journal() {
            return "NULL, NULL, NULL, NULL".to_owned();
        }
        let life = format!("CASE WHEN {} = 0 THEN CRC32(RIGHT(UUID(), 17)) END", self.headroom());
        // Unless each commit is flushed, the log is at an interval, which the server does not quite promise.
        let delay = "IF(@@global.innodb_flush_log_at_trx_commit IN (1, 3), 0, @@global.innodb_flush_log_at_timeout + 10)";
        format!("{life}, {life}, UNIX_TIMESTAMP(), UNIX_TIMESTAMP() - {delay}")
    }

    fn now(&self) -> &'static str {
        "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000"
    }

    fn is_before(&self, column: &str, offset: &str) -> String {
        format!("{column} <= NOW(6) + INTERVAL {offset} SECOND")
    }

    fn is_purgeable(&self, layout: &Layout, age: Duration) -> String {
        let time = if layout.is_journal() { "written_at" } else { "removed_at" };
        format!("{time} <= UTC_TIMESTAMP(6) - INTERVAL {} SECOND", seconds(age))
    }

    fn by_key(&self) -> &'static str {
        " FORCE INDEX (PRIMARY)"
    }

    /// Each server runs one of the two comments. Safe updates would take the numbers for a scan.
    fn delete_by_key(&self, table: &str) -> Option<String> {
        Some(format!(
            "/*M! SET STATEMENT sql_safe_updates = 0 FOR */ DELETE /*+ SET_VAR(sql_safe_updates = 0) */ {table} \
             FROM ({HOLE}) listed STRAIGHT_JOIN {table} FORCE INDEX (PRIMARY) ON {table}.entry = listed.entry"
        ))
    }

    fn new_epoch(&self, layout: &Layout) -> String {
        format!("UPDATE {} SET epoch = {EPOCH} WHERE slot = 0", layout.object("state"))
    }

    fn lock_counter(&self, layout: &Layout) -> Option<(String, &'static str)> {
        Some((insert_counter(layout, 1), ") ON DUPLICATE KEY UPDATE stamp = stamp"))
    }
}
