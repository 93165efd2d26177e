//! What bypasses or breaks a journal's triggers on PostgreSQL.

use super::Postgres;
use super::catalog::{DOES_NOT_FIT, TRIGGERS, is_retyped, is_subscriber, retyping, triggers, triggers_on};
use super::expressions::{TABLES, class, literal, partitions};
use crate::sync::engine::traits::{Fault, Inspect, MISSING_TRIGGERS, RETYPED};
use crate::sync::layout::Layout;

impl Inspect for Postgres {
    fn catalog(&self, layout: &Layout) -> String {
        let find = |relation: &str| format!("to_regclass({})", literal(relation));
        let own: Vec<_> = TABLES.iter().chain(&["index"]).map(|name| find(&layout.object(name))).collect();
        format!(
            "SELECT tgname::text AS name FROM pg_catalog.pg_trigger WHERE tgrelid = {} AND tgenabled IN ('O', 'A') \
             UNION ALL SELECT relname::text FROM pg_catalog.pg_class WHERE oid IN ({})",
            find(&layout.table),
            own.join(", ")
        )
    }

    fn retyping(&self, layout: &Layout) -> Option<String> {
        Some(retyping(layout, DOES_NOT_FIT))
    }

    fn faults(&self, layout: &Layout) -> Vec<Fault> {
        let (table, entries) = (class(&layout.table), class(&layout.object("entries")));
        vec![Fault {
            condition: format!("row_security_active({table}) OR row_security_active({entries})"),
            cause: "row security applies to this role, and a row can enter or leave a policy without being \
                    written; pull as a role with BYPASSRLS, and say who reads what with `Access`",
        }]
    }

    fn catalog_faults(&self, layout: &Layout) -> Vec<Fault> {
        let table = class(&layout.table);
        let partitions = partitions(layout);
        let [state, entries, purged] = ["state", "entries", "purged"].map(|name| class(&layout.object(name)));
        let watched: Vec<_> = layout.watched().map(literal).collect();
        vec![
            Fault {
                condition: format!(
                    "(SELECT count(*) {} AND tgenabled IN ('O', 'A')) < {} \
                     OR EXISTS (SELECT {} AND tgenabled NOT IN ('O', 'A'))",
                    triggers(layout),
                    TRIGGERS.len(),
                    triggers_on(layout, &format!("= ANY ({partitions})")),
                ),
                cause: MISSING_TRIGGERS,
            },
            Fault {
                condition: format!("EXISTS (SELECT {} AND tgenabled <> 'A')", triggers(layout)),
                cause: "its triggers were switched off and on, or made again, and now miss the writes of \
                    replication; run the SQL of `pending_sql`",
            },
            Fault { condition: is_retyped(layout), cause: RETYPED },
            Fault {
                condition: format!(
                    "{} AND (SELECT bool_or(srsubstate <> 'r') OR count(*) < 4 FROM pg_catalog.pg_subscription_rel \
                     WHERE srrelid = ANY (ARRAY[{table}, {state}, {entries}, {purged}]::oid[] || {partitions}))",
                    is_subscriber(layout)
                ),
                cause: "its entries arrive by logical replication, and the table or the rest of its journal is not \
                    subscribed to, or is still being copied; publish them all, and wait for the copy",
            },
            Fault {
                condition: format!(
                    "EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = {table} AND attname IN ({}) \
                     AND attgenerated = 'v')",
                    watched.join(", ")
                ),
                cause: "a tenant, narrowing, tiebreak or soft-delete column is generated and virtual, so it is \
                    NULL in triggers; declare it `STORED`, and run `sync_admin().new_epoch`",
            },
        ]
    }

    fn bypasses(&self, layout: &Layout) -> Vec<Fault> {
        let (table, partitions) = (class(&layout.table), partitions(layout));
        let [state, entries, purged] = TABLES.map(|name| class(&layout.object(name)));
        vec![
            Fault {
                condition: format!(
                    "EXISTS (SELECT FROM pg_catalog.pg_class \
                     WHERE oid = ANY (ARRAY[{table}, {state}, {entries}, {purged}]::oid[] || {partitions}) \
                     AND (relpersistence = 'u' OR relkind NOT IN ('r', 'p')))"
                ),
                cause: "its table, a partition or its bookkeeping is UNLOGGED or foreign, so rows can change or \
                    vanish unrecorded; make it an ordinary table (`SET LOGGED`), and run `sync_admin().new_epoch`",
            },
            Fault {
                condition: format!(
                    "EXISTS (SELECT FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_class c ON c.oid = inhrelid \
                     WHERE inhparent = {table} AND NOT c.relispartition)"
                ),
                cause: "another table inherits from its table, and writes to that one fire none of its triggers; \
                    use declarative partitions or `NO INHERIT`, and run `sync_admin().new_epoch`",
            },
        ]
    }

    fn writers_faults(&self, layout: &Layout) -> Vec<Fault> {
        let mut faults = vec![Fault {
            condition: format!("{} IS NOT NULL", retyping(layout, DOES_NOT_FIT)),
            cause: RETYPED,
        }];
        if layout.schema.is_none() {
            faults.push(Fault {
                condition: format!(
                    "EXISTS (SELECT FROM pg_catalog.pg_proc p, unnest(proconfig) setting \
                     WHERE p.oid IN (SELECT tgfoid {}) AND starts_with(setting, 'search_path=') \
                     AND pronamespace::regnamespace::text <> ALL (string_to_array(substr(setting, 13), ', ')))",
                    triggers(layout)
                ),
                cause: "the search path of its trigger functions does not name their schema, so other roles' \
                    writes fail; run `ALTER FUNCTION .. SET search_path = the_schema` on each that has one",
            });
        }
        faults
    }
}
