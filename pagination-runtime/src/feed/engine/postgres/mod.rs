//! PostgreSQL stamps a row with its transaction's id, and the horizon is the oldest id still running.
//!
//! Writers share no lock. The price is that any open writing transaction in the cluster holds the
//! horizon back, and that one row's stamps can go down: a lower id may commit later.
//!
//! Ids restart in a new cluster, so an offset is added to them. The state row remembers the cluster
//! and its own table's number, and a restored dump changes at least one of the two.
//!
//! The triggers have the offset as their argument. Reading it from the state row would add a query
//! to every write, and give a writer with an old snapshot the old offset.

mod restamp;

use std::time::Duration;

use super::{Engine, Fault, as_copies, seconds};
use crate::feed::layout::Layout;
use restamp::{rehome, stamp_rows};

pub(super) struct Postgres;

const TRANSACTION: &str = "pg_current_xact_id()::text::bigint";
const CLUSTER: &str = "(SELECT system_identifier FROM pg_control_system())";
/// Random, because a restore brings an old epoch back, and counting on from it would repeat one.
const EPOCH: &str = "('x' || right(gen_random_uuid()::text, 12))::bit(48)::bigint";
const TRIGGERS: [&str; 4] = ["stamp", "move", "delete", "truncate"];

/// A function's body in dollar quotes that it does not contain.
fn quote_body(body: &str) -> String {
    let mut tag = "sync".to_owned();
    while body.contains(&format!("${tag}$")) {
        tag.push('_');
    }
    format!("${tag}$\n{body}\n${tag}$")
}

fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''"))
}

/// The triggers that stamp, each from the word `TRIGGER` up to its function's argument list.
fn row_triggers(layout: &Layout) -> [String; 3] {
    let trigger = |name, event, condition: &str, function| {
        let (name, table, function) = (layout.local(name), &layout.table, layout.object(function));
        format!("TRIGGER {name} {event} ON {table} FOR EACH ROW{condition}\n  EXECUTE FUNCTION {function}")
    };
    [
        trigger("stamp", "BEFORE INSERT OR UPDATE", "", "stamp"),
        trigger("move", "AFTER UPDATE", &format!("\n  WHEN ({})", layout.has_moved("OLD")), "remove"),
        trigger("delete", "AFTER DELETE", "", "remove"),
    ]
}

/// The `FROM` and `WHERE` of a query for the feed's triggers.
fn installed_triggers(layout: &Layout) -> String {
    let names = TRIGGERS.map(|name| literal(&format!("{}{name}", layout.prefix))).join(", ");
    let table = literal(&layout.table);
    format!("FROM pg_catalog.pg_trigger WHERE tgrelid = {table}::regclass AND tgname IN ({names})")
}

/// Restoring the data alone can leave the triggers with another offset than the state row.
fn is_restored(layout: &Layout) -> String {
    format!(
        "(s.cluster <> {CLUSTER} OR s.home <> s.tableoid OR EXISTS (SELECT {} AND tgnargs = 1 \
         AND tgargs <> convert_to(s.stamp_offset::text, 'UTF8') || decode('00', 'hex')))",
        installed_triggers(layout)
    )
}

impl Engine for Postgres {
    fn quote(&self, name: &str) -> String {
        format!("\"{}\"", name.replace('"', "\"\""))
    }

    fn bytewise(&self, text: &str) -> String {
        format!("{text}::text COLLATE \"C\"")
    }

