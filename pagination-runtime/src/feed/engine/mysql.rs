//! MySQL and MariaDB keep a counter for each tenant. Raising it locks it until the commit, so one
//! tenant's stamps are in commit order, and its writers take turns.
//!
//! `AUTO_INCREMENT` would take no lock, and for that reason loses rows.

use std::time::Duration;

use super::{Engine, Fault, as_copies, seconds};
use crate::feed::layout::{Layout, Tracked, join};

pub(super) struct Mysql;

/// Random, because a restore brings an old epoch back, and counting on from it would repeat one.
const EPOCH: &str = "CONV(LEFT(SHA2(UUID(), 256), 12), 16, 10)";
const TRIGGERS: [&str; 4] = ["insert", "update", "move", "delete"];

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

/// The statement that raises the counter of the tenant of `row`, and the expression that reads it.
fn raise(layout: &Layout, row: &str) -> (String, String) {
    let values = join(counter_key(layout), "", |column| format!(", {row}.{}", column.quoted));
    let key =
        join(counter_key(layout), "", |column| format!(" AND {} = {row}.{}", column.copy, column.quoted));
    (
        format!("{}{values})\n    ON DUPLICATE KEY UPDATE stamp = stamp + 1;", insert_counter(layout, 2)),
        format!("(SELECT stamp FROM {} WHERE slot = 0{key})", layout.object("counters")),
    )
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

    fn install(&self, layout: &Layout, _: &[String]) -> String {
        let (table, stamp) = (&layout.table, &layout.position.quoted);
        let [state, counters, removals, purged] =
            ["state", "counters", "removals", "purged"].map(|name| layout.object(name));
        let [on_insert, on_update, on_move, on_delete] = TRIGGERS.map(|name| layout.object(name));
        let ((raise_new, new), (raise_old, old)) = (raise(layout, "NEW"), raise(layout, "OLD"));
        let restamp = format!("{raise_new}\n  SET NEW.{stamp} = {new};");
        let remove =
            format!("{raise_old}\n  {}, {old}, UTC_TIMESTAMP(6);", layout.insert_removal(&removals, "OLD"));
        // Naming the column keeps `ON UPDATE CURRENT_TIMESTAMP` from moving it.
        let keep_time =
            layout.updated_at.as_ref().map(|time| format!(", {time} = {time}")).unwrap_or_default();
        format!(
            "CREATE TABLE {counters} (slot TINYINT NOT NULL, stamp BIGINT NOT NULL, PRIMARY KEY (slot{key}))
  ENGINE = InnoDB SELECT 0 AS slot, {tenants}0 AS stamp FROM {table} LIMIT 0;
CREATE TABLE {removals} (entry BIGINT AUTO_INCREMENT PRIMARY KEY, removed_at DATETIME(6) NULL)
  ENGINE = InnoDB SELECT {recorded}{stamp} AS stamp FROM {table} LIMIT 0;
CREATE TABLE {purged} (entry BIGINT AUTO_INCREMENT PRIMARY KEY)
  ENGINE = InnoDB SELECT {scope}{stamp} AS stamp FROM {table} LIMIT 0;
{indexes}

UPDATE {table} SET {stamp} = 1{keep_time};
{feed_index};

CREATE TRIGGER {on_insert} BEFORE INSERT ON {table} FOR EACH ROW BEGIN
  {restamp}
END;
CREATE TRIGGER {on_update} BEFORE UPDATE ON {table} FOR EACH ROW BEGIN
  {restamp}
END;
CREATE TRIGGER {on_move} AFTER UPDATE ON {table} FOR EACH ROW IF {moved} THEN
  {remove}
END IF;
CREATE TRIGGER {on_delete} AFTER DELETE ON {table} FOR EACH ROW BEGIN
  {remove}
END;

-- Last, because these statements are not one transaction, and the feed is served once this exists.
CREATE TABLE {state} (slot TINYINT PRIMARY KEY, epoch BIGINT NOT NULL, layout BIGINT NOT NULL) ENGINE = InnoDB;
INSERT INTO {state} VALUES (0, {EPOCH}, {hash});
",
            key = join(counter_key(layout), "", |column| format!(", {}", column.copy)),
            tenants = as_copies(counter_key(layout)),
            recorded = as_copies(layout.recorded()),
            scope = as_copies(layout.scope()),
            indexes = layout.create_bookkeeping_indexes(),
            feed_index = layout.create_feed_index(),
            moved = layout.has_moved("OLD"),
            hash = layout.hash(),
        )
    }

    /// The state goes first, which ends the feed before any write goes unrecorded.
    fn uninstall(&self, layout: &Layout) -> String {
        let drop = |kind: &str, name| format!("DROP {kind} IF EXISTS {};\n", layout.object(name));
        let tables = ["counters", "removals", "purged"].map(|name| drop("TABLE", name));
        drop("TABLE", "state") + &TRIGGERS.map(|name| drop("TRIGGER", name)).concat() + &tables.concat()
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

    fn faults(&self, _: &Layout) -> Vec<(String, Fault)> {
        Vec::new()
    }

    fn costly_faults(&self, layout: &Layout) -> Vec<(String, Fault)> {
        let (schema, table) = (schema(layout), literal(&layout.name));
        let names = TRIGGERS.map(|name| literal(&format!("{}{name}", layout.prefix))).join(", ");
        let triggers = format!(
            "(SELECT count(*) FROM information_schema.triggers WHERE event_object_schema = {schema} \
             AND event_object_table = {table} AND trigger_name IN ({names})) < {}",
            TRIGGERS.len()
        );
        let cascades = format!(
            "EXISTS (SELECT 1 FROM information_schema.referential_constraints WHERE constraint_schema = {schema} \
             AND table_name = {table} \
             AND (delete_rule IN ('CASCADE', 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL')))"
        );
        vec![(triggers, Fault::Triggers), (cascades, Fault::Cascade)]
    }

    fn now(&self) -> &'static str {
        "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000"
    }

    fn is_settled(&self, column: &str, age: Duration) -> String {
        format!("{column} <= NOW(6) - INTERVAL {} SECOND", seconds(age))
    }

    fn is_purgeable(&self, _: &Layout, age: Duration) -> String {
        format!("removed_at <= UTC_TIMESTAMP(6) - INTERVAL {} SECOND", seconds(age))
    }

    fn new_epoch(&self, layout: &Layout) -> String {
        format!("UPDATE {} SET epoch = {EPOCH}", layout.object("state"))
    }

    fn lock_counter(&self, layout: &Layout) -> Option<(String, &'static str)> {
        Some((insert_counter(layout, 1), ") ON DUPLICATE KEY UPDATE stamp = stamp"))
    }
}
