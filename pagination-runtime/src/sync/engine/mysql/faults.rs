//! What bypasses or breaks a journal's triggers on MySQL and MariaDB.

use super::Mysql;
use super::catalog::{about, is_retyped, our_triggers, retyping, trigger_summary, triggers};
use super::names::{ISOLATION, TABLES, TRIGGERS, literal, schema};
use crate::sync::engine::traits::{Fault, Inspect, MISSING_TRIGGERS, RETYPED};
use crate::sync::layout::{Layout, TrackedColumn};

/// An account such as `app@%`, as the tables of privileges spell it.
fn grantee(account: &str) -> String {
    let host = format!("SUBSTRING_INDEX({account}, '@', -1)");
    let user = format!("LEFT({account}, CHAR_LENGTH({account}) - CHAR_LENGTH({host}) - 1)");
    format!("CAST(CONCAT('''', {user}, '''@''', {host}, '''') AS BINARY)")
}

/// Whether a tenant that is declared as a number is text, and has a spelling that would lose rows. Two
/// spellings would each have stamps of their own, and a place of their own in the order. And MariaDB and
/// MySQL 8.0 look for `max(stamp)` under the plain spelling alone. Only MySQL 9.6 and later run the comment.
///
/// No index serves such a column, so only a feed that reads its whole table anyway goes past the first test.
fn is_misspelled(layout: &Layout, TrackedColumn { quoted, copy, .. }: &TrackedColumn) -> String {
    let (table, log) = (&layout.table, layout.object("entries"));
    format!(
        "COERCIBILITY((SELECT {quoted} FROM {table} WHERE FALSE)) < 5 AND EXISTS (SELECT 1 FROM \
         (SELECT {quoted} AS spelling FROM {table} UNION SELECT {copy} FROM {log}) spellings \
         GROUP BY spelling + 0 HAVING count(*) > 1 \
         OR min(spelling) NOT REGEXP '^(0|-{{0,1}}[1-9][0-9]*)$' /*!90600 AND FALSE */)"
    )
}

/// The catalog shows a table's triggers only to a user with the privilege `TRIGGER` on it.
fn hidden_triggers(layout: &Layout) -> Fault {
    let (schema, table) = (schema(layout), literal(&layout.name));
    let granted = |level: &str, place: &str| {
        format!(
            "EXISTS (SELECT 1 FROM information_schema.{level}_privileges WHERE privilege_type = 'TRIGGER' \
             AND CAST(grantee AS BINARY) = {}{place})",
            grantee("CURRENT_USER()")
        )
    };
    let ways = [
        "made.seen > 0".to_owned(),
        granted("user", ""),
        granted("schema", &format!(" AND {schema} LIKE table_schema")),
        granted("table", &format!(" AND table_schema = {schema} AND table_name = {table}")),
    ];
    Fault {
        condition: format!("NOT ({})", ways.join(" OR ")),
        cause: "this user cannot see its triggers; grant it the TRIGGER privilege on the table, or make this \
            call as the user who migrates",
    }
}

impl Inspect for Mysql {
    /// The catalog's columns have collations that a union cannot mix.
    fn catalog(&self, layout: &Layout) -> String {
        let own = |name| literal(&layout.own_name(name));
        format!(
            "SELECT CONVERT(trigger_name USING utf8mb4) AS name {triggers} \
             UNION ALL SELECT CONVERT(table_name USING utf8mb4) FROM information_schema.tables \
             WHERE table_schema = {schema} AND table_name IN ({tables}) \
             UNION ALL SELECT CONVERT(index_name USING utf8mb4) FROM information_schema.statistics \
             WHERE table_schema = {schema} AND table_name = {table} AND index_name = {index}",
            triggers = triggers(layout),
            schema = schema(layout),
            tables = TABLES.map(own).join(", "),
            table = literal(&layout.name),
            index = own("index"),
        )
    }

    fn joins(&self, layout: &Layout) -> String {
        trigger_summary(layout)
    }

    fn hidden_triggers(&self, layout: &Layout) -> Option<Fault> {
        Some(hidden_triggers(layout))
    }

    fn retyping(&self, layout: &Layout) -> Option<String> {
        Some(retyping(layout))
    }

    fn faults(&self, layout: &Layout) -> Vec<Fault> {
        let mut faults = vec![
            Fault {
                condition: "s.baseline IS NULL".to_owned(),
                cause: "its migration is under way or was cut short; if it does not end, run the SQL of `pending_sql`",
            },
            Fault {
                condition: format!("{ISOLATION} = 'READ-UNCOMMITTED'"),
                cause: "the connection is at READ UNCOMMITTED, and would deliver writes that are then rolled back; \
                pull at READ COMMITTED or above",
            },
        ];
        faults.extend(layout.tenants.iter().filter(|tenant| tenant.is_integer()).map(|tenant| Fault {
            condition: is_misspelled(layout, tenant),
            cause: "a tenant column is declared as a number but holds text, such as '007' for 7; give it the \
                declared type, and run the `down` and then the `up` of `sync_migration`",
        }));
        faults
    }

    fn catalog_faults(&self, layout: &Layout) -> Vec<Fault> {
        vec![
            Fault {
                condition: format!(
                    "made.ours < {} AND NOT ({})",
                    TRIGGERS.len(),
                    hidden_triggers(layout).condition
                ),
                cause: MISSING_TRIGGERS,
            },
            Fault { condition: is_retyped(layout), cause: RETYPED },
        ]
    }

    fn bypasses(&self, layout: &Layout) -> Vec<Fault> {
        let (schema, table) = (schema(layout), literal(&layout.name));
        let engine =
            |table: &str| format!("NOT (SELECT engine {}) <=> 'InnoDB'", about("tables", layout, table));
        vec![
            Fault {
                condition: format!(
                    "EXISTS (SELECT 1 FROM information_schema.referential_constraints \
                     WHERE constraint_schema = {schema} AND table_name = {table} \
                     AND (delete_rule IN ('CASCADE', 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL')))"
                ),
                cause: "a foreign key of its table has a CASCADE or SET NULL action, which fires no trigger; make \
                    it RESTRICT, and change these rows with statements of their own",
            },
            Fault {
                condition: format!(
                    "{} OR {}",
                    engine(&layout.name),
                    TABLES.map(|name| engine(&layout.own_name(name))).join(" OR ")
                ),
                cause: "its table or its bookkeeping is not InnoDB, so a write and its record do not commit \
                    together; run `ALTER TABLE .. ENGINE = InnoDB`",
            },
        ]
    }

    fn writers_faults(&self, layout: &Layout) -> Vec<Fault> {
        let ours = our_triggers(layout);
        vec![
            Fault {
                // Only a user who may read the accounts sees more than its own.
                condition: format!(
                    "(SELECT count(DISTINCT grantee) FROM information_schema.user_privileges) > 1 \
                     AND EXISTS (SELECT 1 {ours} AND definer NOT LIKE '%@' AND {} NOT IN \
                     (SELECT CAST(grantee AS BINARY) FROM information_schema.user_privileges))",
                    grantee("definer")
                ),
                cause: "the account that defined its triggers is gone, so every write fails; create that account \
                    again, with its privileges on the table and the bookkeeping",
            },
            Fault { condition: format!("{} IS NOT NULL", retyping(layout)), cause: RETYPED },
        ]
    }
}