    fn install(&self, layout: &Layout, _: &[String]) -> String {
        let (table, stamp) = (&layout.table, &layout.position.quoted);
        let [state, removals, purged] = ["state", "removals", "purged"].map(|name| layout.object(name));
        let [on_stamp, on_move, on_delete] = row_triggers(layout);
        // A writer may have another search path than the migration had.
        let path = if layout.schema.is_some() { "" } else { " SET search_path FROM CURRENT" };
        let function = |name, path, body: String| {
            let (name, body) = (layout.object(name), quote_body(&format!("BEGIN\n  {body}\nEND")));
            format!("CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql{path} AS {body};")
        };
        let next = format!("{TRANSACTION} + TG_ARGV[0]::bigint");
        let insert_removal = layout.insert_removal(&removals, "OLD");
        let create_stamp = function("stamp", "", format!("NEW.{stamp} := {next};\n  RETURN NEW;"));
        let create_remove = function(
            "remove",
            path,
            format!("{insert_removal}, {next}, statement_timestamp();\n  RETURN NULL;"),
        );
        let create_reset =
            function("reset", path, format!("UPDATE {state} SET epoch = {EPOCH};\n  RETURN NULL;"));
        format!(
            "CREATE TABLE {state} (
  slot smallint PRIMARY KEY DEFAULT 0 CHECK (slot = 0),
  epoch bigint NOT NULL,
  layout bigint NOT NULL,
  stamp_offset bigint NOT NULL,
  cluster bigint NOT NULL,
  home oid NOT NULL
);
INSERT INTO {state} VALUES (0, {EPOCH}, {hash}, 0,
  {CLUSTER}, {state_name}::regclass);

CREATE TABLE {removals} AS
  SELECT {recorded}{stamp} AS stamp, now() AS removed_at FROM {table} WITH NO DATA;
ALTER TABLE {removals} ADD entry bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY;
CREATE TABLE {purged} AS SELECT {scope}{stamp} AS stamp FROM {table} WITH NO DATA;
ALTER TABLE {purged} ADD entry bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY;
{indexes}
{feed_index};

{create_stamp}
CREATE {on_stamp}('0');

{create_remove}
CREATE {on_move}('0');
CREATE {on_delete}('0');

{create_reset}
CREATE TRIGGER {on_truncate} AFTER TRUNCATE ON {table}
  FOR EACH STATEMENT EXECUTE FUNCTION {reset_function}();

-- Stamps the existing rows, with the table's other triggers off.
DO {stamp_existing};
",
            hash = layout.hash(),
            state_name = literal(&state),
            recorded = as_copies(layout.recorded()),
            scope = as_copies(layout.scope()),
            indexes = layout.create_bookkeeping_indexes(),
            feed_index = layout.create_feed_index(),
            stamp_existing = quote_body(&stamp_rows(layout, "")),
            on_truncate = layout.local("truncate"),
            reset_function = layout.object("reset"),
        )
    }

    fn uninstall(&self, layout: &Layout) -> String {
        let triggers = TRIGGERS
            .map(|name| format!("DROP TRIGGER IF EXISTS {} ON {};\n", layout.local(name), layout.table));
        let functions =
            ["stamp", "remove", "reset"].map(|name| format!("DROP FUNCTION {}();\n", layout.object(name)));
        let tables =
            ["state", "removals", "purged"].map(|name| format!("DROP TABLE {};\n", layout.object(name)));
        triggers.concat() + &functions.concat() + &tables.concat()
    }

    fn horizon(&self, layout: &Layout) -> String {
        let state = layout.object("state");
        format!("SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint + stamp_offset FROM {state}")
    }

    /// `age` counts up to the next id without taking it.
    fn headroom(&self) -> &'static str {
        "CASE WHEN NOT pg_is_in_recovery() THEN greatest(0, age(pg_snapshot_xmin(pg_current_snapshot())::xid), \
         pg_snapshot_xmax(pg_current_snapshot())::text::bigint \
         - pg_snapshot_xmin(pg_current_snapshot())::text::bigint) END"
    }

    fn faults(&self, layout: &Layout) -> Vec<(String, Fault)> {
        let enabled = format!("(SELECT count(*) {} AND tgenabled IN ('O', 'A'))", installed_triggers(layout));
        vec![
            (format!("{enabled} < {}", TRIGGERS.len()), Fault::Triggers),
            (is_restored(layout), Fault::Restored),
        ]
    }

    fn now(&self) -> &'static str {
        "(extract(epoch FROM statement_timestamp()) * 1000)::bigint"
    }

    fn is_settled(&self, column: &str, age: Duration) -> String {
        format!("{column} <= statement_timestamp() - interval '{} seconds'", seconds(age))
    }

    fn is_purgeable(&self, layout: &Layout, age: Duration) -> String {
        format!("{} AND stamp < ({})", self.is_settled("removed_at", age), self.horizon(layout))
    }

    fn new_epoch(&self, layout: &Layout) -> String {
        rehome(layout, "", &format!("UPDATE {} SET epoch = {EPOCH};", layout.object("state")))
    }

    /// What was written between the restore and now may lie behind a cursor, so it is stamped again.
    /// An older row whose stamp happens to be in that span is only delivered once more.
    fn adopt_restore(&self, layout: &Layout) -> Option<String> {
        let since_restore = |stamp| format!(" WHERE {stamp} BETWEEN vars.low AND vars.high");
        let restamp = format!(
            "{}\nUPDATE {} SET stamp = {TRANSACTION} + vars.raised{};",
            stamp_rows(layout, &since_restore(&*layout.position.quoted)),
            layout.object("removals"),
            since_restore("stamp")
        );
        Some(rehome(layout, &restamp, ""))
    }

    fn blockers(&self) -> Option<&'static str> {
        Some(
            "SELECT id::text, pid, db::text, who::text, application, state, gid, \
             (extract(epoch FROM clock_timestamp() - since) * 1000)::bigint FROM (\
             SELECT backend_xid, pid, datname, usename, application_name, state, NULL, xact_start \
             FROM pg_catalog.pg_stat_activity WHERE backend_xid IS NOT NULL UNION ALL \
             SELECT transaction, NULL, database, owner, NULL, 'prepared', gid, prepared \
             FROM pg_catalog.pg_prepared_xacts\
             ) AS writers (id, pid, db, who, application, state, gid, since) ORDER BY age(id) DESC",
        )
    }
}
