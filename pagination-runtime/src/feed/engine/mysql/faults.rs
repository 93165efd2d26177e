//! What bypasses or breaks a feed's triggers on MySQL and MariaDB.

use super::{Mysql, literal, schema, triggers};
use crate::feed::engine::{Faults, Inspects};
use crate::feed::fault::Fault;
use crate::feed::layout::{Layout, Tracked, join};

/// Each server runs one of the two comments.
const ISOLATION: &str = "/*!80000 @@transaction_isolation */ /*M! @@tx_isolation */";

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
fn is_misspelled(layout: &Layout, Tracked { quoted, copy, .. }: &Tracked) -> String {
    let (table, log) = (&layout.table, layout.object(layout.log()));
    format!(
        "COERCIBILITY((SELECT {quoted} FROM {table} WHERE FALSE)) < 5 AND EXISTS (SELECT 1 FROM \
         (SELECT {quoted} AS spelling FROM {table} UNION SELECT {copy} FROM {log}) spellings \
         GROUP BY spelling + 0 HAVING count(*) > 1 \
         OR min(spelling) NOT REGEXP '^(0|-{{0,1}}[1-9][0-9]*)$' /*!90600 AND FALSE */)"
    )
}

impl Inspects for Mysql {
    fn faults(&self, layout: &Layout) -> Faults {
        let remedy = "the connection is at READ UNCOMMITTED, and would deliver writes that are then rolled \
            back; pull at READ COMMITTED or above";
        let mut faults = vec![(format!("{ISOLATION} = 'READ-UNCOMMITTED'"), Fault::Setup(remedy))];
        let remedy = "a tenant column is declared as a number but holds text, such as '007' for 7; give it \
            the declared type, and run the `down` and then the `up` of `sync_migration`";
        let converted = layout.tenants.iter().filter(|tenant| tenant.is_integer());
        faults.extend(converted.map(|tenant| (is_misspelled(layout, tenant), Fault::Setup(remedy))));
        faults
    }

    fn costly_faults(&self, layout: &Layout) -> Faults {
        let (schema, table) = (schema(layout), literal(&layout.name));
        let own = |name: &&str| literal(&format!("{}{name}", layout.prefix));
        let names: Vec<_> = triggers(layout).iter().map(own).collect();
        let (count, names) = (names.len(), names.join(", "));
        let on_table = format!(
            "FROM information_schema.triggers WHERE event_object_schema = {schema} AND event_object_table = {table}"
        );
        let ours = format!("{on_table} AND trigger_name IN ({names})");
        let granted = |level: &str, place: &str| {
            format!(
                "EXISTS (SELECT 1 FROM information_schema.{level}_privileges WHERE privilege_type = 'TRIGGER' \
                 AND CAST(grantee AS BINARY) = {}{place})",
                grantee("CURRENT_USER()")
            )
        };
        let sees_triggers = [
            format!("EXISTS (SELECT 1 {on_table})"),
            granted("user", ""),
            granted("schema", &format!(" AND {schema} LIKE table_schema")),
            granted("table", &format!(" AND table_schema = {schema} AND table_name = {table}")),
        ];
        let kept =
            ["state", "counters", layout.log(), "purged"].iter().map(own).collect::<Vec<_>>().join(", ");
        let mut faults = vec![
            (
                format!("NOT ({})", sees_triggers.join(" OR ")),
                Fault::Setup(
                    "this user cannot see its triggers; grant it the TRIGGER privilege on the table, or run \
                     `check` as the user who migrates",
                ),
            ),
            (format!("(SELECT count(*) {ours}) < {count}"), Fault::Triggers),
            (
                format!(
                    "EXISTS (SELECT 1 FROM information_schema.referential_constraints \
                     WHERE constraint_schema = {schema} AND table_name = {table} \
                     AND (delete_rule IN ('CASCADE', 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL')))"
                ),
                Fault::Setup(
                    "a foreign key of its table has a CASCADE or SET NULL action, which fires no trigger; make \
                     it RESTRICT, and change these rows with statements of their own",
                ),
            ),
            (
                format!(
                    "EXISTS (SELECT 1 FROM information_schema.tables WHERE table_schema = {schema} \
                     AND table_name IN ({table}, {kept}) AND NOT engine <=> 'InnoDB')"
                ),
                Fault::Setup(
                    "its table or its bookkeeping is not InnoDB, so a write and its record do not commit \
                     together; run `ALTER TABLE .. ENGINE = InnoDB`",
                ),
            ),
            (
                // Only a user who may read the accounts sees more than its own.
                format!(
                    "(SELECT count(DISTINCT grantee) FROM information_schema.user_privileges) > 1 \
                     AND EXISTS (SELECT 1 {ours} AND definer NOT LIKE '%@' AND {} NOT IN \
                     (SELECT CAST(grantee AS BINARY) FROM information_schema.user_privileges))",
                    grantee("definer")
                ),
                Fault::Setup(
                    "the account that defined its triggers is gone, so every write fails; create that account \
                     again, with its privileges on the table and the bookkeeping",
                ),
            ),
        ];
        let column = |table: &str, name: &str, what: &str| {
            format!(
                "(SELECT {what} FROM information_schema.columns WHERE table_schema = {schema} \
                 AND table_name = {table} AND column_name = {})",
                literal(name)
            )
        };
        let retyped = join(layout.recorded(), " OR ", |tracked| {
            let shape = "CONCAT_WS(' ', data_type, column_type LIKE '%unsigned%', character_maximum_length, collation_name)";
            let copy = column(&own(&layout.log()), &tracked.copy, shape);
            format!("{} <> {copy}", column(&table, tracked.name, shape))
        });
        faults.push((retyped, Fault::Retyped));
        if layout.is_journal() {
            return faults;
        }

        // The stamp is drawn before the row is written, from the counter of the tenant that it has then.
        let last_before = |event: &str| {
            format!(
                "(SELECT trigger_name IN ({names}) {on_table} AND action_timing = 'BEFORE' \
                 AND event_manipulation = '{event}' ORDER BY action_order DESC LIMIT 1)"
            )
        };
        faults.push((
            format!("NOT ({} AND {})", last_before("INSERT"), last_before("UPDATE")),
            Fault::Setup(
                "a BEFORE trigger of yours runs after the one that stamps, and could change the row's tenant; \
                 create it again with PRECEDES, or use `#[sync(journal)]`",
            ),
        ));
        faults.extend(layout.tenants.iter().map(|tenant| {
            let is_late =
                column(&table, tenant.name, "extra REGEXP 'auto_increment|(STORED|VIRTUAL) GENERATED'");
            let remedy = "a tenant column is generated or auto-incremented, so it has no value yet when the \
                row is stamped; use `#[sync(journal)]`";
            (is_late, Fault::Setup(remedy))
        }));
        faults
    }
}
