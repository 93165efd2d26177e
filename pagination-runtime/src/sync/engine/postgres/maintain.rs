//! An operator's calls on PostgreSQL.

use std::time::Duration;

use super::Postgres;
use super::catalog::stamp_offset;
use super::expressions::{NEW_EPOCH, OLDEST_TRANSACTION};
use super::install::{block, take_over};
use crate::dialect::Dialect;
use crate::sync::engine::traits::Maintain;
use crate::sync::layout::Layout;
use crate::sync::sql::seconds;

impl<DB: Dialect> Maintain<DB> for Postgres {
    fn is_older(&self, age: Duration) -> String {
        format!("written_at <= statement_timestamp() - interval '{} seconds'", seconds(age))
    }

    fn now(&self) -> &'static str {
        "statement_timestamp()"
    }

    fn is_settled(&self, layout: &Layout) -> String {
        format!("stamp < (SELECT {OLDEST_TRANSACTION} + {})", stamp_offset(layout))
    }

    fn new_epoch(&self, layout: &Layout) -> String {
        format!("UPDATE {} SET epoch = {NEW_EPOCH} WHERE slot = 0", layout.object("state"))
    }

    fn adopt_restore(&self, layout: &Layout) -> Option<String> {
        let lock = format!("  LOCK TABLE {} IN SHARE ROW EXCLUSIVE MODE;\n", layout.table);
        Some(block(&(lock + &take_over(layout, &stamp_offset(layout)))))
    }

    fn blockers(&self) -> Option<&'static str> {
        Some(
            "SELECT id::text AS transaction_id, pid AS process_id, db::text AS database, who::text AS user, \
             application, state, gid AS prepared_as, \
             (extract(epoch FROM clock_timestamp() - since) * 1000)::bigint AS open_for FROM (\
             SELECT backend_xid, pid, datname, usename, application_name, state, NULL, xact_start \
             FROM pg_catalog.pg_stat_activity WHERE backend_xid IS NOT NULL UNION ALL \
             SELECT transaction, NULL, database, owner, NULL, 'prepared', gid, prepared \
             FROM pg_catalog.pg_prepared_xacts\
             ) AS writers (id, pid, db, who, application, state, gid, since) ORDER BY age(id) DESC",
        )
    }
}
