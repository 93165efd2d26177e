//! A stamp column. A trigger cannot change the row that is being written, so it writes it again.

use super::{EPOCH, Sqlite, TIME_FORMAT, definitions, drop_all};
use crate::feed::engine::{Engine, Installs};
use crate::feed::layout::{Layout, join};

impl Installs for Sqlite {
    fn install(&self, layout: &Layout, primary_key: &[String]) -> String {
        // A trigger names the tables of its own database without their schema.
        let (table, stamp) = (self.quote(&layout.name), layout.stamp());
        let (state, removals) = (layout.local("state"), layout.local("removals"));
        let [on_insert, on_update, on_move, on_delete, on_replace] =
            ["insert", "update", "move", "delete", "replace"].map(|name| layout.object(name));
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
        let remove = format!(
            "{raise}\n  {}, stamp, {now} FROM {state};",
            layout.insert_removal(&removals, "SELECT ", "OLD")
        );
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
            insert_replaced = layout.insert_removal(&removals, "SELECT ", "held"),
        )
    }

    fn uninstall(&self, layout: &Layout) -> String {
        drop_all(layout)
    }
}
