//! PostgreSQL's clock, and its open transactions.

use super::Postgres;
use super::expressions::{class, partitions};
use crate::dialect::Dialect;
use crate::exec::{Executor, Pending};
use crate::sync::engine::traits::{Clock, OLD_SNAPSHOT, OpenWrites, Transact};
use crate::sync::layout::Layout;
use crate::sync::sql::{NamedColumns, one_row, sql};
use crate::tree::{Fragment, Pieces};

const NOW: &str = "(extract(epoch FROM statement_timestamp()) * 1000)::bigint";

/// Sessions of this database that could write. `now()` is the start of a transaction, so one that has
/// yet to write counts too.
const SESSIONS: &str = "FROM pg_catalog.pg_stat_activity WHERE datname = current_database() \
    AND backend_type NOT IN ('autovacuum worker', 'walsender')";

fn open_writes_query(layout: &Layout) -> String {
    format!(
        "SELECT {NOW} AS now, \
         (extract(epoch FROM least(now(), (SELECT min(xact_start) {SESSIONS}))) * 1000)::bigint AS since, \
         (pg_is_in_recovery() OR EXISTS (SELECT FROM pg_catalog.pg_subscription_rel \
           WHERE srrelid = ANY ({table}::oid || {partitions})))::int AS is_replica, \
         (NOT pg_has_role('pg_read_all_stats', 'USAGE') \
           OR EXISTS (SELECT {SESSIONS} AND state = 'disabled'))::int AS is_hidden, \
         EXISTS (SELECT FROM pg_catalog.pg_prepared_xacts WHERE database = current_database())::int AS has_prepared, \
         (current_setting('transaction_isolation') NOT LIKE 'read %')::int AS keeps_snapshot",
        table = class(&layout.table),
        partitions = partitions(layout),
    )
}

impl<DB: Dialect> Clock<DB> for Postgres {
    /// An infinite time has no integer, so the result is kept within some 30,000 years.
    fn unix_millis(&self, time: &Fragment<'static, DB>) -> Pieces<DB> {
        sql!["(greatest(-1e12, least(1e12, extract(epoch FROM (", time, ")::timestamptz))) * 1000)::bigint"]
    }

    fn open_writes<'f>(
        &self,
        executor: &'f mut dyn Executor<DB>,
        layout: &'f Layout,
    ) -> Pending<'f, OpenWrites> {
        Box::pin(async move {
            let row = one_row(executor, sql![open_writes_query(layout)]).await?;
            let since = if row.is_set("is_replica") {
                Err("this server is a replica, which does not know its source's open transactions")
            } else if row.is_set("is_hidden") {
                Err(
                    "this role cannot see when open transactions began; grant it `pg_read_all_stats`, and keep \
                     `track_activities` on",
                )
            } else if row.is_set("keeps_snapshot") && Postgres.is_in_transaction(executor).await? {
                Err(OLD_SNAPSHOT)
            } else if row.is_set("has_prepared") {
                // The server does not keep the start of a prepared transaction.
                Ok(None)
            } else {
                Ok(row.get("since"))
            };
            Ok(OpenWrites { now: row.get("now").unwrap_or_default(), since })
        })
    }
}
