//! A stamp column, which `BEFORE` triggers fill from the tenant's counter.

use super::{Mysql, counter_key, create_counters, create_state, drop_all, insert_counter};
use crate::feed::engine::{Installs, as_copies};
use crate::feed::layout::{Layout, join};

/// Under MariaDB's snapshot isolation, a writer that has read would fail on a counter that another
/// has raised since. Only MariaDB 10.11.8 and later run what is in these comments.
fn past_snapshot(statement: &str) -> String {
    format!(
        "IF FALSE /*M!101108 OR @@innodb_snapshot_isolation */ THEN
    /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */ {statement};
  ELSE {statement};
  END IF;"
    )
}

/// The statement that raises the counter of the tenant of `row`, and the expression that reads it.
fn raise(layout: &Layout, row: &str) -> (String, String) {
    let values = join(counter_key(layout), "", |column| format!(", {row}.{}", column.quoted));
    let key =
        join(counter_key(layout), "", |column| format!(" AND {} = {row}.{}", column.copy, column.quoted));
    (
        past_snapshot(&format!(
            "{}{values})\n    ON DUPLICATE KEY UPDATE stamp = stamp + 1",
            insert_counter(layout, 2)
        )),
        format!("(SELECT stamp FROM {} WHERE slot = 0{key})", layout.object("counters")),
    )
}

impl Installs for Mysql {
    fn install(&self, layout: &Layout, _: &[String]) -> String {
        let (table, stamp) = (&layout.table, layout.stamp());
        let [removals, purged] = ["removals", "purged"].map(|name| layout.object(name));
        let [on_insert, on_update, on_move, on_delete] =
            ["insert", "update", "move", "delete"].map(|name| layout.object(name));
        let ((raise_new, new), (raise_old, old)) = (raise(layout, "NEW"), raise(layout, "OLD"));
        let restamp = format!("{raise_new}\n  SET NEW.{stamp} = {new};");
        // With `SELECT`, MariaDB would lock the table's auto-increment until the writer's statement ends.
        let insert = layout.insert_removal(&removals, "VALUES (", "OLD");
        let remove = format!("{raise_old}\n  {insert}, {old}, UTC_TIMESTAMP(6));");
        // Naming the column keeps `ON UPDATE CURRENT_TIMESTAMP` from moving it.
        let keep_time =
            layout.updated_at.as_ref().map(|time| format!(", {time} = {time}")).unwrap_or_default();
        format!(
            "{counters}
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

{state}
",
            counters = create_counters(layout),
            state = create_state(layout),
            recorded = as_copies(layout.recorded()),
            scope = as_copies(layout.scope()),
            indexes = layout.create_bookkeeping_indexes(),
            feed_index = layout.create_feed_index(),
            moved = layout.has_moved("OLD"),
        )
    }

    fn uninstall(&self, layout: &Layout) -> String {
        drop_all(layout)
    }
}
