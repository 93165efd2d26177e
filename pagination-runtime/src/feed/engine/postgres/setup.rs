//! The parts of a migration that a stamp column and a journal share.

use super::{CLUSTER, EPOCH, literal, quote_body};
use crate::feed::layout::Layout;

pub(super) fn triggers(layout: &Layout) -> &'static [&'static str] {
    if layout.is_journal() { &["record", "truncate"] } else { &["stamp", "move", "delete", "truncate"] }
}

/// The triggers that stamp, each from the word `TRIGGER` up to its function's argument list.
pub(super) fn row_triggers(layout: &Layout) -> Vec<String> {
    let trigger = |name, event, condition: &str, function| {
        let (name, table, function) = (layout.local(name), &layout.table, layout.object(function));
        format!("TRIGGER {name} {event} ON {table} FOR EACH ROW{condition}\n  EXECUTE FUNCTION {function}")
    };
    if layout.is_journal() {
        return vec![trigger("record", "AFTER INSERT OR UPDATE OR DELETE", "", "record")];
    }
    vec![
        trigger("stamp", "BEFORE INSERT OR UPDATE", "", "stamp"),
        trigger("move", "AFTER UPDATE", &format!("\n  WHEN ({})", layout.has_moved("OLD")), "remove"),
        trigger("delete", "AFTER DELETE", "", "remove"),
    ]
}

/// `more` is the definitions and the values of the columns that the form adds, each after a comma.
pub(super) fn create_state(layout: &Layout, more: (&str, &str)) -> String {
    let state = layout.object("state");
    format!(
        "CREATE TABLE {state} (
  slot smallint PRIMARY KEY DEFAULT 0 CHECK (slot = 0),
  epoch bigint NOT NULL,
  layout bigint NOT NULL,
  stamp_offset bigint NOT NULL,
  cluster bigint NOT NULL,
  home oid NOT NULL{}
);
INSERT INTO {state} VALUES (0, {EPOCH}, {}, 0,
  {CLUSTER}, {}::regclass{});",
        more.0,
        layout.hash(),
        literal(&state),
        more.1,
    )
}

pub(super) fn create_function(layout: &Layout, name: &str, options: &str, body: &str) -> String {
    let (name, body) = (layout.object(name), quote_body(&format!("BEGIN\n  {body}\nEND")));
    format!("CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql{options} AS {body};")
}

/// The function that starts a new epoch when the table is truncated, and its trigger.
pub(super) fn create_reset(layout: &Layout, options: &str) -> (String, String) {
    let body = format!("UPDATE {} SET epoch = {EPOCH};\n  RETURN NULL;", layout.object("state"));
    let (name, table, function) = (layout.local("truncate"), &layout.table, layout.object("reset"));
    (
        create_function(layout, "reset", options, &body),
        format!(
            "CREATE TRIGGER {name} AFTER TRUNCATE ON {table}\n  FOR EACH STATEMENT EXECUTE FUNCTION {function}();"
        ),
    )
}

/// Has the functions look in the bookkeeping's own schema, whatever a writer's search path is.
/// `FROM CURRENT` would keep `"$user"`, which is another schema for another role.
pub(super) fn pin_search_path(layout: &Layout, functions: [&str; 2]) -> String {
    let schema = format!(
        "(SELECT relnamespace::regnamespace::text FROM pg_catalog.pg_class WHERE oid = {}::regclass)",
        literal(&layout.object("state"))
    );
    let pin = |name| {
        let alter = literal(&format!("ALTER FUNCTION {}() SET search_path = ", layout.object(name)));
        format!("  EXECUTE {alter}\n    || {schema} || ', pg_temp';\n")
    };
    format!("DO {};", quote_body(&format!("BEGIN\n{}END", functions.map(pin).concat())))
}

pub(super) fn drop_all(layout: &Layout, functions: &[&str]) -> String {
    let triggers = triggers(layout).iter();
    let triggers =
        triggers.map(|name| format!("DROP TRIGGER IF EXISTS {} ON {};\n", layout.local(name), layout.table));
    let functions = functions.iter().map(|name| format!("DROP FUNCTION {}();\n", layout.object(name)));
    let tables =
        ["state", layout.log(), "purged"].map(|name| format!("DROP TABLE {};\n", layout.object(name)));
    triggers.chain(functions).chain(tables).collect()
}
