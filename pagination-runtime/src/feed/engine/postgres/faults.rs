//! What bypasses or breaks a feed's triggers on PostgreSQL.

use super::setup::triggers;
use super::{CLUSTER, HEADROOM, Postgres, journal, literal};
use crate::feed::engine::{Engine, Faults, Inspects};
use crate::feed::fault::Fault;
use crate::feed::layout::{Layout, join};

fn class(table: &str) -> String {
    format!("{}::regclass", literal(table))
}

/// The `FROM` and `WHERE` of a query for the feed's triggers on the relations that pass `test`.
fn installed(layout: &Layout, test: &str) -> String {
    let names: Vec<_> =
        triggers(layout).iter().map(|name| literal(&format!("{}{name}", layout.prefix))).collect();
    format!("FROM pg_catalog.pg_trigger WHERE tgrelid {test} AND tgname IN ({})", names.join(", "))
}

fn on_table(layout: &Layout) -> String {
    installed(layout, &format!("= {}", class(&layout.table)))
}

/// Restoring the data alone can leave the triggers with another offset than the state row.
pub(super) fn is_restored(layout: &Layout) -> String {
    format!(
        "(s.cluster <> {CLUSTER} OR s.home <> s.tableoid OR EXISTS (SELECT {} AND tgnargs = 1 \
         AND tgargs <> convert_to(s.stamp_offset::text, 'UTF8') || decode('00', 'hex')))",
        on_table(layout)
    )
}

/// The highest stamp anywhere. It reads every tenant.
pub(super) fn highest_stamp(layout: &Layout) -> String {
    let mut tables = vec![("stamp", layout.object(layout.log())), ("stamp", layout.object("purged"))];
    tables.extend((!layout.is_journal()).then(|| (layout.stamp(), layout.table.clone())));
    let highest: Vec<_> =
        tables.iter().map(|(stamp, table)| format!("(SELECT max({stamp}) FROM {table})")).collect();
    format!("greatest({})", highest.join(", "))
}

/// A clone that was kept up by logical replication has its source's identity, and stamps that its own
/// transactions have not reached.
pub(super) fn has_foreign_stamps(layout: &Layout) -> String {
    format!("{} > ({}) + {HEADROOM}", highest_stamp(layout), Postgres.horizon(layout))
}

/// Tables whose writes the triggers miss, or that lose them.
fn shapes(layout: &Layout) -> Faults {
    let table = class(&layout.table);
    let partitions = format!("ARRAY(SELECT relid::oid FROM pg_partition_tree({table}))");
    let kept = ["state", layout.log(), "purged"].map(|name| class(&layout.object(name))).join(", ");
    let stamped = if layout.is_journal() { class(&layout.object("entries")) } else { table.clone() };
    let on_partitions = installed(layout, &format!("= ANY ({partitions})"));
    vec![
        (format!("EXISTS (SELECT {on_partitions} AND tgenabled NOT IN ('O', 'A'))"), Fault::Triggers),
        (
            format!(
                "EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid = ANY (ARRAY[{table}, {kept}]::oid[] \
                 || {partitions}) AND (relpersistence = 'u' OR relkind NOT IN ('r', 'p')))"
            ),
            Fault::Setup(
                "its table, a partition or its bookkeeping is UNLOGGED or foreign, so rows can change or vanish \
                 unrecorded; make it an ordinary table (`SET LOGGED`), and run `sync_admin().new_epoch`",
            ),
        ),
        (
            format!(
                "EXISTS (SELECT FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_class c ON c.oid = inhrelid \
                 WHERE inhparent = {table} AND NOT c.relispartition)"
            ),
            Fault::Setup(
                "another table inherits from its table, and writes to that one fire none of its triggers; use \
                 declarative partitions or `NO INHERIT`, and run `sync_admin().new_epoch`",
            ),
        ),
        (
            format!("EXISTS (SELECT FROM pg_catalog.pg_subscription_rel WHERE srrelid = {stamped})"),
            Fault::Setup(
                "its stamps arrive by logical replication, and mean nothing here; pull from the publisher, or \
                 drop the subscription and run `sync_admin().new_epoch`",
            ),
        ),
    ]
}

impl Inspects for Postgres {
    fn faults(&self, layout: &Layout) -> Faults {
        let enabled = format!("(SELECT count(*) {} AND tgenabled IN ('O', 'A'))", on_table(layout));
        let mut faults = vec![
            (format!("{enabled} < {}", triggers(layout).len()), Fault::Triggers),
            (is_restored(layout), Fault::Restored),
        ];
        if layout.is_journal() {
            faults.extend(shapes(layout));
            faults.push((
                format!(
                    "EXISTS (SELECT FROM jsonb_each({}) WHERE s.types -> key <> value)",
                    journal::types(layout)
                ),
                Fault::Setup(
                    "a column has another type than it had, and rewriting its values fired no trigger; run \
                     `sync_admin().new_epoch`",
                ),
            ));
        }
        faults
    }

    fn costly_faults(&self, layout: &Layout) -> Faults {
        let (table, log) = (class(&layout.table), class(&layout.object(layout.log())));
        let shape = |table: &str, name: &str| {
            format!(
                "(SELECT ARRAY[atttypid::bigint, atttypmod, attcollation::bigint] FROM pg_catalog.pg_attribute \
                 WHERE attrelid = {table} AND attname = {})",
                literal(name)
            )
        };
        let retyped = join(layout.recorded(), " OR ", |column| {
            format!("{} <> {}", shape(&table, column.name), shape(&log, &column.copy))
        });
        let mut faults = vec![
            (retyped, Fault::Retyped),
            (has_foreign_stamps(layout), Fault::Restored),
            (
                format!("row_security_active({table}) OR row_security_active({log})"),
                Fault::Setup(
                    "row security applies to this role, and a row can enter or leave a policy without being \
                     written; pull as a role with BYPASSRLS, and say who reads what with `Access`",
                ),
            ),
        ];
        if layout.schema.is_none() {
            faults.push((
                format!(
                    "EXISTS (SELECT FROM pg_catalog.pg_proc p, unnest(proconfig) setting WHERE p.oid IN (SELECT tgfoid {}) \
                     AND starts_with(setting, 'search_path=') \
                     AND pronamespace::regnamespace::text <> ALL (string_to_array(substr(setting, 13), ', ')))",
                    on_table(layout)
                ),
                Fault::Setup(
                    "the search path of its trigger functions does not name their schema, so other roles' \
                     writes fail; run `ALTER FUNCTION .. SET search_path = the_schema` on each that has one",
                ),
            ));
        }
        if layout.is_journal() {
            faults.push((
                format!("EXISTS (SELECT {} AND tgenabled <> 'A')", on_table(layout)),
                Fault::Setup(
                    "its triggers were switched off and on, and now miss the writes of replication; run `ALTER \
                     TABLE .. ENABLE ALWAYS TRIGGER` for each, and `sync_admin().new_epoch` if rows were written",
                ),
            ));
            return faults;
        }
        faults.extend(shapes(layout));
        faults.push((
            format!(
                "NOT EXISTS (SELECT FROM pg_catalog.pg_index JOIN pg_catalog.pg_attribute ON attrelid = indrelid \
                 WHERE indrelid = {table} AND indisvalid AND indpred IS NULL AND attname = {} AND attnum = indkey[{}])",
                literal(layout.position.as_ref().map_or("", |position| position.name)),
                layout.tenants.len(),
            ),
            Fault::Setup("it has no valid index, so each pull reads the whole table; run the SQL of `sync_index`"),
        ));
        faults
    }
}
