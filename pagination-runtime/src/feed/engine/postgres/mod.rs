//! PostgreSQL stamps a row or an entry with its transaction's id, and the horizon is the oldest id
//! still running. A cursor goes past it, and remembers the ids that it has left open.
//!
//! Writers share no lock. The price is that one row's stamps can go down: a lower id may commit later.
//!
//! Ids restart in a new cluster, so an offset is added to them. The state row remembers the cluster
//! and its own table's number, and a restored dump changes at least one of the two.
//!
//! The triggers have the offset as their argument. Reading it from the state row would add a query
//! to every write, and give a writer with an old snapshot the old offset.

mod column;
mod faults;
mod journal;
mod restamp;
mod setup;

use std::time::Duration;

use super::{Engine, HOLE, LAG_MARK, seconds};
use crate::feed::layout::Layout;
use restamp::{rehome, stamp_rows};

pub(super) struct Postgres;

const TRANSACTION: &str = "pg_current_xact_id()::text::bigint";
const CLUSTER: &str = "(SELECT system_identifier FROM pg_control_system())";
/// Random, because a restore brings an old epoch back, and counting on from it would repeat one.
const EPOCH: &str = "('x' || right(gen_random_uuid()::text, 12))::bit(48)::bigint";
/// `age` counts up to the next id without taking it.
const HEADROOM: &str = "CASE WHEN NOT pg_is_in_recovery() THEN greatest(0, age(pg_snapshot_xmin(pg_current_snapshot())::xid), \
    pg_snapshot_xmax(pg_current_snapshot())::text::bigint \
    - pg_snapshot_xmin(pg_current_snapshot())::text::bigint) END";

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

impl Engine for Postgres {
    fn quote(&self, name: &str) -> String {
        format!("\"{}\"", name.replace('"', "\"\""))
    }

    fn bytewise(&self, text: &str) -> String {
        format!("{text}::text COLLATE \"C\"")
    }

    fn horizon(&self, layout: &Layout) -> String {
        let state = layout.object("state");
        format!("SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint + stamp_offset FROM {state}")
    }

    /// A standby lists no running ids, so it knows nothing above its horizon. Every role sees each
    /// session's database and id, and they are looked at only if some transaction is open.
    fn transactions(&self) -> &'static str {
        "CASE WHEN NOT pg_is_in_recovery() THEN concat(pg_current_snapshot(), ':', pg_current_xact_id_if_assigned(), ':', \
         CASE WHEN pg_current_snapshot()::text NOT LIKE '%:' THEN (SELECT string_agg(backend_xid::text, ',') \
         FROM pg_stat_get_activity(NULL) WHERE datid <> \
         (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())) END) END"
    }

    fn is_among(&self, column: &str) -> Option<String> {
        Some(format!("{column} = ANY (string_to_array({HOLE}, ',')::bigint[])"))
    }

    fn late_stamps(&self) -> Option<String> {
        Some(format!(
            "(SELECT string_agg(late::text, ',') FROM unnest(string_to_array({HOLE}, ',')::bigint[] \
             || (pg_current_xact_id_if_assigned()::text::bigint + s.stamp_offset)) late WHERE {HOLE})"
        ))
    }

    fn headroom(&self) -> &'static str {
        HEADROOM
    }

    /// The mark is too large for an integer, and the error quotes it. As a subquery it is tested once,
    /// before any row.
    fn has_reached(&self) -> Option<String> {
        let is_behind = format!("{HOLE} + coalesce({HEADROOM}, 0) < {HOLE}");
        Some(format!("(SELECT (CASE WHEN {is_behind} THEN '{LAG_MARK}' ELSE '1' END)::integer) = 1"))
    }

    /// Recovery from a crash resets the statistics, and a clean restart does not. Reading them is slow
    /// before version 15, where every restart counts.
    ///
    /// The cursors of a stamp column keep the bytes that they always had, unless a setting shows that
    /// commits do not wait for the disk.
    fn durability(&self, layout: &Layout) -> String {
        let at_risk = match layout.is_journal() {
            true => "",
            false => {
                " AND (current_setting('synchronous_commit') = 'off' OR EXISTS (SELECT FROM pg_catalog.pg_db_role_setting, \
                 unnest(setconfig) setting WHERE setting ~* '^synchronous_commit=(off|false|no|0)$' AND setdatabase IN \
                 (0, (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()))))"
            }
        };
        let life = "CASE WHEN NOT pg_is_in_recovery() THEN hashtext(CASE WHEN current_setting('server_version_num')::int \
            >= 150000 THEN extract(epoch FROM (pg_stat_get_archiver()).stats_reset)::text \
            ELSE concat(extract(epoch FROM pg_postmaster_start_time()), pg_last_wal_replay_lsn()) END) END";
        let position = |which: &str, when: &str| {
            format!(
                "CASE WHEN NOT pg_is_in_recovery(){when} THEN (pg_current_wal_{which}_lsn() - '0/0')::bigint END"
            )
        };
        format!("{life}, {life}, {}, {}", position("insert", at_risk), position("flush", ""))
    }

    fn now(&self) -> &'static str {
        "(extract(epoch FROM statement_timestamp()) * 1000)::bigint"
    }

    fn is_before(&self, column: &str, offset: &str) -> String {
        format!("{column} <= statement_timestamp() + interval '{offset} seconds'")
    }

    fn is_purgeable(&self, layout: &Layout, age: Duration) -> String {
        let time = if layout.is_journal() { "written_at" } else { "removed_at" };
        format!(
            "{} AND stamp < ({})",
            self.is_before(time, &format!("-{}", seconds(age))),
            self.horizon(layout)
        )
    }

    fn new_epoch(&self, layout: &Layout) -> String {
        let types = layout.is_journal().then(|| format!(", types = {}", journal::types(layout)));
        let state = layout.object("state");
        rehome(layout, "", &format!("UPDATE {state} SET epoch = {EPOCH}{};", types.unwrap_or_default()))
    }

    /// What was written between the restore and now may lie behind a cursor, so it is stamped again.
    /// An older row whose stamp happens to be in that span is only delivered once more.
    fn adopt_restore(&self, layout: &Layout) -> Option<String> {
        let since_restore = |stamp| format!(" WHERE {stamp} BETWEEN vars.low AND vars.high");
        let restamp = format!(
            "{}\nUPDATE {} SET stamp = {TRANSACTION} + vars.raised{};",
            if layout.is_journal() {
                String::new()
            } else {
                stamp_rows(layout, &since_restore(layout.stamp()))
            },
            layout.object(layout.log()),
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
