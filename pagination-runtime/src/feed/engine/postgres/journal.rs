//! A journal whose entries have their transaction's id.
//!
//! Its functions run as their owner, so a writer needs no privilege on the bookkeeping, and its
//! triggers fire under `session_replication_role = replica` too.

use super::setup::{
    create_function, create_reset, create_state, drop_all, pin_search_path, row_triggers, triggers,
};
use super::{Postgres, TRANSACTION, literal, quote_body};
use crate::feed::engine::{Journals, TransactionTest, as_copies};
use crate::feed::layout::{Layout, copies};

/// Each column's name and type, as JSON. Changing a type rewrites the rows, and fires no trigger.
pub(super) fn types(layout: &Layout) -> String {
    format!(
        "(SELECT jsonb_object_agg(attname, (SELECT typname FROM pg_catalog.pg_type WHERE oid = atttypid)) \
         FROM pg_catalog.pg_attribute WHERE attrelid = {}::regclass AND attnum > 0 AND NOT attisdropped)",
        literal(&layout.table)
    )
}

pub(super) fn enable_always(layout: &Layout) -> String {
    let enable =
        |name: &&str| format!("ALTER TABLE {} ENABLE ALWAYS TRIGGER {};", layout.table, layout.local(name));
    triggers(layout).iter().map(enable).collect::<Vec<_>>().join("\n")
}

/// `*=` compares bytes, so it needs no operator of a column's type, and no collation hides a change.
fn record(layout: &Layout) -> String {
    let insert = |row, step: i8| {
        format!(
            "INSERT INTO {} ({}step, stamp, written_at)\n      VALUES ({}{step}, {TRANSACTION} + TG_ARGV[0]::bigint, statement_timestamp());",
            layout.object("entries"),
            copies(layout.recorded()),
            layout.values_of(row),
        )
    };
    let place = |row| format!("ROW({}{})::record", layout.values_of(row), layout.is_live(row));
    format!(
        "IF TG_OP = 'UPDATE' AND {old} *= {new} THEN
    IF {is_live} AND OLD *<> NEW THEN {stay}
    END IF;
    RETURN NULL;
  END IF;
  IF TG_OP <> 'INSERT' AND {was_live} THEN {leave}
  END IF;
  IF TG_OP <> 'DELETE' AND {is_live} THEN {enter}
  END IF;
  RETURN NULL;",
        old = place("OLD"),
        new = place("NEW"),
        was_live = layout.is_live("OLD"),
        is_live = layout.is_live("NEW"),
        enter = insert("NEW", 1),
        stay = insert("NEW", 0),
        leave = insert("OLD", -1),
    )
}

/// Writers queue behind a statement that waits for the table's lock, so it waits only for a moment,
/// and tries again for ten minutes.
fn lock_politely(layout: &Layout, mode: &str) -> String {
    let body = format!(
        "DECLARE timeout text := current_setting('lock_timeout');
BEGIN
  PERFORM set_config('lock_timeout', '40ms', true);
  FOR attempt IN REVERSE 2500..0 LOOP
    BEGIN
      LOCK TABLE {} IN {mode} MODE;
      EXIT;
    EXCEPTION WHEN lock_not_available THEN
      IF attempt = 0 THEN RAISE; END IF;
      PERFORM pg_sleep(0.2);
    END;
  END LOOP;
  PERFORM set_config('lock_timeout', timeout, true);
END",
        layout.table
    );
    format!("DO {};\n", quote_body(&body))
}

impl Journals for Postgres {
    fn install_journal(&self, layout: &Layout, _: &[String]) -> String {
        let (table, entries, purged) = (&layout.table, layout.object("entries"), layout.object("purged"));
        let (create_reset, on_truncate) = create_reset(layout, " SECURITY DEFINER");
        format!(
            "{state}

CREATE TABLE {entries} AS
  SELECT {recorded}0::smallint AS step, 0::bigint AS stamp, now() AS written_at FROM {table} WITH NO DATA;
ALTER TABLE {entries} ADD entry bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY;
CREATE TABLE {purged} AS SELECT {scope}0::bigint AS stamp FROM {table} WITH NO DATA;
ALTER TABLE {purged} ADD entry bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY;
{indexes}

{create_record}
{create_reset}
{pin}
REVOKE EXECUTE ON FUNCTION {record}(), {reset}() FROM PUBLIC;

-- Last, because writers wait from here until the commit.
{lock}CREATE {on_write}('0');
{on_truncate}
{enable}
",
            state = create_state(layout, (",\n  types jsonb NOT NULL", &format!(",\n  {}", types(layout)))),
            recorded = as_copies(layout.recorded()),
            scope = as_copies(layout.scope()),
            indexes = layout.create_bookkeeping_indexes(),
            create_record = create_function(layout, "record", " SECURITY DEFINER", &record(layout)),
            pin = pin_search_path(layout, ["record", "reset"]),
            record = layout.object("record"),
            reset = layout.object("reset"),
            lock = lock_politely(layout, "SHARE ROW EXCLUSIVE"),
            on_write = row_triggers(layout).concat(),
            enable = enable_always(layout),
        )
    }

    fn uninstall_journal(&self, layout: &Layout) -> String {
        lock_politely(layout, "ACCESS EXCLUSIVE") + &drop_all(layout, &["record", "reset"])
    }

    /// Attaching, detaching, dropping or truncating a partition fires no trigger of the table's, but
    /// each changes the files of its partitions.
    fn epoch(&self, layout: &Layout) -> String {
        format!(
            "s.epoch + (SELECT coalesce(sum(hashoid(pg_relation_filenode(relid))), 0) FROM pg_partition_tree({}))",
            literal(&layout.table)
        )
    }

    fn joins_laterally(&self) -> bool {
        true
    }

    fn probe(&self) -> TransactionTest {
        TransactionTest::Repeats("SELECT now()::text")
    }

    fn one_snapshot(&self) -> [Option<&'static str>; 2] {
        [None, Some("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")]
    }
}
